// The Profile: the small summary of a run that reports and diffs are made from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "laptime/base/warning.h"
#include "laptime/model/profile/collectives.h"
#include "laptime/model/profile/graph.h"
#include "laptime/model/profile/ledger.h"
#include "laptime/model/profile/sketch.h"
#include "laptime/model/profile/step_graph.h"
#include "laptime/model/steps/batch.h"
#include "laptime/model/steps/kinds.h"
#include "laptime/model/trace/device_properties.h"

namespace laptime {

/// How a device spent its whole capture. The last four members sum to `span`.
struct Timeline {
  Nanos span{};
  Nanos compute{};
  Nanos exposed_comm{};
  Nanos exposed_copy{};
  Nanos idle{};

  bool operator==(const Timeline&) const = default;
};

enum class StepSource : std::uint8_t { kMarkers, kPeriod, kPasses, kWholeCapture };

template <>
inline constexpr std::array kNames<StepSource>{"markers", "period", "passes", "whole-capture"};

/// Only steady steps count in means.
enum class StepUse : std::uint8_t {
  kSteady,
  kWarmup,
  kLostKernels,
  kNoWork,
  kIncomplete,
  kOtherKind,  ///< Another kind of step was selected.
};

template <>
inline constexpr std::array kNames<StepUse>{"steady",  "warm-up",    "lost-kernels",
                                            "no-work", "incomplete", "other-kind"};

struct Step {
  Nanos duration{};
  StepUse use = StepUse::kSteady;
  Nanos compiling{};                    ///< On the host.
  std::optional<std::uint32_t> number;  ///< The profiler's own, the same on all ranks.
  std::uint32_t kind = 0;               ///< An index into its rank's kinds.
  double size = 0;                      ///< In the unit of its kind; 0 if unknown.
  std::optional<ServedBatch> batch;
  Nanos idle{};  ///< A mean over its rank's devices, if it is steady.

  bool operator==(const Step&) const = default;
};

/// A rank's steady steps of one kind and one class of size.
struct StepGroup {
  std::vector<std::uint32_t> steps;  ///< In order.
  std::vector<Ledger> ledgers;  ///< As in its rank. It is empty if the rank has no other group.
  double launches = 0;
  double graph_launches = 0;

  bool operator==(const StepGroup&) const = default;
};

/// What a rank's whole capture has of CUDA or HIP graphs.
struct GraphUse {
  Nanos replayed{};           ///< The durations of all work in replays.
  Nanos described{};          ///< The part of that whose operator is known.
  std::int64_t captured = 0;  ///< The graphs whose capture it shows.

  bool operator==(const GraphUse&) const = default;
};

/// What a rank's operators show of its host, in steady steps.
struct HostProfile {
  /// The usual duration of each of a few operators that always do the same. They time the host.
  std::map<std::string, Nanos> fixed_costs;
  double compiled_regions = 0;  ///< Entered per step, under torch.compile.

  bool operator==(const HostProfile&) const = default;
};

/// The totals of all annotations that have one name.
struct Stage {
  double calls = 0;  ///< Per steady step, as is `host`.
  Nanos host{};
  std::map<std::size_t, Nanos> by_step;  ///< Its ledger time in each steady step that had any.

  bool operator==(const Stage&) const = default;
};

struct DeviceProfile {
  std::optional<int> index;
  std::string name;
  Timeline timeline;
  DeviceProperties properties;

  bool operator==(const DeviceProfile&) const = default;
};

struct MemoryPoint {
  Nanos time{};  ///< From the start of the capture.
  std::int64_t allocated = 0;
  std::int64_t reserved = 0;

  bool operator==(const MemoryPoint&) const = default;
};

/// Blocks that one operator allocated.
struct MemoryHolder {
  std::string operation;  ///< Empty if no operator allocated them.
  Phase phase = Phase::kUnknown;
  std::string place;
  std::int64_t bytes = 0;

  auto operator<=>(const MemoryHolder&) const = default;
};

/// A device's caching allocator over the whole capture, in bytes.
struct MemoryProfile {
  int device = 0;
  std::int64_t peak_allocated = 0;
  std::int64_t peak_reserved = 0;
  Nanos peak_time{};
  std::string peak_operation;         ///< The operator whose allocation made the peak.
  std::vector<MemoryHolder> holders;  ///< The largest at the peak, of those made in the capture.
  std::vector<MemoryPoint> over_time;

  bool operator==(const MemoryProfile&) const = default;
};

/// What gave a rank its number.
enum class RankSource : std::uint8_t { kTrace, kFileName, kOrder };

template <>
inline constexpr std::array kNames<RankSource>{"trace", "file-name", "order"};

/// About 13 days. Only a damaged trace is longer, and sums over its collectives could overflow.
constexpr Nanos kMaxCaptureLength{1LL << 50};

/// The time from a rank's first event to its last.
struct Capture {
  ClockTime start;
  Nanos length{};

  [[nodiscard]] Interval times() const {
    return {start.time_since_epoch(), start.time_since_epoch() + length};
  }
  bool operator==(const Capture&) const = default;
};

struct RankProfile {
  int rank = 0;
  RankSource rank_source = RankSource::kTrace;
  std::string source;  ///< The trace's path.
  std::map<std::string, std::string> properties;
  StepSource step_source = StepSource::kMarkers;
  std::vector<Step> steps;             ///< At least one is steady.
  bool doubtful = false;               ///< Even the steady steps lost too much to be trusted.
  std::vector<DeviceProfile> devices;  ///< The devices that did work.
  std::vector<Ledger> ledgers;         ///< One for each device; with no devices, the host's.
  std::vector<StepKind> kinds{StepKind{}};
  std::vector<StepGroup> groups;  ///< Empty if it was saved without its kinds.
  bool serves = false;
  Nanos without_requests{};  ///< What a server waited between its steps, in all.
  GraphUse graphs;
  HostProfile host;
  bool has_signs = true;  ///< False if it was saved without them, so that none means unknown.
  std::map<std::string, Stage> stages;
  double launches = 0;        ///< Per steady step: calls that gave the device work.
  double graph_launches = 0;  ///< The launches that replayed a graph.
  std::vector<MemoryProfile> memory;
  std::optional<Capture> capture;  ///< Without a capture, the next four members are empty.
  CollectiveTable collectives;
  Graph graph;
  StepGraph step_graph;
  std::vector<Sketch> sketches;  ///< Of one or two typical steps; the last is the most typical.

  [[nodiscard]] bool is_steady(std::optional<std::uint32_t> step) const {
    return step && steps[*step].use == StepUse::kSteady;
  }
  [[nodiscard]] std::int64_t steady_count() const {
    return std::ranges::count(steps, StepUse::kSteady, &Step::use);
  }
  [[nodiscard]] const std::vector<Ledger>& ledgers_of(const StepGroup& group) const {
    return group.ledgers.empty() ? ledgers : group.ledgers;
  }
  /// Returns the number of ranks that the trace says its job has.
  [[nodiscard]] std::optional<int> world_size() const;
  /// Returns the name of the rank's host; empty if it is unknown.
  [[nodiscard]] std::string host_name() const;
  bool operator==(const RankProfile&) const = default;
};

/// Works out a rank's ledgers and launches anew from its groups, which must each have their own
/// ledgers. What is known only of its former steps as a whole is dropped.
void rebuild_from_groups(RankProfile& rank);

/// Counts copies too, on all the rank's devices.
double kernels_per_step(const RankProfile& rank);

std::vector<const RankProfile*> pointers(std::span<const RankProfile> ranks);
/// Returns the mean of the ledgers of these ranks' devices. There must be a rank.
Ledger mean_ledger(std::span<const RankProfile* const> ranks);
Nanos mean_step(std::span<const RankProfile* const> ranks);

/// How steps are to be found.
struct StepOptions {
  /// An annotation to use in place of the profiler's own markers.
  std::optional<std::string> marker;
  std::optional<std::size_t> skip;  ///< How many steps are warm-up, in place of the estimate.

  bool operator==(const StepOptions&) const = default;
};

struct Profile {
  std::vector<RankProfile> ranks;  ///< At least one, in order of rank.
  StepOptions step_options;
  Warnings warnings;

  bool operator==(const Profile&) const = default;
};

}  // namespace laptime
