// Puts the options of `laptime load` together, and refuses what cannot be meant.
#include <fmt/format.h>

#include <filesystem>
#include <random>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/commands/load/options.h"
#include "laptime/commands/load/origin.h"
#include "laptime/measure/load/shapes.h"

namespace laptime::cli {
namespace {

// About as long as the prompts that the diffusion benchmarks make up.
constexpr int kMediaPromptWords = 9;

/// In a sweep, each point, repeat and warm-up gets other words, since one server may see them all.
std::uint64_t salt_of_run() {
  const Variables variables = own_variables();
  const std::filesystem::path folder = value_in(variables, "LAPTIME_RUN_DIR").value_or("");
  const std::string place = folder.parent_path().filename().string() + folder.filename().string() +
                            value_in(variables, "LAPTIME_WARMUP").value_or("");
  return place.empty() ? 0 : std::hash<std::string>()(place);
}

int usual_port(const LoadPlan& plan) {
  if (plan.benchmark() == Benchmark::kSglang && plan.backend != "vllm") return 30000;
  return is_text(plan.api) ? 8000 : 8091;
}

/// vLLM-Omni's benchmark asks for these, whatever the server's defaults. SGLang's leaves them out.
void add_omni_defaults(const LoadPlan& plan, Object& fields) {
  if (find(fields, "num_inference_steps") == nullptr) fields.push_back({"num_inference_steps", 50});
  const auto has_size = [](const Object& given) {
    return find(given, "width") != nullptr || find(given, "size") != nullptr;
  };
  if ((plan.api == Api::kImages || plan.api == Api::kImageEdits) && !has_size(fields) &&
      !has_size(plan.extra_body)) {
    append(fields, {{"width", 1024}, {"height", 1024}});
  }
}

/// Random prompts have one length, and a file is sent in its order, again and again.
PromptOptions media_prompts(const PromptOptions& given) {
  PromptOptions prompts{.benchmark = given.benchmark,
                        .dataset = given.path.empty() ? "random" : "custom",
                        .path = given.path,
                        .input_tokens = kMediaPromptWords,
                        .in_order = true,
                        .when_out = WhenOut::kCycle};
  if (given.benchmark == Benchmark::kSglang) prompts.input_ratio = 1;
  if (given.when_out == WhenOut::kStop) prompts.when_out = WhenOut::kStop;
  return prompts;
}

/// The first option that was given and that only diffusion has; or empty.
std::string_view diffusion_option(const LoadPlan& plan) {
  const MediaOptions& media = plan.media;
  if (media.has_negative_prompt) return "--enable-negative-prompt";
  if (!media.input_image.empty()) return "--input-image";
  if (media.warmup_steps) return "--warmup-num-inference-steps";
  if (!media.save_folder.empty()) return "--save-dir";
  if (find(plan.sampling, "guidance_scale") != nullptr) return "--guidance-scale";
  return "";
}

void settle_ramp(LoadPlan& plan) {
  if (plan.ramp->from <= 0 || plan.ramp->to <= 0) {
    throw Error("a ramp needs --ramp-up-start-rps and --ramp-up-end-rps, both above 0");
  }
  if (plan.levels.size() > 1 || plan.levels[0].rate != kNoLimit ||
      plan.search != SearchFor::kNothing) {
    throw Error("a ramp goes with no other rate, sweep or search");
  }
  plan.levels[0].rate = plan.ramp->to;
}

}  // namespace

LoadPlan LoadPlanOptions::plan(const std::vector<std::string>& words, Warnings& warnings) const {
  LoadPlan plan = plan_;
  plan.prompts.dataset = lower_case(dataset_);
  if (plan.media.task.empty() && preset_shapes(dataset_)) plan.media.task = "t2v";
  if (const std::size_t mark = plan.endpoint.find_first_of("?#"); mark != std::string::npos) {
    plan.query = plan.endpoint.substr(mark);
    plan.endpoint.erase(mark);
  }
  settle_benchmark(like_, words, plan);
  settle_api(plan);
  if (plan.served_model.empty()) plan.served_model = plan.model;
  if (plan.model.empty()) plan.model = plan.served_model;
  settle_server(plan);
  is_text(plan.api) ? settle_text(plan, warnings) : settle_media(plan, warnings);
  // A server's cache would remember the words of the last command.
  plan.prompts.salt = plan.seed ? salt_of_run() : std::random_device()();
  settle_levels(plan);
  return plan;
}

void LoadPlanOptions::settle_api(LoadPlan& plan) const {
  plan.media.task = short_task_name(plan.media.task);
  plan.api = choose_api(plan.backend, plan.endpoint, plan.media.task);
  if (is_text(plan.api)) {
    if (!shape_.empty() || !plan.media.shapes.empty() || slo_) {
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
                              !has_openai_fields_ && find(plan.sampling, "logprobs") == nullptr;
  }
  if (plan.endpoint.empty()) plan.endpoint = usual_endpoint(plan.api);
  if (plan.backend.empty()) plan.backend = plan.endpoint.substr(1);
}

void LoadPlanOptions::settle_server(LoadPlan& plan) const {
  HttpServer& server = plan.server;
  if (server.url.empty() && host_.empty()) {
    throw Error("load needs a server, and assumes none: give --base-url URL, or --host");
  }
  if (server.url.empty()) {
    const std::string host =
        contains(host_, ":") && !host_.starts_with('[') ? "[" + host_ + "]" : host_;
    server.url =
        parse_base_url("http://" + host + ":" + std::to_string(port_.value_or(usual_port(plan))));
  }
  server.direct = server.is_loopback();
  const Variables variables = own_variables();
  const std::string key(
      trim(value_in(variables, key_variable_.value_or("OPENAI_API_KEY")).value_or("")));
  if (key_variable_ && key.empty()) {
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

std::vector<MediaShape> LoadPlanOptions::shapes(const LoadPlan& plan) const {
  const std::optional<std::vector<MediaShape>> preset = preset_shapes(dataset_);
  if (preset && (!plan_.media.shapes.empty() || !shape_.empty())) {
    throw Error("--dataset " + dataset_ + " has its own shapes; leave out the others");
  }
  std::vector<MediaShape> all = preset.value_or(plan_.media.shapes);
  if (all.empty()) all.emplace_back();
  for (MediaShape& shape : all) {
    std::ranges::copy_if(shape_, std::back_inserter(shape.fields), [&](const Member& given) {
      return find(shape.fields, given.key) == nullptr;
    });
    if ((find(shape.fields, "width") == nullptr) != (find(shape.fields, "height") == nullptr)) {
      throw Error("a width needs a height, and a height a width");
    }
    if (plan.benchmark() == Benchmark::kVllm) add_omni_defaults(plan, shape.fields);
  }
  return all;
}

void LoadPlanOptions::settle_media(LoadPlan& plan, Warnings& warnings) const {
  MediaOptions& media = plan.media;
  const bool preset = preset_shapes(dataset_).has_value();
  media.shapes = shapes(plan);
  if (!preset && !dataset_.empty() && dataset_ != "random" && dataset_ != "vbench" &&
      dataset_ != "custom") {
    throw Error("--dataset: '" + dataset_ + "' is not one of A, B, C, random, custom and vbench");
  }
  plan.prompts = media_prompts(plan.prompts);
  plan.origin = Origin::kKnown;
  set_members(plan.sampling, plan.extra_body);
  plan.extra_body = std::exchange(plan.sampling, {});
  if (plan.flushes_cache) throw Error("--flush-cache empties the prefix cache of a text server");
  if (!plan_.prompts.template_arguments.empty()) throw Error("--chat-template-kwargs is for text");
  if (plan.prompts.path.empty() && (dataset_ == "vbench" || dataset_ == "custom")) {
    warnings.push_back({"prompts-made-up",
                        "no prompts are downloaded, so they are random words; give a file of them "
                        "with --dataset-path"});
  }
  if (media.task.empty()) {
    media.task = plan.api == Api::kVideo || plan.api == Api::kSyncVideo ? "t2v" : "t2i";
  }
  const bool needs_image = contains(media.task, "i2") || plan.api == Api::kImageEdits;
  if (needs_image && plan.api == Api::kImageChat) {
    throw Error("--task " + media.task +
                " is not sent through chat; use --backend images or video");
  }
  if (needs_image == media.input_image.empty()) {
    throw Error("--input-image goes with the tasks that start from an image, and they with it");
  }
  if (!media.save_folder.empty() && plan.api != Api::kVideo && plan.api != Api::kSyncVideo) {
    throw Error("--save-dir keeps only videos");
  }
  if (plan.limits.ttft || plan.limits.tpot) throw Error("--goodput: diffusion has only e2el");
  plan.warmups = warmups_.value_or(1);
  if (slo_ && plan.warmups == 0) {
    throw Error("--slo is in proportion to the warm-up, so it needs one");
  }
  if (slo_) media.slo_scale = slo_scale_;
}

void LoadPlanOptions::settle_levels(LoadPlan& plan) const {
  for (const double rate : rates_) {
    for (const std::optional<int> concurrency : concurrencies_) {
      plan.levels.push_back({rate, concurrency});
    }
  }
  LoadLevel& first = plan.levels[0];
  if (plan.ramp) settle_ramp(plan);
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

}  // namespace laptime::cli
