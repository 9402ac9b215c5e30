// Classifies the host's events by their names, since XLA marks its own events no differently from a
// user's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace laptime::xla {

enum class HostKind : std::uint8_t {
  kUser,
  kInternal,
  kDispatch,  ///< The call of a compiled function, from Python.
  kFrame,
  kTracing,  ///< Or lowering.
  kCompiling,
  kWaiting,
  kUploading,
  kCapturing,  ///< Recording launches into a graph.
  kRuntime,    ///< A call into CUDA or HIP.
};

struct HostName {
  HostKind kind = HostKind::kUser;
  std::string text;  ///< The name as reports show it.
};

HostName read_host_name(std::string_view name);

}  // namespace laptime::xla
