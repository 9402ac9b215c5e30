#include "laptime/readers/results/console_labels.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <memory>

#include "laptime/base/text.h"

namespace laptime {
namespace {

struct ConsoleLabel {
  const char* pattern;
  const char* key;  ///< In the tool's JSON. If empty, the label in snake case.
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

/// What follows a label. A spreadsheet may have quoted it, padded it or made it a cell.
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

std::string key_of_label(const std::string& label) {
  static const auto patterns = [] {
    std::vector<std::unique_ptr<RE2>> all;
    for (const ConsoleLabel& known : kConsoleLabels) {
      all.push_back(std::make_unique<RE2>(known.pattern));
    }
    return all;
  }();
  static const RE2 in_milliseconds(R"((mean|median|p\d+) .*)");
  const std::string words = lower_case(label);
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if (*kConsoleLabels[i].key != '\0' && RE2::FullMatch(words, *patterns[i])) {
      return kConsoleLabels[i].key;
    }
  }
  return snake_case(words) + (RE2::FullMatch(words, in_milliseconds) ? "_ms" : "");
}

}  // namespace

std::optional<LabelledLine> labelled_line(const PastedLine& line) {
  static const RE2 form = [] {
    std::vector<std::string> labels;
    for (const ConsoleLabel& known : kConsoleLabels) labels.emplace_back(known.pattern);
    return RE2(fmt::format(R"re((?i)(^|.*?[^a-z])({}) *(?:\(([^)]*)\))?[*" ]*([:;,|\t].*))re",
                           join(labels, "|")));
  }();
  // Without groups a match is many times faster, and most lines of a log have no label.
  if (!RE2::FullMatch(line.text, form)) return std::nullopt;
  std::string before;
  std::string label;
  std::string unit;
  std::string rest;
  RE2::FullMatch(line.text, form, &before, &label, &unit, &rest);
  // After an unknown prefix a label begins with a capital. Otherwise it ends a longer label.
  if (RE2::PartialMatch(before, "[A-Za-z]") && label[0] >= 'a') return std::nullopt;
  LabelledLine found{key_of_label(label), value_after_label(rest), parse_unit(unit), &line};
  if (lower_case(unit) == "retokenized") found.key += "_retokenized";
  if (found.unit && (found.unit->per_device || found.unit->dimension == UnitKind::kOther)) {
    return std::nullopt;
  }
  return found;
}

}  // namespace laptime
