// Arithmetic and conditions over a point's values: "ulysses * ring > 8".
#pragma once

#include "laptime/model/machine/variables.h"

namespace laptime {

/// For true, yes and on, and for false, no and off, in any case.
std::optional<bool> truth_of(std::string_view word);

/// It has + - * / % and brackets, comparisons, `and`, `or` and `not`. True is 1. In a name, "_"
/// stands for "-", and an option's dashes are left out. Throws for anything else.
double evaluate(std::string_view expression, const VariableChanges& values);

}  // namespace laptime
