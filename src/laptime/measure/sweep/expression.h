// Evaluates arithmetic and conditions over a point's values, such as "ulysses * ring > 8".
#pragma once

#include "laptime/model/machine/variables.h"

namespace laptime {

/// Parses true, yes and on, and false, no and off, in upper or lower case.
std::optional<bool> parse_boolean(std::string_view word);

/// Returns an option's name without its leading dashes.
std::string strip_dashes(std::string_view name);

/// An expression may have + - * / % and brackets, comparisons, `and`, `or` and `not`. True is 1.
/// The axis "--tensor-parallel" is written tensor_parallel. Throws for anything else.
double evaluate(std::string_view expression, const VariableChanges& values);

}  // namespace laptime
