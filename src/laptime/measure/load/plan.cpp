#include "laptime/measure/load/plan.h"

#include <fmt/format.h>

#include <array>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// The default seed of SGLang's benchmark. vLLM's is 0.
constexpr std::uint64_t kSglangSeed = 42;

// The default of --num-prompts in the benchmarks of diffusion.
constexpr std::size_t kMediaRequests = 10;
// With several levels, each gets enough requests to reach a steady state and no more: some for each
// user of a closed loop, or half a minute of an open loop's arrivals.
constexpr double kRequestsPerUser = 10;
constexpr int kUsersWithoutLimit = 10;
constexpr double kSecondsPerRate = 30;
constexpr double kMinLevelRequests = 10;
// A round's arrival times are made beforehand, and must fit in memory.
constexpr double kMaxLevelRequests = 1e7;
constexpr double kMaxTimedRequests = 1e8;

// In the order of Api.
constexpr std::array kEndpoints{
    "/v1/completions", "/v1/chat/completions",   "/generate",        "/v1/videos",
    "/v1/videos/sync", "/v1/images/generations", "/v1/images/edits", "/v1/chat/completions"};

/// Returns the API of an endpoint. The path may have a prefix, and need not have the "/v1".
std::optional<Api> api_at(const std::string& path) {
  if (path == "/generate") return Api::kGenerate;
  // Backwards, so that "/chat/completions" is tried before "/completions". The last endpoint is
  // left out, since it is kChat's too.
  for (std::size_t i = kEndpoints.size() - 1; i-- > 0;) {
    std::string_view ending = kEndpoints.at(i);
    if (consume(ending, "/v1") && fmt::format("/{}", path).ends_with(ending)) {
      return static_cast<Api>(i);
    }
  }
  return std::nullopt;
}

/// Returns the rate over the whole ramp. It rises from request to request, so its slow part takes
/// longest and weighs most.
double mean_rate(const Ramp& ramp) {
  if (ramp.from == ramp.to) return ramp.to;
  const double growth = std::log(ramp.to / ramp.from);
  if (ramp.exponential) return growth / (1 / ramp.from - 1 / ramp.to);
  return (ramp.to - ramp.from) / growth;
}

Api api_named(const std::string& backend) {
  const std::map<std::string, Api> names{{"openai", Api::kCompletions},
                                         {"vllm", Api::kCompletions},
                                         {"sglang", Api::kCompletions},
                                         {"sglang-native", Api::kCompletions},
                                         {"sglang-oai", Api::kCompletions},
                                         {"llama.cpp", Api::kCompletions},
                                         {"lmdeploy", Api::kCompletions},
                                         {"lmdeploy-chat", Api::kChat},
                                         {"openai-chat", Api::kChat},
                                         {"vllm-chat", Api::kChat},
                                         {"sglang-oai-chat", Api::kChat},
                                         {"vllm-omni", Api::kImageChat},
                                         {"video", Api::kVideo},
                                         {"video-sync", Api::kSyncVideo},
                                         {"images", Api::kImages},
                                         {"chat", Api::kChat}};
  if (names.contains(backend)) return names.at(backend);
  if (const std::optional<Api> api = api_at(backend)) return *api;
  throw Error("--backend: '" + backend +
              "' is not one of openai, openai-chat, vllm, vllm-chat, sglang, sglang-oai, "
              "sglang-oai-chat, lmdeploy, lmdeploy-chat, video, video-sync, images and vllm-omni, "
              "nor the path of one; for text, use the server's OpenAI API");
}

}  // namespace

std::string LoadLevel::text() const {
  std::vector<std::string> parts;
  if (rate != kNoLimit) parts.push_back(format_number(rate) + " requests/s");
  if (concurrency) parts.push_back(fmt::format("concurrency {}", *concurrency));
  if (parts.empty()) return "all at once";
  return join(parts, ", ");
}

std::uint64_t LoadPlan::seed_or_default() const {
  return seed.value_or(benchmark() == Benchmark::kSglang ? kSglangSeed : 0);
}

std::size_t LoadPlan::count_at(const LoadLevel& level) const {
  if (is_self_timed) {
    const RequestTrace& trace = *prompts.trace;
    const auto is_in_time = [&](const TracedRequest& request) {
      return !duration || level.rate == kNoLimit ||
             to_double(request.time) * trace.rate() / level.rate <= to_double(*duration);
    };
    return static_cast<std::size_t>(std::ranges::count_if(trace.requests, is_in_time));
  }
  if (count) return static_cast<std::size_t>(*count);
  if (duration && level.rate == kNoLimit) return kUnboundedCount;
  if (duration) {
    double rate = level.rate;
    if (ramp) rate = mean_rate(*ramp);
    return static_cast<std::size_t>(
        std::clamp(rate * to_double(*duration) / 1e9, 1.0, kMaxTimedRequests));
  }
  if (!has_several_levels()) return is_text(api) ? kTextRequests : kMediaRequests;
  double wanted = kSecondsPerRate * level.rate;
  if (level.rate == kNoLimit) {
    wanted = kRequestsPerUser * level.concurrency.value_or(kUsersWithoutLimit);
  }
  return static_cast<std::size_t>(std::clamp(wanted, kMinLevelRequests, kMaxLevelRequests));
}

Api choose_api(const std::string& backend, const std::string& endpoint, const std::string& task) {
  constexpr std::array kTasks{"", "t2v", "i2v", "ti2v", "t2i", "i2i", "ti2i"};
  if (std::ranges::count(kTasks, task) == 0) {
    throw Error("--task: '" + task + "' is not one of t2v, i2v, ti2v, t2i, i2i and ti2i");
  }
  const bool of_video = task.ends_with('v');
  const Api named = api_named(backend.empty() ? "openai" : lower_case(backend));
  Api api = api_at(endpoint).value_or(named);
  if (api == Api::kChat && (named == Api::kImageChat || !task.empty())) api = Api::kImageChat;
  if (api == Api::kCompletions && !task.empty()) api = of_video ? Api::kVideo : Api::kImages;
  if (api == Api::kImages && task.ends_with("i2i")) api = Api::kImageEdits;
  if (!task.empty() && api != Api::kImageChat &&
      of_video != (api == Api::kVideo || api == Api::kSyncVideo)) {
    throw Error("--task " + task + " does not go with " + default_endpoint(api));
  }
  return api;
}

std::string short_task_name(const std::string& task) {
  const std::map<std::string, std::string> names{{"text-to-video", "t2v"},
                                                 {"image-to-video", "i2v"},
                                                 {"text-to-image", "t2i"},
                                                 {"image-to-image", "i2i"}};
  return names.contains(task) ? names.at(task) : task;
}

std::string default_endpoint(Api api) {
  return kEndpoints.at(static_cast<std::size_t>(api));
}

}  // namespace laptime
