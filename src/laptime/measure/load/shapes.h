// The shapes of diffusion requests.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime {

/// Returns Wan2.2's dataset "A", "B" or "C", also named "wan2.2-a" and so on. Returns nothing for
/// another name.
std::optional<std::vector<MediaShape>> preset_shapes(const std::string& name);

/// Parses a JSON array of objects, each with an optional `weight`. Throws for anything else.
std::vector<MediaShape> parse_shapes(const std::string& json);

/// Returns a text such as "854x480, 80 frames, 3 steps".
std::string shape_text(const MediaShape& shape);

/// Returns patches times frames times steps, which is how vLLM-Omni's SLO counts work. A size that
/// is not stated counts as 1.
double shape_work(const Object& fields);

}  // namespace laptime
