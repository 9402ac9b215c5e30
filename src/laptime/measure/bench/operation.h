// An operation is a piece of mathematics. A workload is one way to compute it.
#pragma once

#include "laptime/measure/bench/axes.h"
#include "laptime/measure/bench/case_ranks.h"
#include "laptime/model/bench/work.h"

namespace laptime::bench {

/// Fills the outputs with garbage, runs the workload once, and waits.
using Call = std::function<void()>;
using Checker = std::function<Check(const Call& call)>;

/// The device, the ranks and the point at which an operation is measured. It outlives everything
/// that is made from it.
struct Setting {
  Device& device;
  const CaseRanks& case_ranks;
  Point point;
  std::uint64_t seed = 0;

  /// Returns a different seed for each input.
  [[nodiscard]] std::uint64_t seed_of(int input) const { return random_bits(seed, input); }
};

/// A workload that is ready to run.
struct Candidate {
  Kernel kernel;
  Checker check;                   ///< If set, it takes the place of the problem's.
  std::size_t checking_bytes = 0;  ///< The part of its memory that only that check needs.

  // For a framework's operator, which makes its own outputs.
  std::function<void()> collect;  ///< Copies the last call's outputs to the problem's.
  std::function<std::optional<double>()> own_bytes;  ///< Returns a call's peak memory.
  /// Throws if the operator returns while the host is still at work on its results. It is called
  /// after a check.
  std::function<void(bool is_right)> check_finished;
  /// Returns whether the operator may have work that events on the default stream would not
  /// enclose.
  std::function<bool()> may_escape_events;
  bool by_host = false;  ///< Its work goes to streams of its own, so the host must time it.
};

/// An operation at one point: seeded inputs, room for the outputs, and a check of them.
struct Problem {
  Operands operands;
  WorkAmount work;
  Checker check;
  /// If set, it makes the operation's own workloads, which are then no single kernels.
  std::function<Candidate(const std::string& path)> bind;
};

struct Workload {
  std::string name;  ///< Results store it. By default, it names the back end's kernel too.
  std::string path;  ///< Tells apart workloads of one name.
  /// Set for a user's own operator. Neither this nor `Problem::bind` may communicate with other
  /// ranks.
  std::function<Candidate(const Setting& setting, const Problem& problem)> bind;
};

struct Operation {
  std::string name;
  std::vector<Axis> axes;  ///< An axis called world_size gives the number of ranks.
  std::vector<Workload> workloads;
  /// Makes the problem at one point, or throws Blocked if the point makes no sense. If it splits
  /// the ranks' communicator, it must do that before anything else.
  std::function<Problem(const Setting& setting)> pose;
  /// If set, it takes the place of crossing the axes.
  std::function<std::vector<Point>(const Operation& operation, const Choices& choices)> points;
};

using Registry = std::vector<Operation>;

/// Returns the operations in workloads/.
Registry built_in_operations();

}  // namespace laptime::bench
