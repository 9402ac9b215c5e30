#include "laptime/base/shell.h"

#include <algorithm>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Takes one word off the front of a text, and removes its quotes as a shell would.
class WordReader {
 public:
  WordReader(std::string_view& text, const VariableLookup& lookup) : text_(text), lookup_(lookup) {}

  ShellWord read() && {
    if (lookup_ && text_.starts_with("~/")) {
      word_.text = lookup_("HOME").value_or("~") + std::string(take(2).substr(1));
    }
    while (!at_end_of_word()) {
      if (consume(text_, "'")) {
        word_.quoted = true;
        word_.text += take_until('\'');
      } else if (consume(text_, "\"")) {
        read_double_quoted();
      } else if (consume(text_, "\\")) {
        word_.quoted = true;
        if (!consume(text_, "\n")) word_.text += take(1);
      } else {
        read_character();
      }
    }
    return std::move(word_);
  }

 private:
  [[nodiscard]] bool at_end_of_word() const {
    if (text_.empty() || is_space(text_[0])) return true;
    return lookup_ && (text_[0] == ';' || text_.starts_with("&&"));
  }

  std::string_view take(std::size_t count) {
    const std::string_view front = text_.substr(0, count);
    text_.remove_prefix(front.size());
    return front;
  }

  std::string_view take_until(char closer) {
    const std::size_t end = text_.find(closer);
    if (end == std::string_view::npos) {
      throw Error(std::string("a closing ") + closer + " is missing");
    }
    return take(end + 1).substr(0, end);
  }

  /// Takes a "$", the opening bracket after it, and all up to the matching closing bracket.
  std::string_view take_bracketed(char opener, char closer) {
    int depth = 0;
    for (std::size_t i = 1; i < text_.size(); ++i) {
      if (text_[i] == opener) ++depth;
      if (text_[i] == closer && --depth == 0) return take(i + 1);
    }
    throw Error(std::string("a closing ") + closer + " is missing");
  }

  void read_double_quoted() {
    word_.quoted = true;
    while (!consume(text_, "\"")) {
      if (text_.empty()) throw Error("a closing \" is missing");
      if (consume(text_, "\\\n")) continue;
      if (text_.size() > 1 && text_[0] == '\\' && contains("\\\"$`", text_.substr(1, 1))) {
        word_.text += take(2).substr(1);
      } else {
        read_character();
      }
    }
  }

  void read_character() {
    if (text_.starts_with("$(") && contains(text_, ")")) {
      word_.substitutes = true;
      word_.text += take_bracketed('(', ')');
    } else if (lookup_ && text_.starts_with("${")) {
      expand(take_bracketed('{', '}'));
    } else if (lookup_ && text_.size() > 1 && text_[0] == '$' &&
               is_variable_name(text_.substr(1, 1))) {
      take(1);
      word_.text += lookup_(take_name(text_)).value_or("");
    } else {
      word_.substitutes = word_.substitutes || text_[0] == '`';
      word_.text += take(1);
    }
  }

  static std::string take_name(std::string_view& text) {
    std::string name(text.begin(), std::ranges::find_if_not(text, is_identifier_character));
    text.remove_prefix(name.size());
    return name;
  }

  /// Expands "${A}", "${A:-default}" or "${A:+alternative}". Without the colon, a variable that is
  /// empty counts as set.
  void expand(std::string_view whole) {
    std::string_view rest = whole.substr(2, whole.size() - 3);
    const std::optional<std::string> value = lookup_(take_name(rest));
    const bool empty_is_unset = consume(rest, ":");
    const bool is_set = value && !(empty_is_unset && value->empty());
    if (consume(rest, "+")) {
      if (is_set) append_expanded(rest);
      return;
    }
    if (!rest.empty() && !consume(rest, "-")) {
      throw Error(std::string(whole) + " needs a shell; only ${A}, ${A:-b} and ${A:+b} are read");
    }
    if (is_set) {
      word_.text += value.value();
    } else {
      append_expanded(rest);
    }
  }

  /// Appends each word of `text`, expanded, with the separators between them.
  void append_expanded(std::string_view text) {
    while (!text.empty()) {
      word_.text += take_shell_word(text, lookup_).text;
      if (text.empty()) break;
      word_.text += text[0];
      text.remove_prefix(1);
    }
  }

  std::string_view& text_;
  const VariableLookup& lookup_;
  ShellWord word_;
};

}  // namespace

std::string shell_quote(std::string_view text) {
  const auto plain = [](char c) {
    return is_identifier_character(c) || contains("./-:,=+@%", {&c, 1});
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) {
    if (c == '\'') {
      word += R"('\'')";
    } else {
      word += c;
    }
  }
  return word + "'";
}

std::string shell_join(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    line += shell_quote(word);
  }
  return line;
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_identifier_character);
}

ShellWord take_shell_word(std::string_view& text, const VariableLookup& lookup) {
  return WordReader(text, lookup).read();
}

std::vector<std::string> split_command(std::string_view text) {
  std::vector<std::string> words;
  for (text = trim_front(text); !text.empty(); text = trim_front(text)) {
    if (consume(text, "\\\n")) continue;
    ShellWord word = take_shell_word(text, {});
    const bool is_operator = word.text.find_first_of("|&;<>") == 0 || word.text.starts_with("2>") ||
                             word.text.ends_with(';');
    if (is_operator && !word.quoted) {
      throw Error("'" + word.text + "' needs a shell, and none is used; run a script, or sh -c");
    }
    words.push_back(std::move(word.text));
  }
  return words;
}

}  // namespace laptime
