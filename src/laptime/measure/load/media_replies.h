// Reads what vLLM-Omni's replies say about a request: its stages, its memory and the server's time.
#pragma once

#include "laptime/base/value.h"
#include "laptime/measure/load/measurement.h"
#include "laptime/measure/net/http.h"

namespace laptime {

/// Reads a job's record, or the `metrics` of an image.
void read_media_figures(const Value& record, Measurement& into);

/// Reads the headers of a synchronous video.
void read_media_figures(const HttpReply& reply, Measurement& into);

/// Reads a reply of the image or the chat endpoint. Returns whether it holds an image or a video.
bool read_image_reply(const Value& reply, Measurement& into);

}  // namespace laptime
