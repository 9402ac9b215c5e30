// What vLLM-Omni's replies say of a request: its stages, its memory and its own time.
#pragma once

#include "laptime/base/value.h"
#include "laptime/measure/load/measurement.h"
#include "laptime/measure/net/http.h"

namespace laptime {

/// From a job's record, or the `metrics` of an image.
void read_media_figures(const Value& record, Measurement& into);

/// From the headers of a synchronous video.
void read_media_figures(const HttpReply& reply, Measurement& into);

/// From a reply of the image or the chat endpoint. Gives whether it holds an image or a video.
bool read_image_reply(const Value& reply, Measurement& into);

}  // namespace laptime
