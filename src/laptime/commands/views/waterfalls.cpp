#include "laptime/commands/views/waterfalls.h"

#include <functional>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/commands/views/diff_labels.h"
#include "laptime/commands/views/hues.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/explain/features.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

constexpr std::size_t kMostCascadeLines = 30;
constexpr std::size_t kMostCascadeKernels = 8;
constexpr std::size_t kWidestCascade = 160;
constexpr const char* kOpensNote = "A row with an arrow opens to what it is made of.";

std::string cascade_text(std::string_view text) {
  return shorten(printable(text), kWidestCascade);
}

Hue hue_of_change(Nanos change) {
  return change > 0ns ? Hue::kRed : Hue::kBlue;
}

/// The `most` largest amounts, and a row for all the others. `row_of` gives a row but for its time.
template <typename Id>
std::vector<Cascade> largest(const std::map<Id, Nanos>& amounts, std::size_t most, auto&& row_of) {
  std::vector<std::pair<Id, Nanos>> by_size(amounts.begin(), amounts.end());
  std::erase_if(by_size, [](const auto& one) { return one.second == 0ns; });
  std::ranges::stable_sort(by_size, std::greater(), [](auto& one) { return abs(one.second); });
  std::vector<Cascade> rows;
  for (const auto& [id, time] : by_size) {
    if (rows.size() < most || by_size.size() == most + 1) {
      rows.emplace_back(row_of(id, time)).time = time;
      continue;
    }
    if (rows.size() == most) {
      rows.push_back({"(" + std::to_string(by_size.size() - most) + " more)"});
    }
    rows.back().time += time;
  }
  return rows;
}

/// Its kernels; failing those, the operators or calls that its time is charged to.
const std::vector<Part>& parts_within(const Line& line) {
  return line.kernels.empty() ? line.operators : line.kernels;
}

/// Rows of kernels that sum to `whole`, with one called `rest` if they do not by themselves.
std::vector<Cascade> kernel_rows(const std::map<std::string, Nanos>& times, Nanos whole,
                                 const std::string& rest, const std::function<Hue(Nanos)>& hue) {
  std::vector<Cascade> rows = largest(times, kMostCascadeKernels, [&](auto& name, Nanos time) {
    const std::string brief = cascade_text(short_kernel_name(name));
    return Cascade{brief, {}, hue(time), brief == name ? "" : cascade_text(name)};
  });
  for (const Cascade& row : rows) whole -= row.time;
  if (whole != 0ns && !rows.empty()) rows.push_back({rest, whole});
  return rows;
}

std::vector<Cascade> kernels_of(const Line& line) {
  std::map<std::string, Nanos> times;
  for (const Part& part : parts_within(line)) times[part.name] += part.time;
  return kernel_rows(times, line.time, "(the rest)", [&](Nanos) { return hue_of(line.key); });
}

Cascade ledger_row(const Line& line) {
  const std::string rate = rate_text(line);
  return {
      cascade_text(label(line.key)), line.time, hue_of(line.key),
      is_waiting(line.key) ? "" : count_of(line.calls, "call") + (rate.empty() ? "" : ", " + rate),
      kernels_of(line)};
}

Cascade claim_row(const DiffLine& line, Nanos claim) {
  std::map<std::string, Nanos> changes;
  for (const auto& [side, sign] : {std::pair(&line.a, -1), std::pair(&line.b, 1)}) {
    for (const Line* member : side->lines) {
      for (const Part& part : parts_within(*member)) changes[part.name] += sign * part.time;
    }
  }
  const LineKey key = line.key();
  std::vector<std::string> place{std::string(name_of(key.phase)), scope_label(key.scope)};
  std::erase(place, "");
  const std::string calls = calls_label(line);
  return {cascade_text(line_label(line) + (place.empty() ? "" : ", in " + join(place, " "))), claim,
          hue_of_change(claim),
          format_time(line.a.time) + " -> " + format_time(line.b.time) +
              (calls.empty() ? "" : "; calls: " + calls),
          kernel_rows(changes, claim,
                      claim == line.delta() ? "(the rest)" : "(counted under other causes)",
                      hue_of_change)};
}

Chart waterfall_of_causes(const Judgement& judgement, std::span<const Cause> causes,
                          const DiffOptions& options, const SideNames& paths,
                          const std::string& unit, auto&& row_of) {
  const auto total = [](const std::string& side, const std::string& path, Nanos time) {
    return Cascade{.label = side.size() > 1 ? side : cascade_text(side + ": " + path),
                   .time = time,
                   .total = true};
  };
  Waterfall chart{{"time" + unit, Unit::kTime},
                  Unit::kChange,
                  {{"slower", hue_of_change(1ns)}, {"faster", hue_of_change(-1ns)}},
                  {total(options.names.a, paths.a, judgement.a)}};
  for (const Cause& cause : causes) {
    if (cause.time == 0ns) continue;
    chart.rows.push_back({cascade_text(std::string(name_of(cause.kind)) + ": " + cause.summary),
                          cause.time, hue_of_change(cause.time),
                          cause.time > 0ns ? cause.advice : "",
                          largest(cause.claims, kMostCascadeLines, row_of)});
  }
  chart.rows.push_back(total(options.names.b, paths.b, judgement.b));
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
    const auto row_of = [&](std::size_t i, Nanos) { return ledger_row(lines[i]); };
    chart.rows.push_back({category_label(category.key), category.time, hue_of(category.key),
                          format_percent(*share(category.time, job.ledger.step)) + " of the whole",
                          category.key.category == Category::kIdle
                              ? kernels_of(category)
                              : largest(members, kMostCascadeLines, row_of)});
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
    return Cascade{stage.empty() ? rest : cascade_text(stage), claim, hue_of_change(claim)};
  };
  return waterfall_of_causes(diff.judgement, diff.causes, diff.options,
                             {diff.a.log.name, diff.b.log.name}, pace_unit(diff.a), row_of);
}

}  // namespace laptime
