// Finds the forms of secrets that can stand anywhere in a text: keys with a known prefix, values
// that follow a telling name, and strings that no person would write. scan_urls.cpp does the URLs.
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "laptime/base/secrets/scan.h"
#include "laptime/base/secrets/values.h"
#include "laptime/base/secrets/views.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

using re2::StringPiece;

// Output says "token: the" and "key: loss", so there a credential must be as long as this.
constexpr std::size_t kMinPrintedSecretLength = 8;

/// Finds secrets by their own form. The first group of each pattern is the secret.
void scan_known_forms(std::string_view text, SecretParts& found) {
  static const std::array<RE2, 5> forms{{
      {R"(\b(hf_[A-Za-z0-9]{20,}|gh[pousr]_\w{20,}|github_pat_\w+|sk-[\w-]{16,}|)"
       R"([sr]k_(?:live|test)_\w{10,}|A[KS]IA[A-Z0-9]{16}|xox[a-z]-[\w-]+|nvapi-[\w-]+|)"
       R"(glpat-[\w-]+|AIza[\w-]{30,}|ya29\.[\w.-]+|wandb_v1_\w+|pypi-AgE[\w-]+|)"
       R"(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))",
       RE2::Latin1},
      {R"((?i)\bbearer +([\w.~+/=-]{8,}))", RE2::Latin1},
      {R"((?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.+?)(?:-----END|$))", RE2::Latin1},
      // As in .netrc
      {R"(\blogin +\S+\s+password +([^\s"']+))", RE2::Latin1},
      // A variable as Kubernetes lists it
      {R"re((?i)"name": *"\w*(?:token|_key|secret|password)", *"value": *"([^"]+)")re",
       RE2::Latin1},
  }};
  for (const RE2& form : forms) {
    StringPiece secret;
    for (StringPiece rest(text); RE2::FindAndConsume(&rest, form, &secret);) {
      if (!is_reference(view_of(secret))) found.push_back({view_of(secret), true});
    }
  }
}

/// Returns the inside of the quotes that `text` begins with. The quotes may themselves be escaped.
std::optional<std::string_view> quoted_value(std::string_view text) {
  const std::size_t escapes = text.find_first_not_of('\\');
  if (escapes == std::string_view::npos || !contains("\"'", text.substr(escapes, 1))) return {};
  const std::string_view quote = text.substr(0, escapes + 1);
  text.remove_prefix(quote.size());
  std::size_t end = text.find(quote);
  while (end != std::string_view::npos && end > 0 && text[end - 1] == '\\') {
    end = text.find(quote, end + 1);
  }
  const std::string_view inside = text.substr(0, end);
  return inside.substr(0, inside.find('\n'));
}

/// Returns the list, tuple or object that `text` begins with, up to the end of its line.
std::string_view bracketed_value(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (contains("[({", text.substr(i, 1))) ++depth;
    if (contains("])}", text.substr(i, 1))) --depth;
    if (text[i] == '\n') return text.substr(0, i);
    if (depth == 0) return text.substr(0, i + 1);
  }
  return text;
}

/// Returns the value without quotes or brackets that `text` begins with.
std::string_view bare_value(std::string_view text) {
  static const RE2 end(R"re(([\s;&"']|\\["']|,(?:\s|[\w.-]+[=:]|$)|[)}\]]+(?:[\s,;"']|$)|$))re",
                       RE2::Latin1);
  StringPiece stop;
  RE2::PartialMatch(text, end, &stop);
  return text.substr(0, offset_in(text, view_of(stop)));
}

/// Returns a credential without its scheme: "abc" for "Bearer abc".
std::string_view without_scheme(std::string_view value) {
  static const RE2 scheme("(?i)(?:bearer|basic|token|digest|negotiate|api-?key) +");
  StringPiece rest(value);
  RE2::Consume(&rest, scheme);
  return view_of(rest);
}

void scan_header_value(std::string_view name, std::string_view value, SecretParts& found) {
  value = without_scheme(value);
  if (is_harmless_header(name) || is_trivial_value(value) || is_reference(value)) return;
  found.push_back({value, secrecy_of(name) == Secrecy::kCertain});
}

/// Finds the values in an object of headers, such as {"X-Tenant": "value"}.
void scan_header_object(std::string_view object, SecretParts& found) {
  static const RE2 member(R"re(["']([\w-]+)\\*["'] *: *\\*["']([^"'\\]+))re", RE2::Latin1);
  StringPiece name;
  StringPiece value;
  for (StringPiece rest(object); RE2::FindAndConsume(&rest, member, &name, &value);) {
    scan_header_value(view_of(name), view_of(value), found);
  }
}

/// Returns the value that `text` begins with, after `name`.
std::string_view value_of(std::string_view name, std::string_view text) {
  static const RE2 header_name("(?i).*(authorization|cookie)");
  if (const std::optional<std::string_view> quoted = quoted_value(text)) return *quoted;
  if (RE2::FullMatch(name, header_name)) {
    return trim_back(text.substr(0, text.find_first_of("\r\n\"'\\")));
  }
  if (text.find_first_of("[({") == 0) return bracketed_value(text);
  return bare_value(text);
}

/// Finds the values in NAME=value, "name": "value", name = 'value' and ${NAME:-value}.
void scan_assignments(std::string_view text, TextKind kind, SecretParts& found) {
  static const RE2 assignment(R"re(([A-Za-z_][\w.-]*)(?:\\*["']\]?)? *(=>|:-|:=|=|:) *)re",
                              RE2::Latin1);
  static const RE2 of_headers("(?i).*headers");
  StringPiece word;
  StringPiece sign;
  for (StringPiece rest(text); RE2::FindAndConsume(&rest, assignment, &word, &sign);) {
    const std::string_view name = view_of(word);
    const std::string_view after = view_of(rest);
    // In a script, "TOKEN= python" sets it to nothing.
    const bool is_emptied = sign == "=" && sign.end() != rest.begin() && sign.begin() == word.end();
    const bool is_in_url =
        after.starts_with("//") || (text.substr(0, offset_in(text, name)).ends_with("://") &&
                                    contains(bare_value(after), "@"));
    if (after.empty() || after[0] == '=' || is_emptied || is_in_url) continue;
    if (after[0] == '{' && RE2::FullMatch(name, of_headers)) {
      scan_header_object(bracketed_value(after), found);
    }
    if (secrecy_of(name) == Secrecy::kUnknown) continue;
    const std::string_view value = value_of(name, after);
    if (scan_named_value(name, value, kind, found)) {
      rest = text.substr(offset_in(text, value) + value.size());
    }
  }
}

/// Finds the values that follow their names with no "=" or ":" between. The first group of each
/// pattern is the name.
void scan_pairs(std::string_view text, TextKind kind, SecretParts& found) {
  // ["--name", "value"], and ("NAME", "value")
  static const std::array<RE2, 2> in_code{{{R"re((--[\w-]+)\\*["'], *)re", RE2::Latin1},
                                           {R"re(\(\\*["']([\w.-]+)\\*["'], *)re", RE2::Latin1}}};
  // A command that is quoted; "name ..... value"; and a row of a table
  static const std::array<RE2, 3> in_output{
      {{R"((--[\w-]+) +)", RE2::Latin1},
       {R"((\w+) \.{3,} +)", RE2::Latin1},
       {"(\\w[\\w.-]*) +(?:\\||\xE2\x94\x82) +", RE2::Latin1}}};
  // A variable as Windows, csh, fish and PowerShell set it
  static const RE2 setter(
      R"re((?i)\b(?:setx(?:\.exe)?(?: +/\w+)*|setenv|set(?: +-[a-z-]+)+|(?:set|new)-item(?: +-path)?))re"
      R"re([ \t]+["']?(?:env:\\?)?(\w+)["']?[ \t]+(?:-value +)?)re",
      RE2::Latin1);
  const auto scan_with = [&](const RE2& pattern) {
    StringPiece name;
    for (StringPiece rest(text); RE2::FindAndConsume(&rest, pattern, &name);) {
      if (secrecy_of(view_of(name)) == Secrecy::kUnknown || rest.starts_with("--")) continue;
      scan_named_value(view_of(name), value_of(view_of(name), view_of(rest)), kind, found);
    }
  };
  std::ranges::for_each(in_code, scan_with);
  scan_with(setter);
  if (kind == TextKind::kOutput) std::ranges::for_each(in_output, scan_with);
}

/// Finds strings that no person would write. Any of them may be a key, unless it is a path or is
/// called a commit or the like.
void scan_unreadable(std::string_view text, SecretParts& found) {
  static const RE2 piece_of_text(R"((\w+://\S+|\$\w+[\w./-]*|[\w+/.~-]+(?:==|=(?:\s|$))?))",
                                 RE2::Latin1);
  std::string_view previous;
  StringPiece piece;
  for (StringPiece rest(text); RE2::FindAndConsume(&rest, piece_of_text, &piece);) {
    const std::string_view value = trim_back(view_of(piece));
    const bool is_name = view_of(rest).starts_with('=') || value.starts_with("--");
    const bool is_label = is_label_name(previous) && is_hash(value);
    if (!is_name && !is_label && !contains_any(value, {"://", "$"}) && !is_path_like(value) &&
        !is_readable(value)) {
      found.push_back({value});
    }
    previous = value;
  }
}

/// Returns whether a printed value may be a secret. Output is full of words such as "token" and
/// "pass", so such a name alone is not enough.
bool may_be_printed_secret(std::string_view name, Secrecy secrecy, std::string_view value) {
  static const RE2 everyday("(?i)-*(token|pass|secret|credential)s?");
  static const RE2 mixed(R"(\S*(\d\S*[A-Za-z]|[A-Za-z]\S*\d|[a-z][A-Z]|[A-Z]{2}[a-z])\S*)",
                         RE2::Latin1);
  if (is_number_with_unit(value)) return false;
  if (secrecy == Secrecy::kCertain && !RE2::FullMatch(name, everyday)) return true;
  return value.size() >= kMinPrintedSecretLength && RE2::FullMatch(value, mixed) &&
         value.find_first_of("[{") != 0;
}

}  // namespace

bool scan_named_value(std::string_view name, std::string_view value, TextKind kind,
                      SecretParts& found) {
  const Secrecy secrecy = secrecy_of(name);
  value = without_scheme(value);
  if (secrecy == Secrecy::kUnknown || is_reference(value)) return false;
  const bool is_password = is_password_name(name);
  const bool is_short_password = is_password && value.size() > 1 && is_number_with_unit(value);
  if (is_trivial_value(value) && !is_short_password) return false;
  if (is_surely_path(value) && !is_password) return false;
  if (secrecy == Secrecy::kPossible && is_number_with_unit(value)) return false;
  if (kind == TextKind::kOutput && !is_password && !may_be_printed_secret(name, secrecy, value)) {
    return false;
  }
  found.push_back({value, secrecy == Secrecy::kCertain});
  return true;
}

void scan_header(std::string_view header, SecretParts& found) {
  static const RE2 form(R"((?s)([\w-]+) *[:=] *(.+))", RE2::Latin1);
  StringPiece name;
  StringPiece piece;
  if (RE2::FullMatch(header, form, &name, &piece)) {
    scan_header_value(view_of(name), view_of(piece), found);
  }
}

void scan_text(std::string_view text, TextKind kind, SecretParts& found) {
  scan_known_forms(text, found);
  scan_urls(text, kind, found);
  scan_assignments(text, kind, found);
  scan_pairs(text, kind, found);
  if (kind == TextKind::kTyped) scan_unreadable(text, found);
}

}  // namespace laptime
