#include "laptime/ingest/step_runs.h"

#include <fmt/format.h>

#include <set>

#include "laptime/analysis/job/topology.h"
#include "laptime/analysis/steps/statistics.h"
#include "laptime/analysis/steps/traced_steps.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/features/lines.h"
#include "laptime/model/fact_rules.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

// A type that does less of the matrix work than this, as in a small fp32 head, is not the job's.
constexpr double kMinShareOfType = 0.1;

void set_capture_fact(Facts& facts, const std::string& name, const std::string& value) {
  if (!value.empty()) facts.try_emplace(name, Fact{FactRole::kCapture, value});
}

void set_work_fact(Run& run, double tflop) {
  if (tflop <= 0) return;
  run.facts["work"] = {FactRole::kShape, format_number(tflop) + " TFLOP", tflop,
                       rule_for("work").tolerance};
}

void set_step_time(Run& run, Nanos mean, const std::vector<double>& samples) {
  Figure time;
  if (!samples.empty()) time = figure_of(samples);
  time.value = to_double(mean) / 1e9;
  if (time.error) *time.error /= 1e9;
  run.figures[Metric::kTime] = time;
  if (mean <= 0ns) run.figures.clear();
}

/// Returns the types of a job's matrix work, as "bf16+fp32". It is empty if one is unknown.
std::string precision_of(const Job& job) {
  std::map<std::string, double> by_type;
  double total = 0;
  for (const Line& line : job.ledger.lines) {
    if (!is_matrix(line.key.category) || !line.cost.flops) continue;
    const double flops = *line.cost.flops * line.calls;
    by_type[line.key.dtype] += flops;
    total += flops;
  }
  std::vector<std::string> types;
  for (const auto& [type, flops] : by_type) {
    if (flops <= kMinShareOfType * total) continue;
    if (type.empty()) return "";
    types.push_back(type);
  }
  return join(types, "+");
}

/// Returns its distinct values over the job's ranks, joined.
std::string job_property(const Job& job, const std::string& name) {
  std::set<std::string> values;
  for (const RankProfile& rank : job.profile.ranks) {
    const auto found = rank.properties.find(name);
    if (found != rank.properties.end()) values.insert(found->second);
  }
  return join({values.begin(), values.end()}, ", ");
}

const char* option_state(const Job& job, const char* option) {
  const std::string value = job_property(job, option);
  return value == "1" || value == "true" ? "true" : "false";
}

std::string runtime_of(const Job& job) {
  if (const std::string hip = job_property(job, "hip_runtime_version"); !hip.empty()) {
    return "HIP " + hip;
  }
  const std::string cuda = job_property(job, "cuda_runtime_version");
  return cuda.empty() ? "" : "CUDA " + cuda;
}

void add_step_figures(const StepStatistics& steps, Run& run) {
  if (steps.timed) set_step_time(run, steps.step, steps.times());
  run.set(Metric::kDeviceTokens, steps.tokens_per_second);
  run.set(Metric::kTflops, steps.tflops);
  run.set(Metric::kMemory, steps.peak_bytes);
  for (const auto& [name, time] : steps.stages) {
    if (!contains(name, "/")) run.stages.push_back({name, {to_double(time) / 1e9}});
  }
}

Run run_of_steps(StepStatistics steps, Basis basis, const RunOptions& options) {
  const StepLog& log = steps.log;
  const LoggedConfig& setting = log.setting;
  Run run{.source = log.name,
          .format = log.format,
          .headline = steps.timed ? Metric::kTime : Metric::kDeviceTokens,
          .item = log.format == "vllm-omni" ? "request" : "step",
          .warmed_up = steps.samples.size() > 1 || log.ranks.begin()->second.size() > 1,
          .basis = basis};
  set_fact(run.facts, "device", setting.device);
  if (setting.devices) set_fact(run.facts, "devices", fmt::format("{}", *setting.devices));
  set_capture_fact(run.facts, "steps_by", log.steps_by);
  if (setting.point_stride) {
    set_capture_fact(run.facts, "point_stride", fmt::format("{:g}", *setting.point_stride));
  }
  if (setting.global_batch) {
    set_fact(run.facts, "global_batch", fmt::format("{}", *setting.global_batch));
  }
  if (log.doubtful) {
    run.doubts.push_back({"steps", Severity::kWarning, "has no whole steps"});
  } else if (!log.has_steps && !options.whole) {
    run.doubts.push_back(
        {"steps", Severity::kWarning,
         "has no steps; use --step NAME, or --whole if each capture is one unit of work"});
  } else {
    add_step_figures(steps, run);
    if (setting.devices) set_work_fact(run, steps.tflops_per_step().value_or(0) * *setting.devices);
  }
  run.steps = std::make_shared<const StepStatistics>(std::move(steps));
  return run;
}

}  // namespace

StepStatistics statistics_of(StepLog log, const RunOptions& options) {
  return step_statistics(std::move(log),
                         {options.traces.steps.skip, options.selection, options.setting},
                         options.devices);
}

Run run_of(StepLog log, const RunOptions& options) {
  // The statistics assume a type for the peak where none is stated. That is no fact.
  const std::string stated_type = log.setting.dtype;
  std::optional<StepLog> before_trace;
  if (log.is_of_hook()) before_trace = log;
  Run run = run_of_steps(statistics_of(std::move(log), options), Basis::kLog, options);
  set_fact(run.facts, "precision", stated_type);
  if (before_trace && run.steps->log.counts_after_trace) {
    before_trace->leaves_out_after_trace = true;
    run.before_trace = std::make_shared<const Run>(run_of(std::move(*before_trace), options));
  }
  return run;
}

Run run_of(Job job, const RunOptions& options) {
  Run run =
      run_of_steps(statistics_of(log_of(job, options.devices), options), Basis::kTrace, options);
  add_trace_facts(job, run.facts);
  set_fact(run.facts, "layout", topology_text(job.cross_rank.topology));
  if (!run.figures.empty()) {
    set_step_time(run, job.ledger.step, job.samples);
    run.facts.erase("work");  // which is matrix work alone, if the trace tells that
    // The work in a server's step is set by its traffic.
    if (!job.kinds.serves) {
      set_work_fact(run, needed_flops(job) * static_cast<double>(device_count(job)) / 1e12);
    }
  }
  run.job = std::make_shared<const Job>(std::move(job));
  return run;
}

bool has_whole_steps(const Run& run) {
  return run.steps && run.headline && run.value(*run.headline);
}

void add_trace_facts(const Job& job, Facts& facts) {
  set_fact(facts, "precision", precision_of(job));
  if (!facts.contains("device")) set_fact(facts, "device", join(device_names(job), ", "));

  const std::string framework = job.framework();
  if (framework != kUnknownFramework) {
    set_capture_fact(facts, "framework", framework.substr(0, framework.find(':')));
  }
  std::string profiler = job_property(job, kProfilerProperty);
  if (profiler.empty()) profiler = kPyTorch;
  set_capture_fact(facts, "profiler", profiler);
  set_capture_fact(facts, "launches", has_host_calls(job) ? "true" : "false");
  for (const char* option : {"with_stack", "with_operators", "record_shapes"}) {
    set_capture_fact(facts, option, option_state(job, option));
  }
  // Other profilers have no such option.
  if (profiler == kPyTorch) {
    set_capture_fact(facts, "profile_memory", option_state(job, "profile_memory"));
  }

  std::string world_size = job_property(job, "world_size");
  if (world_size.empty()) world_size = std::to_string(job.profile.ranks.size());
  set_capture_fact(facts, "world_size", world_size);
  std::size_t traced_devices = 0;
  for (const RankProfile& rank : job.profile.ranks) traced_devices += rank.devices.size();
  set_capture_fact(facts, "traced_devices", std::to_string(traced_devices));

  set_capture_fact(facts, "runtime", runtime_of(job));
  set_capture_fact(facts, "backend", job_property(job, "backend"));
  for (const auto& [name, value] : job.profile.ranks.front().properties) {
    if (name.ends_with("_version") && !name.ends_with("runtime_version")) {
      set_capture_fact(facts, name, job_property(job, name));
    }
  }
}

}  // namespace laptime
