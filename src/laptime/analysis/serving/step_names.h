// Reads the names that vLLM, SGLang and ATOM give to their steps.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "laptime/model/steps/batch.h"

namespace laptime {

struct ServerStep {
  std::string family;  ///< One of those in model/steps/kinds.h, or SGLang's own word: "verify".
  ServedBatch batch;
  bool has_drafts = false;  ///< It includes a draft model's passes, which have other batches.
};

/// Returns nothing for any other annotation.
std::optional<ServerStep> parse_server_step(std::string_view name);

}  // namespace laptime
