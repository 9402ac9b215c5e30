#include "laptime/model/run.h"

#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

bool is_repeat_of(const Run& a, const Run& b) {
  return a.name == b.name && (a.format == b.format || !a.passed() || !b.passed()) &&
         std::ranges::equal(a.facts, b.facts, [](const auto& x, const auto& y) {
           return x.first == y.first && is_same(x.second, y.second);
         });
}

/// Over the runs that have it.
Figure mean_figure(const std::vector<Run>& runs, auto&& figure_in) {
  std::vector<double> values;
  double rounding = 0;
  for (const Run& run : runs) {
    if (const Figure* figure = figure_in(run)) {
      values.push_back(figure->value);
      rounding = std::max(rounding, figure->rounding);
    }
  }
  Figure figure = figure_of(values);
  figure.rounding = rounding;
  return figure;
}

void add_counts(const Run& run, Run& sum) {
  for (const auto count : {&Run::completed, &Run::failed, &Run::duration}) {
    sum.*count =
        sum.*count && run.*count ? std::optional(*(sum.*count) + *(run.*count)) : std::nullopt;
  }
  sum.text_share = std::min(sum.text_share, run.text_share);
  sum.figures.insert(run.figures.begin(), run.figures.end());
  for (const Difference& doubt : run.doubts) {
    if (std::ranges::count(sum.doubts, doubt.field, &Difference::field) == 0) {
      sum.doubts.push_back(doubt);
    }
  }
}

Run mean_result(std::vector<Run> runs) {
  const Run first = runs[0];
  const std::size_t all = runs.size();
  std::erase_if(runs, [](const Run& run) { return !run.passed(); });
  Run result = runs.empty() ? first : runs[0];
  if (!runs.empty() && runs.size() < all) {
    result.doubts.push_back({"status", Severity::kWarning,
                             fmt::format("left out {} of {} that did not pass", all - runs.size(),
                                         count_of(all, "run"))});
  }
  if (runs.size() < 2) return result;
  result.runs = runs.size();
  for (std::size_t i = 1; i < runs.size(); ++i) add_counts(runs[i], result);
  std::vector<double> cached;
  for (const Run& run : runs) {
    if (run.cached_share) cached.push_back(*run.cached_share);
  }
  result.cached_share = mean(cached);
  for (auto& entry : result.figures) {
    entry.second = mean_figure(runs, [&](const Run& run) {
      return run.value(entry.first) ? &run.figures.at(entry.first) : nullptr;
    });
  }
  for (auto& entry : result.from_sending) {
    entry.second = mean_figure(runs, [&](const Run& run) {
      return run.from_sending.contains(entry.first) ? &run.from_sending.at(entry.first) : nullptr;
    });
  }
  for (const auto list : {&Run::stages, &Run::others}) {
    for (NamedFigure& named : result.*list) {
      named.figure = mean_figure(runs, [&](const Run& run) {
        const auto found = std::ranges::find(run.*list, named.name, &NamedFigure::name);
        return found == (run.*list).end() ? nullptr : &found->figure;
      });
    }
  }
  return result;
}

/// Every figure and field that both have agrees, as far as its digits go.
bool is_summary_of(const Run& summary, const Run& full) {
  if (full.is_summary || summary.format != full.format || summary.runs != full.runs) return false;
  if (summary.completed && full.completed && summary.completed != full.completed) return false;
  bool shares_figure = false;
  for (const auto& [metric, figure] : summary.figures) {
    if (!full.figures.contains(metric)) continue;
    const Figure& other = full.figures.at(metric);
    const double slack = figure.rounding + other.rounding + 1e-9 * other.value;
    if (std::abs(figure.value - other.value) > slack) return false;
    shares_figure = true;
  }
  return shares_figure && std::ranges::none_of(summary.facts, [&](const auto& entry) {
           const auto other = full.facts.find(entry.first);
           return is_work(entry.second.role) && other != full.facts.end() &&
                  !is_same(entry.second, other->second);
         });
}

}  // namespace

Figure figure_of(std::span<const double> samples) {
  return {.value = *mean(samples),
          .error = standard_error(samples),
          .count = static_cast<double>(samples.size())};
}

std::optional<double> Run::value(Metric metric) const {
  const auto found = figures.find(metric);
  return found == figures.end() ? std::nullopt : std::optional(found->second.value);
}

void Run::set(Metric metric, std::optional<double> number, double scale) {
  if (number > 0 && *number < 1e30) figures[metric] = {*number * scale};
}

std::string Run::text(const std::string& field) const {
  return facts.contains(field) ? facts.at(field).value : "";
}

std::optional<double> Run::number(const std::string& field) const {
  return number_in(facts, field);
}

bool Run::valid() const {
  return passed() && !suspect &&
         !(completed && failed > kMostFailedRequests * (*completed + failed.value_or(0)));
}

std::vector<Run> merge_repeats(std::vector<Run> results) {
  std::vector<std::vector<Run>> sets;
  for (Run& result : results) {
    auto same =
        std::ranges::find_if(sets, [&](const auto& set) { return is_repeat_of(set[0], result); });
    if (same == sets.end()) same = sets.emplace(same);
    same->push_back(std::move(result));
  }
  std::vector<Run> merged;
  merged.reserve(sets.size());
  for (std::vector<Run>& set : sets) merged.push_back(mean_result(std::move(set)));
  return merged;
}

void merge_summaries(std::vector<Run>& results, Warnings& warnings) {
  for (auto summary = results.begin(); summary != results.end();) {
    auto full = results.end();
    if (summary->is_summary) {
      full = std::ranges::find_if(results,
                                  [&](const Run& other) { return is_summary_of(*summary, other); });
    }
    if (full == results.end()) {
      ++summary;
      continue;
    }
    full->facts.merge(summary->facts);
    full->figures.merge(summary->figures);
    if (!full->failed) full->failed = summary->failed;
    if (!full->warmed_up) full->warmed_up = summary->warmed_up;
    add_new(warnings, {{"same-run", fmt::format("{}: holds a run that is in {} too; it counts once",
                                                summary->source, full->source)}});
    summary = results.erase(summary);
  }
}

}  // namespace laptime
