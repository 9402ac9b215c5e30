#include "laptime/measure/net/events.h"

#include <utility>

#include "laptime/base/text.h"

namespace laptime {

void EventSplitter::add(std::string_view piece, const Visit& visit) {
  while (!piece.empty()) {
    if (std::exchange(after_return_, false) && consume(piece, "\n")) continue;
    const std::size_t feed = piece.find('\n');
    // Nearly every event is one whole line, and then needs no copy.
    if (pending() == 0 && !is_error_ && !is_ping_ && feed != std::string_view::npos &&
        piece.starts_with("data: {") && piece.substr(feed).starts_with("\n\n") &&
        !contains(piece.substr(0, feed), "\r")) {
      visit({false, trim(piece.substr(6, feed - 6))});
      piece.remove_prefix(feed + 2);
      continue;
    }
    const std::size_t end = std::min(feed, piece.substr(0, feed).find('\r'));
    if (end == std::string_view::npos) {
      line_ += piece;
      return;
    }
    after_return_ = piece[end] == '\r';
    if (line_.empty()) {
      take_line(piece.substr(0, end), visit);
    } else {
      line_ += piece.substr(0, end);
      take_line(line_, visit);
    }
    line_.clear();
    piece.remove_prefix(end + 1);
  }
}

void EventSplitter::finish(const Visit& visit) {
  if (line_ == "data: [DONE]" || line_.starts_with('{')) take_line(line_, visit);
  take_line("", visit);
}

void EventSplitter::take_line(std::string_view line, const Visit& visit) {
  // This is enough to quote the error of a reply that is no event stream.
  constexpr std::size_t kMaxStrayBytes = 4096;
  consume(line, "\xEF\xBB\xBF");  // a byte order mark
  if (line.empty()) {
    if (is_error_ || (!is_ping_ && !trim(data_).empty())) visit({is_error_, trim(data_)});
    data_.clear();
    is_error_ = is_ping_ = false;
  } else if (consume(line, "data:")) {
    data_.append(line) += '\n';
  } else if (consume(line, "error:")) {
    is_error_ = true;
    data_.append(line) += '\n';
  } else if (consume(line, "event:")) {
    is_error_ = trim(line) == "error";
    is_ping_ = contains_any(line, {"ping", "heartbeat", "keep"});
  } else if (!line.starts_with(':') && !line.starts_with("id:") && !line.starts_with("retry:") &&
             stray_.size() < kMaxStrayBytes) {
    stray_ += line.substr(0, kMaxStrayBytes);
  }
}

}  // namespace laptime
