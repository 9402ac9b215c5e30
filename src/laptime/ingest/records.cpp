#include "laptime/ingest/records.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>
#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/machine/settings.h"

namespace laptime {
namespace {

// This many digits tell commits, or fingerprints of code, apart.
constexpr std::size_t kShownHashDigits = 10;
// These keep a message to a few lines.
constexpr std::size_t kMaxUnfinishedListed = 3;
constexpr std::size_t kMaxConfigurationsListed = 8;
constexpr std::size_t kMaxThrottleReasonsListed = 4;
constexpr std::size_t kMaxTenantsListed = 2;

std::string normalised_word(const RunRecord& record, std::string word) {
  if (!record.folder.empty()) RE2::GlobalReplace(&word, RE2::QuoteMeta(record.folder), "{dir}");
  if (const auto port = value_in(record.variables, "LAPTIME_PORT")) {
    RE2::GlobalReplace(&word, "\\b" + RE2::QuoteMeta(*port) + "\\b", "{port}");
  }
  return word;
}

/// Returns whether the record's folder is a number, as `run --repeats` names them.
bool is_numbered(const RunRecord& record) {
  return strip_digits(record.folder).ends_with('/');
}

/// Returns whether there is evidence that two records ran the same code. For records without a
/// fingerprint, the only evidence is their commit and their place.
bool ran_same_code(const RunRecord& a, const RunRecord& b) {
  if (!a.code.empty() && !b.code.empty()) return a.code == b.code;
  const Environment& first = a.environment;
  const Environment& second = b.environment;
  if (a.point && b.point) {
    return first.commit.empty() || second.commit.empty() || first.commit == second.commit;
  }
  if (!a.code.empty() || !b.code.empty()) return false;
  const bool is_load = a.command.size() > 1 && a.command[1] == "load";
  const bool are_committed = first.uncommitted == false && second.uncommitted == false;
  const bool made_together =
      is_numbered(a) && is_numbered(b) && parent_of(a.folder) == parent_of(b.folder);
  return !is_load && (are_committed || made_together);
}

/// Returns what must agree among the repeats of a sweep's point. It is less than for other records,
/// since a sweep may be resumed in another shell, on another node or at another commit.
Variables setup_of_point(const RunRecord& record) {
  Variables setup = machine_facts(record);
  setup.erase("commit");
  for (const auto& [name, value] : normalised_variables(record)) {
    if (must_agree_in_repeats(name)) setup[name] = value;
  }
  return setup;
}

bool are_set_up_alike(const RunRecord& a, const RunRecord& b) {
  if (parent_of(a.path) != parent_of(b.path)) return false;
  if (a.point && b.point) {
    // A sweep from before records had a fingerprint keeps the rows that it was stored with.
    const bool is_older = a.code.empty() || b.code.empty();
    return a.point->label == b.point->label && (is_older || setup_of_point(a) == setup_of_point(b));
  }
  return normalised_words(a, a.command) == normalised_words(b, b.command) &&
         normalised_variables(a) == normalised_variables(b) && a.directory == b.directory &&
         a.devices == b.devices && a.fields == b.fields && machine_facts(a) == machine_facts(b);
}

bool is_repeat_among(const RunRecord& record, const Repeats& known) {
  const RunRecord& other = known.typical();
  // A point's failed runs stay with it, whatever was fixed since.
  if (record.point && other.point && !(record.passed() && other.passed())) {
    return parent_of(record.path) == parent_of(other.path);
  }
  return are_set_up_alike(record, other) && ran_same_code(record, other);
}

/// Warns of runs that look alike and are not averaged, and marks the points of a sweep whose code
/// changed.
void note_different_code(std::vector<Repeats>& all, Warnings& warnings) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    const RunRecord& record = all[i].typical();
    bool has_warned = false;
    for (std::size_t j = 0; j < all.size(); ++j) {
      const RunRecord& other = all[j].typical();
      if (i == j || !record.passed() || !other.passed() || ran_same_code(record, other)) continue;
      if (record.point && other.point &&
          parent_of(parent_of(record.path)) == parent_of(parent_of(other.path))) {
        std::string code = record.code;
        if (code.empty()) code = record.environment.commit;
        all[i].code_in_sweep = code.substr(0, kShownHashDigits);
      } else if (j < i && !has_warned && are_set_up_alike(record, other)) {
        has_warned = true;
        warnings.push_back({"not-repeats", "nothing shows that " + all[j].name + " and " +
                                               all[i].name +
                                               " ran the same code, so they are not averaged"});
      }
    }
  }
}

/// Returns the folders of the finished records. Warns of unfinished ones, or throws if there are
/// only those.
std::vector<std::string> record_folders(const Listing& inputs, Warnings& warnings) {
  std::vector<std::string> folders;
  std::vector<std::string> unfinished;
  for (const Input& input : inputs.files) {
    const std::string name = "/" + std::filesystem::path(input.path).filename().string();
    const std::string folder = parent_of(input.path);
    if (name == kRecordFile && is_record(folder)) folders.push_back(folder);
    if (name == kReproScript && !input.named && !is_record(folder) &&
        std::filesystem::exists(folder + kOutputLog)) {
      unfinished.push_back(folder);
    }
  }
  // A record that a command wrote inside its own record counts among that record's results.
  const std::set<std::string> all(folders.begin(), folders.end());
  std::erase_if(folders, [&](const std::string& folder) {
    return folder != "." && all.contains(parent_of(folder));
  });
  if (!unfinished.empty()) {
    const std::string message =
        list_in_words(unfinished, kMaxUnfinishedListed) + ": the run has not finished";
    if (folders.empty()) throw Error(message + "; its output.log can be read as a log");
    warnings.push_back({"unfinished-run", message + ", and is left out"});
  }
  return folders;
}

}  // namespace

std::vector<Repeats> find_records(const Listing& inputs, Warnings& warnings) {
  std::vector<Repeats> all;
  std::map<std::string, std::size_t> in_folder;
  std::set<std::string> seen;
  for (const std::string& folder : record_folders(inputs, warnings)) {
    RunRecord record = read_record(folder);
    const std::string identity = fmt::format("{} {} {} {}", parent_of(folder), record.folder,
                                             record.started, record.wall.value_or(0ns).count());
    if (!seen.insert(identity).second) {
      warnings.push_back(
          {"duplicate-file", folder + ": is a copy of another record, and is left out"});
      continue;
    }
    ++in_folder[parent_of(folder)];
    auto same = std::ranges::find_if(
        all, [&](const Repeats& known) { return is_repeat_among(record, known); });
    if (same == all.end()) same = all.insert(same, {folder});
    same->records.push_back(std::move(record));
  }
  for (Repeats& repeats : all) {
    const std::string parent = parent_of(repeats.name);
    const bool fills_folder = in_folder[parent] == repeats.records.size() &&
                              (repeats.records.size() > 1 || repeats.records[0].point);
    if (all.size() == 1 && inputs.files.size() > 1) {
      repeats.name = inputs.root;
    } else if (fills_folder) {
      repeats.name = parent;
    }
  }
  note_different_code(all, warnings);
  if (std::ranges::all_of(all,
                          [](auto& repeats) { return repeats.records[0].point.has_value(); })) {
    std::ranges::stable_sort(all, {}, [](const Repeats& repeats) {
      return std::pair(parent_of(parent_of(repeats.records[0].path)),
                       repeats.records[0].point.value().position);
    });
  }
  return all;
}

std::optional<Repeats> find_one_configuration(const Listing& inputs) {
  Warnings warnings;
  std::vector<Repeats> all = find_records(inputs, warnings);
  if (all.empty()) return std::nullopt;
  if (all.size() == 1) {
    Repeats& only = all[0];
    only.warnings = std::move(warnings);
    if (only.passed().empty()) {
      only.warnings.push_back(
          {"run-failed", only.name + ": did not pass: " + only.typical().outcome()});
    }
    return std::move(only);
  }
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Repeats& repeats : all) names.push_back(repeats.name);
  throw Error(fmt::format(
      "{}: holds records of {} configurations, which differ in code, command, settings or machine; "
      "name one, or use `laptime compare`: {}",
      inputs.root, all.size(), list_in_words(names, kMaxConfigurationsListed)));
}

std::vector<std::string> normalised_words(const RunRecord& record, std::vector<std::string> words) {
  for (std::string& word : words) word = normalised_word(record, word);
  return words;
}

Variables normalised_variables(const RunRecord& record) {
  Variables variables = record.variables;
  variables.erase("LAPTIME_PORT");
  for (auto& entry : variables) entry.second = normalised_word(record, entry.second);
  return variables;
}

Variables machine_facts(const RunRecord& record) {
  const Environment& environment = record.environment;
  Variables facts = environment.versions;
  facts["cpu"] = environment.cpu;
  if (!environment.commit.empty()) {
    facts["commit"] = environment.commit.substr(0, kShownHashDigits);
    if (environment.uncommitted == true) facts["commit"] += "+changes";
  }
  for (const Gpu& gpu : environment.gpus) {
    if (!record.gpu.indices.empty() && gpu.index != record.gpu.indices[0]) continue;
    facts["device"] = gpu.name;
    facts["driver"] = gpu.driver;
    facts["partition"] = gpu.partition;
    if (gpu.power_limit_w) facts["power_cap"] = format_number(*gpu.power_limit_w) + " W";
    break;
  }
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::vector<Difference> record_doubts(const Repeats& repeats) {
  std::vector<Difference> doubts;
  const auto add = [&](const char* field, const std::string& message) {
    if (std::ranges::count(doubts, field, &Difference::field) == 0) {
      doubts.push_back({field, Severity::kWarning, message});
    }
  };
  const std::size_t passed = repeats.passed().size();
  for (const RunRecord& record : repeats.records) {
    if (!record.passed() && passed > 0) {
      add("status",
          fmt::format("left out {} of {} that did not pass: {}", repeats.records.size() - passed,
                      count_of(repeats.records.size(), "run"), record.outcome()));
    }
    if (record.passed() && record.gpu.throttled > 0) {
      add("throttling", fmt::format("was throttled by {} in {} of a run's samples",
                                    list_in_words(record.gpu.throttling, kMaxThrottleReasonsListed),
                                    format_percent(record.gpu.throttled.value())));
    }
    if (!record.gpu.tenants.empty()) {
      add("tenant", "shared a GPU: " + list_in_words(record.gpu.tenants, kMaxTenantsListed));
    }
    if (record.passed() && setup_of_point(record) != setup_of_point(repeats.typical())) {
      add("repeats", "has repeats with different settings, machines or versions");
    }
  }
  return doubts;
}

}  // namespace laptime
