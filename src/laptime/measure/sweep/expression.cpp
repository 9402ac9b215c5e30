#include "laptime/measure/sweep/expression.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

struct Operator {
  std::string_view sign;
  int rank;
  double (*apply)(double, double);
};

constexpr double truth(bool value) {
  return value ? 1 : 0;
}

constexpr int kComparing = 3;
constexpr int kUnary = 6;
constexpr auto kOperators = std::to_array<Operator>({
    {"or ", 1, [](double a, double b) { return truth(a != 0 || b != 0); }},
    {"and ", 2, [](double a, double b) { return truth(a != 0 && b != 0); }},
    {"==", kComparing, [](double a, double b) { return truth(a == b); }},
    {"!=", kComparing, [](double a, double b) { return truth(a != b); }},
    {"<=", kComparing, [](double a, double b) { return truth(a <= b); }},
    {">=", kComparing, [](double a, double b) { return truth(a >= b); }},
    {"<", kComparing, [](double a, double b) { return truth(a < b); }},
    {">", kComparing, [](double a, double b) { return truth(a > b); }},
    {"+", 4, [](double a, double b) { return a + b; }},
    {"-", 4, [](double a, double b) { return a - b; }},
    {"*", 5, [](double a, double b) { return a * b; }},
    {"/", 5, [](double a, double b) { return a / b; }},
    {"%", 5, [](double a, double b) { return std::fmod(a, b); }},
});

class Evaluator {
 public:
  Evaluator(std::string_view text, const VariableChanges& values) : rest_(text), values_(values) {}

  double whole() {
    const double value = from_rank(1);
    if (!trim(rest_).empty()) stumble();
    return value;
  }

 private:
  [[noreturn]] void stumble() const {
    throw Error(trim(rest_).empty() ? "it ends too soon"
                                    : fmt::format("'{}' is not understood", trim(rest_)));
  }

  bool take(std::string_view sign) { return consume(rest_ = trim_front(rest_), sign); }

  double from_rank(int least) {
    double value = operand();
    for (bool compared = false;;) {
      rest_ = trim_front(rest_);
      const auto* next = std::ranges::find_if(
          kOperators, [&](const Operator& known) { return rest_.starts_with(known.sign); });
      if (next == kOperators.end() || next->rank < least) return value;
      if (next->rank == kComparing && std::exchange(compared, true)) {
        throw Error("join two comparisons with 'and'");
      }
      take(next->sign);
      value = next->apply(value, from_rank(next->rank + 1));
      if (!std::isfinite(value)) throw Error("it divides by zero");
    }
  }

  double operand() {
    if (take("not ")) return truth(from_rank(kComparing) == 0);
    if (take("-")) return -from_rank(kUnary);
    if (take("(") || take("{")) {
      const double value = from_rank(1);
      if (!take(")") && !take("}")) stumble();
      return value;
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\n+-*/%<>=!(){}"));
    if (word.empty()) stumble();
    rest_.remove_prefix(word.size());
    const std::optional<double> number = number_in(word);
    return number ? *number : value_of(word);
  }

  static std::optional<double> number_in(std::string_view text) {
    const std::string word = lower_case(text);
    return word == "true" || word == "false" ? truth(word == "true") : parse_number<double>(word);
  }

  [[nodiscard]] double value_of(std::string_view word) const {
    for (const auto& [axis, value] : values_) {
      std::string name = axis.substr(std::min(axis.find_first_not_of('-'), axis.size()));
      std::ranges::replace(name, '-', '_');
      if (name != word) continue;
      if (const auto number = number_in(value.value_or("0"))) return *number;
      if (const auto is_true = truth_of(value.value_or(""))) return truth(*is_true);
      throw Error(
          fmt::format("{0} is '{1}', which is no number; to exclude by text, write {{{0}: {1}}}",
                      word, *value));
    }
    throw Error(fmt::format("'{}' is not in the matrix", word));
  }

  std::string_view rest_;
  const VariableChanges& values_;
};

}  // namespace

std::optional<bool> truth_of(std::string_view word) {
  const std::string text = lower_case(word);
  if (text == "true" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "no" || text == "off") return false;
  return std::nullopt;
}

double evaluate(std::string_view expression, const VariableChanges& values) {
  try {
    if (expression.size() > 1000) throw Error("it is too long");
    return Evaluator(expression, values).whole();
  } catch (const Error& error) {
    throw Error(fmt::format("in '{}': {}", shorten(printable(expression), 80), error.what()));
  }
}

}  // namespace laptime
