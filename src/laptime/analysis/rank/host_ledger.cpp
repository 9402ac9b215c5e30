// The ledger of a trace with no device work.
#include "laptime/analysis/rank/ledgers.h"
#include "laptime/analysis/rank/work_signature.h"

namespace laptime {
namespace {

class HostWalk {
 public:
  HostWalk(const RankFacts& rank, Sketcher& sketcher)
      : rank_(rank),
        trace_(rank.trace),
        sketcher_(sketcher),
        describer_(rank.trace, rank.collectives),
        builder_(rank.trace, rank.steps, rank.host) {}

  void add_operators() {
    const std::vector<Operator>& operators = trace_.operators;
    std::vector<EntryId> entries;
    std::vector<Nanos> booked_until;  // each operator's own time is booked between its children
    std::vector<Nanos> own(operators.size());
    const auto book = [&](Row row, Nanos until) {
      const Interval interval{booked_until[row], std::min(until, operators[row].end)};
      if (interval.empty()) return;
      builder_.occupy(entries[row], interval);
      sketcher_.add(entries[row], operators[row].lane, interval, [&] {
        const Context context = rank_.host.of_operator(row);
        return Sketcher::Look{describer_.describe(facts_in(context)), operators[row].name,
                              context.scope};
      });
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
      const ScopeId scope = rank_.host.scopes().at(span.lane, span.start);
      const Operation operation = describer_.describe(host_collective_facts(span));
      const EntryId entry =
          builder_.entry(operation, Phase::kUnknown, scope,
                         {"", std::string(trace_.text(span.name)), {.scope = scope}});
      builder_.occupy(entry, span);
      sketcher_.add(entry, span.lane, span, [&] {
        return Sketcher::Look{operation, span.name, scope};
      });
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
    sketcher_.end_ledger();
    return std::move(builder_).finish(scope_times);
  }

 private:
  using EntryId = LedgerBuilder::EntryId;

  [[nodiscard]] WorkFacts facts_in(const Context& context) const {
    const Operator& owner = trace_.operators[context.owner];
    return {.phase = context.phase,
            .owner = owner.name,
            .arguments = owner.arguments,
            .owner_is_forward = context.owner_is_forward};
  }

  EntryId operator_entry(Row row) {
    const Context context = rank_.host.of_operator(row);
    const StringId inner = trace_.operators[row].name;
    const WorkFacts facts = facts_in(context);
    const Origin origin = rank_.host.origin(context, trace_.operators[row]);
    const auto [entry, is_new] =
        operator_entries_.try_emplace({facts, context.scope, inner, origin});
    if (is_new) {
      entry->second = builder_.entry(describer_.describe(facts), context.phase, context.scope,
                                     {"", std::string(trace_.text(inner)), origin});
    }
    return entry->second;
  }

  void add_gap(Interval gap) {
    const auto idle = [] {
      return Operation{{Category::kIdle, std::string(name_of(IdleReason::kOutsideOperators))}};
    };
    const auto book = [&](Interval interval, ScopeId scope) {
      const auto [entry, is_new] = idle_entries_.try_emplace(scope);
      if (is_new) {
        entry->second =
            builder_.entry(idle(), Phase::kUnknown, scope, {.origin = {.scope = scope}});
      }
      builder_.occupy(entry->second, interval);
      sketcher_.add(entry->second, {}, interval, [&] { return Sketcher::Look{idle()}; });
    };
    if (gap.empty()) return;
    const std::optional<LaneId> lane = rank_.host.main_lane();
    if (!lane) return book(gap, {});
    rank_.host.scopes().split(*lane, gap, book);
  }

  const RankFacts& rank_;
  const Trace& trace_;
  Sketcher& sketcher_;
  WorkDescriber describer_;
  LedgerBuilder builder_;
  std::vector<Interval> covered_;
  std::map<std::tuple<WorkFacts, ScopeId, StringId, Origin>, EntryId> operator_entries_;
  std::map<ScopeId, EntryId> idle_entries_;
};

}  // namespace

Ledger host_ledger(const RankFacts& rank, ScopeTimes& scope_times, Sketcher& sketcher) {
  HostWalk walk(rank, sketcher);
  walk.add_operators();
  walk.add_collectives();
  return std::move(walk).finish(scope_times);
}

}  // namespace laptime
