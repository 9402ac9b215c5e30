#include "laptime/model/profile/ledger.h"

#include "laptime/base/text.h"
#include "laptime/model/profile/ledger_sum.h"

namespace laptime {
namespace {

/// Escapes the separators of a line's id, so that ids stay distinct whatever names hold.
std::string escape_id_field(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (c == '|' || c == '/' || c == '\\') result += '\\';
    result += c;
  }
  return result;
}

}  // namespace

std::string shapes_text(const Shapes& shapes) {
  std::vector<std::string> parts;
  for (const Shape& shape : shapes) {
    std::vector<std::string> sizes;
    for (const std::int64_t size : shape) {
      sizes.push_back(size == kFreeDimension ? "?" : std::to_string(size));
    }
    parts.push_back(join(sizes, "x"));
  }
  return join(parts, ",");
}

std::optional<IdleReason> idle_reason(const LineKey& key) {
  if (key.category != Category::kIdle) return std::nullopt;
  return from_name<IdleReason>(key.operation);
}

bool is_idle(const LineKey& key, IdleReason reason) {
  return key.category == Category::kIdle && key.operation == name_of(reason);
}

std::string line_id(const LineKey& key) {
  std::vector<std::string> scope;
  for (const std::string& name : key.scope) scope.push_back(escape_id_field(name));
  std::vector<std::string> fields{
      std::string(name_of(key.phase)), join(scope, "/"),        std::string(name_of(key.category)),
      escape_id_field(key.operation),  shapes_text(key.shapes), escape_id_field(key.dtype),
      escape_id_field(key.variant)};
  while (fields.back().empty()) fields.pop_back();
  return join(fields, "|");
}

LineKey with_other_shapes(LineKey key) {
  key.shapes.clear();
  if (!key.variant.empty()) key.variant += ", ";
  key.variant += kOtherShapes;
  return key;
}

LineKey with_other_operations(const LineKey& key) {
  return with_other_shapes({{key.category, "other operations"}, key.phase, key.scope});
}

bool in_stage(const Scope& scope, const std::string& stage) {
  return std::ranges::any_of(scope, [&](const std::string& name) { return is_named(name, stage); });
}

Ledger only_stage(Ledger ledger, const std::string& stage) {
  std::erase_if(ledger.lines, [&](const Line& line) { return !in_stage(line.key.scope, stage); });
  std::erase_if(ledger.modules,
                [&](const ModuleTime& module) { return !in_stage(module.scope, stage); });
  ledger.step = 0ns;
  for (const Line& line : ledger.lines) ledger.step += line.time;
  return ledger;
}

std::vector<Line> roll_up(std::span<const Line> lines, LineKey (*reduce)(const LineKey&)) {
  LedgerSum sum;
  for (const Line& line : lines) sum.add(reduce(line.key), line);
  return sum.divided_by(1, 0ns).lines;
}

Line merged(std::span<const Line* const> lines) {
  LedgerSum sum;
  for (const Line* line : lines) sum.add({}, *line);
  std::vector<Line> one = sum.divided_by(1, 0ns).lines;
  if (one.empty()) return {};
  return std::move(one[0]);
}

std::vector<const Line*> pointers(std::span<const Line> lines) {
  std::vector<const Line*> all;
  for (const Line& line : lines) all.push_back(&line);
  return all;
}

LineKey by_signature(const LineKey& key) {
  return {static_cast<const Signature&>(key)};
}

LineKey by_operation(const LineKey& key) {
  return {{key.category, key.operation, {}, key.dtype, key.variant}};
}

LineKey by_activity(const LineKey& key) {
  return {{key.category, key.operation}, key.phase, key.scope};
}

LineKey by_category(const LineKey& key) {
  if (key.category == Category::kIdle) return {{key.category, key.operation}};
  return {{key.category}};
}

}  // namespace laptime
