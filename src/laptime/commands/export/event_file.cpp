#include "laptime/commands/export/event_file.h"

#include <protozero/pbf_writer.hpp>

#include "laptime/base/io/tfrecord.h"

namespace laptime {
namespace {

// The numbers of fields in TensorFlow's messages Event, Summary and Summary.Value.
constexpr std::uint32_t kEventWallTimeField = 1;
constexpr std::uint32_t kEventStepField = 2;
constexpr std::uint32_t kEventFileVersionField = 3;
constexpr std::uint32_t kEventSummaryField = 5;
constexpr std::uint32_t kSummaryValueField = 1;
constexpr std::uint32_t kValueTagField = 1;
constexpr std::uint32_t kValueNumberField = 2;

}  // namespace

std::string event_file_header(double wall_time) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kEventWallTimeField, wall_time);
  event.add_string(kEventFileVersionField, "brain.Event:2");
  return to_tfrecord(bytes);
}

std::string scalars_event(double wall_time, std::int64_t step,
                          const std::map<std::string, double>& scalars) {
  std::string summary;
  for (const auto& [tag, number] : scalars) {
    std::string bytes;
    protozero::pbf_writer value(bytes);
    value.add_string(kValueTagField, tag);
    value.add_float(kValueNumberField, static_cast<float>(number));
    protozero::pbf_writer(summary).add_message(kSummaryValueField, bytes);
  }
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kEventWallTimeField, wall_time);
  event.add_int64(kEventStepField, step);
  event.add_message(kEventSummaryField, summary);
  return to_tfrecord(bytes);
}

}  // namespace laptime
