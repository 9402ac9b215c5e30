// Puts the Python hook into a command's way, and collects what it measured.
//
// The hook, in python/laptime/_capture, enters each Python process through PYTHONPATH. It lies in a
// hidden folder of the record, which other hosts of a cluster can read too. Each process that finds
// steps writes them there, and at the end one process is chosen for each rank.
#pragma once

#include "laptime/base/io/temporary.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/model/record/record.h"

namespace laptime {

struct HookOptions {
  bool trace = true;         ///< If false, it only times the steps.
  std::optional<int> steps;  ///< As in RunSpec.
};

/// It serves one run of a command, and removes its folder when it is destroyed.
class Hook {
 public:
  Hook(const std::string& record_folder, const HookOptions& options);
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;
  ~Hook();

  /// Returns `variables`, with the hook first on their PYTHONPATH.
  [[nodiscard]] Variables added_to(Variables variables) const;
  /// Whether each rank has measured the steps that were asked for, and written its trace.
  [[nodiscard]] bool is_done() const;
  /// Moves the steps and traces into the record, unless the command left a profile of its own
  /// there. Adds the hook's warnings.
  void collect(RunRecord& record, const Secrets& secrets) const;

 private:
  std::string folder_;
  std::optional<TemporaryFolder> for_link_;
  std::string path_entry_;
};

}  // namespace laptime
