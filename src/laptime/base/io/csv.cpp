#include "laptime/base/io/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr std::size_t kCsvChunk = std::size_t{256} << 10U;
/// The first read is small, since a caller may want only the header.
constexpr std::size_t kFirstCsvChunk = 4096;
/// A row is held in memory whole, and a quote that is never closed makes the file one row.
constexpr std::size_t kMaxRowSize = std::size_t{64} << 20U;
constexpr std::size_t kNotFound = std::string_view::npos;

/// Reads "1.234" and "+3" as 1234. Digits beyond the exponent are dropped.
std::optional<WrittenInteger> parse_scientific(std::string_view mantissa, std::string_view power) {
  consume(power, "+");
  const auto exponent = parse_number<std::uint8_t>(power);
  const std::size_t point = std::min(mantissa.find_first_of(".,"), mantissa.size());
  std::string digits(mantissa);
  if (!exponent) return std::nullopt;
  digits.erase(point, 1).resize(point + *exponent, '0');
  const auto value = parse_number<std::int64_t>(digits);
  if (!value) return std::nullopt;
  return WrittenInteger{*value, true};
}

/// Reads groups of three digits with a separator between them, and perhaps a fraction of zero.
std::optional<std::int64_t> parse_grouped(std::string_view text) {
  const std::size_t point = text.find_last_of(".,");
  if (point != kNotFound && text.size() - point != 4 &&
      text.find_first_not_of('0', point + 1) == kNotFound) {
    text = text.substr(0, point);
  }
  std::string digits;
  while (true) {
    const std::size_t size = std::min(text.find_first_not_of("0123456789"), text.size());
    if (size == 0 || (!digits.empty() && size != 3)) return std::nullopt;
    digits += text.substr(0, size);
    text.remove_prefix(size);
    if (text.empty()) return parse_number<std::int64_t>(digits);
    const auto taken = [&](std::string_view mark) { return consume(text, mark); };
    constexpr std::array kGroupSeparators{",", ".", " ", "'", "\u2019", "\u00A0", "\u202F", "\xA0"};
    if (std::ranges::none_of(kGroupSeparators, taken)) return std::nullopt;
  }
}

}  // namespace

std::optional<WrittenInteger> parse_written_integer(std::string_view text) {
  if (const auto plain = parse_number<std::int64_t>(text)) return WrittenInteger{*plain};
  if (const std::size_t mark = text.find_first_of("eE"); mark != kNotFound) {
    if (mark == 0) return std::nullopt;
    return parse_scientific(text.substr(0, mark), text.substr(mark + 1));
  }
  if (const auto grouped = parse_grouped(text)) return WrittenInteger{*grouped};
  return std::nullopt;
}

bool CsvReader::fill() {
  if (ended_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  if (kept > kMaxRowSize) {
    throw Error(fmt::format("the row after line {} is larger than the limit of {}", line_,
                            format_bytes(kMaxRowSize)));
  }
  const std::size_t room = std::max(kept, line_ == 0 ? kFirstCsvChunk : kCsvChunk);
  buffer_.resize(kept + room);
  const std::size_t count = source_.read({&buffer_[kept], room});
  buffer_.resize(kept + count);
  ended_ = count < room;
  if (newline_ == '\0' && contains_any(buffer_, {"\n", "\r"})) {
    newline_ = contains(buffer_, "\n") ? '\n' : '\r';
  }
  return true;
}

/// Returns the end of the line that `from` is in, or npos if more text is needed to find it.
std::size_t CsvReader::line_end(std::size_t from) const {
  const char newline = newline_ == '\0' ? '\n' : newline_;
  const std::size_t end = std::string_view(buffer_).find(newline, from);
  if (end == kNotFound && ended_) return buffer_.size();
  return end;
}

/// Adds the field whose opening quote is at `start`. Returns the position of its closing quote, or
/// the end of the buffer.
std::size_t CsvReader::add_quoted_field(std::size_t start) {
  const std::string_view text = buffer_;
  std::size_t at = text.find('"', start + 1);
  for (; at < text.size() - 1 && text[at + 1] == '"'; at = text.find('"', at + 2)) {
    if (escaped_.empty() || escaped_.back() != fields_.size()) escaped_.push_back(fields_.size());
  }
  at = std::min(at, text.size());
  fields_.push_back(trim(text.substr(start + 1, at - start - 1)));
  return at;
}

std::size_t CsvReader::split_row() {
  const std::string_view text = buffer_;
  fields_.clear();
  escaped_.clear();
  std::size_t end = line_end(position_);
  for (std::size_t at = position_; end != kNotFound && at <= end; ++at) {
    while (at < end && text[at] == ' ') ++at;
    const std::size_t start = at;
    const bool quoted = at < end && text[at] == '"';
    if (quoted) {
      at = add_quoted_field(at);
      if (at > end) end = line_end(at);  // the field held a line break
      if (end == kNotFound) break;
    }
    while (at < end && text[at] != delimiter_) ++at;
    if (!quoted) fields_.push_back(trim_back(text.substr(start, at - start)));
  }
  return end;
}

/// Turns each doubled quote into one, in place in the buffer.
void CsvReader::unescape_fields() {
  for (const std::size_t index : escaped_) {
    std::string_view& field = fields_[index];
    char* to = &buffer_[static_cast<std::size_t>(field.data() - buffer_.data())];
    std::size_t size = 0;
    for (std::size_t i = 0; i < field.size(); ++i) {
      const char c = field[i];
      to[size++] = c;
      if (c == '"') ++i;
    }
    field = field.substr(0, size);
  }
}

std::span<const std::string_view> CsvReader::next() {
  while (position_ < buffer_.size() || fill()) {
    const std::size_t end = split_row();
    if (end == kNotFound) {
      fill();
      continue;
    }
    ++line_;
    unterminated_ = end == buffer_.size();
    position_ = std::min(end + 1, buffer_.size());
    unescape_fields();
    if (!std::ranges::all_of(fields_, &std::string_view::empty)) return fields_;
  }
  return {};
}

}  // namespace laptime
