// The first request for an image or a video, as the plan's benchmark would write it.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime {

/// `fields` has the prompt, the shape and the user's own. `image` is empty unless it starts from
/// one.
HttpRequest media_request(const LoadPlan& plan, Object fields, const std::string& image);

}  // namespace laptime
