// Time by module, in one run and between two.
#pragma once

#include "laptime/model/profile/ledger.h"
#include "laptime/report/report.h"

namespace laptime {

struct ModuleView {
  List data;
  Table table;                          ///< It is not yet cut to size.
  std::optional<std::string> sentence;  ///< On one layer that stands out.
};

ModuleView module_view(const Ledger& ledger);
ModuleView module_view(const Ledger& a, const Ledger& b);

}  // namespace laptime
