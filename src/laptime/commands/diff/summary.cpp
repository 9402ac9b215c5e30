#include "laptime/commands/diff/summary.h"

#include <fmt/format.h>

#include "laptime/analysis/job/topology.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/diff/kinds.h"
#include "laptime/commands/views/common.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {
namespace {

// A line that moves by this share of the shorter step would, alone, change the verdict.
constexpr double kLargeMove = kDefaultThreshold;
// Moves that cancel are worth a sentence only if they are at least this share of the change.
constexpr double kMinCancelledShare = 0.25;

std::string certainty_sentence(const Diff& diff, bool decides) {
  const Judgement& judgement = diff.judgement;
  if (judgement.damaged) {
    return fmt::format("{} is damaged and has no whole step; record it again.",
                       diff.a.doubtful() ? "A" : "B");
  }
  if (judgement.arbitrary_cuts) {
    const char* sides = diff.a.has_steps() ? "B" : "A";
    if (diff.a.has_steps() == diff.b.has_steps()) sides = "either";
    return fmt::format(
        "No steps were found in {}, so the captures may be arbitrary cuts. Use --step NAME, or "
        "--whole if each is one unit of work.",
        sides);
  }
  return change_sentence(judgement, decides ? "The change" : "In their traces, the change");
}

/// Says that the times have the profiler's cost in them, and what that does to this verdict.
std::string profiler_sentence(const Diff& diff) {
  const Judgement& judgement = diff.judgement;
  if (judgement.hidden_work) {
    return fmt::format(
        "B's device has {} {} work, which these profiled steps hide; time more steps, without the "
        "profiler.",
        format_time(abs(*judgement.hidden_work)), *judgement.hidden_work > 0ns ? "more" : "less");
  }
  if (judgement.on_equal_hosts) {
    return fmt::format(
        "{}'s host was faster, and has more to do; record both runs again on one host.",
        *judgement.on_equal_hosts > 0ns ? "B" : "A");
  }
  if (judgement.is_speed_of_host) {
    return "Both run the same kernels in the same time, and only their profiled hosts' speeds "
           "differ.";
  }
  const std::optional<Estimate> a = diff.a.without_profiler();
  const std::optional<Estimate> b = diff.b.without_profiler();
  if (!a || !b) {
    return "These are profiled steps, in which the host is slower than without the profiler.";
  }
  const bool is_measured = diff.a.unprofiled_step && diff.b.unprofiled_step;
  return fmt::format(
      "These are profiled steps; without the profiler they {} {} -> {}{}.",
      is_measured ? "take" : "are predicted to take", format_time(a->time), format_time(b->time),
      judgement.without_profiler ? ", which may change the verdict; time both without it" : "");
}

std::string longer_or_less(Nanos change) {
  if (change == 0ns) return "as long";
  return format_time(abs(change)) + (change > 0ns ? " longer" : " less");
}

std::string busy_and_idle(const Diff& diff) {
  const Breakdown a = breakdown(diff.ledger_a());
  const Breakdown b = breakdown(diff.ledger_b());
  const auto idle = [](const Breakdown& times) {
    return format_percent(share(times.idle, times.step).value_or(0));
  };
  return fmt::format("B's kernels compute {}; its device idles {} ({} -> {} of the time).",
                     longer_or_less(b.compute - a.compute), longer_or_less(b.idle - a.idle),
                     idle(a), idle(b));
}

/// Judged by operator and shape, since a change of annotations alone moves no time.
std::optional<std::string> cancelling_moves(const Diff& diff) {
  const std::vector<Line> a = roll_up(diff.ledger_a().lines, by_signature);
  const std::vector<Line> b = roll_up(diff.ledger_b().lines, by_signature);
  Nanos slower{};
  Nanos faster{};
  for (const DiffLine& line : match_lines(a, b)) {
    (line.delta() > 0ns ? slower : faster) += line.delta();
  }
  const Nanos cancelled = std::min(slower, -faster);
  if (!is_large_move(diff, cancelled) ||
      cancelled < fraction_of(abs(diff.judgement.delta()), kMinCancelledShare)) {
    return {};
  }
  return fmt::format("Large moves cancel out: {} in slower lines, {} in faster ones.",
                     format_change(slower), format_change(faster));
}

}  // namespace

bool is_large_move(const Diff& diff, Nanos change) {
  const Nanos shorter = std::min(diff.judgement.a, diff.judgement.b);
  return change != 0ns && to_double(abs(change)) >= kLargeMove * to_double(shorter);
}

Paragraph diff_headline(const Diff& diff) {
  std::string unit;
  if (diff.a.kind && diff.a.kind != kPlainStep) unit = " in " + *diff.a.kind;
  if (diff.a.stage) unit += " in " + *diff.a.stage;
  if (diff.a.has_steps() || diff.b.has_steps()) {
    unit += " per step" + like_for_like_words(diff.judgement) + " (" +
            step_counts(diff.judgement, diff.a.samples.size(), diff.b.samples.size()) + ")";
  } else {
    unit += " per capture";
  }
  return verdict_headline(diff.judgement, diff.options.verdict.threshold, unit);
}

Paragraph diff_notes(const Diff& diff, bool decides, bool are_profiled) {
  // These keep the line that names a side within 100 columns.
  constexpr std::size_t kDevicesWidth = 40;
  constexpr std::size_t kNameAndDevicesWidth = 94;
  Paragraph notes;
  const auto name = [&](const char* side, const Job& job) {
    const std::string devices = shorten(printable(devices_label(job)), kDevicesWidth);
    notes.lines.push_back(fmt::format(
        "{}: {} ({})", side,
        shorten(printable(job.name), kNameAndDevicesWidth - display_width(devices)), devices));
    if (job.inventory.traced > 1 && !job.cross_rank.topology.empty()) {
      notes.lines.push_back("   In " + topology_text(job.cross_rank.topology) + ".");
    }
    if (const std::string steps = left_out_label(job); !steps.empty()) {
      notes.lines.push_back("   Left out: " + steps + ".");
    }
  };
  name("A", diff.a);
  name("B", diff.b);
  notes.lines.push_back(certainty_sentence(diff, decides));
  if (are_profiled) notes.lines.push_back(profiler_sentence(diff));
  std::ranges::move(kind_sentences(diff.judgement), std::back_inserter(notes.lines));
  if (!diff.a.host_only() && !diff.b.host_only()) notes.lines.push_back(busy_and_idle(diff));
  if (const auto sentence = cancelling_moves(diff)) notes.lines.push_back(*sentence);
  return notes;
}

}  // namespace laptime
