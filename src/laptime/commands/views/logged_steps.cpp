#include "laptime/commands/views/logged_steps.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/commands/views/kinds.h"

namespace laptime {
namespace {

Object rank_log_data(const StepStatistics& stats, const std::vector<LoggedStep>& steps) {
  List durations;
  List uses;
  List kinds;
  for (const LoggedStep& step : steps) {
    durations.emplace_back(stats.if_timed(step.duration));
    uses.emplace_back(name_of(step.use));
    kinds.emplace_back(step.kind);
  }
  const auto warmup = std::ranges::count(steps, LogUse::kWarmup, &LoggedStep::use);
  return {{"durations_ns", durations},
          {"uses", uses},
          {"kinds", kinds},
          {"warmup", value_if(!stats.log.is_whole_run, warmup)},
          {"source", stats.log.format == kTraceSteps ? "trace" : "log"}};
}

/// Returns the spikes that are not periodic work, or else steps of another kind.
std::vector<Spike> irregular_spikes(const StepStatistics& stats) {
  std::set<std::int64_t> explained;
  for (const StepSample& sample : stats.samples) {
    if (sample.kind != kPlainStep) explained.insert(sample.step);
  }
  std::vector<Spike> spikes = stats.spikes;
  std::erase_if(spikes, [&](const Spike& spike) { return explained.contains(spike.step); });
  return spikes;
}

std::string spikes_sentence(const StepStatistics& stats, const std::vector<Spike>& spikes) {
  const Nanos excess = spike_excess_per_step(stats.samples, spikes);
  const Spike& worst = *std::ranges::max_element(spikes, {}, &Spike::time);
  const std::string subject = count_of(spikes.size(), "spike");
  const std::string percent = format_percent(share(excess, stats.step).value_or(0));
  const std::string example = fmt::format("step {} took {}", worst.step, format_time(worst.time));
  if (spikes.size() == 1) {
    return fmt::format("{} takes {} of the steady time; {}.", subject, percent, example);
  }
  return fmt::format("{} take {} of the steady time; at worst, {}.", subject, percent, example);
}

/// Gives as many digits as the logs themselves do.
std::string tflops_text(double tflops) {
  if (tflops < 1) return format_number(tflops) + " TFLOP/s";
  return fmt::format("{:.2f} TFLOP/s", tflops);
}

}  // namespace

Object logged_steps_data(const StepStatistics& stats) {
  List by_rank;
  for (const auto& [rank, steps] : stats.log.ranks) {
    Object row{{"rank", rank}, {"step_ns", stats.if_timed(stats.by_rank.at(rank))}};
    append(row, rank_log_data(stats, steps));
    by_rank.emplace_back(std::move(row));
  }
  Object data{{"step_ns", stats.if_timed(stats.step)}, {"steady", stats.samples.size()}};
  append(data, rank_log_data(stats, stats.log.ranks.begin()->second));
  data.push_back({"by_rank", std::move(by_rank)});
  return data;
}

Object logged_figures_data(const StepStatistics& stats) {
  const LoggedConfig& setting = stats.log.setting;
  return {{"format", stats.log.format},
          {"device", null_if_empty(setting.device)},
          {"devices", integer_if_whole(setting.devices)},
          {"global_batch", integer_if_whole(setting.global_batch)},
          {"tflops_per_step", stats.tflops_per_step()},
          {"tflops", stats.tflops},
          {"tokens_per_sec", stats.tokens_per_second},
          {"mfu", stats.mfu},
          {"peak_tflops", stats.peak_tflops},
          {"peak_memory_bytes", integer_if_whole(stats.peak_bytes)},
          {"compile_ns", stats.if_timed(stats.warmup_excess)},
          {"stated_compile_ns", setting.compile},
          {"between_ns", stats.between},
          {"median_ns", stats.if_spread_known(stats.median)},
          {"min_ns", stats.if_spread_known(stats.shortest)},
          {"max_ns", stats.if_spread_known(stats.longest)},
          {"p95_ns", stats.if_spread_known(stats.p95)},
          {"variation", stats.variation}};
}

List logged_stages_data(const StepStatistics& stats) {
  std::vector<std::pair<std::string, Nanos>> stages(stats.stages.begin(), stats.stages.end());
  std::ranges::stable_sort(stages, std::greater(), [](auto& stage) { return stage.second; });
  List rows;
  for (const auto& [name, time] : stages) rows.emplace_back(Object{{"name", name}, {"ns", time}});
  return rows;
}

std::string step_unit_text(const StepStatistics& stats) {
  if (!stats.timed) return " per 1,000 tokens on each device";
  if (stats.log.format == kWallTime) return " per run";
  if (stats.log.setting.point_stride) return " per logged point";
  const bool of_requests = stats.log.format == "vllm-omni" || stats.log.format == kRequestLatency;
  std::string unit = of_requests ? " per request" : " per step";
  if (stats.stage) unit += " in " + *stats.stage;
  return unit;
}

std::string rates_label(const StepStatistics& stats) {
  std::vector<std::string> rates;
  if (stats.tflops) rates.push_back(tflops_text(*stats.tflops));
  if (stats.tokens_per_second) {
    rates.push_back(format_number(*stats.tokens_per_second) + " tokens/s");
  }
  std::vector<std::string> parts;
  if (!rates.empty()) parts.push_back(join(rates, " and ") + " on each device");
  if (stats.mfu) parts.push_back(format_percent(*stats.mfu) + " MFU");
  return join(parts, ", ");
}

std::string format_label(const StepLog& log) {
  using Label = std::pair<std::string_view, const char*>;
  constexpr auto kLabels =
      std::to_array<Label>({{"maxdiffusion", "MaxDiffusion's step lines"},
                            {"maxdiffusion-inference", "MaxDiffusion's generations"},
                            {"maxtext", "MaxText's step lines"},
                            {"megatron", "Megatron-LM's iteration lines"},
                            {"nemo", "NeMo's step timings"},
                            {"nemo-automodel", "NeMo AutoModel's step lines"},
                            {"huggingface", "a Hugging Face Trainer's console"},
                            {"trainer-state", "a Hugging Face Trainer's state"},
                            {"nanogpt", "step lines in nanoGPT's manner"},
                            {"nanogpt-speedrun", "a nanoGPT speedrun's running total"},
                            {"progress-bar", "its progress bar"},
                            {"tensorboard-wall-times", "the wall times of TensorBoard's scalars"},
                            {"torchtitan", "torchtitan's step lines"},
                            {"vllm-omni", "vLLM-Omni's stage lines"},
                            {"laptime", "StepProfiler's log"},
                            {"tensorboard", "TensorBoard's scalars"},
                            {kWallTime, "wall time"},
                            {kRequestLatency, "the mean latency in its results"},
                            {"pattern", "the lines that match"}});
  const auto* known = std::ranges::find(kLabels, log.format, &Label::first);
  std::string label = log.format == kTraceSteps ? "a trace" : log.format + "'s step lines";
  if (known != kLabels.end()) label = known->second;
  if (log.is_of_hook()) label = printable(log.steps_are);
  if (log.ranks.size() > 1) label += ", of " + count_of(log.ranks.size(), "rank");
  return label;
}

std::string left_out_label(const StepStatistics& stats) {
  const std::vector<LoggedStep>& steps = stats.log.ranks.begin()->second;
  std::vector<std::string> parts;
  for (const LogUse use : {LogUse::kWarmup, LogUse::kProfiled, LogUse::kAfterTrace,
                           LogUse::kIncomplete, LogUse::kEarlierRun}) {
    const auto count = std::ranges::count(steps, use, &LoggedStep::use);
    const char* noun = stats.log.are_means ? " line" : " step";
    if (count > 0) parts.push_back(count_of(count, std::string(name_of(use)) + noun));
  }
  return list_in_words(parts, parts.size());
}

std::string whole_run_sentence(const StepStatistics& stats) {
  return "It is the mean over a whole run of " + count_of(stats.coverage.counted, "step") +
         ", with any warm-up, evaluation and saving. No step has a time of its own, so warm-up and "
         "noise are unknown.";
}

std::vector<std::string> trend_sentences(const StepStatistics& stats) {
  std::vector<std::string> sentences;
  if (stats.timed) sentences = periodic_sentences(stats.kinds);
  if (const std::vector<Spike> spikes = irregular_spikes(stats); !spikes.empty()) {
    sentences.push_back(spikes_sentence(stats, spikes));
  }
  if (!stats.drift) return sentences;
  const auto [early, late, since] = *stats.drift;
  const std::string change = format_percent(share(abs(late - early), early).value_or(1)) +
                             (late > early ? " slower" : " faster");
  const std::string times = fmt::format("from {} to {}", format_time(early), format_time(late));
  if (since) {
    sentences.push_back(fmt::format("Steps turn {} at step {}, {}.", change, *since, times));
  } else {
    sentences.push_back(fmt::format("Steps drift {} over the run, {}.", change, times));
  }
  return sentences;
}

}  // namespace laptime
