// Builds the request that starts an image or a video, as the plan's benchmark would write it.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime {

/// `fields` holds the prompt, the shape and the user's own fields. `image` is empty unless the task
/// starts from an image.
HttpRequest media_request(const LoadPlan& plan, Object fields, const std::string& image);

}  // namespace laptime
