#include "laptime/measure/bisect/sides.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/error.h"
#include "laptime/base/io/git.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/ingest/records.h"
#include "laptime/measure/machine/code_files.h"
#include "laptime/readers/machine/env_file.h"

namespace laptime {
namespace {

std::optional<RunRecord> record_at(const std::string& path) {
  const bool is_run_file = ("/" + path).ends_with(kRecordFile);
  if (!std::filesystem::is_directory(path) && !is_run_file) return std::nullopt;
  const std::optional<Repeats> repeats = find_one_configuration(list_inputs(path));
  if (repeats) return repeats->typical();
  if (is_run_file) throw Error(path + ": is neither a run record nor a file of variables");
  return std::nullopt;
}

Revision revision_named(const std::string& name) {
  const std::optional<Repository> repository = Repository::containing(".");
  if (repository) {
    if (const auto commit = repository->commit_named(name)) return {*commit};
  }
  const char* nor_a_revision = ", nor a commit of this repository";
  if (!repository) {
    nor_a_revision = ", and this folder is in no git repository";
  } else if (repository->answer({"rev-parse", "--is-shallow-repository"}) == "true") {
    nor_a_revision = ", nor a commit of this shallow clone; run `git fetch --unshallow`";
  }
  throw Error(name + ": is neither a run record nor a file of variables" + nor_a_revision);
}

/// A program may have the name of a branch, as `main` does.
bool is_env_file(const std::string& name, Warnings& warnings) {
  if (name == "-") return true;
  if (!std::filesystem::exists(name) || std::filesystem::is_directory(name)) return false;
  if (!Repository(".").commit_named(name)) return true;
  if (is_executable(name)) return false;
  warnings.push_back(
      {"ambiguous-side",
       fmt::format("{0}: is taken as the file of that name; for the commit, write {0}~0", name)});
  return true;
}

/// A value that is only a secret comes from laptime's own variables. Any other may be to blame, and
/// cannot be tried.
void refuse_hidden_difference(const BisectSide& side, const BisectSide& other) {
  for (const auto& [name, value] : side.stated) {
    if (!side.record || !is_redacted(value) || value == kRedacted) continue;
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
  if (!path) return side;
  side.name = *path;
  const std::optional<RunRecord> record = record_at(*path);
  if (!record && !is_env_file(*path, warnings)) {
    side.revision = revision_named(*path);
    return side;
  }
  if (!record) {
    const VariableChanges changes = read_env_file(*path, side.variables, warnings);
    side.stated = changed({}, changes);
    side.variables = changed(side.variables, changes);
    return side;
  }
  side.record = record;
  if (!record->environment.commit.empty()) {
    side.revision = {record->environment.commit, record->uncommitted_code.value_or(FileVersions{})};
  }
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
      return (side.record && affects_speed(name)) ||
             (other.stated.contains(name) && !contains(value, "/") &&
              (side.record || other.stated.at(name) == value));
    });
    if (!side.command.empty()) return;
    side.command = other.command;
    side.directory = other.directory;
  };
  refuse_hidden_difference(good, bad);
  refuse_hidden_difference(bad, good);
  unset_absent(good, bad);
  unset_absent(bad, good);
  if (!good.record) good.devices = bad.devices;
  if (!bad.record) bad.devices = good.devices;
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
