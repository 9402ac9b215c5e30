#include "laptime/model/run.h"

#include <fmt/format.h>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/served_load.h"

namespace laptime {
namespace {

// No measurement is this large. Some tools write such a number for infinity.
constexpr double kMaxFigure = 1e30;
// Two forms of one figure may differ in the last bits of a double.
constexpr double kFloatError = 1e-9;

bool is_repeat_of(const Run& a, const Run& b) {
  const bool same_format = a.format == b.format || !a.passed() || !b.passed();
  return a.name == b.name && same_format &&
         std::ranges::equal(a.facts, b.facts, [](const auto& x, const auto& y) {
           return x.first == y.first && is_same(x.second, y.second);
         });
}

Figure mean_figure(const std::vector<Figure>& figures) {
  std::vector<double> values;
  double rounding = 0;
  for (const Figure& figure : figures) {
    values.push_back(figure.value);
    rounding = std::max(rounding, figure.rounding);
  }
  Figure figure = figure_of(values);
  figure.rounding = rounding;
  return figure;
}

/// Each metric's mean is over the repeats that have it.
std::map<Metric, Figure> mean_figures(const std::vector<Run>& repeats,
                                      std::map<Metric, Figure> Run::*figures) {
  std::map<Metric, std::vector<Figure>> by_metric;
  for (const Run& repeat : repeats) {
    for (const auto& [metric, figure] : repeat.*figures) by_metric[metric].push_back(figure);
  }
  std::map<Metric, Figure> means;
  for (const auto& [metric, all] : by_metric) means[metric] = mean_figure(all);
  return means;
}

/// Returns the means of the figures that the first repeat has.
std::vector<NamedFigure> mean_named_figures(const std::vector<Run>& repeats,
                                            std::vector<NamedFigure> Run::*list) {
  std::vector<NamedFigure> means = repeats.front().*list;
  for (NamedFigure& named : means) {
    std::vector<Figure> all;
    for (const Run& repeat : repeats) {
      const auto found = std::ranges::find(repeat.*list, named.name, &NamedFigure::name);
      if (found != (repeat.*list).end()) all.push_back(found->figure);
    }
    named.figure = mean_figure(all);
  }
  return means;
}

/// Each figure's mean is over the repeats that have it.
ServedLoad mean_load(const std::vector<Run>& repeats) {
  ServedLoad load = *repeats.front().load;
  for (auto& [figure, value] : load.figures) {
    std::vector<double> values;
    for (const Run& repeat : repeats) {
      if (repeat.load && repeat.load->value(figure)) {
        values.push_back(repeat.load->figures.at(figure));
      }
    }
    value = mean(values).value();
  }
  return load;
}

std::optional<double> sum_if_known(std::optional<double> a, std::optional<double> b) {
  if (!a || !b) return std::nullopt;
  return *a + *b;
}

void add_counts_and_doubts(const Run& repeat, Run& sum) {
  sum.completed = sum_if_known(sum.completed, repeat.completed);
  sum.failed = sum_if_known(sum.failed, repeat.failed);
  sum.duration = sum_if_known(sum.duration, repeat.duration);
  sum.text_share = std::min(sum.text_share, repeat.text_share);
  for (const Difference& doubt : repeat.doubts) {
    if (std::ranges::count(sum.doubts, doubt.field, &Difference::field) == 0) {
      sum.doubts.push_back(doubt);
    }
  }
}

/// Whether every figure, and every fact of the work, that both have agrees as far as its digits go.
bool is_summary_of(const Run& summary, const Run& full) {
  if (full.is_summary || summary.format != full.format || summary.runs != full.runs) return false;
  if (summary.completed && full.completed && summary.completed != full.completed) return false;
  bool shares_figure = false;
  for (const auto& [metric, figure] : summary.figures) {
    if (!full.figures.contains(metric)) continue;
    const Figure& other = full.figures.at(metric);
    const double slack = figure.rounding + other.rounding + kFloatError * other.value;
    if (std::abs(figure.value - other.value) > slack) return false;
    shares_figure = true;
  }
  for (const auto& [name, fact] : summary.facts) {
    const auto other = full.facts.find(name);
    if (is_work(fact.role) && other != full.facts.end() && !is_same(fact, other->second)) {
      return false;
    }
  }
  return shares_figure;
}

}  // namespace

Figure figure_of(std::span<const double> samples) {
  CHECK(!samples.empty());
  return {.value = mean(samples).value(),
          .error = standard_error(samples),
          .count = static_cast<double>(samples.size())};
}

std::optional<double> Run::value(Metric metric) const {
  const auto found = figures.find(metric);
  if (found == figures.end()) return std::nullopt;
  return found->second.value;
}

void Run::set(Metric metric, std::optional<double> number, double scale) {
  if (number && *number > 0 && *number < kMaxFigure) figures[metric] = {*number * scale};
}

std::string Run::text(const std::string& fact) const {
  return facts.contains(fact) ? facts.at(fact).value : "";
}

std::optional<double> Run::number(const std::string& fact) const {
  return number_in(facts, fact);
}

std::optional<double> Run::amount(const std::string& fact) const {
  if (!facts.contains(fact) || !facts.at(fact).amount) return number(fact);
  return facts.at(fact).amount;
}

bool Run::valid() const {
  if (!passed() || suspect) return false;
  if (!completed || !failed) return true;
  return *failed <= kMaxFailedShare * (*completed + *failed);
}

const Run* Run::timed_by(Basis wanted) const {
  if (basis == wanted) return this;
  const auto found = std::ranges::find(alternatives, wanted, &Run::basis);
  return found == alternatives.end() ? nullptr : &*found;
}

Run mean_run(std::vector<Run> repeats) {
  if (std::ranges::none_of(repeats, &Run::passed)) return std::move(repeats.front());
  const std::size_t all = repeats.size();
  const std::size_t failed = std::erase_if(repeats, [](const Run& run) { return !run.passed(); });
  Run merged = repeats.front();
  if (failed > 0) {
    merged.doubts.push_back(
        {"status", Severity::kWarning,
         fmt::format("left out {} of {} that did not pass", failed, count_of(all, "run"))});
  }
  if (repeats.size() == 1) return merged;
  merged.runs = repeats.size();
  for (std::size_t i = 1; i < repeats.size(); ++i) add_counts_and_doubts(repeats[i], merged);
  std::vector<double> cached;
  for (const Run& repeat : repeats) {
    if (repeat.cached_share) cached.push_back(*repeat.cached_share);
  }
  merged.cached_share = mean(cached);
  merged.figures = mean_figures(repeats, &Run::figures);
  if (!merged.from_sending.empty()) merged.from_sending = mean_figures(repeats, &Run::from_sending);
  if (merged.load) merged.load = std::make_shared<const ServedLoad>(mean_load(repeats));
  merged.stages = mean_named_figures(repeats, &Run::stages);
  merged.others = mean_named_figures(repeats, &Run::others);
  return merged;
}

std::vector<Run> merge_repeats(std::vector<Run> runs) {
  std::vector<std::vector<Run>> sets;
  for (Run& run : runs) {
    auto same =
        std::ranges::find_if(sets, [&](const auto& set) { return is_repeat_of(set[0], run); });
    if (same == sets.end()) same = sets.emplace(same);
    same->push_back(std::move(run));
  }
  std::vector<Run> merged;
  merged.reserve(sets.size());
  for (std::vector<Run>& set : sets) merged.push_back(mean_run(std::move(set)));
  return merged;
}

void merge_summaries(std::vector<Run>& runs, Warnings& warnings) {
  for (auto summary = runs.begin(); summary != runs.end();) {
    auto full = runs.end();
    if (summary->is_summary) {
      full = std::ranges::find_if(runs,
                                  [&](const Run& other) { return is_summary_of(*summary, other); });
    }
    if (full == runs.end()) {
      ++summary;
      continue;
    }
    full->facts.merge(summary->facts);
    full->figures.merge(summary->figures);
    if (!full->failed) full->failed = summary->failed;
    if (!full->warmed_up) full->warmed_up = summary->warmed_up;
    add_new_warnings(warnings,
                     {{"same-run", fmt::format("{}: holds a run that is in {} too; it counts once",
                                               summary->source, full->source)}});
    summary = runs.erase(summary);
  }
}

}  // namespace laptime
