// What `laptime load` sends, with every default filled in. options.h makes it; see docs/load.md.
#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "laptime/base/names.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/value.h"
#include "laptime/measure/load/request_trace.h"
#include "laptime/measure/net/http.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

enum class Api : std::uint8_t {
  kCompletions,
  kChat,
  kGenerate,  ///< SGLang's own.
  kVideo,
  kSyncVideo,
  kImages,
  kImageEdits,
  kImageChat
};

constexpr bool is_text(Api api) {
  return api <= Api::kGenerate;
}

/// The benchmark whose defaults, and whose meaning of each option, a load follows. For diffusion,
/// kVllm stands for vLLM-Omni's benchmark.
enum class Benchmark : std::uint8_t { kVllm, kSglang };

template <>
inline constexpr std::array kNames<Benchmark>{"vllm", "sglang"};

/// Whether a command line that is read as vLLM's could also have come from SGLang's benchmark.
enum class CommandOrigin : std::uint8_t {
  kKnown,           ///< The command line tells which benchmark it is from.
  kEither,          ///< It could be from either.
  kEitherOnSglang,  ///< The same, if the server is SGLang's. See origin.cpp.
};

/// The serving engine, as the server's list of models names it.
enum class Engine : std::uint8_t { kOther, kVllm, kSglang };

template <>
inline constexpr std::array kNames<Engine>{"", "vllm", "sglang"};

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
constexpr std::size_t kUnboundedCount = std::numeric_limits<std::size_t>::max();
/// The length of a reply to a file's prompt, if nothing gives another.
constexpr int kFileOutputTokens = 256;

/// Sums and multiples of lengths up to this still fit in an int.
constexpr int kMaxTokens = 10'000'000;
/// The default of --num-prompts in the benchmarks of text.
constexpr std::size_t kTextRequests = 1000;
constexpr int kAllTurns = std::numeric_limits<int>::max();

// The datasets of random words in groups that share a prefix: vLLM's, and SGLang's.
constexpr std::string_view kPrefixRepetitionDataset = "prefix_repetition";
constexpr std::string_view kSharedPrefixDataset = "generated-shared-prefix";
constexpr std::string_view kReplayDataset = "replay";

/// Identifies a request. Round 0 is the warm-up.
struct RequestId {
  std::size_t round = 0;
  std::size_t index = 0;  ///< Of its conversation.
  std::size_t turn = 0;
};

/// The rate and the concurrency of one round. Without a rate, the round is a closed loop.
struct LoadLevel {
  double rate = kNoLimit;
  std::optional<int> concurrency;

  /// Returns a text such as "concurrency 8" or "2 requests/s".
  [[nodiscard]] std::string text() const;
};

/// A rate, in requests a second, that changes from the first request to the last.
struct Ramp {
  bool exponential = false;
  double from = 0;
  double to = 0;
};

/// Whether the client puts a file's prompts in the model's chat template.
enum class TemplateUse : std::uint8_t { kNever, kIfAny, kAlways };

/// What a round does once it has sent each of a file's prompts.
enum class WhenExhausted : std::uint8_t { kDraw, kCycle, kStop };

/// Random prompts fall into groups, each with a prefix of its own.
struct PrefixGroups {
  int count = 1;
  std::optional<double> zipf_alpha;  ///< Without it, all groups are the same size.
  bool sends_routing_key = false;
};

struct PromptOptions {
  Benchmark benchmark = Benchmark::kVllm;
  std::string dataset = "random";
  std::string path;
  int input_tokens = 1024;
  std::optional<int> output_tokens;
  int prefix_tokens = 0;
  double input_ratio = 0;             ///< --random-range-ratio for prompts.
  double output_ratio = 0;            ///< --random-range-ratio for replies.
  std::optional<int> context_tokens;  ///< Longer exchanges are left out.
  bool ignore_eos = false;
  bool requires_ignore_eos = false;  ///< The user asked for it, so it is never left out.
  bool in_order = false;
  WhenExhausted when_exhausted = WhenExhausted::kDraw;
  bool wants_file_lengths = false;  ///< The user asked for each line's `output_tokens`.
  TemplateUse chat_template = TemplateUse::kNever;
  Object template_arguments;
  std::uint64_t salt = 0;  ///< Changes the words of random prompts, and not their lengths.

  PrefixGroups groups;
  std::optional<int> turns;  ///< Of each random conversation, or the most of a file's.
  int first_entry = 0;       ///< A file begins here, and its earlier entries come last.
  std::shared_ptr<const RequestTrace> trace;  ///< Gives the lengths, if one is replayed.

  [[nodiscard]] bool has_prefix_groups() const {
    return dataset == kPrefixRepetitionDataset || dataset == kSharedPrefixDataset;
  }
  [[nodiscard]] bool has_random_lengths() const {
    return dataset.starts_with("random") || has_prefix_groups();
  }
  /// Whether the text of the prompts is a file's.
  [[nodiscard]] bool reads_prompts() const { return !path.empty() && !trace; }
};

/// The fields of a diffusion request, such as `width`, and the weight with which they are drawn.
struct MediaShape {
  Object fields;
  double weight = 1;
};

struct MediaOptions {
  std::string task;
  std::vector<MediaShape> shapes;
  std::optional<std::uint32_t> mix_seed;
  bool has_negative_prompt = false;
  std::optional<int> warmup_steps;
  std::string input_image;
  std::optional<Nanos> poll_interval;
  std::string save_folder;
  std::optional<double> slo_scale;
};

/// The SLO. A request meets it if it succeeds within each of these limits.
struct LatencyLimits {
  std::optional<Nanos> ttft;
  std::optional<Nanos> tpot;
  std::optional<Nanos> e2el;
};

enum class SearchFor : std::uint8_t { kNothing, kConcurrency, kRate };

/// Where the server's Prometheus metrics are read. It is on the server's own host.
struct MetricsSource {
  HttpServer server;
  std::string path;
  bool is_required = false;  ///< The user named it.
};

struct LoadPlan {
  HttpServer server;
  std::optional<MetricsSource> metrics;
  std::optional<int> threads;
  Secrets secrets;
  Api api = Api::kCompletions;
  bool prefers_native_api = false;  ///< Use SGLang's own API, if the server has it.
  bool is_api_given = false;        ///< Else conversations are sent as chat.
  Engine engine = Engine::kOther;
  CommandOrigin origin = CommandOrigin::kKnown;
  std::string backend;
  std::string endpoint;
  std::string query;  ///< What followed the endpoint, with its "?". It may hold a key.
  std::string model;
  std::string served_model;  ///< The model's name in requests.
  Object sampling;           ///< From options such as --temperature.
  Object extra_body;         ///< The user's fields, which override all others.
  std::optional<std::string> request_id_prefix;
  PromptOptions prompts;
  MediaOptions media;

  std::vector<LoadLevel> levels;
  double burstiness = 1;
  std::optional<Ramp> ramp;
  bool is_self_timed = false;  ///< Requests arrive as in the prompts' trace.
  std::optional<Nanos> think_time;
  std::optional<int> count;
  std::optional<Nanos> duration;
  int warmups = 0;
  std::optional<std::uint64_t> seed;
  LatencyLimits limits;
  SearchFor search = SearchFor::kNothing;
  double attainment = 0.99;  ///< The share of requests that must meet the SLO.

  Nanos timeout = 15min;
  Nanos stall = 60s;
  std::optional<std::uint64_t> max_bytes;
  Nanos ready_timeout{};
  bool profile = false;
  Object profile_fields;       ///< SGLang's options for its profiler.
  std::string profile_folder;  ///< Where the server writes its traces, if that is known.
  bool flushes_cache = false;
  Nanos flush_timeout = 60s;
  bool may_salt_cache = true;
  std::string cache_salt;  ///< Unique to this command. Empty if requests have none.
  std::vector<std::string> refused_fields;  ///< Default fields that the server does not take.

  bool keeps_text = false;
  std::vector<double> percentiles{95, 99};
  std::string label;
  Variables metadata;

  [[nodiscard]] Benchmark benchmark() const { return prompts.benchmark; }
  /// Returns the seed of lengths, arrivals and a file's order.
  [[nodiscard]] std::uint64_t seed_or_default() const;
  /// Whether the same command, run again, sends the same prompts.
  [[nodiscard]] bool repeats_prompts() const { return seed || prompts.reads_prompts(); }
  [[nodiscard]] bool has_slo() const {
    return limits.ttft || limits.tpot || limits.e2el || media.slo_scale;
  }
  /// Whether the load has several levels: a list of them, or a search.
  [[nodiscard]] bool has_several_levels() const {
    return levels.size() > 1 || search != SearchFor::kNothing;
  }
  /// Returns how many conversations begin at `level`.
  [[nodiscard]] std::size_t count_at(const LoadLevel& level) const;
};

/// Chooses by the names that vLLM's, SGLang's and vLLM-Omni's benchmarks use, of which any may be
/// empty. Throws for names that are unknown, or that do not go together.
Api choose_api(const std::string& backend, const std::string& endpoint, const std::string& task);
/// Returns "t2v" for SGLang's "text-to-video", and so on. Any other name stays as it is.
std::string short_task_name(const std::string& task);
std::string default_endpoint(Api api);

}  // namespace laptime
