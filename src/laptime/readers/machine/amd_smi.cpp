// Reads the JSON of amd-smi, and of the older rocm-smi. Their keys have moved between versions, so
// each figure is looked for in every place that it has had, and the newest that has one wins.
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

// AMD's tools write "MB" for mebibytes.
constexpr double kAmdMegabyte = 1 << 20;

/// Sets `into` if the value holds a number. 10, "10 W" and {"value": 10, "unit": "W"} are all in
/// use.
void update_number(const Value& value, std::optional<double>& into, double scale = 1) {
  std::string text = text_of(value);
  if (value.as<Object>() != nullptr) text = text_of(at(value, "value"));
  if (const auto number = leading_number(text)) into = *number * scale;
}

/// Sets `into` if the value holds a text that says anything.
void update_text(const Value& value, std::string& into) {
  const auto* text = value.as<std::string>();
  if (text != nullptr && !text->empty() && *text != "N/A") into = *text;
}

/// Sets `into` if the value holds an id, and not "N/A" or the 2^32 - 1 that stands for none.
void update_id(const Value& value, std::optional<int>& into) {
  if (const auto id = parse_number<int>(trim(text_of(value)))) into = id;
}

/// Adds the ids that `amd-smi list` has. Its key `uuid` is not the one that ROCm's variables take.
void add_amd_ids(const Value& entry, Gpu& gpu) {
  static const RE2 hip_uuid("GPU-[[:xdigit:]]{16}");
  // hip_id is the node id less the least one, so both give the order. In a container it has gaps.
  update_id(at(entry, "node_id"), gpu.hip_order);
  update_id(at(entry, "hip_id"), gpu.hip_order);
  std::optional<int> partition_id;
  update_id(at(entry, "partition_id"), partition_id);
  update_id(at(entry, {"partition", "partition_id"}), partition_id);
  gpu.partition_id = partition_id.value_or(gpu.partition_id);
  const std::string uuid = text_of(at(entry, "hip_uuid"));
  if (RE2::FullMatch(uuid, hip_uuid) && uuid != "GPU-0000000000000000") gpu.uuid = uuid;
}

void add_amd_throttling(const Value& entry, Gpu& gpu) {
  constexpr auto kViolations = std::to_array<std::pair<const char*, const char*>>(
      {{"ppt_violation_status", "power cap"},
       {"prochot_violation_status", "heat"},
       {"socket_thermal_violation_status", "heat"},
       {"vr_thermal_violation_status", "heat"},
       {"hbm_thermal_violation_status", "heat"}});
  const std::string status = text_of(at(entry, {"power", "throttle_status"}));
  if (status == "THROTTLED") gpu.throttling = std::vector<std::string>{"power or heat"};
  if (status == "UNTHROTTLED") gpu.throttling.emplace();
  // Newer GPUs report each kind of violation.
  std::vector<std::string> reasons;
  bool is_reported = false;
  for (const auto& [key, reason] : kViolations) {
    const std::string state = text_of(at(entry, {"throttle", key}));
    is_reported = is_reported || state.ends_with("ACTIVE");
    if (state == "ACTIVE" && std::ranges::count(reasons, reason) == 0) reasons.emplace_back(reason);
  }
  if (!reasons.empty() || (is_reported && !gpu.throttling)) gpu.throttling = std::move(reasons);
}

void add_rocm_6_0_keys(const Value& entry, Gpu& gpu) {
  update_text(at(entry, {"driver", "driver_version"}), gpu.driver);
  update_number(at(entry, {"limit", "current_power"}), gpu.power_limit_w);
  update_number(at(entry, {"vram", "vram_size_mb"}), gpu.memory_bytes, kAmdMegabyte);
  update_number(at(entry, {"power", "current_power"}), gpu.power_w);
  update_number(at(entry, {"clock", "gfx", "cur_clk"}), gpu.clock_mhz);
  update_number(at(entry, {"clock", "gfx", "max_clk"}), gpu.max_clock_mhz);
}

void add_amd_smi(const Value& entry, Gpu& gpu) {
  add_rocm_6_0_keys(entry, gpu);
  add_amd_ids(entry, gpu);
  add_amd_throttling(entry, gpu);
  update_text(at(entry, {"asic", "market_name"}), gpu.name);
  if (!contains(gpu.name, "MI")) update_text(at(entry, {"board", "product_name"}), gpu.name);
  update_text(at(entry, {"asic", "target_graphics_version"}), gpu.architecture);
  update_text(at(entry, {"driver", "version"}), gpu.driver);
  update_text(at(entry, {"partition", "compute_partition"}), gpu.partition);
  update_text(at(entry, {"partition", "accelerator_partition"}), gpu.partition);
  update_number(at(entry, {"limit", "socket_power"}), gpu.power_limit_w);
  update_number(at(entry, {"limit", "ppt0", "socket_power_limit"}), gpu.power_limit_w);
  update_number(at(entry, {"vram", "size"}), gpu.memory_bytes, kAmdMegabyte);
  update_number(at(entry, {"mem_usage", "total_vram"}), gpu.memory_bytes, kAmdMegabyte);
  update_number(at(entry, {"mem_usage", "used_vram"}), gpu.used_bytes, kAmdMegabyte);
  update_number(at(entry, {"power", "socket_power"}), gpu.power_w);
  update_number(at(entry, {"clock", "gfx_0", "clk"}), gpu.clock_mhz);
  update_number(at(entry, {"clock", "gfx_0", "max_clk"}), gpu.max_clock_mhz);
  update_number(at(entry, {"clock", "mem_0", "clk"}), gpu.memory_clock_mhz);
  update_number(at(entry, {"temperature", "hotspot"}), gpu.temperature_c);
  update_number(at(entry, {"usage", "gfx_activity"}), gpu.utilization, 0.01);
}

void add_rocm_smi(const Value& card, Gpu& gpu) {
  update_text(at(card, "Card series"), gpu.name);
  update_text(at(card, "Card Series"), gpu.name);
  update_id(at(card, "Node ID"), gpu.hip_order);
  update_text(at(card, "GFX Version"), gpu.architecture);
  update_text(at(card, "Compute Partition"), gpu.partition);
  update_number(at(card, "sclk clock speed:"), gpu.clock_mhz);
  update_number(at(card, "mclk clock speed:"), gpu.memory_clock_mhz);
  update_number(at(card, "Average Graphics Package Power (W)"), gpu.power_w);
  update_number(at(card, "Current Socket Graphics Package Power (W)"), gpu.power_w);
  update_number(at(card, "Max Graphics Package Power (W)"), gpu.power_limit_w);
  update_number(at(card, "VRAM Total Memory (B)"), gpu.memory_bytes);
  update_number(at(card, "VRAM Total Used Memory (B)"), gpu.used_bytes);
  update_number(at(card, "GPU use (%)"), gpu.utilization, 0.01);
  update_number(at(card, "Temperature (Sensor junction) (C)"), gpu.temperature_c);
}

/// The tools print warnings among their JSON. This blanks those lines, so that line numbers stay.
std::string only_json_lines(std::string_view text) {
  std::string json;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty() || contains("{}[]\" \t", line.substr(0, 1))) json += line;
    json += '\n';
  }
  return json;
}

/// Returns the GPUs in a document, which is a list of them, an object that holds such a list, or a
/// single GPU.
List amd_entries_in(const Value& document) {
  if (document.as<List>() != nullptr) return items_of(document);
  if (!at(document, "gpu").is_null()) return {document};
  return items_of(at(document, "gpu_data"));
}

/// A GPU's partitions follow one another. Only the first tells the mode, and before ROCm 7 all
/// have the same UUID, which then names none of them.
void fill_in_partitions(std::vector<Gpu>& gpus) {
  std::multiset<std::string> uuids;
  for (const Gpu& gpu : gpus) uuids.insert(gpu.uuid);
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    Gpu& gpu = gpus[i];
    if (uuids.count(gpu.uuid) > 1) gpu.uuid.clear();
    if (i > 0 && gpu.partition_id > gpus[i - 1].partition_id && gpu.partition.empty()) {
      gpu.partition = gpus[i - 1].partition;
    }
  }
}

}  // namespace

std::vector<Gpu> read_amd_smi(std::string_view text) {
  std::map<int, Gpu> gpus;
  for (const Value& document : parse_json_values(only_json_lines(text))) {
    for (const Value& entry : amd_entries_in(document)) {
      if (const auto index = parse_number<int>(text_of(at(entry, "gpu")))) {
        add_amd_smi(entry, gpus[*index]);
      }
    }
    for (const auto& [key, card] : members_of(document)) {
      if (!key.starts_with("card")) continue;
      const auto index = parse_number<int>(key.substr(4));
      if (!index) continue;
      add_rocm_smi(card, gpus[*index]);
      update_text(at(document, {"system", "Driver version"}), gpus[*index].driver);
    }
  }
  std::vector<Gpu> all;
  for (auto& [index, gpu] : gpus) {
    gpu.index = index;
    gpu.vendor = "amd";
    // The tools write a limit of 0 where they cannot read it.
    if (gpu.power_limit_w == 0) gpu.power_limit_w.reset();
    all.push_back(gpu);
  }
  fill_in_partitions(all);
  return all;
}

}  // namespace laptime
