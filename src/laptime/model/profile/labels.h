// Lines in words, for people.
#pragma once

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// "8192x8960x1536" for a GEMM, whose batch is shown only above 1; "64 MiB" for a copy.
std::string shapes_label(const Signature& signature);

/// "addmm 8192x8960x1536 bf16"
std::string label(const Signature& signature);

/// "rank 2", "ranks 0-3 and 8"
std::string ranks_label(const std::vector<int>& ranks);

/// "denoise/block"
std::string scope_label(const Scope& scope);

}  // namespace laptime
