// Adds lines up without rounding, then divides them so that the sums stay exact.
#pragma once

#include <map>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// A Tally whose times cannot overflow.
struct Tally128 {
  Int128 time = 0;
  Int128 busy = 0;
  double calls = 0;

  Tally128& operator+=(const Tally128& other) {
    time += other.time;
    busy += other.busy;
    calls += other.calls;
    return *this;
  }
};

/// Works out the mean cost of a call, which is known only if the cost of every call is.
class CostSum {
 public:
  void add(const Cost& cost, double calls);
  CostSum& operator+=(const CostSum& other);
  [[nodiscard]] Cost mean() const;

 private:
  Cost total_{0, 0};
  double calls_ = 0;
};

class LedgerSum {
 public:
  struct Account {
    Tally128 total;
    CostSum cost;
    double blocks = 0;
    /// By the name of the list, such as "kernels", and then by the name of the part.
    std::map<std::string, std::map<std::string, Tally128>, std::less<>> parts;
  };

  struct ModuleAccount {
    double calls = 0;
    Int128 forward = 0;
    Int128 backward = 0;
  };

  /// Returns the account for `key`, and opens it if need be. References stay valid.
  Account& operator[](const LineKey& key) { return accounts_[key]; }
  ModuleAccount& module(const ModuleKey& key) { return modules_[key]; }
  /// Times are multiplied by `time_factor`, and calls by `call_factor`.
  void add(const LineKey& key, const Line& line, Int128 time_factor = 1, double call_factor = 1);
  void add(const ModuleTime& module, Int128 time_factor = 1, double call_factor = 1);
  void add(const Ledger& ledger);

  /// Returns the sums divided by `count`, where times were added in units of `1 / scale`
  /// nanoseconds. Lines are rounded so that they sum to `step`, and parts so that they sum to their
  /// line.
  [[nodiscard]] Ledger divided_by(std::size_t count, Nanos step, Int128 scale = 1) const;

 private:
  std::map<LineKey, Account> accounts_;
  std::map<ModuleKey, ModuleAccount> modules_;
};

/// Factors on the times of a ledger's lines, which turn it into that of a little more or less work.
struct Stretch {
  double attention = 1;
  double other_work = 1;
  double idle = 1;

  [[nodiscard]] double of(Category category) const;
};

/// A weighted sum of ledgers.
class LedgerMix {
 public:
  void add(const Ledger& ledger, double weight, const Stretch& stretch = {});
  [[nodiscard]] Ledger sum() const;

 private:
  LedgerSum sum_;
  Int128 step_ = 0;
};

}  // namespace laptime
