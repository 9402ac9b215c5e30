// What only the ranks taken together can tell.
#pragma once

#include "laptime/job/critical_path.h"
#include "laptime/job/topology.h"
#include "laptime/job/traffic.h"

namespace laptime {

struct RankClock : Clock {
  int rank = 0;
  std::string host;  ///< Empty if unknown.
};

/// When a rank waited for others in its collectives.
struct RankWaits {
  struct Wait : Interval {
    std::size_t ledger = 0;
  };
  /// What it cost each steady step, as a mean over devices. It is empty if no call was matched.
  std::vector<std::optional<Nanos>> by_step;
  /// For each of its sketches. Hidden or not; from the start of the step, and in order.
  std::vector<std::vector<Wait>> sketched;
};

struct Teamwork {
  std::vector<Traffic> traffic;
  std::vector<Straggler> stragglers;  ///< That the selection pays for.
  Nanos straggling{};                 ///< What they add to its time in collectives.
  std::vector<int> late_ranks;        ///< All the job's stragglers.
  std::vector<Dimension> topology;
  std::vector<RankClock> clocks;
  std::map<int, RankWaits> waits;    ///< By rank.
  std::optional<CriticalPath> path;  ///< Of the whole job, so absent if a part was selected.
  std::size_t calls = 0;             ///< Of collectives, on all ranks and in the whole capture.
  std::size_t matched = 0;
  std::size_t guessed = 0;  ///< Of those, the ones that name no group.
};

/// Warns of collectives that were not matched, and of clocks that disagree.
void add_doubts(const Meetings& meetings, const std::string& name, Warnings& warnings);

/// Also splits the ledgers' collectives into transfer and waiting, and adds to the warnings.
Teamwork work_out_teamwork(Profile& profile, const std::string& name, const Selection& selection);

}  // namespace laptime
