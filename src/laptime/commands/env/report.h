// The report of `laptime env`.
#pragma once

#include "laptime/model/machine/environment.h"
#include "laptime/report/report.h"

namespace laptime {

/// The report's last section is a table of this title, or one of these sentences. By that it is
/// told from a user's own notes on a machine, so that it can be written over.
constexpr const char* kEnvSettingsTitle = "Settings that affect speed";
constexpr const char* kEnvNoSettings = "No variable that affects speed is set.";
constexpr const char* kEnvUnknownSettings = "Its variables are unknown.";

Report environment_report(const Environment& environment, Warnings warnings);

}  // namespace laptime
