// Turns the text of an NVTX or ROCTx range into an annotation or an operator.
#pragma once

#include <array>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/common/arguments_cache.h"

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

/// Recognises steps by their usual names, the operators that PyTorch's `emit_nvtx` writes, and the
/// ranges of NCCL and XLA. It parses each distinct name and each list of sizes only once.
class RangeReader {
 public:
  explicit RangeReader(Symbols& symbols) : symbols_(symbols) {}

  RangeMeaning read(std::string_view text);

 private:
  /// What one name means, which depends on whether PyTorch wrote the range.
  struct CachedName {
    std::optional<RangeMeaning> from_pytorch;
    std::optional<RangeMeaning> from_elsewhere;
  };

  RangeMeaning parse_name(std::string_view name, bool from_pytorch);
  RangeMeaning cached_meaning(std::string_view name, bool from_pytorch);

  Symbols& symbols_;
  std::vector<CachedName> names_;  // by StringId
  ArgumentsCache sizes_;
};

/// NCCL calls inside a group launch nothing until `ncclGroupEnd`. This renames each `ncclGroupEnd`
/// after the last call of its group, so that the kernel has the name of a collective.
void name_grouped_calls(Trace& trace);

}  // namespace laptime
