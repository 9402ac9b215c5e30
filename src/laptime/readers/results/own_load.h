// What results of `laptime load` show only beside one another.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// The start of the name of each field that says what its requests held.
constexpr std::string_view kSentPrefix = "sent_";

/// If `own` had more hits in the server's cache than a shared prefix explains, and notably more
/// than `other` is known to have had: a sentence on that, to follow the name of `own`.
std::optional<std::string> warmer_cache(const Run& own, const Run& other,
                                        std::string_view other_name);

/// Whether it tells what its requests held. A field that it does not list was then not sent.
bool tells_what_was_sent(const Run& result);

/// Gives those that do the value "unset" for each field that only others sent.
void mark_unsent_fields(std::vector<Run>& results);

}  // namespace laptime
