#include "laptime/model/machine/environment.h"

#include <re2/re2.h>

#include <array>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// The stored name of each member of a Gpu. Writing and reading both follow these two lists.

constexpr auto kGpuTexts =
    std::to_array<std::pair<const char*, std::string Gpu::*>>({{"vendor", &Gpu::vendor},
                                                               {"name", &Gpu::name},
                                                               {"uuid", &Gpu::uuid},
                                                               {"driver", &Gpu::driver},
                                                               {"architecture", &Gpu::architecture},
                                                               {"ecc", &Gpu::ecc},
                                                               {"partition", &Gpu::partition}});

constexpr auto kGpuFigures = std::to_array<std::pair<const char*, std::optional<double> Gpu::*>>(
    {{"memory_bytes", &Gpu::memory_bytes},
     {"used_bytes", &Gpu::used_bytes},
     {"clock_mhz", &Gpu::clock_mhz},
     {"max_clock_mhz", &Gpu::max_clock_mhz},
     {"memory_clock_mhz", &Gpu::memory_clock_mhz},
     {"power_w", &Gpu::power_w},
     {"power_limit_w", &Gpu::power_limit_w},
     {"temperature_c", &Gpu::temperature_c},
     {"utilization", &Gpu::utilization}});

Object gpu_data(const Gpu& gpu) {
  Object data{{"index", gpu.index}};
  for (const auto& [key, member] : kGpuTexts) data.push_back({key, null_if_empty(gpu.*member)});
  for (const auto& [key, member] : kGpuFigures) {
    data.push_back({key, integer_if_whole(gpu.*member)});
  }
  data.push_back({"throttling", gpu.throttling});
  return data;
}

Gpu gpu_from(const Value& data) {
  Gpu gpu{parse_number<int>(text_of(at(data, "index"))).value_or(0)};
  for (const auto& [key, member] : kGpuTexts) gpu.*member = text_of(at(data, key));
  for (const auto& [key, member] : kGpuFigures) gpu.*member = at(data, key).number();
  if (!at(data, "throttling").is_null()) gpu.throttling = texts_of(at(data, "throttling"));
  return gpu;
}

}  // namespace

bool is_speed_package(std::string_view name) {
  static const RE2 known(
      "torch|torch-xla|torchtitan|jax|jaxlib|jax-(cuda|rocm).*-plugin|libtpu|flax|"
      "(pytorch-)?triton(-rocm)?|vllm|vllm-omni|sglang|transformers|diffusers|numpy|tensorflow|"
      "flash-attn.*|flashinfer-python|xformers|deepspeed|megatron-core|transformer-engine|"
      "tensorrt-llm|(amd-)?aiter|nvidia-(nccl|cudnn|cublas)(-cu..)?");
  return RE2::FullMatch(name, known);
}

Object variables_data(const Variables& variables) {
  Object data;
  for (const auto& [name, value] : variables) data.push_back({name, value});
  return data;
}

Variables variables_from(const Value& data) {
  Variables variables;
  for (const auto& [name, value] : members_of(data)) variables[name] = text_of(value);
  return variables;
}

Object environment_data(const Environment& environment) {
  List gpus;
  for (const Gpu& gpu : environment.gpus) gpus.emplace_back(gpu_data(gpu));
  Value variables;
  if (environment.variables) variables = variables_data(*environment.variables);
  return {{"host", null_if_empty(environment.host)},
          {"os", null_if_empty(environment.os)},
          {"kernel", null_if_empty(environment.kernel)},
          {"cpu", null_if_empty(environment.cpu)},
          {"cpu_threads", integer_if_whole(environment.cpu_threads)},
          {"memory_bytes", integer_if_whole(environment.memory_bytes)},
          {"gpu_count", integer_if_whole(environment.gpu_count)},
          {"gpus", std::move(gpus)},
          {"versions", variables_data(environment.versions)},
          {"commit", null_if_empty(environment.commit)},
          {"uncommitted", environment.uncommitted},
          {"variables", std::move(variables)}};
}

Environment environment_from(const Value& data) {
  Environment environment{.host = text_of(at(data, "host")),
                          .os = text_of(at(data, "os")),
                          .kernel = text_of(at(data, "kernel")),
                          .cpu = text_of(at(data, "cpu")),
                          .cpu_threads = at(data, "cpu_threads").number(),
                          .memory_bytes = at(data, "memory_bytes").number(),
                          .gpu_count = at(data, "gpu_count").number(),
                          .versions = variables_from(at(data, "versions")),
                          .commit = text_of(at(data, "commit"))};
  for (const Value& gpu : items_of(at(data, "gpus"))) environment.gpus.push_back(gpu_from(gpu));
  if (const auto* flag = at(data, "uncommitted").as<bool>()) environment.uncommitted = *flag;
  if (!at(data, "variables").is_null()) {
    Variables variables = variables_from(at(data, "variables"));
    for (auto& [name, value] : variables) value = redact(name, value);
    environment.variables = std::move(variables);
  }
  return environment;
}

std::string gpu_names(const std::vector<Gpu>& gpus) {
  std::vector<std::string> names;
  for (const Gpu& gpu : gpus) {
    if (!gpu.name.empty() && std::ranges::count(names, gpu.name) == 0) names.push_back(gpu.name);
  }
  return join(names, ", ");
}

}  // namespace laptime
