#include "laptime/compare/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <filesystem>
#include <functional>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {

bool CompareOptions::allows(const std::string& name, FactRole role) const {
  return std::ranges::any_of(allow, [&](const std::string& word) {
    return lower_case(word) == name_of(role) || fact_name(word).name == name;
  });
}

CompareOptions with_plan(CompareOptions options, const SweepFile& plan) {
  options.allow.insert(options.allow.end(), plan.allow.begin(), plan.allow.end());
  for (const std::string& price : plan.prices) {
    options.prices.insert(options.prices.begin(), parse_price(price));
  }
  if (!options.baseline) options.baseline = plan.baseline;
  if (!options.metric && plan.metric) options.metric = parse_metric(*plan.metric);
  return options;
}

Supplied parse_supplied(const std::string& text) {
  static const RE2 form(R"((?s)(.+?)\.([A-Za-z_][\w-]*)=(.+))", RE2::Latin1);
  Supplied supplied;
  if (!RE2::FullMatch(text, form, &supplied.label, &supplied.field, &supplied.value)) {
    throw Error("'" + text + "' is not like h100.devices=8; the label * stands for every run");
  }
  return supplied;
}

Price parse_price(const std::string& text) {
  static const RE2 form(R"((\S.*?) *= *\$?(\d*\.?\d+)(?:/h|/hr|/hour)?)");
  Price price;
  if (!RE2::FullMatch(text, form, &price.device, &price.dollars) || price.dollars <= 0) {
    throw Error("'" + text + "' is not like h100=2.50, the price of one device for an hour");
  }
  return price;
}

Metric parse_metric(const std::string& text) {
  const std::optional<Metric> metric =
      from_name<Metric>(text == "latency" ? "time" : snake_case(text));
  if (metric && (is_time(*metric) || is_rate(*metric))) return *metric;
  throw Error(fmt::format(
      "'{}' is not one of {}", text,
      fmt::join(std::span(kNames<Metric>).first(static_cast<std::size_t>(Metric::kMemory)), ", ")));
}

void check_allowed(const std::string& word) {
  if (from_name<FactRole>(lower_case(word)) || fact_name(word).role != FactRole::kSetting ||
      word == "work" || word == "code") {
    return;
  }
  throw Error(
      "--allow: '" + word +
      "' is not model, dataset, shape, precision, workload or shortcut, nor a field of any run");
}

bool mentions(std::string_view text, std::string_view part) {
  const std::string whole = snake_case(text);
  const std::string wanted = snake_case(part);
  if (wanted.empty()) return false;
  for (std::size_t at = 0; (at = whole.find(wanted, at)) != std::string::npos; ++at) {
    const std::size_t end = at + wanted.size();
    const bool cuts_before = at > 0 && whole[at - 1] != '_' &&
                             !(whole[at - 1] == 'x' && at > 1 && is_digit(whole[at - 2]));
    const bool cuts_after =
        end < whole.size() && whole[end] != '_' && is_digit(whole[end]) == is_digit(wanted.back());
    if (!cuts_before && !cuts_after) return true;
  }
  return false;
}

std::vector<std::size_t> labelled(std::span<const Run> runs, const std::string& label,
                                  const char* option) {
  const std::string path =
      label.size() > 1 && label.ends_with('/') ? label.substr(0, label.size() - 1) : label;
  const std::array<std::function<bool(const Run&)>, 5> tests{
      [&](const Run& run) { return run.name == path || run.source == path; },
      [&](const Run& run) {
        return ::fnmatch(label.c_str(), run.name.c_str(), FNM_CASEFOLD) == 0 ||
               ::fnmatch(label.c_str(), run.source.c_str(), 0) == 0;
      },
      [&](const Run& run) { return mentions(run.name, label); },
      [&](const Run& run) { return mentions(run.text("device"), label); },
      [&](const Run& run) {
        const std::filesystem::path file(run.source);
        return file.filename() == label || file.stem() == label ||
               (run.format != "table" && mentions(file.filename().string(), label));
      }};
  std::vector<std::size_t> found;
  for (auto test = tests.begin(); test != tests.end() && found.empty(); ++test) {
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if ((*test)(runs[i])) found.push_back(i);
    }
  }
  if (!found.empty()) return found;
  std::vector<std::string> names;
  std::ranges::transform(runs, std::back_inserter(names), &Run::name);
  throw Error(fmt::format("{}: '{}' is not one of the runs, which are {}", option, label,
                          list_in_words(names, 12)));
}

}  // namespace laptime
