// sweep.json, the file that marks a folder as a sweep's and keeps what its plan said.
#pragma once

#include "laptime/model/machine/code.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

constexpr const char* kSweepFile = "/sweep.json";

/// The code that all of a sweep's runs must have.
struct SweepCode {
  std::string fingerprint;  ///< As its records have it.
  CodeSnapshot code;        ///< Its directory is the plan's, and is not stored.
};

struct SweepFile {
  /// A fingerprint of what each point runs, by the name of its folder.
  Variables fingerprints;
  std::size_t runs = 0;  ///< Points times repeats.
  /// What the plan says for its comparison, as the options of `compare` would.
  std::vector<std::string> allow;
  std::vector<std::string> prices;
  std::optional<std::string> baseline;
  std::optional<std::string> metric;
  std::optional<SweepCode> code;  ///< Sweeps of release 0.1 have none.
};

void write_sweep_file(const std::string& folder, const SweepFile& file);
std::optional<SweepFile> read_sweep_file(const std::string& folder);

}  // namespace laptime
