// The process that stands between laptime and a command, so that nothing outlives either.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace laptime {

/// The keeper has a session of its own, and adopts every orphan beneath it. When the command ends,
/// when it is sent SIGTERM, or when laptime dies, even by SIGKILL, it ends them all. It inherits
/// laptime's locks, which are therefore held until then.
struct Keeping {
  std::vector<std::string> command;
  std::vector<std::string> variables;  ///< "NAME=value"
  std::string directory;
  int output = -1;
  /// It writes lines here: "pid N", "errno N" if the command cannot start, "status N" and "ns N".
  int news = -1;
};

/// Gives the keeper's process id. Call it on the main thread, whose end the keeper watches for.
pid_t start_keeper(Keeping keeping);

std::vector<pid_t> descendants_of(pid_t ancestor);

}  // namespace laptime
