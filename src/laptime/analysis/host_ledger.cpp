// The ledger of a trace with no device work.
#include "laptime/analysis/ledgers.h"
#include "laptime/analysis/work_signature.h"
#include "laptime/trace/dtype.h"

namespace laptime {
namespace {

class HostWalk {
 public:
  explicit HostWalk(const RankFacts& rank)
      : rank_(rank), trace_(rank.trace), builder_(rank.steps, rank.host.scopes()) {}

  void add_operators() {
    const std::vector<Operator>& operators = trace_.operators;
    std::vector<EntryId> entries;
    std::vector<Nanos> booked_until;  // each operator's own time is booked between its children
    std::vector<Nanos> own(operators.size());
    const auto book = [&](Row row, Nanos until) {
      const Interval interval{booked_until[row], std::min(until, operators[row].end)};
      if (interval.empty()) return;
      builder_.occupy(entries[row], interval);
      own[row] += interval.length();
    };
    for (Row row = 0; row < operators.size(); ++row) {
      entries.push_back(operator_entry(row));
      booked_until.push_back(operators[row].start);
      if (const Row parent = rank_.host.operators().parent(row); parent == kNoRow) {
        covered_.push_back(operators[row]);
      } else {
        book(parent, operators[row].start);
        booked_until[parent] = std::max(booked_until[parent], operators[row].end);
        if (operators[row].end > operators[parent].end) covered_.push_back(operators[row]);
      }
    }
    for (Row row = 0; row < operators.size(); ++row) {
      book(row, operators[row].end);
      if (rank_.steps.is_steady_at(operators[row].start)) {
        builder_.count(entries[row], own[row], rank_.host.of_operator(row).owner);
      }
    }
  }

  void add_collectives() {
    for (const Annotation& span : trace_.annotations) {
      if (span.role != AnnotationRole::kCollective) continue;
      const std::string_view name = trace_.text(span.name);
      Signature signature{Category::kComm, collective_name(name)};
      if (signature.operation.empty()) signature.operation = name;
      if (const auto input = Inputs(*trace_.symbols, span.arguments).tensor(0)) {
        signature.shapes = {{element_count(input->dims).value_or(0)}};
        signature.dtype = input->dtype;
      }
      const EntryId entry =
          builder_.entry(signature, Phase::kUnknown, rank_.host.scopes().at(span.lane, span.start),
                         {.inner_operator = name});
      builder_.occupy(entry, span);
      covered_.push_back(span);
      if (rank_.steps.is_steady_at(span.start)) builder_.count(entry, span.length(), kNoRow);
    }
  }

  Ledger finish(ScopeTimes& scope_times) && {
    std::ranges::sort(covered_, {}, &Interval::start);
    Nanos until = rank_.steps.boundaries.front();
    for (const Interval& interval : covered_) {
      add_gap({until, interval.start});
      until = std::max(until, interval.end);
    }
    add_gap({until, rank_.steps.boundaries.back()});
    return std::move(builder_).finish(scope_times);
  }

 private:
  using EntryId = LedgerBuilder::EntryId;

  EntryId operator_entry(Row row) {
    const Context context = rank_.host.of_operator(row);
    const Operator& owner = trace_.operators[context.owner];
    const StringId inner = trace_.operators[row].name;
    const auto [entry, is_new] = operator_entries_.try_emplace(
        {owner.name, owner.arguments, context.phase, context.scope, inner});
    if (is_new) {
      Operation operation = rank_.host.describe(context.owner);
      operation.category = compute_category(operation.category, Category::kOther, context.phase);
      entry->second = builder_.entry(operation, context.phase, context.scope,
                                     {.inner_operator = trace_.text(inner)});
    }
    return entry->second;
  }

  void add_gap(Interval gap) {
    const auto book = [&](Interval interval, ScopeId scope) {
      const auto [entry, is_new] = idle_entries_.try_emplace(scope);
      if (is_new) {
        const std::string reason(name_of(IdleReason::kOutsideOperators));
        entry->second = builder_.entry({Category::kIdle, reason}, Phase::kUnknown, scope, {});
      }
      builder_.occupy(entry->second, interval);
    };
    if (gap.empty()) return;
    const std::optional<LaneId> lane = rank_.host.main_lane();
    if (!lane) return book(gap, {});
    rank_.host.scopes().split(*lane, gap, book);
  }

  const RankFacts& rank_;
  const Trace& trace_;
  LedgerBuilder builder_;
  std::vector<Interval> covered_;
  std::map<std::tuple<StringId, ArgumentsId, Phase, ScopeId, StringId>, EntryId> operator_entries_;
  std::map<ScopeId, EntryId> idle_entries_;
};

}  // namespace

Ledger host_ledger(const RankFacts& rank, ScopeTimes& scope_times) {
  HostWalk walk(rank);
  walk.add_operators();
  walk.add_collectives();
  return std::move(walk).finish(scope_times);
}

}  // namespace laptime
