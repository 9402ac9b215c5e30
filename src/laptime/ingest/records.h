// Finds the records in a PATH, and tells which are repeats of one another.
#pragma once

#include "laptime/ingest/inputs.h"
#include "laptime/model/difference.h"
#include "laptime/model/record/repeats.h"

namespace laptime {

/// Records are repeats if they lie side by side, and ran the same code and command with the same
/// settings on the same kind of machine. A record that was begun and not finished gets a warning.
std::vector<Repeats> find_records(const Listing& inputs, Warnings& warnings);

/// The same where just one configuration is wanted. Throws if there are several.
std::optional<Repeats> find_one_configuration(const Listing& inputs);

/// With "{dir}" for its own folder and "{port}" for its server's port, which always differ.
std::vector<std::string> general_words(const RunRecord& record, std::vector<std::string> words);
Variables general_variables(const RunRecord& record);

/// Versions, the commit, GPUs and their limits, by name. What is unknown is left out.
Variables machine_facts(const RunRecord& record);

/// Failed repeats, throttling and other tenants.
std::vector<Difference> record_doubts(const Repeats& repeats);

}  // namespace laptime
