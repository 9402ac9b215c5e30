#include "laptime/measure/bisect/trials.h"

#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {
namespace {

// Steps that are this much slower explain a timeout. With steps as usual, the command hung.
constexpr double kMinSlowdownAtTimeout = 1.5;
// The warm-up, and then good and bad in turn.
constexpr int kRunsOfFirstContrast = 1 + 2 * kFirstRepeats;
// A new run that is further than this from every saved one shows that something has changed.
constexpr double kMaxChangeOnResuming = 0.04;

}  // namespace

Trials::Trials(const Suspects& suspects, const BisectOptions& options, const std::string& folder,
               Runner& runner, Workspace* workspace, Bisection& result)
    : suspects_(suspects),
      options_(options),
      folder_(folder),
      runner_(runner),
      workspace_(workspace),
      result_(result),
      metric_(options.metric) {}

std::string Trials::folder_of_run(int number) const {
  return fmt::format("{}/{:03}", folder_, number);
}

RunRecord Trials::run_into(const std::string& folder, const Subset& subset, bool trace) {
  RunSpec spec = suspects_.spec_for(subset, options_.common, folder);
  spec.trace = spec.trace && trace;
  if (workspace_ == nullptr) return runner_.run(std::move(spec), folder);
  return workspace_->run(runner_, std::move(spec), suspects_.revision_of(subset), folder);
}

/// The data or the machine may have changed since, so good is run again, twice as caches are cold.
bool Trials::saved_runs_hold() {
  const auto time_of = [](const RunRecord& record) {
    return to_double(record.steps ? record.steps->step : record.wall.value_or(0ns));
  };
  std::vector<RunRecord> saved;
  for (int number = 1; number <= kRunsOfFirstContrast && is_record(folder_of_run(number));
       ++number) {
    RunRecord record = read_record(folder_of_run(number));
    const bool is_good = number == 1 || number % 2 == 0;
    if (is_good && record.passed()) saved.push_back(std::move(record));
  }
  if (saved.empty()) return false;
  runner_.report_progress("checking that good takes as long as before the search was stopped");
  const bool needs_trace = saved[0].steps.value_or(StepSummary{}).format == "trace";
  bool agrees = false;
  for (int i = 0; i < 2; ++i) {
    const double now =
        time_of(run_into(workspace_->saved().runs_folder() + "/check", {}, needs_trace));
    agrees = agrees || std::ranges::any_of(saved, [&](const RunRecord& record) {
               return std::abs(now - time_of(record)) <= kMaxChangeOnResuming * now;
             });
  }
  if (!agrees) runner_.report_progress("it does not, so the search begins anew");
  return agrees;
}

RunRecord Trials::run_once(const Subset& subset, bool trace) {
  const std::string folder = folder_of_run(++result_.runs);
  RunRecord record;
  is_resuming_ = is_resuming_ && is_record(folder);
  if (is_resuming_) {
    record = read_record(folder);
    ++result_.resumed_runs;
  } else {
    record = run_into(folder, subset, trace);
  }
  runner_.report_progress(fmt::format("run {}{}: {}: {}", result_.runs,
                                      is_resuming_ ? " (from before)" : "", suspects_.label(subset),
                                      run_summary(record)));
  add_new_warnings(result_.warnings, record.warnings);
  return record;
}

void Trials::require_ran(const Subset& subset, const RunRecord& record) const {
  const bool may_time_out = !subset.empty();
  if (record.passed() || (record.status == RunStatus::kTimeout && may_time_out)) return;
  std::string message = fmt::format("the {} side must run, but ended as {}",
                                    suspects_.label(subset), record.outcome());
  if (workspace_ != nullptr && !workspace_->missing_data().empty()) {
    message += "; " + workspace_->missing_data();
  }
  throw Error(message);
}

void Trials::warm_up() {
  is_resuming_ = workspace_ != nullptr && saved_runs_hold();
  for (int number = 1; !is_resuming_ && std::filesystem::exists(folder_of_run(number)); ++number) {
    std::filesystem::remove_all(folder_of_run(number));
  }
  const RunRecord record = run_once({}, true);
  require_ran({}, record);
  traces_ = record.traced && options_.common.trace;
  if (record.steps) first_step_ = record.steps->step;
  // Steps that only a trace shows must be traced each time.
  always_trace_ = record.steps && record.steps->format == "trace";
  if (metric_ == BisectMetric::kStep && !record.steps) {
    throw Error("--metric step: the command logs no steps; see --pattern");
  }
  const bool times_steps = record.steps && !is_indirect_format(record.steps->format);
  if (!metric_) metric_ = times_steps ? BisectMetric::kStep : BisectMetric::kWall;
}

/// Its steps, if they show why it took so long. Otherwise it hung, and has no time to report.
std::optional<double> Trials::time_of_timeout(const Subset& subset, const RunRecord& record) {
  const bool has_slow_steps =
      metric_ == BisectMetric::kStep && record.steps &&
      to_double(record.steps->step) > kMinSlowdownAtTimeout * to_double(first_step_);
  // A commit that hangs, where the bad side does not, has another fault than the one sought.
  const bool is_between = !std::ranges::includes(suspects_.all(), subset) &&
                          !std::ranges::includes(subset, suspects_.all());
  if (!has_slow_steps && is_between && !timed_out_.contains(suspects_.all())) {
    failures_[subset] = record.outcome();
    return std::nullopt;
  }
  add_new_warnings(result_.warnings, {{"timeout", "runs that timed out count as slow"}});
  if (has_slow_steps) return to_double(record.steps.value().step);
  timed_out_.insert(subset);
  return to_double(options_.common.timeout.value());
}

std::optional<double> Trials::measure(const Subset& subset) {
  if (result_.runs >= options_.max_runs) {
    if (workspace_ != nullptr) {
      workspace_->saved().keep();
      throw Error(fmt::format(
          "no answer in {} runs; with a higher --max-runs, it goes on from here", result_.runs));
    }
    throw Error(fmt::format(
        "no answer in {} runs; raise --max-runs, or make the command less noisy", result_.runs));
  }
  const bool by_step = metric_ == BisectMetric::kStep;
  const RunRecord record = run_once(subset, always_trace_ && by_step);
  const bool side_failed_before =
      failures_.erase(subset) > 0 && (subset.empty() || subset == suspects_.all());
  if (side_failed_before) require_ran(subset, record);
  if (std::ranges::count(order_, subset) == 0) order_.push_back(subset);
  if (record.status == RunStatus::kTimeout && !subset.empty()) {
    return time_of_timeout(subset, record);
  }
  if (!record.passed() || (by_step && !record.steps)) {
    failures_[subset] = record.passed() ? "it logged no steps" : record.outcome();
    if (side_failed_before) {
      throw Error("the " + suspects_.label(subset) + " side logged no steps; use --metric wall");
    }
    return std::nullopt;
  }
  walls_[subset].push_back(to_double(record.wall.value()));
  return to_double(by_step ? record.steps.value().step : record.wall.value());
}

std::optional<Nanos> Trials::level(const Subset& subset) const {
  if (times_.of(subset).empty() || timed_out_.contains(subset)) return std::nullopt;
  return to_nanos(std::exp(times_.level(subset)));
}

double Trials::median_wall_time(const Subset& subset) const {
  if (!walls_.contains(subset)) return 0;
  return median(walls_.at(subset)).value();
}

std::optional<TracedPair> Trials::trace(const Subset& fast, const Subset& slow) {
  if (!traces_) return std::nullopt;
  TracedPair pair{.fast = run_once(fast, true), .slow = run_once(slow, true)};
  if (!pair.fast.traced || !pair.slow.traced) return std::nullopt;
  if (metric_ == BisectMetric::kStep && level(fast) && level(slow)) {
    pair.steps = {level(fast).value(), level(slow).value()};
  }
  return pair;
}

std::vector<Trial> Trials::summary() const {
  std::vector<Trial> trials;
  for (const Subset& subset : order_) {
    Trial& trial = trials.emplace_back(Trial{suspects_.label(subset), suspects_.texts(subset)});
    trial.level = level(subset);
    if (failures_.contains(subset)) trial.failure = failures_.at(subset);
    if (timed_out_.contains(subset)) trial.failure = "timeout";
    for (const double time : times_.of(subset)) trial.times.push_back(to_nanos(time));
  }
  return trials;
}

}  // namespace laptime
