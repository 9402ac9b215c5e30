// Finds the records in a PATH, and tells which are repeats of one another.
#pragma once

#include "laptime/ingest/inputs.h"
#include "laptime/model/difference.h"
#include "laptime/model/record/repeats.h"

namespace laptime {

/// Returns the records in a PATH, grouped into repeats. Records are repeats if they lie side by
/// side, and ran the same code and command with the same settings on the same kind of machine. A
/// record that was begun and not finished gets a warning.
std::vector<Repeats> find_records(const Listing& inputs, Warnings& warnings);

/// Returns the repeats of the only configuration in a PATH; nothing if it has no records. Throws if
/// there are several configurations.
std::optional<Repeats> find_one_configuration(const Listing& inputs);

/// These replace what differs in every repeat: the record's own folder becomes "{dir}", and its
/// server's port becomes "{port}".
std::vector<std::string> normalised_words(const RunRecord& record, std::vector<std::string> words);
Variables normalised_variables(const RunRecord& record);

/// Returns the versions, the commit, the GPU and its limits, by name. What is unknown is left out.
Variables machine_facts(const RunRecord& record);

/// Returns the reasons to doubt a measurement: failed repeats, throttling, other processes on the
/// GPU, and repeats that were set up differently.
std::vector<Difference> record_doubts(const Repeats& repeats);

}  // namespace laptime
