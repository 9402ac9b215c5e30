#include "laptime/measure/sweep/placeholders.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/model/facts.h"

namespace laptime {
namespace {

/// Whether `candidate` is the option that takes `placeholder` as its value, as "--batch-size" takes
/// "{batch}", and not a switch that merely comes before it.
bool is_option_for(const std::string& candidate, const std::string& placeholder) {
  if (!RE2::FullMatch(candidate, R"(--?[\w-]+)")) return false;
  const std::string option = snake_case(candidate);
  const std::string axis = snake_case(placeholder);
  return contains(option, axis) || contains(axis, option);
}

}  // namespace

std::optional<std::string> PlaceholderFiller::fill(const std::string& text) {
  return fill_text(text, /*is_script=*/false);
}

std::vector<std::string> PlaceholderFiller::fill_command(const std::vector<std::string>& words) {
  static const RE2 shell(R"((.*/)?(ba|da|z|k)?sh)");
  static const RE2 script_option("-[a-z]*c");
  std::vector<std::string> filled;
  std::string previous;
  bool has_seen_shell = false;
  for (const std::string& word : words) {
    const bool is_script = has_seen_shell && RE2::FullMatch(previous, script_option);
    if (std::optional<std::string> text = fill_text(word, is_script)) {
      filled.push_back(std::move(*text));
    } else if (is_option_for(previous, word)) {
      filled.pop_back();
    }
    if (RE2::FullMatch(word, shell)) has_seen_shell = true;
    previous = word;
  }
  if (filled.empty()) throw Error("a command is empty");
  return filled;
}

std::optional<std::string> PlaceholderFiller::fill_text(const std::string& text, bool is_script) {
  static const RE2 next_braces(R"((?s)(.*?)(\{\{\w+\}\}|\$?\{(-*[A-Za-z_][\w-]*)\}))", RE2::Latin1);
  std::string filled;
  std::string before;
  std::string braces;
  std::string name;
  re2::StringPiece rest(text);
  while (RE2::Consume(&rest, next_braces, &before, &braces, &name)) {
    filled += before;
    if (braces.starts_with("{{")) {
      filled += braces.substr(1, braces.size() - 2);
    } else if (braces.starts_with('$')) {
      filled += braces;
    } else if (const std::optional<std::string> value = look_up(name, is_script)) {
      filled += *value;
    } else if (braces == text) {
      return std::nullopt;
    }
  }
  filled.append(rest.data(), rest.size());
  return filled;
}

std::optional<std::string> PlaceholderFiller::look_up(std::string name, bool is_script) {
  if (!values_.contains(name) && values_.contains("--" + name)) name.insert(0, "--");
  if (!values_.contains(name)) {
    throw Error(
        fmt::format("{{{0}}} is not in the matrix; for that text, write {{{{{0}}}}}", name));
  }
  used_.insert(name);
  const std::optional<std::string>& value = values_.at(name);
  if (!is_script || !value || value->empty()) return value;
  // Until a run begins, {dir} and {port} stand for themselves.
  const bool is_unfilled = *value == "{" + name + "}";
  if (!is_unfilled && shell_quote(*value) != *value) {
    throw Error(
        fmt::format("a shell would read a value of {{{}}} as code; pass it after the script and "
                    "use \"$1\" in it",
                    name));
  }
  return value;
}

}  // namespace laptime
