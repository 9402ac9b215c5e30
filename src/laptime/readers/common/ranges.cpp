#include "laptime/readers/common/ranges.h"

#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/readers/common/names.h"

namespace laptime {
namespace {

bool matches(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch({text.data(), text.size()}, pattern);
}

/// A bare "step" may be an optimiser's, but that too comes once in each step.
bool marks_step(std::string_view name) {
  static const RE2 pattern(
      R"((?i)((train(ing)?|global|decode)[ _-]?)?(step|iter|iteration)([ _#:=-]*\d+)?)");
  return name.size() < 40 && matches(name, pattern);
}

/// "aten::mm" and "flash_attn::_flash_attn_forward", but not "FSDP::pre_forward (blocks.3)".
bool names_operator(std::string_view name) {
  static const RE2 pattern(R"([a-z_][A-Za-z0-9_]*::\S+|record_param_comms|detach_?|triton_\w+)");
  return operator_role(name) == OperatorRole::kBackwardNode || matches(name, pattern);
}

/// The text after ", key = ", which it cuts off along with all that follows.
std::string_view take_field(std::string_view& text, std::string_view key) {
  const std::size_t at = text.rfind(key);
  if (at == std::string_view::npos) return {};
  const std::string_view value = text.substr(at + key.size());
  text = text.substr(0, at);
  return value;
}

}  // namespace

RangeMeaning RangeReader::meaning_of(std::string_view name, bool from_pytorch) {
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
                       marks_step(name) ? AnnotationRole::kStep : annotation_role(name),
                       operator_role(name)};
  if (matches(name, library_call)) {
    meaning.annotation = AnnotationRole::kCollective;
    if (!matches(name, collective)) return {};
  }
  if (from_pytorch && names_operator(name)) meaning.kind = RangeKind::kOperator;
  return meaning;
}

/// "[[8, 16], [], [[2], [3]]]". Types are not written, and a scalar looks like an absent tensor.
ArgumentsId RangeReader::arguments(std::string_view sizes) {
  const std::size_t seen = index_of(sizes_.intern(sizes));
  if (seen < by_sizes_.size()) return by_sizes_[seen];
  std::vector<Argument> all;
  int depth = 0;
  for (std::size_t at = 0, start = 0; at < sizes.size(); ++at) {
    if (sizes[at] == '[' && ++depth == 2) start = at + 1;
    if (sizes[at] != ']' || depth-- != 2) continue;
    Shape dims;
    for (const std::string_view size : split(sizes.substr(start, at - start), ',')) {
      dims.push_back(parse_number<std::int64_t>(trim(size)).value_or(-1));
    }
    const bool known = !dims.empty() && std::ranges::min(dims) >= 0 && element_count(dims);
    all.push_back(known ? Argument{ArgumentKind::kTensor, symbols_.dims.intern(dims)} : Argument{});
  }
  return by_sizes_.emplace_back(symbols_.arguments.intern(all));
}

RangeMeaning RangeReader::read(std::string_view text) {
  std::string_view sizes;
  std::optional<std::int64_t> order;
  std::optional<std::int32_t> sequence;
  if (contains(text, " = ")) {
    take_field(text, ", input_op_ids = ");
    sizes = take_field(text, ", sizes = ");
    order = parse_number<std::int64_t>(take_field(text, ", op_id = "));
    sequence = parse_number<std::int32_t>(take_field(text, ", seq = "));
  }
  const bool from_pytorch = order || sequence || text.starts_with("aten::");
  const std::size_t name = index_of(symbols_.strings.intern(text));
  if (name >= by_name_.size()) by_name_.resize(symbols_.strings.size());
  std::optional<RangeMeaning>& known = by_name_[name].at(from_pytorch ? 1 : 0);
  if (!known) known = meaning_of(text, from_pytorch);
  RangeMeaning meaning = *known;
  // Only an operator takes part in gradients, whatever its name.
  if (sequence && meaning.kind == RangeKind::kAnnotation) meaning.kind = RangeKind::kOperator;
  meaning.arguments = arguments(sizes);
  meaning.order = static_cast<std::uint32_t>(order.value_or(0));
  meaning.sequence = sequence.value_or(-1);
  return meaning;
}

void name_grouped_calls(Trace& trace) {
  std::vector<Annotation*> calls;
  for (Annotation& span : trace.annotations) {
    if (span.role == AnnotationRole::kCollective) calls.push_back(&span);
  }
  std::ranges::stable_sort(calls, {}, [](const Span* s) { return std::pair(s->lane, s->start); });
  StringPool& strings = trace.symbols->strings;
  const StringId end = strings.intern("ncclGroupEnd");
  for (std::size_t i = 1; i < calls.size(); ++i) {
    const Annotation& last = *calls[i - 1];
    if (calls[i]->name != end || last.lane != calls[i]->lane) continue;
    const bool to_peers = strings[last.name] == "ncclSend" || strings[last.name] == "ncclRecv";
    calls[i]->name = to_peers ? strings.intern("ncclSendRecv") : last.name;
  }
}

}  // namespace laptime
