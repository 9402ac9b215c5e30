// Finds where each token of a block of JSON begins, and checks its strings and UTF-8.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace laptime::json {

class Tokeniser {
 public:
  Tokeniser();
  Tokeniser(const Tokeniser&) = delete;
  Tokeniser& operator=(const Tokeniser&) = delete;
  ~Tokeniser();

  /// Returns the offset of each bracket, comma, colon, string and bare word in `text`, which must
  /// be padded as a TextBlock is. The result is empty if a string is unclosed or holds what JSON
  /// forbids. It is valid until the next call.
  std::span<const std::uint32_t> tokenise(std::string_view text);

  /// Returns the text that a quoted string stands for. Its escapes must be valid.
  std::string unescape(std::string_view quoted);

 private:
  struct Parsers;
  std::unique_ptr<Parsers> parsers_;
};

}  // namespace laptime::json
