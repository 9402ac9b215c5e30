// SGLang can write a file for each stage of one capture: "7-TP-0-EXTEND" and "7-TP-0-DECODE".
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// Makes one file of the stages of each rank.
void join_stage_files(std::vector<ReadFile>& files);

}  // namespace laptime
