// Classifies each column of a typed table. The unit in its heading or its cells says what kind of
// figure it holds, and the words of the heading say which metric that is.
#include "laptime/readers/results/table_columns.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// Returns whether a name in snake case has one of `words`, which are alternatives in a pattern.
bool has_word(const std::string& name, std::string_view words) {
  return RE2::PartialMatch(name, RE2(fmt::format("(^|_)({})($|_)", words)));
}

/// Returns a heading without the words that any time's heading may have: "DiT", for "DiT E2E Time".
std::string stage_words(const std::string& heading) {
  static const RE2 general(
      R"((?i)\b(e2el?|end|to|total|overall|time|latency|duration|mean|avg|average|wall|clock|elapsed|)"
      R"(runtime|run|per|median|p\d+|request|req|step|iter|iteration|image|video|sample|in)\b|[-_/(),:])");
  static const RE2 spaces(" +");
  std::string words = heading;
  std::ranges::replace(words, '_', ' ');
  RE2::GlobalReplace(&words, general, " ");
  RE2::GlobalReplace(&words, spaces, " ");
  return std::string(trim(words));
}

/// Returns what a column called `name` times: a step, a request, or else `otherwise`.
std::string item_in(const std::string& name, const std::string& otherwise) {
  if (has_word(name, "step|iter|iteration")) return "step";
  if (has_word(name, "latency|request")) return "request";
  return otherwise;
}

void classify_time(TableColumn& column) {
  using enum Metric;
  const std::string name = snake_case(column.name);
  const bool median = has_word(name, "median|p50|med");
  const bool p99 = has_word(name, "p99|99th") && !contains(name, "99_9");
  const bool p95 = has_word(name, "p95|95th");
  const bool spread =
      has_word(name, R"(std|stdev|stddev|sd|err|error|ci|min|max|best|worst|var|p\d+|\d+th)") &&
      !median && !p99 && !p95;
  const auto by_statistic = [&](Metric mean, Metric middle, Metric tail) {
    column.metric = median ? middle : mean;
    if (p99) column.metric = tail;
    column.use = p95 ? ColumnUse::kOther : ColumnUse::kMetric;
  };
  const std::string stage = stage_words(column.name);
  const bool whole = RE2::FullMatch(
      lower_case(stage), "|gen|generation|inference|response|train|training|exec|execution");
  const bool is_mean = !median && !p99 && !p95;
  column.use = ColumnUse::kOther;
  if (spread ||
      has_word(name, "compile|compilation|startup|warmup|warm|load|loading|timeout|slo")) {
    return;
  }
  if (has_word(name, "ttft|first_token")) {
    by_statistic(kTtft, kMedianTtft, kP99Ttft);
  } else if (has_word(name, "itl|inter_token")) {
    if (is_mean) by_statistic(kItl, kItl, kItl);
  } else if (has_word(name, "tpot|per_output_token|per_token") || column.item == "token") {
    by_statistic(kTpot, kMedianTpot, kP99Tpot);
    column.item.clear();
  } else if (whole) {
    by_statistic(kTime, kMedianTime, kP99Time);
    if (p95) {
      column.use = ColumnUse::kMetric;
      column.metric = kP95Time;
    }
    column.item = item_in(name, column.item);
  } else if (is_mean) {
    column.use = ColumnUse::kStage;
    column.name = stage;
  }
}

/// Returns the metric of a column that is not a time, or nothing if it is only to be shown.
std::optional<Metric> metric_of_figure(const TableColumn& column) {
  const std::string name = snake_case(column.name);
  // Such a rate covers only a part of the work, or is not the mean.
  const bool partial = has_word(
      name,
      "input|prompt|prefill|user|per_(request|req|stream)|interactivity|std|min|max|peak|goodput");
  switch (column.dimension) {
    case UnitKind::kBytes:
      if (!has_word(name, "mem|memory|vram|hbm|peak") || has_word(name, "total|capacity")) break;
      return Metric::kMemory;
    case UnitKind::kPower:
      if (column.per_device || has_word(name, "tdp|limit|cap|max|peak|idle")) break;
      return Metric::kPower;
    case UnitKind::kItemRate:
      if (partial) break;
      return Metric::kItems;
    case UnitKind::kFlopRate:
      if (partial || has_word(name, "total|aggregate")) break;
      return Metric::kTflops;
    case UnitKind::kByteRate:
      if (partial) break;
      return Metric::kBandwidth;
    case UnitKind::kTokenRate:
      if (partial) break;
      if (column.per_device) return Metric::kDeviceTokens;
      if (has_word(name, "total") && !has_word(name, "output")) return Metric::kTotalTokens;
      return Metric::kTokens;
    case UnitKind::kTime:
    case UnitKind::kOther: break;
  }
  return std::nullopt;
}

void classify_figure(TableColumn& column, const TypedUnit& unit) {
  column.dimension = unit.dimension;
  column.item = unit.item;
  column.per_device =
      unit.per_device || RE2::PartialMatch(column.name, "(?i)(/|per)[-_ ]*(gpu|device|chip)");
  if (column.dimension == UnitKind::kTime) {
    classify_time(column);
  } else if (const std::optional<Metric> metric = metric_of_figure(column)) {
    column.use = ColumnUse::kMetric;
    column.metric = *metric;
  } else {
    column.use = ColumnUse::kOther;
  }
}

ColumnUse use_without_unit(const std::string& heading, bool numeric) {
  const std::string name = snake_case(heading);
  if (RE2::FullMatch(
          name,
          "|name|label|run|id|index|row|no|config|configuration|setup|system|variant|experiment")) {
    if (numeric && !has_word(name, "name|label|config")) return ColumnUse::kIgnored;
    return ColumnUse::kLabel;
  }
  if (numeric && has_word(name, "time|latency|duration|ttft|tpot|itl|throughput")) {
    throw Error(fmt::format(
        "the column '{0}' has no unit; write it in the header or the cells, as in '{0} ({1})'",
        heading, has_word(name, "throughput") ? "tokens/s" : "ms"));
  }
  const bool measured = has_word(name,
                                 "speed_?up|ratio|efficiency|accuracy|score|loss|mfu|cost|price|"
                                 "memory|util|utilization|(total|generated)_tokens");
  if (numeric && measured) return ColumnUse::kOther;
  return ColumnUse::kFact;
}

/// Returns the use of a column whose name alone decides it.
std::optional<ColumnUse> use_by_name(const std::string& name, bool has_cells) {
  if (RE2::FullMatch(name, "status|outcome")) return ColumnUse::kStatus;
  if (!has_cells || RE2::FullMatch(name, "date|timestamp|link|url|repeat|rep|trial|attempt")) {
    return ColumnUse::kIgnored;
  }
  if (RE2::FullMatch(name, "notes?|comments?|remarks?|source")) return ColumnUse::kNote;
  if (RE2::FullMatch(
          name, "replicas|(failed|completed|successful)(_requests)?|errors|failures|warm_?ups?")) {
    return ColumnUse::kCount;
  }
  return std::nullopt;
}

/// Returns whether a column says how a run was set up, even if it has a unit.
bool describes_setup(const std::string& heading, UnitKind kind) {
  // A time under the name of a fact is still a time, unless that fact is a shape of the work.
  const FactRole role = fact_name(heading).role;
  if (role == FactRole::kShape) return true;
  if (role != FactRole::kSetting && kind != UnitKind::kTime) return true;
  const bool is_speed_unit =
      kind != UnitKind::kBytes && kind != UnitKind::kPower && kind != UnitKind::kOther;
  return !is_speed_unit &&
         has_word(
             snake_case(heading),
             "limit|cap|tdp|size|budget|chunk|max_(num|tokens)|gpu_memory_utilization|fraction");
}

std::optional<TypedUnit> first_unit_in(const std::vector<std::string>& cells) {
  for (const std::string& cell : cells) {
    if (std::optional<TypedUnit> unit = unit_in(cell)) return unit;
  }
  return std::nullopt;
}

TableColumn classify_column(const Grid& grid, std::size_t index) {
  const auto [heading, heading_unit] = parse_heading(grid.header[index]);
  std::vector<std::string> cells;
  for (const GridRow& row : grid.rows) {
    if (!is_blank_cell(row.cells[index]) && !status_in(row.cells[index])) {
      cells.push_back(row.cells[index]);
    }
  }
  const bool numeric = 2 * std::ranges::count_if(cells, is_quantity) > std::ssize(cells);
  std::optional<TypedUnit> unit = heading_unit;
  if (!unit && numeric) unit = first_unit_in(cells);

  TableColumn column{ColumnUse::kFact, heading, heading_unit};
  if (const std::optional<ColumnUse> use = use_by_name(snake_case(heading), !cells.empty())) {
    column.use = *use;
  } else if (describes_setup(heading, unit ? unit->dimension : UnitKind::kOther)) {
    column.use = ColumnUse::kFact;
  } else if (unit) {
    classify_figure(column, *unit);
  } else {
    column.use = use_without_unit(heading, numeric);
  }
  return column;
}

bool is_speed(const TableColumn& column) {
  return column.use == ColumnUse::kMetric && (is_time(column.metric) || is_rate(column.metric));
}

/// Marks the columns of a wide table, where "H100 (ms)" beside "MI300X (ms)" are two runs in one
/// row.
void find_series(std::vector<TableColumn>& columns) {
  const std::vector<std::pair<const char*, std::string>> kinds(
      {{"device",
        R"((\d+x_?)?((a|h|b|gb|gh|v|l)\d{2,3}[a-z]?|l4|t4|mi\d{3}[a-z]?|tpu|v\d[ep]|rtx(_?\d+)?|gaudi\d?))"},
       {"engine", "vllm|sglang|tgi|trt|tensorrt|llama_cpp|pytorch|jax"},
       {"precision", join(precision_names(), "|")},
       {"variant", "before|after|baseline|ours|old|new|optimi[sz]ed|eager|compiled"}});
  for (const auto& [field, words] : kinds) {
    std::vector<TableColumn*> found;
    for (TableColumn& column : columns) {
      if ((is_speed(column) || column.use == ColumnUse::kStage) &&
          has_word(snake_case(column.name), words)) {
        found.push_back(&column);
      }
    }
    if (found.size() < 2) continue;
    for (TableColumn* column : found) {
      column->series = field;
      column->use = ColumnUse::kMetric;
      RE2::GlobalReplace(
          &column->name,
          R"((?i)[ _]*\b(time|latency|throughput|ttft|tpot|itl|mean|median|p99|total|output)\b[ _]*)",
          "");
    }
    return;
  }
}

/// Renames the columns that give the shape of the work. Their names mean that only in a table; in a
/// command, `--steps` or `-n` could be anything.
void rename_shape_columns(const Grid& grid, std::vector<TableColumn>& columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto names_test = [&](const GridRow& row) { return is_llama_test(row.cells[i]); };
    // "PP4" is a layout, unless a test of generation stands beside it.
    const auto generates = [&](const GridRow& row) { return row.cells[i].starts_with("tg"); };
    if (std::ranges::all_of(grid.rows, names_test) &&
        (std::ranges::any_of(grid.rows, generates) || lower_case(columns[i].name) == "test")) {
      columns[i] = {ColumnUse::kFact, "shape test"};
    }
  }
  const bool per_step = std::ranges::count(columns, "step", &TableColumn::item) > 0;
  for (TableColumn& column : columns) {
    const std::string name = snake_case(column.name);
    if (column.use != ColumnUse::kFact) continue;
    if (name == "steps" && !per_step) column.name = "inference steps";
    if (RE2::FullMatch(name, "[mnk]|hidden(_size|_dim)?|(num_)?(heads|layers)|head_dim")) {
      column.name = "shape " + column.name;
    }
  }
}

/// Of two columns for one metric, keeps the first, unless a later time says that it is the whole.
void resolve_duplicate_metrics(std::vector<TableColumn>& columns, Warnings& warnings) {
  std::map<Metric, TableColumn*> chosen;
  for (TableColumn& column : columns) {
    if (column.use != ColumnUse::kMetric || !column.series.empty()) continue;
    TableColumn*& kept = chosen[column.metric];
    TableColumn* dropped = &column;
    if (kept == nullptr || (column.metric == Metric::kTime &&
                            has_word(snake_case(column.name), "e2e|total|end|overall|latency") &&
                            !has_word(snake_case(kept->name), "e2e|end|latency"))) {
      std::swap(kept, dropped);
    }
    if (dropped == nullptr) continue;
    dropped->use = ColumnUse::kOther;
    warnings.push_back(
        {"column-chosen", fmt::format("'{}' is taken as {}, and '{}' is only shown", kept->name,
                                      name_of(column.metric), dropped->name)});
  }
  const auto is_stage = [](const TableColumn& column) { return column.use == ColumnUse::kStage; };
  if (std::ranges::any_of(columns, is_speed) || std::ranges::count_if(columns, is_stage) != 1) {
    return;
  }
  std::ranges::find_if(columns, is_stage)->use = ColumnUse::kMetric;  // the only time there is
}

}  // namespace

std::vector<TableColumn> classify_columns(const Grid& grid, Warnings& warnings) {
  std::vector<TableColumn> columns;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    columns.push_back(classify_column(grid, i));
    if (!grid.header[i].empty() && std::ranges::count(grid.header, grid.header[i]) > 1) {
      throw Error("has two columns called '" + grid.header[i] +
                  "'; give each a heading of its own, in one row");
    }
  }
  rename_shape_columns(grid, columns);
  find_series(columns);
  resolve_duplicate_metrics(columns, warnings);
  if (std::ranges::none_of(columns, is_speed)) {
    throw Error(
        "has no column of total time or of throughput, such as 'Latency (ms)' or 'tokens/s'; each "
        "row is a run, and its columns are " +
        list_in_words(grid.header, 8));
  }
  return columns;
}

}  // namespace laptime
