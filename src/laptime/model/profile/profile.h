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

enum class StepSource : std::uint8_t { kMarkers, kPeriod, kWholeCapture };

template <>
inline constexpr std::array kNames<StepSource>{"markers", "period", "whole-capture"};

/// Only steady steps count in means.
enum class StepUse : std::uint8_t { kSteady, kWarmup, kLostKernels, kNoWork, kIncomplete };

template <>
inline constexpr std::array kNames<StepUse>{"steady", "warm-up", "lost-kernels", "no-work",
                                            "incomplete"};

struct Step {
  Nanos duration{};
  StepUse use = StepUse::kSteady;
  Nanos compiling{};                    ///< On the host.
  std::optional<std::uint32_t> number;  ///< The profiler's own, the same on all ranks.

  bool operator==(const Step&) const = default;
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
  std::map<std::string, Stage> stages;
  double launches = 0;        ///< Per steady step: calls that gave the device work.
  double graph_launches = 0;  ///< The launches that replayed a graph.
  std::vector<MemoryProfile> memory;
  std::optional<Capture> capture;  ///< Without a capture, the next three members are empty.
  CollectiveTable collectives;
  Graph graph;
  std::vector<Sketch> sketches;  ///< Of one or two typical steps; the last is the most typical.

  [[nodiscard]] bool is_steady(std::optional<std::uint32_t> step) const {
    return step && steps[*step].use == StepUse::kSteady;
  }
  [[nodiscard]] std::int64_t steady_count() const {
    return std::ranges::count(steps, StepUse::kSteady, &Step::use);
  }
  /// Returns the number of ranks that the trace says its job has.
  [[nodiscard]] std::optional<int> world_size() const;
  /// Returns the name of the rank's host; empty if it is unknown.
  [[nodiscard]] std::string host_name() const;
  bool operator==(const RankProfile&) const = default;
};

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
