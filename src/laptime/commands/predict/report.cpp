#include "laptime/commands/predict/report.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultLines = 8;
// The columns of a `lines_table` that can be summed.
constexpr std::array<std::size_t, 3> kTimes{0, 1, 2};

Value bytes_cell(std::optional<double> bytes) {
  if (!bytes) return {};
  return std::round(*bytes);
}

Paragraph headline(const Job& job, const Estimate& now, const Prediction& prediction) {
  const Estimate& step = prediction.step;
  std::string text = fmt::format("Predicted: {} per {} ({} to {})", format_time(step.time),
                                 job.has_steps() ? "step" : "capture", format_time(step.low),
                                 format_time(step.high));
  if (prediction.layout) text += " with " + prediction.layout->text();
  const double for_same_work = to_double(step.time) / prediction.batch;
  if (format_time(to_nanos(for_same_work)) != format_time(now.time) && step.time > 0ns &&
      now.time > 0ns) {
    text += ", " + size_of_change(for_same_work / to_double(now.time)) + " than now";
    if (prediction.batch != 1) text += " for each sample";
  }
  return {{text}, Tone::kHeadline};
}

std::string memory_sentence(const Prediction& prediction) {
  if (!prediction.peak_bytes) return "Its peak memory is not known.";
  std::string text = "Its tensors would take " + format_bytes(*prediction.peak_bytes) + " at most";
  if (prediction.fits == false) text += ", which does not fit in the " + prediction.device;
  return text + ".";
}

Paragraph details(const Job& job, const Estimate& now, const Prediction& prediction) {
  // These are in the order of Limit.
  constexpr std::array kLimits{"Kernels", "Communication", "Copies", "The host"};
  Paragraph text{{job.name + ": " + devices_label(job)}};
  text.lines.push_back(fmt::format("Now: {} as traced, and without the profiler {}.",
                                   format_time(job.ledger.step),
                                   job.unprofiled_step ? format_time(*job.unprofiled_step)
                                                       : "a predicted " + estimate_text(now)));
  text.lines.push_back(fmt::format("{} would limit the step. {}",
                                   kLimits.at(index_of(prediction.limit)),
                                   memory_sentence(prediction)));
  return text;
}

std::vector<PredictedLine> rolled_up(std::span<const PredictedLine> lines,
                                     LineKey (*reduce)(const LineKey&)) {
  std::map<LineKey, PredictedLine> sums;
  for (const PredictedLine& line : lines) {
    const LineKey key = reduce(line.key);
    PredictedLine& sum = sums.try_emplace(key, PredictedLine{key}).first->second;
    sum.now += line.now;
    sum.then += line.then;
  }
  std::vector<PredictedLine> rolled;
  for (auto& [key, line] : sums) rolled.push_back(std::move(line));
  std::ranges::stable_sort(rolled, std::greater(), &PredictedLine::then);
  return rolled;
}

Table lines_table(std::string title, std::string heading, std::span<const PredictedLine> lines,
                  const std::function<std::string(const LineKey&)>& label_of, std::size_t top) {
  Table table{std::move(title),
              {{"now", Unit::kTime},
               {"predicted", Unit::kTime},
               {"change", Unit::kChange},
               {std::move(heading)}}};
  for (const PredictedLine& line : lines) {
    // What the rounding of lines leaves is no change.
    const bool is_same = format_time(line.now) == format_time(line.then);
    table.rows.push_back(
        {line.now, line.then, is_same ? 0ns : line.then - line.now, label_of(line.key)});
  }
  keep_top(table, top, kTimes);
  return table;
}

Table changes_table(const Prediction& prediction, std::size_t top) {
  std::vector<PredictedLine> lines = rolled_up(prediction.lines, by_signature);
  std::erase_if(lines, [](const PredictedLine& line) {
    return line.key.category == Category::kIdle || format_time(line.now) == format_time(line.then);
  });
  std::ranges::stable_sort(lines, std::greater(),
                           [](const PredictedLine& line) { return abs(line.then - line.now); });
  return lines_table("The largest predicted changes", "operator, as traced", lines, label, top);
}

Object times_data(const PredictedLine& line) {
  return {{"now_ns", line.now}, {"predicted_ns", line.then}};
}

List ledger_data(const Prediction& prediction) {
  List rows;
  for (const PredictedLine& line : prediction.lines) {
    Object row{{"id", line_id(line.key)}};
    append(row, key_data(line.key));
    append(row, times_data(line));
    rows.emplace_back(std::move(row));
  }
  return rows;
}

List categories_data(std::span<const PredictedLine> categories) {
  List rows;
  for (const PredictedLine& line : categories) {
    Object row{{"category", name_of(line.key.category)},
               {"reason", null_if_empty(line.key.operation)}};
    append(row, times_data(line));
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Object outcome_data(const Prediction& prediction) {
  Object data{{"layout", prediction.layout ? Value(prediction.layout->text()) : Value()},
              {"predicted", true}};
  append(data, estimate_data("", prediction.step));
  append(data, {{"limit", name_of(prediction.limit)},
                {"peak_memory_bytes", bytes_cell(prediction.peak_bytes)},
                {"fits", prediction.fits}});
  return data;
}

List layouts_data(std::span<const Prediction> predictions) {
  List rows;
  for (const Prediction& prediction : predictions) {
    Object row = outcome_data(prediction);
    for (const ParallelAxis axis : kParallelAxes) {
      row.push_back({std::string(name_of(axis)), prediction.layout.value()[axis]});
    }
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Table layouts_table(std::span<const Prediction> predictions, std::size_t top) {
  Table table{"Layouts, by their predicted step",
              {{"predicted", Unit::kTime},
               {"low", Unit::kTime},
               {"high", Unit::kTime},
               {"memory", Unit::kNumber},
               {"limit"},
               {"layout"}}};
  for (const Prediction& one : predictions) {
    Value memory;
    if (one.peak_bytes) {
      memory = format_bytes(*one.peak_bytes) + (one.fits == false ? ", too much" : "");
    }
    table.rows.push_back({one.step.time, one.step.low, one.step.high, memory, name_of(one.limit),
                          one.layout.value().text()});
  }
  drop_empty_columns(table);
  keep_top(table, top, {});
  return table;
}

Table assumptions_table(const Prediction& prediction) {
  Table table{"What the prediction assumes", {{"", Unit::kProse}}};
  for (const std::string& text : prediction.assumptions) table.rows.push_back({text});
  return table;
}

}  // namespace

Report predict_report(const Job& job, const Estimate& now, std::span<const Prediction> predictions,
                      bool ranks_layouts, const ViewOptions& options) {
  const Prediction& best = predictions.front();
  const std::size_t top = options.top.value_or(kDefaultLines);
  const std::vector<PredictedLine> categories = rolled_up(best.lines, by_category);
  Report report{.data = {{"command", "predict"}},
                .main_table = ranks_layouts ? "layouts" : "ledger",
                .warnings = job.profile.warnings};
  append(report.data, outcome_data(best));
  append(report.data, {{"ratio", share(best.step.time, now.time)},
                       {"device", null_if_empty(best.device)},
                       {"traced_step_ns", job.ledger.step},

                       {"unprofiled_step_ns", job.unprofiled_step.value_or(now.time)},
                       {"assumptions", best.assumptions},
                       {"categories", categories_data(categories)}});
  report.data.push_back({"layouts", ranks_layouts ? layouts_data(predictions) : List{}});
  report.data.push_back({"ledger", ledger_data(best)});

  report.show(headline(job, now, best));
  report.show(details(job, now, best));
  if (ranks_layouts) report.show(layouts_table(predictions, top));
  report.show(lines_table("By category, without the profiler", "category", categories,
                          category_label, std::max(top, categories.size())));
  report.show(changes_table(best, top));
  report.show(assumptions_table(best));
  return report;
}

}  // namespace laptime
