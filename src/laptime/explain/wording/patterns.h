// The words for each pattern: its kind of cause, its summary and its advice.
#pragma once

#include <map>

#include "laptime/explain/hypothesis.h"
#include "laptime/explain/wording/advice.h"

namespace laptime {

/// The texts that stand for the names in braces in a summary or a tip.
using Words = std::map<std::string, std::string>;

struct Wording {
  Pattern pattern;
  CauseKind kind;
  const char* in_diff;  ///< Null if only a single run has the pattern.
  const char* in_run;   ///< Null if only a diff has it.
  Tip tip;              ///< Unless the evidence suggests a more particular one.
};

const Wording& wording_of(Pattern pattern);

std::string fill_in(std::string_view text, const Words& words);

}  // namespace laptime
