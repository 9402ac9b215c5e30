// The results of vLLM-Omni's benchmarks, alone or as its nightly runs wrap them.
#include <re2/re2.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

void add_parameters(const Value& document, Run& result) {
  static const RE2 of_the_test("name|baseline|skip.*|negative_prompt");
  const Value& server = at(document, "server_params");
  for (const Value* parameters : {&at(document, "benchmark_params"), &at(server, "serve_args")}) {
    for (const auto& [key, value] : members_of(*parameters)) {
      if (!RE2::FullMatch(key, of_the_test)) {
        set_fact(result.facts, key, redact(key, text_of(value)));
      }
    }
  }
  if (const auto mix = result.facts.find("random-request-config"); mix != result.facts.end()) {
    mix->second.role = FactRole::kShape;
  }
  if (const auto warmups = at(document, {"benchmark_params", "warmup-requests"}).number()) {
    result.warmed_up = *warmups > 0;
  }
  if (at(server, "serve_args").as<Object>() == nullptr) return;
  result.knows_settings = true;
  if (!result.facts.contains("step_cache")) set_fact(result.facts, "step_cache", "none");
  if (!devices_in(result.facts) && !result.facts.contains("use-hsdp")) {
    set_fact(result.facts, "devices", "1");
  }
  set_fact(result.facts, "engine", text_of(at(document, "backend")));
}

// Methods are in seconds. Keys in milliseconds enclose them, or are queueing; `laptime load` has
// those in seconds too.
void add_stage_means(const Value& means, Run& result) {
  for (const auto& [key, value] : members_of(means)) {
    if (!(value.number() > 0)) continue;
    const std::string method = key.substr(key.find('.') + 1);
    if (key.ends_with("_ms") || RE2::FullMatch(key, R"(queue_wait|stage_\d+_gen)")) {
      result.others.push_back({key, {*value.number()}});
    } else if (method != "forward") {
      result.stages.push_back({method, {*value.number()}});
    }
  }
}

void choose_media_headline(Run& result) {
  // One at a time gives a product of 1, less the gaps between requests.
  constexpr double kSeveralInFlight = 1.2;
  const double in_flight =
      result.value(Metric::kItems).value_or(0) * result.value(Metric::kTime).value_or(0);
  const bool are_several = in_flight > kSeveralInFlight;
  result.headline = are_several || !result.value(Metric::kTime) ? Metric::kItems : Metric::kTime;
  if (are_several && !result.facts.contains("concurrency")) {
    result.doubts.push_back(
        {"load", Severity::kInfo, "had about " + format_number(in_flight) + " requests at a time"});
  }
}

}  // namespace

void add_media(const Value& document, Run& result) {
  // A reply's length is the model's choice, as with tokens; frames and pixels are asked for.
  constexpr double kSpeechTolerance = 0.1;
  constexpr double kPictureTolerance = 0.01;
  std::vector<std::string> kinds;
  const auto add = [&](const char* kind, const char* name, double each, double tolerance) {
    if (!(each > 0)) return;
    result.facts[name] = {FactRole::kShape, text_of(std::round(each * 100) / 100), each, tolerance};
    if (std::ranges::count(kinds, kind) == 0) kinds.emplace_back(kind);
  };
  if (!(result.completed > 0)) return;
  const auto number = [&](const char* key) { return at(document, key).number().value_or(0); };
  add("video", "frames", number("total_video_frames") / *result.completed, kPictureTolerance);
  if (kinds.empty()) {
    add("video", "video_seconds", number("total_video_duration_s") / *result.completed,
        kPictureTolerance);
  }
  add("images", "outputs", number("total_images") / *result.completed, kPictureTolerance);
  add("images", "pixels", number("average_pixels_per_image"), kPictureTolerance);
  add("audio", "audio_seconds", number("total_audio_duration_s") / *result.completed,
      kSpeechTolerance);
  if (kinds.empty()) return;
  result.format = "vllm-omni";
  result.facts["output"] = {FactRole::kWorkload, join(kinds, " and ")};
  result.set(Metric::kMemory, at(document, "mean_peak_memory_mb").number(), 1 << 20);
  add_stage_means(at(document, "stage_durations_mean"), result);
  if (result.value(Metric::kTokens)) return;
  result.figures.erase(Metric::kTotalTokens);  // those of the prompts
  result.facts.erase("input_tokens");          // which cost little beside what is made
  choose_media_headline(result);
}

std::optional<Run> read_diffusion_serving(const Value& document) {
  const Value& own = at(document, "result").is_null() ? document : at(document, "result");
  if (!at(own, "completed_requests").number()) return std::nullopt;
  Run result{.name = text_of(at(document, "test_name")),
             .format = "vllm-omni",
             .item = "request",
             .completed = at(own, "completed_requests").number(),
             .failed = at(own, "failed_requests").number(),
             .duration = at(own, "duration").number(),
             .serves = true};
  if (result.name.starts_with("test_")) result.name.erase(0, 5);
  if (result.name.empty()) result.name = text_of(at(document, "label"));
  result.set(Metric::kTime, at(own, "latency_mean").number());
  result.set(Metric::kMedianTime, at(own, "latency_median").number());
  result.set(Metric::kP95Time, at(own, "latency_p95").number());
  result.set(Metric::kP99Time, at(own, "latency_p99").number());
  result.set(Metric::kItems, at(own, "throughput_qps").number());
  result.set(Metric::kMemory, at(own, "peak_memory_mb_max").number(), 1 << 20);
  add_stage_means(at(own, "stage_durations_mean"), result);
  for (const char* key : {"model", "dataset", "task"}) {
    set_fact(result.facts, key, text_of(at(own, key)));
  }
  add_parameters(document, result);
  choose_media_headline(result);
  return result;
}

}  // namespace laptime
