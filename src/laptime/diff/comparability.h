// The ways in which two runs were not set up alike.
#pragma once

#include "laptime/diff/verdict.h"

namespace laptime {

enum class Severity : std::uint8_t {
  kInfo,      ///< It may be the very thing being compared.
  kWarning,   ///< It distorts the comparison.
  kBlocking,  ///< The work is not the same, so no ratio is given.
};

template <>
inline constexpr std::array kNames<Severity>{"info", "warning", "blocking"};

struct Difference {
  std::string field;
  Severity severity;
  std::string message;
};

/// Warnings come first. What a trace does not record is unknown, and is not reported.
std::vector<Difference> comparability(const Job& a, const Job& b, const SideNames& names = {});

/// If the verdict is unsure for the steps that were left out.
std::optional<Difference> left_out_difference(const Judgement& judgement, const SideNames& names);

/// Each ratio is B's step over A's. Nothing if they agree.
std::optional<Difference> trace_against_log(double traced_ratio, double logged_ratio,
                                            const SideNames& names);

}  // namespace laptime
