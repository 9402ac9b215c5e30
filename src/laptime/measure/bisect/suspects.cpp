#include "laptime/measure/bisect/suspects.h"

#include "laptime/base/io/git.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// A label counts more settings than this, and does not name them.
constexpr std::size_t kMaxSettingsInLabel = 2;

std::string with_folder(std::string text, const std::string& folder) {
  constexpr std::string_view kPlaceholder = "{dir}";
  for (std::size_t at = 0; (at = text.find(kPlaceholder, at)) != std::string::npos;
       at += folder.size()) {
    text.replace(at, kPlaceholder.size(), folder);
  }
  return text;
}

}  // namespace

Suspects::Suspects(const BisectSide& good, const BisectSide& bad, Warnings& warnings)
    : good_(good), bad_(bad) {
  for (const auto& [name, in_good, in_bad] :
       differences(settings_of(good.variables, warnings), settings_of(bad.variables, warnings))) {
    all_.insert(add({setting_text(name, in_bad), name, in_bad}));
  }
  if (const std::string text = launch_text(); !text.empty()) all_.insert(add({text}));
  if (!good.revision || !bad.revision || good.revision == bad.revision) return;
  std::string text = "the uncommitted code";
  if (good.revision->commit != bad.revision->commit) {
    text = "the code of " + short_commit(good.revision->commit) + ".." +
           short_commit(bad.revision->commit);
  }
  code_ = by_revision_[*bad.revision] = add({.text = text, .revision = bad.revision});
  all_.insert(*code_);
}

std::size_t Suspects::add(Suspect suspect) {
  suspects_.push_back(std::move(suspect));
  return suspects_.size() - 1;
}

std::string Suspects::launch_text() const {
  std::vector<std::string> parts;
  if (good_.command != bad_.command) {
    parts.push_back("the command " + shell_join(redact(bad_.command)));
  }
  if (good_.directory != bad_.directory) parts.push_back("the directory " + bad_.directory);
  if (good_.devices != bad_.devices) {
    parts.push_back(bad_.devices ? count_of(*bad_.devices, "device") : "all devices");
  }
  return join(parts, " with ");
}

Subset Suspects::with_tried(const SettingName& name, const std::string& value) {
  Subset subset = all_;
  subset.insert(add({setting_text(name, value), name, value}));
  return subset;
}

Subset Suspects::at_revision(Subset subset, const Revision& revision) {
  std::erase_if(subset, [&](std::size_t i) { return suspects_[i].revision.has_value(); });
  if (revision == good_.revision) return subset;
  if (!by_revision_.contains(revision)) {
    by_revision_[revision] =
        add({.text = "commit " + short_commit(revision.commit), .revision = revision});
  }
  subset.insert(by_revision_.at(revision));
  return subset;
}

std::vector<std::string> Suspects::texts(const Subset& subset) const {
  std::vector<std::string> all;
  for (const std::size_t i : subset) all.push_back(suspects_[i].text);
  return all;
}

std::string Suspects::label(const Subset& subset) const {
  if (subset == all_) return "bad";
  if (subset.empty()) return "good";
  const std::size_t last = *subset.rbegin();
  if (std::ranges::includes(subset, all_)) return "bad with " + text(last);
  Subset settings = subset;
  std::string base = "good";
  if (const std::optional<Revision>& revision = suspects_[last].revision) {
    base = "commit " + short_commit(revision->commit);
    settings.erase(last);
  }
  if (settings.empty()) return base;
  if (settings.size() > kMaxSettingsInLabel) {
    return base + " with " + count_of(settings.size(), "bad setting");
  }
  return base + " with " + join(texts(settings), " and ");
}

RunSpec Suspects::spec_for(const Subset& subset, RunSpec common, const std::string& folder) const {
  const bool from_bad = std::ranges::includes(subset, all_);
  const BisectSide* launch = from_bad ? &bad_ : &good_;
  Variables variables = launch->variables;
  for (const std::size_t i : subset) {
    const Suspect& suspect = suspects_[i];
    if ((from_bad && all_.contains(i)) || suspect.revision) continue;
    if (suspect.name) {
      change_setting(variables, *suspect.name, suspect.value);
    } else {
      launch = &bad_;
    }
  }
  RunSpec spec = std::move(common);
  for (const std::string& word : launch->command) spec.command.push_back(with_folder(word, folder));
  spec.directory = launch->directory;
  if (!spec.devices) spec.devices = launch->devices;
  for (auto& [name, value] : changes_between(current_variables(), variables)) {
    if (value) value = with_folder(*value, folder);
    spec.changes[name] = value;
  }
  return spec;
}

const Revision& Suspects::revision_of(const Subset& subset) const {
  for (const std::size_t i : subset) {
    if (const std::optional<Revision>& revision = suspects_[i].revision) return *revision;
  }
  return good_.revision.value();
}

}  // namespace laptime
