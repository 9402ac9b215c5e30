// The ways in which two runs were not set up alike.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/model/difference.h"

namespace laptime {

/// Warnings come first. What a trace does not record is unknown, and is not reported.
std::vector<Difference> comparability(const Job& a, const Job& b, const SideNames& names = {});

/// If the verdict is unsure for the steps that were left out.
std::optional<Difference> left_out_difference(const Judgement& judgement, const SideNames& names);

/// Each ratio is B's step over A's. Nothing if they agree.
std::optional<Difference> trace_against_log(double traced_ratio, double logged_ratio,
                                            const SideNames& names);

}  // namespace laptime
