#include "laptime/commands/analyze/summary.h"

#include <fmt/format.h>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/commands/views/cross_rank_blocks.h"
#include "laptime/commands/views/kinds.h"
#include "laptime/commands/views/rates.h"
#include "laptime/explain/features/lines.h"

namespace laptime {
namespace {

/// Returns the idle time that may really be kernels which the profiler lost.
Nanos idle_or_lost(const Job& job) {
  if (!job.doubtful()) return 0ns;
  return total(job, [](const Line& line) { return is_idle(line.key, IdleReason::kUnknown); }).time;
}

std::string analyze_headline(const Job& job) {
  constexpr double kMinShownShare = 0.0005;  // a smaller one would be rounded to 0%
  std::vector<std::string> shares;
  const auto add_share = [&](Nanos time, const char* name) {
    const double fraction = share(time, job.ledger.step).value_or(0);
    if (fraction >= kMinShownShare) shares.push_back(format_percent(fraction) + " " + name);
  };
  const Breakdown times = breakdown(job.ledger);
  add_share(times.compute, job.host_only() ? "in host operators" : "compute");
  if (times.transfer && times.waiting) {
    add_share(*times.transfer, "exposed transfer");
    add_share(*times.waiting, "waiting for other ranks");
  } else {
    add_share(times.comm, "exposed comm");
  }
  add_share(times.copy, "exposed copies");
  const Nanos maybe_lost = idle_or_lost(job);
  add_share(times.idle - maybe_lost, job.host_only() ? "outside operators" : "idle");
  add_share(maybe_lost, "idle or lost");

  std::string text = format_time(job.ledger.step);
  text += job.has_steps() ? " per step" : " over the whole capture";
  if (job.kind && job.kind != kPlainStep) text += " in " + *job.kind;
  if (job.stage) text += " in " + *job.stage;
  if (!shares.empty()) text += ": " + join(shares, ", ");
  return text;
}

std::string steps_sentence(const Job& job) {
  if (!job.has_steps()) return "No steps were found, so the whole capture counts as one.";
  CHECK(!job.samples.empty());
  std::string text = "One steady step under the profiler";
  if (job.samples.size() > 1) {
    const auto [shortest, longest] = std::ranges::minmax(job.samples);
    text = fmt::format("The mean of {} steady steps under the profiler, from {} to {}",
                       job.samples.size(), format_time(to_nanos(shortest)),
                       format_time(to_nanos(longest)));
  }
  if (job.profile.ranks.front().step_source == StepSource::kPeriod) {
    text += ", found from the work's repeats";
  } else if (job.profile.ranks.front().step_source == StepSource::kPasses) {
    text += ", found from the model's passes";
  }
  return text + ".";
}

}  // namespace

std::vector<Block> analyze_summary(const Job& job, const Roofline& roofline) {
  Paragraph details{{job.name + ": " + devices_label(job)}};
  if (!job.repeats.empty()) {
    details.lines.push_back(
        repeats_sentence(job.repeats, "Steps, ranks and times on the host are"));
  }
  std::ranges::move(cross_rank_sentences(job), std::back_inserter(details.lines));
  details.lines.push_back(steps_sentence(job));
  if (job.unprofiled_step) {
    details.lines.push_back("Without the profiler, a step takes " +
                            format_time(*job.unprofiled_step) + ".");
  } else if (job.predicted_unprofiled_step) {
    details.lines.push_back("Without the profiler, it is predicted to take " +
                            estimate_text(*job.predicted_unprofiled_step) + ".");
  }
  if (const std::string steps = left_out_label(job); !steps.empty()) {
    details.lines.push_back("Left out: " + steps + ".");
  }
  std::ranges::move(periodic_sentences(job.kinds), std::back_inserter(details.lines));
  std::ranges::move(serving_sentences(job), std::back_inserter(details.lines));
  if (const auto text = graphs_sentence(job)) details.lines.push_back(*text);
  if (const auto text = step_roofline_text(job, roofline)) details.lines.push_back(*text);
  return {Paragraph{{analyze_headline(job)}, Tone::kHeadline}, std::move(details)};
}

}  // namespace laptime
