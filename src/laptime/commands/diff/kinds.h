// What a diff says of each kind of step.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/report/report.h"

namespace laptime {

/// `judgement` is of the runs' `kinds_a` and `kinds_b`.
List kind_changes_data(const Judgement& judgement, const StepKinds& kinds_a,
                       const StepKinds& kinds_b);

/// It is empty unless the runs were compared kind against kind, and there are several.
Table kind_changes_table(const Judgement& judgement, std::optional<std::size_t> top);

/// Says how the verdict's times differ from the mean steps, and what time is not compared.
std::vector<std::string> kind_sentences(const Judgement& judgement);

}  // namespace laptime
