#include "laptime/readers/logs/line.h"

#include <re2/re2.h>

#include <utility>

#include "laptime/base/text.h"

namespace laptime::logs {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} << 10U;
// A file without newlines must not fill the memory. No trainer's line comes near this length.
constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20U;
constexpr const char* kNonBreakingSpace = "\xC2\xA0";

/// A quick test that spares most lines the regular expression of strip_colours().
bool may_have_colours(std::string_view text) {
  for (std::size_t at = text.find('['); at != std::string_view::npos; at = text.find('[', at + 1)) {
    const std::size_t end = text.find_first_not_of("0123456789;", at + 1);
    const bool follows_escape = at > 0 && text[at - 1] == '\x1b';
    const bool looks_like_code = end > at + 1 && end < text.size() && text[end] == 'm';
    if (follows_escape || looks_like_code) return true;
  }
  return false;
}

/// Takes text in chunks, which may end in the middle of a line.
class LineSplitter {
 public:
  explicit LineSplitter(const std::function<void(const LogLine&)>& visit) : visit_(visit) {}

  void add(std::string_view text) {
    for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
      end_line(text.substr(0, end));
      ++line_number_;
      text.remove_prefix(end + 1);
    }
    // A progress bar can go on for ever without a newline.
    if (const std::size_t end = text.rfind('\r'); end != std::string_view::npos) {
      end_line(text.substr(0, end));
      text.remove_prefix(end + 1);
    }
    append_to_pending(text);
  }

  void finish() { emit(pending_, /*unterminated=*/true); }

 private:
  void append_to_pending(std::string_view text) {
    pending_ += text.substr(0, kMaxLineBytes - pending_.size());
  }

  void end_line(std::string_view last_part) {
    if (pending_.empty()) {
      emit(last_part, /*unterminated=*/false);
      return;
    }
    append_to_pending(last_part);
    emit(std::exchange(pending_, {}), /*unterminated=*/false);
  }

  /// Visits each part of `text` between carriage returns.
  void emit(std::string_view text, bool unterminated) {
    while (!text.empty()) {
      const std::size_t end = std::min(text.find('\r'), text.size());
      LogLine line{text.substr(0, end), line_number_, unterminated && end == text.size()};
      if (may_have_colours(line.text) || contains(line.text, kNonBreakingSpace)) {
        stripped_ = line.text;
        strip_colours(stripped_);
        line.text = stripped_;
      }
      visit_(line);
      text.remove_prefix(std::min(end + 1, text.size()));
    }
  }

  const std::function<void(const LogLine&)>& visit_;
  std::string pending_;   // the start of a line that began in an earlier chunk
  std::string stripped_;  // holds the current line, if it had colours
  std::size_t line_number_ = 1;
};

}  // namespace

void strip_colours(std::string& text) {
  static const RE2 code(
      R"((?:\x1b|\\u001[bB]|\\x1[bB]|\\033|#033|\^\[)?\[[0-9;]*m|\x1b\[[0-9;?]*[A-Za-z])",
      RE2::Latin1);
  static const RE2 non_breaking_space(kNonBreakingSpace, RE2::Latin1);
  RE2::GlobalReplace(&text, code, "");
  RE2::GlobalReplace(&text, non_breaking_space, " ");
}

void for_each_line(Source& source, const std::function<void(const LogLine&)>& visit) {
  LineSplitter splitter(visit);
  std::string chunk(kChunkBytes, '\0');
  for (std::size_t count = kChunkBytes; count == kChunkBytes;) {
    count = source.read(chunk);
    splitter.add({chunk.data(), count});
  }
  splitter.finish();
}

}  // namespace laptime::logs
