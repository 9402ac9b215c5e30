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

bool RankingOptions::allows(const std::string& name, FactRole role) const {
  return std::ranges::any_of(allow, [&](const std::string& word) {
    return lower_case(word) == name_of(role) || fact_name(word).name == name;
  });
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

std::vector<std::size_t> labelled(std::span<const Run> results, const std::string& label,
                                  const char* option) {
  const std::string path =
      label.size() > 1 && label.ends_with('/') ? label.substr(0, label.size() - 1) : label;
  const std::array<std::function<bool(const Run&)>, 5> tests{
      [&](const Run& result) { return result.name == path || result.source == path; },
      [&](const Run& result) {
        return ::fnmatch(label.c_str(), result.name.c_str(), FNM_CASEFOLD) == 0 ||
               ::fnmatch(label.c_str(), result.source.c_str(), 0) == 0;
      },
      [&](const Run& result) { return mentions(result.name, label); },
      [&](const Run& result) { return mentions(result.text("device"), label); },
      [&](const Run& result) {
        const std::filesystem::path file(result.source);
        return file.filename() == label || file.stem() == label ||
               (result.format != "table" && mentions(file.filename().string(), label));
      }};
  std::vector<std::size_t> found;
  for (auto test = tests.begin(); test != tests.end() && found.empty(); ++test) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if ((*test)(results[i])) found.push_back(i);
    }
  }
  if (!found.empty()) return found;
  std::vector<std::string> names;
  std::ranges::transform(results, std::back_inserter(names), &Run::name);
  throw Error(fmt::format("{}: '{}' is not one of the runs, which are {}", option, label,
                          list_in_words(names, 12)));
}

}  // namespace laptime
