// The facts that only `laptime load` records, and what they show when results stand side by side.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// Begins the name of each fact that says what a load's requests held.
constexpr std::string_view kSentPrefix = "sent_";

/// Returns a sentence, to follow the name of `own`, if it had more hits in the server's cache than
/// a shared prefix explains, and notably more than `other` is known to have had.
std::optional<std::string> warmer_cache(const Run& own, const Run& other,
                                        std::string_view other_name);

/// Tells whether a result states what its requests held. If so, what it does not list was not sent.
bool tells_what_was_sent(const Run& result);

/// Gives each such result the value "unset" for every field of a request that only others sent.
void mark_unsent_fields(std::vector<Run>& results);

}  // namespace laptime
