// The parts that every diff has, whatever its runs are.
#pragma once

#include "laptime/compare/pair.h"
#include "laptime/report/report.h"

namespace laptime {

/// Returns the keys that open its data. `of_times` is the judgement whose change its lines sum to,
/// if it has any; the members of `a` and `b` describe the two sides.
Object answer_data(const RunPair& pair, const Judgement* of_times, Object a, Object b);

/// Returns the sentences on comparability.
std::vector<std::string> caution_sentences(const RunPair& pair);

/// Says what the hook took for the steps, if it found both runs'.
std::optional<std::string> found_steps_sentence(const RunPair& pair);

}  // namespace laptime
