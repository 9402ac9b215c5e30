// An operation is a piece of mathematics. A workload is one way to compute it.
#pragma once

#include "laptime/measure/bench/axes.h"
#include "laptime/measure/bench/team.h"
#include "laptime/model/bench/work.h"

namespace laptime::bench {

/// Spoils the outputs, runs the workload once, and waits.
using Call = std::function<void()>;
using Checker = std::function<Check(const Call& call)>;

/// Where an operation is to be measured. It outlives all that is made from it.
struct Setting {
  Device& device;
  const Team& team;
  Point point;
  std::uint64_t seed = 0;

  /// One for each input.
  [[nodiscard]] std::uint64_t seed_of(int input) const { return random_bits(seed, input); }
};

/// A workload that is ready to run.
struct Candidate {
  Kernel kernel;
  Checker check;                   ///< If set, it takes the place of the problem's.
  std::size_t checking_bytes = 0;  ///< Of the memory that it holds, what only that check needs.

  // For a framework's operator, which makes its own outputs.
  std::function<void()> collect;                     ///< Copies the last call's to the problem's.
  std::function<std::optional<double>()> own_bytes;  ///< The most that a call takes.
  /// Throws if it returns while the host is still at work on its results. It follows a check.
  std::function<void(bool is_right)> check_finished;
  /// Whether it may have work that events on the default stream would not enclose.
  std::function<bool()> may_escape_events;
  bool by_host = false;  ///< Its work goes to queues of its own.
};

/// An operation at one point: seeded inputs, room for the outputs, and a check of them.
struct Problem {
  Operands operands;
  Work work;
  Checker check;
  /// If set, it makes the operation's own workloads, which are then no single kernels.
  std::function<Candidate(const std::string& path)> bind;
};

struct Workload {
  std::string name;  ///< Stable. By default, it runs the back end's kernel of this name.
  std::string path;  ///< Tells apart workloads of one name.
  /// Set for a user's own. Neither this nor `Problem::bind` may talk to other ranks.
  std::function<Candidate(const Setting& setting, const Problem& problem)> bind;
};

struct Operation {
  std::string name;
  std::vector<Axis> axes;  ///< With one called world_size, it runs on so many ranks.
  std::vector<Workload> workloads;
  /// Throws Blocked for a point that makes no sense. It must split the team, if at all, before it
  /// does anything else.
  std::function<Problem(const Setting& setting)> pose;
  /// If set, it takes the place of crossing the axes.
  std::function<std::vector<Point>(const Operation& operation, const Choices& choices)> points;
};

using Registry = std::vector<Operation>;

/// Those in workloads/.
Registry built_in_operations();

}  // namespace laptime::bench
