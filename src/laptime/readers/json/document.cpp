#include "laptime/readers/json/document.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/readers/json/escapes.h"
#include "laptime/readers/json/lookahead.h"
#include "laptime/readers/json/syntax.h"

namespace laptime::json {
namespace {

using Status = ScanResult::Status;
constexpr std::string_view kEventsKey = "\"traceEvents\"";
// A top-level key that does not end within this many bytes is taken for damage.
constexpr std::size_t kMaxHeaderKeyBytes = 4096;

}  // namespace

void Document::feed(std::string_view text) {
  pending_ += text;
  // An unfinished value is scanned again from its start, so wait for it to double.
  if (pending_.size() >= retry_at_) consume_pending();
}

void Document::finish() {
  more_ = false;
  consume_pending();
  if (state_ == State::kStart) throw Error("holds only white space");
  if (!found_events_) {
    if (is_report_) {
      throw Error("is a laptime report; `analyze --save` writes what can be read back");
    }
    if (state_ == State::kKey || state_ == State::kValue) {
      throw Error("ends before any \"traceEvents\": it is cut short, or is not a trace");
    }
    throw Error("is not a trace: it has no \"traceEvents\" array");
  }
  lost_events_ = state_ == State::kEvents || state_ == State::kSeekEvent;
}

Warnings Document::warnings() const {
  Warnings all;
  if (repaired_ > 0) {
    all.push_back({"repaired-text",
                   "repaired text that was not valid JSON in " + count_of(repaired_, "place")});
  }
  if (damaged_ > 0) {
    all.push_back({"damaged-events",
                   fmt::format("passed over {} beyond repair, the first at byte {} of the JSON",
                               count_of(damaged_, "piece") + " of text", first_damage_)});
  }
  if (state_ == State::kIgnore) {
    all.push_back({"trailing-data", "more text follows the end of the trace, and was not read"});
  } else if (lost_events_) {
    all.push_back({"truncated", kTruncatedMessage});
  } else if (state_ != State::kEnd && state_ != State::kSeekEvents) {
    all.push_back({"truncated", "the file is cut short after its last event"});
  }
  return all;
}

void Document::consume_pending() {
  rest_ = pending_;
  while (step()) {
  }
  pending_.erase(0, pending_.size() - rest_.size());
  retry_at_ = std::min(2 * pending_.size(), kMaxValueBytes + 1);
}

void Document::advance(std::size_t bytes) {
  rest_.remove_prefix(bytes);
  offset_ += bytes;
}

void Document::note_damage(State next) {
  if (damaged_ == 0) first_damage_ = offset_;
  ++damaged_;
  state_ = next;
}

bool Document::step() {
  if (state_ == State::kSeekEvent) return seek_event();
  if (state_ == State::kSeekEvents) return seek_events();
  advance(rest_.size() - trim_front(rest_).size());
  if (rest_.empty()) return false;
  switch (state_) {
    case State::kStart: return read_start();
    case State::kKey: return read_key();
    case State::kValue: return read_header_value();
    case State::kEvents: return read_event();
    default:
      state_ = State::kIgnore;
      advance(rest_.size());
      return false;
  }
}

bool Document::read_start() {
  if (rest_[0] != '{' && rest_[0] != '[') throw Error("is not a trace: it is not JSON");
  bare_array_ = rest_[0] == '[';
  found_events_ = bare_array_;
  state_ = bare_array_ ? State::kEvents : State::kKey;
  advance(1);
  return true;
}

bool Document::read_key() {
  if (rest_[0] == ',' || rest_[0] == '}') {
    if (rest_[0] == '}') state_ = State::kEnd;
    advance(1);
    return true;
  }
  const std::string_view window = rest_.substr(0, kMaxHeaderKeyBytes);
  std::size_t quote = 1;
  while (quote < window.size() && window[quote] != '"') quote = skip_character(window, quote);
  const std::string_view after = trim_front(window.substr(std::min(quote + 1, window.size())));
  if (rest_[0] == '"' && after.empty() && window.size() < kMaxHeaderKeyBytes) return false;
  if (rest_[0] != '"' || !after.starts_with(':')) {
    note_damage(State::kSeekEvents);
    return true;
  }
  key_ = window.substr(1, quote - 1);
  if (key_ == "laptime_version") is_report_ = true;
  advance(window.size() - after.size() + 1);
  state_ = State::kValue;
  return true;
}

/// Scans the next value. Returns nothing if the text ends before the value does.
std::optional<ScanResult> Document::scan(ValuePlace place) {
  const std::string_view text = rest_.substr(0, kMaxValueBytes + 1);
  const bool at_limit = text.size() > kMaxValueBytes;
  ScanResult scanned = scan_value(text, place, more_ || at_limit);
  const auto refuse = [&](const std::string& excess) {
    std::string what = "event";
    if (place == ValuePlace::kHeader) what = "value of \"" + key_ + "\"";
    return Error(fmt::format("the {} at byte {} {}", what, offset_, excess));
  };
  if (scanned.status == Status::kTooDeep) {
    throw refuse(fmt::format("is nested deeper than the limit of {} levels", kMaxNesting));
  }
  if (scanned.status == Status::kCutOff && at_limit) {
    throw refuse("is larger than the limit of " + format_bytes(kMaxValueBytes));
  }
  if (scanned.status == Status::kCutOff) return std::nullopt;
  if (scanned.repaired) ++repaired_;
  return scanned;
}

bool Document::read_header_value() {
  if (key_ == "traceEvents" && rest_[0] == '[') {
    found_events_ = true;
    state_ = State::kEvents;
    advance(1);
    return true;
  }
  const std::optional<ScanResult> scanned = scan(ValuePlace::kHeader);
  if (!scanned) return false;
  if (scanned->status == Status::kInvalid) {
    note_damage(State::kSeekEvents);
    return true;
  }
  handlers_.header(key_, scanned->valid_json(rest_));
  advance(scanned->size);
  state_ = State::kKey;
  return true;
}

bool Document::read_event() {
  if (rest_[0] == ',' || rest_[0] == ']') {
    if (rest_[0] == ']') state_ = bare_array_ ? State::kEnd : State::kKey;
    advance(1);
    return true;
  }
  std::optional<ScanResult> scanned = ScanResult{Status::kInvalid};
  if (rest_[0] == '{') scanned = scan(ValuePlace::kEvent);
  if (!scanned) return false;
  if (scanned->status == Status::kInvalid) {
    note_damage(State::kSeekEvent);
    advance(1);
    return true;
  }
  if (!handlers_.event(scanned->valid_json(rest_))) {
    note_damage(State::kEvents);
  }
  advance(scanned->size);
  return true;
}

bool Document::seek_event() {
  const ResumePoint resume = find_resume_point(rest_, more_);
  advance(resume.skipped);
  if (resume.found) state_ = State::kEvents;
  return resume.found;
}

bool Document::seek_events() {
  const std::size_t found = rest_.find(kEventsKey, 1);
  if (found == std::string_view::npos) {
    // The end of the text is kept, since it may hold the start of the key.
    advance(rest_.size() - std::min(rest_.size(), kEventsKey.size()));
    return false;
  }
  advance(found);
  state_ = State::kKey;
  return true;
}

}  // namespace laptime::json
