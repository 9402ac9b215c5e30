#include "laptime/ingest/record_facts.h"

#include <re2/re2.h>

#include <filesystem>

#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/ingest/records.h"
#include "laptime/model/machine/settings.h"

namespace laptime {
namespace {

/// Sets a fact from a command's option or a variable. These say less surely what they mean than a
/// result's fields do: `--device cuda` names no device.
void set_stated(Facts& facts, const std::string& name, const std::string& value,
                const Fact& marks) {
  const FactRole role = fact_name(name).role;
  if (role == FactRole::kSetting || role == FactRole::kDevice || role == FactRole::kDevices ||
      affects_speed(name)) {
    facts[name] = marks;
    facts[name].value = value;
  } else if (marks.in_name || !facts.contains(fact_name(name).name)) {
    set_fact(facts, name, value, marks);
  }
}

/// Each option and assignment in a command is a fact. The other words together are the fact `name`.
void add_command(Facts& facts, const char* name, const std::vector<std::string>& words,
                 const Fact& marks) {
  static const RE2 assignment(R"((?s)((?:--)?[A-Za-z_][\w.-]*)=(.*))", RE2::Latin1);
  std::vector<std::string> rest;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string key = words[i];
    std::string value = "true";
    const bool is_script = i > 0 && RE2::FullMatch(words[i - 1], "-[a-z]*c") && contains(key, " ");
    const bool assigns = !is_script && RE2::FullMatch(words[i], assignment, &key, &value);
    if (!assigns && (!key.starts_with("--") || key == "--")) {
      rest.push_back(words[i]);
      continue;
    }
    if (!assigns && i + 1 < words.size() && !words[i + 1].starts_with("--")) value = words[++i];
    set_stated(facts, key, value, marks);
  }
  if (!rest.empty()) set_stated(facts, name, shell_join(rest), marks);
}

void add_commands(const RunRecord& record, const Fact& marks, Run& run) {
  // A load's result says what it sent, and its options may be lists.
  const bool is_load = run.serves && record.command.size() > 1 &&
                       record.command[0].ends_with("laptime") && record.command[1] == "load";
  // A result that counts no failures knows only how many requests completed. Its command may say
  // how many were sent.
  Facts counted;
  if (!run.failed) counted.insert(run.facts.extract("num_prompts"));
  if (!is_load) add_command(run.facts, "command", normalised_words(record, record.command), marks);
  run.facts.merge(counted);
  add_command(run.facts, "server command", normalised_words(record, record.server), marks);
}

void add_machine(const RunRecord& record, Run& run) {
  const std::size_t gpus_used = record.gpu.indices.size();
  for (const auto& [name, value] : machine_facts(record)) {
    if (name != "device" || gpus_used > 0) set_fact(run.facts, name, value);
  }
  if (record.devices) {
    set_fact(run.facts, "devices", std::to_string(*record.devices));
  } else if (gpus_used > 0 && !run.number("devices")) {
    set_fact(run.facts, "devices", std::to_string(gpus_used));
  }
}

void add_sweep_point(const RunRecord& record, const PointName& point, Run& run) {
  for (const auto& [name, value] : point.axes) {
    if (name != "devices") set_stated(run.facts, name, value.value_or("unset"), {.in_name = true});
  }
  run.sweep = std::filesystem::path(record.path).parent_path().parent_path() / "";
  if (run.sweep.empty()) run.sweep = ".";
}

}  // namespace

void add_record_facts(const RunRecord& record, Run& run) {
  // In a sweep, whatever differs but the axes follows from those.
  const Fact follows{.follows = record.point.has_value()};
  add_commands(record, follows, run);
  Warnings already_in_record;
  for (const auto& [name, value] : settings_of(normalised_variables(record), already_in_record)) {
    // A sweep that went on in another shell may have inherited other values.
    const bool may_be_inherited = must_agree_in_repeats(name.variable);
    set_stated(run.facts, name.text(), value, may_be_inherited ? Fact{} : follows);
  }
  set_stated(run.facts, "directory", record.directory, follows);
  add_machine(record, run);
  if (record.point) add_sweep_point(record, *record.point, run);
  for (const auto& [name, value] : record.fields) set_fact(run.facts, name, value, follows);
  run.knows_settings = !run.serves || !record.server.empty();
}

}  // namespace laptime
