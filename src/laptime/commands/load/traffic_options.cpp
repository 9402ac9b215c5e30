// Parses the options of conversations, shared prefixes and replays. measure/load/traffic_plan.cpp
// has what becomes of them.
#include "laptime/commands/load/options.h"
#include "laptime/commands/load/values.h"

namespace laptime::cli {
namespace {

using SetOption = std::function<void(const std::string&)>;

SetOption set_count(int& count, int min_count) {
  return [&count, min_count](const std::string& text) { count = parse_tokens(text, min_count); };
}

/// Adds options that belong to `dataset`, and that select it unless another is named.
void add_dataset_options(LoadArguments& given, std::string_view dataset, std::vector<Option> own,
                         std::vector<Option>& options) {
  for (Option& option : own) {
    option.set = [&given, dataset, set = std::move(option.set)](const std::string& text) {
      set(text);
      given.implied_dataset = dataset;
    };
    options.push_back(std::move(option));
  }
}

void declare_conversation_options(LoadArguments& given, std::vector<Option>& options) {
  PromptOptions& prompts = given.plan.prompts;
  options.insert(options.end(),
                 {{"--turns", "N", "Turns of each conversation; of a file's, at most N, or all",
                   [&prompts](auto& text) {
                     constexpr int kMaxRandomTurns = 10'000;
                     prompts.turns = text == "all" ? kAllTurns : parse_count(text, 1);
                     if (text != "all" && prompts.turns > kMaxRandomTurns) {
                       throw Error("is over 10,000");
                     }
                   }},
                  {"--think-time", "TIME", "From the end of a reply to the next turn",
                   [&given](auto& text) { given.plan.think_time = parse_duration_or_zero(text); }},
                  {"--agentic-max-turns,--mooncake-num-rounds", "N", "",
                   [&given](auto& n) { given.dataset_turns = parse_count(n, 1); }},
                  {"--dataset-offset", "N", "", set_count(prompts.first_entry, 0)}});
}

void declare_prefix_options(LoadArguments& given, std::vector<Option>& options) {
  GroupLengths& vllm = given.prefix_repetition;
  add_dataset_options(
      given, kPrefixRepetitionDataset,
      {{"--prefix-repetition-num-prefixes", "N", "Groups that each share a prefix (default: 10)",
        set_count(vllm.groups, 1)},
       {"--prefix-repetition-prefix-len", "N", "Its tokens (default: 256)",
        set_count(vllm.prefix_tokens, 0)},
       {"--prefix-repetition-suffix-len", "N", "A prompt's own tokens (default: 256)",
        set_count(vllm.suffix_tokens, 1)},
       {"--prefix-repetition-output-len", "N", "", set_count(vllm.output_tokens, 1)}},
      options);
  SharedPrefixArguments& sglang = given.shared_prefix;
  add_dataset_options(
      given, kSharedPrefixDataset,
      {{"--gsp-num-groups", "N", "The same groups, as SGLang has them (default: 64)",
        set_count(sglang.lengths.groups, 1)},
       {"--gsp-prompts-per-group", "N", "Prompts in each (default: 16)",
        set_count(sglang.prompts_per_group, 1)},
       {"--gsp-system-prompt-len", "N", "Tokens in its prefix (default: 2048)",
        set_count(sglang.lengths.prefix_tokens, 0)},
       {"--gsp-question-len", "N", "A prompt's own tokens (default: 128)",
        set_count(sglang.lengths.suffix_tokens, 1)},
       {"--gsp-output-len", "N", "", set_count(sglang.lengths.output_tokens, 1)},
       {"--gsp-num-turns", "N", "", set_count(sglang.turns, 1)},
       {"--gsp-range-ratio", "R", "",
        [&sglang](auto& text) {
          sglang.range_ratio = parse_finite(text);
          if (sglang.range_ratio < 0 || sglang.range_ratio > 1) throw Error("is not from 0 to 1");
        }},
       {"--gsp-group-distribution", "KIND", "",
        [&sglang](auto& word) {
          if (word != "uniform" && word != "zipf") {
            throw Error("'" + word + "' is not one of uniform, zipf");
          }
          sglang.is_zipf = word == "zipf";
        }},
       {"--gsp-zipf-alpha", "N", "", [&sglang](auto& n) { sglang.zipf_alpha = parse_positive(n); }},
       {"--gsp-ordered", "", "", [&sglang](auto&) { sglang.in_order = true; }},
       {"--gsp-send-routing-key", "", "", [&sglang](auto&) { sglang.sends_routing_key = true; }},
       {"--gsp-fast-prepare", "", "", [](auto&) {}}},
      options);
}

void declare_replay_options(ReplayArguments& replay, std::vector<Option>& options) {
  TraceFormat& format = replay.format;
  options.insert(
      options.end(),
      {{"--replay", "FILE", "A trace of requests, in Mooncake's, BurstGPT's or Azure's format",
        [&replay](auto& path) { replay.path = path; }},
       {"--replay-speed,--speed", "N,...", "Play it N times as fast; a list is a sweep",
        [&replay](auto& list) {
          replay.speeds.clear();
          for (std::string_view speed : split(list, ',')) {
            if (speed.ends_with('x')) speed.remove_suffix(1);
            replay.speeds.push_back(parse_positive(speed));
          }
        }},
       {"--no-self-timed", "", "Take its lengths and prefixes, but not its times",
        [&replay](auto&) { replay.is_self_timed = false; }},
       {"--self-timed,--use-trace-timestamps", "", "",
        [&replay](auto&) { replay.is_self_timed = true; }},
       {"--mooncake-slowdown-factor", "N", "",
        [&replay](auto& n) { replay.speeds.assign(1, 1 / parse_positive(n)); }},
       {"--timed-trace-chunk-hash-size", "N",
        "Tokens for each of its hash_ids, if they do not tell",
        [&format](auto& n) { format.block_tokens = parse_tokens(n, 1); }},
       {"--timed-trace-sec-multiplier", "N", "Seconds in its unit of time, if not the usual",
        [&format](auto& n) { format.seconds_per_unit = parse_positive(n); }}});
  for (const auto& [name, key] : {std::pair("timestamp", &format.time_key),
                                  {"input-length", &format.input_key},
                                  {"output-length", &format.output_key},
                                  {"hash-ids", &format.blocks_key}}) {
    options.push_back({std::string("--timed-trace-label-") + name, "KEY", "",
                       [key = key](auto& text) { *key = text; }});
  }
}

}  // namespace

void declare_traffic_options(LoadArguments& given, std::vector<Option>& options) {
  declare_conversation_options(given, options);
  declare_prefix_options(given, options);
  declare_replay_options(given.replay, options);
}

}  // namespace laptime::cli
