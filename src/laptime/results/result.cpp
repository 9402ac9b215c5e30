#include "laptime/results/result.h"

#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr double kMostFailed = 0.05;

bool is_repeat_of(const Result& a, const Result& b) {
  return a.name == b.name && (a.format == b.format || !a.passed() || !b.passed()) &&
         std::ranges::equal(a.fields, b.fields, [](const auto& x, const auto& y) {
           return x.first == y.first && is_same(x.second, y.second);
         });
}

/// Over the runs that have it.
Figure mean_figure(const std::vector<Result>& runs, auto&& figure_in) {
  std::vector<double> values;
  double rounding = 0;
  for (const Result& run : runs) {
    if (const Figure* figure = figure_in(run)) {
      values.push_back(figure->value);
      rounding = std::max(rounding, figure->rounding);
    }
  }
  Figure figure = figure_of(values);
  figure.rounding = rounding;
  return figure;
}

void add_counts(const Result& run, Result& sum) {
  for (const auto count : {&Result::completed, &Result::failed, &Result::duration}) {
    sum.*count =
        sum.*count && run.*count ? std::optional(*(sum.*count) + *(run.*count)) : std::nullopt;
  }
  sum.figures.insert(run.figures.begin(), run.figures.end());
  for (const Difference& doubt : run.doubts) {
    if (std::ranges::count(sum.doubts, doubt.field, &Difference::field) == 0) {
      sum.doubts.push_back(doubt);
    }
  }
}

Result mean_result(std::vector<Result> runs) {
  const Result first = runs[0];
  const std::size_t all = runs.size();
  std::erase_if(runs, [](const Result& run) { return !run.passed(); });
  Result result = runs.empty() ? first : runs[0];
  if (!runs.empty() && runs.size() < all) {
    result.doubts.push_back({"status", Severity::kWarning,
                             fmt::format("left out {} of {} that did not pass", all - runs.size(),
                                         count_of(all, "run"))});
  }
  if (runs.size() < 2) return result;
  result.runs = runs.size();
  for (std::size_t i = 1; i < runs.size(); ++i) add_counts(runs[i], result);
  for (auto& entry : result.figures) {
    entry.second = mean_figure(runs, [&](const Result& run) {
      return run.value(entry.first) ? &run.figures.at(entry.first) : nullptr;
    });
  }
  for (const auto list : {&Result::stages, &Result::others}) {
    for (NamedFigure& named : result.*list) {
      named.figure = mean_figure(runs, [&](const Result& run) {
        const auto found = std::ranges::find(run.*list, named.name, &NamedFigure::name);
        return found == (run.*list).end() ? nullptr : &found->figure;
      });
    }
  }
  return result;
}

}  // namespace

Figure figure_of(std::span<const double> samples) {
  return {.value = *mean(samples),
          .error = standard_error(samples),
          .count = static_cast<double>(samples.size())};
}

std::optional<double> Result::value(Metric metric) const {
  const auto found = figures.find(metric);
  return found == figures.end() ? std::nullopt : std::optional(found->second.value);
}

void Result::set(Metric metric, std::optional<double> number, double scale) {
  if (number > 0 && *number < 1e30) figures[metric] = {*number * scale};
}

std::string Result::text(const std::string& field) const {
  return fields.contains(field) ? fields.at(field).value : "";
}

std::optional<double> Result::number(const std::string& field) const {
  return number_in(fields, field);
}

bool Result::valid() const {
  return passed() && !(completed && failed > kMostFailed * (*completed + failed.value_or(0)));
}

std::vector<Result> merge_repeats(std::vector<Result> results) {
  std::vector<std::vector<Result>> sets;
  for (Result& result : results) {
    auto same =
        std::ranges::find_if(sets, [&](const auto& set) { return is_repeat_of(set[0], result); });
    if (same == sets.end()) same = sets.emplace(same);
    same->push_back(std::move(result));
  }
  std::vector<Result> merged;
  merged.reserve(sets.size());
  for (std::vector<Result>& set : sets) merged.push_back(mean_result(std::move(set)));
  return merged;
}

}  // namespace laptime
