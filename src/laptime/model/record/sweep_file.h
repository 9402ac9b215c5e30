// The file that makes a folder a sweep's.
#pragma once

#include "laptime/model/machine/code.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

constexpr const char* kSweepFile = "/sweep.json";

/// What a sweep's runs must all run.
struct SweepCode {
  std::string fingerprint;  ///< As its records have it.
  Code code;                ///< Its directory is the plan's, and is not stored.
};

struct SweepFile {
  Variables fingerprints;  ///< Of what each point runs, by its folder's name.
  std::size_t runs = 0;    ///< Points times repeats.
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
