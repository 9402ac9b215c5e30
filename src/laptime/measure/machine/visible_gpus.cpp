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

DeviceList renumber(DeviceList devices) {
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].entry = std::to_string(i);
  return devices;
}

DeviceList as_devices(const std::vector<Gpu>& gpus, bool is_certain) {
  DeviceList devices;
  for (const Gpu& gpu : gpus) devices.push_back({gpu, "", is_certain || gpus.size() == 1});
  return renumber(std::move(devices));
}

/// `entry` may be only the beginning of a UUID. Before driver 470, a MIG slice's UUID was
/// "MIG-GPU-<the GPU's>/1/0".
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

/// Whether `entry` could be a UUID that the vendor's tool did not report.
bool lacks_uuids(const DeviceList& devices, std::string_view entry) {
  if (entry.starts_with("MIG-")) {
    return std::ranges::all_of(devices,
                               [](const auto& device) { return device.gpu.mig_uuids.empty(); });
  }
  return std::ranges::any_of(devices, [](const auto& device) { return device.gpu.uuid.empty(); });
}

/// Returns the device that `entry` selects. `position` is the place of the entry in its list.
std::optional<VisibleGpu> device_for_entry(std::string_view entry, std::size_t position,
                                           const DeviceList& devices) {
  if (const auto number = parse_number<std::size_t>(entry)) {
    if (*number >= devices.size()) return std::nullopt;
    return devices[*number];
  }
  const std::string lower = lower_case(entry);
  std::string_view digits = lower;
  const bool is_uuid = (consume(digits, "gpu-") || consume(digits, "mig-")) && !digits.empty();
  if (!is_uuid || devices.empty()) return std::nullopt;
  const auto matches = [&](const VisibleGpu& device) { return has_uuid(device.gpu, entry); };
  if (std::ranges::count_if(devices, matches) == 1) {
    return VisibleGpu{std::ranges::find_if(devices, matches)->gpu, std::string(entry)};
  }
  if (!lacks_uuids(devices, entry)) return std::nullopt;
  // The entry is taken on trust, and any GPU stands in for it.
  const VisibleGpu& any = devices[position % devices.size()];
  return VisibleGpu{any.gpu, std::string(entry), devices.size() == 1 && any.is_certain};
}

/// Narrows `devices` to a list such as CUDA_VISIBLE_DEVICES. As in the runtimes, the list ends at
/// the first entry that names no GPU.
DeviceList apply_visibility_list(const DeviceList& devices,
                                 const std::optional<std::string>& list) {
  if (!list) return devices;
  DeviceList found;
  for (const std::string_view entry : split(*list, ',')) {
    std::optional<VisibleGpu> device = device_for_entry(trim(entry), found.size(), devices);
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
  const DeviceList visible_to_rocr = apply_visibility_list(
      as_devices(gpus, has_order), value_in(variables, "ROCR_VISIBLE_DEVICES"));
  std::optional<std::string> list = value_in(variables, "HIP_VISIBLE_DEVICES");
  if (!list) list = value_in(variables, "CUDA_VISIBLE_DEVICES");
  return apply_visibility_list(renumber(visible_to_rocr), list);
}

DeviceList visible_to_cuda(const std::vector<Gpu>& gpus, const Variables& variables) {
  const std::optional<std::string> list = value_in(variables, "CUDA_VISIBLE_DEVICES");
  const bool are_alike =
      std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.name == gpus[0].name; });
  const bool by_bus = value_in(variables, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID";
  // Without a list all are seen, and `variables_to_select` sets the order along with its list.
  DeviceList devices = as_devices(gpus, !list || are_alike || by_bus);
  // With MIG on, CUDA counts slices and leaves whole GPUs out, so only a UUID is sure to select.
  const auto has_slices = [](const Gpu& gpu) { return !gpu.mig_uuids.empty(); };
  if (!list && std::ranges::any_of(gpus, has_slices)) {
    for (VisibleGpu& device : devices) {
      device.entry = device.gpu.uuid;
      if (has_slices(device.gpu)) device.entry = device.gpu.mig_uuids[0];
    }
  }
  return apply_visibility_list(devices, list);
}

}  // namespace

std::vector<VisibleGpu> visible_gpus(const std::vector<Gpu>& gpus, const Variables& variables) {
  if (gpus.empty()) return {};
  if (gpus[0].vendor == "amd") return visible_to_hip(gpus, variables);
  return visible_to_cuda(gpus, variables);
}

VariableChanges variables_to_select(const std::vector<VisibleGpu>& chosen) {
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
