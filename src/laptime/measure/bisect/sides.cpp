// The two ends of a search, and the values to try.
#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/ingest/records.h"
#include "laptime/measure/bisect/bisect.h"
#include "laptime/readers/machine/env_file.h"

namespace laptime {
namespace {

std::optional<RunRecord> record_at(const std::optional<std::string>& path) {
  if (!path || (!std::filesystem::is_directory(*path) && !("/" + *path).ends_with(kRecordFile))) {
    return std::nullopt;
  }
  const std::optional<Repeats> repeats = find_one_configuration(list_inputs(*path));
  if (!repeats) throw Error(*path + ": is neither a run record nor a file of variables");
  return repeats->typical();
}

/// A value that is only a secret comes from laptime's own variables. Any other may be to blame, and
/// cannot be tried.
void refuse_hidden_difference(const BisectSide& side, const BisectSide& other) {
  for (const auto& [name, value] : side.stated) {
    if (!side.is_record || !is_redacted(value) || value == kRedacted) continue;
    if (other.stated.contains(name) && redact(name, other.stated.at(name)) == value) continue;
    throw Error(name +
                " differs, but a record left it out as a possible secret; give each side as a "
                "file of variables");
  }
}

}  // namespace

BisectSide read_side(const std::optional<std::string>& path,
                     const std::vector<std::string>& command, RunSpec& common, Warnings& warnings) {
  BisectSide side{current_variables(), command};
  const std::optional<RunRecord> record = record_at(path);
  if (!path) return side;
  if (!record) {
    const VariableChanges changes = read_env_file(*path, side.variables, warnings);
    side.stated = changed({}, changes);
    side.variables = changed(side.variables, changes);
    return side;
  }
  side.is_record = true;
  side.stated = normalised_variables(*record);
  for (const auto& [name, value] : side.stated) {
    if (!is_redacted(value)) side.variables[name] = value;  // a secret comes from laptime's own
  }
  if (!common.pattern) common.pattern = record->pattern;
  if (!common.steps) common.steps = record->max_steps;
  side.devices = record->devices;
  if (!command.empty()) return side;
  side.command = normalised_words(*record, record->command);
  if (!record->server.empty()) {
    throw Error(*path + ": ran beside a server; give a command that starts its own, after --");
  }
  if (std::ranges::any_of(side.command, is_redacted)) {
    throw Error(*path + ": a secret was left out of its command; give the command after --");
  }
  if (!std::filesystem::is_directory(record->directory)) {
    throw Error(*path + ": ran in " + record->directory +
                ", which is not here; give the command after --");
  }
  side.directory = record->directory;
  return side;
}

void align_sides(BisectSide& good, BisectSide& bad) {
  const auto unset_absent = [](BisectSide& side, const BisectSide& other) {
    std::erase_if(side.variables, [&](const auto& entry) {
      const auto& [name, value] = entry;
      if (side.stated.contains(name) || redact(name, value) != value) return false;
      // A path, such as PATH, is needed on both sides.
      return (side.is_record && affects_speed(name)) ||
             (other.stated.contains(name) && !contains(value, "/") &&
              (side.is_record || other.stated.at(name) == value));
    });
    if (!side.command.empty()) return;
    side.command = other.command;
    side.directory = other.directory;
  };
  refuse_hidden_difference(good, bad);
  refuse_hidden_difference(bad, good);
  unset_absent(good, bad);
  unset_absent(bad, good);
  if (!good.is_record) good.devices = bad.devices;
  if (!bad.is_record) bad.devices = good.devices;
  if (bad.command.empty()) throw Error("bisect needs a command, after --");
}

Try parse_try(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw Error(fmt::format("'{}' is not like NAME=a,b or xla_flag=true,false", text));
  }
  Try tried{parse_setting_name(text.substr(0, equals))};
  for (const std::string_view value : split(std::string_view(text).substr(equals + 1), ',')) {
    if (std::ranges::count(tried.values, value) == 0) tried.values.emplace_back(value);
  }
  return tried;
}

}  // namespace laptime
