#include "laptime/readers/xla/vocabulary.h"

#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/model/trace/properties.h"
#include "laptime/readers/common/names.h"

namespace laptime::xla {
namespace {

bool begins_with(std::string_view text, const RE2& pattern) {
  re2::StringPiece rest(text.data(), text.size());
  return RE2::Consume(&rest, pattern);
}

/// Rewrites "train.py:81 step" as "train.py(81): step", which is how PyTorch's traces name a frame.
/// Folders are not recorded, so JAX's own files are recognised by their names.
HostName read_frame(std::string_view name) {
  static const RE2 own_file(
      R"((api|api_util|array|array_methods|array_constructors|compiler|config|core|dispatch|dtypes|)"
      R"(indexing|lax|lax_numpy|linear_util|mesh|named_sharding|partial_eval|pjit|profiler|pxla|)"
      R"(reductions|sharding|sharding_impls|source_info_util|stages|traceback_util|tree|tree_util|)"
      R"(ufunc_api|ufuncs|util|xla_bridge)\.py$)");
  const std::size_t space = name.rfind(' ');
  const std::string_view function = name.substr(space + 1);
  if (function == "block_until_ready") return {HostKind::kWaiting, "block_until_ready"};
  const std::size_t colon = name.substr(0, space).rfind(':');
  if (colon == std::string_view::npos || space == std::string_view::npos) {
    return {HostKind::kFrame, "<built-in " + std::string(function) + ">"};
  }
  const std::string_view file = name.substr(0, colon);
  std::string text = begins_with(file, own_file) ? "jax/" : "";
  text.append(file).append("(").append(name.substr(colon + 1, space - colon - 1)).append("): ");
  return {HostKind::kFrame, text.append(function)};
}

}  // namespace

HostName read_host_name(std::string_view name) {
  static const RE2 runtime(R"((cu|cuda|hip)[A-Z])");
  static const RE2 tracing(R"(trace_to_jaxpr|lower_(sharding|parallel|xla|mesh)_|lower_jaxpr_to_)");
  static const RE2 compiling(R"(backend_compile|PJRT_Client_Compile|\w*(PjRt|Tpu)\w*::Compile)");
  static const RE2 waiting(R"(np\.asarray\(jax|ArrayImpl\._value|\w*(::)?Block(Host)?UntilReady)");
  static const RE2 internal(
      R"((\[\d+\] )?(\w*(PjRt|PJRT|Tfrt|Ifrt|Tpu|Thunk|Threadpool|Executable|Allocator)|tpu::|xla::|)"
      R"(Py(thon|Array|Client)\w*::|ArrayImpl\.|ExecuteReplicated|(Batched)?(DevicePut|CopyToDevice)|)"
      R"(ParseArguments|Wait for |shard_args?$|batched_device_put|Memory(A|Dea)llocation|<UNKNOWN>|)"
      R"(ThenExecuteCallback|LocalDeviceState|D2H Dispatch|BUFFER_FLUSH|Acquire semaphore))");
  if (consume(name, "$")) return read_frame(name);
  if (consume(name, "PjitFunction(")) return {HostKind::kDispatch, "jit(" + std::string(name)};
  if (begins_with(name, runtime)) {
    return {HostKind::kRuntime, std::string(name.substr(0, name.find(' ')))};
  }
  if (name == "H2D Dispatch") return {HostKind::kUploading, std::string(kStagingCall)};
  if (name.starts_with("command_buffer::") && name != "command_buffer::execute") {
    return {HostKind::kCapturing, std::string(name)};
  }
  HostName result{HostKind::kUser, std::string(name)};
  if (begins_with(name, internal)) result.kind = HostKind::kInternal;
  if (begins_with(name, tracing)) result.kind = HostKind::kTracing;
  if (begins_with(name, compiling)) result.kind = HostKind::kCompiling;
  if (begins_with(name, waiting)) result.kind = HostKind::kWaiting;
  return result;
}

}  // namespace laptime::xla
