// The Profile: the small summary of a run that reports and diffs are made from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "laptime/base/warning.h"
#include "laptime/profile/ledger.h"

namespace laptime {

/// A device's whole capture. The last four sum to the first.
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

  bool operator==(const Step&) const = default;
};

/// One annotation's name, wherever it occurs.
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

  bool operator==(const DeviceProfile&) const = default;
};

struct RankProfile {
  int rank = 0;
  std::string source;  ///< The trace's path.
  std::map<std::string, std::string> properties;
  StepSource step_source = StepSource::kMarkers;
  std::vector<Step> steps;             ///< At least one is steady.
  std::vector<DeviceProfile> devices;  ///< Those that did work.
  std::vector<Ledger> ledgers;         ///< One for each device; with no devices, the host's.
  std::map<std::string, Stage> stages;

  bool operator==(const RankProfile&) const = default;
};

/// How steps are to be found.
struct StepOptions {
  std::optional<std::string> marker;  ///< Names them, in place of the profiler's own markers.
  std::optional<std::size_t> skip;    ///< How many are warm-up, in place of the estimate.

  bool operator==(const StepOptions&) const = default;
};

struct Profile {
  std::vector<RankProfile> ranks;  ///< At least one, by rank.
  StepOptions step_options;
  Warnings warnings;

  bool operator==(const Profile&) const = default;
};

}  // namespace laptime
