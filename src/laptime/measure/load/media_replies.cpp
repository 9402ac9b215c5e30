#include "laptime/measure/load/media_replies.h"

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/protocol.h"

namespace laptime {

void read_media_figures(const Value& record, Measurement& into) {
  for (const auto& [key, value] : members_of(at(record, "stage_durations"))) {
    const std::optional<double> time = value.number();
    if (!time || *time < 0) continue;
    // The server's one map has some keys in milliseconds, and others in seconds.
    if (key.ends_with("_ms")) {
      into.stages[key.substr(0, key.size() - 3)] = to_nanos(*time * 1e6);
    } else {
      into.stages[key] = to_nanos(*time * 1e9);
    }
  }
  // The server writes 0 for what it did not measure.
  const double peak_mb = at(record, "peak_memory_mb").number().value_or(0);
  if (peak_mb > 0) into.peak_bytes = peak_mb * 0x1p20;
  const double seconds = at(record, "inference_time_s").number().value_or(0);
  if (seconds > 0) into.server_time = to_nanos(seconds * 1e9);
}

void read_media_figures(const HttpReply& reply, Measurement& into) {
  const auto header = [&](const char* name) {
    return json_or_null(value_in(reply.headers, name).value_or(""));
  };
  read_media_figures(Value(Object{{"stage_durations", header("x-stage-durations")},
                                  {"peak_memory_mb", header("x-peak-memory-mb")},
                                  {"inference_time_s", header("x-inference-time-s")}}),
                     into);
}

bool read_image_reply(const Value& reply, Measurement& into) {
  read_media_figures(reply, into);  // SGLang
  read_media_figures(at(reply, "usage"), into);
  read_media_figures(at(reply, "metrics"), into);
  bool has_image = std::ranges::any_of(items_of(at(reply, "data")), [](const Value& image) {
    return !text_of(at(image, "b64_json")).empty() || !text_of(at(image, "url")).empty();
  });
  for (const Value& choice : items_of(at(reply, "choices"))) {
    for (const Value& part : items_of(at(choice, {"message", "content"}))) {
      read_media_figures(part, into);
      has_image = has_image || !at(part, "image_url").is_null() || !at(part, "video_url").is_null();
    }
  }
  return has_image;
}

}  // namespace laptime
