// What can be read off one run's lines, for the rules of both causes and findings.
#pragma once

#include <functional>

#include "laptime/explain/explanation.h"
#include "laptime/model/job.h"

namespace laptime {

bool is_idle(const LineKey& key, IdleReason reason);
/// A copy that changes the type.
bool is_cast(const Line& line);
/// A copy that only rearranges.
bool is_transposition(const Line& line);
/// A transfer that is large enough for its size, and not the wait for it, to be its cost.
bool is_bulk_copy(const Line& line);
/// An attention that is computed by separate products and a softmax.
bool is_unfused_attention(const Line& line);

/// The multiple that a matrix's rows must be for the fast kernels: 16 bytes' worth.
std::int64_t alignment_of(const std::string& dtype);

/// The lines of `job` that `wanted` accepts, as one.
Line total(const Job& job, const std::function<bool(const Line&)>& wanted);
/// Of a step's GEMMs, attention and convolutions; 0 unless they are all modelled.
double matrix_flops(const Job& job);
/// The same without recomputation, which is a way to do the work and not more of it.
double needed_flops(const Job& job);
double kernel_calls(const Line& line);
/// The name of the first, and so the longest, of `parts`; or nothing.
std::string heaviest(const std::vector<Part>& parts);
Where where_of(const Line& line);

/// "690 TFLOP/s" for matrix work and "2900 GB/s" for the rest; or nothing.
std::string rate_text(const Line& line);
/// "host to device"
std::string direction_text(const std::string& copy_operation);
/// The steady steps that compiled for long: "step 2 (391 ms)".
std::string compiling_steps(const Job& job);

/// The end of a long path of modules or folders: "DecoderLayer/MLP", "bert/model.py:41 forward".
std::string brief_location(const std::string& path);

}  // namespace laptime
