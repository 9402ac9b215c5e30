// What a run's machine and settings were, apart from its workload and its code.
#pragma once

#include "laptime/ingest/store.h"

namespace laptime {

enum class SetupKind : std::uint8_t { kDevice, kDriver, kMachine, kVersion, kSetting };

template <>
inline constexpr std::array kNames<SetupKind>{"device", "driver", "machine", "version", "setting"};

struct SetupChange {
  SetupKind kind = SetupKind::kSetting;
  std::string field;
  std::string before;
  std::string after;
};

/// Returns the kind of a run's fact; or nothing, if that is of its workload or of its code.
std::optional<SetupKind> setup_kind(const std::string& name, const Fact& fact,
                                    const StoredRun& run);

/// Returns what is known to differ between two runs, the machine first.
std::vector<SetupChange> setup_changes(const StoredRun& before, const StoredRun& after);

}  // namespace laptime
