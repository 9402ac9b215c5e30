#include "laptime/commands/diff/kinds.h"

#include <fmt/format.h>

#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/explain/wording/phrases.h"

namespace laptime {
namespace {

/// Returns the rows of runs that were not compared kind against kind.
std::vector<KindChange> kinds_as_they_are(const Judgement& judgement, const StepKinds& kinds_a,
                                          const StepKinds& kinds_b) {
  const std::vector<GroupTimes> a = kinds_a.by_kind();
  const std::vector<GroupTimes> b = kinds_b.by_kind();
  if (a.size() == 1 && b.size() == 1) {
    KindChange only{a[0].kind.name,         a[0].steps,       b[0].steps, to_double(judgement.a),
                    to_double(judgement.b), judgement.verdict};
    if (judgement.interval) {
      only.margin = (to_double(judgement.interval->end) - to_double(judgement.interval->start)) / 2;
    }
    return {only};
  }
  std::vector<KindChange> rows;
  for (const GroupTimes& kind : a) {
    rows.push_back({.name = kind.kind.name, .a_steps = kind.steps, .a = kind.time});
  }
  for (const GroupTimes& kind : b) {
    auto row = std::ranges::find(rows, kind.kind.name, &KindChange::name);
    if (row == rows.end()) row = rows.insert(rows.end(), {kind.kind.name});
    row->b_steps = kind.steps;
    row->b = kind.time;
  }
  return rows;
}

/// What makes the whole run's times doubtful does so for each kind.
Verdict verdict_on(const KindChange& kind, const Judgement& judgement) {
  return judgement.is_of_steps() ? kind.verdict.value() : Verdict::kUnsure;
}

}  // namespace

List kind_changes_data(const Judgement& judgement, const StepKinds& kinds_a,
                       const StepKinds& kinds_b) {
  List rows;
  for (const KindChange& kind :
       judgement.kinds ? judgement.kinds->kinds : kinds_as_they_are(judgement, kinds_a, kinds_b)) {
    Value verdict;
    if (kind.verdict) verdict = name_of(verdict_on(kind, judgement));
    rows.emplace_back(Object{{"name", kind.name},
                             {"a_steps", integer_if_whole(kind.a_steps)},
                             {"b_steps", integer_if_whole(kind.b_steps)},
                             {"a_ns", time_cell(kind.a)},
                             {"b_ns", time_cell(kind.b)},
                             {"verdict", std::move(verdict)},
                             {"margin_ns", time_cell(kind.margin)}});
  }
  return rows;
}

Table kind_changes_table(const Judgement& judgement, std::optional<std::size_t> top) {
  constexpr std::size_t kDefaultKinds = 5;
  Table table{"By kind of step",
              {{"change", Unit::kChange},
               {"A", Unit::kTime},
               {"B", Unit::kTime},
               {"steps", Unit::kNumber},
               {"verdict"},
               {"kind"}}};
  if (!judgement.kinds || (judgement.kinds->kinds.size() < 2 && !judgement.kinds->serves)) {
    return table;
  }
  std::vector<KindChange> kinds = judgement.kinds->kinds;
  // Where there are too many to show, each family comes first, as a whole.
  if (kinds.size() > top.value_or(kDefaultKinds) + 1) {
    std::ranges::stable_sort(kinds, std::greater(), &KindChange::share);
    for (const KindChange& family : judgement.kinds->families) {
      if (std::ranges::count(kinds, family.name, &KindChange::name) == 0) {
        kinds.insert(kinds.begin(), family);
      }
    }
  }
  for (const KindChange& kind : kinds) {
    Value change;
    std::string verdict = "other sizes";
    if (kind.verdict) {
      change = to_nanos(kind.b.value()) - to_nanos(kind.a.value());
      verdict = name_of(verdict_on(kind, judgement));
    } else if (!kind.a || !kind.b) {
      verdict = kind.a ? "only in A" : "only in B";
    }
    table.rows.push_back({change, time_cell(kind.a), time_cell(kind.b),
                          count_change_text(kind.a_steps, kind.b_steps), verdict, kind.name});
  }
  keep_top(table, top.value_or(kDefaultKinds), {});
  return table;
}

std::vector<std::string> kind_sentences(const Judgement& judgement) {
  std::vector<std::string> sentences;
  if (!judgement.kinds) return sentences;
  if (judgement.lacks_like_steps) {
    sentences.emplace_back(
        "Too few of their steps are alike, so their speeds cannot be compared; give both the same "
        "load.");
  }
  if (!like_for_like_words(judgement).empty()) {
    sentences.push_back("With the steps that each happened to run, the mean is " +
                        time_change_text(judgement.mean_a(), judgement.mean_b()) + ".");
  }
  const Nanos waited_a = to_nanos(judgement.kinds->a.without_requests);
  const Nanos waited_b = to_nanos(judgement.kinds->b.without_requests);
  if (waited_a + waited_b > 0ns) {
    sentences.push_back(
        "Time with no request is in no step: " + time_change_text(waited_a, waited_b) + ".");
  }
  for (const KindChange& kind : judgement.kinds->kinds) {
    if (!kind.verdict || std::abs(kind.ignored_idle) < kDefaultThreshold * kind.a.value()) continue;
    sentences.push_back("Idle time is not compared in " + kind.name +
                        ", where a run has only its first step.");
  }
  return sentences;
}

}  // namespace laptime
