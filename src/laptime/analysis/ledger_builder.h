// Shares out the time of a device's steady steps among whatever ran in them.
#pragma once

#include "laptime/analysis/scopes.h"
#include "laptime/analysis/steps.h"
#include "laptime/profile/ledger_sum.h"

namespace laptime {

/// Nanoseconds by scope and step, added up over a rank's ledgers.
using ScopeTimes = std::map<std::pair<ScopeId, std::size_t>, Wide>;

class LedgerBuilder {
 public:
  enum class EntryId : std::uint32_t {};

  /// The names of the parts that an entry belongs to. Those that are empty are left out.
  struct PartNames {
    std::string_view kernel;
    std::string_view inner_operator;
  };

  LedgerBuilder(const Steps& steps, const Scopes& scopes) : steps_(steps), scopes_(scopes) {}

  /// Makes a place to put time. It is slow, so callers remember the result.
  EntryId entry(const Signature& signature, Phase phase, ScopeId scope, PartNames names);

  /// The entry runs during `interval`. Idle intervals must overlap nothing else.
  void occupy(EntryId entry, Interval interval);
  /// The entry ran once, for `busy`, in a steady step. Runs with one `instance` (an operator's
  /// row) are one call of the line; kNoRow is a call of its own.
  void count(EntryId entry, Nanos busy, Row instance);

  /// Every nanosecond of every steady step must have been occupied.
  Ledger finish(ScopeTimes& scope_times) &&;

 private:
  struct Entry {
    LedgerSum::Account* account;
    std::uint32_t line;
    Tier tier;
    ScopeId scope;
    PartNames names;
    WideTally tally;
  };
  struct Slice : Interval {
    EntryId entry;
    std::uint32_t step;
  };

  void share_time(ScopeTimes& scope_times);

  const Steps& steps_;
  const Scopes& scopes_;
  LedgerSum sum_;
  std::map<LedgerSum::Account*, std::uint32_t> line_of_account_;
  std::vector<Entry> entries_;
  std::vector<Slice> slices_;
  std::vector<std::pair<std::uint32_t, Row>> instances_;  // by line
};

}  // namespace laptime
