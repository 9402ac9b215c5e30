// Walks a JSON document of any shape and size, one block of tokens at a time.
#pragma once

#include <forward_list>
#include <vector>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/json/block_cutter.h"
#include "laptime/readers/json/syntax.h"
#include "laptime/readers/json/tokeniser.h"

namespace laptime::json {

/// Each public function consumes the value that comes next. Text that it returns is valid only
/// until an array moves on to its next object, since that is where a block can end. The functions
/// throw DamagedInput if the file is truncated or its text is not JSON.
class Cursor {
 public:
  Cursor(Source& source, std::size_t block_size) : cutter_(source, block_size) {}

  /// Calls `visit` with each key of an object. `visit` either consumes the value and returns true,
  /// or returns false to have it skipped. A value that is not an object is skipped.
  void for_each_member(auto&& visit) {
    if (peek() != '{') {
      skip();
      return;
    }
    for (bool more = open('}'); more; more = has_next('}')) {
      if (!visit(key())) skip();
    }
  }

  /// Calls `visit` to consume each element of an array. A value that is not an array is skipped.
  void for_each_element(auto&& visit) {
    if (peek() != '[') {
      skip();
      return;
    }
    for (bool more = open(']'); more; more = has_next(']')) visit();
  }

  /// Works like `for_each_element`, but keeps all the text of an element valid until `visit`
  /// returns. The elements should therefore be small.
  void for_each_tfrecord(auto&& visit) {
    for_each_element([&] {
      peek();  // reads the block in which the record begins
      kept_blocks_.clear();
      record_offset_ = offset_;
      keeps_text_ = true;
      visit();
      keeps_text_ = false;
    });
  }

  /// Returns a string without its quotes, or a number as it is written. An object or an array gives
  /// empty text.
  std::string_view text() {
    const char first = peek();
    if (first == '{' || first == '[') {
      skip();
      return {};
    }
    const std::string_view written = take_scalar();
    if (first != '"') return written;
    if (has_escapes_) return unescaped(written);
    return written.substr(1, written.size() - 2);
  }

  [[gnu::always_inline]] std::optional<std::int64_t> integer() {
    const std::string_view digits = text();
    if (const auto plain = plain_number(digits); plain >= 0) return plain;
    return parse_number<std::int64_t>(strip_point_zero(digits));
  }

  /// Returns the number that an object has under `name`, such as the 7 of {"handle": 7}. A number
  /// that stands in place of the object is returned too.
  std::optional<std::int64_t> integer_in(std::string_view name);

  void skip();

 private:
  /// Parses text that is only digits, much more quickly than from_chars. Returns a negative number
  /// for any other text, or if the value does not fit.
  static std::int64_t plain_number(std::string_view digits) {
    constexpr std::size_t kMaxDigits = 19;  // more could overflow 64 bits
    if (digits.empty() || digits.size() > kMaxDigits) return -1;
    std::uint64_t number = 0;
    for (const char c : digits) {
      if (!is_digit(c)) return -1;
      number = number * 10 + static_cast<std::uint64_t>(c - '0');
    }
    return static_cast<std::int64_t>(number);
  }

  /// Returns the first character of the next token, and reads another block if necessary.
  char peek() {
    if (next_ == last_) refill();
    return text_[*next_];
  }

  std::string_view take_scalar() {
    const char first = text_[*next_];
    if (first == ',' || first == ':' || first == ']' || first == '}') fail();
    ++next_;
    return trim_back({text_ + next_[-1], next_[0] - next_[-1]});
  }

  std::string_view key() {
    if (peek() != '"') fail();
    const std::string_view quoted = take_scalar();
    if (next_ == last_ || text_[*next_] != ':') fail();
    ++next_;
    return quoted.substr(1, quoted.size() - 2);
  }

  /// Consumes an opening bracket. Returns false if the container is empty, and so is consumed
  /// whole.
  bool open(char closer) {
    ++next_;
    if (peek() != closer) return true;
    ++next_;
    return false;
  }

  /// Consumes the comma or the closing bracket after an element. Returns true for a comma.
  bool has_next(char closer) {
    const char mark = peek();
    if (mark != ',' && mark != closer) fail();
    ++next_;
    return mark == ',';
  }

  void refill();
  void extend_block();
  bool tokenise();
  std::string_view unescaped(std::string_view quoted);
  [[noreturn]] void fail() const;

  BlockCutter cutter_;
  Tokeniser tokeniser_;
  TextBlock block_;
  const char* text_ = nullptr;
  const std::uint32_t* next_ = nullptr;
  const std::uint32_t* last_ = nullptr;  // the block's sentinel token
  std::uint64_t offset_ = 0;             // of the block in the stream
  std::uint64_t record_offset_ = 0;
  bool has_escapes_ = false;
  bool ended_ = false;
  bool keeps_text_ = false;
  std::forward_list<std::string> unescaped_;
  std::vector<TextBlock> kept_blocks_;  // earlier blocks that hold text of the current record
};

}  // namespace laptime::json
