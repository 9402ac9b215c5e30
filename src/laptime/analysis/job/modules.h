// A ledger's time by module, with repeated layers folded into one row.
#pragma once

#include <map>
#include <optional>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Amounts per step, with those of the modules inside it.
struct ModuleTotals {
  double calls = 0;
  Nanos forward{};
  Nanos backward{};
  /// Its time in each layer, by the outermost number in its path. Empty if that has none.
  std::map<std::string, Nanos> by_layer;

  [[nodiscard]] Nanos time() const { return forward + backward; }
};

/// Returns the totals by folded path, such as "Model/Layer.*/MLP".
std::map<std::string, ModuleTotals> module_totals(const Ledger& ledger);

/// One layer that stands out among its equals.
struct OddLayer {
  std::string path;  ///< "Model/Layer.3/MLP"
  Nanos time{};
  Nanos usual{};  ///< Of the other layers; in a diff, of that layer in A.
};

/// Returns the layer that is clearly slower than the others, where those are alike.
std::optional<OddLayer> slow_layer(const std::string& path, const ModuleTotals& module);

/// Returns the layer that has most of a module's change from `a` to `b`, if one of several has.
std::optional<OddLayer> changed_layer(const std::string& path, const ModuleTotals& a,
                                      const ModuleTotals& b);

/// Of the odd layers in nested modules, returns the innermost that has most of the largest excess.
/// An excess below a hundredth of `step` is none.
std::optional<OddLayer> innermost_layer(std::span<const OddLayer> layers, Nanos step);

}  // namespace laptime
