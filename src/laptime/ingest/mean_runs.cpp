#include "laptime/ingest/mean_runs.h"

#include "laptime/ingest/record_contents.h"

namespace laptime {
namespace {

std::shared_ptr<const Job> mean_job(const std::vector<Run>& runs, const std::string& name) {
  std::vector<Job> jobs;
  for (const Run& run : runs) {
    if (run.job) jobs.push_back(*run.job);
  }
  if (jobs.empty()) return nullptr;
  Job job = mean_of_repeats(std::move(jobs));
  job.name = name;
  return std::make_shared<const Job>(std::move(job));
}

std::shared_ptr<const RecordedResults> mean_recorded_results(const std::vector<Run>& runs) {
  if (!runs[0].recorded_results) return nullptr;
  RecordedResults results = *runs[0].recorded_results;
  for (std::size_t i = 0; i < results.means.size(); ++i) {
    std::vector<Run> same;
    for (const Run& run : runs) {
      const RecordedResults* own = run.recorded_results.get();
      if (own != nullptr && own->means.size() == results.means.size() &&
          own->means[i].name == results.means[i].name) {
        same.push_back(own->means[i]);
      }
    }
    results.means[i] = mean_run(std::move(same));
  }
  return std::make_shared<const RecordedResults>(std::move(results));
}

/// `way_of` returns one way to time a run, or null. The result is empty unless all have it.
std::optional<Run> mean_of_way(const std::vector<Run>& runs, const std::string& name,
                               const std::function<const Run*(const Run&)>& way_of) {
  std::vector<Run> ways;
  for (const Run& run : runs) {
    if (way_of(run) == nullptr) return std::nullopt;
    Run& way = ways.emplace_back(*way_of(run));
    way.source = name;
    way.alternatives.clear();
    way.before_trace = nullptr;
  }
  if (ways[0].steps) return mean_of_step_runs(std::move(ways), name);
  return mean_run(std::move(ways));
}

}  // namespace

Run mean_of_step_runs(std::vector<Run> runs, const std::string& name, const Warnings& warnings) {
  std::vector<StepStatistics> steps;
  steps.reserve(runs.size());
  for (const Run& run : runs) steps.push_back(*run.steps);
  Run mean = mean_run(std::move(runs));
  StepStatistics of_mean = mean_of_repeats(std::move(steps));
  of_mean.log.name = name;
  add_new_warnings(of_mean.log.warnings, warnings);
  mean.steps = std::make_shared<const StepStatistics>(std::move(of_mean));
  return mean;
}

Run mean_of_whole_runs(const std::vector<Run>& runs, const std::string& name) {
  const std::shared_ptr<const Job> job = mean_job(runs, name);
  const std::shared_ptr<const RecordedResults> results = mean_recorded_results(runs);
  const auto completed = [&](Run way) {
    way.job = job;
    way.recorded_results = results;
    return way;
  };
  Run mean = completed(mean_of_way(runs, name, [](const Run& run) { return &run; }).value());
  for (const Run& alternative : runs[0].alternatives) {
    const auto way_of = [&](const Run& run) { return run.timed_by(alternative.basis); };
    if (std::optional<Run> way = mean_of_way(runs, name, way_of)) {
      mean.alternatives.push_back(completed(std::move(*way)));
    }
  }
  if (std::ranges::any_of(runs, [](const Run& run) { return run.before_trace != nullptr; })) {
    const auto way_of = [](const Run& run) {
      return run.before_trace ? run.before_trace.get() : &run;
    };
    mean.before_trace =
        std::make_shared<const Run>(completed(mean_of_way(runs, name, way_of).value()));
  }
  return mean;
}

}  // namespace laptime
