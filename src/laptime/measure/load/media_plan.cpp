#include "laptime/measure/load/media_plan.h"

#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/fields.h"
#include "laptime/measure/load/shapes.h"

namespace laptime {
namespace {

// This is about as long as the prompts that the diffusion benchmarks make up.
constexpr int kMediaPromptWords = 9;
// vLLM-Omni's benchmark asks for these, whatever the server's defaults. SGLang's leaves them out.
constexpr int kOmniSteps = 50;
constexpr int kOmniImageSide = 1024;

void add_omni_defaults(const LoadPlan& plan, Object& fields) {
  set_if_absent(fields, "num_inference_steps", kOmniSteps);
  const auto has_size = [](const Object& given) {
    return find(given, "width") != nullptr || find(given, "size") != nullptr;
  };
  if ((plan.api == Api::kImages || plan.api == Api::kImageEdits) && !has_size(fields) &&
      !has_size(plan.extra_body)) {
    append(fields, {{"width", kOmniImageSide}, {"height", kOmniImageSide}});
  }
}

/// Returns diffusion's prompts: random ones have one length, and a file is sent in its order, again
/// and again.
PromptOptions media_prompts(const PromptOptions& given) {
  PromptOptions prompts{.benchmark = given.benchmark,
                        .dataset = given.path.empty() ? "random" : "custom",
                        .path = given.path,
                        .input_tokens = kMediaPromptWords,
                        .in_order = true,
                        .when_exhausted = WhenExhausted::kCycle};
  if (given.benchmark == Benchmark::kSglang) prompts.input_ratio = 1;
  if (given.when_exhausted == WhenExhausted::kStop) prompts.when_exhausted = WhenExhausted::kStop;
  return prompts;
}

std::vector<MediaShape> media_shapes(const LoadArguments& given, const LoadPlan& plan) {
  const std::optional<std::vector<MediaShape>> preset = preset_shapes(given.dataset);
  if (preset && (!given.plan.media.shapes.empty() || !given.shape.empty())) {
    throw Error("--dataset " + given.dataset + " has its own shapes; leave out the others");
  }
  std::vector<MediaShape> all = preset.value_or(given.plan.media.shapes);
  if (all.empty()) all.emplace_back();
  for (MediaShape& shape : all) {
    for (const Member& field : given.shape) set_if_absent(shape.fields, field.key, field.value);
    if ((find(shape.fields, "width") == nullptr) != (find(shape.fields, "height") == nullptr)) {
      throw Error("a width needs a height, and a height a width");
    }
    if (plan.benchmark() == Benchmark::kVllm) add_omni_defaults(plan, shape.fields);
  }
  return all;
}

}  // namespace

void resolve_media_plan(const LoadArguments& given, LoadPlan& plan, Warnings& warnings) {
  MediaOptions& media = plan.media;
  const bool preset = preset_shapes(given.dataset).has_value();
  media.shapes = media_shapes(given, plan);
  if (!preset && !given.dataset.empty() && given.dataset != "random" && given.dataset != "vbench" &&
      given.dataset != "custom") {
    throw Error("--dataset: '" + given.dataset +
                "' is not one of A, B, C, random, custom and vbench");
  }
  if (plan.prompts.turns || plan.think_time || !given.replay.path.empty() ||
      !given.implied_dataset.empty()) {
    throw Error("conversations, shared prefixes and replays are for text");
  }
  plan.prompts = media_prompts(plan.prompts);
  plan.origin = CommandOrigin::kKnown;
  set_members(plan.sampling, plan.extra_body);
  plan.extra_body = std::exchange(plan.sampling, {});
  if (plan.flushes_cache) throw Error("--flush-cache empties the prefix cache of a text server");
  if (!given.plan.prompts.template_arguments.empty()) {
    throw Error("--chat-template-kwargs is for text");
  }
  if (plan.prompts.path.empty() && (given.dataset == "vbench" || given.dataset == "custom")) {
    warnings.push_back({"prompts-made-up",
                        "no prompts are downloaded, so they are random words; give a file of them "
                        "with --dataset-path"});
  }
  const bool of_video = plan.api == Api::kVideo || plan.api == Api::kSyncVideo;
  if (media.task.empty()) media.task = of_video ? "t2v" : "t2i";
  const bool needs_image = contains(media.task, "i2") || plan.api == Api::kImageEdits;
  if (needs_image && plan.api == Api::kImageChat) {
    throw Error("--task " + media.task +
                " is not sent through chat; use --backend images or video");
  }
  if (needs_image == media.input_image.empty()) {
    throw Error("--input-image goes with the tasks that start from an image, and they with it");
  }
  if (!media.save_folder.empty() && !of_video) {
    throw Error("--save-dir keeps only videos");
  }
  if (plan.limits.ttft || plan.limits.tpot) throw Error("--goodput: diffusion has only e2el");
  plan.warmups = given.warmups.value_or(1);
  if (given.slo && plan.warmups == 0) {
    throw Error("--slo is in proportion to the warm-up, so it needs one");
  }
  if (given.slo) media.slo_scale = given.slo_scale;
}

}  // namespace laptime
