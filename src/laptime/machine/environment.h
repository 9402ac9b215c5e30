// A machine and its software, as far as they bear on speed.
#pragma once

#include "laptime/machine/gpu.h"
#include "laptime/report/value.h"

namespace laptime {

/// What is unknown is empty. It holds no secret.
struct Environment {
  std::string host;
  std::string os;
  std::string kernel;
  std::string cpu;
  std::optional<double> cpu_threads;
  std::optional<double> memory_bytes;
  std::vector<Gpu> gpus;
  std::optional<double> gpu_count;  ///< A description may name a GPU, and not say how many.
  Variables versions;               ///< "python", "cuda", "torch" and so on.
  std::string commit;
  std::optional<bool> uncommitted;  ///< Whether tracked files differ from the commit.
  std::optional<Variables> variables;

  bool operator==(const Environment&) const = default;
};

/// This machine, the repository that `folder` is in, and the packages of the program `python`.
Environment capture_environment(const GpuProbe& probe, const Variables& variables,
                                const std::string& folder, const std::string& python = "python3");

/// Empty if `folder` is in no git repository.
std::string commit_of(const std::string& folder);

/// The text of PyTorch's or vLLM's collect_env.
Environment read_collect_env(std::string_view text, Warnings& warnings);

/// That, a GPU tool's output, or laptime's own JSON. Throws for anything else.
Environment read_environment(std::string_view text, Warnings& warnings);

/// Whether a Python package's version is worth keeping.
bool is_speed_package(std::string_view name);

Object environment_data(const Environment& environment);
Environment environment_from(const Value& data);

Object variables_data(const Variables& variables);
Variables variables_from(const Value& data);

/// The distinct names, joined.
std::string gpu_names(const std::vector<Gpu>& gpus);

}  // namespace laptime
