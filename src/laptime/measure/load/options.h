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

struct LoadArguments {
  LoadPlan plan;  ///< Holds the options that go straight into the plan.
  std::optional<Benchmark> like;
  bool has_openai_fields = false;  ///< --extra-body was given, which is meant for OpenAI's API.
  std::string host;
  std::optional<int> port;
  std::optional<std::string> key_variable;
  std::vector<double> rates{kNoLimit};
  std::vector<std::optional<int>> concurrencies{std::nullopt};
  std::optional<int> warmups;
  std::string dataset;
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
