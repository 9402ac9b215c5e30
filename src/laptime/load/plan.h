// What `laptime load` is asked to do. See docs/load.md.
#pragma once

#include <limits>
#include <optional>
#include "laptime/machine/variables.h"
#include "laptime/net/http.h"
#include "laptime/report/value.h"
#include "laptime/secrets/redact.h"

namespace laptime {

enum class Api : std::uint8_t {
  kCompletions,
  kChat,
  kVideo,
  kSyncVideo,
  kImages,
  kImageEdits,
  kImageChat
};

constexpr bool is_text(Api api) {
  return api <= Api::kChat;
}

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// How hard the server is pressed. Without a rate it is a closed loop.
struct LoadLevel {
  double rate = kNoLimit;
  std::optional<int> concurrency;

  /// "concurrency 8", "2 requests/s"
  [[nodiscard]] std::string text() const;
};

struct Ramp {
  bool exponential = false;
  double from = 0;
  double to = 0;
};

struct PromptOptions {
  std::string dataset = "random";
  std::string path;
  int input_tokens = 1024;
  std::optional<int> output_tokens;
  int prefix_tokens = 0;
  double range_ratio = 0;
  bool ignore_eos = false;
  bool in_order = false;
  std::uint64_t salt = 0;  ///< It changes the words of random prompts, and not their lengths.
};

/// Fields of a diffusion request, such as `width`, and how often it is drawn.
struct MediaShape {
  Object fields;
  double weight = 1;
};

struct MediaOptions {
  std::string task;
  std::vector<MediaShape> shapes;
  std::optional<int> warmup_steps;
  std::string input_image;
  std::optional<Nanos> poll_interval;
  std::string save_folder;
  std::optional<double> slo_scale;
};

/// A request is good if it succeeded within each of these.
struct LatencyLimits {
  std::optional<Nanos> ttft;
  std::optional<Nanos> tpot;
  std::optional<Nanos> e2el;
};

enum class SearchFor : std::uint8_t { kNothing, kConcurrency, kRate };

struct LoadPlan {
  HttpServer server;
  Secrets secrets;
  Api api = Api::kCompletions;
  std::string backend;
  std::string endpoint;
  std::string query;  ///< What followed the endpoint, with its "?". It may hold a key.
  std::string model;
  std::string served_model;  ///< What requests call it.
  Object extra_body;
  PromptOptions prompts;
  MediaOptions media;

  std::vector<LoadLevel> levels;
  double burstiness = 1;
  std::optional<Ramp> ramp;
  std::optional<int> count;
  std::optional<Nanos> duration;
  int warmups = 0;
  std::optional<std::uint64_t> seed;
  LatencyLimits limits;
  SearchFor search = SearchFor::kNothing;
  double attainment = 0.99;

  Nanos timeout = 15min;
  Nanos stall = 60s;
  std::optional<std::uint64_t> most_bytes;
  Nanos ready_patience{};
  bool profile = false;

  bool keeps_text = false;
  std::vector<double> percentiles{95, 99};
  std::string label;
  Variables metadata;

  [[nodiscard]] bool has_slo() const {
    return limits.ttft || limits.tpot || limits.e2el || media.slo_scale;
  }
  /// How many requests a level gets.
  [[nodiscard]] std::size_t count_at(const LoadLevel& level) const;
};

/// From the names that vLLM's, SGLang's and vLLM-Omni's benchmarks use. Any may be empty. Throws
/// for those that are unknown, or that do not go together.
Api choose_api(const std::string& backend, const std::string& endpoint, const std::string& task);
std::string usual_endpoint(Api api);

}  // namespace laptime
