// The text of PyTorch's collect_env, and of vLLM's.
#include <re2/re2.h>

#include <set>

#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/description.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

constexpr auto kVersionLabels = std::to_array<std::pair<std::string_view, const char*>>(
    {{"pytorch version", "torch"},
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
     {"libc version", "libc"}});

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
      if (is_speed_package(lower_case(name))) found_.versions.emplace(lower_case(name), value);
    } else if (RE2::FullMatch(line, topology, &value)) {
      in_topology_.insert(value);
    } else if (RE2::FullMatch(line, labelled, &name, &value) && is_stated(value)) {
      read_labelled(lower_case(name), value);
    }
  }

  Environment finish(Warnings& warnings) && {
    // On ROCm it names one GPU, however many there are.
    if (unnumbered_ && found_.gpus.size() == 1 && in_topology_.empty()) {
      warnings.push_back({"gpu-count", "it names the GPU, but does not say how many there are"});
    } else if (!found_.gpus.empty()) {
      const Gpu first = found_.gpus[0];
      if (unnumbered_) found_.gpus.resize(std::max(in_topology_.size(), found_.gpus.size()), first);
      found_.gpu_count = static_cast<double>(found_.gpus.size());
    }
    for (int index = 0; Gpu & gpu : found_.gpus) {
      gpu.index = index++;
      if (gpu.vendor == "nvidia") gpu.driver = driver_;
    }
    if (!variables_.empty()) {
      found_.variables = speed_variables(variables_);
      warnings.push_back({"variables-partial",
                          "collect_env lists no variable that begins with HIP_, HSA_, "
                          "MIOPEN_, RCCL_ or XLA_, so those are unknown"});
    }
    return std::move(found_);
  }

 private:
  static bool is_stated(std::string_view value) {
    return !value.empty() && value != "N/A" && value != "None" &&
           !contains_any(value, {"Could not collect", "No CUDA", "No relevant", "Probably one of"});
  }

  void add_gpu(std::string_view text) {
    const std::size_t note = std::min(text.find(" (gfx"), text.find(" (UUID"));
    Gpu gpu{.vendor = contains_any(text, {"AMD", "gfx"}) ? "amd" : "nvidia",
            .name = std::string(text.substr(0, note))};
    if (contains(text, " (gfx")) {
      gpu.architecture = text.substr(note + 2, text.find_first_of(":)", note) - note - 2);
    }
    found_.gpus.push_back(std::move(gpu));
  }

  void read_labelled(const std::string& label, const std::string& value) {
    const auto* version =
        std::ranges::find(kVersionLabels, label, [](auto& entry) { return entry.first; });
    if (version != kVersionLabels.end()) {
      found_.versions[version->second] = value.substr(0, value.find(' '));
    }
    if (label == "os") found_.os = value;
    if (label == "model name") found_.cpu = value;
    if (label == "cpu(s)") found_.cpu_threads = leading_number(value);
    if (label == "nvidia driver version") driver_ = value;
    if (label == "python platform") found_.kernel = value.substr(0, value.find("-with-"));
    if (strip_digits(label) == "gpu ") add_gpu(value);
    if (label != "gpu models and configuration") return;
    std::string_view first = value;
    unnumbered_ = !consume(first, "GPU 0: ") && contains_any(value, {"AMD", "gfx"});
    add_gpu(first);
  }

  Environment found_;
  Variables variables_;
  std::string driver_;
  std::set<std::string> in_topology_;
  bool unnumbered_ = false;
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
