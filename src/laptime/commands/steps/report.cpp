#include "laptime/commands/steps/report.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/kinds.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/commands/views/step_charts.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultSteps = 10;
constexpr std::size_t kStepsOnPage = 2000;
// So many warm-up steps are always shown; more would crowd out the spikes.
constexpr std::ptrdiff_t kWarmupStepsShown = 3;
// A shorter time between steps, as a share of one, is the cost of the loop itself.
constexpr double kMinShareBetweenSteps = 0.01;

/// A long step is given to the millisecond, as logs give it.
std::string step_time_text(Nanos time) {
  return time >= 1s ? fmt::format("{:.3f} s", to_double(time) / 1e9) : format_time(time);
}

Value finite_or_null(std::optional<double> number) {
  return number && std::isfinite(*number) ? Value(*number) : Value();
}

std::set<std::int64_t> spiking_steps(const StepStatistics& stats) {
  std::set<std::int64_t> steps;
  for (const Spike& spike : stats.spikes) steps.insert(spike.step);
  return steps;
}

List step_rows_data(const StepStatistics& stats) {
  const std::set<std::int64_t> spiking = spiking_steps(stats);
  List rows;
  for (const auto& [rank, steps] : stats.log.ranks) {
    for (const LoggedStep& step : steps) {
      rows.emplace_back(
          Object{{"rank", rank},
                 {"step", step.number},
                 {"duration_ns", stats.if_timed(step.duration)},
                 {"covers", step.covers},
                 {"use", name_of(step.use)},
                 {"spike", step.use == LogUse::kSteady && spiking.contains(step.number)},
                 {"tflops", step.tflops},
                 {"tokens_per_sec", step.tokens_per_second},
                 {"loss", finite_or_null(step.loss)},
                 {"peak_memory_bytes", integer_if_whole(step.peak_bytes)},
                 {"kind", step.kind}});
    }
  }
  return rows;
}

/// Returns the period of the kind of step that has most of the spikes.
std::optional<std::int64_t> spike_period(const StepStatistics& stats) {
  const std::set<std::int64_t> spiking = spiking_steps(stats);
  for (const GroupTimes& group : stats.kinds.groups) {
    const auto spikes = std::ranges::count_if(stats.samples, [&](const StepSample& sample) {
      return sample.kind == group.kind.name && spiking.contains(sample.step);
    });
    if (group.kind.period && 2 * spikes > std::ssize(spiking)) return group.kind.period;
  }
  return std::nullopt;
}

Object trends_data(const StepStatistics& stats) {
  std::vector<Spike> by_size = stats.spikes;
  std::ranges::stable_sort(by_size, std::greater(), &Spike::excess);
  List spikes;
  for (const auto& [step, time, excess] : by_size) {
    spikes.emplace_back(Object{{"step", step},
                               {"duration_ns", stats.if_timed(time)},
                               {"excess_ns", stats.if_timed(excess)}});
  }
  Value drift;
  if (stats.drift) {
    const auto [early, late, since] = *stats.drift;
    drift = Object{{"early_ns", stats.if_timed(early)},
                   {"late_ns", stats.if_timed(late)},
                   {"change", share(late - early, early)},
                   {"since_step", since}};
  }
  return {{"spikes", std::move(spikes)},
          {"spike_period", spike_period(stats)},
          {"drift", std::move(drift)}};
}

List scalars_data(const StepLog& log) {
  List rows;
  for (const auto& [tag, points, last] : log.scalars) {
    rows.emplace_back(Object{{"tag", tag}, {"points", points}, {"last", finite_or_null(last)}});
  }
  return rows;
}

std::string stability_sentence(const StepStatistics& stats) {
  if (stats.log.is_whole_run) return whole_run_sentence(stats);
  const char* noun = stats.log.are_means ? "steady line" : "steady step";
  if (!stats.variation) {
    return "It is that of " + count_of(stats.samples.size(), noun) + ", so its noise is unknown.";
  }
  return fmt::format("The mean of {}, from {} to {}: median {}, variation {}.",
                     count_of(stats.samples.size(), noun), format_time(stats.shortest),
                     format_time(stats.longest), format_time(stats.median),
                     format_percent(*stats.variation));
}

std::optional<std::string> warmup_sentence(const StepStatistics& stats) {
  std::string text = left_out_label(stats);
  if (!text.empty()) text = "Left out: " + text + ".";
  if (stats.warmup_excess && stats.timed) {
    text += " Compiling and warming up cost " + format_time(*stats.warmup_excess) + ".";
  }
  if (stats.log.setting.compile) {
    text += " The log states a compile time of " + format_time(*stats.log.setting.compile) + ".";
  }
  if (text.empty()) return std::nullopt;
  return std::string(trim(text));
}

Paragraph steps_notes(const StepStatistics& stats) {
  const LoggedConfig& setting = stats.log.setting;
  Paragraph notes{{stability_sentence(stats)}};
  if (!stats.repeats.empty()) {
    notes.lines.insert(notes.lines.begin(), repeats_sentence(stats.repeats, "The rest is"));
  }
  if (const auto sentence = warmup_sentence(stats)) notes.lines.push_back(*sentence);
  std::ranges::move(trend_sentences(stats), std::back_inserter(notes.lines));
  const Nanos between = stats.between.value_or(0ns);
  if (between > fraction_of(stats.step, kMinShareBetweenSteps)) {
    notes.lines.push_back(fmt::format(
        "A further {} passes between steps, which is {} of the loop.", format_time(between),
        format_percent(share(between, between + stats.step).value())));
  }
  if (stats.peak_tflops) {
    notes.lines.push_back(fmt::format("MFU is against a peak of {} TFLOP/s in {}.",
                                      format_number(*stats.peak_tflops), setting.dtype));
  }
  if (stats.peak_bytes) {
    notes.lines.push_back("Peak memory: " + format_bytes(*stats.peak_bytes) + ".");
  }
  return notes;
}

Table stages_table(const StepStatistics& stats) {
  Table table{"By stage", {{"per step", Unit::kTime}, {"share", Unit::kPercent}, {"stage"}}};
  for (const Value& stage : logged_stages_data(stats)) {
    const std::string& name = *find(*stage.as<Object>(), "name")->as<std::string>();
    table.rows.push_back({stats.stages.at(name), share(stats.stages.at(name), stats.step), name});
  }
  return table;
}

/// Shows `top` steps in their order. Warm-up steps and spikes are chosen before the others.
Table steps_table(const StepStatistics& stats, std::size_t top) {
  const std::vector<LoggedStep>& steps = stats.log.ranks.begin()->second;
  const std::set<std::int64_t> spiking = spiking_steps(stats);
  const auto is_spike = [&](const LoggedStep& step) {
    return step.use == LogUse::kSteady && spiking.contains(step.number);
  };
  std::vector<const LoggedStep*> shown;
  shown.reserve(steps.size());
  for (const LoggedStep& step : steps) shown.push_back(&step);
  std::ranges::stable_sort(shown, std::greater(), [&](const LoggedStep* step) {
    return std::pair(step->use == LogUse::kWarmup && step - steps.data() < kWarmupStepsShown,
                     is_spike(*step) ? *step->duration : 0ns);
  });
  shown.resize(std::min(shown.size(), top));
  std::ranges::sort(shown);
  std::string title;
  if (shown.size() < steps.size()) {
    title = fmt::format("{} of {} steps", shown.size(), steps.size());
  }
  Table table{title,
              {{"step", Unit::kNumber},
               {"time", Unit::kTime},
               {"TFLOP/s", Unit::kNumber},
               {"loss", Unit::kNumber},
               {""}}};
  for (const LoggedStep* step : shown) {
    std::string_view note;
    if (step->use != LogUse::kSteady) note = name_of(step->use);
    if (is_spike(*step)) note = "spike";
    if (step->use == LogUse::kSteady && step->kind != kPlainStep) note = step->kind;
    Value loss;
    if (step->loss) loss = fmt::format("{:.4g}", *step->loss);
    table.rows.push_back({std::to_string(step->number), step->duration, step->tflops, loss, note});
  }
  drop_empty_columns(table);
  return table;
}

}  // namespace

Report steps_report(const StepStatistics& stats, const ViewOptions& options) {
  Report report{.data = {{"command", "steps"},
                         {"stage", stats.stage},
                         {"name", stats.log.name},
                         {"steps", logged_steps_data(stats)}},
                .main_table = "rows",
                .warnings = stats.log.warnings};
  append(report.data, logged_figures_data(stats));
  append(report.data, trends_data(stats));
  append(report.data,
         {{"stages", logged_stages_data(stats)}, {"scalars", scalars_data(stats.log)}});
  report.data.push_back(
      {"step_kinds", stats.timed ? step_kinds_data(stats.kinds, nullptr) : List{}});
  if (options.with_long_data) report.data.push_back({"rows", step_rows_data(stats)});
  const std::string rates = rates_label(stats);
  std::string headline = step_time_text(stats.step) + step_unit_text(stats);
  if (!rates.empty()) headline += ": " + rates;
  Paragraph notes = steps_notes(stats);
  List summary{headline};
  summary.insert(summary.end(), notes.lines.begin(), notes.lines.end());
  report.data.push_back({"summary", std::move(summary)});
  std::string source = stats.log.name + ": " + format_label(stats.log);
  if (!stats.log.setting.device.empty()) source += ", on " + stats.log.setting.device;
  notes.lines.insert(notes.lines.begin(), source);
  report.blocks = {Paragraph{{headline}, Tone::kHeadline}, std::move(notes)};
  if (options.with_page) report.show(step_chart({step_series("", stats)}, step_unit_text(stats)));
  report.show(stages_table(stats));
  const std::size_t top = options.top.value_or(kDefaultSteps);
  if (stats.timed) report.show(step_kinds_table(stats.kinds, nullptr, top));
  report.blocks.emplace_back(steps_table(stats, top));
  if (options.with_page && top < std::min(kStepsOnPage, stats.log.ranks.begin()->second.size())) {
    Table more = steps_table(stats, kStepsOnPage);
    more.page_only = true;
    if (more.title.empty()) more.title = "Every step";
    report.show(std::move(more));
  }
  return report;
}

}  // namespace laptime
