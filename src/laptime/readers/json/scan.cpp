// A string with bare quotes could end at any of them. The scan first reads the text as JSON does;
// if that fails, it tries each possible end in turn, and keeps the first with which the rest of the
// value parses and the trace goes on.
#include "laptime/readers/json/scan.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "laptime/readers/json/lookahead.h"

namespace laptime::json {
namespace {

using Status = Scanned::Status;
constexpr std::size_t kNowhere = std::string_view::npos;
constexpr int kMostGuesses = 4096;

/// The size of the valid escape at the front of `text`, or 0.
std::size_t escape_size(std::string_view text) {
  const auto unit = [&](std::size_t at) -> std::optional<unsigned> {
    if (text.size() < at + 6 || text.substr(at, 2) != "\\u") return std::nullopt;
    unsigned code = 0;
    const char* end = text.data() + at + 6;
    return std::from_chars(end - 4, end, code, 16).ptr == end ? std::optional(code) : std::nullopt;
  };
  if (text.size() >= 2 && contains("\"\\/bfnrt", text.substr(1, 1))) return 2;
  const auto first = unit(0);
  if (!first) return 0;
  if (*first < 0xD800 || *first > 0xDFFF) return 6;
  const unsigned second = unit(6).value_or(0);
  return *first < 0xDC00 && second >= 0xDC00 && second <= 0xDFFF ? 12 : 0;
}

/// Valid JSON for the inside of a string. One bad escape shows that the writer escaped nothing, so
/// the `\n` in `C:\users\new` is no newline either.
std::string escaped(std::string_view text) {
  const bool keep_escapes = has_valid_escapes(text);
  std::string result;
  while (!text.empty()) {
    const auto next = first_character(text);
    std::size_t size = next ? next->size : 1;
    if (!next) {
      result += kReplacementCharacter;
    } else if (next->code == '\\' && keep_escapes) {
      size = 2;
      result += text.substr(0, size);
    } else if (next->code < ' ' || next->code == '"' || next->code == '\\') {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(next->code));
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

class Scanner {
 public:
  Scanner(std::string_view text, std::size_t depth) : text_(text), depth_(depth) {}

  /// Reads the value with every string ending where JSON says.
  Status read_as_written() { return read(); }

  /// Reads the value with whichever string ends let `fits` accept the text after it.
  Status read_by_guessing(auto&& fits) {
    guessing_ = true;
    Status status = read();
    // Each retry rereads part of the value, so a long one is allowed fewer.
    for (int guesses = 0; status != Status::kTooDeep; ++guesses) {
      if (status == Status::kComplete && fits(*this)) return status;
      if (guesses >= kMostGuesses || effort_ > 64 * (furthest_ + 4096) || !retry()) break;
      status = read();
    }
    return Status::kInvalid;
  }

  /// Asks `question` of the text after the value.
  bool ahead(auto&& question) { return ask_at(state_.position, question); }

  [[nodiscard]] bool met_end() const { return met_end_; }
  [[nodiscard]] bool has_time() const { return state_.has_time; }
  [[nodiscard]] bool needs_repair() const { return !edits_.empty(); }
  [[nodiscard]] std::size_t size() const { return state_.position; }

  [[nodiscard]] Scanned result() const {
    if (edits_.empty()) return {Status::kComplete, size(), std::nullopt};
    std::string repaired;
    std::size_t done = 0;
    for (const Edit& edit : edits_) {
      repaired += text_.substr(done, edit.begin - done);
      repaired += edit.text ? std::string(*edit.text)
                            : escaped(text_.substr(edit.begin, edit.end - edit.begin));
      done = edit.end;
    }
    repaired += text_.substr(done, size() - done);
    return {Status::kComplete, size(), std::move(repaired)};
  }

 private:
  enum class Expect { kValue, kKey, kColon, kFirst, kNext };
  struct State {
    std::size_t position = 0;
    std::string closers;  // of the open containers
    Expect expect = Expect::kValue;
    bool has_time = false;
    bool has_name = false;
  };
  struct Edit {
    std::size_t begin;
    std::size_t end;
    std::optional<std::string_view> text;  // without it, the range is a string to escape
  };
  struct Guess {
    State before;  // at the opening quote
    std::size_t edits;
    std::size_t closing_quote;
  };

  bool ask_at(std::size_t position, auto&& question) {
    Lookahead lookahead(text_.substr(position));
    const bool answer = question(lookahead);
    met_end_ = met_end_ || lookahead.met_end();
    return answer;
  }

  Status read() {
    const std::size_t start = state_.position;
    bool going = true;
    while (going && (state_.expect != Expect::kNext || !state_.closers.empty())) {
      if (state_.closers.size() + depth_ > kDeepestNesting) return Status::kTooDeep;
      going = skip_spaces() && advance();
    }
    effort_ += state_.position - start;
    furthest_ = std::max(furthest_, state_.position);
    return going ? Status::kComplete : Status::kInvalid;
  }

  bool has(std::size_t position) {
    met_end_ = met_end_ || position >= text_.size();
    return position < text_.size();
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
    if (c == '"') return guessing_ ? guess_string(position + 1) : read_string(Expect::kNext);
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
    if (commas != (needs_comma ? 1 : 0)) {
      edits_.push_back({begin, state_.position, needs_comma ? "," : ""});
    }
    if (closes) {
      state_.closers.pop_back();
      ++state_.position;
      state_.expect = Expect::kNext;
    } else {
      state_.expect = state_.closers.back() == '}' ? Expect::kKey : Expect::kValue;
    }
    return true;
  }

  bool read_key() {
    const std::size_t begin = state_.position;
    if (!read_string(Expect::kColon)) return false;
    if (!guessing_ || state_.closers.size() > 1) return true;
    const std::string_view key = text_.substr(begin, state_.position - begin);
    state_.has_time = state_.has_time || key == "\"ts\"";
    return key != "\"name\"" || !std::exchange(state_.has_name, true);  // a second is in the first
  }

  bool read_string(Expect next) {
    const std::size_t begin = state_.position + 1;
    std::size_t end = begin;
    bool plain = true;
    for (; has(end) && text_[end] != '"'; end += text_[end] == '\\' ? 2U : 1U) {
      plain = plain && text_[end] >= ' ' && text_[end] <= '~' && text_[end] != '\\';
    }
    if (end >= text_.size()) return false;
    const std::string_view inside = text_.substr(begin, end - begin);
    if (!plain && escaped(inside) != inside) edits_.push_back({begin, end, std::nullopt});
    state_.position = end + 1;
    state_.expect = next;
    return true;
  }

  /// Ends the current string at the first quote from `from` on that could close it.
  bool guess_string(std::size_t from) {
    for (std::size_t quote = text_.find('"', from); has(quote); quote = text_.find('"', ++quote)) {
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
      edits_.resize(guess.edits);
      if (guess_string(guess.closing_quote + 1)) return true;
    }
    return false;
  }

  std::string_view text_;
  std::size_t depth_;
  State state_;
  std::vector<Edit> edits_;
  std::vector<Guess> guesses_;
  std::size_t effort_ = 0;
  std::size_t furthest_ = 0;
  bool guessing_ = false;
  bool met_end_ = false;
};

}  // namespace

Scanned scan_value(std::string_view text, Place place, bool more) {
  const bool is_event = place == Place::kEvent;
  Scanner written(text, 0);
  const Status status = written.read_as_written();
  if (status == Status::kTooDeep) return {status};
  const bool followed = status == Status::kComplete && written.ahead([&](Lookahead& l) {
    if (is_event) return l.take(',') || l.take(']') || l.take('{') || l.at_end();
    return l.take(',') ? l.take('"') : l.header_goes_on();
  });
  if (more && written.met_end()) return {Status::kCutOff};
  if (followed) return written.result();

  Scanner guessed(text, 0);
  const Status guess = guessed.read_by_guessing([&](Scanner& scanner) {
    if (is_event && !scanner.has_time()) return false;
    return scanner.ahead(
        [&](Lookahead& l) { return is_event ? l.events_go_on() : l.header_goes_on(); });
  });
  if (more && guessed.met_end()) return {Status::kCutOff};
  if (guess == Status::kComplete) return guessed.result();
  if (status == Status::kComplete) return written.result();
  return {written.met_end() || guessed.met_end() ? Status::kCutOff : Status::kInvalid};
}

bool is_well_formed(std::string_view text, std::size_t depth) {
  Scanner scanner(text, depth);
  return scanner.read_as_written() == Status::kComplete && !scanner.needs_repair() &&
         trim(text.substr(scanner.size())).empty();
}

bool has_valid_escapes(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != kNowhere; at = text.find('\\', at)) {
    const std::size_t size = escape_size(text.substr(at, 12));
    if (size == 0) return false;
    at += size;
  }
  return true;
}

Resumption find_resumption(std::string_view text, bool more) {
  constexpr std::size_t kWindow = 256;
  std::size_t at = 0;
  for (; at + (more ? kWindow : 0) < text.size(); ++at) {
    const char c = text[at];
    if (c != ':' && c != '{' && c != ']') continue;
    Lookahead lookahead(text.substr(at, kWindow));
    if (lookahead.take(':')) {
      if (lookahead.take('{')) at = text.find('{', at);  // arguments, which can look like an event
    } else if (lookahead.take(']')) {
      if (lookahead.footer_begins(text.size() - at < kWindow)) return {at, true};
    } else if (lookahead.event_begins()) {
      return {at, true};
    }
  }
  return {at, false};
}

}  // namespace laptime::json
