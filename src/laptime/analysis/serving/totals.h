// The figures by which a server's steps are usually judged.
#pragma once

#include "laptime/model/job.h"

namespace laptime {

/// Means over the steady steps of one kind, or of all. Each is absent where the trace does not
/// tell.
struct ServingTotals {
  std::optional<double> tokens;
  std::optional<double> padded_tokens;  ///< At least so many, with the padding to a graph's size.
  /// What the step's ledger has between two passes of the model, be the device busy or idle.
  std::optional<Nanos> sampler;
  std::optional<Nanos> scheduler;
  /// The mean time from one token of a request to its next. Over all steps, it includes the
  /// prefills that hold the request up.
  std::optional<Nanos> per_output_token;
};

/// With an empty `kind`, they are over all steps.
ServingTotals serving_totals(const Job& job, const std::string& kind = "");

}  // namespace laptime
