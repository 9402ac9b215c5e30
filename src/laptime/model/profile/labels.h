// Labels of ledger lines and ranks, for people to read.
#pragma once

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Returns "8192x8960x1536" for a GEMM, whose batch is shown only above 1; "64 MiB" for a copy.
std::string shapes_label(const Signature& signature);

/// Returns a label such as "addmm 8192x8960x1536 bf16".
std::string label(const Signature& signature);

/// Returns a label such as "rank 2" or "ranks 0-3 and 8".
std::string ranks_label(const std::vector<int>& ranks);

/// Returns a label such as "denoise/block".
std::string scope_label(const Scope& scope);

}  // namespace laptime
