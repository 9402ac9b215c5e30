// The options of `laptime load` as the user gave them, and the step from those to a plan.
//
// A command line may be pasted from vLLM's, SGLang's or vLLM-Omni's benchmark, which share names
// but not defaults or meanings. So the benchmark is found first (origin.h), and its defaults then
// fill in what was left out (text_plan.h, media_plan.h).
#pragma once

#include <map>

#include "laptime/base/warning.h"
#include "laptime/measure/load/plan.h"

namespace laptime {

/// Random prompts in groups, each of which shares a prefix.
struct GroupLengths {
  int groups = 0;
  int prefix_tokens = 0;
  int suffix_tokens = 0;
  int output_tokens = 0;
};

/// SGLang's --gsp options, with its defaults.
struct SharedPrefixArguments {
  GroupLengths lengths{64, 2048, 128, 256};
  int prompts_per_group = 16;
  int turns = 1;
  double range_ratio = 1;
  bool is_zipf = false;
  std::optional<double> zipf_alpha;
  bool in_order = false;
  bool sends_routing_key = false;
};

struct ReplayArguments {
  std::string path;  ///< Of --replay. The other benchmarks have --dataset-path.
  std::vector<double> speeds = std::vector<double>(1, 1.0);
  std::optional<bool> is_self_timed;
  TraceFormat format;

  [[nodiscard]] bool changes_speed() const { return speeds.size() > 1 || speeds[0] != 1; }
};

struct LoadArguments {
  LoadPlan plan;  ///< Holds the options that go straight into the plan.
  std::optional<Benchmark> like;
  bool has_openai_fields = false;  ///< --extra-body was given, which is meant for OpenAI's API.
  std::string host;
  std::optional<int> port;
  std::optional<std::string> key_variable;
  std::string metrics_url;
  bool reads_metrics = true;
  std::vector<double> rates{kNoLimit};
  bool has_rate = false;
  std::vector<std::optional<int>> concurrencies{std::nullopt};
  std::optional<int> warmups;
  std::string dataset;
  std::string implied_dataset;       ///< By its own options.
  std::optional<int> dataset_turns;  ///< SGLang's, for the datasets that have such an option.
  GroupLengths prefix_repetition{10, 256, 256, 128};
  SharedPrefixArguments shared_prefix;
  ReplayArguments replay;
  std::optional<int> input_tokens;
  std::optional<bool> ignores_eos;
  std::optional<bool> applies_template;
  std::map<std::string, int> output_tokens;  ///< By dataset. The key "" is for any dataset.
  Object shape;                              ///< From --width and its like.
  bool slo = false;
  double slo_scale = 3;
};

/// Fills in the defaults. `words` are the command line. Throws if the options do not go together.
LoadPlan make_load_plan(const LoadArguments& given, const std::vector<std::string>& words,
                        Warnings& warnings);

}  // namespace laptime
