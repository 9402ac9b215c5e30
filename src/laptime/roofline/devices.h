// Peak rates by device, from data/devices.yaml and a user's own file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace laptime {

struct DeviceSpec {
  std::string name;
  std::string match;  ///< A regular expression for the name in a trace.
  std::optional<double> memory_gbps;
  std::map<std::string, double, std::less<>> tflops;  ///< By fp32, tf32, bf16, fp8 and so on.
  // Only `laptime bench` gives these.
  bool measured = false;
  bool is_rough = false;                                  ///< By --smoke.
  std::map<std::string, double, std::less<>> busbw_gbps;  ///< By collective.
  std::optional<double> dispatch_ns;
};

class DeviceTable {
 public:
  DeviceTable() = default;
  /// `extra` has the form of data/devices.yaml, or is the JSON of `laptime bench`, and its devices
  /// come first. Throws, naming the line.
  explicit DeviceTable(const std::string& extra);

  [[nodiscard]] std::optional<DeviceSpec> find(const std::string& device_name) const;
  /// The user's devices.
  [[nodiscard]] const std::vector<DeviceSpec>& added() const { return added_; }

 private:
  std::vector<DeviceSpec> added_;
};

}  // namespace laptime
