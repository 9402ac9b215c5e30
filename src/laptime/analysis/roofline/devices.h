// Peak rates by device, from data/devices.yaml and a user's own file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "laptime/model/device_spec.h"
#include "laptime/model/trace/device_properties.h"

namespace laptime {

class DeviceTable {
 public:
  DeviceTable() = default;
  /// `extra` has the form of data/devices.yaml, or is the JSON of `laptime bench`, and its devices
  /// come first. Throws, naming the line.
  explicit DeviceTable(const std::string& extra);

  /// The peaks of what a program saw as one device, which may be a MIG slice or a partition. If it
  /// could be any of several built-in devices, the figures that they have in common.
  [[nodiscard]] std::optional<DeviceSpec> find(const std::string& device_name,
                                               const DeviceProperties& properties = {}) const;
  /// The user's devices, and then the built-in ones.
  [[nodiscard]] std::vector<DeviceSpec> all() const;
  /// The user's devices.
  [[nodiscard]] const std::vector<DeviceSpec>& added() const { return added_; }

 private:
  std::vector<DeviceSpec> added_;
};

}  // namespace laptime
