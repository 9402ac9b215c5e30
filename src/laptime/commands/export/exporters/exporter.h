// The exporters, one for each format of `laptime export`. docs/export.md describes what they write.
#pragma once

#include <memory>

#include "laptime/analysis/job/excerpt.h"
#include "laptime/model/trace/kernel_table.h"

namespace laptime {

/// Writes one file, a rank at a time.
class Exporter {
 public:
  Exporter() = default;
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  virtual ~Exporter() = default;

  /// Writes one rank, whose clock is `clock`.
  virtual void add(const Excerpt& excerpt, const Clock& clock) = 0;
  /// Completes the file, which appears under its name only now.
  virtual void finish() = 0;
};

/// Writes Chrome's JSON, which Perfetto opens. `zero` is the clock reading that times count from.
std::unique_ptr<Exporter> chrome_exporter(const std::string& path, Nanos zero, bool compress);

/// Writes an SQLite database. `options` must outlive the exporter.
std::unique_ptr<Exporter> sqlite_exporter(const std::string& path, Nanos zero,
                                          const StepOptions& options);

}  // namespace laptime
