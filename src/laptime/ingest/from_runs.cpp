#include "laptime/ingest/from_runs.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "laptime/analysis/job/topology.h"
#include "laptime/analysis/steps/traced_steps.h"
#include "laptime/base/error.h"
#include "laptime/base/shell.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/features.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/ingest/result_files.h"
#include "laptime/model/machine/settings.h"
#include "laptime/readers/results/pasted.h"

namespace laptime {
namespace {

constexpr double kLeastShareOfType = 0.1;

/// Padding, and work done twice at the edges of shards, are within the tolerance.
void set_work(Run& result, double tflop) {
  if (tflop > 0) {
    result.facts["work"] = {FactRole::kShape, format_number(tflop) + " TFLOP", tflop, 0.1};
  }
}

/// The types of a job's matrix work, without those that do little of it.
std::string precision_of(const Job& job) {
  std::map<std::string, double> flops;
  for (const Line& line : job.ledger.lines) {
    if (is_matrix(line.key.category) && line.cost.flops) {
      flops[line.key.dtype] += *line.cost.flops * line.calls;
    }
  }
  double total = 0;
  for (const auto& entry : flops) total += entry.second;
  std::vector<std::string> types;
  for (const auto& [type, count] : flops) {
    if (count > kLeastShareOfType * total) types.push_back(type);
  }
  return std::ranges::count(types, "") > 0 ? "" : join(types, "+");
}

/// Running the forward pass again is a way to do the work, and not more of it.
double needed_flops(const Job& job) {
  double flops = 0;
  for (const Line& line : job.ledger.lines) {
    if (is_matrix(line.key.category) && line.key.phase != Phase::kRecompute) {
      flops += line.cost.flops.value_or(0) * line.calls;
    }
  }
  return flops;
}

/// Nothing if its traces cannot be read, which its record says already.
std::optional<Job> job_if_traced(const RunRecord& record) {
  try {
    if (record.passed() && has_traces(record)) return traced_job(record, {});
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void set_time(Run& result, Nanos mean, const std::vector<double>& samples) {
  Figure& time = result.figures[Metric::kTime] = samples.empty() ? Figure{} : figure_of(samples);
  time.value = to_double(mean) / 1e9;
  if (time.error) *time.error /= 1e9;
  if (mean <= 0ns) result.figures.clear();
}

/// A record's own words say less surely what they mean: `--device cuda` names no device.
void set_stated(Facts& facts, const std::string& name, const std::string& value,
                const Fact& marks) {
  const FactRole role = fact_name(name).role;
  if (role == FactRole::kSetting || role == FactRole::kDevice || role == FactRole::kDevices ||
      affects_speed(name)) {
    Fact& field = facts[name] = marks;
    field.value = value;
  } else if (marks.in_name || !facts.contains(fact_name(name).name)) {
    set_fact(facts, name, value, marks);
  }
}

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
  if (!rest.empty()) set_stated(facts, name, shell_line(rest), marks);
}

void add_settings(const RunRecord& record, Run& result) {
  const Fact follows{.follows = record.point.has_value()};
  Facts& facts = result.facts;
  // A load's result says what it sent, and its options may be lists.
  const bool is_load = result.serves && record.command.size() > 1 &&
                       record.command[0].ends_with("laptime") && record.command[1] == "load";
  // A result that counts no failures knows only how many requests completed. Its command may say
  // how many were sent.
  Facts counted;
  if (!result.failed) counted.insert(facts.extract("num_prompts"));
  if (!is_load) add_command(facts, "command", general_words(record, record.command), follows);
  facts.merge(counted);
  add_command(facts, "server command", general_words(record, record.server), follows);
  Warnings in_record;
  for (const auto& [name, value] : settings_of(general_variables(record), in_record)) {
    // A sweep that went on in another shell may have inherited other values.
    set_stated(facts, name.text(), value, must_agree_in_repeats(name.variable) ? Fact{} : follows);
  }
  set_stated(facts, "directory", record.directory, follows);
  for (const auto& [name, value] : machine_facts(record)) {
    if (name != "device" || !record.gpu.indices.empty()) set_fact(facts, name, value);
  }
  const std::size_t used =
      record.devices ? static_cast<std::size_t>(*record.devices) : record.gpu.indices.size();
  if (record.devices || (used > 0 && !result.number("devices"))) {
    set_fact(facts, "devices", std::to_string(used));
  }
  for (const auto& [name, value] : record.point ? record.point->axes : VariableChanges{}) {
    if (name != "devices") set_stated(facts, name, value.value_or("unset"), {.in_name = true});
  }
  for (const auto& [name, value] : record.fields) {
    set_fact(facts, name, value, {.follows = follows.follows});
  }
  result.knows_settings = !result.serves || !record.server.empty();
  if (record.point) {
    result.sweep = std::filesystem::path(record.path).parent_path().parent_path() / "";
  }
  if (record.point && result.sweep.empty()) result.sweep = ".";
}

Run completed(Run result, const RunRecord& record, const std::string& source) {
  result.source = source;
  // A folder cannot be called by every label.
  if (result.name.empty() && record.point && !source.ends_with(record.point->label)) {
    result.name = record.point->label;
  }
  if (record.warmups > 0) result.warmed_up = true;
  if (!result.value(Metric::kPower) && result.format != kWallTime) {
    result.set(Metric::kPower, record.gpu.busy_power_w);
  }
  if (!result.value(Metric::kMemory)) result.set(Metric::kMemory, record.gpu.peak_bytes);
  return result;
}

/// A benchmark that saves its result also prints it to the record's log.
std::vector<Run> results_written(const RunRecord& record, Warnings& warnings) {
  std::vector<Run> results = load_result_files(written_by_command(record), warnings);
  for (Run& result : results) {
    if (result.source.ends_with(kOutputLog)) result.is_summary = true;
  }
  Warnings expected;
  merge_summaries(results, expected);
  return results;
}

std::vector<Run> results_in(const RunRecord& record, const PaceOfRecord& pace_of,
                            Warnings& warnings) {
  if (!record.passed()) return {{.status = record.status, .reason = record.reason}};
  std::vector<Run> results = results_written(record, warnings);
  if (!results.empty()) return results;
  if (const std::optional<StepStatistics> stats = pace_of(record)) return {result_of(*stats)};
  Run result{.format = kWallTime, .headline = Metric::kTime, .warmed_up = false};
  set_time(result, *record.wall, {});
  if (record.gpu.energy_j) {
    result.set(Metric::kPower, *record.gpu.energy_j / (to_double(*record.wall) / 1e9));
  }
  return {result};
}

}  // namespace

Run result_of(const StepStatistics& stats, const Job* job, bool whole) {
  const LogSetting& setting = stats.log.setting;
  Run result{.source = stats.log.name,
             .format = stats.log.format,
             .headline = stats.timed ? Metric::kTime : Metric::kDeviceTokens,
             .item = stats.log.format == "vllm-omni" ? "request" : "step"};
  result.warmed_up = stats.samples.size() > 1 || stats.log.ranks.begin()->second.size() > 1;
  set_fact(result.facts, "device", setting.device);
  // For a peak, bf16 is assumed where no type is stated.
  if (setting.dtype != "bf16") set_fact(result.facts, "precision", setting.dtype);
  if (setting.devices) set_fact(result.facts, "devices", fmt::format("{}", *setting.devices));
  if (job != nullptr) {
    result.facts.erase("precision");
    set_fact(result.facts, "precision", precision_of(*job));
    set_fact(result.facts, "layout", topology_text(job->cross_rank.topology));
  }
  if (!(stats.log.has_steps || whole) || stats.log.doubtful) {
    result.doubts.push_back({"steps", Severity::kWarning, "has no whole steps"});
    return result;
  }
  if (stats.timed) set_time(result, stats.step, stats.times());
  result.set(Metric::kDeviceTokens, stats.tokens_per_second);
  result.set(Metric::kTflops, stats.tflops);
  result.set(Metric::kMemory, stats.peak_bytes);
  if (setting.global_batch) {
    set_fact(result.facts, "global_batch", fmt::format("{}", *setting.global_batch));
  }
  if (setting.devices) set_work(result, stats.tflops_per_step().value_or(0) * *setting.devices);
  for (const auto& [name, time] : stats.stages) {
    if (!contains(name, "/")) result.stages.push_back({name, {to_double(time) / 1e9}});
  }
  if (job == nullptr) return result;
  set_time(result, job->ledger.step, job->samples);
  set_work(result, needed_flops(*job) * static_cast<double>(device_count(*job)) / 1e12);
  return result;
}

std::vector<Run> benchmark_results(const Repeats& repeats) {
  std::vector<Run> results;
  Warnings unread;
  for (const RunRecord* record : repeats.passed()) {
    std::ranges::move(results_written(*record, unread), std::back_inserter(results));
  }
  // One command wrote them, so where nothing else tells them apart, their distance is its noise.
  for (Run& result : results) result.name = name_without_place(result);
  return merge_repeats(std::move(results));
}

std::optional<StepStatistics> latency_of(const Repeats& repeats) {
  std::vector<StepStatistics> all_stats;
  for (const RunRecord* record : repeats.passed()) {
    std::vector<double> latencies;
    for (const Run& result : benchmark_results({.records = {*record}})) {
      const std::optional<double> seconds = result.value(Metric::kTime);
      if (result.serves && seconds) latencies.push_back(*seconds * 1e9);
    }
    if (latencies.empty()) return std::nullopt;
    all_stats.push_back(step_statistics({.name = repeats.name,
                                         .format = kRequestLatency,
                                         .ranks = {{0, {{.duration = to_nanos(*mean(latencies))}}}},
                                         .warnings = repeats.warnings},
                                        {}, {}));
  }
  return mean_of_repeats(std::move(all_stats));
}

std::vector<Run> results_of(const Repeats& repeats, const PaceOfRecord& pace_of,
                            Warnings& warnings) {
  std::vector<Run> results;
  for (const RunRecord* record : repeats.usable()) {
    for (Run& result : results_in(*record, pace_of, warnings)) {
      results.push_back(completed(std::move(result), *record, repeats.name));
    }
    for (const auto& [code, message] : record->warnings) {
      if (code != "gpu-shared") {
        add_new(warnings,
                {{code, code == "gpus-unknown" ? message : repeats.name + ": " + message}});
      }
    }
  }
  std::vector<Difference> doubts = record_doubts(repeats);
  if (const auto bare = std::ranges::count(results, kWallTime, &Run::format);
      bare > 0 && bare < std::ssize(results)) {
    std::erase_if(results, [](const Run& result) { return result.format == kWallTime; });
    doubts.push_back(
        {"steps", Severity::kWarning,
         "left out " + count_of(bare, "run") + " that gave no figures, as the others did"});
  }
  results = merge_repeats(std::move(results));
  const std::optional<Job> job = job_if_traced(repeats.typical());
  for (Run& result : results) {
    if (job) set_fact(result.facts, "precision", precision_of(*job));
    if (job && job->has_steps() && result.item == "step" && result.format != kTraceSteps) {
      result.traced_step = to_double(job->ledger.step);
    }
    add_settings(repeats.typical(), result);
    if (!repeats.code_in_sweep.empty()) {
      result.facts["code"] = {FactRole::kWorkload, repeats.code_in_sweep};
    }
    result.doubts.insert(result.doubts.end(), doubts.begin(), doubts.end());
  }
  return results;
}

}  // namespace laptime
