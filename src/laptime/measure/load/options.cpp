#include "laptime/measure/load/options.h"

#include <fmt/format.h>

#include <filesystem>
#include <random>

#include "laptime/base/check.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/media_plan.h"
#include "laptime/measure/load/origin.h"
#include "laptime/measure/load/shapes.h"
#include "laptime/measure/load/text_plan.h"
#include "laptime/measure/load/traffic_plan.h"

namespace laptime {
namespace {

// Each benchmark's default for --port.
constexpr int kVllmPort = 8000;
constexpr int kOmniPort = 8091;
constexpr int kSglangPort = 30000;
constexpr int kLmdeployPort = 23333;

/// Returns a salt that gives each point, repeat and warm-up of a sweep other words, since one
/// server may see them all.
std::uint64_t salt_of_run() {
  const Variables variables = current_variables();
  const std::filesystem::path folder = value_in(variables, "LAPTIME_RUN_DIR").value_or("");
  const std::string place = folder.parent_path().filename().string() + folder.filename().string() +
                            value_in(variables, "LAPTIME_WARMUP").value_or("");
  if (place.empty()) return 0;
  return std::hash<std::string>()(place);
}

int default_port(const LoadPlan& plan) {
  if (plan.backend.starts_with("lmdeploy")) return kLmdeployPort;
  if (plan.benchmark() == Benchmark::kSglang && plan.backend != "vllm") return kSglangPort;
  return is_text(plan.api) ? kVllmPort : kOmniPort;
}

/// Returns the first option that was given and that only diffusion has, or an empty text.
std::string_view diffusion_option(const LoadPlan& plan) {
  const MediaOptions& media = plan.media;
  if (media.has_negative_prompt) return "--enable-negative-prompt";
  if (!media.input_image.empty()) return "--input-image";
  if (media.warmup_steps) return "--warmup-num-inference-steps";
  if (!media.save_folder.empty()) return "--save-dir";
  if (find(plan.sampling, "guidance_scale") != nullptr) return "--guidance-scale";
  return "";
}

void resolve_api(const LoadArguments& given, LoadPlan& plan) {
  plan.media.task = short_task_name(plan.media.task);
  plan.is_api_given = !plan.backend.empty() || !plan.endpoint.empty();
  plan.api = choose_api(plan.backend, plan.endpoint, plan.media.task);
  if (is_text(plan.api)) {
    if (!given.shape.empty() || !plan.media.shapes.empty() || given.slo) {
      throw Error("shapes and --slo are for diffusion; add --task t2v or --task t2i");
    }
    if (const std::string_view option = diffusion_option(plan); !option.empty()) {
      throw Error(fmt::format("{} is for diffusion; add --task", option));
    }
    if (plan.backend.empty()) {
      plan.backend = plan.benchmark() == Benchmark::kSglang ? "sglang" : "openai";
    }
    // SGLang's own API would drop fields that are meant for OpenAI's.
    plan.prefers_native_api = (plan.backend == "sglang" || plan.backend == "sglang-native") &&
                              plan.benchmark() == Benchmark::kSglang && plan.endpoint.empty() &&
                              !given.has_openai_fields &&
                              find(plan.sampling, "logprobs") == nullptr;
  }
  if (plan.endpoint.empty()) plan.endpoint = default_endpoint(plan.api);
  if (plan.backend.empty()) plan.backend = plan.endpoint.substr(1);
}

/// Sets the URL, the key and the certificates, and collects the secrets that no output may show.
void resolve_server(const LoadArguments& given, LoadPlan& plan) {
  HttpServer& server = plan.server;
  if (server.url.empty() && given.host.empty()) {
    throw Error("load needs a server, and assumes none: give --base-url URL, or --host");
  }
  if (server.url.empty()) {
    std::string host = given.host;
    if (contains(host, ":") && !host.starts_with('[')) host = "[" + host + "]";  // IPv6
    server.url = parse_base_url("http://" + host + ":" +
                                std::to_string(given.port.value_or(default_port(plan))));
  }
  server.direct = server.is_loopback();
  const Variables variables = current_variables();
  const std::string key(
      trim(value_in(variables, given.key_variable.value_or("OPENAI_API_KEY")).value_or("")));
  if (given.key_variable && key.empty()) {
    throw Error("--api-key-env: that variable is not set; give its name, and not the key");
  }
  if (key.find_first_of("\r\n") != std::string::npos) throw Error("the key has a line break in it");
  bool authorised = false;
  for (const std::string& header : server.headers) {
    const std::string name = header.substr(0, header.find(':'));
    authorised = authorised || lower_case(name) == "authorization";
  }
  if (!key.empty() && !authorised) server.headers.push_back("Authorization: Bearer " + key);
  plan.secrets.add(variables);
  plan.secrets.add(Variables{{"API_KEY", key}});
  plan.secrets.add_text(server.url + plan.endpoint + plan.query);
  if (server.ca_file.empty()) {
    server.ca_file = value_in(variables, "SSL_CERT_FILE")
                         .value_or(value_in(variables, "CURL_CA_BUNDLE").value_or(""));
  }
}

/// The key and the other headers go only to the server's own port.
MetricsSource metrics_source(const std::string& url, const HttpServer& server) {
  if (url.empty()) return {server, "/metrics"};
  const UrlParts own = split_url(server.url);
  UrlParts parts{own.origin, own.host, url};
  if (!url.starts_with('/')) parts = split_url(url);
  if (parts.host != own.host) {
    throw Error("--metrics-url must be a path, or a URL on the server's own host, " + own.host);
  }
  MetricsSource source{server, parts.path.empty() ? "/metrics" : parts.path, true};
  source.server.url = parts.origin;
  if (parts.origin != own.origin) source.server.headers.clear();
  return source;
}

void resolve_dataset_name(const LoadArguments& given, PromptOptions& prompts) {
  prompts.dataset = lower_case(given.dataset);
  if (!given.replay.path.empty()) {
    if (!prompts.dataset.empty() || !prompts.path.empty()) {
      throw Error("--replay gives the prompts, so it goes with no dataset");
    }
    prompts.dataset = kReplayDataset;
    prompts.path = given.replay.path;
  }
  if (prompts.dataset.empty() && prompts.path.empty()) prompts.dataset = given.implied_dataset;
  if (given.replay.changes_speed() && !is_trace_dataset(prompts.dataset)) {
    throw Error("a speed needs a trace; give one with --replay");
  }
}

void resolve_ramp(const Ramp& ramp, LoadPlan& plan) {
  if (ramp.from <= 0 || ramp.to <= 0) {
    throw Error("a ramp needs --ramp-up-start-rps and --ramp-up-end-rps, both above 0");
  }
  if (plan.levels.size() > 1 || plan.levels[0].rate != kNoLimit ||
      plan.search != SearchFor::kNothing) {
    throw Error("a ramp goes with no other rate, sweep or search");
  }
  plan.levels[0].rate = ramp.to;
}

/// Makes a level of each rate with each concurrency.
void resolve_levels(const LoadArguments& given, LoadPlan& plan) {
  for (const double rate : level_rates(given, plan)) {
    for (const std::optional<int> concurrency : given.concurrencies) {
      plan.levels.push_back({rate, concurrency});
    }
  }
  CHECK(!plan.levels.empty());
  LoadLevel& first = plan.levels[0];
  if (plan.ramp) resolve_ramp(*plan.ramp, plan);
  if (plan.search != SearchFor::kNothing && !plan.has_slo()) {
    throw Error("--search needs an SLO: --goodput, or --slo");
  }
  if (plan.search != SearchFor::kNothing && plan.levels.size() > 1) {
    throw Error("--search starts from one level, and not from a list");
  }
  if (plan.search == SearchFor::kRate && first.rate == kNoLimit) first.rate = 1;
  for (LoadLevel& level : plan.levels) {
    // The diffusion benchmarks send one at a time even at a rate. A search for the rate does not.
    if (!level.concurrency && !is_text(plan.api) && plan.search != SearchFor::kRate) {
      level.concurrency = 1;
    }
    if (level.concurrency || level.rate != kNoLimit) continue;
    if (plan.search == SearchFor::kConcurrency) level.concurrency = 1;
    if (!level.concurrency && plan.duration && !plan.count) {
      throw Error("--duration needs --max-concurrency or --request-rate");
    }
  }
}

}  // namespace

LoadPlan make_load_plan(const LoadArguments& given, const std::vector<std::string>& words,
                        Warnings& warnings) {
  LoadPlan plan = given.plan;
  resolve_dataset_name(given, plan.prompts);
  if (plan.media.task.empty() && preset_shapes(given.dataset)) plan.media.task = "t2v";
  if (const std::size_t mark = plan.endpoint.find_first_of("?#"); mark != std::string::npos) {
    plan.query = plan.endpoint.substr(mark);
    plan.endpoint.erase(mark);
  }
  resolve_benchmark(given.like, words, plan);
  resolve_api(given, plan);
  if (plan.served_model.empty()) plan.served_model = plan.model;
  if (plan.model.empty()) plan.model = plan.served_model;
  resolve_server(given, plan);
  plan.secrets.add(words);
  // SGLang's scripts often give these always, and --profile only sometimes.
  if (!plan.profile && (!plan.profile_folder.empty() || !plan.profile_fields.empty())) {
    warnings.push_back({"not-profiled", "the profiler's options did nothing without --profile"});
  }
  if (given.reads_metrics && is_text(plan.api)) {
    plan.metrics = metrics_source(given.metrics_url, plan.server);
  }
  if (is_text(plan.api)) {
    resolve_text_plan(given, plan, warnings);
  } else {
    resolve_media_plan(given, plan, warnings);
  }
  if (plan.seed) {
    plan.prompts.salt = salt_of_run();
  } else {
    // The server's cache would remember the words of the previous command.
    plan.prompts.salt = std::random_device()();
  }
  resolve_levels(given, plan);
  return plan;
}

}  // namespace laptime
