// TensorBoard's framing: a length, its checksum, the data, and theirs.
#pragma once

#include <functional>

#include "laptime/base/io/source.h"

namespace laptime {

/// Whether `head` begins with a length and its checksum.
bool begins_with_record(std::string_view head);

/// Visits each record whose checksum holds, and gives the damage that it met.
Warnings for_each_record(Source& source, const std::function<void(std::string_view)>& visit);

std::string framed_record(std::string_view data);

}  // namespace laptime
