// Divides the time of a device's steady steps among whatever ran in them.
//
// At each moment the time goes to the highest tier that is running: compute, then communication,
// then copies. Within that tier it is shared equally.
#pragma once

#include "laptime/analysis/rank/host_context.h"
#include "laptime/analysis/rank/steps.h"
#include "laptime/model/profile/ledger_sum.h"

namespace laptime {

/// Nanoseconds by scope and step, added up over a rank's ledgers.
using ScopeTimes = std::map<std::pair<ScopeId, std::size_t>, Int128>;

class LedgerBuilder {
 public:
  enum class EntryId : std::uint32_t {};

  /// What an entry adds to the parts of its line.
  struct Details {
    std::string_view kernel;
    std::string inner_operator;
    Origin origin;
    std::string_view source;  ///< If not empty, it replaces the source in `origin`.
  };

  LedgerBuilder(const Trace& trace, const Steps& steps, const HostContext& host)
      : trace_(trace), steps_(steps), host_(host) {
    constexpr std::size_t kSlicesPerWork = 4;  // itself, and the pieces of the gap before it
    slices_.reserve(kSlicesPerWork * trace.work.size());  // pages that go unused cost nothing
  }

  /// Makes an entry, to which time can be booked. This is slow, so callers cache the result.
  EntryId entry(const Operation& operation, Phase phase, ScopeId scope, const Details& details);

  /// Records that the entry runs during `interval`. Idle intervals must overlap nothing else.
  void occupy(EntryId entry, Interval interval);
  /// Records that the entry ran once, for `busy`, in a steady step. Executions with the same
  /// `instance` (an operator's row) are one call of the line. With kNoRow, each is a call of its
  /// own.
  void count(EntryId entry, Nanos busy, Row instance);
  /// Records an execution that is part of a call which another execution has counted.
  void count_part(EntryId entry, Nanos busy);

  /// Every nanosecond of every steady step must have been occupied.
  Ledger finish(ScopeTimes& scope_times) &&;

 private:
  struct Entry {
    LedgerSum::Account* account;
    std::uint32_t line;
    Tier tier;
    ScopeId scope;
    Cost cost;
    std::vector<Tally128*> parts;
    Tally128 tally;
  };
  struct Slice : Interval {
    EntryId entry;
    std::uint32_t step;
  };

  struct KernelExecution {
    std::uint32_t line;
    Row instance;
    EntryId entry;
  };

  static void count_call(const Entry& entry);
  void count_calls();
  void share_time(ScopeTimes& scope_times);

  const Trace& trace_;
  const Steps& steps_;
  const HostContext& host_;
  LedgerSum sum_;
  std::map<LedgerSum::Account*, std::uint32_t> line_of_account_;
  std::vector<Entry> entries_;
  std::vector<Slice> slices_;
  std::size_t next_boundary_ = 0;  // a search hint: the boundary after the last slice
  std::vector<KernelExecution> executions_;
};

}  // namespace laptime
