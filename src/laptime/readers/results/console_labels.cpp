#include "laptime/readers/results/console_labels.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <deque>

#include "laptime/base/text.h"
#include "laptime/readers/results/cells.h"

namespace laptime {
namespace {

struct ConsoleLabel {
  const char* pattern;
  const char* key;  ///< In the tool's JSON. If it is empty, that is the label in snake case.
};

constexpr auto kConsoleLabels = std::to_array<ConsoleLabel>({
    {"successful requests", "completed"},
    {"failed requests", "failed"},
    {"max(?:imum)? req(?:ue|eue)st concurrency", "max_concurrency"},
    {"(?:traffic )?request rate(?: configured)?", "request_rate"},
    {"burstiness factor", "burstiness"},
    {"backend|model|dataset|task", ""},
    {"benchmark duration", "duration"},
    {"total input tokens", ""},
    {"total generated tokens", "total_output_tokens"},
    {"request throughput|request goodput|total token throughput", ""},
    {"output token throughput", "output_throughput"},
    {"input token throughput", "input_throughput"},
    {"peak output token throughput", "max_output_tokens_per_s"},
    {R"((?:mean|median|p\d+) (?:ttft|tpot|itl|e2el|e2e latency))", ""},
    {R"(latency (?:mean|median|p\d+))", ""},
    {"accept(?:ance)? length", "accept_length"},
    {"total video frames generated", "total_video_frames"},
    {"total video duration generated", "total_video_duration_s"},
    {"total audio duration generated", "total_audio_duration_s"},
    {"total images generated", "total_images"},
    {"average pixels per image", ""},
});

/// Returns the value in the text after a label, without any remark. A spreadsheet may have quoted
/// it, padded it or made it a cell.
std::string value_after_label(std::string_view rest) {
  static const RE2 remark(R"(\s+(\(.*|#.*|<.*|//.*|←.*)$)");
  consume(rest, ":");
  rest.remove_prefix(std::min(rest.find_first_not_of("*\" "), rest.size()));
  std::string value(rest);
  if (!rest.empty() && contains(";,|\t", rest.substr(0, 1))) {
    std::vector<std::string> cells = cells_of(rest, rest[0]);
    std::erase(cells, "");
    value = join(cells, " | ");
  }
  value.erase(value.find_last_not_of("*\";,|\t ") + 1);
  RE2::Replace(&value, remark, "");
  return std::string(trim(value));
}

/// An RE2 cannot move, so they are kept in a deque.
std::deque<RE2> compile_label_patterns() {
  std::deque<RE2> patterns;
  for (const ConsoleLabel& known : kConsoleLabels) patterns.emplace_back(known.pattern);
  return patterns;
}

std::string key_of_label(const std::string& label) {
  static const std::deque<RE2> patterns = compile_label_patterns();
  static const RE2 in_milliseconds(R"((mean|median|p\d+) .*)");
  const std::string words = lower_case(label);
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    const std::string_view key = kConsoleLabels.at(i).key;
    if (!key.empty() && RE2::FullMatch(words, patterns[i])) return std::string(key);
  }
  if (RE2::FullMatch(words, in_milliseconds)) return snake_case(words) + "_ms";
  return snake_case(words);
}

/// The pattern's groups are any text before the label, the label, its unit, and the rest.
std::string labelled_line_pattern() {
  std::vector<std::string> labels;
  for (const ConsoleLabel& known : kConsoleLabels) labels.emplace_back(known.pattern);
  return fmt::format(R"re((?i)(^|.*?[^a-z])({}) *(?:\(([^)]*)\))?[*" ]*([:;,|\t].*))re",
                     join(labels, "|"));
}

}  // namespace

std::optional<LabelledLine> labelled_line(const PastedLine& line) {
  static const RE2 form(labelled_line_pattern());
  static const RE2 letter("[A-Za-z]");
  // Without groups a match is many times faster, and most lines of a log have no label.
  if (!RE2::FullMatch(line.text, form)) return std::nullopt;
  std::string before;
  std::string label;
  std::string unit;
  std::string rest;
  RE2::FullMatch(line.text, form, &before, &label, &unit, &rest);
  // After an unknown prefix a label begins with a capital. Otherwise it ends a longer label.
  if (RE2::PartialMatch(before, letter) && label[0] >= 'a') return std::nullopt;
  LabelledLine found{key_of_label(label), value_after_label(rest), parse_unit(unit), &line};
  if (lower_case(unit) == "retokenized") found.key += "_retokenized";
  // A figure for each device or for each user is not the one that the key stands for.
  if (found.unit && (found.unit->per_device || found.unit->dimension == UnitKind::kOther)) {
    return std::nullopt;
  }
  return found;
}

}  // namespace laptime
