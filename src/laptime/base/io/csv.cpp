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
constexpr std::size_t kLongestRow = std::size_t{64} << 20U;
constexpr std::size_t kNowhere = std::string_view::npos;

std::optional<WrittenInteger> parse_scientific(std::string_view mantissa, std::string_view power) {
  consume(power, "+");
  const auto exponent = parse_number<std::uint8_t>(power);
  const std::size_t point = std::min(mantissa.find_first_of(".,"), mantissa.size());
  std::string digits(mantissa);
  if (!exponent) return std::nullopt;
  digits.erase(point, 1).resize(point + *exponent, '0');
  const auto value = parse_number<std::int64_t>(digits);
  return value ? std::optional(WrittenInteger{*value, true}) : std::nullopt;
}

/// Groups of three digits, with anything but a digit between them, and perhaps a zero fraction.
std::optional<std::int64_t> parse_grouped(std::string_view text) {
  const std::size_t point = text.find_last_of(".,");
  if (point != kNowhere && text.size() - point != 4 &&
      text.find_first_not_of('0', point + 1) == kNowhere) {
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
    constexpr std::array kMarks{",", ".", " ", "'", "\u2019", "\u00A0", "\u202F", "\xA0"};
    if (std::ranges::none_of(kMarks, taken)) return std::nullopt;
  }
}

}  // namespace

std::optional<WrittenInteger> parse_written_integer(std::string_view text) {
  if (const auto plain = parse_number<std::int64_t>(text)) return WrittenInteger{*plain};
  if (const std::size_t mark = text.find_first_of("eE"); mark != kNowhere) {
    return mark == 0 ? std::nullopt : parse_scientific(text.substr(0, mark), text.substr(mark + 1));
  }
  const auto grouped = parse_grouped(text);
  return grouped ? std::optional(WrittenInteger{*grouped}) : std::nullopt;
}

bool CsvReader::fill() {
  if (ended_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  if (kept > kLongestRow) {
    throw Error(fmt::format("the row after line {} is larger than the limit of {}", line_,
                            format_bytes(kLongestRow)));
  }
  const std::size_t room = std::max(kept, line_ == 0 ? std::size_t{4096} : kCsvChunk);
  buffer_.resize(kept + room);
  const std::size_t count = source_.read({&buffer_[kept], room});
  buffer_.resize(kept + count);
  ended_ = count < room;
  if (newline_ == '\0' && contains_any(buffer_, {"\n", "\r"})) {
    newline_ = contains(buffer_, "\n") ? '\n' : '\r';
  }
  return true;
}

std::size_t CsvReader::line_end(std::size_t from) const {
  const std::size_t end = std::string_view(buffer_).find(newline_ == '\0' ? '\n' : newline_, from);
  return end == kNowhere && ended_ ? buffer_.size() : end;
}

/// Gives the place of its closing quote, or the end of the buffer.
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
  for (std::size_t at = position_; end != kNowhere && at <= end; ++at) {
    while (at < end && text[at] == ' ') ++at;
    const std::size_t start = at;
    const bool quoted = at < end && text[at] == '"';
    if (quoted) {
      at = add_quoted_field(at);
      if (at > end) end = line_end(at);
      if (end == kNowhere) break;
    }
    while (at < end && text[at] != delimiter_) ++at;
    if (!quoted) fields_.push_back(trim_back(text.substr(start, at - start)));
  }
  return end;
}

void CsvReader::unescape_fields() {
  for (const std::size_t index : escaped_) {
    std::string_view& field = fields_[index];
    char* to = &buffer_[static_cast<std::size_t>(field.data() - buffer_.data())];
    std::size_t size = 0;
    for (std::size_t i = 0; i < field.size(); ++i) {
      to[size] = field[i];
      if (to[size++] == '"') ++i;
    }
    field = field.substr(0, size);
  }
}

std::span<const std::string_view> CsvReader::next() {
  while (position_ < buffer_.size() || fill()) {
    const std::size_t end = split_row();
    if (end == kNowhere) {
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
