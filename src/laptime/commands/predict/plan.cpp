#include "laptime/commands/predict/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/commands/views/common.h"

namespace laptime {

std::string sweep_plan(std::span<const Prediction> ranked, std::vector<std::string> command) {
  constexpr std::size_t kLayouts = 4;
  std::string text =
      "# The layouts that `laptime predict` ranked best, with their predicted steps:\n";
  std::vector<Layout> layouts;
  for (const Prediction& one : ranked.first(std::min(ranked.size(), kLayouts))) {
    if (one.fits == false && !layouts.empty()) break;
    layouts.push_back(one.layout.value());
    text += fmt::format("#   {}: {}\n", layouts.back().text(), estimate_text(one.step));
  }
  if (command.empty()) {
    text +=
        "# Put your own command here. Each degree that it has no {name} for is added as an "
        "option.\n";
    command = {"torchrun", "--nproc-per-node", "{devices}", "train.py"};
  }
  // JSON is YAML too, and keeps each word as it is.
  text += fmt::format("command: {}\nmatrix:\n  args:\n", trim(compact_json_text(command)));

  std::vector<std::vector<std::string>> conditions(layouts.size());
  for (const ParallelAxis axis : kParallelAxes) {
    std::set<int> degrees;
    for (const Layout& layout : layouts) degrees.insert(layout[axis]);
    const bool is_named = std::ranges::any_of(command, [&](const std::string& word) {
      return contains(word, fmt::format("{{{}}}", name_of(axis)));
    });
    if (degrees == std::set{1} && axis != ParallelAxis::kData && !is_named) continue;
    text += fmt::format("    --{}: [{}]\n", name_of(axis), fmt::join(degrees, ", "));
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      conditions[i].push_back(fmt::format("{} == {}", name_of(axis), layouts[i][axis]));
    }
  }
  std::vector<std::string> wanted;
  for (const auto& of_layout : conditions) wanted.push_back("(" + join(of_layout, " and ") + ")");
  return text + fmt::format("devices: {}\nexclude:\n  - not ({})\n", layouts.front().devices(),
                            join(wanted, " or "));
}

}  // namespace laptime
