// A string with unescaped quotes could end at any of them. The scan first reads the text as strict
// JSON would. If that fails, it backtracks: it tries each possible end of each string in turn, and
// keeps the first choice with which the rest of the value parses and the trace continues.
#include "laptime/readers/json/scan.h"

#include <utility>
#include <vector>

#include "laptime/readers/json/escapes.h"
#include "laptime/readers/json/lookahead.h"
#include "laptime/readers/json/syntax.h"

namespace laptime::json {
namespace {

using Status = ScanResult::Status;

// Backtracking can take exponential time, so it stops after this many guesses. Each guess rereads
// part of the value, so it also stops once it has read the value kMaxRereads times over. The
// allowance is added to the value's size there, so that a short value still gets many guesses.
constexpr int kMaxGuesses = 4096;
constexpr std::size_t kMaxRereads = 64;
constexpr std::size_t kRereadAllowanceBytes = 4096;

/// Reads one value, and collects the edits that would make it valid JSON.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// Reads the value with every string ending where JSON says.
  Status read_as_written() { return read(); }

  /// Reads the value, trying other ends for its strings until `fits` accepts the result.
  Status read_by_guessing(auto&& fits) {
    guessing_ = true;
    Status status = read();
    for (int guesses = 0; status != Status::kTooDeep; ++guesses) {
      if (status == Status::kComplete && fits(*this)) return status;
      const std::size_t max_bytes_read = kMaxRereads * (furthest_ + kRereadAllowanceBytes);
      if (guesses >= kMaxGuesses || bytes_read_ > max_bytes_read || !retry()) break;
      status = read();
    }
    return Status::kInvalid;
  }

  /// Calls `question` with a Lookahead at the text after the value, and returns its answer.
  bool ask_after(auto&& question) { return ask_at(state_.position, question); }

  [[nodiscard]] bool reached_end() const { return reached_end_; }
  [[nodiscard]] bool has_time() const { return state_.has_time; }
  [[nodiscard]] std::size_t size() const { return state_.position; }

  [[nodiscard]] ScanResult result() const {
    if (edits_.empty()) return {Status::kComplete, size(), std::nullopt};
    std::string repaired;
    std::size_t done = 0;
    for (const Edit& edit : edits_) {
      repaired += text_.substr(done, edit.begin - done);
      if (edit.text) {
        repaired += *edit.text;
      } else {
        repaired += repair_string(text_.substr(edit.begin, edit.end - edit.begin));
      }
      done = edit.end;
    }
    repaired += text_.substr(done, size() - done);
    return {Status::kComplete, size(), std::move(repaired)};
  }

 private:
  enum class Expect {
    kValue,
    kKey,
    kColon,
    kFirst,  // a container's first element, or its end
    kNext,   // a comma, or the container's end
  };
  struct State {
    std::size_t position = 0;
    std::string closers;  // the closing bracket of each open container
    Expect expect = Expect::kValue;
    bool has_time = false;  // the outermost object has the key "ts"
    bool has_name = false;  // it has the key "name"
  };
  /// Replaces a range of the input.
  struct Edit {
    std::size_t begin;
    std::size_t end;
    std::optional<std::string_view> text;  // without it, the range is a string to repair
  };
  /// A choice of where a string ends, with what is needed to undo it.
  struct Guess {
    State before;  // the state at the opening quote
    std::size_t edit_count;
    std::size_t closing_quote;
  };

  bool ask_at(std::size_t position, auto&& question) {
    Lookahead lookahead(text_.substr(position));
    const bool answer = question(lookahead);
    if (lookahead.reached_end()) reached_end_ = true;
    return answer;
  }

  Status read() {
    const std::size_t start = state_.position;
    bool valid = true;
    while (valid && (state_.expect != Expect::kNext || !state_.closers.empty())) {
      if (state_.closers.size() > kMaxNesting) return Status::kTooDeep;
      valid = skip_spaces() && advance();
    }
    bytes_read_ += state_.position - start;
    furthest_ = std::max(furthest_, state_.position);
    return valid ? Status::kComplete : Status::kInvalid;
  }

  /// Returns whether the text has a character at `position`, and remembers if it does not.
  bool has(std::size_t position) {
    if (position < text_.size()) return true;
    reached_end_ = true;
    return false;
  }

  bool skip_spaces() {
    while (has(state_.position) && is_space(text_[state_.position])) ++state_.position;
    return state_.position < text_.size();
  }

  bool advance() {
    const char c = text_[state_.position];
    switch (state_.expect) {
      case Expect::kValue: return read_value(c);
      case Expect::kKey: return c == '"' && read_key();
      case Expect::kColon:
        ++state_.position;
        state_.expect = Expect::kValue;
        return c == ':';
      default: return read_separator();
    }
  }

  bool read_value(char c) {
    std::size_t& position = state_.position;
    if (c == '"' && guessing_) return guess_string(position + 1);
    if (c == '"') return read_string(Expect::kNext);
    state_.expect = Expect::kNext;
    if (c == '{' || c == '[') {
      state_.closers += c == '{' ? '}' : ']';
      state_.expect = Expect::kFirst;
      ++position;
    } else if (c == ',' || c == '}') {
      edits_.push_back({position, position, "null"});
    } else {
      while (has(position) && is_bare(text_[position])) ++position;
      return is_bare(c);
    }
    return true;
  }

  /// Reads what stands between two elements, or closes a container.
  bool read_separator() {
    const std::size_t begin = state_.position;
    std::size_t commas = 0;
    for (; skip_spaces() && text_[state_.position] == ','; ++state_.position) ++commas;
    if (state_.position == text_.size()) return false;
    const bool closes = text_[state_.position] == state_.closers.back();
    const bool needs_comma = !closes && state_.expect == Expect::kNext;
    if (needs_comma && commas == 0) return false;
    const std::string_view separator = needs_comma ? "," : "";
    if (commas != separator.size()) edits_.push_back({begin, state_.position, separator});
    if (closes) {
      state_.closers.pop_back();
      ++state_.position;
      state_.expect = Expect::kNext;
    } else if (state_.closers.back() == '}') {
      state_.expect = Expect::kKey;
    } else {
      state_.expect = Expect::kValue;
    }
    return true;
  }

  bool read_key() {
    const std::size_t begin = state_.position;
    if (!read_string(Expect::kColon)) return false;
    if (!guessing_ || state_.closers.size() > 1) return true;
    const std::string_view key = text_.substr(begin, state_.position - begin);
    if (key == "\"ts\"") state_.has_time = true;
    if (key == "\"name\"") {
      // An event has one name, so a second "name" must be text inside the first one.
      if (state_.has_name) return false;
      state_.has_name = true;
    }
    return true;
  }

  bool read_string(Expect next) {
    const std::size_t begin = state_.position + 1;
    std::size_t end = begin;
    bool plain = true;
    for (; has(end) && text_[end] != '"'; end = skip_character(text_, end)) {
      plain = plain && text_[end] >= ' ' && text_[end] <= '~' && text_[end] != '\\';
    }
    if (end >= text_.size()) return false;
    const std::string_view inside = text_.substr(begin, end - begin);
    if (!plain && repair_string(inside) != inside) edits_.push_back({begin, end, std::nullopt});
    state_.position = end + 1;
    state_.expect = next;
    return true;
  }

  /// Ends the current string at the first quote from `from` on that could close it.
  bool guess_string(std::size_t from) {
    for (std::size_t quote = text_.find('"', from); has(quote); quote = text_.find('"', ++quote)) {
      // A string that took in a key of the trace's own would have swallowed part of an event.
      if (ask_at(quote, [](Lookahead& l) { return l.structural_key(); })) break;
      const auto closes = [](Lookahead& l) { return l.take(',') || l.take('}') || l.take(']'); };
      if (!ask_at(quote + 1, closes)) continue;
      guesses_.push_back({state_, edits_.size(), quote});
      edits_.push_back({state_.position + 1, quote, std::nullopt});
      state_.position = quote + 1;
      state_.expect = Expect::kNext;
      return true;
    }
    return false;
  }

  /// Goes back to the latest string that has another possible end.
  bool retry() {
    while (!guesses_.empty()) {
      const Guess guess = std::move(guesses_.back());
      guesses_.pop_back();
      state_ = guess.before;
      edits_.resize(guess.edit_count);
      if (guess_string(guess.closing_quote + 1)) return true;
    }
    return false;
  }

  std::string_view text_;
  State state_;
  std::vector<Edit> edits_;
  std::vector<Guess> guesses_;
  std::size_t bytes_read_ = 0;  // over all attempts
  std::size_t furthest_ = 0;
  bool guessing_ = false;
  bool reached_end_ = false;
};

}  // namespace

ScanResult scan_value(std::string_view text, ValuePlace place, bool more) {
  const bool is_event = place == ValuePlace::kEvent;
  Scanner written(text);
  const Status status = written.read_as_written();
  if (status == Status::kTooDeep) return {status};
  const auto may_follow_value = [&](Lookahead& l) {
    if (is_event) return l.take(',') || l.take(']') || l.take('{') || l.at_end();
    if (l.take(',')) return l.take('"');
    return l.header_continues();
  };
  const bool fits_as_written = status == Status::kComplete && written.ask_after(may_follow_value);
  if (more && written.reached_end()) return {Status::kCutOff};
  if (fits_as_written) return written.result();

  Scanner guessed(text);
  const Status guess = guessed.read_by_guessing([&](Scanner& scanner) {
    if (!is_event) return scanner.ask_after([](Lookahead& l) { return l.header_continues(); });
    return scanner.has_time() &&
           scanner.ask_after([](Lookahead& l) { return l.events_continue(); });
  });
  if (more && guessed.reached_end()) return {Status::kCutOff};
  if (guess == Status::kComplete) return guessed.result();
  if (status == Status::kComplete) return written.result();
  if (written.reached_end() || guessed.reached_end()) return {Status::kCutOff};
  return {Status::kInvalid};
}

ResumePoint find_resume_point(std::string_view text, bool more) {
  // A boundary is judged by this much text, which holds an event's first key however it is
  // indented.
  constexpr std::size_t kWindow = 256;
  // While more text may come, a position is judged only once its whole window is there.
  const std::size_t reserve = more ? kWindow : 0;
  std::size_t at = 0;
  for (; at + reserve < text.size(); ++at) {
    const char c = text[at];
    if (c != ':' && c != '{' && c != ']') continue;
    Lookahead lookahead(text.substr(at, kWindow));
    if (lookahead.take(':')) {
      // An object after a colon holds an event's arguments, which can look like an event.
      if (lookahead.take('{')) at = text.find('{', at);
    } else if (lookahead.take(']')) {
      if (lookahead.footer_begins(text.size() - at < kWindow)) return {at, true};
    } else if (lookahead.event_begins()) {
      return {at, true};
    }
  }
  return {at, false};
}

}  // namespace laptime::json
