// The rules, one file each. A rule looks at what is still open, and claims what it can explain.
#pragma once

#include "laptime/explain/causes/compare.h"

namespace laptime::rules {

void straggler(Case& c);
void communication(Case& c);
void recompute(Case& c);
void host_sync(Case& c);
void copy(Case& c);
void compile(Case& c);
void allocator(Case& c);
void algorithm(Case& c);
void workload(Case& c);
void precision(Case& c);
void layout(Case& c);
void shape(Case& c);
void kernel(Case& c);
void added_work(Case& c);
void following_idle(Case& c);
void host_stall(Case& c);
void launch_bound(Case& c);

/// Work within this fraction of another's is nearly the same work.
constexpr double kNearlySameWork = 0.1;

/// Whether the same work is cut into a very different number of calls.
bool is_split(const Group& group);

/// The part of an idle group, such as `aten::item`, whose calls changed most.
struct CallChange {
  std::string name;
  double a = 0;
  double b = 0;
};

std::vector<CallChange> call_changes(const Group& idle);
/// "aten::item  0 -> 150 calls per step"
std::vector<Evidence> calls_evidence(const std::vector<CallChange>& changes);

}  // namespace laptime::rules
