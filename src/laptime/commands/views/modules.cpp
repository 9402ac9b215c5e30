#include "laptime/commands/views/modules.h"

#include <fmt/format.h>

#include "laptime/analysis/job/modules.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/model/profile/module_path.h"

namespace laptime {
namespace {

/// Returns as much of the end of a path as fits in a table's last column.
std::string brief_module(const std::string& path) {
  constexpr std::size_t kWidth = 48;
  std::string label = module_label(path);
  while (label.size() > kWidth && contains(label, "/")) label.erase(0, label.find('/') + 1);
  return label;
}

Value layer_data(const std::optional<OddLayer>& layer, const char* usual_key, const char* key) {
  if (!layer) return {};
  return Object{{"name", module_label(layer->path)}, {key, layer->time}, {usual_key, layer->usual}};
}

}  // namespace

ModuleView module_view(const Ledger& ledger) {
  ModuleView view{.table = {"By module",
                            {{"per step", Unit::kTime},
                             {"share", Unit::kPercent},
                             {"forward", Unit::kTime},
                             {"backward", Unit::kTime},
                             {"calls", Unit::kNumber},
                             {"module"}}}};
  const std::map<std::string, ModuleTotals> totals = module_totals(ledger);
  std::vector<std::pair<std::string, ModuleTotals>> modules(totals.begin(), totals.end());
  std::ranges::stable_sort(modules, std::greater(),
                           [](const auto& module) { return module.second.time(); });
  const bool trains =
      std::ranges::any_of(modules, [](const auto& module) { return module.second.backward > 0ns; });
  std::vector<OddLayer> odd;
  for (const auto& [path, module] : modules) {
    const std::optional<OddLayer> slow = slow_layer(path, module);
    if (slow) odd.push_back(*slow);
    view.table.rows.push_back({module.time(), share(module.time(), ledger.step),
                               value_if(trains, module.forward), value_if(trains, module.backward),
                               value_if(module.calls > 0, module.calls), brief_module(path)});
    view.data.emplace_back(
        Object{{"name", module_label(path)},
               {"calls", value_if(module.calls > 0, integer_if_whole(module.calls))},
               {"ns", module.time()},
               {"forward_ns", module.forward},
               {"backward_ns", module.backward},
               {"layers", value_if(!module.by_layer.empty(), module.by_layer.size())},
               {"slow_layer", layer_data(slow, "usual_ns", "ns")}});
  }
  if (!modules.empty()) drop_empty_columns(view.table);
  std::ranges::sort(odd, {}, &OddLayer::path);
  if (const std::optional<OddLayer> layer = innermost_layer(odd, ledger.step)) {
    view.sentence =
        fmt::format("One layer stands out: {} takes {}, and its equals {}.",
                    brief_module(layer->path), format_time(layer->time), format_time(layer->usual));
  }
  return view;
}

ModuleView module_view(const Ledger& a, const Ledger& b) {
  ModuleView view{
      .table = {"By module",
                {{"change", Unit::kChange}, {"A", Unit::kTime}, {"B", Unit::kTime}, {"module"}}}};
  // A run without modules has an unknown time in them, and not none.
  if (a.modules.empty() || b.modules.empty()) return view;
  std::map<std::string, std::pair<ModuleTotals, ModuleTotals>> both;
  for (auto& [path, module] : module_totals(a)) both[path].first = std::move(module);
  for (auto& [path, module] : module_totals(b)) both[path].second = std::move(module);
  std::vector<std::pair<std::string, std::pair<ModuleTotals, ModuleTotals>>> modules(both.begin(),
                                                                                     both.end());
  std::ranges::stable_sort(modules, std::greater(), [](const auto& module) {
    return abs(module.second.second.time() - module.second.first.time());
  });
  std::vector<OddLayer> odd;
  for (const auto& [path, sides] : modules) {
    const auto& [in_a, in_b] = sides;
    const Nanos change = in_b.time() - in_a.time();
    const std::optional<OddLayer> changed = changed_layer(path, in_a, in_b);
    if (changed) odd.push_back(*changed);
    if (change != 0ns) {
      view.table.rows.push_back({change, in_a.time(), in_b.time(), brief_module(path)});
    }
    view.data.emplace_back(Object{{"name", module_label(path)},
                                  {"a_ns", in_a.time()},
                                  {"b_ns", in_b.time()},
                                  {"delta_ns", change},
                                  {"forward_delta_ns", in_b.forward - in_a.forward},
                                  {"backward_delta_ns", in_b.backward - in_a.backward},
                                  {"changed_layer", layer_data(changed, "a_ns", "b_ns")}});
  }
  std::ranges::sort(odd, {}, &OddLayer::path);
  if (const std::optional<OddLayer> layer = innermost_layer(odd, std::min(a.step, b.step))) {
    view.sentence = fmt::format("One layer moved alone: {}, {}.", brief_module(layer->path),
                                time_change_text(layer->usual, layer->time));
  }
  return view;
}

}  // namespace laptime
