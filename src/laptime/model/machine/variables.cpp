#include "laptime/model/machine/variables.h"

#include <re2/re2.h>
#include <unistd.h>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"

namespace laptime {

Variables current_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::optional<std::string> value_in(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  if (found == variables.end()) return std::nullopt;
  return found->second;
}

Variables changed(Variables variables, const VariableChanges& changes) {
  for (const auto& [name, value] : changes) {
    variables.erase(name);
    if (value) variables.emplace(name, *value);
  }
  return variables;
}

VariableChanges changes_between(const Variables& from, const Variables& to) {
  VariableChanges changes;
  for (const auto& entry : from) {
    if (!to.contains(entry.first)) changes[entry.first] = std::nullopt;
  }
  for (const auto& [name, value] : to) {
    if (value_in(from, name) != value) changes[name] = value;
  }
  return changes;
}

bool affects_speed(std::string_view name) {
  static const RE2 families(
      "(NCCL|RCCL|GLOO|HIP|GPU|AMD|HSA|ROCR|ROCM|MIOPEN|HIPBLASLT|ROCBLAS|TENSILE|CUDA|CUBLAS|"
      "CUBLASLT|CUDNN|NVIDIA|VLLM|PYTORCH|TORCH|TORCHINDUCTOR|TORCHDYNAMO|TRITON|AMDGCN|XLA|JAX|TF|"
      "TPU|LIBTPU|SGLANG|SGL|AITER|TRTLLM|NVSHMEM|OMP|KMP|GOMP|MKL|OPENBLAS|ONEDNN|DNNL|UCX|FI|"
      "NVTE|DIFFUSION|"
      R"(FLASHINFER|MALLOC|OMPI_MCA)_\w+|LD_PRELOAD|LD_LIBRARY_PATH|PYTHON_GIL|PYTHONOPTIMIZE)");
  // Container images and Terraform use some of the same prefixes.
  static const RE2 unrelated(R"((NVIDIA_(REQUIRE|BUILD|PRODUCT)|TF_(VAR|CLI|TOKEN))_\w+)");
  return RE2::FullMatch(name, families) && !RE2::FullMatch(name, unrelated);
}

bool must_agree_in_repeats(std::string_view name) {
  static const RE2 of_one_job(R"(.*_(VISIBLE_DEVICES|DEVICE_ORDINAL|DIR|DIRECTORY|PORT|ID))");
  return affects_speed(name) && !RE2::FullMatch(name, of_one_job);
}

bool is_switch(std::string_view name, std::string_view value) {
  static const RE2 harmless(R"((?i)-?\d{1,6}(\.\d{1,6})?|true|false|on|off|yes|no|auto|none)");
  static const RE2 of_sessions(
      R"(SHLVL|COLUMNS|LINES|OPTIND|(SLURM|SLURMD|XDG|SSH|SUDO|TMUX|CONDA|LAPTIME|KUBERNETES)_\w+|)"
      R"((GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|CIRCLE|JENKINS)_\w+|BUILD_NUMBER|)"
      R"(\w*(PID|PORT|_ID|UID|PIN|_CODE|OTP)|[^A-Za-z_].*|.*\W.*)");
  return RE2::FullMatch(value, harmless) && !RE2::FullMatch(name, of_sessions) &&
         redact(name, value) == value;
}

Variables speed_variables(const Variables& variables) {
  Variables kept;
  for (const auto& [name, value] : variables) {
    if (affects_speed(name)) kept.emplace(name, redact(name, value));
  }
  return kept;
}

}  // namespace laptime
