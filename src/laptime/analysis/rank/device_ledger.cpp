// Builds a device's ledger: walks through its work in order, and books the work and the gaps.
#include "laptime/analysis/rank/idle_blame.h"
#include "laptime/analysis/rank/kernel_signs.h"
#include "laptime/analysis/rank/ledgers.h"
#include "laptime/analysis/rank/stall_signs.h"
#include "laptime/analysis/rank/work_signature.h"
#include "laptime/base/hash.h"
#include "laptime/base/tasks.h"
#include "laptime/model/profile/module_path.h"
#include "laptime/model/trace/frame.h"

namespace laptime {
namespace {

/// What the ledgers of all a rank's devices are made with.
struct Describers {
  explicit Describers(const TracedRank& rank)
      : work(rank.trace, rank.collectives), kernel_signs(rank), stall_signs(rank) {}

  WorkDescriber work;
  KernelSigns kernel_signs;
  StallSigns stall_signs;
};

/// All that decides a work's entry in the ledger.
struct EntryKey {
  WorkKey work;
  ScopeId scope{};
  StringId inner{};  // the name of the innermost operator
  Origin origin;
  std::optional<Sign> sign;

  bool operator==(const EntryKey&) const = default;
};

struct EntryKeyHash {
  std::size_t operator()(const EntryKey& key) const noexcept {
    const auto hash_ids = [](auto... ids) {
      std::uint64_t hash = 0;
      ((hash = hash * 0x100000001B3U + index_of(ids)), ...);
      return hash;
    };
    const WorkKey& work = key.work;
    const Origin& origin = key.origin;
    return hash_pair(hash_ids(work.name, work.owner, work.arguments, work.instruction,
                              work.collective, work.bytes),
                     hash_ids(key.scope, key.inner, origin.site.module, origin.site.source,
                              origin.scope, origin.forward));
  }
};

/// What can be looked up about a piece of work without knowing the work before it.
struct DescribedWork {
  Row row = kNoRow;
  Work work;
  std::optional<Span> launch;
  std::optional<std::size_t> step;
  Context context;
  EntryKey key;
};

DescribedWork describe_work(const TracedRank& rank, const Describers& describers, Row row) {
  const Work work = rank.trace.work[row];
  const std::optional<Call> launch = rank.launch_of(row);
  const Context context = rank.line_context_of(row);
  EntryKey key{.work = describers.work.key_of(row, rank.categories[row], launch, context),
               .scope = context.scope,
               .origin = {.scope = context.scope},
               .sign = describers.kernel_signs.of(row, context)};
  if (context.inner != kNoRow) key.inner = rank.trace.operators[context.inner].name;
  if (launch) key.origin = rank.host.origin(context, *launch);
  return {row, work, launch, rank.steps.steady_at(rank.links.launched[row]), context, key};
}

class DeviceLedgerBuilder {
 public:
  DeviceLedgerBuilder(const TracedRank& rank, Describers& describers, Sketcher& sketcher,
                      LedgerBuilder& builder)
      : rank_(rank),
        trace_(rank.trace),
        describer_(describers.work),
        stall_signs_(describers.stall_signs),
        sketcher_(sketcher),
        idle_(rank.trace, rank.links, rank.activity),
        builder_(builder),
        busy_until_(rank.steps.boundaries.front()) {}

  void add(const DescribedWork& described) {
    const auto& [row, work, launch, step, context, key] = described;
    std::optional<LaneId> lane = rank_.host.main_lane();
    if (launch) lane = launch->lane;
    add_gap(work.start, row, lane, context.scope);
    idle_.note_work(row);
    busy_until_ = std::max(busy_until_, work.end);

    const EntryId plain = work_entry(key);
    const EntryId entry = builder_.in_module(plain, step, context, launch, work.instruction);
    builder_.occupy(entry, work);
    sketcher_.add(builder_, plain, work.lane, work, work.name);
    if (!step) return;
    builder_.count_grid(entry, *step, work.grid);
    const bool computes = tier_of(key.work.category) == Tier::kCompute;
    const bool has_own_operator = !trace_.instruction(work.instruction).inner_operator.empty();
    if (computes && work.continues) {
      builder_.count_part(entry, *step, work.length());
    } else {
      builder_.count(entry, *step, work.length(),
                     computes && !has_own_operator ? context.owner : kNoRow);
    }
  }

  /// Counts a blocking call, a compilation or a stall, whether or not the device waited for it.
  void add_host_delay(const IdlePiece& piece) {
    std::optional<LaneId> lane = rank_.host.main_lane();
    if (piece.call != kNoRow) lane = trace_.calls[piece.call].lane;
    if (!lane) return;
    const auto count = [&](Interval interval, ScopeId scope) {
      const Blame blamed = blame(trace_, rank_.host, {interval, piece.reason, piece.call}, lane);
      // One operator can make two blocking calls: a copy, and then a wait for it.
      const bool is_same_operator =
          blamed.instance != kNoRow && blamed.instance == last_blamed_operator_;
      last_blamed_operator_ = blamed.instance;
      const std::optional<std::size_t> step = rank_.steps.steady_at(interval.start);
      if (is_same_operator || !step) return;
      builder_.count(idle_entry({interval, piece.reason}, lane, scope, blamed), *step,
                     interval.length(), kNoRow);
    };
    if (piece.call != kNoRow) {
      count(piece, rank_.host.scopes().at(*lane, piece.start));
      return;
    }
    for (const Interval& part : rank_.steps.split(piece)) {
      split(*lane, {part, piece.reason}, count);
    }
  }

  void add_last_gap() {
    add_gap(rank_.steps.boundaries.back(), kNoRow, rank_.host.main_lane(), {});
  }

 private:
  using EntryId = LedgerBuilder::EntryId;

  EntryId work_entry(const EntryKey& key) {
    if (work_entries_.size() > kMaxCachedKeys) work_entries_.clear();
    const auto [entry, is_new] = work_entries_.try_emplace(key);
    if (is_new) {
      const Instruction& compiled = trace_.instruction(key.work.instruction);
      std::string inner_name = compiled.operation.operation;
      if (key.inner != StringId{}) inner_name = trace_.text(key.inner);
      if (!compiled.inner_operator.empty()) inner_name = compiled.inner_operator;
      entry->second = builder_.entry(describer_.describe(key.work), key.work.phase, key.scope,
                                     {trace_.text(key.work.name), inner_name, key.origin,
                                      compiled.source, class_path(compiled.module), key.sign});
    }
    return entry->second;
  }

  [[nodiscard]] bool is_scheduler(ScopeId scope) const {
    return rank_.steps.markers.of_passes && rank_.host.scopes().path(scope) == Scope{kScheduler};
  }

  /// Cuts idle time wherever the lane's scope changes, and a stall also where its sign does.
  void split(LaneId lane, const IdlePiece& piece,
             const std::function<void(Interval, ScopeId)>& visit) const {
    if (piece.reason != IdleReason::kHostStall) {
      rank_.host.scopes().split(lane, piece, visit);
      return;
    }
    for (const Interval& part : stall_signs_.split(lane, piece)) {
      rank_.host.scopes().split(lane, part, visit);
    }
  }

  EntryId idle_entry(const IdlePiece& piece, std::optional<LaneId> lane, ScopeId scope,
                     Blame blamed) {
    if (blamed.origin.scope == ScopeId{}) blamed.origin.scope = scope;
    std::optional<Sign> sign;
    if (piece.reason == IdleReason::kHostStall && lane) sign = stall_signs_.of(*lane, piece, scope);
    const auto [entry, is_new] =
        idle_entries_.try_emplace({piece.reason, scope, blamed.name, blamed.origin, sign});
    if (is_new) {
      entry->second = builder_.entry({{Category::kIdle, std::string(name_of(piece.reason))}},
                                     Phase::kUnknown, scope,
                                     {.inner_operator = source_location(trace_.text(blamed.name)),
                                      .origin = blamed.origin,
                                      .sign = sign});
    }
    return entry->second;
  }

  /// Books the idle time up to `end`, where the work `next` starts. Time in the queue is in the
  /// scope of that work. Other idle time is in the scope that the host's `lane` was in.
  void add_gap(Nanos end, Row next, std::optional<LaneId> lane, ScopeId next_scope) {
    if (end <= busy_until_) return;
    idle_.explain({busy_until_, end}, next, [&](const IdlePiece& piece) {
      const auto book = [&](Interval interval, ScopeId scope) {
        Blame blamed = blame(trace_, rank_.host, {interval, piece.reason, piece.call}, lane);
        // A sampler has to wait for the device. How long the gap lasts is up to the scheduler.
        if (piece.reason == IdleReason::kHostSync && is_scheduler(scope)) blamed.origin = {};
        const EntryId entry = idle_entry({interval, piece.reason}, lane, scope, blamed);
        builder_.occupy(entry, interval);
        sketcher_.add(builder_, entry, {}, interval, blamed.name);
      };
      if (piece.reason == IdleReason::kQueue || !lane) {
        book(piece, next_scope);
      } else {
        split(*lane, piece, book);
      }
    });
  }

  const TracedRank& rank_;
  const Trace& trace_;
  const WorkDescriber& describer_;
  StallSigns& stall_signs_;
  Sketcher& sketcher_;
  IdleTracker idle_;
  LedgerBuilder& builder_;
  Nanos busy_until_;
  Row last_blamed_operator_ = kNoRow;
  std::unordered_map<EntryKey, EntryId, EntryKeyHash> work_entries_;
  std::map<std::tuple<IdleReason, ScopeId, StringId, Origin, std::optional<Sign>>, EntryId>
      idle_entries_;
};

std::vector<PagedTable<Row>> work_by_device(const Trace& trace) {
  std::vector rows(trace.devices.size(), PagedTable<Row>(trace.pager()));
  for (Row row = 0; row < trace.work.size(); ++row) {
    rows[rows.size() == 1 ? 0 : index_of(trace.work[row].device)].push_back(row);
  }
  return rows;
}

}  // namespace

std::vector<BuiltLedgers> device_ledgers(const TracedRank& rank, ScopeTimes& scope_times,
                                         Sketcher& sketcher) {
  Describers describers(rank);
  std::vector<BuiltLedgers> ledgers;
  for (const PagedTable<Row>& rows : work_by_device(rank.trace)) {
    ledgers.push_back(build_ledger(rank, scope_times, sketcher, [&](LedgerBuilder& entries) {
      DeviceLedgerBuilder builder(rank, describers, sketcher, entries);
      prepare_and_use(
          *rank.trace.pager(), rows.size(),
          [&](std::size_t i) { return describe_work(rank, describers, rows[i]); },
          [&](const DescribedWork& work) { builder.add(work); });
      for (const PagedTable<IdlePiece>& layer : rank.activity.layers()) {
        for (const IdlePiece& piece : layer) builder.add_host_delay(piece);
      }
      builder.add_last_gap();
    }));
  }
  return ledgers;
}

}  // namespace laptime
