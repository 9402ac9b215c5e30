// The process that stands between laptime and a measured command, so that nothing outlives either.
//
// The supervisor has a session of its own, and as a subreaper it adopts every orphan beneath it. It
// ends all of its descendants when the command ends, when it gets SIGTERM, or when laptime dies,
// even by SIGKILL. It inherits laptime's file locks, so those are held until then.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "laptime/base/time.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct SupervisedCommand {
  std::vector<std::string> command;
  Variables variables;  ///< The command's whole environment.
  std::string directory;
  int output = -1;   ///< The descriptor for the command's standard output and error.
  int reports = -1;  ///< The descriptor on which the supervisor reports how the command fares.
};

/// Returns the supervisor's process id. Call it on the main thread, because the supervisor takes
/// the end of the calling thread for the end of laptime.
pid_t start_supervisor(const SupervisedCommand& command);

/// What a supervisor has reported of its command so far.
struct CommandStatus {
  int start_error = 0;  ///< The errno that kept the command from starting, or 0.
  std::optional<pid_t> pid;
  std::optional<int> status;  ///< As a shell reports it. It is unknown while the command runs.
  std::optional<Nanos> wall;
};

/// Parses the text that has been read from `SupervisedCommand::reports`.
CommandStatus parse_supervisor_reports(std::string_view text);

/// Returns the children of `ancestor`, their children, and so on.
std::vector<pid_t> descendants_of(pid_t ancestor);

}  // namespace laptime
