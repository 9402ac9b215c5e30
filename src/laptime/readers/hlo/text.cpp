// Parses one line of HLO text, which looks like this:
//   %add.2 = f32[8,4]{1,0:T(8,128)} add(f32[8,4]{1,0} %a, f32[8,4]{1,0} %b), attribute=value
#include "laptime/base/text.h"

#include "laptime/model/trace/dtype.h"
#include "laptime/readers/hlo/module.h"

namespace laptime::hlo {
namespace {

/// Returns the position of the first `mark` outside all brackets, or the size of `text`.
std::size_t find_outside(std::string_view text, char mark) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text[at] == mark) return at;
    if (text[at] == '(' || text[at] == '[' || text[at] == '{') ++depth;
    if (text[at] == ')' || text[at] == ']' || text[at] == '}') --depth;
  }
  return text.size();
}

/// Returns the text before the first such `mark`, and removes both from `text`.
std::string_view take_until(std::string_view& text, char mark) {
  const std::string_view taken = text.substr(0, find_outside(text, mark));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

Shape listed_numbers(std::string_view text) {
  Shape numbers;
  for (std::string_view number : split(text, ',')) {
    consume(number, "<=");
    if (!number.empty()) numbers.push_back(parse_number<std::int64_t>(number).value_or(-1));
  }
  return numbers;
}

/// Parses each array in `text`, which is written as type[dims]{layout}.
std::vector<Array> arrays_in(std::string_view text) {
  std::vector<Array> arrays;
  for (std::size_t open = text.find('['); open != std::string_view::npos; open = text.find('[')) {
    const std::string_view type = text.substr(0, open).substr(text.find_last_of(" (,/", open) + 1);
    text.remove_prefix(open + 1);
    const Shape dims = listed_numbers(take_until(text, ']'));
    std::string_view layout;
    if (consume(text, "{")) layout = take_until(text, '}');
    if (type == "token") continue;
    const Shape minor_to_major = listed_numbers(layout.substr(0, layout.find(':')));
    const std::int64_t memory_space = contains(layout, "S(5)") ? kHostMemorySpace : 0;
    arrays.push_back(
        make_array(std::string(dtype_from_xla(type)), dims, minor_to_major, memory_space));
  }
  return arrays;
}

/// Parses replica groups in either of their forms: "{{0,1},{2,3}}" or "[2,2]<=[4]".
ReplicaGroups groups_in(std::string_view text) {
  if (consume(text, "[")) {
    const Shape sizes = listed_numbers(take_until(text, ']'));
    if (sizes.size() != 2 || std::ranges::min(sizes) <= 0) return {};
    // No job has this many devices, so such text is damaged.
    constexpr double kMaxDevicesInGroups = 0x1p24;
    if (product(sizes) >= kMaxDevicesInGroups) return {};
    return {sizes[0], sizes[1]};
  }
  if (!consume(text, "{{")) return {};
  const std::int64_t count = std::ranges::count(text, '{') + 1;
  return {count, std::ssize(listed_numbers(take_until(text, '}')))};
}

}  // namespace

std::optional<Computation> parse_op_text(std::string_view text, Storage& storage) {
  consume(text, "%");
  Op op{take_until(text, ' ')};
  if (!consume(text, "= ")) return std::nullopt;
  op.results = storage.keep(arrays_in(take_until(text, ' ')));
  op.opcode = take_until(text, '(');
  Computation computation;
  std::vector<std::uint32_t> positions;
  for (std::string_view operands = take_until(text, ')'); !operands.empty();) {
    positions.push_back(static_cast<std::uint32_t>(computation.ops.size()));
    const std::span<const Array> results = storage.keep(arrays_in(take_until(operands, ',')));
    computation.ops.push_back({"", "parameter", results});
  }
  op.operands = storage.keep(positions);
  while (!text.empty()) {
    std::string_view attribute = trim(take_until(text, ','));
    if (consume(attribute, "replica_groups=")) op.groups = groups_in(attribute);
    if (consume(attribute, "custom_call_target=\"")) op.target = take_until(attribute, '"');
  }
  computation.root = computation.ops.size();
  computation.ops.push_back(op);
  return computation;
}

}  // namespace laptime::hlo
