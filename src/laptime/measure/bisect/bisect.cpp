// The code is at first one suspect among the settings. If it is to blame, the commits are searched,
// with whatever settings are to blame beside it.
#include "laptime/measure/bisect/bisect.h"

#include <fmt/format.h>

#include "laptime/base/io/output.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/version.h"
#include "laptime/measure/bisect/sides_code.h"
#include "laptime/measure/bisect/trials.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/machine/code_files.h"

namespace laptime {
namespace {

// Wall times vary more than steps do, so only this much of a slowdown in them is pointed out.
constexpr double kMinWallSlowdown = 1.2;
// There may be many values to try, so each gets fewer repeats than the two sides do.
constexpr std::size_t kMaxRepeatsOfTry = 5;

class Bisector {
 public:
  Bisector(const BisectSide& good, const BisectSide& bad, const BisectOptions& options,
           const std::string& folder, Runner& runner, Workspace* workspace)
      : good_(good),
        bad_(bad),
        options_(options),
        workspace_(workspace),
        suspects_(good, bad, result_.warnings),
        trials_(suspects_, options, folder, runner, workspace, result_) {}

  Bisection run() && {
    const Subset& all = suspects_.all();
    result_.suspects = suspects_.texts(all);
    result_.has_revisions = suspects_.code().has_value();
    result_.is_of_revisions = good_.is_revision() && bad_.is_revision();
    if (all.empty() && options_.tries.empty()) return std::move(result_);
    result_.secrets.add(good_.variables);
    result_.secrets.add(bad_.variables);
    result_.secrets.add(bad_.command);
    trials_.warm_up();
    if (!all.empty()) search();
    for (const Try& tried : options_.tries) try_values(tried);
    if (explained_) result_.traced = trials_.trace(explained_->first, explained_->second);
    result_.metric = trials_.metric();
    if (!all.empty()) result_.good = trials_.level({});
    result_.bad = trials_.level(all);
    result_.noise = trials_.times().noise();
    result_.trials = trials_.summary();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool has_code(const Subset& subset) const {
    return suspects_.code() && subset.contains(suspects_.code().value());
  }

  void search() {
    const Subset& all = suspects_.all();
    result_.contrast = contrast(trials_.times(), {}, all, options_.limits);
    if (result_.contrast != Verdict::kSlower) {
      if (trials_.metric() == BisectMetric::kStep &&
          trials_.median_wall_time(all) > kMinWallSlowdown * trials_.median_wall_time({})) {
        result_.warnings.push_back(
            {"wall-differs",
             "the bad side's whole run is slower, though its steps are not; try --metric wall"});
      }
      return;
    }
    Culprits blame = find_culprits(trials_.times(), all, options_.limits);
    result_.confirmed = blame.confirmed;
    if (!blame.confirmed) return;
    if (suspects_.code() && blame.others.empty()) add_lesser_culprits(blame.culprits);
    result_.with_culprits = trials_.level(blame.culprits);
    result_.culprits = name_culprits(blame.culprits);
    for (const Subset& other : blame.others) result_.others.push_back(name_culprits(other));
    if (blame.culprits.size() > 1 || !has_code(blame.culprits)) explained_ = {{}, blame.culprits};
    if (has_code(blame.culprits)) sum_up_commits(blame.culprits);
  }

  /// A commit must not go unnamed because a setting costs more, nor the other way round.
  void add_lesser_culprits(Subset& culprits) {
    TrialTimes& times = trials_.times();
    const Subset& all = suspects_.all();
    while (culprits != all && seem_to_differ(times, culprits, all, options_.limits) &&
           contrast(times, culprits, all, options_.limits) == Verdict::kSlower) {
      const Culprits more = find_culprits(times, all, options_.limits, culprits);
      if (!more.confirmed) return;
      culprits.insert(more.culprits.begin(), more.culprits.end());
    }
  }

  /// If the code is among them, this searches the commits, and names those in its place.
  std::vector<std::string> name_culprits(const Subset& culprits) {
    if (!has_code(culprits)) return suspects_.texts(culprits);
    const auto at = [&](const Revision& revision) {
      return suspects_.at_revision(culprits, revision);
    };
    const Subset settings = at(good_.revision.value());
    // Where the bad side's settings run only with its code, no commit can be set against another.
    if (!trials_.times().gather(settings, kFirstRepeats)) return suspects_.texts(culprits);
    std::vector<std::string> names = suspects_.texts(settings);
    result_.blames_code = true;
    for (TimedChange& change :
         find_commits(workspace_->checkout(), good_.revision.value(), bad_.revision.value(), at,
                      trials_.times(), options_.limits.for_parts())) {
      CommitFinding& found = result_.commits.emplace_back(CommitFinding{std::move(change)});
      found.before_level = trials_.level(at(found.before));
      found.after_level = trials_.level(at(found.after));
      if (found.is_culprit()) names.push_back(found.candidates[0].text);
      if (found.size > 0) found.traced = trials_.trace(at(found.before), at(found.after));
    }
    return names;
  }

  /// No configuration has the culprit commits alone, so their sizes give its time.
  void sum_up_commits(const Subset& culprits) {
    if (!result_.blames_code) return;
    double size = 0;
    for (const CommitFinding& found : result_.commits) {
      if (found.is_culprit()) size += found.size;
    }
    result_.confirmed = !result_.culprits.empty();
    const std::optional<Nanos> without =
        trials_.level(suspects_.at_revision(culprits, good_.revision.value()));
    if (result_.with_culprits && without) {
      result_.with_culprits =
          std::min(*result_.with_culprits, fraction_of(*without, std::exp(size)));
    }
  }

  /// Each value is tried on the bad side. One that is faster shows that the side's own value, or
  /// the default, is to blame.
  void try_values(const Try& tried) {
    const SearchLimits limits{options_.limits.threshold,
                              std::min(options_.limits.max_repeats, kMaxRepeatsOfTry)};
    std::optional<Subset> fastest;
    std::string as_bad;
    for (const std::string& value : tried.values) {
      const Subset subset = suspects_.with_tried(tried.name, value);
      const std::string text = suspects_.text(*subset.rbegin());
      const Verdict change = contrast(trials_.times(), suspects_.all(), subset, limits);
      result_.tries.push_back({text, trials_.level(subset)});
      if (!trials_.has_failed(subset)) result_.tries.back().contrast = change;
      if (change == Verdict::kSame && as_bad.empty()) as_bad = text;
      if (change == Verdict::kFaster &&
          (!fastest || trials_.level(subset) < trials_.level(*fastest))) {
        fastest = subset;
      }
    }
    if (!fastest) return;
    result_.fixes.push_back(suspects_.text(*fastest->rbegin()));
    if (!explained_) explained_ = {*fastest, suspects_.all()};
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

  const BisectSide& good_;
  const BisectSide& bad_;
  const BisectOptions& options_;
  Workspace* workspace_;
  Bisection result_;
  Suspects suspects_;
  Trials trials_;
  std::optional<std::pair<Subset, Subset>> explained_;
};

void add_identity(const BisectSide& side, std::vector<std::string>& parts) {
  const Revision& revision = side.revision.value();
  parts.insert(parts.end(),
               {revision.commit, shell_join(side.command), absolute_path(side.directory),
                std::to_string(side.devices.value_or(0))});
  for (const Variables& variables :
       {revision.uncommitted, side.stated, speed_variables(side.variables)}) {
    for (const auto& [name, value] : variables) parts.insert(parts.end(), {name, value});
  }
  for (const auto& [name, value] : side.variables) {
    if (is_switch(name, value)) parts.insert(parts.end(), {name, value});
  }
  // A script may lie outside the repository.
  for (const std::string& word : side.command) {
    const std::filesystem::path file = side.directory / std::filesystem::path(word);
    if (is_source_name(word) && (word.starts_with('/') || word.starts_with(".."))) {
      parts.push_back(hash_file(file));
    }
  }
}

/// Returns all that a search's times depend on. Most variables are left out, since another shell
/// has others.
std::string identity_of(const BisectSide& good, const BisectSide& bad,
                        const BisectOptions& options) {
  const RunSpec& common = options.common;
  std::vector<std::string> parts{
      std::string(version()), host_name(), options.keep ? absolute_path(*options.keep) : "",
      common.pattern.value_or(""),
      fmt::format("{} {} {} {} {} {}", common.timeout.value_or(0ns).count(),
                  common.devices.value_or(0), common.steps.value_or(0), common.trace,
                  options.limits.threshold, options.metric ? name_of(*options.metric) : "")};
  for (const Try& tried : options.tries) {
    parts.insert(parts.end(), {tried.name.text(), shell_join(tried.values)});
  }
  add_identity(good, parts);
  add_identity(bad, parts);
  return shell_join(parts);
}

}  // namespace

Bisect::Bisect(BisectSide good, BisectSide bad, BisectOptions options, Warnings& warnings)
    : good_(std::move(good)), bad_(std::move(bad)), options_(std::move(options)) {
  if (std::optional<SidesCode> code = settle_code(good_, bad_, warnings)) {
    workspace_.emplace(std::move(code->checkout), std::move(code->contents), options_.workspace,
                       identity_of(good_, bad_, options_));
  } else if (options_.workspace.build || !options_.workspace.links.empty()) {
    throw Error(
        "--build and --link are for a search of commits, but the two sides have the same code");
  }
  if (!options_.keep) {
    folder_ = workspace_ ? workspace_->saved().runs_folder()
                         : make_empty_folder(temporary_.emplace().path("runs"));
  } else if (workspace_) {
    folder_ = workspace_->saved().runs_folder_at(*options_.keep);
  } else {
    folder_ = make_empty_folder(*options_.keep);
  }
}

Bisection Bisect::run(Runner& runner) {
  Workspace* workspace = workspace_ ? &*workspace_ : nullptr;
  if (workspace != nullptr && !workspace->missing_data().empty()) {
    runner.report_progress(workspace->missing_data());
  }
  try {
    return Bisector(good_, bad_, options_, folder_, runner, workspace).run();
  } catch (const Error&) {
    // Ctrl-C also ends git, whose failure is then no reason to begin anew.
    if (workspace == nullptr || !is_interrupted()) throw;
    workspace->saved().keep();
    throw Interrupted("interrupted; the same command goes on from here");
  }
}

const Repository* Bisect::checkout() const {
  return workspace_ ? &workspace_->checkout() : nullptr;
}

}  // namespace laptime
