// Reads the JSON of vLLM-Omni's diffusion benchmarks, alone or as its nightly tests wrap it, and
// the keys for video, images and audio that its `bench serve` adds to vLLM's.
#include <re2/re2.h>

#include <cmath>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// The length of speech is the model's choice, as with tokens. Frames and pixels are asked for.
constexpr double kSpeechTolerance = 0.1;
constexpr double kPictureTolerance = 0.01;
// Throughput times latency is the number of requests in flight. One at a time gives 1, less the
// gaps between requests, so clearly more than that means several.
constexpr double kMaxInFlightOfOneAtATime = 1.2;

void add_parameter_facts(const Value& parameters, Run& result) {
  static const RE2 no_fact("name|baseline|skip.*|negative_prompt");
  for (const auto& [key, value] : members_of(parameters)) {
    if (!RE2::FullMatch(key, no_fact)) set_fact(result.facts, key, redact(key, text_of(value)));
  }
}

/// Adds the settings of the benchmark and of the server, which only the nightly tests save.
void add_test_parameters(const Value& document, Run& result) {
  const Value& serve_arguments = at(document, {"server_params", "serve_args"});
  add_parameter_facts(at(document, "benchmark_params"), result);
  add_parameter_facts(serve_arguments, result);
  if (const auto mix = result.facts.find("random-request-config"); mix != result.facts.end()) {
    mix->second.role = FactRole::kShape;
  }
  if (const auto warmups = at(document, {"benchmark_params", "warmup-requests"}).number()) {
    result.warmed_up = *warmups > 0;
  }
  if (serve_arguments.as<Object>() == nullptr) return;
  result.knows_settings = true;
  if (!result.facts.contains("step_cache")) set_fact(result.facts, "step_cache", "none");
  if (!devices_in(result.facts) && !result.facts.contains("use-hsdp")) {
    set_fact(result.facts, "devices", "1");
  }
  set_fact(result.facts, "engine", text_of(at(document, "backend")));
}

/// The pipeline's methods are the stages, and are in seconds. Keys in milliseconds enclose them, or
/// are queueing; `laptime load` has those in seconds too.
void add_stage_means(const Value& means, Run& result) {
  static const RE2 no_method(R"(queue_wait|stage_\d+_gen)");
  for (const auto& [key, value] : members_of(means)) {
    const double time = value.number().value_or(0);
    if (!(time > 0)) continue;
    const std::string method = key.substr(key.find('.') + 1);
    if (key.ends_with("_ms") || RE2::FullMatch(key, no_method)) {
      result.others.push_back({key, {time}});
    } else if (method != "forward") {  // which encloses the others
      result.stages.push_back({method, {time}});
    }
  }
}

/// Requests that ran one at a time are ranked by their latency, and others by their throughput.
void choose_media_headline(Run& result) {
  const std::optional<double> latency = result.value(Metric::kTime);
  const double in_flight = result.value(Metric::kItems).value_or(0) * latency.value_or(0);
  const bool are_several = in_flight > kMaxInFlightOfOneAtATime;
  result.headline = latency && !are_several ? Metric::kTime : Metric::kItems;
  if (are_several && !result.facts.contains("concurrency")) {
    result.doubts.push_back(
        {"load", Severity::kInfo, "had about " + format_number(in_flight) + " requests at a time"});
  }
}

/// Sets a fact of the shape, and returns true, if `amount` is above 0.
bool set_media_size(Run& result, const char* name, double amount, double tolerance) {
  if (!(amount > 0)) return false;
  const double two_decimals = std::round(amount * 100) / 100;
  result.facts[name] = {FactRole::kShape, text_of(two_decimals), amount, tolerance};
  return true;
}

/// Sets the size of what each request made, and returns the kinds of media among that.
std::vector<std::string> add_media_sizes(const Value& document, double requests, Run& result) {
  const auto stated = [&](const char* key) { return at(document, key).number().value_or(0); };
  const double frames = stated("total_video_frames") / requests;
  const double video_seconds = stated("total_video_duration_s") / requests;
  const double images = stated("total_images") / requests;
  const double pixels = stated("average_pixels_per_image");
  const double audio_seconds = stated("total_audio_duration_s") / requests;

  std::vector<std::string> kinds;
  if (set_media_size(result, "frames", frames, kPictureTolerance) ||
      set_media_size(result, "video_seconds", video_seconds, kPictureTolerance)) {
    kinds.emplace_back("video");
  }
  const bool has_count = set_media_size(result, "outputs", images, kPictureTolerance);
  const bool has_pixels = set_media_size(result, "pixels", pixels, kPictureTolerance);
  if (has_count || has_pixels) kinds.emplace_back("images");
  if (set_media_size(result, "audio_seconds", audio_seconds, kSpeechTolerance)) {
    kinds.emplace_back("audio");
  }
  return kinds;
}

/// A nightly test keeps the benchmark's own keys under "result".
const Value& benchmark_keys(const Value& document) {
  return first_present({at(document, "result"), document});
}

std::vector<Run> read_diffusion_serving(const Value& document) {
  if (!at(benchmark_keys(document), "completed_requests").number()) return {};
  Run result = diffusion_result(document);
  add_load_keys(document, result);
  return {std::move(result)};
}

}  // namespace

void add_media(const Value& document, Run& result) {
  const double requests = result.completed.value_or(0);
  if (!(requests > 0)) return;
  const std::vector<std::string> kinds = add_media_sizes(document, requests, result);
  if (kinds.empty()) return;
  result.format = "vllm-omni";
  result.facts["output"] = {FactRole::kWorkload, join(kinds, " and ")};
  result.set(Metric::kMemory, at(document, "mean_peak_memory_mb").number(), logs::kMibUnit);
  add_stage_means(at(document, "stage_durations_mean"), result);
  if (result.value(Metric::kTokens)) return;
  // The only tokens are those of the prompts, which cost little beside what is made.
  result.figures.erase(Metric::kTotalTokens);
  result.facts.erase("input_tokens");
  choose_media_headline(result);
}

Run diffusion_result(const Value& document) {
  const Value& keys = benchmark_keys(document);
  Run result{.name = text_of(at(document, "test_name")),
             .format = "vllm-omni",
             .item = "request",
             .completed = at(keys, "completed_requests").number(),
             .failed = at(keys, "failed_requests").number(),
             .duration = at(keys, "duration").number(),
             .serves = true};
  if (result.name.starts_with("test_")) result.name.erase(0, 5);
  if (result.name.empty()) result.name = text_of(at(document, "label"));
  result.set(Metric::kTime, at(keys, "latency_mean").number());
  result.set(Metric::kMedianTime, at(keys, "latency_median").number());
  result.set(Metric::kP95Time, at(keys, "latency_p95").number());
  result.set(Metric::kP99Time, at(keys, "latency_p99").number());
  result.set(Metric::kItems, at(keys, "throughput_qps").number());
  result.set(Metric::kMemory, at(keys, "peak_memory_mb_max").number(), logs::kMibUnit);
  add_stage_means(at(keys, "stage_durations_mean"), result);
  for (const char* key : {"model", "dataset", "task"}) {
    set_fact(result.facts, key, text_of(at(keys, key)));
  }
  add_test_parameters(document, result);
  choose_media_headline(result);
  return result;
}

ResultFormat diffusion_serving_format() {
  return {
      .opening_pattern = R"re("(completed_requests|throughput_qps|benchmark_params)"\s*:)re",
      .read_json = read_diffusion_serving,
  };
}

}  // namespace laptime
