// A precedence-climbing parser that evaluates as it reads.
//
// muparser can evaluate these expressions, but Debian's build of it (2.3.3) links libgomp, which
// acts on the user's OMP_* variables as laptime starts. With OMP_PROC_BIND=true or
// OMP_PLACES=cores it pins the process to one core, and every measured command inherits that:
// Cpus_allowed_list was 0 where it should be 0-1. By default muparser also takes the mistakes
// "tp = 4" and "1 < tp < 3" for true when tp is 8.
#include "laptime/measure/sweep/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// The parser recurses for each bracket, so this also bounds the depth of the stack.
constexpr std::size_t kMaxExpressionBytes = 1000;
// A message quotes this much of the expression, so that the cause after it stays in view.
constexpr std::size_t kMaxExpressionColumns = 80;

/// From the loosest binding to the tightest.
enum Precedence : std::uint8_t { kOr, kAnd, kComparison, kSum, kProduct, kUnary };

struct BinaryOperator {
  std::string_view symbol;
  Precedence precedence;
  double (*apply)(double, double);
};

constexpr double as_number(bool value) {
  return value ? 1 : 0;
}

// The first match is taken, so "<=" must come before "<".
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"or ", kOr, [](double a, double b) { return as_number(a != 0 || b != 0); }},
    {"and ", kAnd, [](double a, double b) { return as_number(a != 0 && b != 0); }},
    {"==", kComparison, [](double a, double b) { return as_number(a == b); }},
    {"!=", kComparison, [](double a, double b) { return as_number(a != b); }},
    {"<=", kComparison, [](double a, double b) { return as_number(a <= b); }},
    {">=", kComparison, [](double a, double b) { return as_number(a >= b); }},
    {"<", kComparison, [](double a, double b) { return as_number(a < b); }},
    {">", kComparison, [](double a, double b) { return as_number(a > b); }},
    {"+", kSum, [](double a, double b) { return a + b; }},
    {"-", kSum, [](double a, double b) { return a - b; }},
    {"*", kProduct, [](double a, double b) { return a * b; }},
    {"/", kProduct, [](double a, double b) { return a / b; }},
    {"%", kProduct, [](double a, double b) { return std::fmod(a, b); }},
});

/// Parses a number, true or false. The words yes, no, on and off could be the names of axes.
std::optional<double> parse_literal(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "false") return as_number(word == "true");
  return parse_number<double>(word);
}

class Evaluator {
 public:
  Evaluator(std::string_view text, const VariableChanges& values) : rest_(text), values_(values) {}

  double parse_all() {
    const double value = parse_expression(kOr);
    if (!trim(rest_).empty()) throw_syntax_error();
    return value;
  }

 private:
  [[noreturn]] void throw_syntax_error() const {
    if (trim(rest_).empty()) throw Error("it ends too soon");
    throw Error(fmt::format("'{}' is not understood", trim(rest_)));
  }

  /// Consumes `symbol` if it comes next.
  bool accept(std::string_view symbol) {
    rest_ = trim_front(rest_);
    return consume(rest_, symbol);
  }

  [[nodiscard]] const BinaryOperator* peek_operator() const {
    for (const BinaryOperator& candidate : kBinaryOperators) {
      if (trim_front(rest_).starts_with(candidate.symbol)) return &candidate;
    }
    return nullptr;
  }

  /// Stops before the first operator that binds more loosely than `min_precedence`.
  double parse_expression(int min_precedence) {
    double value = parse_operand();
    bool has_compared = false;
    while (const BinaryOperator* next = peek_operator()) {
      if (next->precedence < min_precedence) break;
      if (next->precedence == kComparison) {
        if (has_compared) throw Error("join two comparisons with 'and'");
        has_compared = true;
      }
      accept(next->symbol);
      value = next->apply(value, parse_expression(next->precedence + 1));
      if (!std::isfinite(value)) throw Error("it divides by zero");
    }
    return value;
  }

  double parse_operand() {
    if (accept("not ")) return as_number(parse_expression(kComparison) == 0);
    if (accept("-")) return -parse_expression(kUnary);
    // Braces group too, so that an axis may be written {name}, as it is in a command.
    if (accept("(") || accept("{")) {
      const double value = parse_expression(kOr);
      if (!accept(")") && !accept("}")) throw_syntax_error();
      return value;
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\n+-*/%<>=!(){}"));
    if (word.empty()) throw_syntax_error();
    rest_.remove_prefix(word.size());
    if (const std::optional<double> literal = parse_literal(word)) return *literal;
    return value_of_axis(word);
  }

  [[nodiscard]] double value_of_axis(std::string_view word) const {
    for (const auto& [axis, value] : values_) {
      std::string name = strip_dashes(axis);
      std::ranges::replace(name, '-', '_');
      if (name != word) continue;
      const std::string text = value.value_or("0");
      if (const std::optional<double> number = parse_literal(text)) return *number;
      if (const std::optional<bool> boolean = parse_boolean(text)) return as_number(*boolean);
      throw Error(fmt::format(
          "{0} is '{1}', which is no number; to exclude by text, write {{{0}: {1}}}", word, text));
    }
    throw Error(fmt::format("'{}' is not in the matrix", word));
  }

  std::string_view rest_;
  const VariableChanges& values_;
};

}  // namespace

std::optional<bool> parse_boolean(std::string_view word) {
  const std::string text = lower_case(word);
  if (text == "true" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "no" || text == "off") return false;
  return std::nullopt;
}

std::string strip_dashes(std::string_view name) {
  while (name.starts_with('-')) name.remove_prefix(1);
  return std::string(name);
}

double evaluate(std::string_view expression, const VariableChanges& values) {
  try {
    if (expression.size() > kMaxExpressionBytes) throw Error("it is too long");
    return Evaluator(expression, values).parse_all();
  } catch (const Error& error) {
    const std::string quoted = shorten(printable(expression), kMaxExpressionColumns);
    throw Error(fmt::format("in '{}': {}", quoted, error.what()));
  }
}

}  // namespace laptime
