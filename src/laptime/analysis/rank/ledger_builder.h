// Divides the time of a device's steady steps among whatever ran in them.
//
// At each moment the time goes to the highest tier that is running: compute, then communication,
// then copies. Within that tier it is shared equally.
#pragma once

#include <set>
#include <unordered_map>

#include "laptime/analysis/rank/line_limit.h"
#include "laptime/analysis/rank/module_paths.h"
#include "laptime/analysis/rank/steps.h"
#include "laptime/model/profile/ledger_sum.h"
#include "laptime/model/profile/signs.h"

namespace laptime {

/// The time that one ledger has in one scope and step.
struct ScopeTime {
  Nanos time;
  ScopeId scope;
  std::uint32_t step;
};
using ScopeTimes = PagedTable<ScopeTime>;

struct BuiltLedgers {
  Ledger whole;
  std::vector<Ledger> by_group;  ///< Empty if the steps are all in one group.
  std::vector<Nanos> idle;       ///< By step.
};

class LedgerBuilder {
 public:
  /// Entries that are alike in all but their cost have one number.
  struct EntryId {
    std::uint32_t number = 0;
    std::uint32_t description = 0;
  };

  /// What an entry adds to the parts of its line.
  struct Details {
    std::string_view kernel;
    std::string inner_operator;
    Origin origin;
    std::string_view source;  ///< If not empty, it replaces the source in `origin`.
    std::string place;        ///< Likewise.
    std::optional<Sign> sign;
  };

  LedgerBuilder(const Trace& trace, const Steps& steps, const HostContext& host, LineLimit limit)
      : trace_(trace),
        steps_(steps),
        host_(host),
        limit_(std::move(limit)),
        modules_(trace, host) {}

  /// Makes an entry, to which time can be booked. This is slow, so callers cache the result.
  EntryId entry(const Operation& operation, Phase phase, ScopeId scope, const Details& details);
  /// Returns an entry like `entry` for work that was launched in `step`, whose time also goes to
  /// the work's module. Work must come in order.
  EntryId in_module(EntryId entry, std::optional<std::size_t> step, const Context& context,
                    const std::optional<Span>& launch, InstructionId instruction = {});

  /// Records that the entry runs during `interval`. Idle intervals must overlap nothing else.
  void occupy(EntryId entry, Interval interval);
  /// Records that the entry ran once, for `busy`, in a steady step. Executions with the same
  /// `instance` (an operator's row) are one call of the line. With kNoRow, each is a call of its
  /// own.
  void count(EntryId entry, std::size_t step, Nanos busy, Row instance);
  /// Records an execution that is part of a call which another execution has counted.
  void count_part(EntryId entry, std::size_t step, Nanos busy);

  /// Adds to the blocks that the entry's kernels were launched with.
  void count_grid(EntryId entry, std::size_t step, GridSize grid);

  [[nodiscard]] const Signature& signature(EntryId entry) const { return *activity_of(entry).key; }
  [[nodiscard]] ScopeId scope(EntryId entry) const { return activity_of(entry).scope; }
  /// Returns false if the entry stands for many kernels or operators.
  [[nodiscard]] bool has_own_names(EntryId entry) const { return activity_of(entry).has_own_names; }

  /// Lines go to the work that comes first. If there were too few, this returns a limit that gives
  /// them to the heaviest work instead, with which the ledger should be built again.
  [[nodiscard]] std::optional<LineLimit> fairer_limit() const;

  /// Every nanosecond of every steady step must have been occupied.
  BuiltLedgers finish(ScopeTimes& scope_times) &&;

 private:
  /// Each list of parts, with a name in it.
  using PartNames = std::vector<std::pair<const char*, std::string>>;
  /// What one call of `entry` said, which a shared line does not tell.
  struct Description {
    std::uint64_t line;  // this and the next are hashes
    std::uint64_t part_names;
    Cost cost;
    std::optional<PagedAttention> paged;
  };

  /// What all entries that differ only in their module have in common.
  struct Activity {
    const LineKey* key;
    ScopeId scope;
    bool has_own_names;
    std::vector<std::pair<const char*, StringId>> parts;  // each list, and its name in `names_`
  };
  struct Booked {
    std::uint32_t group;
    Tally128 tally;    // its calls are executions
    double calls = 0;  // of the line
    double blocks = 0;
    CostSum cost;
  };
  struct Entry {
    std::uint32_t activity;
    Tier tier;
    StringId module{};
    std::vector<Booked> by_group;
  };
  struct Slice : Interval {
    EntryId entry;
    std::uint32_t step;
  };
  struct KernelExecution {
    std::uint64_t line;
    Row instance;
    EntryId entry;
    std::uint32_t step;
  };

  [[nodiscard]] PartNames part_names(const Operation& operation, const Details& details) const;
  [[nodiscard]] const Activity& activity_of(EntryId entry) const;
  Booked& booked(EntryId entry, std::size_t step);
  void count_call(EntryId entry, std::size_t step);
  void count_calls();
  void count_entered_modules(StringId path, const std::optional<Span>& launch, ScopeId scope,
                             std::size_t step);
  void count_module_frames();
  void share_time(ScopeTimes& scope_times);
  void add_to(LedgerSum& sum, const Entry& entry, const Booked& amounts) const;

  const Trace& trace_;
  const Steps& steps_;
  const HostContext& host_;
  LineLimit limit_;
  ModulePaths modules_;
  StringPool names_;
  std::set<LineKey> lines_;
  PagedTable<Description> descriptions_{trace_.pager()};
  std::vector<Activity> activities_;
  std::vector<Entry> entries_;
  std::unordered_map<std::uint64_t, std::uint32_t> entries_by_hash_;
  std::unordered_map<std::uint64_t, std::uint32_t> entries_in_modules_;
  PagedTable<Slice> slices_{trace_.pager()};
  std::size_t next_boundary_ = 0;  // a search hint: the boundary after the last slice
  PagedTable<KernelExecution> executions_{trace_.pager()};
  std::map<std::tuple<std::uint32_t, StringId, ScopeId>, double> module_calls_;  // by group too
  std::pair<std::size_t, StringId> last_module_;                                 // with its step
};

}  // namespace laptime
