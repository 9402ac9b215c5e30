#include "laptime/compare/prepare.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/definitions.h"
#include "laptime/compare/doubts.h"
#include "laptime/compare/names.h"
#include "laptime/readers/results/own_load.h"
#include "laptime/readers/results/quantity.h"

namespace laptime {
namespace {

// No count of devices or replicas, and no power in watts, comes near this.
constexpr double kMaxSuppliedNumber = 1e9;

/// Names each run by its file; and by its own name too, where the file has several.
void name_all(std::vector<Run>& runs) {
  static const RE2 ending(R"((\.(jsonl?|csv|tsv|log|txt|out|md|gz|zst|laptime))+$)");
  std::vector<std::string> sources;
  std::map<std::string, std::size_t> counts;
  for (const Run& run : runs) {
    if (counts[run.source]++ == 0) sources.push_back(run.source);
  }
  std::vector<std::string> labels = name_runs(sources, {}).names;
  std::vector<std::string> stems = labels;
  for (std::string& stem : stems) {
    RE2::Replace(&stem, ending, "");
    if (sources.size() == 1) stem.erase(0, stem.rfind('/') + 1);
  }
  // Traces and logs keep their files' endings, since `laptime diff` is given the same names next.
  const bool are_traces_or_logs = std::ranges::all_of(runs, &Run::is_trace_or_log);
  const bool are_distinct = std::set(stems.begin(), stems.end()).size() == stems.size();
  if (are_distinct && !are_traces_or_logs) labels = stems;
  std::map<std::string, std::set<std::string>> users;
  for (const Run& run : runs) users[run.name].insert(run.source);
  for (Run& run : runs) {
    const std::string& label =
        labels[static_cast<std::size_t>(std::ranges::find(sources, run.source) - sources.begin())];
    if (run.name.empty()) {
      run.name = label;
    } else if (users[run.name].size() > 1 ||
               (sources.size() > 1 && counts[run.source] > 1 && run.serves)) {
      run.name = label + ": " + run.name;
    }
  }
}

double supplied_number(const Supplied& supplied, std::string_view text) {
  const std::optional<double> number = parse_number<double>(trim(text));
  const bool must_be_whole = supplied.field == "replicas";
  if (number && *number > 0 && *number < kMaxSuppliedNumber &&
      (!must_be_whole || *number == std::round(*number))) {
    return *number;
  }
  throw Error(fmt::format("--set {}.{}: '{}' is not a{} number above 0", supplied.label,
                          supplied.field, supplied.value, must_be_whole ? " whole" : ""));
}

void supply(const Supplied& supplied, Run& run) {
  const auto [name, role] = fact_name(supplied.field);
  if (name == "replicas") {
    run.replicas = supplied_number(supplied, supplied.value);
  } else if (name == "power") {
    run.set(Metric::kPower,
            supplied_number(supplied,
                            supplied.value.substr(0, supplied.value.find_last_not_of("Ww ") + 1)));
  } else if (name == "warmup") {
    run.warmed_up = !RE2::FullMatch(supplied.value, "(?i)0|no|false|none");
  } else if (name == "name") {
    run.name = supplied.value;
  } else {
    const bool was_guessed = name == "num_prompts" && !run.failed;
    const std::string before = was_guessed ? "" : run.text(name);
    if (role == FactRole::kDevices) supplied_number(supplied, supplied.value);
    set_fact(run.facts, supplied.field, supplied.value);
    if (role == FactRole::kSetting && before.empty() && name != "flags") {
      run.doubts.push_back(
          {name, Severity::kWarning,
           "has '" + name +
               "' by --set, which is no field that laptime knows, so it counts only as a flag"});
    }
    if (before.empty() || lower_case(before) == lower_case(run.text(name))) return;
    run.doubts.push_back(
        {name, Severity::kInfo,
         fmt::format("has {} {} by --set, where its file says {}", name, run.text(name), before)});
  }
}

void count_devices(Run& run) {
  const std::optional<double> by_layout = devices_in(run.facts);
  if (!run.number("devices") && by_layout) {
    set_fact(run.facts, "devices", fmt::format("{}", *by_layout));
    run.doubts.push_back(
        {"devices", Severity::kInfo, "is taken to use as many devices as its layout needs"});
  }
  const std::optional<double> each = run.value(Metric::kDeviceTokens);
  if (each && !run.value(Metric::kTokens)) {
    run.set(Metric::kTokens, run.number("devices"), *each);
  }
}

/// A result that counts no failures has them once its command, or the user, says what was sent.
void count_failures(Run& run) {
  const std::optional<double> sent = run.number("num_prompts");
  if (run.failed || !run.completed || !sent || run.facts.at("num_prompts").amount) return;
  run.failed = std::max(*sent * static_cast<double>(run.runs) - *run.completed, 0.0);
}

void scale_by_replicas(Run& run) {
  for (const Metric metric :
       {Metric::kTokens, Metric::kTotalTokens, Metric::kItems, Metric::kGoodput, Metric::kPower}) {
    if (!run.value(metric)) continue;
    Figure& figure = run.figures[metric];
    figure.value *= run.replicas;
    if (figure.error) *figure.error *= run.replicas;
  }
}

/// Where all settings are known, one that another result has was unset.
void mark_unset(std::vector<Run>& runs) {
  Facts absent;
  const bool speculated =
      std::ranges::any_of(runs, [](const Run& run) { return run.facts.contains("speculation"); });
  for (const Run& run : runs) {
    for (const auto& [name, field] : run.facts) {
      const bool optional = field.role == FactRole::kSetting || field.role == FactRole::kShortcut ||
                            field.role == FactRole::kLayout || name == "quantization" ||
                            name == "kv_cache_dtype";
      if (run.knows_settings && optional) {
        absent[name] = {.role = field.role, .value = "unset", .follows = field.follows};
      }
    }
  }
  for (Run& run : runs) {
    if (run.knows_settings) run.facts.insert(absent.begin(), absent.end());
    // These benchmarks tell of speculation whenever there is any.
    if (speculated && (run.format == "vllm" || run.format == "sglang")) {
      run.facts.try_emplace("speculation", Fact{FactRole::kShortcut, "unset"});
    }
  }
}

}  // namespace

void prepare_runs(std::vector<Run>& runs, const CompareOptions& options) {
  name_all(runs);
  // The targets are found first, so that the order of the options does not matter.
  std::vector<std::vector<std::size_t>> targets;
  targets.reserve(options.supplied.size());
  for (const Supplied& supplied : options.supplied) {
    targets.push_back(labelled(runs, supplied.label, "--set"));
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    for (const std::size_t target : targets[i]) supply(options.supplied[i], runs[target]);
  }
  use_common_definitions(runs);
  for (Run& run : runs) {
    count_failures(run);
    if (run.completed == 0 && run.passed()) {
      run.status = RunStatus::kFail;
      run.reason = "no request succeeded";
    }
    if (!run.passed()) {
      run.figures.clear();
      run.stages.clear();
    }
    count_devices(run);
    std::ranges::move(doubts_about(run), std::back_inserter(run.doubts));
    scale_by_replicas(run);
    if (run.passed() && run.format != "table") {
      run.facts["timed"] = {FactRole::kWorkload, "a " + run.item};
    }
  }
  mark_unsent_fields(runs);
  mark_unset(runs);
}

}  // namespace laptime
