#include "laptime/commands/analyze/report.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/cross_rank_blocks.h"
#include "laptime/commands/views/cross_rank_data.h"
#include "laptime/commands/views/explanations.h"
#include "laptime/commands/views/memory.h"
#include "laptime/commands/views/rates.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/timeline_chart.h"
#include "laptime/commands/views/waterfalls.h"
#include "laptime/explain/features.h"
#include "laptime/explain/findings.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultTop = 6;
constexpr std::array<std::size_t, 2> kTimeAndShare{0, 1};

class AnalyzeView {
 public:
  AnalyzeView(const Job& job, const ViewOptions& options)
      : job_(job),
        roofline_(job, options.devices),
        top_(options.top.value_or(kDefaultTop)),
        brief_(!options.top),
        long_data_(options.with_long_data),
        page_(options.with_page) {}

  Report build() && {
    report_.main_table = "ledger";
    report_.warnings = job_.profile.warnings;
    add_new(report_.warnings, roofline_.warnings());
    report_.data = {{"command", "analyze"},
                    {"stage", job_.stage},
                    {"devices", devices_data(job_)},
                    {"steps", steps_data(job_)},
                    {"roofline", step_roofline_data(job_, roofline_)},
                    {"memory", memory_data(job_)}};
    add_summary();
    if (page_) report_.show(ledger_waterfall(job_));
    add_findings();
    if (page_) add_charts();
    add_teamwork();
    add_categories();
    add_stages();
    add_operators();
    add_kernels();
    report_.show(memory_table(job_, top_));
    add_timelines();
    if (long_data_) add_ledger();
    return std::move(report_);
  }

 private:
  /// A table whose first two columns are time per step and its share.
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
    for (const Traffic& traffic : job_.cross_rank.traffic) {
      Object row = traffic_data(traffic);
      row.push_back({"ceiling_share", link_share(traffic, roofline_)});
      rows.emplace_back(std::move(row));
    }
    return rows;
  }

  [[nodiscard]] std::string headline() const {
    const auto unexplained = [](const Line& line) {
      return is_idle(line.key, IdleReason::kUnknown);
    };
    const Nanos unknown = job_.doubtful() ? total(job_, unexplained).time : 0ns;
    std::vector<std::string> shares;
    const auto add_share = [&](Nanos time, const char* name) {
      const double fraction = share(time, job_.ledger.step).value_or(0);
      if (fraction >= 0.0005) shares.push_back(format_percent(fraction) + " " + name);
    };
    const Breakdown times = breakdown(job_.ledger);
    add_share(times.compute, job_.host_only() ? "in host operators" : "compute");
    if (times.waiting) {
      add_share(*times.transfer, "exposed transfer");
      add_share(*times.waiting, "waiting for other ranks");
    } else {
      add_share(times.comm, "exposed comm");
    }
    add_share(times.copy, "exposed copies");
    add_share(times.idle - unknown, job_.host_only() ? "outside operators" : "idle");
    add_share(unknown, "idle or lost");
    return fmt::format("{} {}{}{}", format_time(job_.ledger.step),
                       job_.has_steps() ? "per step" : "over the whole capture",
                       job_.stage ? " in " + *job_.stage : "",
                       shares.empty() ? "" : ": " + join(shares, ", "));
  }

  void add_summary() {
    report_.blocks.emplace_back(Paragraph{{headline()}, Tone::kHeadline});
    Paragraph details{{job_.name + ": " + devices_label(job_)}};
    if (!job_.repeats.empty()) {
      details.lines.push_back(
          repeats_sentence(job_.repeats, "Steps, ranks and times on the host are"));
    }
    std::ranges::move(teamwork_lines(job_), std::back_inserter(details.lines));
    const auto [shortest, longest] = std::ranges::minmax(job_.samples);
    const auto time = [](double sample) { return format_time(to_nanos(sample)); };
    if (!job_.has_steps()) {
      details.lines.emplace_back("No steps were found, so the whole capture counts as one.");
    } else {
      const bool inferred = job_.profile.ranks.front().step_source == StepSource::kPeriod;
      details.lines.push_back(
          (job_.samples.size() == 1
               ? "One steady step"
               : fmt::format("The mean of {} steady steps, from {} to {}", job_.samples.size(),
                             time(shortest), time(longest))) +
          (inferred ? ", found from the work's repeats." : "."));
    }
    if (const std::string steps = left_out_label(job_); !steps.empty()) {
      details.lines.push_back("Left out: " + steps + ".");
    }
    if (const auto text = step_roofline_text(job_, roofline_)) details.lines.push_back(*text);
    report_.blocks.emplace_back(std::move(details));
  }

  void add_findings() {
    constexpr std::size_t kInFull = 3;
    Table table =
        explanation_table("What to fix first, by the most that it could win back", Unit::kTime);
    List data;
    for (const Finding& finding : find_findings(job_, roofline_)) {
      const std::size_t brief_evidence = data.size() < kInFull ? 2 : 0;
      if (data.size() < top_) {
        add_explanation(table, finding, job_.ledger.step, brief_ ? brief_evidence : top_);
      }
      Object row{{"cause", name_of(finding.kind)}, {"ns", finding.time}};
      append(row, explanation_data(finding));
      row.push_back({"lines", finding.lines});
      data.emplace_back(std::move(row));
    }
    report_.data.push_back({"findings", std::move(data)});
    report_.show(std::move(table));
  }

  void add_charts() {
    report_.show(
        step_chart({step_series("", job_)}, job_.stage ? " in " + *job_.stage : " per step"));
    report_.show(timeline_chart({{"", &job_}}));
    report_.show(waiting_map(job_));
    report_.show(roofline_chart(job_, roofline_));
    report_.show(memory_chart(job_));
  }

  void add_teamwork() {
    if (long_data_) {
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
    if (roles.rows.size() < job_.profile.ranks.size() || !job_.cross_rank.stragglers.empty()) {
      show(ranks_table(job_), {});
    }
    show(std::move(roles), {});
    // On one device with no collectives, the ledger says nearly the same.
    if (brief_ && job_.cross_rank.calls == 0) return;
    show(critical_path_table(job_));
    report_.show(what_if_table(job_));
  }

  void add_categories() {
    Table table = time_table("By category", {{"category"}});
    List data;
    for (const Line& line : roll_up(job_.ledger.lines, by_category)) {
      if (line.time > 0ns) add_row(table, line.time, {category_label(line.key)});
      Object row{{"category", name_of(line.key.category)}, {"reason", or_null(line.key.operation)}};
      append(row, tally_data(line, line.key.category));
      data.emplace_back(std::move(row));
    }
    report_.data.push_back({"categories", std::move(data)});
    keep_top(table, std::max(top_, 2 * kDefaultTop), kTimeAndShare);
    report_.blocks.emplace_back(std::move(table));
  }

  void add_stages() {
    Table table = time_table("By annotation", {{"idle", Unit::kTime},
                                               {"on host", Unit::kTime},
                                               {"calls", Unit::kNumber},
                                               {"annotation"}});
    List data;
    for (const auto& [name, stage] : longest_stages(job_)) {
      // A name scope exists only in the compiled program.
      const bool on_host = stage.calls > 0;
      const Value host = on_host ? stage.host : Value();
      add_row(table, stage.time, {stage.idle, host, on_host ? stage.calls : Value(), name});
      data.emplace_back(Object{{"name", name},
                               {"calls", on_host ? tidy(stage.calls) : Value()},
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
              {is_waiting(line.key) ? Value() : line.calls, rate_text(line),
               peak_cell(line, roofline_), label(line.key)});
      if (!long_data_) continue;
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
      const bool shown = page_ || table.rows.size() <= top_;
      add_row(table, kernel.time, {kernel.calls, shown ? short_kernel_name(kernel.name) : ""});
    }
    report_.data.push_back({"kernels", parts_data(kernels, Category::kOther)});
    show(std::move(table));
  }

  void add_timelines() {
    const bool has_losses =
        std::ranges::count(job_.profile.warnings, "missing-kernels", &Warning::code) > 0;
    Table table{has_losses ? "Timeline of the whole capture, in which lost kernels look idle"
                           : "Timeline of the whole capture",
                {{"span", Unit::kTime},
                 {"compute", Unit::kTime},
                 {"exposed comm", Unit::kTime},
                 {"exposed copy", Unit::kTime},
                 {"idle", Unit::kTime},
                 {"device"}}};
    for (const RankProfile& rank : job_.profile.ranks) {
      for (const DeviceProfile& device : rank.devices) {
        const Timeline& t = device.timeline;
        const std::string index = device.index ? fmt::format(", device {}", *device.index) : "";
        table.rows.push_back({t.span, t.compute, t.exposed_comm, t.exposed_copy, t.idle,
                              fmt::format("rank {}{}", rank.rank, index)});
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
  bool brief_;
  bool long_data_;
  bool page_;
  Report report_;
};

}  // namespace

Report analyze_report(const Job& job, const ViewOptions& options) {
  return AnalyzeView(job, options).build();
}

}  // namespace laptime
