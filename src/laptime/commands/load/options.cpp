// Parses the options of `laptime load` that say where requests go, when, and how they are judged.
#include "laptime/commands/load/options.h"

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/load/values.h"
#include "laptime/measure/load/fields.h"
#include "laptime/measure/load/shapes.h"
#include "laptime/model/facts.h"

namespace laptime::cli {
namespace {

// Each thread holds a few descriptors and a stack.
constexpr int kMaxLoadThreads = 256;
// A larger limit is as good as none, and might overflow as a count of bytes.
constexpr double kMaxReplyMb = 1e9;

void add_limits(const std::string& text, LatencyLimits& limits) {
  const std::map<std::string, std::optional<Nanos>*> known{
      {"ttft", &limits.ttft}, {"tpot", &limits.tpot}, {"e2el", &limits.e2el}};
  const char separator = contains(text, ",") ? ',' : ' ';
  for (const std::string_view part : split(text, separator)) {
    const std::string name = lower_case(trim(part.substr(0, part.find(':'))));
    if (!known.contains(name) || !contains(part, ":")) {
      throw Error("'" + text + "' is not like ttft:500, tpot:50 or e2el:2000, in milliseconds");
    }
    std::string limit(part.substr(part.find(':') + 1));
    if (parse_number<double>(limit)) limit += "ms";
    *known.at(name) = parse_duration(limit);
  }
}

std::string header_line(const std::string& text) {
  const std::size_t mark = text.find_first_of("=:");
  if (mark == 0 || mark == std::string::npos || text.find_first_of("\r\n") != std::string::npos) {
    throw Error("a header is not like NAME=value");
  }
  return text.substr(0, mark) + ": " + std::string(trim(text.substr(mark + 1)));
}

double burstiness_named(const std::string& word) {
  const std::map<std::string, double> known{
      {"constant", kNoLimit}, {"poisson", 1}, {"bursty", 0.25}};
  if (!known.contains(lower_case(word))) {
    throw Error("'" + word + "' is not one of constant, poisson, bursty");
  }
  return known.at(lower_case(word));
}

Ramp& ramp_of(LoadPlan& plan) {
  if (!plan.ramp) plan.ramp.emplace();
  return *plan.ramp;
}

void declare_server_options(LoadArguments& given, std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--base-url", "URL", "The server, as in http://127.0.0.1:8000",
        [&given](auto& url) { given.plan.server.url = parse_base_url(url); }},
       {"--host", "HOST", "Or its host", [&given](auto& host) { given.host = host; }},
       {"--port", "N", "and its port", [&given](auto& n) { given.port = parse_count(n, 1); }},
       {"--backend",
        "NAME",
        "openai (the default), openai-chat, sglang, video, video-sync, images or vllm-omni",
        [&given](auto& name) { given.plan.backend = name; },
        false,
        {"openai", "openai-chat", "sglang", "sglang-oai", "sglang-oai-chat", "video", "video-sync",
         "images", "vllm-omni"}},
       {"--like",
        "NAME",
        "vllm or sglang: whose benchmark the options are from, if they do not tell",
        [&given](auto& name) {
          given.like = from_name<Benchmark>(lower_case(name));
          if (!given.like) throw Error("'" + name + "' is not one of vllm, sglang");
        },
        false,
        {"vllm", "sglang"}},
       {"--endpoint", "PATH", "The path of its requests, if not the usual one",
        [&given](auto& path) {
          given.plan.endpoint = path;
          if (!path.starts_with('/')) given.plan.endpoint.insert(0, "/");
        }},
       {"--model", "NAME", "By default, the first that the server lists",
        [&given](auto& name) { given.plan.model = name; }},
       {"--served-model-name", "NAME", "What requests call it, if not that",
        [&given](auto& name) { given.plan.served_model = name; }},
       {"--api-key-env", "NAME", "The variable that holds the key (default: OPENAI_API_KEY)",
        [&given](auto& name) { given.key_variable = name; }},
       {"--header", "NAME=VALUE", "More headers",
        [&given](auto& text) { given.plan.server.headers.push_back(header_line(text)); }, true},
       {"--extra-body", "JSON", "More fields for each request",
        [&given](auto& text) {
          set_members(given.plan.extra_body, parse_json_object(text));
          given.has_openai_fields = true;
        }},
       {"--extra-request-body", "JSON", "",
        [&given](auto& text) { set_members(given.plan.extra_body, parse_json_object(text)); }},
       {"--cacert", "FILE", "Trust these certificates",
        [&given](auto& path) { given.plan.server.ca_file = path; }},
       {"--insecure", "", "Do not check the server's certificate",
        [&given](auto&) { given.plan.server.insecure = true; }},
       {"--ready-check-timeout-sec", "TIME", "Wait this long for the server to come up",
        [&given](auto& text) { given.plan.ready_timeout = parse_duration_or_zero(text); }},
       {"--threads,--rust-worker-threads", "N",
        "The client's threads (default: as many as it needs)", [&given](auto& n) {
          given.plan.threads = parse_count(n, 1);
          if (given.plan.threads > kMaxLoadThreads) throw Error("is over 256");
        }}});
}

void declare_level_options(LoadArguments& given, std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--max-concurrency", "N,...", "At most N requests at once; a list is a sweep",
        [&given](auto& list) {
          given.concurrencies.clear();
          for (const std::string_view n : split(list, ',')) {
            given.concurrencies.emplace_back(parse_count(std::string(n), 1));
          }
        }},
       {"--request-rate", "N,...", "Requests a second, whatever the server does; a list is a sweep",
        [&given](auto& list) {
          given.has_rate = true;
          given.rates.clear();
          for (const std::string_view n : split(list, ',')) {
            given.rates.push_back(parse_positive(n));
          }
        }},
       {"--arrivals",
        "KIND",
        "constant, poisson (the default) or bursty",
        [&given](auto& word) { given.plan.burstiness = burstiness_named(word); },
        false,
        {"constant", "poisson", "bursty"}},
       {"--burstiness", "N", "The same as a number: inf, 1, or less",
        [&given](auto& n) { given.plan.burstiness = parse_positive(n); }},
       {"--ramp-up-strategy", "KIND", "linear or exponential, between these two rates:",
        [&given](auto& word) {
          if (word != "linear" && word != "exponential") {
            throw Error("'" + word + "' is not one of linear, exponential");
          }
          ramp_of(given.plan).exponential = word == "exponential";
        }},
       {"--ramp-up-start-rps", "N", "The first",
        [&given](auto& n) { ramp_of(given.plan).from = parse_finite(n); }},
       {"--ramp-up-end-rps", "N", "The last",
        [&given](auto& n) { ramp_of(given.plan).to = parse_finite(n); }},
       {"--num-prompts", "N", "Requests, or conversations, at each level",
        [&given](auto& n) { given.plan.count = parse_tokens(n, 1); }},
       {"--duration", "TIME", "Or send for this long",
        [&given](auto& text) { given.plan.duration = parse_duration(text); }},
       {"--warmups,--num-warmups,--warmup-requests", "N",
        "Unmeasured requests; for diffusion, of each shape",
        [&given](auto& n) { given.warmups = parse_count(n, 0); }},
       {"--seed", "N", "For prompts and arrivals, and for diffusion's noise",
        [&given](auto& n) { given.plan.seed = parse_count(n, 0); }},
       {"--dataset-name,--dataset", "NAME",
        "random, custom, sharegpt and others (see docs/load.md); or Wan2.2's A, B or C",
        [&given](auto& name) { given.dataset = name; }},
       {"--disable-shuffle", "", "Send a file's prompts in its order",
        [&given](auto&) { given.plan.prompts.in_order = true; }},
       {"--dataset-path", "FILE", "The prompts",
        [&given](auto& path) { given.plan.prompts.path = path; }}});
}

void declare_media_options(LoadArguments& given, std::vector<Option>& options) {
  MediaOptions& media = given.plan.media;
  for (const std::string name :
       {"width", "height", "num-frames", "fps", "num-inference-steps", "num-outputs-per-prompt"}) {
    options.push_back({"--" + name, "N", "Of each video or image", [&given, name](auto& n) {
                         set_member(given.shape, snake_case(name), parse_count(n, 1));
                       }});
  }
  options.insert(
      options.end(),
      {{"--task", "NAME", "t2v, i2v, ti2v, t2i, i2i or ti2i",
        [&media](auto& name) { media.task = name; }},
       {"--random-request-config", "JSON", "A weighted mix of shapes",
        [&media](auto& text) { media.shapes = parse_shapes(text); }},
       {"--random-request-seed", "N", "For the draws from that mix (default: 42)",
        [&media](auto& n) { media.mix_seed = parse_count(n, 0); }},
       {"--enable-negative-prompt", "", "Send one with each request",
        [&media](auto&) { media.has_negative_prompt = true; }},
       {"--guidance-scale", "N", "For classifier-free guidance",
        [&given](auto& n) { set_member(given.plan.sampling, "guidance_scale", parse_finite(n)); }},
       {"--input-image", "FILE", "For the tasks that start from an image",
        [&media](auto& path) { media.input_image = path; }},
       {"--warmup-num-inference-steps,--warmup-inference-steps", "N", "Fewer steps in the warm-up",
        [&media](auto& n) { media.warmup_steps = parse_count(n, 1); }},
       {"--poll-interval", "TIME", "Between polls of a video's job, as in 50ms",
        [&media](auto& text) { media.poll_interval = parse_duration(text); }},
       {"--save-dir", "DIR", "Keep the videos here",
        [&media](auto& path) { media.save_folder = path; }}});
}

void declare_limit_options(LoadArguments& given, std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--goodput", "NAME:MS", "The SLO, as in ttft:500 tpot:50 e2el:9000",
        [&given](auto& text) { add_limits(text, given.plan.limits); }, true},
       {"--slo", "", "For diffusion: an SLO in proportion to the warm-up's time",
        [&given](auto&) { given.slo = true; }},
       {"--slo-scale", "N", "That proportion (default: 3)",
        [&given](auto& n) { given.slo_scale = parse_positive(n); }},
       {"--search",
        "WHAT",
        "Find the highest concurrency, or rate, that meets the SLO",
        [&given](auto& word) {
          if (word != "concurrency" && word != "rate") {
            throw Error("'" + word + "' is not one of concurrency, rate");
          }
          given.plan.search = word == "rate" ? SearchFor::kRate : SearchFor::kConcurrency;
        },
        false,
        {"concurrency", "rate"}},
       {"--attainment", "PERCENT", "The share of requests that must meet it (default: 99%)",
        [&given](auto& text) {
          given.plan.attainment = parse_percent(text);
          if (given.plan.attainment > 1) throw Error("is over 100%");
        }},
       {"--timeout,--video-job-timeout", "TIME", "A request fails after this long (default: 15m)",
        [&given](auto& text) { given.plan.timeout = parse_duration(text); }},
       {"--stall-timeout", "TIME", "Or after this long without more output (default: 60s)",
        [&given](auto& text) { given.plan.stall = parse_duration(text); }},
       {"--max-reply-mb", "N", "Or at this size (default: 256; for a video, 4096)",
        [&given](auto& n) {
          given.plan.max_bytes =
              static_cast<std::uint64_t>(std::min(parse_positive(n), kMaxReplyMb) * 0x1p20);
        }},
       {"--metric-percentiles", "P,...", "Percentiles to give, beside 95 and 99",
        [&given](auto& list) {
          for (const std::string_view part : split(list, ',')) {
            const double percent = parse_finite(std::string(part));
            if (percent < 0 || percent > 100) throw Error("is not from 0 to 100");
            if (std::ranges::count(given.plan.percentiles, percent) == 0) {
              given.plan.percentiles.push_back(percent);
            }
          }
          std::ranges::sort(given.plan.percentiles);
        }},
       {"--save-detailed,--output-details", "", "Keep the replies' text too",
        [&given](auto&) { given.plan.keeps_text = true; }},
       {"--label,--tag", "TEXT", "A name for the result",
        [&given](auto& text) { given.plan.label = text; }},
       {"--set,--metadata", "NAME=VALUE", "What compare should know, as in gpu=H100 gpus=8",
        [&given](auto& text) {
          const auto [name, value] = parse_assignment(text);
          given.plan.metadata[name] = redact(name, value);
        },
        true}});
}

}  // namespace

void declare_load_options(LoadArguments& given, std::vector<Option>& options) {
  declare_server_options(given, options);
  declare_metrics_options(given, options);
  declare_level_options(given, options);
  declare_length_options(given, options);
  declare_text_options(given, options);
  declare_traffic_options(given, options);
  declare_media_options(given, options);
  declare_limit_options(given, options);
}

}  // namespace laptime::cli
