// The rules that find a diff's causes, and the toolkit that they are written with. A rule looks at
// what is still unclaimed, and claims what it can explain. Each has a file of its name, which says
// what it looks for; cause.cpp gives their order.
#pragma once

#include "laptime/explain/causes/attribution.h"
#include "laptime/explain/causes/evidence.h"
#include "laptime/explain/causes/group_differences.h"
#include "laptime/explain/causes/shape_pairs.h"
#include "laptime/explain/features.h"
#include "laptime/explain/phrases.h"

namespace laptime::rules {

void straggler(Attribution& diff);
void communication(Attribution& diff);
void recompute(Attribution& diff);
void host_sync(Attribution& diff);
void copy(Attribution& diff);
void compile(Attribution& diff);
void allocator(Attribution& diff);
void algorithm(Attribution& diff);
void workload(Attribution& diff);
void precision(Attribution& diff);
void layout(Attribution& diff);
void shape(Attribution& diff);
void kernel(Attribution& diff);
void added_work(Attribution& diff);  // in workload.cpp
void following_idle(Attribution& diff);
void host_stall(Attribution& diff);
void launch_bound(Attribution& diff);

/// A cause also claims a change that would follow from it, but only one below this share of its
/// own. A larger one probably has a cause of its own.
constexpr double kMaxSideEffectShare = 0.25;

}  // namespace laptime::rules
