#include "laptime/commands/diff/trace_report.h"

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/diff/answer.h"
#include "laptime/commands/diff/figure_report.h"
#include "laptime/commands/diff/kinds.h"
#include "laptime/commands/diff/log_report.h"
#include "laptime/commands/diff/stage_lines.h"
#include "laptime/commands/diff/summary.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/commands/views/cross_rank_data.h"
#include "laptime/commands/views/diff_labels.h"
#include "laptime/commands/views/explanations.h"
#include "laptime/commands/views/memory.h"
#include "laptime/commands/views/modules.h"
#include "laptime/commands/views/rates.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/timeline_chart.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/commands/views/waterfalls.h"
#include "laptime/explain/features/lines.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultTopLines = 6;
constexpr std::size_t kDefaultTopGroups = 4;  // categories and annotations
constexpr std::size_t kScreenHeight = 36;
constexpr std::size_t kTableMargin = 3;  // a blank line, a title and headings
constexpr std::array<std::size_t, 3> kChangeAndTimes{0, 1, 2};

Object times_data(Nanos a, Nanos b) {
  return {{"a_ns", a}, {"b_ns", b}, {"delta_ns", b - a}};
}

Object line_data(const DiffLine& line, const Roofline& in_a, const Roofline& in_b) {
  const LineKey key = line.key();
  Object row{{"id", line.id}, {"match", name_of(line.match)}};
  append(row, key_data(key));
  append(row, times_data(line.a.time, line.b.time));
  const DiffSide& longer = line.delta() >= 0ns ? line.b : line.a;
  const DiffSide& shorter = line.delta() >= 0ns ? line.a : line.b;
  row.push_back(
      {"where", where_data(where_of_change(merged(shorter.lines), merged(longer.lines)))});
  row.push_back({"step_kind", null_if_empty(line.step_kind)});
  const auto add_side = [&](const std::string& prefix, const DiffSide& side,
                            const Roofline& roofline) {
    Line all = merged(side.lines);
    all.key = common_key(side.lines);
    List ids;
    for (const Line* member : side.lines) ids.emplace_back(line_id(member->key));
    Value calls = integer_if_whole(side.calls);
    if (key.category == Category::kIdle && side.calls == 0) calls = Value();
    Object data{{"calls", std::move(calls)},
                {"shapes", all.key.shapes.empty() ? Value() : Value(all.key.shapes)},
                {"dtype", null_if_empty(all.key.dtype)}};
    append(data, rates_data(all, roofline));
    append(data, {{"lines", std::move(ids)}, {"kernels", parts_data(all.kernels, key.category)}});
    for (Member& member : data) row.push_back({prefix + member.key, std::move(member.value)});
  };
  add_side("a_", line.a, in_a);
  add_side("b_", line.b, in_b);
  return row;
}

Object side_data(const Job& job, Nanos step, const Roofline& roofline, const ViewOptions& options) {
  return {{"name", job.name},
          {"step_ns", step},
          {"profiled_step_ns", job.ledger.step},
          {"steps", steps_data(job, options.with_long_data)},
          {"devices", devices_data(job)},
          {"roofline", step_roofline_data(job, roofline)},
          {"job", roster_data(job)},
          {"topology", topology_data(job)},
          {"collectives", collectives_data(job)},
          {"stragglers", stragglers_data(job)}};
}

Table change_table(std::string title, std::vector<Column> columns) {
  columns.insert(columns.begin(),
                 {{"change", Unit::kChange}, {"A", Unit::kTime}, {"B", Unit::kTime}});
  return {std::move(title), std::move(columns)};
}

class DiffView {
 public:
  DiffView(const RunPair& pair, const Diff& diff, const std::optional<LoadDiff>& of_requests,
           const ViewOptions& options)
      : pair_(pair),
        diff_(diff),
        of_requests_(of_requests),
        options_(options),
        in_a_(diff.a, options.devices),
        in_b_(diff.b, options.devices) {}

  Report build() && {
    report_.main_table = "lines";
    report_.warnings = diff_.warnings;
    add_new_warnings(report_.warnings, in_a_.warnings());
    add_new_warnings(report_.warnings, in_b_.warnings());
    add_verdict();
    if (options_.with_page) {
      report_.show(cautions_table(pair_.comparability));
      report_.show(diff_waterfall(diff_));
    }
    add_causes();
    add_kinds();
    const ModuleView modules = module_view(diff_.ledger_a(), diff_.ledger_b());
    add_notes(modules.sentence);
    if (options_.with_page) {
      report_.show(timeline_chart({{"A", &diff_.a}, {"B", &diff_.b}}));
      report_.show(step_chart({step_series("A", diff_.a), step_series("B", diff_.b)},
                              diff_.a.stage ? " in " + *diff_.a.stage : " per step"));
    }
    add_operators();
    add_modules(modules);
    add_categories();
    add_stages();
    if (!options_.with_long_data) return std::move(report_);
    List lines;
    for (const DiffLine& line : diff_.lines) lines.emplace_back(line_data(line, in_a_, in_b_));
    report_.data.push_back({"lines", std::move(lines)});
    return std::move(report_);
  }

 private:
  using Changes = std::map<std::string, std::pair<Nanos, Nanos>>;

  void add_verdict() {
    const Judgement& judgement = diff_.judgement;
    report_.data =
        answer_data(pair_, &judgement, side_data(diff_.a, judgement.mean_a(), in_a_, options_),
                    side_data(diff_.b, judgement.mean_b(), in_b_, options_));
    report_.data.push_back({"memory", memory_change_data(diff_.a, diff_.b)});
    if (!pair_.comparison.of_steps) {
      report_.blocks.emplace_back(figure_headline(pair_));
    } else if (pair_.a.basis == Basis::kTrace) {
      report_.blocks.emplace_back(diff_headline(diff_));
    } else {
      report_.blocks.emplace_back(log_headline(pair_, judgement));
    }
    if (pair_.gate) report_.blocks.emplace_back(gate_paragraph(*pair_.gate));
    if (of_requests_) {
      report_.data.push_back({"request_causes", causes_data(of_requests_->causes, nullptr)});
      report_.show(load_causes_table(*of_requests_, options_.top));
    }
    if (pair_.a.basis != Basis::kTrace || !pair_.comparison.of_steps) {
      const std::string which = of_requests_ ? "The causes in a step" : "The causes";
      Paragraph sources{{which + " are from their traces: " + format_time(diff_.a.ledger.step) +
                         " -> " + format_time(diff_.b.ledger.step) + ", under the profiler."}};
      if (diff_.is_scaled) {
        sources.lines.emplace_back(
            "Their time on the host is scaled to the steps without it; their details are as "
            "traced.");
      }
      report_.show(std::move(sources));
    }
  }

  void add_causes() {
    report_.data.push_back({"causes", causes_data(diff_, true)});
    report_.data.push_back({"offsets", causes_data(diff_.offsets, nullptr)});
    report_.show(causes_table(diff_, options_.top));
  }

  void add_kinds() {
    // The kinds are those of the steps that the verdict is on.
    const bool is_logged = pair_.comparison.of_steps && pair_.a.basis != Basis::kTrace;
    const bool is_other_logged = pair_.comparison.of_steps && pair_.b.basis != Basis::kTrace;
    report_.data.push_back(
        {"step_kinds",
         kind_changes_data(diff_.judgement, is_logged ? pair_.a.steps->kinds : diff_.a.kinds,
                           is_other_logged ? pair_.b.steps->kinds : diff_.b.kinds)});
    report_.show(kind_changes_table(diff_.judgement, options_.top));
  }

  void add_modules(ModuleView view) {
    report_.data.push_back({"modules", std::move(view.data)});
    show_if_room(std::move(view.table), {});  // they nest, so have no total
  }

  void add_notes(const std::optional<std::string>& on_modules) {
    const bool decides = pair_.comparison.of_steps.has_value();
    Paragraph notes = diff_notes(diff_, decides, decides && pair_.a.basis == Basis::kTrace);
    if (const auto text = found_steps_sentence(pair_)) notes.lines.push_back(*text);
    if (on_modules) notes.lines.push_back(*on_modules);
    if (const auto text = memory_change_text(diff_.a, diff_.b)) notes.lines.push_back(*text);
    std::ranges::move(caution_sentences(pair_), std::back_inserter(notes.lines));
    report_.data.push_back({"comparability", differences_data(pair_.comparability, false)});
    report_.blocks.emplace_back(std::move(notes));
  }

  void add_operators() {
    const std::vector<Line> a = roll_up(diff_.ledger_a().lines, by_signature);
    const std::vector<Line> b = roll_up(diff_.ledger_b().lines, by_signature);
    std::vector<DiffLine> lines = match_lines(a, b);
    std::erase_if(lines, [](const DiffLine& line) { return line.delta() == 0ns; });
    if (lines.empty()) return;
    // However few rows are asked for, the largest move against the first is among them.
    std::size_t top = options_.top.value_or(kDefaultTopLines);
    const auto opposed = std::ranges::find_if(lines, [&](const DiffLine& line) {
      return (line.delta() > 0ns) != (lines[0].delta() > 0ns) && is_large_move(diff_, line.delta());
    });
    if (opposed != lines.end() && static_cast<std::size_t>(opposed - lines.begin()) >= top) {
      std::rotate(lines.begin() + static_cast<std::ptrdiff_t>(top), opposed, opposed + 1);
      ++top;
    }
    Table table = change_table("By operator and shape", {{"calls", Unit::kNumber}, {"line"}});
    for (const DiffLine& line : lines) {
      table.rows.push_back(
          {line.delta(), line.a.time, line.b.time, calls_label(line), line_label(line)});
    }
    keep_top(table, top, kChangeAndTimes);
    report_.blocks.emplace_back(std::move(table));
  }

  void add_categories() {
    Changes changes;
    for (const Line& line : diff_.ledger_a().lines) {
      changes[std::string(name_of(line.key.category))].first += line.time;
    }
    for (const Line& line : diff_.ledger_b().lines) {
      changes[std::string(name_of(line.key.category))].second += line.time;
    }
    for (const auto& remainder : diff_.remainders) {
      const auto& [in_a, in_b] = *remainder;
      changes[in_a.key.operation] = {in_a.time, in_b.time};
    }
    add_groups(changes, "categories", "category", "category", kChangeAndTimes);
  }

  void add_stages() {
    Changes changes;
    const auto in_a = stage_totals(diff_.a, diff_.ledger_a());
    const auto in_b = stage_totals(diff_.b, diff_.ledger_b());
    // A run that has very many names has their numbers hidden, and then the other's must be too.
    const auto change_of = [&](const std::string& name) -> auto& {
      const std::string family = numbers_hidden(name);
      return changes[in_a.contains(family) || in_b.contains(family) ? family : name];
    };
    for (const auto& [name, stage] : in_a) change_of(name).first += stage.time;
    for (const auto& [name, stage] : in_b) change_of(name).second += stage.time;
    add_groups(changes, "stages", "name", "annotation", {});  // they nest, so have no total
  }

  void add_groups(const Changes& changes, const char* table_key, const char* name_key,
                  const std::string& noun, std::span<const std::size_t> summed) {
    std::vector<std::pair<std::string, std::pair<Nanos, Nanos>>> groups(changes.begin(),
                                                                        changes.end());
    std::ranges::stable_sort(groups, std::greater(), [](const auto& group) {
      return abs(group.second.second - group.second.first);
    });
    Table table = change_table("By " + noun, {{noun}});
    List data;
    for (const auto& [name, times] : groups) {
      const auto [a, b] = times;
      if (a != b) table.rows.push_back({b - a, a, b, name});
      Object row{{name_key, name}};
      append(row, times_data(a, b));
      data.emplace_back(std::move(row));
    }
    report_.data.push_back({table_key, std::move(data)});
    show_if_room(std::move(table), summed);
  }

  void show_if_room(Table table, std::span<const std::size_t> summed) {
    keep_top(table, options_.top.value_or(kDefaultTopGroups), summed);
    // Unless more is asked for, these give way to what matters more on the one screen.
    table.page_only = !options_.top && height() + table.rows.size() + kTableMargin > kScreenHeight;
    report_.show(std::move(table));
  }

  [[nodiscard]] std::size_t height() const {
    return static_cast<std::size_t>(std::ranges::count(render_text(report_, false), '\n'));
  }

  const RunPair& pair_;
  const Diff& diff_;
  const std::optional<LoadDiff>& of_requests_;
  const ViewOptions& options_;
  Roofline in_a_;
  Roofline in_b_;
  Report report_;
};

}  // namespace

Report trace_diff_report(const RunPair& pair, const Diff& diff,
                         const std::optional<LoadDiff>& of_requests, const ViewOptions& options) {
  return DiffView(pair, diff, of_requests, options).build();
}

}  // namespace laptime
