// A machine and its software, as far as they bear on speed.
#pragma once

#include "laptime/base/value.h"
#include "laptime/model/machine/gpu.h"

namespace laptime {

/// A member that is unknown is empty. No member holds a secret.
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

/// Returns whether a Python package bears on speed, so that its version is worth keeping.
bool is_speed_package(std::string_view name);

Object environment_data(const Environment& environment);
Environment environment_from(const Value& data);

Object variables_data(const Variables& variables);
Variables variables_from(const Value& data);

/// Returns the distinct names of `gpus`, joined by commas.
std::string gpu_names(const std::vector<Gpu>& gpus);

}  // namespace laptime
