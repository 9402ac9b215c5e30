// Makes results from many sources ready to stand side by side.
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/names.h"
#include "laptime/compare/ranking.h"
#include "laptime/readers/results/own_load.h"
#include "laptime/readers/results/quantity.h"

namespace laptime {
namespace {

void name_results(std::vector<Run>& results) {
  static const RE2 ending(R"((\.(jsonl?|csv|tsv|log|txt|out|md|gz|zst|laptime))+$)");
  std::vector<std::string> sources;
  std::map<std::string, std::size_t> counts;
  for (const Run& result : results) {
    if (counts[result.source]++ == 0) sources.push_back(result.source);
  }
  std::vector<std::string> labels = name_runs(sources, {}).names;
  std::vector<std::string> stems = labels;
  for (std::string& stem : stems) {
    RE2::Replace(&stem, ending, "");
    if (sources.size() == 1) stem.erase(0, stem.rfind('/') + 1);
  }
  if (std::set(stems.begin(), stems.end()).size() == stems.size()) labels = stems;
  std::map<std::string, std::set<std::string>> users;
  for (const Run& result : results) users[result.name].insert(result.source);
  for (Run& result : results) {
    const std::string& label = labels[static_cast<std::size_t>(
        std::ranges::find(sources, result.source) - sources.begin())];
    if (result.name.empty()) {
      result.name = label;
    } else if (users[result.name].size() > 1 ||
               (sources.size() > 1 && counts[result.source] > 1 && result.serves)) {
      result.name = label + ": " + result.name;
    }
  }
}

double supplied_number(const Supplied& supplied, std::string_view text) {
  const std::optional<double> number = parse_number<double>(trim(text));
  if (!(number > 0 && number < 1e9) ||
      (supplied.field == "replicas" && *number != std::round(*number))) {
    throw Error(fmt::format("--set {}.{}: '{}' is not a{} number above 0", supplied.label,
                            supplied.field, supplied.value,
                            supplied.field == "replicas" ? " whole" : ""));
  }
  return *number;
}

void supply(const Supplied& supplied, Run& result) {
  const auto [name, role] = fact_name(supplied.field);
  if (name == "replicas") {
    result.replicas = supplied_number(supplied, supplied.value);
  } else if (name == "power") {
    result.set(Metric::kPower,
               supplied_number(
                   supplied, supplied.value.substr(0, supplied.value.find_last_not_of("Ww ") + 1)));
  } else if (name == "warmup") {
    result.warmed_up = !RE2::FullMatch(supplied.value, "(?i)0|no|false|none");
  } else if (name == "name") {
    result.name = supplied.value;
  } else {
    const bool was_guessed = name == "num_prompts" && !result.failed;
    const std::string before = was_guessed ? "" : result.text(name);
    if (role == FactRole::kDevices) supplied_number(supplied, supplied.value);
    set_fact(result.facts, supplied.field, supplied.value);
    if (role == FactRole::kSetting && before.empty() && name != "flags") {
      result.doubts.push_back(
          {name, Severity::kWarning,
           "has '" + name +
               "' by --set, which is no field that laptime knows, so it counts only as a flag"});
    }
    if (before.empty() || lower_case(before) == lower_case(result.text(name))) return;
    result.doubts.push_back({name, Severity::kInfo,
                             fmt::format("has {} {} by --set, where its file says {}", name,
                                         result.text(name), before)});
  }
}

void count_devices(Run& result) {
  const std::optional<double> by_layout = devices_in(result.facts);
  if (!result.number("devices") && by_layout) {
    set_fact(result.facts, "devices", fmt::format("{}", *by_layout));
    result.doubts.push_back(
        {"devices", Severity::kInfo, "is taken to use as many devices as its layout needs"});
  }
  const std::optional<double> each = result.value(Metric::kDeviceTokens);
  if (each && !result.value(Metric::kTokens)) {
    result.set(Metric::kTokens, result.number("devices"), *each);
  }
}

/// A result that counts no failures has them once its command, or the user, says what was sent.
void count_failures(Run& result) {
  const std::optional<double> sent = result.number("num_prompts");
  if (result.failed || !result.completed || !sent || result.facts.at("num_prompts").amount) return;
  result.failed = std::max(*sent * static_cast<double>(result.runs) - *result.completed, 0.0);
}

void scale_by_replicas(Run& result) {
  for (const Metric metric :
       {Metric::kTokens, Metric::kTotalTokens, Metric::kItems, Metric::kGoodput, Metric::kPower}) {
    if (!result.value(metric)) continue;
    Figure& figure = result.figures[metric];
    figure.value *= result.replicas;
    if (figure.error) *figure.error *= result.replicas;
  }
}

/// Where all settings are known, one that another result has was unset.
void mark_unset(std::vector<Run>& results) {
  Facts absent;
  const bool speculated = std::ranges::any_of(
      results, [](const Run& result) { return result.facts.contains("speculation"); });
  for (const Run& result : results) {
    for (const auto& [name, field] : result.facts) {
      const bool optional = field.role == FactRole::kSetting || field.role == FactRole::kShortcut ||
                            field.role == FactRole::kLayout || name == "quantization" ||
                            name == "kv_cache_dtype";
      if (result.knows_settings && optional) {
        absent[name] = {.role = field.role, .value = "unset", .follows = field.follows};
      }
    }
  }
  for (Run& result : results) {
    if (result.knows_settings) result.facts.insert(absent.begin(), absent.end());
    // These benchmarks tell of speculation whenever there is any.
    if (speculated && (result.format == "vllm" || result.format == "sglang")) {
      result.facts.try_emplace("speculation", Fact{FactRole::kShortcut, "unset"});
    }
  }
}

}  // namespace

void prepare_results(std::vector<Run>& results, const RankingOptions& options) {
  name_results(results);
  std::vector<std::vector<std::size_t>>
      targets;  // found first, so that the options' order does not matter
  targets.reserve(options.supplied.size());
  for (const Supplied& supplied : options.supplied) {
    targets.push_back(labelled(results, supplied.label, "--set"));
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    for (const std::size_t target : targets[i]) supply(options.supplied[i], results[target]);
  }
  put_on_one_footing(results);
  for (Run& result : results) {
    count_failures(result);
    if (result.completed == 0 && result.passed()) {
      result.status = RunStatus::kFail;
      result.reason = "no request succeeded";
    }
    if (!result.passed()) {
      result.figures.clear();
      result.stages.clear();
    }
    count_devices(result);
    std::ranges::move(doubts_about(result), std::back_inserter(result.doubts));
    scale_by_replicas(result);
    if (result.passed() && result.format != "table") {
      result.facts["timed"] = {FactRole::kWorkload, "a " + result.item};
    }
  }
  mark_unsent_fields(results);
  mark_unset(results);
}

}  // namespace laptime
