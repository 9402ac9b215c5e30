#include "laptime/commands/export/event_file.h"

#include <protozero/pbf_writer.hpp>

#include "laptime/base/io/records.h"

namespace laptime {
namespace {

enum EventField : std::uint32_t { kWallTimeField = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };

}  // namespace

std::string event_file_header(double wall_time) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kWallTimeField, wall_time);
  event.add_string(kFileVersion, "brain.Event:2");
  return framed_record(bytes);
}

std::string scalars_event(double wall_time, std::int64_t step,
                          const std::map<std::string, double>& scalars) {
  std::string summary;
  for (const auto& [tag, number] : scalars) {
    std::string bytes;
    protozero::pbf_writer value(bytes);
    value.add_string(1, tag);
    value.add_float(2, static_cast<float>(number));
    protozero::pbf_writer(summary).add_message(1, bytes);
  }
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kWallTimeField, wall_time);
  event.add_int64(kStep, step);
  event.add_message(kSummary, summary);
  return framed_record(bytes);
}

}  // namespace laptime
