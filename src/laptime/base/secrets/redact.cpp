#include "laptime/base/secrets/redact.h"

#include <re2/re2.h>

#include <algorithm>
#include <functional>

#include "laptime/base/hash.h"
#include "laptime/base/secrets/values.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// The hexadecimal digits of the hash in the mark of a possible secret; see redact.h.
constexpr std::size_t kTagDigits = 4;
/// A shorter secret is likely to be in a log by chance, so it counts only as a whole word.
constexpr std::size_t kMinDistinctLength = 8;
/// A secret shorter than this is not searched for, since it would take ordinary words with it.
constexpr std::size_t kMinSearchedLength = 4;

/// Returns whether `secret` would hardly be in a text by chance.
bool is_distinct(std::string_view secret) {
  static const RE2 plain("[a-z_-]*|[A-Z_]*", RE2::Latin1);
  return secret.size() >= kMinDistinctLength && !RE2::FullMatch(secret, plain);
}

bool is_whole_word(std::string_view text, std::size_t start, std::size_t size) {
  const auto is_in_word = [&](std::size_t at) {
    return at < text.size() && is_letter_or_digit(text[at]);
  };
  return (start == 0 || !is_in_word(start - 1)) && !is_in_word(start + size);
}

/// Returns `text` with a mark in place of each of `parts` that lies in it. Parts that overlap share
/// one mark.
std::string replace_with_marks(std::string_view text, const SecretParts& parts) {
  struct Range {
    std::size_t start;
    std::size_t end;
    bool is_certain;
  };
  std::vector<Range> ranges;
  for (const auto& [part, is_certain] : parts) {
    const bool is_inside = std::less_equal()(text.data(), part.data()) &&
                           std::less()(part.data(), text.data() + text.size());
    if (!is_inside || part.empty() || first_redaction(part) == part) continue;
    const auto start = static_cast<std::size_t>(part.data() - text.data());
    ranges.push_back({start, start + part.size(), is_certain});
  }
  std::ranges::sort(ranges, {}, &Range::start);
  std::string result;
  std::size_t done = 0;
  for (std::size_t i = 0; i < ranges.size();) {
    Range range = ranges[i];
    for (++i; i < ranges.size() && ranges[i].start < range.end; ++i) {
      range.end = std::max(range.end, ranges[i].end);
      range.is_certain = range.is_certain || ranges[i].is_certain;
    }
    result += text.substr(done, range.start - done);
    if (range.is_certain) {
      result += kRedacted;
    } else {
      const std::string hash = fingerprint_of(text.substr(range.start, range.end - range.start));
      result += "<redacted:" + hash.substr(0, kTagDigits) + ">";
    }
    done = range.end;
  }
  return result.append(text.substr(done));
}

SecretParts find_secret_parts(const std::vector<std::string>& command) {
  const std::vector<std::string_view> words(command.begin(), command.end());
  SecretParts parts;
  scan_command(words, parts);
  return parts;
}

SecretParts find_secret_parts(std::string_view name, std::string_view value) {
  SecretParts parts;
  scan_setting(name, value, parts);
  return parts;
}

std::string percent_decoded(std::string_view text) {
  static const RE2 escape("(?s)(.*?)%([0-9A-Fa-f]{2})", RE2::Latin1);
  std::string decoded;
  std::string before;
  int byte = 0;
  re2::StringPiece rest(text);
  while (RE2::Consume(&rest, escape, &before, RE2::Hex(&byte))) {
    decoded += before + static_cast<char>(byte);
  }
  return decoded.append(rest.data(), rest.size());
}

/// Returns `text` as JSON and Python print it inside a string.
std::string backslash_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return escaped;
}

}  // namespace

std::string redact(std::string_view text) {
  return redact("", text);
}

std::string redact(std::string_view name, std::string_view value) {
  return Secrets().redact(name, value);
}

std::vector<std::string> redact(const std::vector<std::string>& command) {
  return Secrets().redact(command);
}

std::string_view first_redaction(std::string_view text) {
  static const RE2 mark("(<redacted(?::[0-9a-f]+)?>)", RE2::Latin1);
  re2::StringPiece found;
  if (!RE2::PartialMatch(text, mark, &found)) return {};
  return {found.data(), found.size()};
}

void Secrets::add(const std::vector<std::string>& command) {
  learn(find_secret_parts(command));
}

void Secrets::add(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) learn(find_secret_parts(name, value));
}

void Secrets::add_text(std::string_view text) {
  learn(find_secret_parts("", text));
}

void Secrets::learn(const SecretParts& parts) {
  static const RE2 piece_of_list(R"(([^\s"',;:=\[\]{}]+))", RE2::Latin1);
  static const RE2 user_and_password(R"([\w.%-]*:(\S+))", RE2::Latin1);
  for (const auto& [text, is_certain] : parts) {
    learn_spelling(text, is_certain);
    std::string piece;
    if (RE2::FullMatch(text, user_and_password, &piece)) learn_spelling(piece, is_certain);
    // A program may print one line of a key, one cookie, or one member of a list.
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, piece_of_list, &piece);) {
      if (is_distinct(piece) && !is_number_with_unit(piece)) learn_spelling(piece, is_certain);
    }
  }
}

/// Remembers a secret in each form in which a program may print it.
void Secrets::learn_spelling(std::string_view text, bool is_certain) {
  const bool is_short_number = text.size() < kMinDistinctLength && is_number_with_unit(text);
  if (text.size() < kMinSearchedLength || is_short_number || is_redacted(text)) return;
  if (!is_certain && !is_distinct(text)) return;
  for (const std::string& spelling : {std::string(text), percent_encode(text, "-_.~"),
                                      percent_decoded(text), backslash_escaped(text)}) {
    if (spelling.size() >= kMinSearchedLength) known_[spelling] |= is_certain;
  }
}

void Secrets::find_known(std::string_view text, TextKind kind, SecretParts& found) const {
  for (const auto& [secret, is_certain] : known_) {
    // With the password "test", `pytest test.py` must stay a command.
    if (kind == TextKind::kTyped && !(is_certain && is_distinct(secret))) continue;
    for (std::size_t at = text.find(secret); at != std::string_view::npos;
         at = text.find(secret, at + 1)) {
      if (secret.size() >= kMinDistinctLength || is_whole_word(text, at, secret.size())) {
        found.push_back({text.substr(at, secret.size()), is_certain});
      }
    }
  }
}

std::string Secrets::remove_from(std::string_view output) const {
  SecretParts parts;
  find_known(output, TextKind::kOutput, parts);
  scan_output(output, parts);
  return replace_with_marks(output, parts);
}

std::string Secrets::redact(std::string_view name, std::string_view value) const {
  SecretParts parts = find_secret_parts(name, value);
  find_known(value, TextKind::kTyped, parts);
  return replace_with_marks(value, parts);
}

std::vector<std::string> Secrets::redact(const std::vector<std::string>& command) const {
  SecretParts parts = find_secret_parts(command);
  for (const std::string& word : command) find_known(word, TextKind::kTyped, parts);
  std::vector<std::string> words;
  words.reserve(command.size());
  for (const std::string& word : command) words.push_back(replace_with_marks(word, parts));
  return words;
}

std::map<std::string, std::string> Secrets::redact_values(
    std::map<std::string, std::string> variables) const {
  for (auto& [name, value] : variables) value = redact(name, value);
  return variables;
}

}  // namespace laptime
