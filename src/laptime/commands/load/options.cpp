// Reads each option but those of text. load_plan.cpp puts them together.
#include "laptime/commands/load/options.h"

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/load/values.h"
#include "laptime/measure/load/shapes.h"
#include "laptime/model/facts.h"

namespace laptime::cli {
namespace {

double parse_positive(std::string_view text) {
  const std::optional<double> number = parse_number<double>(lower_case(trim(text)));
  if (!(number >= 1e-6)) throw Error("'" + std::string(text) + "' is not a number above 0");
  return *number;
}

void add_limits(const std::string& text, LatencyLimits& limits) {
  const std::map<std::string, std::optional<Nanos>*> known{
      {"ttft", &limits.ttft}, {"tpot", &limits.tpot}, {"e2el", &limits.e2el}};
  for (const std::string_view part : split(text, contains(text, ",") ? ',' : ' ')) {
    const std::string name = lower_case(trim(part.substr(0, part.find(':'))));
    if (!known.contains(name) || !contains(part, ":")) {
      throw Error("'" + text + "' is not like ttft:500, tpot:50 or e2el:2000, in milliseconds");
    }
    const std::string limit(part.substr(part.find(':') + 1));
    *known.at(name) = parse_duration(parse_number<double>(limit) ? limit + "ms" : limit);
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
  return plan.ramp ? *plan.ramp : plan.ramp.emplace();
}

}  // namespace

void LoadPlanOptions::declare(std::vector<Option>& options) {
  declare_server(options);
  declare_load(options);
  declare_lengths(options);
  declare_text(options);
  declare_media(options);
  declare_limits(options);
}

void LoadPlanOptions::declare_server(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--base-url", "URL", "The server, as in http://127.0.0.1:8000",
        [this](auto& url) { plan_.server.url = parse_base_url(url); }},
       {"--host", "HOST", "Or its host", [this](auto& host) { host_ = host; }},
       {"--port", "N", "and its port", [this](auto& n) { port_ = parse_count(n, 1); }},
       {"--backend",
        "NAME",
        "openai (the default), openai-chat, sglang, video, video-sync, images or vllm-omni",
        [this](auto& name) { plan_.backend = name; },
        false,
        {"openai", "openai-chat", "sglang", "sglang-oai", "sglang-oai-chat", "video", "video-sync",
         "images", "vllm-omni"}},
       {"--like",
        "NAME",
        "vllm or sglang: whose benchmark the options are from, if they do not tell",
        [this](auto& name) {
          like_ = from_name<Benchmark>(lower_case(name));
          if (!like_) throw Error("'" + name + "' is not one of vllm, sglang");
        },
        false,
        {"vllm", "sglang"}},
       {"--endpoint", "PATH", "The path of its requests, if not the usual one",
        [this](auto& path) { plan_.endpoint = (path.starts_with('/') ? "" : "/") + path; }},
       {"--model", "NAME", "By default, the first that the server lists",
        [this](auto& name) { plan_.model = name; }},
       {"--served-model-name", "NAME", "What requests call it, if not that",
        [this](auto& name) { plan_.served_model = name; }},
       {"--api-key-env", "NAME", "The variable that holds the key (default: OPENAI_API_KEY)",
        [this](auto& name) { key_variable_ = name; }},
       {"--header", "NAME=VALUE", "More headers",
        [this](auto& text) { plan_.server.headers.push_back(header_line(text)); }, true},
       {"--extra-body", "JSON", "More fields for each request",
        [this](auto& text) {
          set_members(plan_.extra_body, parse_json_object(text));
          has_openai_fields_ = true;
        }},
       {"--extra-request-body", "JSON", "",
        [this](auto& text) { set_members(plan_.extra_body, parse_json_object(text)); }},
       {"--cacert", "FILE", "Trust these certificates",
        [this](auto& path) { plan_.server.ca_file = path; }},
       {"--insecure", "", "Do not check the server's certificate",
        [this](auto&) { plan_.server.insecure = true; }},
       {"--ready-check-timeout-sec", "TIME", "Wait this long for the server to come up",
        [this](auto& text) { plan_.ready_patience = text == "0" ? 0ns : parse_duration(text); }},
       {"--profile", "", "Turn the server's profiler on for the measured requests",
        [this](auto&) { plan_.profile = true; }}});
}

void LoadPlanOptions::declare_load(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--max-concurrency", "N,...", "At most N requests at once; a list is a sweep",
        [this](auto& list) {
          concurrencies_.clear();
          for (const std::string_view n : split(list, ',')) {
            concurrencies_.emplace_back(parse_count(std::string(n), 1));
          }
        }},
       {"--request-rate", "N,...", "Requests a second, whatever the server does; a list is a sweep",
        [this](auto& list) {
          rates_.clear();
          for (const std::string_view n : split(list, ',')) rates_.push_back(parse_positive(n));
        }},
       {"--arrivals",
        "KIND",
        "constant, poisson (the default) or bursty",
        [this](auto& word) { plan_.burstiness = burstiness_named(word); },
        false,
        {"constant", "poisson", "bursty"}},
       {"--burstiness", "N", "The same as a number: inf, 1, or less",
        [this](auto& n) { plan_.burstiness = parse_positive(n); }},
       {"--ramp-up-strategy", "KIND", "linear or exponential, between these two rates:",
        [this](auto& word) {
          if (word != "linear" && word != "exponential") {
            throw Error("'" + word + "' is not one of linear, exponential");
          }
          ramp_of(plan_).exponential = word == "exponential";
        }},
       {"--ramp-up-start-rps", "N", "The first",
        [this](auto& n) { ramp_of(plan_).from = parse_finite(n); }},
       {"--ramp-up-end-rps", "N", "The last",
        [this](auto& n) { ramp_of(plan_).to = parse_finite(n); }},
       {"--num-prompts", "N", "Requests at each level",
        [this](auto& n) { plan_.count = parse_tokens(n, 1); }},
       {"--duration", "TIME", "Or send for this long",
        [this](auto& text) { plan_.duration = parse_duration(text); }},
       {"--warmups,--num-warmups,--warmup-requests", "N",
        "Unmeasured requests; for diffusion, of each shape",
        [this](auto& n) { warmups_ = parse_count(n, 0); }},
       {"--seed", "N", "For prompts and arrivals, and for diffusion's noise",
        [this](auto& n) { plan_.seed = parse_count(n, 0); }},
       {"--dataset-name,--dataset", "NAME",
        "random, custom, sharegpt or openai; or Wan2.2's A, B or C",
        [this](auto& name) { dataset_ = name; }},
       {"--disable-shuffle", "", "Send a file's prompts in its order",
        [this](auto&) { plan_.prompts.in_order = true; }},
       {"--dataset-path", "FILE", "The prompts",
        [this](auto& path) { plan_.prompts.path = path; }}});
}

void LoadPlanOptions::declare_media(std::vector<Option>& options) {
  MediaOptions& media = plan_.media;
  for (const std::string name :
       {"width", "height", "num-frames", "fps", "num-inference-steps", "num-outputs-per-prompt"}) {
    options.push_back({"--" + name, "N", "Of each video or image", [this, name](auto& n) {
                         set_member(shape_, snake_case(name), parse_count(n, 1));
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
        [this](auto& n) { set_member(plan_.sampling, "guidance_scale", parse_finite(n)); }},
       {"--input-image", "FILE", "For the tasks that start from an image",
        [&media](auto& path) { media.input_image = path; }},
       {"--warmup-num-inference-steps,--warmup-inference-steps", "N", "Fewer steps in the warm-up",
        [&media](auto& n) { media.warmup_steps = parse_count(n, 1); }},
       {"--poll-interval", "TIME", "Between polls of a video's job, as in 50ms",
        [&media](auto& text) { media.poll_interval = parse_duration(text); }},
       {"--save-dir", "DIR", "Keep the videos here",
        [&media](auto& path) { media.save_folder = path; }}});
}

void LoadPlanOptions::declare_limits(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--goodput", "NAME:MS", "The SLO, as in ttft:500 tpot:50 e2el:9000",
        [this](auto& text) { add_limits(text, plan_.limits); }, true},
       {"--slo", "", "For diffusion: an SLO in proportion to the warm-up's time",
        [this](auto&) { slo_ = true; }},
       {"--slo-scale", "N", "That proportion (default: 3)",
        [this](auto& n) { slo_scale_ = parse_positive(n); }},
       {"--search",
        "WHAT",
        "Find the highest concurrency, or rate, that meets the SLO",
        [this](auto& word) {
          if (word != "concurrency" && word != "rate") {
            throw Error("'" + word + "' is not one of concurrency, rate");
          }
          plan_.search = word == "rate" ? SearchFor::kRate : SearchFor::kConcurrency;
        },
        false,
        {"concurrency", "rate"}},
       {"--attainment", "PERCENT", "The share of requests that must meet it (default: 99%)",
        [this](auto& text) {
          plan_.attainment = parse_percent(text);
          if (plan_.attainment > 1) throw Error("is over 100%");
        }},
       {"--timeout,--video-job-timeout", "TIME", "A request fails after this long (default: 15m)",
        [this](auto& text) { plan_.timeout = parse_duration(text); }},
       {"--stall-timeout", "TIME", "Or after this long without more output (default: 60s)",
        [this](auto& text) { plan_.stall = parse_duration(text); }},
       {"--max-reply-mb", "N", "Or at this size (default: 256; for a video, 4096)",
        [this](auto& n) {
          plan_.most_bytes = static_cast<std::uint64_t>(std::min(parse_positive(n), 1e9) * 0x1p20);
        }},
       {"--metric-percentiles", "P,...", "Percentiles to give, beside 95 and 99",
        [this](auto& list) {
          for (const std::string_view part : split(list, ',')) {
            const double percent = parse_finite(std::string(part));
            if (percent < 0 || percent > 100) throw Error("is not from 0 to 100");
            if (std::ranges::count(plan_.percentiles, percent) == 0) {
              plan_.percentiles.push_back(percent);
            }
          }
          std::ranges::sort(plan_.percentiles);
        }},
       {"--save-detailed,--output-details", "", "Keep the replies' text too",
        [this](auto&) { plan_.keeps_text = true; }},
       {"--label,--tag", "TEXT", "A name for the result",
        [this](auto& text) { plan_.label = text; }},
       {"--set,--metadata", "NAME=VALUE", "What compare should know, as in gpu=H100 gpus=8",
        [this](auto& text) {
          const auto [name, value] = parse_assignment(text);
          plan_.metadata[name] = redact(name, value);
        },
        true}});
}

}  // namespace laptime::cli
