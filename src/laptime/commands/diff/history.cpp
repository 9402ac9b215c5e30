#include "laptime/commands/diff/history.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {

void add_baseline(const Baseline& baseline, Report& report) {
  std::string text = "A is " + printable(baseline.names[0]);
  if (baseline.names.size() > 1) {
    text = fmt::format("A is the mean of {}, up to {}", count_of(baseline.names.size(), "run"),
                       printable(baseline.names[0]));
  }
  text += ": the present level of a history of " + count_of(baseline.runs, "run");
  if (!baseline.series.empty()) text += " (" + printable(baseline.series) + ")";
  if (baseline.noise) {
    text += fmt::format(", whose noise is {} between runs.", format_percent(*baseline.noise));
  } else {
    text += ", which are too few to show the noise between runs.";
  }
  report.blocks.insert(report.blocks.begin() + 1, Paragraph{{text}});
  report.data.push_back({"history", Object{{"series", null_if_empty(baseline.series)},
                                           {"runs", baseline.runs},
                                           {"baseline", baseline.names},
                                           {"noise", baseline.noise},
                                           {"earlier_losses", baseline.earlier_losses}}});
}

}  // namespace laptime
