// What to run, and how.
#pragma once

#include <functional>

#include "laptime/base/secrets/redact.h"
#include "laptime/model/record/record.h"

namespace laptime {

struct ServerSpec {
  std::vector<std::string> command;
  std::string ready_url;   ///< It is ready when this answers,
  std::string ready_line;  ///< or when it has printed a match of this.
  Nanos patience = 20min;
};

struct RunSpec {
  std::vector<std::string> command;
  std::string directory = ".";
  VariableChanges changes;  ///< To laptime's own variables.
  std::optional<ServerSpec> server;
  std::optional<Nanos> timeout;
  std::optional<int> devices;
  int warmups = 0;
  bool is_warm = false;  ///< An earlier repeat did the warm-ups.
  bool trace = true;
  std::optional<std::string> pattern;
  Variables fields;
  std::optional<PointName> point;
  /// For a caller that watches the code itself. It completes the record before that is written.
  std::function<void(RunRecord&)> note_code;
};

/// Writes into a record's `folder` a script that runs it again, with `variables` and no secret.
void write_repro(const RunSpec& spec, const VariableChanges& variables, const std::string& folder,
                 const Secrets& secrets);

}  // namespace laptime
