// `kernel`: the same operation, shapes and types, in a different or slower kernel.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"
#include "laptime/model/profile/labels.h"

namespace laptime::rules {
namespace {

// One kernel's time wanders by a few percent with clocks and caches.
constexpr double kLeastChange = 0.05;

bool changed_speed(const Group& g) {
  // Its share of the step also changes when other work overlaps it, and that is not the kernel.
  return g.two_sided() && g.same_calls() && same_sign(g.b.busy - g.a.busy, g.delta()) &&
         !is_near(to_double(g.a.busy), to_double(g.b.busy), kLeastChange);
}

/// Without shapes, the sign that the work is the same is that the other kernels take as long as
/// they did. Those that are all start-up would do so at any size.
bool others_are_steady(const Case& c, const std::vector<Group>& kernels, const Group& changed) {
  constexpr Nanos kShortestWitness = 5us;
  constexpr double kSteady = 0.1;
  const auto is_witness = [&](const Group& g) {
    return to_double(g.slower().busy) >= to_double(kShortestWitness) * g.slower().calls;
  };
  const auto is_steady = [&](const Group& g) {
    return g.same_calls() && is_near(to_double(g.a.busy), to_double(g.b.busy), kSteady);
  };
  auto steady = std::ssize(c.operations(
      [&](const Group& g) { return g.same_shapes() && is_witness(g) && is_steady(g); }));
  std::ptrdiff_t moved = 0;
  for (const Group& g : kernels) {
    if (&g == &changed || !is_witness(g)) continue;
    if (is_steady(g)) {
      ++steady;
    } else if (g.slower().key.category != changed.slower().key.category) {
      ++moved;
    }
  }
  return steady > 0 && steady >= 2 * moved;
}

std::string advice_for(const Case& c, const Group& worst, bool same_kernel) {
  if (runs_in_tf32(worst.faster()) && !runs_in_tf32(worst.slower())) {
    return c.advice(Tip::kAllowTf32);
  }
  if (same_kernel && c.same_devices() && !heaviest(worst.a.kernels).starts_with("gemm_fusion")) {
    return worst.same_shapes() ? "The kernel is the same, so check clocks, power caps, throttling "
                                 "and other work on the device."
                               : "The kernel is the same, and the trace has no shapes: check the "
                                 "size of its inputs, "
                                 "then clocks and other work on the device.";
  }
  return kernel_advice(worst.slower(), c.slow_job(worst.delta()));
}

void add_kernel_cause(Case& c, const Groups& groups) {
  const Group& worst = *groups[0];
  const bool same_kernel = heaviest(worst.a.kernels) == heaviest(worst.b.kernels);
  std::string subject = worst.a.key.operation + " " + shapes_label(worst.a.key);
  if (!worst.same_shapes()) {
    subject = same_kernel ? shorten(printable(worst.a.key.operation), 40)
                          : std::string(name_of(worst.a.key.category));
  }
  const std::string more = groups.size() > 1 ? fmt::format(" and {} more", groups.size() - 1) : "";
  Cause& cause = c.add(CauseKind::kKernel,
                       fmt::format("{}'s kernels are {} for {}{}", c.names.b,
                                   worst.delta() > 0ns ? "slower" : "faster", subject, more),
                       worst);
  cause.evidence = evidence_of(groups);
  const std::vector<Evidence> kernels = kernels_evidence(worst, c.names);
  cause.evidence.insert(cause.evidence.begin() + (cause.evidence.empty() ? 0 : 1), kernels.begin(),
                        kernels.end());
  cause.advice = advice_for(c, worst, same_kernel);
  c.claim(cause, c.combine(groups));
}

}  // namespace

void kernel(Case& c) {
  std::vector<Group> unnamed = c.unnamed_kernels();
  // An operator without shapes tells no more of its work than a kernel's name does.
  const auto lacks_shapes = [](const Group& g) {
    return g.two_sided() && g.a.key.shapes.empty() && g.b.key.shapes.empty();
  };
  for (const Group* g : c.operations(lacks_shapes)) unnamed.push_back(*g);
  std::ranges::stable_sort(unnamed, std::greater(), [](const Group& g) { return abs(g.delta()); });
  // Gains and losses are kept apart, so that neither hides the other.
  for (const Nanos direction : {1ns, -1ns}) {
    const auto moved = [&](const Group& g) {
      return (changed_speed(g) || (!g.same_shapes() && c.stands_out(g))) &&
             same_sign(g.delta(), direction);
    };
    Groups groups = c.operations([&](const Group& g) { return g.same_shapes() && moved(g); });
    const auto worst = std::ranges::find_if(unnamed, moved);
    if (worst != unnamed.end() && c.is_significant(worst->delta()) &&
        (others_are_steady(c, unnamed, *worst) || c.stands_out(*worst))) {
      for (const Group& g : unnamed) {
        if (moved(g)) groups.push_back(&g);
      }
      std::ranges::stable_sort(groups, std::greater(),
                               [](const Group* g) { return abs(g->delta()); });
    }
    if (!groups.empty()) add_kernel_cause(c, groups);
  }
}

}  // namespace laptime::rules
