// The JSON of amd-smi, and of the older rocm-smi.
#include <re2/re2.h>

#include <array>
#include <set>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

constexpr double kAmdMegabyte = 1 << 20;

/// 10, "10 W" and {"value": 10, "unit": "W"} are all in use.
void take_number(const Value& value, std::optional<double>& into, double scale = 1) {
  const Value& plain = value.as<Object>() == nullptr ? value : at(value, "value");
  if (const auto number = leading_number(text_of(plain))) into = *number * scale;
}

void take_text(const Value& value, std::string& into) {
  const auto* text = value.as<std::string>();
  if (text != nullptr && !text->empty() && *text != "N/A") into = *text;
}

/// An id that is "N/A", or the 2^32 - 1 that stands for none, is left out.
void take_id(const Value& value, std::optional<int>& into) {
  if (const auto id = parse_number<int>(trim(text_of(value)))) into = id;
}

/// What `amd-smi list` adds. Its own `uuid` is not the one that ROCm's variables take.
void add_amd_ids(const Value& entry, Gpu& gpu) {
  static const RE2 hip_uuid("GPU-[[:xdigit:]]{16}");
  // hip_id is the node id less the least one, so both give the order. In a container it has gaps.
  take_id(at(entry, "node_id"), gpu.hip_order);
  take_id(at(entry, "hip_id"), gpu.hip_order);
  std::optional<int> partition_id;
  take_id(at(entry, "partition_id"), partition_id);
  take_id(at(entry, {"partition", "partition_id"}), partition_id);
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

/// The keys that ROCm 6.0 had.
void add_early_amd_smi(const Value& entry, Gpu& gpu) {
  take_text(at(entry, {"driver", "driver_version"}), gpu.driver);
  take_number(at(entry, {"limit", "current_power"}), gpu.power_limit_w);
  take_number(at(entry, {"vram", "vram_size_mb"}), gpu.memory_bytes, kAmdMegabyte);
  take_number(at(entry, {"power", "current_power"}), gpu.power_w);
  take_number(at(entry, {"clock", "gfx", "cur_clk"}), gpu.clock_mhz);
  take_number(at(entry, {"clock", "gfx", "max_clk"}), gpu.max_clock_mhz);
}

void add_amd_smi(const Value& entry, Gpu& gpu) {
  add_early_amd_smi(entry, gpu);
  add_amd_ids(entry, gpu);
  add_amd_throttling(entry, gpu);
  take_text(at(entry, {"asic", "market_name"}), gpu.name);
  if (!contains(gpu.name, "MI")) take_text(at(entry, {"board", "product_name"}), gpu.name);
  take_text(at(entry, {"asic", "target_graphics_version"}), gpu.architecture);
  take_text(at(entry, {"driver", "version"}), gpu.driver);
  take_text(at(entry, {"partition", "compute_partition"}), gpu.partition);
  take_text(at(entry, {"partition", "accelerator_partition"}), gpu.partition);
  take_number(at(entry, {"limit", "socket_power"}), gpu.power_limit_w);
  take_number(at(entry, {"limit", "ppt0", "socket_power_limit"}), gpu.power_limit_w);
  take_number(at(entry, {"vram", "size"}), gpu.memory_bytes, kAmdMegabyte);
  take_number(at(entry, {"mem_usage", "total_vram"}), gpu.memory_bytes, kAmdMegabyte);
  take_number(at(entry, {"mem_usage", "used_vram"}), gpu.used_bytes, kAmdMegabyte);
  take_number(at(entry, {"power", "socket_power"}), gpu.power_w);
  take_number(at(entry, {"clock", "gfx_0", "clk"}), gpu.clock_mhz);
  take_number(at(entry, {"clock", "gfx_0", "max_clk"}), gpu.max_clock_mhz);
  take_number(at(entry, {"clock", "mem_0", "clk"}), gpu.memory_clock_mhz);
  take_number(at(entry, {"temperature", "hotspot"}), gpu.temperature_c);
  take_number(at(entry, {"usage", "gfx_activity"}), gpu.utilization, 0.01);
}

void add_rocm_smi(const Value& card, Gpu& gpu) {
  take_text(at(card, "Card series"), gpu.name);
  take_text(at(card, "Card Series"), gpu.name);
  take_id(at(card, "Node ID"), gpu.hip_order);
  take_text(at(card, "GFX Version"), gpu.architecture);
  take_text(at(card, "Compute Partition"), gpu.partition);
  take_number(at(card, "sclk clock speed:"), gpu.clock_mhz);
  take_number(at(card, "mclk clock speed:"), gpu.memory_clock_mhz);
  take_number(at(card, "Average Graphics Package Power (W)"), gpu.power_w);
  take_number(at(card, "Current Socket Graphics Package Power (W)"), gpu.power_w);
  take_number(at(card, "Max Graphics Package Power (W)"), gpu.power_limit_w);
  take_number(at(card, "VRAM Total Memory (B)"), gpu.memory_bytes);
  take_number(at(card, "VRAM Total Used Memory (B)"), gpu.used_bytes);
  take_number(at(card, "GPU use (%)"), gpu.utilization, 0.01);
  take_number(at(card, "Temperature (Sensor junction) (C)"), gpu.temperature_c);
}

std::string without_remarks(std::string_view text) {
  std::string json;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty() || contains("{}[]\" \t", line.substr(0, 1))) json += line;
    json += '\n';
  }
  return json;
}

/// A list of GPUs, an object that holds one, or a single GPU.
List amd_entries_in(const Value& document) {
  if (document.as<List>() != nullptr) return items_of(document);
  if (!at(document, "gpu").is_null()) return {document};
  return items_of(at(document, "gpu_data"));
}

/// A GPU's partitions follow one another. Only the first tells the mode, and before ROCm 7 all
/// have the same UUID, which then names none of them.
void complete_partitions(std::vector<Gpu>& gpus) {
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
  for (const Value& document : parse_json_values(without_remarks(text))) {
    for (const Value& entry : amd_entries_in(document)) {
      if (const auto index = parse_number<int>(text_of(at(entry, "gpu")))) {
        add_amd_smi(entry, gpus[*index]);
      }
    }
    for (const auto& [key, card] : members_of(document)) {
      const auto index = key.starts_with("card") ? parse_number<int>(key.substr(4)) : std::nullopt;
      if (!index) continue;
      add_rocm_smi(card, gpus[*index]);
      take_text(at(document, {"system", "Driver version"}), gpus[*index].driver);
    }
  }
  std::vector<Gpu> all;
  for (auto& [index, gpu] : gpus) {
    gpu.index = index;
    gpu.vendor = "amd";
    if (gpu.power_limit_w == 0) gpu.power_limit_w.reset();  // as where it cannot be read
    all.push_back(gpu);
  }
  complete_partitions(all);
  return all;
}

}  // namespace laptime
