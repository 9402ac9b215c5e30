#include "laptime/readers/machine/description.h"

#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {

Environment read_environment(std::string_view text, Warnings& warnings) {
  static const RE2 by_collect_env(
      R"((?im)^\W*(PyTorch version|vLLM Version|Is CUDA available)\W*:)");
  if (contains(text, "\"cpu_threads\"")) {
    const Value data = parse_json(text);
    return environment_from(at(data, "environment").is_null() ? data : at(data, "environment"));
  }
  if (RE2::PartialMatch(text, by_collect_env)) return read_collect_env(text, warnings);
  Environment environment;
  if (contains_any(text, {"\"gpu\"", "\"card0\""})) {
    environment.gpus = read_amd_smi(text);
  } else if (is_nvidia_smi(text)) {
    environment.gpus = read_nvidia_smi(text);
  }
  if (std::ranges::all_of(environment.gpus, [](const Gpu& gpu) {
        return gpu == Gpu{gpu.index, gpu.vendor};
      })) {
    throw Error(
        "is not collect_env's text, the CSV of `nvidia-smi --query-gpu=...` with its header, the "
        "JSON of amd-smi, rocm-smi or `laptime env`, or a run record");
  }
  environment.gpu_count = static_cast<double>(environment.gpus.size());
  if (environment.gpu_count > 1 && contains(text, "timestamp") &&
      !contains_any(text, {"index", "uuid", "bus_id", "\"gpu\""})) {
    warnings.push_back(
        {"gpu-count",
         "its rows may be samples or GPUs, so only the last is shown; add index to the query"});
    environment.gpus = {environment.gpus.back()};
    environment.gpus[0].index = 0;
    environment.gpu_count.reset();
  }
  return environment;
}

}  // namespace laptime
