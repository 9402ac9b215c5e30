#include "laptime/measure/machine/gpu_probe.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/io/process.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

using ToolQuery = std::vector<std::string>;

constexpr auto kToolPatience = 20s;
// nvidia-smi answers in full, and then exits with this, if a GPU's infoROM is corrupted.
constexpr int kCorruptInforomStatus = 14;

bool has_answered(const ToolQuery& query, const ProgramOutput& output) {
  return output.status == 0 || (query[0] == "nvidia-smi" && output.status == kCorruptInforomStatus);
}

/// Empty if the tool is not installed. Throws if it fails.
std::string answer_in(const ToolQuery& query, const std::optional<ProgramOutput>& output) {
  if (!output) return "";
  if (has_answered(query, *output)) return output->text;
  const std::string_view said = trim(output->text);
  if (said.empty()) throw Error("it failed or did not answer");
  throw Error(std::string(trim(said.substr(0, said.find('\n')))));
}

std::string answer_of(const ToolQuery& query) {
  return answer_in(query, capture_program(query, kToolPatience));
}

/// For a query that not every version of a tool knows. Empty if it fails.
std::string answer_if_any(const ToolQuery& query) {
  const std::optional<ProgramOutput> output = capture_program(query, kToolPatience);
  return output && has_answered(query, *output) ? output->text : "";
}

/// What a tool found, and how to ask it again.
struct Survey {
  std::vector<Gpu> gpus;
  ToolQuery sample_query;
};

/// One field that a driver does not know fails the whole query. This puts its other name in its
/// place, or leaves it out. Gives whether `said` refused one of `fields`.
bool replace_refused_field(const std::string& said, std::vector<std::string>& fields) {
  static const RE2 refusal(R"re(Field "([^"]+)" is not a valid field)re");
  static const Variables other_names{
      {"clocks_event_reasons.active", "clocks_throttle_reasons.active"},
      {"driver_version", "kmd_version"}};
  std::string name;
  if (!RE2::PartialMatch(said, refusal, &name)) return false;
  const auto field = std::ranges::find(fields, name);
  if (field == fields.end()) return false;
  if (const std::optional<std::string> other = value_in(other_names, name)) {
    *field = *other;
  } else {
    fields.erase(field);
  }
  return true;
}

/// `nvidia-smi -L` lists each GPU's slices under it. No query has them.
void add_mig_uuids(std::vector<Gpu>& gpus) {
  static const RE2 with_uuid(R"(\(UUID: ([^)]+)\))");
  const std::string listed = answer_if_any({"nvidia-smi", "-L"});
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

Survey ask_nvidia_smi() {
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
    const std::optional<ProgramOutput> output = capture_program(query, kToolPatience);
    if (output && replace_refused_field(output->text, fields)) continue;
    std::vector<Gpu> gpus = read_nvidia_smi(answer_in(query, output));
    if (std::ranges::count(gpus, "MIG", &Gpu::partition) > 0) add_mig_uuids(gpus);
    return {std::move(gpus), query};
  }
}

Survey ask_amd_smi() {
  const ToolQuery query{"amd-smi", "metric", "--json"};
  std::string text = answer_of(query);
  if (text.empty()) return {};
  text += answer_of({"amd-smi", "static", "--json"});
  // Newer versions give the partition mode only if asked for it.
  text += answer_if_any({"amd-smi", "static", "--partition", "--json"});
  // Older ones have no -e, which adds HIP's ids, but may list the node ids that HIP goes by.
  const std::string with_hip_ids = answer_if_any({"amd-smi", "list", "-e", "--json"});
  text += with_hip_ids.empty() ? answer_if_any({"amd-smi", "list", "--json"}) : with_hip_ids;
  return {read_amd_smi(text), query};
}

Survey ask_rocm_smi() {
  const ToolQuery query{
      "rocm-smi",       "--showproductname", "--showdriverversion", "--showclocks",  "--showpower",
      "--showmaxpower", "--showuse",         "--showtemp",          "--showmeminfo", "vram",
      "--json"};
  std::string text = answer_of(query);
  if (text.empty()) return {};
  text += answer_if_any({"rocm-smi", "--showcomputepartition", "--json"});
  return {read_amd_smi(text), query};
}

}  // namespace

GpuProbe::GpuProbe(Warnings& warnings) {
  constexpr auto kTools = std::to_array<std::pair<const char*, Survey (*)()>>(
      {{"nvidia-smi", ask_nvidia_smi}, {"amd-smi", ask_amd_smi}, {"rocm-smi", ask_rocm_smi}});
  std::string failure;
  for (const auto& [tool, ask] : kTools) {
    try {
      Survey survey = ask();
      if (survey.gpus.empty()) continue;
      gpus_ = std::move(survey.gpus);
      query_ = std::move(survey.sample_query);
      return;
    } catch (const Error& error) {
      if (failure.empty()) failure = fmt::format("{}: {}", tool, error.what());
    }
  }
  if (!failure.empty()) warnings.push_back({"gpus-unknown", "the GPUs are unknown; " + failure});
}

std::vector<Gpu> GpuProbe::sample() const {
  if (query_.empty()) return {};
  std::vector<Gpu> now;
  try {
    const std::string text = answer_of(query_);
    now = query_[0] == "nvidia-smi" ? read_nvidia_smi(text) : read_amd_smi(text);
  } catch (const Error&) {
    return {};
  }
  // Before ROCm 6.4.1 every partition repeats the whole board's power, which must not be summed.
  for (Gpu& gpu : now) {
    const auto known = std::ranges::find(gpus_, gpu.index, &Gpu::index);
    if (known != gpus_.end() && known->partition_id > 0) gpu.power_w.reset();
  }
  return now;
}

std::vector<GpuProcess> GpuProbe::processes() const {
  static const RE2 row(R"(\s*([^,]+?)\s*,\s*(\d+)\s*,\s*(.*?)\s*)");
  if (gpus_.empty() || gpus_[0].vendor != "nvidia") return {};
  const std::string text = answer_if_any(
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
