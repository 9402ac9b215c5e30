// The formats of `laptime export`, described in docs/export.md.
#pragma once

#include "laptime/commands/export/excerpt.h"
#include "laptime/model/trace/kernel_table.h"

namespace laptime {

/// Chrome's JSON, which Perfetto opens. `zero` is the clock reading that times count from.
std::unique_ptr<Exporter> chrome_exporter(const std::string& path, Nanos zero, bool compress);

std::unique_ptr<Exporter> sqlite_exporter(const std::string& path, Nanos zero,
                                          const KernelTable& kernels, const StepOptions& options);

}  // namespace laptime
