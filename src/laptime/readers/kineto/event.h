// One event of a Chrome trace, as the pieces of its text that have a meaning in Kineto's traces.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/kineto/vocabulary.h"

namespace laptime::kineto {

/// Strings have no quotes, numbers and arrays are as written, and an absent field is empty. The
/// tables in event_parser.cpp give the JSON key of each field.
struct Event {
  /// What a Batch worked out from kResolvedFields. Events of one layout share it.
  struct Resolved {
    std::optional<EventKind> kind;
    std::optional<LaneId> lane;
    std::optional<ArgumentsId> arguments;
    std::optional<GridSize> grid;
  };
  Resolved resolved;

  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view pid;
  std::string_view tid;
  std::string_view start;
  std::string_view duration;

  std::string_view correlation;
  std::string_view external_id;
  std::string_view index;
  std::string_view sequence;
  std::string_view device;
  std::string_view stream;
  std::string_view rank;
  std::string_view bytes;
  std::string_view direction;
  std::string_view role;
  std::string_view grid;
  std::string_view kernel;
  std::string_view label;
  std::string_view original_stream;

  std::string_view input_dims;
  std::string_view input_types;
  std::string_view input_strides;
  std::string_view input_values;

  std::string_view collective;
  std::string_view collective_dtype;
  std::string_view elements_in;
  std::string_view elements_out;
  std::string_view group;
  std::string_view group_description;
  std::string_view group_ranks;
  std::string_view group_size;
  std::string_view index_in_group;
  std::string_view peer;
  std::string_view collective_sequence;

  std::string_view device_type;
  std::string_view address;
  std::string_view allocated;
  std::string_view reserved;
};

using EventField = std::string_view Event::*;

/// All the fields that `Event::resolved` depends on.
inline constexpr std::array kResolvedFields{&Event::phase,
                                            &Event::category,
                                            &Event::pid,
                                            &Event::tid,
                                            &Event::device,
                                            &Event::stream,
                                            &Event::original_stream,
                                            &Event::rank,
                                            &Event::grid,
                                            &Event::input_dims,
                                            &Event::input_types,
                                            &Event::input_strides,
                                            &Event::input_values};

}  // namespace laptime::kineto
