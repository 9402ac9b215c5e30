// Element types under vendor-neutral names: fp32, bf16, fp8_e4m3, int64, bool and so on.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace laptime {

/// The neutral name for a framework's spelling; a spelling that is not known stays as it is.
std::string_view canonical_dtype(std::string_view spelling);

/// The same for what a person or a log says, in any case: "torch.bfloat16", "F32".
std::string stated_dtype(std::string_view words);

/// The bytes that one element takes.
std::optional<double> dtype_size(std::string_view dtype);

/// The product of `dims`, unless it overflows.
std::optional<std::int64_t> element_count(std::span<const std::int64_t> dims);

}  // namespace laptime
