// Reads the text of PyTorch's collect_env, and of vLLM's: lines of "Label: value", of packages, of
// variables, and the rows of a topology matrix.
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/description.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

/// Returns the name of the software whose version a label gives, or an empty string.
std::string software_of_label(const std::string& label) {
  static const std::map<std::string, std::string> software{
      {"pytorch version", "torch"},
      {"cuda used to build pytorch", "torch-cuda"},
      {"rocm used to build pytorch", "torch-rocm"},
      {"python version", "python"},
      {"cuda runtime version", "cuda"},
      {"cudnn version", "cudnn"},
      {"hip runtime version", "hip"},
      {"miopen runtime version", "miopen"},
      {"rocm version", "rocm"},
      {"vllm version", "vllm"},
      {"vllm-omni version", "vllm-omni"},
      {"libc version", "libc"}};
  if (!software.contains(label)) return "";
  return software.at(label);
}

bool names_amd_gpu(std::string_view text) {
  return contains_any(text, {"AMD", "gfx"});
}

class CollectEnvReader {
 public:
  void read(std::string_view line) {
    static const RE2 package(R"(\[(?:pip3?|uv|conda)\] +([\w.-]+)(?:==| +)(\d\S*).*)");
    static const RE2 topology(R"(GPU(\d+)\s.*)");
    static const RE2 labelled(R"(([^:]+?)\s*:\s*(.*))");
    std::string name;
    std::string value;
    if (const std::size_t equals = line.find('=');
        equals != std::string_view::npos && is_variable_name(line.substr(0, equals))) {
      variables_[std::string(line.substr(0, equals))] = line.substr(equals + 1);
    } else if (RE2::FullMatch(line, package, &name, &value)) {
      std::ranges::replace(name, '_', '-');
      if (is_speed_package(lower_case(name))) {
        environment_.versions.emplace(lower_case(name), value);
      }
    } else if (RE2::FullMatch(line, topology, &value)) {
      gpus_in_topology_.insert(value);
    } else if (RE2::FullMatch(line, labelled, &name, &value) && is_stated(value)) {
      read_labelled(lower_case(name), value);
    }
  }

  Environment finish(Warnings& warnings) && {
    count_gpus(warnings);
    int index = 0;
    for (Gpu& gpu : environment_.gpus) {
      gpu.index = index++;
      if (gpu.vendor == "nvidia") gpu.driver = nvidia_driver_;
    }
    if (!variables_.empty()) {
      environment_.variables = speed_variables(variables_);
      warnings.push_back({"variables-partial",
                          "collect_env lists no variable that begins with HIP_, HSA_, "
                          "MIOPEN_, RCCL_ or XLA_, so those are unknown"});
    }
    return std::move(environment_);
  }

 private:
  static bool is_stated(std::string_view value) {
    return !value.empty() && value != "N/A" && value != "None" &&
           !contains_any(value, {"Could not collect", "No CUDA", "No relevant", "Probably one of"});
  }

  /// On ROCm, collect_env names one GPU, however many there are. Only a topology shows their
  /// number.
  void count_gpus(Warnings& warnings) {
    std::vector<Gpu>& gpus = environment_.gpus;
    if (gpus.empty()) return;
    if (has_unnumbered_gpu_) {
      if (gpus.size() == 1 && gpus_in_topology_.empty()) {
        warnings.push_back({"gpu-count", "it names the GPU, but does not say how many there are"});
        return;
      }
      const Gpu first = gpus[0];
      gpus.resize(std::max(gpus_in_topology_.size(), gpus.size()), first);
    }
    environment_.gpu_count = static_cast<double>(gpus.size());
  }

  /// Reads "AMD Instinct MI300X (gfx942:sramecc+)" or "NVIDIA H100 (UUID: ...)".
  void add_gpu(std::string_view text) {
    const std::size_t name_end = std::min(text.find(" (gfx"), text.find(" (UUID"));
    Gpu gpu{.vendor = names_amd_gpu(text) ? "amd" : "nvidia",
            .name = std::string(text.substr(0, name_end))};
    if (contains(text, " (gfx")) {
      const std::string_view in_brackets = text.substr(name_end + 2);
      gpu.architecture = in_brackets.substr(0, in_brackets.find_first_of(":)"));
    }
    environment_.gpus.push_back(std::move(gpu));
  }

  void read_labelled(const std::string& label, const std::string& value) {
    if (const std::string software = software_of_label(label); !software.empty()) {
      environment_.versions[software] = value.substr(0, value.find(' '));
    } else if (label == "os") {
      environment_.os = value;
    } else if (label == "model name") {
      environment_.cpu = value;
    } else if (label == "cpu(s)") {
      environment_.cpu_threads = leading_number(value);
    } else if (label == "nvidia driver version") {
      nvidia_driver_ = value;
    } else if (label == "python platform") {
      environment_.kernel = value.substr(0, value.find("-with-"));
    } else if (strip_digits(label) == "gpu ") {
      add_gpu(value);
    } else if (label == "gpu models and configuration") {
      // The first GPU may stand on the label's own line.
      std::string_view first = value;
      const bool is_numbered = consume(first, "GPU 0: ");
      has_unnumbered_gpu_ = !is_numbered && names_amd_gpu(value);
      add_gpu(first);
    }
  }

  Environment environment_;
  Variables variables_;
  std::string nvidia_driver_;
  std::set<std::string> gpus_in_topology_;
  bool has_unnumbered_gpu_ = false;
};

}  // namespace

Environment read_collect_env(std::string_view text, Warnings& warnings) {
  CollectEnvReader reader;
  for (std::string_view line : split(text, '\n')) {
    consume(line, ">");  // as an issue quotes it
    reader.read(trim(line));
  }
  return std::move(reader).finish(warnings);
}

}  // namespace laptime
