#include "laptime/readers/machine/description.h"

#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

bool has_only_index(const Gpu& gpu) {
  return gpu == Gpu{.index = gpu.index, .vendor = gpu.vendor};
}

/// `nvidia-smi -l` prints a row for each sample. Without a column that names the GPU, those cannot
/// be told from the rows of several GPUs.
bool rows_may_be_samples(std::string_view text) {
  return contains(text, "timestamp") && !contains_any(text, {"index", "uuid", "bus_id", "\"gpu\""});
}

Environment read_gpu_tool(std::string_view text, Warnings& warnings) {
  Environment environment;
  if (contains_any(text, {"\"gpu\"", "\"card0\""})) {
    environment.gpus = read_amd_smi(text);
  } else if (is_nvidia_smi(text)) {
    environment.gpus = read_nvidia_smi(text);
  }
  if (std::ranges::all_of(environment.gpus, has_only_index)) {
    throw Error(
        "is not collect_env's text, the CSV of `nvidia-smi --query-gpu=...` with its header, the "
        "JSON of amd-smi, rocm-smi or `laptime env`, or a run record");
  }
  if (environment.gpus.size() > 1 && rows_may_be_samples(text)) {
    warnings.push_back(
        {"gpu-count",
         "its rows may be samples or GPUs, so only the last is shown; add index to the query"});
    environment.gpus = {environment.gpus.back()};
    environment.gpus[0].index = 0;
  } else {
    environment.gpu_count = static_cast<double>(environment.gpus.size());
  }
  return environment;
}

}  // namespace

Environment read_environment(std::string_view text, Warnings& warnings) {
  static const RE2 collect_env_label(
      R"((?im)^\W*(PyTorch version|vLLM Version|Is CUDA available)\W*:)");
  if (contains(text, "\"cpu_threads\"")) {
    // A run record and a report have the environment as a member.
    const Value data = parse_json(text);
    if (at(data, "environment").is_null()) return environment_from(data);
    return environment_from(at(data, "environment"));
  }
  if (RE2::PartialMatch(text, collect_env_label)) return read_collect_env(text, warnings);
  return read_gpu_tool(text, warnings);
}

}  // namespace laptime
