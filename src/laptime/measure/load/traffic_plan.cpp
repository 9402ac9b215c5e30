#include "laptime/measure/load/traffic_plan.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/load/python_random.h"

namespace laptime {
namespace {

bool is_timed_alone(const LoadPlan& plan) {
  return plan.duration && !plan.count;
}

void set_group_lengths(const GroupLengths& lengths, PromptOptions& prompts) {
  prompts.groups.count = lengths.groups;
  prompts.prefix_tokens = lengths.prefix_tokens;
  prompts.input_tokens = lengths.suffix_tokens;
  prompts.output_tokens = prompts.output_tokens.value_or(lengths.output_tokens);
  const double fixed_lengths = prompts.benchmark == Benchmark::kSglang ? 1 : 0;
  prompts.input_ratio = prompts.output_ratio = fixed_lengths;
}

void resolve_prefix_repetition(const GroupLengths& lengths, LoadPlan& plan) {
  set_group_lengths(lengths, plan.prompts);
  if (!plan.count) return;
  if (*plan.count < lengths.groups) {
    throw Error(fmt::format("--num-prompts must be at least the {} prefixes", lengths.groups));
  }
  *plan.count -= *plan.count % lengths.groups;  // as in vLLM's benchmark
}

void resolve_shared_prefix(const SharedPrefixArguments& given, LoadPlan& plan) {
  PromptOptions& prompts = plan.prompts;
  set_group_lengths(given.lengths, prompts);
  if (prompts.benchmark == Benchmark::kSglang) {
    prompts.input_ratio = prompts.output_ratio = given.range_ratio;
  } else if (given.range_ratio != 1) {
    throw Error("--gsp-range-ratio has SGLang's meaning; add --like sglang");
  }
  if (given.is_zipf != given.zipf_alpha.has_value()) {
    throw Error("--gsp-group-distribution zipf goes with --gsp-zipf-alpha, and that with it");
  }
  prompts.groups.zipf_alpha = given.zipf_alpha;
  prompts.groups.sends_routing_key = given.sends_routing_key;
  prompts.in_order = prompts.in_order || given.in_order;
  if (!prompts.turns && given.turns > 1) prompts.turns = given.turns;
  const std::int64_t count = std::int64_t{given.lengths.groups} * given.prompts_per_group;
  if (count > kMaxTokens) {
    throw Error("--gsp-num-groups and --gsp-prompts-per-group give over ten million prompts");
  }
  // SGLang's benchmark takes no notice of --num-prompts here.
  if (!is_timed_alone(plan)) plan.count = static_cast<int>(count);
}

/// vLLM's and SGLang's replays take no notice of a rate.
bool is_paced_by_rate(const LoadArguments& given) {
  return given.has_rate && !given.replay.path.empty();
}

TraceExtent needed_extent(const LoadArguments& given, const LoadPlan& plan) {
  TraceExtent extent{.requests = plan.count};
  if (!plan.count && !plan.duration && given.replay.path.empty()) extent.requests = kTextRequests;
  if (!plan.duration || !plan.is_self_timed || plan.search != SearchFor::kNothing) return extent;
  const double seconds = to_double(*plan.duration) / 1e9;
  if (!is_paced_by_rate(given)) {
    extent.time = to_nanos(seconds * 1e9 * std::ranges::max(given.replay.speeds));
  } else if (const double count = seconds * std::ranges::max(given.rates);
             !plan.count && count < kMaxTokens) {
    extent.requests = static_cast<std::size_t>(count) + 1;
  }
  return extent;
}

/// The other benchmarks take no notice of options that their traces replace, but --replay does.
void refuse_what_trace_replaces(const LoadArguments& given, const LoadPlan& plan) {
  if (plan.prompts.turns > 1 || plan.think_time) {
    throw Error("a trace's requests hold their history already, so it goes with no more turns");
  }
  if (given.replay.changes_speed() && (is_paced_by_rate(given) || !plan.is_self_timed)) {
    throw Error("a replay's speed goes with neither --request-rate nor --no-self-timed");
  }
  if (given.replay.path.empty()) return;
  if (given.input_tokens || plan.prompts.prefix_tokens > 0 || !given.implied_dataset.empty()) {
    throw Error(
        "--replay gives the prompts' lengths and prefixes; leave out the options for those");
  }
  if (plan.is_self_timed && plan.burstiness != 1) {
    throw Error("--replay gives the arrivals; to draw them instead, add --no-self-timed");
  }
}

/// vLLM's benchmark draws lengths from BurstGPT's requests to GPT-4.
void sample_like_vllm(RequestTrace& trace, const LoadPlan& plan) {
  if (std::ranges::any_of(trace.requests, &TracedRequest::is_of_gpt4)) {
    std::erase_if(trace.requests, [](const TracedRequest& request) { return !request.is_of_gpt4; });
  }
  PythonRandom(static_cast<std::uint32_t>(plan.seed_or_default())).shuffle(trace.requests);
}

void fit_count_to(const RequestTrace& trace, const LoadArguments& given, LoadPlan& plan,
                  Warnings& warnings) {
  const auto size = static_cast<int>(trace.requests.size());
  if (plan.count > size && !plan.duration) {
    warnings.push_back(
        {"too-few-requests",
         fmt::format("{}: has only {} to send, where {} were asked for", plan.prompts.path,
                     count_of(size, "request"), plan.count.value())});
  }
  const bool comes_at_once = plan.is_self_timed && trace.rate() == kNoLimit;
  if (comes_at_once && (is_paced_by_rate(given) || plan.search == SearchFor::kRate)) {
    throw Error(fmt::format("{}: its first {} all have one time, so no speed gives them a rate",
                            plan.prompts.path, count_of(size, "request")));
  }
  if (comes_at_once || !is_timed_alone(plan)) plan.count = size;
}

}  // namespace

void resolve_prefix_groups(const LoadArguments& given, LoadPlan& plan) {
  if (plan.prompts.dataset == kPrefixRepetitionDataset) {
    resolve_prefix_repetition(given.prefix_repetition, plan);
  } else {
    resolve_shared_prefix(given.shared_prefix, plan);
  }
}

bool is_trace_dataset(std::string_view name) {
  return name == kReplayDataset || name == "timed_trace" || name == "burstgpt" ||
         name == "mooncake";
}

void resolve_replay(const LoadArguments& given, LoadPlan& plan, Warnings& warnings) {
  PromptOptions& prompts = plan.prompts;
  const ReplayArguments& replay = given.replay;

  const bool samples_burstgpt =
      prompts.dataset == "burstgpt" && given.has_rate && !replay.is_self_timed;
  plan.is_self_timed = replay.is_self_timed.value_or(!samples_burstgpt);
  refuse_what_trace_replaces(given, plan);
  prompts.turns.reset();
  TraceFormat format = replay.format;
  if (prompts.dataset == "timed_trace") {
    format.seconds_per_unit = format.seconds_per_unit.value_or(1);
  }
  RequestTrace trace =
      read_request_trace(prompts.path, format,
                         samples_burstgpt ? TraceExtent{} : needed_extent(given, plan), warnings);
  if (samples_burstgpt) {
    sample_like_vllm(trace, plan);
  } else {
    fit_count_to(trace, given, plan, warnings);
  }
  prompts.dataset = kReplayDataset;
  prompts.trace = std::make_shared<const RequestTrace>(std::move(trace));
}

std::vector<double> level_rates(const LoadArguments& given, const LoadPlan& plan) {
  if (!plan.is_self_timed || is_paced_by_rate(given)) return given.rates;
  std::vector<double> rates = given.replay.speeds;
  for (double& rate : rates) rate *= plan.prompts.trace->rate();
  return rates;
}

}  // namespace laptime
