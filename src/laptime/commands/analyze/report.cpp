// Each `add_...` function adds one section: its data for programs, and its table for people.
#include "laptime/commands/analyze/report.h"

#include <fmt/format.h>

#include "laptime/analysis/roofline/link_share.h"
#include "laptime/base/units.h"
#include "laptime/commands/analyze/summary.h"
#include "laptime/commands/views/cross_rank_blocks.h"
#include "laptime/commands/views/cross_rank_data.h"
#include "laptime/commands/views/explanations.h"
#include "laptime/commands/views/kinds.h"
#include "laptime/commands/views/memory.h"
#include "laptime/commands/views/modules.h"
#include "laptime/commands/views/rates.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/timeline_chart.h"
#include "laptime/commands/views/waterfalls.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/findings.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

// Without --top, the report should fit a screen or two. Each table then has this many rows, and
// only the first findings come with evidence and advice.
constexpr std::size_t kDefaultTop = 6;
constexpr std::size_t kFindingsInFull = 3;
constexpr std::size_t kBriefEvidenceRows = 2;
// Categories are few and make up the whole step, so their table is seldom cut.
constexpr std::size_t kMinCategoryRows = 12;
// The columns of a `time_table` that can be summed.
constexpr std::array<std::size_t, 2> kTimeAndShare{0, 1};

class AnalyzeView {
 public:
  AnalyzeView(const Job& job, const ViewOptions& options)
      : job_(job),
        roofline_(job, options.devices),
        top_(options.top.value_or(kDefaultTop)),
        is_brief_(!options.top),
        with_long_data_(options.with_long_data),
        with_page_(options.with_page) {}

  Report build() && {
    report_.main_table = "ledger";
    report_.warnings = job_.profile.warnings;
    add_new_warnings(report_.warnings, roofline_.warnings());
    report_.data = {{"command", "analyze"},
                    {"stage", job_.stage},
                    {"devices", devices_data(job_)},
                    {"steps", steps_data(job_, with_long_data_)},
                    {"roofline", step_roofline_data(job_, roofline_)},
                    {"memory", memory_data(job_)}};
    std::ranges::move(analyze_summary(job_, roofline_), std::back_inserter(report_.blocks));
    add_kinds();
    if (with_page_) report_.show(ledger_waterfall(job_));
    add_findings();
    if (with_page_) add_charts();
    add_cross_rank();
    add_categories();
    add_stages();
    add_modules();
    add_operators();
    add_kernels();
    report_.show(memory_table(job_, top_));
    add_timelines();
    if (with_long_data_) add_ledger();
    return std::move(report_);
  }

 private:
  /// Returns a table whose first two columns are time per step and its share.
  static Table time_table(std::string title, std::vector<Column> columns) {
    columns.insert(columns.begin(), {{"per step", Unit::kTime}, {"share", Unit::kPercent}});
    return {std::move(title), std::move(columns)};
  }

  void add_row(Table& table, Nanos time, List cells) const {
    cells.insert(cells.begin(), {time, share(time, job_.ledger.step)});
    table.rows.push_back(std::move(cells));
  }

  void show(Table table, std::span<const std::size_t> summed = kTimeAndShare) {
    keep_top(table, top_, summed);
    report_.show(std::move(table));
  }

  [[nodiscard]] List collectives() const {
    List rows;
    for (const CollectiveTraffic& traffic : job_.cross_rank.traffic) {
      Object row = traffic_data(traffic);
      row.push_back({"ceiling_share", link_share(traffic, roofline_)});
      rows.emplace_back(std::move(row));
    }
    return rows;
  }

  /// Returns how many rows of evidence to show of the finding at this position.
  [[nodiscard]] std::size_t evidence_rows(std::size_t position) const {
    if (!is_brief_) return top_;
    if (position < kFindingsInFull) return kBriefEvidenceRows;
    return 0;
  }

  void add_kinds() {
    append(report_.data, {{"kind", job_.kind},
                          {"step_kinds", step_kinds_data(job_.kinds, &job_, with_long_data_)},
                          {"serving", serving_data(job_)},
                          {"graphs", graphs_data(job_)}});
    report_.show(step_kinds_table(job_.kinds, &job_, top_));
  }

  void add_modules() {
    ModuleView view = module_view(job_.ledger);
    report_.data.push_back({"modules", std::move(view.data)});
    show(std::move(view.table), {});  // modules nest, so they have no total
    if (view.sentence) report_.show(Paragraph{{*view.sentence}});
  }

  void add_findings() {
    const char* title = job_.predicted_unprofiled_step
                            ? "What to fix first, by its predicted gain, with its time in the trace"
                            : "What to fix first, by the most that it could win back";
    Table table = explanation_table(title, Unit::kTime);
    List data;
    for (const Finding& finding : find_findings(job_, roofline_)) {
      const std::size_t position = data.size();
      if (position < top_) {
        add_explanation(table, finding, job_.ledger.step, evidence_rows(position));
        if (finding.predicted_step) table.rows.push_back({{}, {}, {}, finding.forecast});
      }
      Object row{{"cause", name_of(finding.kind)}, {"ns", finding.time}};
      append(row, explanation_data(finding));
      append(row, estimate_data("predicted_", finding.predicted_step));
      row.push_back({"forecast", null_if_empty(finding.forecast)});
      row.push_back({"lines", finding.lines});
      data.emplace_back(std::move(row));
    }
    report_.data.push_back({"findings", std::move(data)});
    report_.show(std::move(table));
  }

  void add_charts() {
    std::string unit = " per step";
    if (job_.stage) unit = " in " + *job_.stage;
    report_.show(step_chart({step_series("", job_)}, unit));
    for (Chart& chart : size_charts(job_.kinds)) report_.show(std::move(chart));
    report_.show(timeline_chart({{"", &job_}}));
    report_.show(waiting_map(job_));
    report_.show(roofline_chart(job_, roofline_));
    report_.show(memory_chart(job_));
  }

  void add_cross_rank() {
    if (with_long_data_) {
      append(report_.data, {{"job", roster_data(job_)},
                            {"topology", topology_data(job_)},
                            {"collectives", collectives()},
                            {"stragglers", stragglers_data(job_)},
                            {"ranks", ranks_data(job_)},
                            {"roles", roles_data(job_)},
                            {"clocks", clocks_data(job_)},
                            {"critical_path", critical_path_data(job_)},
                            {"what_if", what_if_data(job_)}});
    }
    show(traffic_table(job_, &roofline_));
    Table roles = roles_table(job_);
    // If each rank has a role of its own, a table of ranks adds only which of them are late.
    if (roles.rows.size() < job_.profile.ranks.size() || !job_.cross_rank.stragglers.empty()) {
      show(ranks_table(job_), {});
    }
    show(std::move(roles), {});
    // On one device with no collectives, the ledger says nearly the same.
    if (is_brief_ && job_.cross_rank.calls == 0) return;
    show(critical_path_table(job_));
    report_.show(what_if_table(job_));
  }

  void add_categories() {
    Table table = time_table("By category", {{"category"}});
    List data;
    for (const Line& line : roll_up(job_.ledger.lines, by_category)) {
      if (line.time > 0ns) add_row(table, line.time, {category_label(line.key)});
      Object row{{"category", name_of(line.key.category)},
                 {"reason", null_if_empty(line.key.operation)}};
      append(row, tally_data(line, line.key.category));
      data.emplace_back(std::move(row));
    }
    report_.data.push_back({"categories", std::move(data)});
    keep_top(table, std::max(top_, kMinCategoryRows), kTimeAndShare);
    report_.blocks.emplace_back(std::move(table));
  }

  void add_stages() {
    Table table = time_table("By annotation", {{"idle", Unit::kTime},
                                               {"on host", Unit::kTime},
                                               {"calls", Unit::kNumber},
                                               {"annotation"}});
    List data;
    for (const auto& [name, stage] : longest_stages(job_)) {
      // One of JAX's name scopes exists only in the compiled program, so the host never calls it.
      const bool on_host = stage.calls > 0;
      const Value host = value_if(on_host, stage.host);
      add_row(table, stage.time, {stage.idle, host, value_if(on_host, stage.calls), name});
      data.emplace_back(Object{{"name", name},
                               {"calls", value_if(on_host, integer_if_whole(stage.calls))},
                               {"ns", stage.time},
                               {"idle_ns", stage.idle},
                               {"host_ns", host}});
    }
    report_.data.push_back({"stages", std::move(data)});
    show(std::move(table), {});  // annotations nest, so they have no total
  }

  void add_operators() {
    Table table = time_table("By operator and shape", {{"calls", Unit::kNumber},
                                                       {"rate", Unit::kNumber},
                                                       {"of peak", Unit::kNumber},
                                                       {"operator"}});
    List data;
    for (const Line& line : roll_up(job_.ledger.lines, by_signature)) {
      if (line.key.category == Category::kIdle) continue;
      add_row(table, line.time,
              {value_if(!is_waiting(line.key), line.calls), rate_text(line),
               peak_cell(line, roofline_), label(line.key)});
      if (!with_long_data_) continue;
      Object row = signature_data(line.key);
      append(row, tally_data(line, line.key.category));
      append(row, rates_data(line, roofline_));
      row.push_back({"where", where_data(where_of(line))});
      data.emplace_back(std::move(row));
    }
    report_.data.push_back({"operators", std::move(data)});
    show(std::move(table));
  }

  void add_kernels() {
    const std::vector<Part> kernels = merged(pointers(job_.ledger.lines)).kernels;
    Table table = time_table("By kernel", {{"calls", Unit::kNumber}, {"kernel"}});
    for (const Part& kernel : kernels) {
      // Shortening a name takes time, so it is skipped for a row that will not be shown.
      std::string name;
      if (with_page_ || table.rows.size() <= top_) name = short_kernel_name(kernel.name);
      add_row(table, kernel.time, {kernel.calls, name});
    }
    report_.data.push_back({"kernels", parts_data(kernels, Category::kOther)});
    show(std::move(table));
  }

  void add_timelines() {
    const bool has_losses =
        std::ranges::count(job_.profile.warnings, "missing-kernels", &Warning::code) > 0;
    std::string title = "Timeline of the whole capture";
    if (has_losses) title += ", in which lost kernels look idle";
    Table table{title,
                {{"span", Unit::kTime},
                 {"compute", Unit::kTime},
                 {"exposed comm", Unit::kTime},
                 {"exposed copy", Unit::kTime},
                 {"idle", Unit::kTime},
                 {"device"}}};
    for (const RankProfile& rank : job_.profile.ranks) {
      for (const DeviceProfile& device : rank.devices) {
        const Timeline& timeline = device.timeline;
        std::string name = fmt::format("rank {}", rank.rank);
        if (device.index) name += fmt::format(", device {}", *device.index);
        table.rows.push_back({timeline.span, timeline.compute, timeline.exposed_comm,
                              timeline.exposed_copy, timeline.idle, name});
      }
    }
    show(std::move(table), {});
  }

  void add_ledger() {
    List data;
    for (const Line& line : job_.ledger.lines) {
      Object row{{"id", line_id(line.key)}};
      append(row, key_data(line.key));
      append(row, tally_data(line, line.key.category));
      append(row, rates_data(line, roofline_));
      row.push_back({"where", where_data(where_of(line))});
      for_each_part_list([&](auto list, const char* name) {
        row.push_back({name, parts_data(line.*list, line.key.category)});
      });
      data.emplace_back(std::move(row));
    }
    report_.data.push_back({"ledger", std::move(data)});
  }

  const Job& job_;
  Roofline roofline_;
  std::size_t top_;
  bool is_brief_;
  bool with_long_data_;
  bool with_page_;
  Report report_;
};

}  // namespace

Report analyze_report(const Job& job, const ViewOptions& options) {
  return AnalyzeView(job, options).build();
}

}  // namespace laptime
