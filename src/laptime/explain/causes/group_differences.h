// The ways in which the two sides of a group of lines can differ: work, types, back ends, layouts.
#pragma once

#include "laptime/explain/causes/line_group.h"

namespace laptime {

/// Two amounts of work within this of each other cannot account for much change in time.
constexpr double kNearlySameWorkTolerance = 0.1;

/// Returns the work of A and of B in one unit: FLOPs if known, or else elements, or else calls.
std::pair<double, double> amounts_of_work(const LineGroup& group);
/// Returns whether nearly the same work of one operation is cut into a very different number of
/// calls.
bool is_split_differently(const LineGroup& group);
/// Returns whether all the lines are casts, or all are transposes. Such lines only move data.
bool only_moves_data(const LineGroup& group);

/// Returns the lines of A and of B, each named by its type. If either run recorded no inputs, both
/// take their types from their kernels' names.
std::pair<std::vector<Part>, std::vector<Part>> types_of(const LineGroup& group);
bool types_differ(const LineGroup& group);

/// Returns whether each side spends much of a matrix operation in inner operators that the other
/// lacks, as with cuDNN's attention against FlashAttention.
bool back_ends_differ(const LineGroup& group);
/// Returns whether most of a matrix operation's change lies in inner operators that only one side
/// has, such as the one that adds a bias.
bool inner_operators_differ(const LineGroup& group);
bool layouts_differ(const LineGroup& group);

}  // namespace laptime
