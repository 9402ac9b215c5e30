#include "laptime/ingest/result_files.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/ingest/logs.h"
#include "laptime/ingest/streams.h"

namespace laptime {
namespace {

// Console output may follow a server's whole log. JSON shows its keys much sooner.
constexpr std::size_t kMaxTextBytesExamined = std::size_t{64} << 20U;
constexpr std::size_t kMaxJsonBytesExamined = std::size_t{1} << 20U;
// A table's header and its first figures are within this.
constexpr std::size_t kMaxTableBytesExamined = 4096;
// This keeps a message to one line.
constexpr std::size_t kMaxFormatsListed = 4;

/// Reads the beginning of a stream ahead, so that it can be searched, and then gives the whole
/// stream to a reader.
class ExaminedSource final : public Source {
 public:
  explicit ExaminedSource(PeekedSource& rest) : rest_(rest) { examine(); }
  explicit ExaminedSource(std::unique_ptr<PeekedSource> rest)
      : owned_(std::move(rest)), rest_(*owned_) {
    examine();
  }

  /// Returns the beginning in UTF-8; empty if the stream is not text.
  [[nodiscard]] std::string_view text() const {
    if (is_utf16(bytes_)) return decoded_;
    return bytes_;
  }

  std::size_t read(std::span<char> buffer) override {
    const std::size_t count = bytes_.copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    return count + rest_.read(buffer.subspan(count));
  }
  [[nodiscard]] Warnings warnings() const override { return rest_.warnings(); }

 private:
  void examine() {
    const std::string_view head = rest_.head();
    if (!is_utf16(head) && contains(head, std::string_view("\0", 1))) return;
    const std::size_t limit = begins_as_json(head) ? kMaxJsonBytesExamined : kMaxTextBytesExamined;
    std::string chunk(std::size_t{1} << 16U, '\0');
    for (std::size_t count = 1; count > 0 && bytes_.size() < limit;) {
      count = rest_.read(chunk);
      bytes_.append(chunk, 0, count);
    }
    if (is_utf16(bytes_)) decoded_ = from_utf16(bytes_);
  }

  std::unique_ptr<PeekedSource> owned_;
  PeekedSource& rest_;
  std::string bytes_;
  std::string decoded_;
  std::size_t position_ = 0;
};

/// Manuals and scripts beside a run quote benchmarks' output, and are not its results.
bool is_manual_or_script(const std::string& name) {
  static const RE2 pattern(R"((?i)(^|/)readme[^/]*$|\.(py|sh|ipynb|html|js|ya?ml)$)");
  return RE2::PartialMatch(name, pattern);
}

/// Returns whether to parse a file, given its beginning, its name, and whether the user named it.
using ResultFilter =
    std::function<bool(std::string_view head, const std::string& name, bool named)>;
using ResultParser = std::function<std::vector<Run>(const std::string& text, Warnings& warnings)>;

/// Appends one file's runs to `results`. If the file cannot be parsed and the user did not name it,
/// that is only a warning.
void read_results(Source& source, const std::string& name, bool named, const ResultParser& read,
                  std::vector<Run>& results, Warnings& warnings) {
  Warnings own;
  try {
    for (Run& result : read(read_text_file(source), own)) {
      result.source = name;
      results.push_back(std::move(result));
    }
  } catch (const Error& error) {
    if (named) throw Error(name + ": " + error.what());
    own = {{"file-skipped", error.what()}};
  }
  for (const auto& [code, message] : own) {
    warnings.push_back({code, std::string(name).append(": ").append(message)});
  }
}

/// Applies `accepts` to a pipe. The pipe stays open, with all its bytes, for the next reader.
bool accepts_pipe(const Input& input, const ResultFilter& accepts) {
  if (!*input.opened) return false;
  auto examined = std::make_unique<ExaminedSource>(std::move(*input.opened));
  const bool is_accepted = accepts(examined->text(), display_name(input.path), true);
  *input.opened = std::make_unique<PeekedSource>(std::move(examined));
  return is_accepted;
}

std::vector<Run> read_matching_files(const Listing& inputs, const ResultFilter& accepts,
                                     const ResultParser& read, Warnings& warnings) {
  std::vector<Run> results;
  for (const Input& input : inputs.files) {
    const std::string own_name = display_name(input.path);
    if (input.opened && !accepts_pipe(input, accepts)) continue;
    bool has_results = false;
    const auto visit = [&](const std::string& name, const StreamOpener& open) {
      const bool named = input.named && name == own_name;
      PeekedSource& source = open();
      if (name != own_name && name.ends_with(kRecordFile) &&
          contains(source.head(), "laptime_run_record")) {
        has_results = true;
        throw Error(own_name + ": holds run records, which are read only from folders; unpack it");
      }
      if (!named && is_manual_or_script(name)) return;
      ExaminedSource examined(source);
      if (!accepts(examined.text(), name, named)) return;
      has_results = true;
      read_results(examined, name, named, read, results, warnings);
    };
    try {
      const Warnings damage = for_each_stream(input, input.named, {}, visit);
      if (has_results) add_new_warnings(warnings, damage);
    } catch (const Error&) {
      if (has_results) throw;  // otherwise the reader of traces or of logs says what is wrong
    }
  }
  return results;
}

}  // namespace

std::vector<Run> read_result_files(const Listing& inputs, Warnings& warnings,
                                   const TableOptions& options) {
  const ResultFilter accepts = [](std::string_view text, const std::string&, bool named) {
    return is_result_file(text) || (named && why_not_read(text));
  };
  return read_matching_files(
      inputs, accepts,
      [&](const std::string& text, Warnings& own) { return read_result_file(text, own, options); },
      warnings);
}

void refuse_results(const std::string& path) {
  std::error_code unknown;
  if (path == "-" || std::filesystem::is_other(path, unknown)) return;  // a pipe has been read
  Listing inputs = list_inputs(path);
  if (holds_traces(inputs) == Traced::kYes) return;
  Warnings ignored;
  std::vector<std::string> formats;
  for (const Run& result : read_result_files(inputs, ignored)) {
    if (std::ranges::count(formats, result.format) == 0) formats.push_back(result.format);
  }
  if (formats.empty()) return;
  throw Error(fmt::format(
      "{}: holds a benchmark's results ({}), and no trace or steps; `laptime compare` reads them",
      display_name(path), list_in_words(formats, kMaxFormatsListed)));
}

std::vector<Run> read_table_files(const Listing& inputs, const TableOptions& options,
                                  Warnings& warnings) {
  const ResultFilter accepts = [](std::string_view text, const std::string& name, bool named) {
    const std::string_view head = text.substr(0, kMaxTableBytesExamined);
    const bool by_ending =
        contains_any(lower_case(std::filesystem::path(name).filename().string()), {".csv", ".tsv"});
    // One sign of a table is enough for a file that the user named. Any other needs both.
    const bool is_accepted = (by_ending && named) || ((by_ending || named) && is_table(head));
    return is_accepted && !is_result_file(text) && !why_not_read(text);
  };
  return read_matching_files(
      inputs, accepts,
      [&](const std::string& text, Warnings& own) { return read_table(text, options, own); },
      warnings);
}

}  // namespace laptime
