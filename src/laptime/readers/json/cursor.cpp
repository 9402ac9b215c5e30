#include "laptime/readers/json/cursor.h"

#include <fmt/format.h>

#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/readers/json/escapes.h"

namespace laptime::json {
namespace {

/// Replaces the bytes that make the tokeniser fail: invalid UTF-8, and control characters in
/// strings. A control character between tokens stays, as it does in a block that needs no repair.
void replace_bad_characters(std::string& text) {
  bool quoted = false;
  bool escaped = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto character = first_character(std::string_view(text).substr(at));
    if (!character) {
      text[at] = '?';
    } else if (quoted && character->code < ' ') {
      text[at] = ' ';
    }
    if (text[at] == '"' && !escaped) quoted = !quoted;
    escaped = text[at] == '\\' && !escaped;
    at += character ? character->size : 1;
  }
}

/// If `text` ends inside a string, removes that string.
void drop_unclosed_string(std::string& text) {
  bool quoted = false;
  std::size_t last_quote = 0;
  for (std::size_t at = 0; at < text.size(); at = skip_character(text, at)) {
    if (text[at] != '"') continue;
    quoted = !quoted;
    last_quote = at;
  }
  if (quoted) text.resize(last_quote);
}

[[noreturn]] void throw_too_large(std::uint64_t offset) {
  throw Error(fmt::format("the value at byte {} is larger than the limit of {}", offset,
                          format_bytes(kMaxValueBytes)));
}

[[noreturn]] void throw_truncated() {
  throw DamagedInput("truncated", kTruncatedMessage);
}

}  // namespace

bool Cursor::tokenise() {
  has_escapes_ = contains(block_.text(), "\\");
  const std::string_view text = block_.terminated();
  const std::span<const std::uint32_t> tokens = tokeniser_.tokenise(text);
  if (tokens.empty() || tokens.back() + 1 != text.size()) return false;
  text_ = text.data();
  next_ = tokens.data();
  last_ = &tokens.back();
  return true;
}

void Cursor::refill() {
  offset_ += block_.text().size();
  if (keeps_text_) {
    kept_blocks_.push_back(std::exchange(block_, {}));
    if (offset_ - record_offset_ > kMaxValueBytes) throw_too_large(offset_);
  } else {
    unescaped_.clear();
  }
  next_ = nullptr;
  last_ = nullptr;
  if (ended_ || !cutter_.next(block_)) throw_truncated();
  if (block_.ends_at_cut() && tokenise()) return;
  extend_block();
  if (next_ == last_) refill();
}

/// Appends more of the stream to the block until it can be tokenised. That is needed when the
/// block's cut was a wrong guess, or it has none.
void Cursor::extend_block() {
  std::string joined(block_.text());
  while (true) {
    const bool at_cut = block_.ends_at_cut();
    if (at_cut || ended_) {
      replace_bad_characters(joined);
      if (ended_) drop_unclosed_string(joined);
      block_.assign(joined);
      if (tokenise() || ended_) return;
    }
    if (joined.size() > kMaxValueBytes) throw_too_large(offset_);
    // Doubling the text after each failed attempt keeps the total work linear.
    std::size_t wanted = joined.size() + 1;
    if (at_cut) wanted = 2 * joined.size();
    while (!ended_ && joined.size() < wanted) {
      ended_ = !cutter_.next(block_);
      joined += block_.text();
    }
  }
}

void Cursor::fail() const {
  if (ended_ && next_ == last_) throw_truncated();
  throw DamagedInput("corrupt-data",
                     fmt::format("the text at byte {} is not JSON; the events before "
                                 "it were read",
                                 offset_ + *next_));
}

std::string_view Cursor::unescaped(std::string_view quoted) {
  if (!contains(quoted, "\\") || !has_valid_escapes(quoted)) {
    return quoted.substr(1, quoted.size() - 2);
  }
  return unescaped_.emplace_front(tokeniser_.unescape(quoted));
}

std::optional<std::int64_t> Cursor::integer_in(std::string_view name) {
  if (peek() != '{') return integer();
  std::optional<std::int64_t> number;
  for_each_member([&](std::string_view key) {
    if (key != name) return false;
    number = integer();
    return true;
  });
  return number;
}

void Cursor::skip() {
  const char first = peek();
  if (first != '{' && first != '[') {
    take_scalar();
    return;
  }
  std::size_t depth = 0;
  do {
    const char mark = peek();
    ++next_;
    if (mark == '{' || mark == '[') ++depth;
    if (mark == '}' || mark == ']') --depth;
    if (depth > kMaxNesting) {
      throw Error(fmt::format("the value at byte {} is nested deeper than the limit of {} levels",
                              offset_ + next_[-1], kMaxNesting));
    }
  } while (depth > 0);
}

}  // namespace laptime::json
