#include "laptime/readers/logs/bar_drawing.h"

#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/prefixes.h"

namespace laptime::logs {
namespace {

/// Returns a bar's description in lower case, or an empty string. tqdm ends it with a colon. A
/// launcher's "[rank0]" is no part of it, nor is anything in braces, but "[Train]" is.
std::string description_of(std::string_view prefix) {
  static const RE2 in_braces(R"(\{[^}]*\})", RE2::Latin1);
  std::string text = lower_case(trim(prefix));
  if (!text.ends_with(':')) return "";
  erase_unmistakable_prefixes(text);
  RE2::GlobalReplace(&text, in_braces, "");
  return text;
}

/// Returns the description without its figures. A lone letter belongs to a figure, as in "1e-4" or
/// a timestamp.
std::string words_of(const std::string& description) {
  static const RE2 pattern("([a-z]{2,})", RE2::Latin1);
  std::vector<std::string> words;
  re2::StringPiece rest(description);
  for (std::string word; RE2::FindAndConsume(&rest, pattern, &word);) {
    if (word != "nan" && word != "inf") words.push_back(word);
  }
  return join(words, " ");
}

std::optional<std::int64_t> epoch_in(const std::string& description) {
  static const RE2 pattern(R"((?:^|[^a-z])epoch\W{0,3}(\d{1,9}))", RE2::Latin1);
  std::int64_t epoch = 0;
  if (!RE2::PartialMatch(description, pattern, &epoch)) return std::nullopt;
  return epoch;
}

/// Returns the unit of the bar's rate, such as "it". It is empty if the bar shows none.
std::string unit_of(const BarDrawing& bar) {
  static const RE2 pattern(R"(^, *[\d.?]+ ?(?:s/)?([A-Za-z]+))", RE2::Latin1);
  std::string unit;
  RE2::PartialMatch(bar.postfix, pattern, &unit);
  return lower_case(unit);
}

bool is_other_work(const BarDrawing& bar) {
  static const RE2 work(
      R"(\b(val|valid|eval|test|dev)\b|validat|evaluat|testing|sanity|predict|infer|generat|)"
      R"(sampling|denois|load|fetch|\bmap\b|filter|tokeniz|process|saving|writing|captur|warm|)"
      R"(\btrain(ing)? (data|dataset|set|split|features|files|images|examples)\b)",
      RE2::Latin1);
  static const RE2 epochs(R"(\bepochs?$)", RE2::Latin1);
  static const RE2 step_unit("|it|iters?|steps?|batch(es)?|ba", RE2::Latin1);
  if (RE2::PartialMatch(bar.name, work)) return true;
  if (!RE2::FullMatch(unit_of(bar), step_unit)) return true;
  // "Epoch 3" names a loop over steps, and "Epochs" a loop over epochs.
  return !bar.epoch && RE2::PartialMatch(bar.name, epochs);
}

/// Tells whether the description names training. "train" and "steps" count only as its first word:
/// later, the one may name the data, and the other may be steps of anything.
bool says_training(const BarDrawing& bar) {
  static const RE2 training(R"(^(train|(global )?steps?)\b|\b((pre)?training|fine ?tun(e|ing))\b)",
                            RE2::Latin1);
  static const RE2 activity(R"(^([a-z]{3,}ing)\b)", RE2::Latin1);
  static const RE2 of_training("(pre)?training|(fine)?tuning|running|fitting", RE2::Latin1);
  std::string verb;
  if (RE2::PartialMatch(bar.name, activity, &verb) && !RE2::FullMatch(verb, of_training)) {
    return false;
  }
  return bar.epoch || RE2::PartialMatch(bar.name, training);
}

}  // namespace

std::vector<BarDrawing> bars_in(std::string_view line) {
  static const RE2 pattern(
      R"((.*?)\d{1,3}%\|[^|]*\| *(\d{1,12})/(\d{1,12}) \[([\d:]+)<[\d:?]*([^\]]*)\]?)",
      RE2::Latin1);
  std::vector<BarDrawing> bars;
  if (!contains(line, "%|")) return bars;
  re2::StringPiece rest(line.data(), line.size());
  BarDrawing bar;
  std::string elapsed;
  while (
      RE2::Consume(&rest, pattern, &bar.prefix, &bar.count, &bar.total, &elapsed, &bar.postfix)) {
    const std::optional<double> seconds = parse_elapsed(elapsed);
    if (!seconds) continue;
    bar.seconds = *seconds;
    const std::string description = description_of(bar.prefix);
    bar.name = words_of(description);
    bar.epoch = epoch_in(description);
    bars.push_back(bar);
  }
  return bars;
}

BarKind classify_bar(const BarDrawing& bar) {
  static const RE2 loss(
      R"((?i), *((train|training|step|batch|avg|mean|running|total)[_/ ])?loss *[=:])",
      RE2::Latin1);
  static const RE2 learning_rate(R"((?i), *(lr|learning_rate) *[=:])", RE2::Latin1);
  static const RE2 plain_loop("((batch|batches|it|iter|iters|iterations?|progress) ?)*",
                              RE2::Latin1);
  if (is_other_work(bar)) return BarKind::kOtherWork;
  if (says_training(bar)) return BarKind::kTraining;
  if (!RE2::PartialMatch(bar.postfix, loss)) return BarKind::kUnknown;
  if (RE2::PartialMatch(bar.postfix, learning_rate)) return BarKind::kTraining;
  if (RE2::FullMatch(bar.name, plain_loop)) return BarKind::kLoopWithLoss;
  return BarKind::kUnknown;
}

bool names_its_steps(const BarDrawing& bar) {
  static const RE2 steps(R"(\b(steps?|batch|batches|iters?|iterations?)\b)", RE2::Latin1);
  return RE2::PartialMatch(bar.name, steps) || RE2::PartialMatch(unit_of(bar), steps);
}

}  // namespace laptime::logs
