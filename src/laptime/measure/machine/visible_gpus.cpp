// A runtime numbers GPUs in an order of its own, which need not be that of the vendor's tool.
//
// ROCm goes by the kernel's node ids. ROCR_VISIBLE_DEVICES picks from that list. Then HIP picks
// from what is left, by HIP_VISIBLE_DEVICES or, if that is unset, by CUDA_VISIBLE_DEVICES.
//
// CUDA puts the fastest GPU first, unless CUDA_DEVICE_ORDER asks for nvidia-smi's order, which is
// that of the PCI bus. Among GPUs of one kind the two are the same.
#include "laptime/measure/machine/visible_gpus.h"

#include <algorithm>

#include "laptime/base/text.h"

namespace laptime {
namespace {

using DeviceList = std::vector<VisibleGpu>;

DeviceList numbered(DeviceList devices) {
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].entry = std::to_string(i);
  return devices;
}

DeviceList in_order(const std::vector<Gpu>& gpus, bool is_certain) {
  DeviceList devices;
  for (const Gpu& gpu : gpus) devices.push_back({gpu, "", is_certain || gpus.size() == 1});
  return numbered(std::move(devices));
}

/// A UUID may be cut short. Before driver 470, a slice's was "MIG-GPU-<the GPU's>/1/0".
bool has_uuid(const Gpu& gpu, std::string_view entry) {
  const auto begins = [&](const std::string& uuid) {
    return lower_case(uuid).starts_with(lower_case(entry));
  };
  if (entry.starts_with("MIG-GPU-")) {
    consume(entry, "MIG-");
    entry = entry.substr(0, entry.find('/'));
  }
  return begins(gpu.uuid) || std::ranges::any_of(gpu.mig_uuids, begins);
}

/// Whether the tool failed to tell the UUIDs that `entry` could be one of.
bool lacks_uuids(const DeviceList& devices, std::string_view entry) {
  if (entry.starts_with("MIG-")) {
    return std::ranges::all_of(devices,
                               [](const auto& device) { return device.gpu.mig_uuids.empty(); });
  }
  return std::ranges::any_of(devices, [](const auto& device) { return device.gpu.uuid.empty(); });
}

/// What `entry`, which is at `position` in its list, selects.
std::optional<VisibleGpu> selected_by(std::string_view entry, std::size_t position,
                                      const DeviceList& devices) {
  if (const auto number = parse_number<std::size_t>(entry)) {
    return *number < devices.size() ? std::optional(devices[*number]) : std::nullopt;
  }
  const std::string lower = lower_case(entry);
  const bool is_uuid = (lower.starts_with("gpu-") || lower.starts_with("mig-")) && lower.size() > 4;
  if (!is_uuid || devices.empty()) return std::nullopt;
  const auto is_meant = [&](const VisibleGpu& device) { return has_uuid(device.gpu, entry); };
  if (std::ranges::count_if(devices, is_meant) == 1) {
    return VisibleGpu{std::ranges::find_if(devices, is_meant)->gpu, std::string(entry)};
  }
  if (!lacks_uuids(devices, entry)) return std::nullopt;
  const VisibleGpu& any = devices[position % devices.size()];
  return VisibleGpu{any.gpu, std::string(entry), devices.size() == 1 && any.is_certain};
}

/// As the runtimes do, it stops at the first entry that names no GPU.
DeviceList listed_in(const DeviceList& devices, const std::optional<std::string>& list) {
  if (!list) return devices;
  DeviceList found;
  for (const std::string_view entry : split(*list, ',')) {
    std::optional<VisibleGpu> device = selected_by(trim(entry), found.size(), devices);
    if (!device) break;
    if (std::ranges::count(found, device->entry, &VisibleGpu::entry) == 0) {
      found.push_back(std::move(*device));
    }
  }
  return found;
}

DeviceList visible_to_hip(std::vector<Gpu> gpus, const Variables& variables) {
  const bool has_order =
      std::ranges::all_of(gpus, [](const Gpu& gpu) { return gpu.hip_order.has_value(); });
  if (has_order) std::ranges::stable_sort(gpus, {}, &Gpu::hip_order);
  const DeviceList beneath =
      listed_in(in_order(gpus, has_order), value_in(variables, "ROCR_VISIBLE_DEVICES"));
  const bool by_hip = variables.contains("HIP_VISIBLE_DEVICES");
  return listed_in(numbered(beneath),
                   value_in(variables, by_hip ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES"));
}

DeviceList visible_to_cuda(const std::vector<Gpu>& gpus, const Variables& variables) {
  const std::optional<std::string> list = value_in(variables, "CUDA_VISIBLE_DEVICES");
  const bool are_alike =
      std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.name == gpus[0].name; });
  const bool by_bus = value_in(variables, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID";
  // Without a list all are seen, and showing_only() sets the order along with its own.
  DeviceList devices = in_order(gpus, !list || are_alike || by_bus);
  // With MIG on, CUDA counts slices and leaves whole GPUs out, so only a UUID is sure to select.
  const auto has_slices = [](const Gpu& gpu) { return !gpu.mig_uuids.empty(); };
  if (!list && std::ranges::any_of(gpus, has_slices)) {
    for (VisibleGpu& device : devices) {
      device.entry = has_slices(device.gpu) ? device.gpu.mig_uuids[0] : device.gpu.uuid;
    }
  }
  return listed_in(devices, list);
}

}  // namespace

std::vector<VisibleGpu> visible_gpus(const std::vector<Gpu>& gpus, const Variables& variables) {
  if (gpus.empty()) return {};
  if (gpus[0].vendor == "amd") return visible_to_hip(gpus, variables);
  return visible_to_cuda(gpus, variables);
}

VariableChanges showing_only(const std::vector<VisibleGpu>& chosen) {
  std::vector<std::string> entries;
  entries.reserve(chosen.size());
  for (const VisibleGpu& device : chosen) entries.push_back(device.entry);
  const std::string list = join(entries, ",");
  VariableChanges changes{{"CUDA_VISIBLE_DEVICES", list}};
  if (!chosen.empty() && chosen[0].gpu.vendor == "amd") {
    changes["HIP_VISIBLE_DEVICES"] = list;
  } else if (std::ranges::all_of(chosen, &VisibleGpu::is_certain)) {
    // Otherwise the entries are the user's, and another order would change what they mean.
    changes["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  }
  return changes;
}

}  // namespace laptime
