#include "laptime/views/diff_report.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/profile/labels.h"
#include "laptime/views/diff_summary.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultTop = 8;
constexpr std::size_t kDefaultTopGroups = 4;  // categories and annotations
constexpr std::array<std::size_t, 3> kChangeAndTimes{0, 1, 2};

Object times_data(Nanos a, Nanos b) {
  return {{"a_ns", a}, {"b_ns", b}, {"delta_ns", b - a}};
}

List side_kernels(const DiffSide& side) {
  std::vector<Line> lines;
  for (const Line* line : side.lines) lines.push_back(*line);
  const auto all = roll_up(lines, [](const LineKey&) { return LineKey{}; });
  return all.empty() ? List{} : parts_data(all[0].kernels, Category::kOther);
}

Object line_data(const DiffLine& line) {
  const LineKey key = line.key();
  Object row{{"id", line.id}, {"match", name_of(line.match)}};
  append(row, key_data(key));
  append(row, times_data(line.a.time, line.b.time));
  for (const auto& [prefix, side] : {std::pair("a_", &line.a), std::pair("b_", &line.b)}) {
    const LineKey own = common_key(side->lines);
    List ids;
    for (const Line* member : side->lines) ids.emplace_back(line_id(member->key));
    const std::string p = prefix;
    append(row, {{p + "calls", key.category == Category::kIdle ? Value() : tidy(side->calls)},
                 {p + "shapes", own.shapes.empty() ? Value() : Value(own.shapes)},
                 {p + "dtype", or_null(own.dtype)},
                 {p + "lines", std::move(ids)},
                 {p + "kernels", side_kernels(*side)}});
  }
  return row;
}

Object side_data(const Job& job) {
  return {{"name", job.name},
          {"step_ns", job.ledger.step},
          {"steps", steps_data(job)},
          {"devices", devices_data(job)}};
}

/// One side of a line that was matched loosely: what sets it apart from the other.
std::string side_label(const DiffLine& line, const DiffSide& side) {
  const LineKey shared = line.key();
  LineKey own = common_key(side.lines);
  std::set<std::string> operations;
  for (const Line* member : side.lines) operations.insert(member->key.operation);
  if (own.operation.empty()) {
    return fmt::format("{} and {} more", side.lines.front()->key.operation, operations.size() - 1);
  }
  if (own.shapes.empty() && side.lines.size() > 1 && shared.shapes.empty()) {
    own.variant = count_of(side.lines.size(), "shape");
  }
  if (!shared.operation.empty()) own.operation.clear();
  if (!shared.shapes.empty()) own.shapes.clear();
  if (!shared.dtype.empty() && own.dtype != kBytesDtype) own.dtype.clear();
  if (!shared.variant.empty() && own.variant == shared.variant) own.variant.clear();
  return label(own);
}

std::string line_label(const DiffLine& line) {
  const LineKey key = line.key();
  if (key.category == Category::kIdle) return category_label(key);
  if (line.match == Match::kOnlyA) return label(key) + " (only in A)";
  if (line.match == Match::kOnlyB) return label(key) + " (only in B)";
  if (line.match == Match::kExact) return label(key);
  const std::string shared = key.operation.empty() ? category_label(key) : label(key);
  const std::string a = side_label(line, line.a);
  const std::string b = side_label(line, line.b);
  if (a.empty() && b.empty()) return shared;
  if (a.empty() || b.empty()) return shared + " (" + a + b + (a.empty() ? " in B)" : " in A)");
  return a == b ? shared + ": " + a + " that differ" : shared + ": " + a + " -> " + b;
}

Value calls_cell(const DiffLine& line) {
  if (line.key().category == Category::kIdle) return {};
  const std::string a = format_number(line.a.calls);
  const std::string b = format_number(line.b.calls);
  return a == b ? a : a + " -> " + b;
}

Table change_table(std::string title, std::vector<Column> columns) {
  columns.insert(columns.begin(),
                 {{"change", Unit::kChange}, {"A", Unit::kTime}, {"B", Unit::kTime}});
  return {std::move(title), std::move(columns)};
}

class DiffView {
 public:
  DiffView(const Diff& diff, const ViewOptions& options) : diff_(diff), options_(options) {}

  Report build() && {
    report_.main_table = "lines";
    report_.warnings = diff_.warnings;
    add_verdict();
    add_operators();
    add_categories();
    add_stages();
    List lines;
    for (const DiffLine& line : diff_.lines) lines.emplace_back(line_data(line));
    report_.data.push_back({"lines", std::move(lines)});
    return std::move(report_);
  }

 private:
  using Changes = std::map<std::string, std::pair<Nanos, Nanos>>;

  void add_verdict() {
    const Judgement& judgement = diff_.judgement;
    const auto& interval = judgement.interval;
    const auto& gate = diff_.gate;
    report_.data = {
        {"command", "diff"},
        {"verdict", name_of(judgement.verdict)},
        {"stage", diff_.a.stage},
        {"a", side_data(diff_.a)},
        {"b", side_data(diff_.b)},
        {"delta_ns", judgement.delta()},
        {"ratio", judgement.ratio()},
        {"interval",
         interval ? Object{{"low_ns", interval->start}, {"high_ns", interval->end}} : Value()},
        {"threshold", diff_.options.verdict.threshold},
        {"gate",
         gate ? Object{{"limit", gate->limit}, {"passed", gate->passed}, {"reason", gate->reason}}
              : Value()}};
    report_.blocks.emplace_back(diff_headline(diff_));
    if (gate) {
      report_.blocks.emplace_back(
          Paragraph{{(gate->passed ? "Gate passed: " : "Gate failed: ") + gate->reason + "."},
                    gate->passed ? Tone::kGood : Tone::kBad});
    }
    report_.blocks.emplace_back(diff_notes(diff_));
  }

  void add_operators() {
    const std::vector<Line> a = roll_up(diff_.a.ledger.lines, by_signature);
    const std::vector<Line> b = roll_up(diff_.b.ledger.lines, by_signature);
    std::vector<DiffLine> lines = match_lines(a, b);
    std::erase_if(lines, [](const DiffLine& line) { return line.delta() == 0ns; });
    if (lines.empty()) return;
    // However few rows are asked for, the largest move against the first is among them.
    std::size_t top = options_.top.value_or(kDefaultTop);
    const auto opposed = std::ranges::find_if(lines, [&](const DiffLine& line) {
      return (line.delta() > 0ns) != (lines[0].delta() > 0ns) && is_large_move(diff_, line.delta());
    });
    if (opposed != lines.end() && static_cast<std::size_t>(opposed - lines.begin()) >= top) {
      std::rotate(lines.begin() + static_cast<std::ptrdiff_t>(top++), opposed, opposed + 1);
    }
    Table table = change_table("By operator and shape", {{"calls", Unit::kNumber}, {"line"}});
    for (const DiffLine& line : lines) {
      table.rows.push_back(
          {line.delta(), line.a.time, line.b.time, calls_cell(line), line_label(line)});
    }
    keep_top(table, top, kChangeAndTimes);
    report_.blocks.emplace_back(std::move(table));
  }

  void add_categories() {
    Changes changes;
    for (const Line& line : diff_.a.ledger.lines) {
      changes[std::string(name_of(line.key.category))].first += line.time;
    }
    for (const Line& line : diff_.b.ledger.lines) {
      changes[std::string(name_of(line.key.category))].second += line.time;
    }
    add_groups(changes, "categories", "category", "category", kChangeAndTimes);
  }

  void add_stages() {
    Changes changes;
    for (const auto& [name, stage] : stage_totals(diff_.a)) changes[name].first = stage.time;
    for (const auto& [name, stage] : stage_totals(diff_.b)) changes[name].second = stage.time;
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
    keep_top(table, options_.top.value_or(kDefaultTopGroups), summed);
    if (!table.rows.empty()) report_.blocks.emplace_back(std::move(table));
  }

  const Diff& diff_;
  const ViewOptions& options_;
  Report report_;
};

}  // namespace

Report diff_report(const Diff& diff, const ViewOptions& options) {
  return DiffView(diff, options).build();
}

}  // namespace laptime
