// simdjson's first stage, which checks strings and UTF-8 and finds where each token begins.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace laptime::json {

/// Walking the tokens directly takes half the instructions of simdjson's On-Demand layer above
/// them.
class Tokeniser {
 public:
  Tokeniser();
  Tokeniser(const Tokeniser&) = delete;
  Tokeniser& operator=(const Tokeniser&) = delete;
  ~Tokeniser();

  /// The offset of each bracket, comma, colon, string and bare word in `text`, which must be
  /// padded as a TextBlock is. Empty if a string is unclosed or holds what JSON forbids.
  std::span<const std::uint32_t> tokenise(std::string_view text);

  /// The text that a quoted string with valid escapes stands for.
  std::string unescape(std::string_view quoted);

 private:
  struct Parsers;
  std::unique_ptr<Parsers> parsers_;
};

}  // namespace laptime::json
