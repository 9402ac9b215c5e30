#include "laptime/measure/machine/gpu_probe.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "laptime/base/error.h"
#include "laptime/base/io/process.h"
#include "laptime/base/text.h"
#include "laptime/measure/machine/tools.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

using ToolQuery = std::vector<std::string>;

// nvidia-smi answers in full, and then exits with this, if a GPU's infoROM is corrupted.
constexpr int kCorruptInforomStatus = 14;

bool has_succeeded(const ToolQuery& query, const ProgramOutput& output) {
  return output.status == 0 || (query[0] == "nvidia-smi" && output.status == kCorruptInforomStatus);
}

/// Returns the output, which is empty if the tool is not installed. Throws if the tool failed.
std::string checked_answer(const ToolQuery& query, const std::optional<ProgramOutput>& output) {
  if (!output) return "";
  if (has_succeeded(query, *output)) return output->text;
  const std::string_view message = trim(output->text);
  if (message.empty()) throw Error("it failed or did not answer");
  throw Error(std::string(trim(message.substr(0, message.find('\n')))));
}

std::string ask_required(const ToolQuery& query) {
  return checked_answer(query, capture_program(query, kToolTimeout));
}

/// Returns "" if the query fails, as it may when not every version of the tool knows it.
std::string ask_optional(const ToolQuery& query) {
  const std::optional<ProgramOutput> output = capture_program(query, kToolTimeout);
  if (!output || !has_succeeded(query, *output)) return "";
  return output->text;
}

/// The GPUs that a tool found, and the query that samples them.
struct Discovery {
  std::vector<Gpu> gpus;
  ToolQuery sample_query;
};

/// One field that a driver does not know fails the whole query, and only nvidia-smi's `message`
/// tells which. Replaces that field with its other name, or removes it. Returns whether it did.
bool replace_refused_field(const std::string& message, std::vector<std::string>& fields) {
  static const RE2 refusal(R"re(Field "([^"]+)" is not a valid field)re");
  static const Variables other_names{
      {"clocks_event_reasons.active", "clocks_throttle_reasons.active"},
      {"driver_version", "kmd_version"}};
  std::string name;
  if (!RE2::PartialMatch(message, refusal, &name)) return false;
  const auto field = std::ranges::find(fields, name);
  if (field == fields.end()) return false;
  if (const std::optional<std::string> other = value_in(other_names, name)) {
    *field = *other;
  } else {
    fields.erase(field);
  }
  return true;
}

/// `nvidia-smi -L` lists each GPU's MIG slices under it. No --query option gives them.
void add_mig_uuids(std::vector<Gpu>& gpus) {
  static const RE2 with_uuid(R"(\(UUID: ([^)]+)\))");
  const std::string listed = ask_optional({"nvidia-smi", "-L"});
  re2::StringPiece rest(listed);
  auto parent = gpus.end();
  for (std::string uuid; RE2::FindAndConsume(&rest, with_uuid, &uuid);) {
    if (!uuid.starts_with("MIG-")) {
      parent = std::ranges::find(gpus, uuid, &Gpu::uuid);
    } else if (parent != gpus.end()) {
      parent->mig_uuids.push_back(uuid);
    }
  }
}

Discovery discover_with_nvidia_smi() {
  std::vector<std::string> fields{"index",
                                  "name",
                                  "uuid",
                                  "driver_version",
                                  "compute_cap",
                                  "memory.total",
                                  "memory.used",
                                  "clocks.current.sm",
                                  "clocks.max.sm",
                                  "clocks.current.memory",
                                  "power.draw",
                                  "power.limit",
                                  "enforced.power.limit",
                                  "temperature.gpu",
                                  "utilization.gpu",
                                  "ecc.mode.current",
                                  "mig.mode.current",
                                  "clocks_event_reasons.active"};
  while (true) {
    const ToolQuery query{"nvidia-smi", fmt::format("--query-gpu={}", join(fields, ",")),
                          "--format=csv"};
    const std::optional<ProgramOutput> output = capture_program(query, kToolTimeout);
    if (output && replace_refused_field(output->text, fields)) continue;
    std::vector<Gpu> gpus = read_nvidia_smi(checked_answer(query, output));
    if (std::ranges::count(gpus, "MIG", &Gpu::partition) > 0) add_mig_uuids(gpus);
    return {std::move(gpus), query};
  }
}

Discovery discover_with_amd_smi() {
  const ToolQuery query{"amd-smi", "metric", "--json"};
  std::string text = ask_required(query);
  if (text.empty()) return {};
  text += ask_required({"amd-smi", "static", "--json"});
  // Newer versions give the partition mode only if asked for it.
  text += ask_optional({"amd-smi", "static", "--partition", "--json"});
  // Older versions have no -e, which adds HIP's ids, but may list the node ids that HIP goes by.
  std::string list = ask_optional({"amd-smi", "list", "-e", "--json"});
  if (list.empty()) list = ask_optional({"amd-smi", "list", "--json"});
  return {read_amd_smi(text + list), query};
}

Discovery discover_with_rocm_smi() {
  const ToolQuery query{
      "rocm-smi",       "--showproductname", "--showdriverversion", "--showclocks",  "--showpower",
      "--showmaxpower", "--showuse",         "--showtemp",          "--showmeminfo", "vram",
      "--json"};
  std::string text = ask_required(query);
  if (text.empty()) return {};
  text += ask_optional({"rocm-smi", "--showcomputepartition", "--json"});
  return {read_amd_smi(text), query};
}

struct GpuTool {
  const char* name;
  Discovery (*discover)();
};

constexpr std::array kGpuTools{GpuTool{"nvidia-smi", discover_with_nvidia_smi},
                               GpuTool{"amd-smi", discover_with_amd_smi},
                               GpuTool{"rocm-smi", discover_with_rocm_smi}};

}  // namespace

const Gpu* find_gpu(const std::vector<Gpu>& gpus, int index) {
  const auto found = std::ranges::find(gpus, index, &Gpu::index);
  return found == gpus.end() ? nullptr : &*found;
}

GpuProbe::GpuProbe(Warnings& warnings) {
  std::string failure;
  for (const GpuTool& tool : kGpuTools) {
    try {
      Discovery discovery = tool.discover();
      if (discovery.gpus.empty()) continue;
      gpus_ = std::move(discovery.gpus);
      sample_query_ = std::move(discovery.sample_query);
      return;
    } catch (const Error& error) {
      if (failure.empty()) failure = fmt::format("{}: {}", tool.name, error.what());
    }
  }
  if (!failure.empty()) warnings.push_back({"gpus-unknown", "the GPUs are unknown; " + failure});
}

std::vector<Gpu> GpuProbe::sample() const {
  if (sample_query_.empty()) return {};
  std::vector<Gpu> now;
  try {
    const std::string text = ask_required(sample_query_);
    if (sample_query_[0] == "nvidia-smi") {
      now = read_nvidia_smi(text);
    } else {
      now = read_amd_smi(text);
    }
  } catch (const Error&) {
    return {};  // A lost sample leaves a gap, and must not end the run that is being measured.
  }
  // Before ROCm 6.4.1 every partition repeats the whole board's power, which must not be summed.
  for (Gpu& gpu : now) {
    const Gpu* known = find_gpu(gpus_, gpu.index);
    if (known != nullptr && known->partition_id > 0) gpu.power_w.reset();
  }
  return now;
}

std::vector<GpuProcess> GpuProbe::processes() const {
  static const RE2 row(R"(\s*([^,]+?)\s*,\s*(\d+)\s*,\s*(.*?)\s*)");
  if (gpus_.empty() || gpus_[0].vendor != "nvidia") return {};
  const std::string text = ask_optional(
      {"nvidia-smi", "--query-compute-apps=gpu_uuid,pid,process_name", "--format=csv"});
  std::vector<GpuProcess> found;
  for (const std::string_view line : split(text, '\n')) {
    GpuProcess process;
    if (RE2::FullMatch(line, row, &process.uuid, &process.pid, &process.name)) {
      found.push_back(std::move(process));
    }
  }
  return found;
}

}  // namespace laptime
