#include "laptime/measure/machine/capture.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "laptime/base/io/git.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/measure/machine/tools.h"
#include "laptime/model/machine/environment.h"

namespace laptime {
namespace {

/// Returns the rest of the first line that begins with `label`, without separators and quotes.
std::string after_label(const std::string& text, std::string_view label) {
  for (std::string_view line : split(text, '\n')) {
    if (!consume(line, label)) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t:=\""), line.size()));
    return std::string(line.substr(0, line.find('"')));
  }
  return "";
}

Variables installed_versions(const Variables& variables, PythonInterpreter& python) {
  Variables versions;
  for (const auto& [name, version] : python.installation().versions) {
    if (name == "python" || is_speed_package(name)) versions.emplace(name, version);
  }
  const std::string rocm =
      read_file_or_empty(value_in(variables, "ROCM_PATH").value_or("/opt/rocm") + "/.info/version");
  if (!rocm.empty()) versions["rocm"] = trim(rocm);
  const std::string nvcc =
      after_label(tool_output({"nvcc", "--version"}).value_or(""), "Cuda compilation tools");
  // The line ends as in "release 12.4, V12.4.131".
  if (contains(nvcc, " V")) versions["cuda"] = nvcc.substr(nvcc.find(" V") + 2);
  return versions;
}

}  // namespace

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

std::string commit_of(const std::string& folder) {
  return Repository(folder).answer({"rev-parse", "HEAD"}).value_or("");
}

Environment capture_environment(const GpuProbe& probe, const Variables& variables,
                                const std::string& folder, PythonInterpreter& python) {
  utsname system{};
  ::uname(&system);
  Environment environment{
      .host = host_name(),
      .os = after_label(read_file_or_empty("/etc/os-release"), "PRETTY_NAME") + " (" +
            system.machine + ")",
      .kernel = std::string(system.sysname) + "-" + system.release,
      .cpu = after_label(read_file_or_empty("/proc/cpuinfo"), "model name"),
      .cpu_threads = static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN)),
      .memory_bytes = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)),
      .gpus = probe.gpus(),
      .versions = installed_versions(variables, python),
      .commit = commit_of(folder),
      .variables = speed_variables(variables)};
  if (!environment.gpus.empty()) {
    environment.gpu_count = static_cast<double>(environment.gpus.size());
  }
  if (!environment.commit.empty()) {
    const auto changes = Repository(folder).answer({"status", "--porcelain", "-uno"});
    if (changes) environment.uncommitted = !trim(*changes).empty();
  }
  return environment;
}

Environment capture_environment(const GpuProbe& probe, const Variables& variables,
                                const std::string& folder, const std::string& python) {
  PythonInterpreter interpreter(python);
  return capture_environment(probe, variables, folder, interpreter);
}

}  // namespace laptime
