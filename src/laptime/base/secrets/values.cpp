#include "laptime/base/secrets/values.h"

#include <re2/re2.h>

#include <string>

namespace laptime {
namespace {

// A shorter token of letters and digits cannot be told from an abbreviation.
constexpr std::size_t kMinKeyLength = 12;
// The same for a token in one case, where names such as "mobilenetv3large100" are usual.
constexpr std::size_t kMinKeyLengthInOneCase = 20;
// The share of a name such as "GPT2LMHeadModel" that lies in words. In a random key it is a third.
constexpr double kMinShareOfWords = 0.6;
// One word so long is hardly in a key by chance, so an acronym may be the rest: "DDIMScheduler".
constexpr std::size_t kMinConclusiveWordLength = 8;

/// Returns whether a token in mixed case is made of words, as a class's name is.
bool is_camel_case(const std::string& token) {
  static const RE2 word("([A-Z][a-z]{2,}|[a-z]{3,})");
  static const RE2 vowel("[AEIOUaeiouy]");
  static const RE2 unpronounceable(R"([bcdfghj-np-tv-xz]{5}|\d\D+\d+\D+\d)");
  static const RE2 consonants("[bcdfghj-np-tv-xz]{4}");
  if (RE2::PartialMatch(token, unpronounceable)) return false;
  std::size_t words = 0;
  std::size_t letters = 0;
  std::string found;
  for (re2::StringPiece rest(token); RE2::FindAndConsume(&rest, word, &found);) {
    if (!RE2::PartialMatch(found, vowel)) continue;
    const bool is_conclusive =
        found.size() >= kMinConclusiveWordLength && 2 * found.size() >= token.size();
    if (is_conclusive && !RE2::PartialMatch(found, consonants)) return true;
    ++words;
    letters += found.size();
  }
  return words >= 2 &&
         static_cast<double>(letters) >= kMinShareOfWords * static_cast<double>(token.size());
}

/// Returns whether one unbroken string of letters and digits could have been written by a person.
bool is_readable_token(const std::string& token) {
  static const RE2 sizes(R"(\d+([xX]\d+)*)");
  static const RE2 hexadecimal("[0-9a-fA-F]{16,}");
  static const RE2 one_case("[A-Z]?[a-z0-9]+|[A-Z0-9]+");
  static const RE2 scrambled(R"((?i)[bcdfghj-np-tv-xz]{6}|(\d+\D+){3}\d)");
  if (token.size() < kMinKeyLength || RE2::FullMatch(token, sizes)) return true;
  if (RE2::FullMatch(token, hexadecimal)) return false;
  if (!RE2::FullMatch(token, one_case)) return is_camel_case(token);
  return token.size() < kMinKeyLengthInOneCase || !RE2::PartialMatch(token, scrambled);
}

}  // namespace

bool is_trivial_value(std::string_view value) {
  static const RE2 pattern(R"((?i)|-?\d{1,3}|true|false|on|off|yes|no|auto|none|null|\[\]|\{\})");
  return RE2::FullMatch(value, pattern);
}

bool is_number_with_unit(std::string_view value) {
  static const RE2 pattern(
      R"((?i)[-+]?\d{1,9}([.,]\d+)*(e[-+]?\d+)?(%|[a-z]{1,3}(/(s|it|iter|step|tok))?)?)");
  return RE2::FullMatch(value, pattern);
}

bool is_reference(std::string_view value) {
  static const RE2 pattern(
      R"((?s)(\([?\\[.].*|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$\d|\$\{.*|\$\(.*|`.*`|<.*>|\{\w+\}|os\.(environ|getenv).*))",
      RE2::Latin1);
  return RE2::FullMatch(value, pattern);
}

bool is_hash(std::string_view value) {
  static const RE2 pattern("[0-9a-f-]+");
  return RE2::FullMatch(value, pattern);
}

bool is_surely_path(std::string_view value) {
  static const RE2 pattern(
      R"((\.\.?|~|\$\w+)/.*|/\.?[A-Za-z][a-z0-9_.-]*(/.*)?|)"
      R"([\w./+-]*\.(json|jsonl|ya?ml|txt|pem|key|crt|env|py|sh|pt|pth|bin|safetensors|gguf|ckpt|)"
      R"(so|log|csv|gz|tar|zip|parquet|sif|sqsh|png|jpg|mp4))",
      RE2::Latin1);
  return RE2::FullMatch(value, pattern);
}

bool is_path_like(std::string_view value) {
  static const RE2 relative("[a-z][a-z0-9_-]*/[^+]*", RE2::Latin1);
  return is_surely_path(value) || RE2::FullMatch(value, relative);
}

bool is_readable(std::string_view value) {
  static const RE2 uuid("[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", RE2::Latin1);
  static const RE2 letters_and_digits("([A-Za-z0-9]+)", RE2::Latin1);
  if (value.starts_with("GPU-") || value.starts_with("MIG-")) return true;
  if (RE2::PartialMatch(value, uuid)) return false;
  std::string token;
  for (re2::StringPiece rest(value); RE2::FindAndConsume(&rest, letters_and_digits, &token);) {
    if (!is_readable_token(token)) return false;
  }
  return true;
}

bool is_password_like(std::string_view value) {
  static const RE2 form(R"([A-Za-z0-9]{12,}|[\w!@#$%^&*]{4,}[!@#$%^&*][\w!@#$%^&*]*)");
  static const RE2 digit(R"(\d)");
  static const RE2 letters("[A-Za-z]{2}");
  return RE2::FullMatch(value, form) && RE2::PartialMatch(value, digit) &&
         RE2::PartialMatch(value, letters);
}

}  // namespace laptime
