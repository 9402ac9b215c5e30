// What the text of an NVTX or ROCTx range says.
#pragma once

#include <array>

#include "laptime/model/trace/trace.h"

namespace laptime {

enum class RangeKind : std::uint8_t { kNothing, kAnnotation, kOperator };

struct RangeMeaning {
  RangeKind kind = RangeKind::kNothing;
  StringId name{};
  AnnotationRole annotation = AnnotationRole::kUser;
  OperatorRole role = OperatorRole::kPlain;
  ArgumentsId arguments{};
  std::uint32_t order = 0;
  std::int32_t sequence = -1;
};

/// Knows steps by their usual names, the operators that PyTorch's `emit_nvtx` writes, and the
/// ranges of NCCL and XLA.
class RangeReader {
 public:
  explicit RangeReader(Symbols& symbols) : symbols_(symbols) {}

  RangeMeaning read(std::string_view text);

 private:
  /// By whether PyTorch wrote the range.
  using Meanings = std::array<std::optional<RangeMeaning>, 2>;

  RangeMeaning meaning_of(std::string_view name, bool from_pytorch);
  ArgumentsId arguments(std::string_view sizes);

  Symbols& symbols_;
  std::vector<Meanings> by_name_;
  StringPool sizes_;
  std::vector<ArgumentsId> by_sizes_{ArgumentsId{}};
};

/// Calls in a group launch nothing until `ncclGroupEnd`, which this names after the last of them.
void name_grouped_calls(Trace& trace);

}  // namespace laptime
