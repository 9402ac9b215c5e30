// The TFRecord format, which frames TensorBoard's events. Each record is a length, a checksum of
// the length, the data, and a checksum of the data.
#pragma once

#include <functional>

#include "laptime/base/io/source.h"

namespace laptime {

/// Returns whether `head` begins with a length and its checksum.
bool begins_with_tfrecord(std::string_view head);

/// Calls `visit` with the data of each record whose checksum holds. Returns the damage that it met.
Warnings for_each_tfrecord(Source& source, const std::function<void(std::string_view)>& visit);

/// Returns `data` framed as one record.
std::string to_tfrecord(std::string_view data);

}  // namespace laptime
