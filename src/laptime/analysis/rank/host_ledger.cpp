// Builds the ledger of a trace with no device work, from the self time of each operator.
#include "laptime/analysis/rank/idle_blame.h"
#include "laptime/analysis/rank/ledgers.h"
#include "laptime/analysis/rank/stall_signs.h"
#include "laptime/analysis/rank/work_signature.h"
#include "laptime/base/table_sort.h"
#include "laptime/model/trace/frame.h"

namespace laptime {
namespace {

class HostLedgerBuilder {
 public:
  HostLedgerBuilder(const TracedRank& rank, Sketcher& sketcher, LedgerBuilder& builder)
      : rank_(rank),
        trace_(rank.trace),
        sketcher_(sketcher),
        describer_(rank.trace, rank.collectives),
        stall_signs_(rank),
        builder_(builder),
        covered_(trace_.pager()) {}

  void add_operators() {
    const PagedTable<Operator>& operators = trace_.operators;
    struct Booking {
      EntryId entry;
      EntryId plain_entry;  // without its module
      Nanos until;          // self time is booked between an operator's children
      Nanos self_time;
    };
    PagedTable<Booking> bookings(trace_.pager());
    const auto book = [&](Row row, Nanos until) {
      const Operator op = operators[row];
      const Booking booking = bookings[row];
      const Interval interval{booking.until, std::min(until, op.end)};
      if (interval.empty()) return;
      builder_.occupy(booking.entry, interval);
      sketcher_.add(builder_, booking.plain_entry, op.lane, interval, op.name);
      bookings.edit(row).self_time += interval.length();
    };
    for (Row row = 0; row < operators.size(); ++row) {
      const Operator op = operators[row];
      const Context context = rank_.host.of_operator(row);
      const EntryId plain = operator_entry(row, context);
      bookings.push_back({builder_.in_module(plain, rank_.steps.steady_at(op.start), context, op),
                          plain, op.start});
      const Row parent = rank_.host.operators().parent(row);
      if (parent == kNoRow) {
        covered_.push_back(op);
      } else {
        book(parent, op.start);
        bookings.edit(parent).until = std::max(bookings[parent].until, op.end);
        if (op.end > operators[parent].end) covered_.push_back(op);
      }
    }
    for (Row row = 0; row < operators.size(); ++row) {
      book(row, operators[row].end);
      if (const auto step = rank_.steps.steady_at(operators[row].start)) {
        builder_.count(bookings[row].entry, *step, bookings[row].self_time,
                       rank_.host.of_operator(row).owner);
      }
    }
  }

  void add_collectives() {
    for (const Annotation& span : trace_.annotations) {
      if (span.role != AnnotationRole::kCollective) continue;
      const ScopeId scope = rank_.host.scopes().at(span.lane, span.start);
      const Operation operation = describer_.describe(host_collective_key(span));
      const EntryId entry =
          builder_.entry(operation, Phase::kUnknown, scope,
                         {"", std::string(trace_.text(span.name)), {.scope = scope}});
      builder_.occupy(entry, span);
      sketcher_.add(builder_, entry, span.lane, span, span.name);
      covered_.push_back(span);
      if (const auto step = rank_.steps.steady_at(span.start)) {
        builder_.count(entry, *step, span.length(), kNoRow);
      }
    }
  }

  void add_gaps() {
    stable_sort_by(covered_, &Interval::start);
    Nanos until = rank_.steps.boundaries.front();
    for (const Interval& interval : covered_) {
      add_gap({until, interval.start});
      until = std::max(until, interval.end);
    }
    add_gap({until, rank_.steps.boundaries.back()});
  }

 private:
  using EntryId = LedgerBuilder::EntryId;

  [[nodiscard]] WorkKey key_in(const Context& context) const {
    const Operator& owner = trace_.operators[context.owner];
    return {.phase = context.phase,
            .owner = owner.name,
            .arguments = owner.arguments,
            .owner_is_forward = context.owner_is_forward};
  }

  EntryId operator_entry(Row row, const Context& context) {
    const StringId inner = trace_.operators[row].name;
    const WorkKey key = key_in(context);
    const Origin origin = rank_.host.origin(context, trace_.operators[row]);
    if (operator_entries_.size() > kMaxCachedKeys) operator_entries_.clear();
    const auto [entry, is_new] = operator_entries_.try_emplace({key, context.scope, inner, origin});
    if (is_new) {
      entry->second = builder_.entry(describer_.describe(key), context.phase, context.scope,
                                     {"", std::string(trace_.text(inner)), origin});
    }
    return entry->second;
  }

  void add_gap(Interval gap) {
    const auto idle = [] {
      return Operation{{Category::kIdle, std::string(name_of(IdleReason::kOutsideOperators))}};
    };
    const std::optional<LaneId> lane = rank_.host.main_lane();
    // The gaps between one operator and the next are too many, and too short, to name.
    constexpr Nanos kMinNamedGap = 100us;
    const bool is_named = lane && !trace_.frames.empty() && gap.length() >= kMinNamedGap;
    const auto book = [&](Interval interval, ScopeId scope) {
      Blame blamed;
      if (is_named) blamed = blame(trace_, rank_.host, {interval, IdleReason::kHostStall}, lane);
      blamed.origin.scope = scope;
      const std::optional<Sign> sign =
          is_named ? stall_signs_.of(*lane, interval, scope) : stall_signs_.of_scope(scope);
      const auto [entry, is_new] = idle_entries_.try_emplace({blamed.name, blamed.origin, sign});
      if (is_new) {
        entry->second = builder_.entry(idle(), Phase::kUnknown, scope,
                                       {.inner_operator = source_location(trace_.text(blamed.name)),
                                        .origin = blamed.origin,
                                        .sign = sign});
      }
      builder_.occupy(entry->second, interval);
      sketcher_.add(builder_, entry->second, {}, interval, {});
    };
    if (gap.empty()) return;
    if (is_named) {
      for (const Interval& part : stall_signs_.split(*lane, gap)) {
        rank_.host.scopes().split(*lane, part, book);
      }
    } else if (lane) {
      rank_.host.scopes().split(*lane, gap, book);
    } else {
      book(gap, {});
    }
  }

  const TracedRank& rank_;
  const Trace& trace_;
  Sketcher& sketcher_;
  WorkDescriber describer_;
  StallSigns stall_signs_;
  LedgerBuilder& builder_;
  PagedTable<Interval> covered_;  // the times that are not idle
  std::map<std::tuple<WorkKey, ScopeId, StringId, Origin>, EntryId> operator_entries_;
  std::map<std::tuple<StringId, Origin, std::optional<Sign>>, EntryId> idle_entries_;
};

}  // namespace

BuiltLedgers host_ledger(const TracedRank& rank, ScopeTimes& scope_times, Sketcher& sketcher) {
  return build_ledger(rank, scope_times, sketcher, [&](LedgerBuilder& entries) {
    HostLedgerBuilder builder(rank, sketcher, entries);
    builder.add_operators();
    builder.add_collectives();
    builder.add_gaps();
  });
}

}  // namespace laptime
