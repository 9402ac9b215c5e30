#include "laptime/commands/views/waterfalls.h"

#include <functional>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/commands/views/diff_labels.h"
#include "laptime/commands/views/hues.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

// These bound the page's size, however many lines and kernels a ledger has.
constexpr std::size_t kMaxRowsOfLines = 30;
constexpr std::size_t kMaxRowsOfKernels = 8;
constexpr std::size_t kMaxRowLabelWidth = 160;
constexpr const char* kOpensNote = "A row with an arrow opens to what it is made of.";

std::string row_label(std::string_view text) {
  return shorten(printable(text), kMaxRowLabelWidth);
}

Hue hue_of_change(Nanos change) {
  return change > 0ns ? Hue::kRed : Hue::kBlue;
}

/// Returns rows for the `max_rows` largest amounts, and one for all the others. `row_of` makes the
/// row for an id and its amount, and need not set its time.
template <typename Id>
std::vector<WaterfallRow> largest_rows(const std::map<Id, Nanos>& amounts, std::size_t max_rows,
                                       auto&& row_of) {
  std::vector<std::pair<Id, Nanos>> by_size(amounts.begin(), amounts.end());
  std::erase_if(by_size, [](const auto& one) { return one.second == 0ns; });
  std::ranges::stable_sort(by_size, std::greater(), [](auto& one) { return abs(one.second); });
  // A row that stood for just one other would save nothing.
  std::size_t shown = by_size.size();
  if (shown > max_rows + 1) shown = max_rows;
  std::vector<WaterfallRow> rows;
  for (const auto& [id, time] : std::span(by_size).first(shown)) {
    rows.push_back(row_of(id, time));
    rows.back().time = time;
  }
  if (shown == by_size.size()) return rows;
  WaterfallRow others{"(" + std::to_string(by_size.size() - shown) + " more)"};
  for (const auto& [id, time] : std::span(by_size).subspan(shown)) others.time += time;
  rows.push_back(std::move(others));
  return rows;
}

/// Returns the line's kernels, or failing those, the operators or calls that its time is charged
/// to.
const std::vector<Part>& parts_within(const Line& line) {
  if (line.kernels.empty()) return line.operators;
  return line.kernels;
}

/// Returns rows of kernels that sum to `whole`. If they do not by themselves, a row called `rest`
/// makes up the difference.
std::vector<WaterfallRow> kernel_rows(const std::map<std::string, Nanos>& times, Nanos whole,
                                      const std::string& rest,
                                      const std::function<Hue(Nanos)>& hue) {
  std::vector<WaterfallRow> rows =
      largest_rows(times, kMaxRowsOfKernels, [&](auto& name, Nanos time) {
        WaterfallRow row{.label = row_label(short_kernel_name(name)), .hue = hue(time)};
        if (row.label != name) row.detail = row_label(name);
        return row;
      });
  for (const WaterfallRow& row : rows) whole -= row.time;
  if (whole != 0ns && !rows.empty()) rows.push_back({rest, whole});
  return rows;
}

std::vector<WaterfallRow> kernels_of(const Line& line) {
  std::map<std::string, Nanos> times;
  for (const Part& part : parts_within(line)) times[part.name] += part.time;
  return kernel_rows(times, line.time, "(the rest)", [&](Nanos) { return hue_of(line.key); });
}

WaterfallRow ledger_row(const Line& line) {
  std::string detail;
  if (!is_waiting(line.key)) {
    detail = count_of(line.calls, "call");
    if (const std::string rate = rate_text(line); !rate.empty()) detail += ", " + rate;
  }
  return {row_label(label(line.key)), line.time, hue_of(line.key), detail, kernels_of(line)};
}

/// Returns the change in time of each of the line's kernels, by name.
std::map<std::string, Nanos> kernel_changes(const DiffLine& line) {
  std::map<std::string, Nanos> changes;
  for (const Line* member : line.a.lines) {
    for (const Part& part : parts_within(*member)) changes[part.name] -= part.time;
  }
  for (const Line* member : line.b.lines) {
    for (const Part& part : parts_within(*member)) changes[part.name] += part.time;
  }
  return changes;
}

/// Returns the row for the part of a line's change that one cause claims.
WaterfallRow claim_row(const DiffLine& line, Nanos claim) {
  const LineKey key = line.key();
  std::vector<std::string> place{line.step_kind, std::string(name_of(key.phase)),
                                 scope_label(key.scope)};
  std::erase(place, "");
  std::string text = line_label(line);
  if (!place.empty()) text += ", in " + join(place, " ");
  std::string detail = time_change_text(line.a.time, line.b.time);
  if (const std::string calls = calls_label(line); !calls.empty()) detail += "; calls: " + calls;
  const char* rest = claim == line.delta() ? "(the rest)" : "(counted under other causes)";
  return {row_label(text), claim, hue_of_change(claim), detail,
          kernel_rows(kernel_changes(line), claim, rest, hue_of_change)};
}

Chart waterfall_of_causes(const Judgement& judgement, std::span<const Cause> causes,
                          const DiffOptions& options, const SideNames& paths,
                          const std::string& unit, auto&& row_of) {
  const auto total = [](const std::string& side, const std::string& path, Nanos time) {
    WaterfallRow row{.label = side, .time = time, .total = true};
    // "A" or "B" alone says little.
    if (side.size() <= 1) row.label = row_label(side + ": " + path);
    return row;
  };
  Waterfall chart{{"time" + unit, Unit::kTime},
                  Unit::kChange,
                  {{"slower", hue_of_change(1ns)}, {"faster", hue_of_change(-1ns)}},
                  {total(options.names.a, paths.a, judgement.mean_a())}};
  for (const Cause& cause : causes) {
    if (cause.time == 0ns) continue;
    chart.rows.push_back({row_label(std::string(name_of(cause.kind)) + ": " + cause.summary),
                          cause.time, hue_of_change(cause.time),
                          cause.time > 0ns ? cause.advice : "",
                          largest_rows(cause.claims, kMaxRowsOfLines, row_of)});
  }
  chart.rows.push_back(total(options.names.b, paths.b, judgement.mean_b()));
  return {"From " + options.names.a + " to " + options.names.b + ", by cause", std::move(chart),
          kOpensNote};
}

}  // namespace

Chart ledger_waterfall(const Job& job) {
  const std::vector<Line> lines = roll_up(job.ledger.lines, by_signature);
  const std::string whole = job.has_steps() ? "step" : "capture";
  Waterfall chart{{"time per " + whole, Unit::kTime}};
  for (const Line& category : roll_up(job.ledger.lines, by_category)) {
    if (category.time == 0ns) continue;
    std::map<std::size_t, Nanos> members;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (by_category(lines[i].key) == category.key) members[i] = lines[i].time;
    }
    const double fraction = share(category.time, job.ledger.step).value();
    WaterfallRow row{category_label(category.key), category.time, hue_of(category.key),
                     format_percent(fraction) + " of the whole"};
    if (category.key.category == Category::kIdle) {
      row.inner = kernels_of(category);
    } else {
      row.inner = largest_rows(members, kMaxRowsOfLines,
                               [&](std::size_t i, Nanos) { return ledger_row(lines[i]); });
    }
    chart.rows.push_back(std::move(row));
  }
  chart.rows.push_back({.label = job.stage.value_or(whole),
                        .time = job.ledger.step,
                        .hue = Hue::kPale,
                        .total = true});
  return {"The ledger", std::move(chart), kOpensNote};
}

Chart diff_waterfall(const Diff& diff) {
  const bool has_steps = diff.a.has_steps() || diff.b.has_steps();
  return waterfall_of_causes(
      diff.judgement, diff.causes, diff.options, {diff.a.name, diff.b.name},
      has_steps ? " per step" : " per capture",
      [&](std::size_t line, Nanos claim) { return claim_row(diff.lines[line], claim); });
}

Chart diff_waterfall(const LogDiff& diff) {
  const auto row_of = [&](std::size_t line, Nanos claim) {
    const std::string& stage = diff.lines[line].stage;
    const char* rest = diff.lines.size() > 1 ? "(the rest)" : "the whole step";
    return WaterfallRow{stage.empty() ? rest : row_label(stage), claim, hue_of_change(claim)};
  };
  return waterfall_of_causes(diff.judgement, diff.causes, diff.options,
                             {diff.a.log.name, diff.b.log.name}, step_unit_text(diff.a), row_of);
}

}  // namespace laptime
