// What can be read off one run's ledger lines. Detectors of causes and of findings share these.
#pragma once

#include <functional>

#include "laptime/explain/explanation.h"
#include "laptime/explain/thresholds.h"
#include "laptime/model/job.h"

namespace laptime {

bool is_comm_line(const Line& line);
/// Returns whether the line is of memory copies, as opposed to kernels that copy.
bool is_copy_line(const Line& line);

/// Returns whether the line is a copy that changes the type.
bool is_cast(const Line& line);
/// Returns whether the line is a copy that only rearranges its elements.
bool is_transposition(const Line& line);
/// Returns whether the line is a memory copy so large that its size sets its cost. A small one
/// costs only the wait for it.
bool is_bulk_copy(const Line& line, const Thresholds& thresholds);
/// Returns whether the line is attention that is computed by separate products and a softmax.
bool is_unfused_attention(const Line& line);

bool has_fused_attention(const Job& job);
/// Returns how many of the blocking calls on a line of idle time are inside convolutions.
double searching_calls(const Line& idle);

/// Returns the number of elements that a matrix's rows must be a multiple of for the fast kernels.
std::int64_t alignment_of(const std::string& dtype);

/// Returns the lines of `job` that `wanted` accepts, merged into one.
Line total(const Job& job, const std::function<bool(const Line&)>& wanted);
/// Returns the FLOPs of a step's GEMMs, attention and convolutions, or 0 unless nearly all are
/// modelled. Recomputation is a way to do the work and not more of it, so it is left out.
double needed_flops(const Job& job);
/// These return a count per step, as a mean over the job's ranks.
double launches_per_step(const Job& job);
double graph_launches_per_step(const Job& job);

/// Returns the kernels that the line runs per step. One call of an operator may run several.
double kernel_calls(const Line& line);
/// Leaves out a library's helpers, which come and go with its kernels.
double main_kernel_calls(const Line& line);
/// Returns the name of the first of `parts`, which takes the most time. It is empty if there is
/// none.
std::string top_part_name(const std::vector<Part>& parts);
/// Returns the place and the source line that account for much of the line's time, if any do.
Where where_of(const Line& line);
/// Returns the same for the time that `slower` has beyond `faster`.
Where where_of_change(const Line& faster, const Line& slower);

}  // namespace laptime
