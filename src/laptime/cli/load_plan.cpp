// Puts the options of `laptime load` together, and refuses what cannot be meant.
#include <filesystem>
#include <random>
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/cli/load_options.h"
#include "laptime/load/shapes.h"

namespace laptime::cli {
namespace {

/// In a sweep, each point, repeat and warm-up gets other words, since one server may see them all.
std::uint64_t salt_of_run() {
  const Variables variables = own_variables();
  const std::filesystem::path folder = value_in(variables, "LAPTIME_RUN_DIR").value_or("");
  const std::string place = folder.parent_path().filename().string() + folder.filename().string() +
                            value_in(variables, "LAPTIME_WARMUP").value_or("");
  return place.empty() ? 0 : std::hash<std::string>()(place);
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

LoadPlan LoadPlanOptions::plan(Warnings& warnings) const {
  LoadPlan plan = plan_;
  const bool has_shape = !shape_.empty() || !plan.media.shapes.empty();
  if (plan.media.task.empty() && preset_shapes(dataset_)) plan.media.task = "t2v";
  if (const std::size_t mark = plan.endpoint.find_first_of("?#"); mark != std::string::npos) {
    plan.query = plan.endpoint.substr(mark);
    plan.endpoint.erase(mark);
  }
  plan.api = choose_api(plan.backend, plan.endpoint, plan.media.task);
  if (is_text(plan.api) && (has_shape || slo_)) {
    throw Error("shapes and --slo are for diffusion; add --task t2v or --task t2i");
  }
  if (plan.endpoint.empty()) plan.endpoint = usual_endpoint(plan.api);
  if (plan.backend.empty()) plan.backend = is_text(plan.api) ? "openai" : plan.endpoint.substr(1);
  if (plan.served_model.empty()) plan.served_model = plan.model;
  if (plan.model.empty()) plan.model = plan.served_model;
  settle_server(plan);
  is_text(plan.api) ? settle_text(plan) : settle_media(plan, warnings);
  settle_levels(plan);
  return plan;
}

void LoadPlanOptions::settle_server(LoadPlan& plan) const {
  HttpServer& server = plan.server;
  if (server.url.empty() && host_.empty()) {
    throw Error("load needs a server, and assumes none: give --base-url URL, or --host");
  }
  if (server.url.empty()) {
    const std::string host =
        contains(host_, ":") && !host_.starts_with('[') ? "[" + host_ + "]" : host_;
    server.url = parse_base_url("http://" + host + ":" +
                                std::to_string(port_.value_or(is_text(plan.api) ? 8000 : 8091)));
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

void LoadPlanOptions::settle_text(LoadPlan& plan) const {
  PromptOptions& prompts = plan.prompts;
  prompts.dataset = lower_case(dataset_);
  if (prompts.dataset == "jsonl") prompts.dataset = "custom";
  if (prompts.dataset.empty()) prompts.dataset = prompts.path.empty() ? "random" : "custom";
  if (prompts.dataset != "random" && prompts.dataset != "custom" && prompts.dataset != "sharegpt") {
    throw Error("--dataset-name: '" + dataset_ +
                "' is not one of random, custom and sharegpt; for diffusion, add --task");
  }
  if (prompts.dataset == "random") prompts.path.clear();  // as in vLLM
  if (prompts.path.empty() && prompts.dataset != "random") {
    throw Error("--dataset-name " + prompts.dataset + " needs --dataset-path");
  }
  if (const Value* n = find(plan.extra_body, "n"); n != nullptr && n->number() > 1) {
    throw Error("--extra-body: with n above 1, tokens of several replies would be timed as one");
  }
  // A server's prefix cache would remember the words of the last command.
  prompts.salt = plan.seed ? salt_of_run() : std::random_device()();
  for (const std::string& name : {std::string(), prompts.dataset}) {
    if (output_tokens_.contains(name)) prompts.output_tokens = output_tokens_.at(name);
  }
  prompts.ignore_eos = prompts.ignore_eos || prompts.dataset == "random";
  plan.warmups = warmups_.value_or(0);
}

std::vector<MediaShape> LoadPlanOptions::shapes() const {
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
    // vLLM-Omni's benchmark asks for as many, whatever the server's default.
    if (find(shape.fields, "num_inference_steps") == nullptr) {
      shape.fields.push_back({"num_inference_steps", 50});
    }
    if ((find(shape.fields, "width") == nullptr) != (find(shape.fields, "height") == nullptr)) {
      throw Error("a width needs a height, and a height a width");
    }
  }
  return all;
}

void LoadPlanOptions::settle_media(LoadPlan& plan, Warnings& warnings) const {
  MediaOptions& media = plan.media;
  const bool preset = preset_shapes(dataset_).has_value();
  media.shapes = shapes();
  if (!preset && !dataset_.empty() && dataset_ != "random" && dataset_ != "vbench" &&
      dataset_ != "custom") {
    throw Error("--dataset: '" + dataset_ + "' is not one of A, B, C, random, custom and vbench");
  }
  plan.prompts.dataset = plan.prompts.path.empty()
                             ? "random"
                             : std::filesystem::path(plan.prompts.path).filename().string();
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
    if (level.concurrency || level.rate != kNoLimit) continue;
    if (!is_text(plan.api) || plan.search == SearchFor::kConcurrency) level.concurrency = 1;
    if (!level.concurrency && plan.duration && !plan.count) {
      throw Error("--duration needs --max-concurrency or --request-rate");
    }
  }
}

}  // namespace laptime::cli
