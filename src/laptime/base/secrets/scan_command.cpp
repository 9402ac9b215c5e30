// Finds the secrets that only their position among a command's words gives away. Each word is
// judged by the words before it, and a word that is itself a script is split and scanned in turn.
#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/secrets/preceding_words.h"
#include "laptime/base/secrets/scan.h"
#include "laptime/base/secrets/values.h"
#include "laptime/base/secrets/views.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

using Words = std::span<const std::string_view>;

/// Scripts lie inside scripts, as with ssh and docker, but real ones are never this deep.
constexpr int kMaxScriptDepth = 8;

std::string_view unquoted(std::string_view word) {
  if (word.starts_with("\\\"") && word.ends_with("\\\"") && word.size() >= 4) {
    return word.substr(2, word.size() - 4);
  }
  const bool is_quoted = word.size() >= 2 && (word[0] == '"' || word[0] == '\'') &&
                         word.find(word[0], 1) == word.size() - 1;
  if (is_quoted) return word.substr(1, word.size() - 2);
  return word;
}

/// Splits a script as a shell would, but keeps the quotes inside a word, so that each word is a
/// view into the script. The operators that end a command are words too.
std::vector<std::string_view> words_of_script(std::string_view script) {
  static const RE2 word(
      R"re((?s)([;&|\n]+|(?:\$\([^)]*\)|\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()])+))re",
      RE2::Latin1);
  std::vector<std::string_view> words;
  re2::StringPiece piece;
  for (re2::StringPiece rest(script); RE2::FindAndConsume(&rest, word, &piece);) {
    std::string_view text(piece.data(), piece.size());
    if (text.size() >= 2 && text.front() == '"' && text.back() == '"') {
      text = text.substr(1, text.size() - 2);
    }
    if (text != "\\\n") words.push_back(unquoted(text));
  }
  return words;
}

bool ends_command(std::string_view word) {
  return !word.empty() && word.find_first_not_of(";&|\n") == std::string_view::npos;
}

bool any_matches(Words words, const RE2& pattern) {
  return std::ranges::any_of(words, [&](auto word) { return RE2::FullMatch(word, pattern); });
}

/// Returns the last `count` of `words`, or all of them if there are fewer.
Words last_words(Words words, std::size_t count) {
  return words.last(std::min(words.size(), count));
}

class CommandScanner {
 public:
  CommandScanner(SecretParts& found, int depth) : found_(found), depth_(depth) {}

  void scan(Words words) {
    PrecedingWords before;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string_view word = words[i];
      if (ends_command(word)) {
        if (word == "|" && i > 0) scan_piped(words.first(i), words.subspan(i));
        before = PrecedingWords();
        continue;
      }
      if (!scan_by_position(before, word)) scan_word(before, word);
      before.add(word);
    }
  }

  void scan_value(std::string_view name, std::string_view value) {
    static const RE2 header_option("(?i)-*([a-z_]*[-_])?headers?");
    static const RE2 variable_option("--(env|set|metadata|build-arg|conf)");
    if (scan_named_value(name, value, TextKind::kTyped, found_)) return;
    if (is_label_name(name) && is_hash(value)) return;
    if (RE2::FullMatch(name, header_option)) scan_header(value, found_);
    if (RE2::FullMatch(name, variable_option) && !value.starts_with('-')) {
      scan_word(PrecedingWords(), value);
      return;
    }
    PrecedingWords option;
    option.add(name);
    scan_user_option(option, value);
    const bool is_variable = is_variable_name(name) && !is_setting_name(name);
    if (is_variable && is_password_like(value)) {
      found_.push_back({value});
    } else {
      scan_script(value);
    }
  }

 private:
  void add(std::string_view value) {
    if (!value.empty() && !is_reference(value)) found_.push_back({value, true});
  }

  void scan_script(std::string_view script) {
    // The words of a script are parts of it, so this covers them too.
    if (depth_ == 0) scan_text(script, TextKind::kTyped, found_);
    if (depth_ < kMaxScriptDepth && script.find_first_of(" \t\n") != std::string_view::npos) {
      CommandScanner(found_, depth_ + 1).scan(words_of_script(script));
    }
  }

  /// "TOKEN=a b" is a script after `sh -c` or ssh, and anywhere else one value with a space in it.
  static bool expects_script(const PrecedingWords& before) {
    static const RE2 script_option("-[a-z]*c|--(wrap|command|cmd)|eval");
    return before.seen().script_runner || any_matches(last_words(before.words(), 2), script_option);
  }

  void scan_word(const PrecedingWords& before, std::string_view word) {
    static const RE2 assignment(R"((?s)[+~]*([\w./-]+)=(.*))", RE2::Latin1);
    re2::StringPiece name;
    re2::StringPiece value;
    const bool is_script = contains(word, " ") && expects_script(before);
    if (!is_script && RE2::FullMatch(word, assignment, &name, &value) && !is_padding(value)) {
      scan_value(view_of(name), unquoted(view_of(value)));
      return;
    }
    if (!before.empty() && is_label_name(before.back()) && is_hash(word)) return;
    scan_script(word);
  }

  /// Base64 ends in "=" or "==", and is no assignment.
  static bool is_padding(re2::StringPiece value) { return value.empty() || value == "="; }

  /// Returns whether what comes before `word` makes it a secret.
  bool scan_by_position(const PrecedingWords& before, std::string_view word) {
    static const RE2 option(R"(--?[\w.-]+|[A-Za-z]+(?:[_.][A-Za-z]+)+)");
    const std::size_t known = found_.size();
    if (before.empty() || word.starts_with("--")) return false;
    const std::string_view last = before.back();
    // Without dashes it is a setting's name in `--opts MODEL.KEY`, or in `aws configure set`.
    const bool is_dotted = contains(last, ".") && !is_path_like(last);
    const bool is_option = last.starts_with('-') || is_dotted || before.seen().set;
    if (is_option && RE2::FullMatch(last, option)) scan_option_value(last, word);
    scan_variable_setter(before, word);
    scan_further_keys(before, word);
    scan_header_option(before, word);
    scan_user_option(before, word);
    add(before.password_in(word));
    scan_login(before, word);
    return found_.size() > known;
  }

  void scan_option_value(std::string_view option, std::string_view value) {
    static const RE2 like_a_variable(R"(\$[a-z_]+)");
    // Outside a script, no shell will put anything in its place.
    if (depth_ == 0 && is_password_name(option) && RE2::FullMatch(value, like_a_variable)) {
      found_.push_back({value, true});
    }
    scan_named_value(option, value, TextKind::kTyped, found_);
  }

  /// Finds the value in Windows' `setx NAME value`, csh's `setenv`, and fish's `set -x`.
  void scan_variable_setter(const PrecedingWords& before, std::string_view word) {
    static const RE2 setter(R"((?i)setx(\.exe)?|setenv|set)");
    const Words words = before.words();
    if (words.size() < 2 || !is_variable_name(before.back())) return;
    // The command is the nearest word before the name that is not an option.
    auto command = words.rbegin() + 1;
    while (command + 1 != words.rend() && command->find_first_of("-/") == 0) ++command;
    if (RE2::FullMatch(*command, setter)) {
      scan_named_value(before.back(), word, TextKind::kTyped, found_);
    }
  }

  /// Finds each key after vLLM's --api-key, which takes several.
  void scan_further_keys(const PrecedingWords& before, std::string_view word) {
    if (before.seen().vllm && before.last_option() == "--api-key" && !word.starts_with('-')) {
      scan_named_value("--api-key", word, TextKind::kTyped, found_);
    }
  }

  /// Finds the header after curl's -H, and each one after laptime's own --header, which takes
  /// several.
  void scan_header_option(const PrecedingWords& before, std::string_view word) {
    static const RE2 short_option("-[sSfkLiv]*H");
    const std::string_view option = before.last_option();
    if (contains(word.substr(0, word.find(':') + 3), "://")) return;
    // mpirun's -H takes "host:slots".
    const bool is_curl_header = RE2::FullMatch(before.back(), short_option) && !lists_hosts(word);
    if (is_curl_header || option.ends_with("-header") || option.ends_with("-headers")) {
      scan_header(word, found_);
    }
  }

  static bool lists_hosts(std::string_view word) {
    static const RE2 hosts(R"([\w.-]+:\d+(,[\w.-]+(:\d+)?)*)");
    return RE2::FullMatch(word, hosts);
  }

  /// Returns whether "user:rest" after -u has no password. Python's -u takes no value, and Docker's
  /// takes "user:group".
  static bool takes_no_password(const PrecedingWords& before, std::string_view user,
                                std::string_view rest) {
    static const RE2 python(R"((.*/)?python[\d.]*)");
    static const RE2 usual_group(R"(\d+|root|users|nobody|nogroup|staff|video|render)");
    const Words words = before.words();
    if (words.size() >= 2 && RE2::FullMatch(words[words.size() - 2], python)) return true;
    if (is_number_with_unit(user) || (user == "root" && rest == "root")) return true;
    return before.seen().docker && (user == rest || RE2::FullMatch(rest, usual_group));
  }

  /// Finds the password in curl's "-u name:password".
  void scan_user_option(const PrecedingWords& before, std::string_view word) {
    static const RE2 option("-[A-Za-z]*[uU]|--(proxy-)?user");
    static const RE2 with_password(R"((?s)([^:/$]*):(.+))", RE2::Latin1);
    const bool is_joined = word.starts_with("-u");
    re2::StringPiece user;
    re2::StringPiece password;
    if (!is_joined && !RE2::FullMatch(before.back(), option)) return;
    if (!RE2::FullMatch(word, with_password, &user, &password) || contains(word, "://")) return;
    const std::string_view rest(password.data(), password.size());
    const bool is_other = is_joined || takes_no_password(before, view_of(user), rest);
    if (!is_other || before.seen().curl) add(rest);
  }

  /// Finds the secret in `wandb login KEY`, and in `login --password-stdin <<< PASSWORD`.
  void scan_login(const PrecedingWords& before, std::string_view word) {
    if (!before.seen().login || word.find_first_of("-<>") == 0) return;
    const bool takes_key = before.seen().wandb && before.back() != "--host" &&
                           !contains_any(word, {"://", ">"}) && !before.back().ends_with('>');
    if (takes_key || before.back() == "<<<") add(word);
  }

  /// Finds the password in `echo PASSWORD | docker login --password-stdin`.
  void scan_piped(Words before, Words after) {
    static const RE2 printer("echo|printf");
    static const RE2 reader("--(password-stdin|with-token)|login|-S");
    const auto end = std::find_if(after.begin() + 1, after.end(), ends_command);
    const Words printing = last_words(before, 3);  // as many as in `echo -n PASSWORD`
    if (any_matches(printing, printer) && any_matches({after.begin(), end}, reader)) {
      add(before.back());
    }
  }

  SecretParts& found_;
  int depth_;
};

}  // namespace

void scan_command(std::span<const std::string_view> words, SecretParts& found) {
  CommandScanner(found, 0).scan(words);
}

void scan_setting(std::string_view name, std::string_view value, SecretParts& found) {
  CommandScanner(found, 0).scan_value(name, value);
}

}  // namespace laptime
