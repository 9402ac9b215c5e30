#include "laptime/measure/machine/capture.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "laptime/base/io/process.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/model/machine/environment.h"

namespace laptime {
namespace {

// It reads the packages' metadata, and imports none of them.
constexpr const char* kListPackages =
    "import sys\n"
    "sys.path = [p for p in sys.path if p]\n"
    "import importlib.metadata as m\n"
    "print('python', sys.version.split()[0])\n"
    "for d in m.distributions(): print(d.metadata['Name'], d.version)\n";

std::optional<std::string> said_by(const std::vector<std::string>& command) {
  const std::optional<ProgramOutput> output = capture_program(command, 20s);
  return output && output->status == 0 ? std::optional(std::string(trim(output->text)))
                                       : std::nullopt;
}

/// The rest of the first line that begins with `label`, without signs and quotes around it.
std::string after_label(const std::string& text, std::string_view label) {
  for (std::string_view line : split(text, '\n')) {
    if (!consume(line, label)) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t:=\""), line.size()));
    return std::string(line.substr(0, line.find('"')));
  }
  return "";
}

Variables installed_versions(const Variables& variables, const std::string& python) {
  Variables versions;
  const std::string listed = said_by({python, "-c", kListPackages}).value_or("");
  for (const std::string_view line : split(listed, '\n')) {
    std::string name = lower_case(line.substr(0, line.find(' ')));
    std::ranges::replace(name, '_', '-');
    if (contains(line, " ") && (name == "python" || is_speed_package(name))) {
      versions.emplace(name, line.substr(name.size() + 1));
    }
  }
  const std::string rocm =
      read_if_there(value_in(variables, "ROCM_PATH").value_or("/opt/rocm") + "/.info/version");
  if (!rocm.empty()) versions["rocm"] = trim(rocm);
  const std::string nvcc =
      after_label(said_by({"nvcc", "--version"}).value_or(""), "Cuda compilation tools");
  if (contains(nvcc, " V")) versions["cuda"] = nvcc.substr(nvcc.find(" V") + 2);
  return versions;
}

}  // namespace

std::string commit_of(const std::string& folder) {
  return said_by({"git", "-C", folder, "rev-parse", "HEAD"}).value_or("");
}

Environment capture_environment(const GpuProbe& probe, const Variables& variables,
                                const std::string& folder, const std::string& python) {
  utsname system{};
  ::uname(&system);
  Environment environment{
      .host = system.nodename,
      .os = after_label(read_if_there("/etc/os-release"), "PRETTY_NAME") + " (" + system.machine +
            ")",
      .kernel = std::string(system.sysname) + "-" + system.release,
      .cpu = after_label(read_if_there("/proc/cpuinfo"), "model name"),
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
    const auto changes =
        said_by({"git", "--no-optional-locks", "-C", folder, "status", "--porcelain", "-uno"});
    if (changes) environment.uncommitted = !changes->empty();
  }
  return environment;
}

}  // namespace laptime
