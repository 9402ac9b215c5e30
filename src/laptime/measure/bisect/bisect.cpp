#include "laptime/measure/bisect/bisect.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {
namespace {

// Steps that are this much slower explain a timeout. With steps as usual, the command hung.
constexpr double kMinSlowdownAtTimeout = 1.5;
// Wall times vary more than steps do, so only this much of a slowdown in them is pointed out.
constexpr double kMinWallSlowdown = 1.2;
// There may be many values to try, so each gets fewer repeats than the two sides do.
constexpr std::size_t kMaxRepeatsOfTry = 5;

/// A setting with its bad or its tried value; or, with no name, the bad side's command, directory
/// and devices.
struct Suspect {
  std::optional<SettingName> name;
  std::optional<std::string> value;
  std::string text;
};

class Bisector {
 public:
  Bisector(const BisectSide& good, const BisectSide& bad, const BisectOptions& options,
           Runner& runner)
      : good_(good), bad_(bad), options_(options), runner_(runner), metric_(options.metric) {
    for (const auto& [name, in_good, in_bad] :
         differences(settings_of(good.variables, result_.warnings),
                     settings_of(bad.variables, result_.warnings))) {
      suspects_.push_back({name, in_bad, setting_text(name, in_bad)});
    }
    if (const std::string text = launch_text(); !text.empty()) suspects_.push_back({{}, {}, text});
    for (std::size_t i = 0; i < suspects_.size(); ++i) all_.insert(i);
    result_.suspects = texts(all_);
  }

  Bisection run() && {
    if (all_.empty() && options_.tries.empty()) return std::move(result_);
    warm_up();
    if (!all_.empty()) search();
    for (const Try& tried : options_.tries) try_values(tried);
    if (traces_ && explained_) {
      const auto [without_culprits, with_culprits] = *explained_;
      RunRecord fast = run_once(without_culprits, true);
      RunRecord slow = run_once(with_culprits, true);
      if (fast.traced && slow.traced) result_.traced = {std::move(fast), std::move(slow)};
    }
    sum_up();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string launch_text() const {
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

  [[nodiscard]] std::vector<std::string> texts(const Subset& subset) const {
    std::vector<std::string> all;
    for (const std::size_t i : subset) all.push_back(suspects_[i].text);
    return all;
  }

  [[nodiscard]] std::string label(const Subset& subset) const {
    if (subset == all_) return "bad";
    if (subset.empty()) return "good";
    if (!all_.contains(*subset.rbegin())) return "bad with " + suspects_[*subset.rbegin()].text;
    return "good with " + (subset.size() <= 2 ? join(texts(subset), " and ")
                                              : count_of(subset.size(), "bad setting"));
  }

  [[nodiscard]] RunSpec spec_for(const Subset& subset, const std::string& folder) const {
    RunSpec spec = options_.common;
    const bool from_bad = std::ranges::includes(subset, all_);
    Variables variables = (from_bad ? bad_ : good_).variables;
    const BisectSide* launch = from_bad ? &bad_ : &good_;
    for (const std::size_t i : subset) {
      if (from_bad && all_.contains(i)) continue;
      const Suspect& suspect = suspects_[i];
      if (suspect.name) {
        change_setting(variables, *suspect.name, suspect.value);
      } else {
        launch = &bad_;
      }
    }
    spec.command = launch->command;
    spec.directory = launch->directory;
    if (!spec.devices) spec.devices = launch->devices;
    const auto placed = [&](std::string text) {
      for (std::size_t at = 0; (at = text.find("{dir}", at)) != std::string::npos;
           at += folder.size()) {
        text.replace(at, 5, folder);
      }
      return text;
    };
    std::ranges::transform(spec.command, spec.command.begin(), placed);
    const Variables own = current_variables();
    for (const auto& entry : own) {
      if (!variables.contains(entry.first)) spec.changes[entry.first] = std::nullopt;
    }
    for (const auto& [name, value] : variables) {
      if (value_in(own, name) != value) spec.changes[name] = placed(value);
    }
    return spec;
  }

  RunRecord run_once(const Subset& subset, bool trace) {
    if (result_.runs >= options_.max_runs) {
      throw Error(fmt::format(
          "no answer in {} runs; raise --max-runs, or make the command less noisy", result_.runs));
    }
    const std::string folder = fmt::format("{}/{:03}", options_.folder, ++result_.runs);
    RunSpec spec = spec_for(subset, folder);
    spec.trace = spec.trace && trace;
    RunRecord record = runner_.run(std::move(spec), folder);
    runner_.report_progress(
        fmt::format("run {}: {}: {}", result_.runs, label(subset), run_summary(record)));
    add_new_warnings(result_.warnings, record.warnings);
    return record;
  }

  void require_ran(const Subset& subset, const RunRecord& record) const {
    if (record.passed() ||
        (record.status == RunStatus::kTimeout && subset == all_ && !all_.empty())) {
      return;
    }
    throw Error(
        fmt::format("the {} side must run, but ended as {}", label(subset), record.outcome()));
  }

  /// The first run fills caches, and shows whether the command has steps and traces.
  void warm_up() {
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
  double time_of_timeout(const Subset& subset, const RunRecord& record) {
    add_new_warnings(result_.warnings, {{"timeout", "runs that timed out count as slow"}});
    if (metric_ == BisectMetric::kStep && record.steps &&
        to_double(record.steps->step) > kMinSlowdownAtTimeout * to_double(first_step_)) {
      return to_double(record.steps->step);
    }
    timed_out_.insert(subset);
    return to_double(options_.common.timeout.value());
  }

  [[nodiscard]] std::optional<Nanos> reported(const Subset& subset) const {
    if (timed_out_.contains(subset)) return std::nullopt;
    return level(subset);
  }

  std::optional<double> measure(const Subset& subset) {
    const bool by_step = metric_ == BisectMetric::kStep;
    const RunRecord record = run_once(subset, always_trace_ && by_step);
    const bool failed_before = failures_.erase(subset) > 0;
    if (failed_before && (subset.empty() || subset == all_)) require_ran(subset, record);
    if (std::ranges::count(order_, subset) == 0) order_.push_back(subset);
    if (record.status == RunStatus::kTimeout && !subset.empty()) {
      return time_of_timeout(subset, record);
    }
    if (!record.passed() || (by_step && !record.steps)) {
      failures_[subset] = record.passed() ? "it logged no steps" : record.outcome();
      if (failed_before && (subset.empty() || subset == all_)) {
        throw Error("the " + label(subset) + " side logged no steps; use --metric wall");
      }
      return std::nullopt;
    }
    walls_[subset].push_back(to_double(record.wall.value()));
    return to_double(by_step ? record.steps.value().step : record.wall.value());
  }

  [[nodiscard]] std::optional<Nanos> level(const Subset& subset) const {
    if (trial_times_.of(subset).empty()) return std::nullopt;
    return to_nanos(std::exp(trial_times_.level(subset)));
  }

  void search() {
    result_.contrast = contrast(trial_times_, {}, all_, options_.limits);
    if (result_.contrast != Verdict::kSlower) {
      if (metric_ == BisectMetric::kStep &&
          median(walls_[all_]) > kMinWallSlowdown * median(walls_[{}]).value_or(0)) {
        result_.warnings.push_back(
            {"wall-differs",
             "the bad side's whole run is slower, though its steps are not; try --metric wall"});
      }
      return;
    }
    const Culprits blame = find_culprits(trial_times_, all_, options_.limits);
    result_.confirmed = blame.confirmed;
    result_.with_culprits = reported(blame.culprits);
    if (!blame.confirmed) return;
    result_.culprits = texts(blame.culprits);
    for (const Subset& other : blame.others) result_.others.push_back(texts(other));
    explained_ = {{}, blame.culprits};
  }

  /// Each value is tried on the bad side. One that is faster shows that the side's own value, or
  /// the default, is to blame.
  void try_values(const Try& tried) {
    std::optional<Subset> fastest;
    std::string as_bad;
    for (const std::string& value : tried.values) {
      Subset subset = all_;
      subset.insert(suspects_.size());
      const std::string text =
          suspects_.emplace_back(Suspect{tried.name, value, setting_text(tried.name, value)}).text;
      const Verdict change =
          contrast(trial_times_, all_, subset,
                   {options_.limits.threshold,
                    std::min<std::size_t>(options_.limits.max_repeats, kMaxRepeatsOfTry)});
      result_.tries.push_back({text, reported(subset),
                               failures_.contains(subset) ? std::nullopt : std::optional(change)});
      if (change == Verdict::kSame && as_bad.empty()) as_bad = text;
      if (change == Verdict::kFaster && (!fastest || level(subset) < level(*fastest))) {
        fastest = subset;
      }
    }
    if (!fastest) return;
    result_.fixes.push_back(suspects_[*fastest->rbegin()].text);
    if (!explained_) explained_ = {*fastest, all_};
    const std::string& name = tried.name.text();
    if (std::ranges::any_of(result_.culprits, [&](auto& known) {
          return known.starts_with(name + "=") || known == "unset " + name;
        })) {
      return;
    }
    Warnings reported;
    const Settings settings = settings_of(bad_.variables, reported);
    if (settings.contains(tried.name)) as_bad = setting_text(tried.name, settings.at(tried.name));
    result_.culprits.push_back(as_bad.empty() ? setting_text(tried.name, std::nullopt) : as_bad);
  }

  void sum_up() {
    result_.metric = metric_.value();
    if (!all_.empty()) result_.good = level({});
    result_.bad = reported(all_);
    result_.noise = trial_times_.noise();
    for (const Subset& subset : order_) {
      Trial trial{label(subset),
                  texts(subset),
                  {},
                  reported(subset),
                  failures_.contains(subset) ? failures_.at(subset) : ""};
      if (timed_out_.contains(subset)) trial.failure = "timeout";
      for (const double time : trial_times_.of(subset)) trial.times.push_back(to_nanos(time));
      result_.trials.push_back(std::move(trial));
    }
  }

  const BisectSide& good_;
  const BisectSide& bad_;
  const BisectOptions& options_;
  Runner& runner_;
  std::optional<BisectMetric> metric_;
  Bisection result_;
  std::vector<Suspect> suspects_;  // the differences, and then the values tried
  Subset all_;                     // the differences
  TrialTimes trial_times_{[this](const Subset& subset) { return measure(subset); }};
  std::vector<Subset> order_;
  std::map<Subset, std::string> failures_;
  std::map<Subset, std::vector<double>> walls_;
  std::optional<std::pair<Subset, Subset>> explained_;
  std::set<Subset> timed_out_;
  Nanos first_step_{};
  bool traces_ = false;
  bool always_trace_ = false;
};

}  // namespace

Bisection bisect(const BisectSide& good, const BisectSide& bad, const BisectOptions& options,
                 Runner& runner) {
  return Bisector(good, bad, options, runner).run();
}

}  // namespace laptime
