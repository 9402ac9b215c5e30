#include "laptime/measure/load/plan.h"

#include <fmt/format.h>

#include <array>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr std::uint64_t kSglangSeed = 42;

// In the order of Api.
constexpr std::array kEndpoints{
    "/v1/completions", "/v1/chat/completions",   "/generate",        "/v1/videos",
    "/v1/videos/sync", "/v1/images/generations", "/v1/images/edits", "/v1/chat/completions"};

/// A path may have a prefix, and need not have the "/v1".
std::optional<Api> api_at(const std::string& path) {
  if (path == "/generate") return Api::kGenerate;
  for (std::size_t i = kEndpoints.size() - 1; i-- > 0;) {
    std::string_view ending = kEndpoints.at(i);
    if (consume(ending, "/v1") && fmt::format("/{}", path).ends_with(ending)) {
      return static_cast<Api>(i);
    }
  }
  return std::nullopt;
}

/// A ramp rises from request to request, so its slow part takes longest.
double mean_rate(const Ramp& ramp) {
  if (ramp.from == ramp.to) return ramp.to;
  const double growth = std::log(ramp.to / ramp.from);
  return ramp.exponential ? growth / (1 / ramp.from - 1 / ramp.to) : (ramp.to - ramp.from) / growth;
}

Api api_named(const std::string& backend) {
  const std::map<std::string, Api> names{{"openai", Api::kCompletions},
                                         {"vllm", Api::kCompletions},
                                         {"sglang", Api::kCompletions},
                                         {"sglang-native", Api::kCompletions},
                                         {"sglang-oai", Api::kCompletions},
                                         {"llama.cpp", Api::kCompletions},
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
              "sglang-oai-chat, video, video-sync, images and vllm-omni, nor the path of one");
}

}  // namespace

std::string LoadLevel::text() const {
  const std::string cap = concurrency ? fmt::format("concurrency {}", *concurrency) : "";
  if (rate == kNoLimit) return concurrency ? cap : "all at once";
  return format_number(rate) + " requests/s" + (concurrency ? ", " + cap : "");
}

std::uint64_t LoadPlan::seed_or_default() const {
  return seed.value_or(benchmark() == Benchmark::kSglang ? kSglangSeed : 0);
}

std::size_t LoadPlan::count_at(const LoadLevel& level) const {
  if (count) return static_cast<std::size_t>(*count);
  if (duration && level.rate == kNoLimit) return kUnboundedCount;
  if (duration) {
    return static_cast<std::size_t>(
        std::clamp((ramp ? mean_rate(*ramp) : level.rate) * to_double(*duration) / 1e9, 1.0, 1e8));
  }
  if (levels.size() == 1 && search == SearchFor::kNothing) return is_text(api) ? 1000 : 10;
  // Ten for each user, or half a minute of arrivals.
  const double wanted =
      level.rate == kNoLimit ? 10.0 * level.concurrency.value_or(10) : 30 * level.rate;
  return static_cast<std::size_t>(std::clamp(wanted, 10.0, 1e7));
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
    throw Error("--task " + task + " does not go with " + usual_endpoint(api));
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

std::string usual_endpoint(Api api) {
  return kEndpoints.at(static_cast<std::size_t>(api));
}

}  // namespace laptime
