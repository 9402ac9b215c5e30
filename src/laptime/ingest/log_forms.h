// Which to take, where one run left its steps in several forms.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

/// With its last slash; or nothing.
std::string folder_of(const std::string& path);

/// `logs` are files, named by their paths. It keeps the form that says most of each run.
void drop_lesser_forms(std::vector<StepLog>& logs);

}  // namespace laptime
