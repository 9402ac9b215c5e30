#include "laptime/readers/results/recognise.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Returns a regular expression that matches where any of `patterns` does.
std::string any_of_patterns(const std::vector<std::string>& patterns) {
  return "(?:" + join(patterns, ")|(?:") + ")";
}

std::string any_opening_pattern() {
  std::vector<std::string> patterns;
  for (const ResultFormat& format : result_formats()) {
    if (format.opening_pattern != nullptr) patterns.emplace_back(format.opening_pattern);
  }
  return any_of_patterns(patterns);
}

std::string any_first_console_pattern() {
  std::vector<std::string> patterns;
  for (const ResultFormat& format : result_formats()) {
    for (const TextSignature& signature : format.console_signatures) {
      patterns.emplace_back(signature.patterns.at(0));
    }
  }
  return any_of_patterns(patterns);
}

bool has_signature(std::string_view text, const TextSignature& signature) {
  return std::ranges::all_of(signature.patterns, [&](const char* pattern) {
    return RE2::PartialMatch(text, RE2(pattern, RE2::Latin1));
  });
}

bool has_console_output(std::string_view text) {
  // Most texts are long logs that hold no result. One pass over them rules out every format.
  static const RE2 any_first_pattern(any_first_console_pattern(), RE2::Latin1);
  if (!RE2::PartialMatch(text, any_first_pattern)) return false;
  for (const ResultFormat& format : result_formats()) {
    for (const TextSignature& signature : format.console_signatures) {
      if (has_signature(text, signature)) return true;
    }
  }
  return false;
}

bool has_json_key(std::string_view json, const char* key) {
  return contains(json, fmt::format("\"{}\"", key));
}

bool has_json_results(std::string_view head) {
  static const RE2 any_opening(any_opening_pattern(), RE2::Latin1);
  static const RE2 object_start(R"((?m)\{\s*("|\x1b|$))", RE2::Latin1);
  if (begins_as_json(head) && RE2::PartialMatch(head.substr(0, kOpeningBytes), any_opening)) {
    return true;
  }
  return has_result_keys(head) && RE2::PartialMatch(head, object_start);
}

}  // namespace

bool begins_as_json(std::string_view head) {
  static const RE2 opening(R"(^\s*(\{|\[\s*([\[{\]]|$)))", RE2::Latin1);
  return RE2::PartialMatch(head, opening);
}

const ResultFormat* whole_file_format(std::string_view head) {
  const std::string_view opening = head.substr(0, kOpeningBytes);
  for (const ResultFormat& format : result_formats()) {
    if (format.is_whole_file != nullptr && format.is_whole_file(opening)) return &format;
  }
  return nullptr;
}

bool has_result_keys(std::string_view json) {
  for (const ResultFormat& format : result_formats()) {
    for (const KeyPair& keys : format.key_pairs) {
      if (has_json_key(json, keys.first) && has_json_key(json, keys.second)) return true;
    }
  }
  return false;
}

bool is_result_file(std::string_view head) {
  return whole_file_format(head) != nullptr || has_json_results(head) || has_console_output(head);
}

}  // namespace laptime
