// The element types of `laptime bench`. The back ends include this, so it must stay light.
#pragma once

#include <array>
#include <cstdint>

#include "laptime/base/names.h"
#include "laptime/model/trace/dtype.h"

namespace laptime::bench {

/// The element types that the back ends compute in. `kNames` ties each to its entry in `kDtypes`.
enum class DType : std::uint8_t { kFp16, kBf16, kFp32, kFp64, kInt64, kUint8 };

}  // namespace laptime::bench

template <>
inline constexpr std::array laptime::kNames<laptime::bench::DType>{"fp16", "bf16",  "fp32",
                                                                   "fp64", "int64", "uint8"};

namespace laptime::bench {

/// Looks each DType up in the table of types. A name that the table lacks does not compile.
constexpr auto find_backend_dtypes() {
  std::array<DtypeInfo, kNames<DType>.size()> entries{};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i] = find_dtype(kNames<DType>[i]).value();
  }
  return entries;
}

inline constexpr auto kBackendDtypes = find_backend_dtypes();

constexpr const DtypeInfo& dtype_info(DType dtype) {
  return kBackendDtypes.at(static_cast<std::size_t>(dtype));
}

constexpr std::size_t size_of(DType dtype) {
  return static_cast<std::size_t>(dtype_info(dtype).size);
}

}  // namespace laptime::bench
