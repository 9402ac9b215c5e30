// The two ends of a search, and the values to try.
#pragma once

#include "laptime/measure/bisect/revision.h"
#include "laptime/measure/run/spec.h"
#include "laptime/model/machine/settings.h"

namespace laptime {

/// One end of the search.
struct BisectSide {
  Variables variables;
  std::vector<std::string> command;
  std::string directory = ".";
  std::optional<int> devices;
  Variables stated;  ///< What its file or record itself holds.
  std::optional<RunRecord> record;
  std::optional<Revision> revision;
  std::string name;  ///< As the user gave it.

  /// Whether the user named a revision, and not a record of one.
  [[nodiscard]] bool is_revision() const { return revision && !record; }
};

/// An env file, a run record, or else a revision of the repository here; or, with no path,
/// laptime's own variables. The command is `command`, if that is not empty.
BisectSide read_side(const std::optional<std::string>& path,
                     const std::vector<std::string>& command, RunSpec& common, Warnings& warnings);

/// What one side states and the other does not is unset in the other, even if laptime inherited it.
void align_sides(BisectSide& good, BisectSide& bad);

/// Values to try for a setting that may be on by default.
struct Try {
  SettingName name;
  std::vector<std::string> values;
};

/// Reads "NAME=a,b".
Try parse_try(const std::string& text);

}  // namespace laptime
