#include "laptime/compare/history/setup.h"

#include "laptime/base/text.h"

namespace laptime {

std::optional<SetupKind> setup_kind(const std::string& name, const Fact& fact,
                                    const StoredRun& run) {
  if (is_work(fact.role) || fact.role == FactRole::kLoad || name == "commit" ||
      name == "directory") {
    return std::nullopt;
  }
  if (fact.role == FactRole::kDevice || fact.role == FactRole::kDevices) return SetupKind::kDevice;
  if (name == "driver" || name.ends_with("_driver_version")) return SetupKind::kDriver;
  if (name == "cpu" || name == "power_cap" || name == "partition") return SetupKind::kMachine;
  // A benchmark of operators names its engine with the driver's version.
  if (run.versions.contains(name) || name == "runtime" || name.ends_with("_version") ||
      (name == "engine" && !run.summary.serves)) {
    return SetupKind::kVersion;
  }
  return SetupKind::kSetting;
}

std::vector<SetupChange> setup_changes(const StoredRun& before, const StoredRun& after) {
  Facts facts = before.summary.facts;
  facts.insert(after.summary.facts.begin(), after.summary.facts.end());
  // Where all settings are known, one that is absent was unset. What a trace tells is not among
  // them.
  const bool know_settings = before.summary.knows_settings && after.summary.knows_settings;
  std::vector<SetupChange> changes;
  for (const auto& [name, fact] : facts) {
    const std::optional<SetupKind> kind =
        setup_kind(name, fact, before.versions.contains(name) ? before : after);
    SetupChange change{kind.value_or(SetupKind::kSetting), name, before.summary.text(name),
                       after.summary.text(name)};
    if (!kind || lower_case(change.before) == lower_case(change.after)) continue;
    if (change.before.empty() || change.after.empty()) {
      if (!know_settings || kind != SetupKind::kSetting || fact.role == FactRole::kCapture) {
        continue;
      }
      (change.before.empty() ? change.before : change.after) = "unset";
    }
    if (change.before != change.after) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, {}, &SetupChange::kind);
  return changes;
}

}  // namespace laptime
