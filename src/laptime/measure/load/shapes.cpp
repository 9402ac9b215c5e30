#include "laptime/measure/load/shapes.h"

#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/fields.h"

namespace laptime {
namespace {

constexpr double kPixelsPerPatch = 16 * 16;

MediaShape video_shape(int width, int height, int frames, int fps, int steps, double weight) {
  return {{{"width", width},
           {"height", height},
           {"num_frames", frames},
           {"fps", fps},
           {"num_inference_steps", steps}},
          weight};
}

}  // namespace

std::optional<std::vector<MediaShape>> preset_shapes(const std::string& name) {
  std::string letter;
  if (!RE2::FullMatch(lower_case(name), R"((?:wan2\.?2[-_ ]?|dataset[-_ ]?)?([abc]))", &letter)) {
    return std::nullopt;
  }
  if (letter == "a") return {{video_shape(854, 480, 80, 16, 3, 1)}};
  if (letter == "b") return {{video_shape(1280, 720, 80, 16, 6, 1)}};
  return {{video_shape(854, 480, 80, 16, 3, 0.15), video_shape(854, 480, 120, 24, 4, 0.25),
           video_shape(1280, 720, 80, 16, 6, 0.6)}};
}

std::vector<MediaShape> parse_shapes(const std::string& json) {
  std::vector<MediaShape> shapes;
  const Value list = parse_json(json);
  for (const Value& item : items_of(list)) {
    MediaShape shape{members_of(item)};
    if (!at(item, "weight").is_null()) shape.weight = at(item, "weight").number().value_or(-1);
    erase_members(shape.fields, {"weight"});
    if (shape.fields.empty() || shape.weight < 0) {
      throw Error("each shape needs a field such as width, and a weight from 0 up");
    }
    if (shape.weight > 0) shapes.push_back(std::move(shape));
  }
  if (shapes.empty()) throw Error(R"(is not like [{"width": 854, "height": 480, "weight": 1}])");
  return shapes;
}

std::string shape_text(const MediaShape& shape) {
  const Value fields(shape.fields);
  std::vector<std::string> parts;
  if (!at(fields, "width").is_null()) {
    parts.push_back(text_of(at(fields, "width")) + "x" + text_of(at(fields, "height")));
  }
  if (!at(fields, "size").is_null()) parts.push_back(text_of(at(fields, "size")));
  if (!at(fields, "num_frames").is_null()) {
    parts.push_back(text_of(at(fields, "num_frames")) + " frames");
  }
  if (!at(fields, "num_inference_steps").is_null()) {
    parts.push_back(text_of(at(fields, "num_inference_steps")) + " steps");
  }
  if (parts.empty()) return "the server's own";
  return join(parts, ", ");
}

double shape_work(const Object& fields) {
  const Value object(fields);
  const auto size = [&](const char* key) {
    return std::max(at(object, key).number().value_or(1), 1.0);
  };
  double width = size("width");
  double height = size("height");
  RE2::FullMatch(text_of(at(object, "size")), R"((\d+)x(\d+))", &width, &height);
  return std::max(width * height, 1.0) / kPixelsPerPatch * size("num_frames") *
         size("num_inference_steps");
}

}  // namespace laptime
