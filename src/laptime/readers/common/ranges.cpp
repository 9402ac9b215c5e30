#include "laptime/readers/common/ranges.h"

#include <re2/re2.h>

#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/readers/common/names.h"

namespace laptime {
namespace {

bool matches(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch({text.data(), text.size()}, pattern);
}

/// A bare "step" may be an optimiser's range, but that too comes once in each step.
bool marks_step(std::string_view name) {
  // The pattern's words and a counter fit in this, so longer names are spared the match.
  constexpr std::size_t kMaxStepNameLength = 39;
  static const RE2 pattern(
      R"((?i)((train(ing)?|global|decode)[ _-]?)?(step|iter|iteration)([ _#:=-]*\d+)?)");
  return name.size() <= kMaxStepNameLength && matches(name, pattern);
}

/// Returns true for "aten::mm" and "flash_attn::_flash_attn_forward", but not for
/// "FSDP::pre_forward (blocks.3)".
bool names_operator(std::string_view name) {
  static const RE2 pattern(R"([a-z_][A-Za-z0-9_]*::\S+|record_param_comms|detach_?|triton_\w+)");
  return operator_role(name) == OperatorRole::kBackwardNode || matches(name, pattern);
}

/// Returns the text after the last `key`, and removes both from `text`. Empty if there is no `key`.
std::string_view take_field(std::string_view& text, std::string_view key) {
  const std::size_t at = text.rfind(key);
  if (at == std::string_view::npos) return {};
  const std::string_view value = text.substr(at + key.size());
  text = text.substr(0, at);
  return value;
}

/// Parses one tensor's sizes, such as "8, 16". The argument is absent if they are not valid.
Argument parse_tensor(std::string_view sizes) {
  Shape dims;
  for (const std::string_view size : split(sizes, ',')) {
    dims.push_back(parse_number<std::int64_t>(trim(size)).value_or(-1));
  }
  if (dims.empty() || std::ranges::min(dims) < 0 || !element_count(dims)) return {};
  return {ArgumentKind::kTensor, std::move(dims)};
}

/// Parses a list such as "[[8, 16], [], [[2], [3]]]", which has an element for each argument.
/// PyTorch writes no types there, and a scalar looks like an absent tensor.
std::vector<Argument> parse_sizes(std::string_view sizes) {
  constexpr int kArgumentDepth = 2;
  std::vector<Argument> arguments;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    if (sizes[at] == '[') {
      ++depth;
      if (depth == kArgumentDepth) start = at + 1;
    } else if (sizes[at] == ']') {
      if (depth == kArgumentDepth) {
        arguments.push_back(parse_tensor(sizes.substr(start, at - start)));
      }
      --depth;
    }
  }
  return arguments;
}

}  // namespace

RangeMeaning RangeReader::parse_name(std::string_view name, bool from_pytorch) {
  static const RE2 library_call(R"(nccl[A-Z]\w*)");
  static const RE2 collective(
      R"(nccl(All|Broadcast|Bcast|Reduce|Gather|Scatter|Send|Recv|GroupEnd)\w*)");
  if (name.empty() || name.starts_with("Thunk:")) return {};
  if (consume(name, "XlaModule:")) {
    name = take_field(name, "hlo_module=");
    name = name.substr(0, name.find_first_of(",#"));
    if (name.empty()) return {};
  }
  RangeMeaning meaning{RangeKind::kAnnotation, symbols_.strings.intern(stable_name(name)),
                       annotation_role(name), operator_role(name)};
  if (marks_step(name)) meaning.annotation = AnnotationRole::kStep;
  if (matches(name, library_call)) {
    meaning.annotation = AnnotationRole::kCollective;
    if (!matches(name, collective)) return {};
  }
  if (from_pytorch && names_operator(name)) meaning.kind = RangeKind::kOperator;
  return meaning;
}

RangeMeaning RangeReader::cached_meaning(std::string_view name, bool from_pytorch) {
  const std::size_t id = index_of(symbols_.strings.intern(name));
  if (id >= names_.size()) names_.resize(symbols_.strings.size());
  const auto parse_once = [&](std::optional<RangeMeaning>& cached) {
    if (!cached) cached = parse_name(name, from_pytorch);
    return *cached;
  };
  if (from_pytorch) return parse_once(names_[id].from_pytorch);
  return parse_once(names_[id].from_elsewhere);
}

RangeMeaning RangeReader::read(std::string_view text) {
  std::string_view sizes;
  std::optional<std::int64_t> order;
  std::optional<std::int32_t> sequence;
  // PyTorch appends these fields to an operator's name. They are taken off from the last.
  if (contains(text, " = ")) {
    take_field(text, ", input_op_ids = ");
    sizes = take_field(text, ", sizes = ");
    order = parse_number<std::int64_t>(take_field(text, ", op_id = "));
    sequence = parse_number<std::int32_t>(take_field(text, ", seq = "));
  }
  const bool from_pytorch = order || sequence || text.starts_with("aten::");
  RangeMeaning meaning = cached_meaning(text, from_pytorch);
  // Only an operator has an autograd sequence number, whatever the range's name is.
  if (sequence && meaning.kind == RangeKind::kAnnotation) meaning.kind = RangeKind::kOperator;
  meaning.arguments = sizes_.intern(sizes, parse_sizes, symbols_.arguments);
  meaning.order = static_cast<std::uint32_t>(order.value_or(0));
  meaning.sequence = sequence.value_or(-1);
  return meaning;
}

void name_grouped_calls(Trace& trace) {
  struct GroupedCall : Span {
    Row row;
  };
  PagedTable<GroupedCall> calls(trace.pager());
  for (Row row = 0; row < trace.annotations.size(); ++row) {
    const Annotation span = trace.annotations[row];
    if (span.role == AnnotationRole::kCollective) calls.push_back({span, row});
  }
  stable_sort_by(calls, [](const Span& span) { return std::pair(span.lane, span.start); });
  StringPool& strings = trace.symbols->strings;
  const StringId end = strings.intern("ncclGroupEnd");
  for (std::size_t i = 1; i < calls.size(); ++i) {
    const Annotation last = trace.annotations[calls[i - 1].row];
    if (calls[i].name != end || last.lane != calls[i].lane) continue;
    const bool to_peers = strings[last.name] == "ncclSend" || strings[last.name] == "ncclRecv";
    trace.annotations.edit(calls[i].row).name =
        to_peers ? strings.intern("ncclSendRecv") : last.name;
  }
}

}  // namespace laptime
