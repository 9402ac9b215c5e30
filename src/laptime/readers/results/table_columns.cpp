#include "laptime/readers/results/table_columns.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

bool has_word(const std::string& name, const char* words) {
  return RE2::PartialMatch(name, RE2(fmt::format("(^|_)({})($|_)", words)));
}

/// What is left of a heading without the words that any time's may have: "DiT", of "DiT E2E Time".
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

std::string item_in(const std::string& name, const std::string& otherwise) {
  if (has_word(name, "step|iter|iteration")) return "step";
  return has_word(name, "latency|request") ? "request" : otherwise;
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
    if (p95) std::tie(column.use, column.metric) = std::pair(ColumnUse::kMetric, kP95Time);
    column.item = item_in(name, column.item);
  } else if (is_mean) {
    column.use = ColumnUse::kStage;
    column.name = stage;
  }
}

void classify_figure(TableColumn& column, bool per_device) {
  const std::string name = snake_case(column.name);
  per_device = per_device || RE2::PartialMatch(column.name, "(?i)(/|per)[-_ ]*(gpu|device|chip)");
  column.per_device = per_device;
  const auto as = [&](Metric metric, bool fits) {
    column.use = fits ? ColumnUse::kMetric : ColumnUse::kOther;
    column.metric = metric;
  };
  const bool partial = has_word(
      name,
      "input|prompt|prefill|user|per_(request|req|stream)|interactivity|std|min|max|peak|goodput");
  switch (column.dimension) {
    case UnitKind::kTime: return classify_time(column);
    case UnitKind::kBytes:
      return as(Metric::kMemory,
                has_word(name, "mem|memory|vram|hbm|peak") && !has_word(name, "total|capacity"));
    case UnitKind::kPower:
      return as(Metric::kPower, !per_device && !has_word(name, "tdp|limit|cap|max|peak|idle"));
    case UnitKind::kItemRate: return as(Metric::kItems, !partial);
    case UnitKind::kFlopRate:
      return as(Metric::kTflops, !partial && !has_word(name, "total|aggregate"));
    case UnitKind::kByteRate: return as(Metric::kBandwidth, !partial);
    case UnitKind::kOther: return as(Metric::kTime, false);
    case UnitKind::kTokenRate:
      if (per_device) return as(Metric::kDeviceTokens, !partial);
      return as(has_word(name, "total") && !has_word(name, "output") ? Metric::kTotalTokens
                                                                     : Metric::kTokens,
                !partial);
  }
}

ColumnUse use_without_unit(const std::string& heading, bool numeric) {
  const std::string name = snake_case(heading);
  if (RE2::FullMatch(
          name,
          "|name|label|run|id|index|row|no|config|configuration|setup|system|variant|experiment")) {
    return numeric && !has_word(name, "name|label|config") ? ColumnUse::kIgnored
                                                           : ColumnUse::kLabel;
  }
  if (numeric && has_word(name, "time|latency|duration|ttft|tpot|itl|throughput")) {
    throw Error(fmt::format(
        "the column '{0}' has no unit; write it in the header or the cells, as in '{0} ({1})'",
        heading, has_word(name, "throughput") ? "tokens/s" : "ms"));
  }
  const bool measured = has_word(name,
                                 "speed_?up|ratio|efficiency|accuracy|score|loss|mfu|cost|price|"
                                 "memory|util|utilization|(total|generated)_tokens");
  return numeric && measured ? ColumnUse::kOther : ColumnUse::kField;
}

TableColumn classify_column(const Grid& grid, std::size_t index) {
  const auto [heading, unit] = parse_heading(grid.header[index]);
  const std::string name = snake_case(heading);
  std::vector<std::string> cells;
  for (const GridRow& row : grid.rows) {
    if (!is_blank_cell(row.cells[index]) && !status_in(row.cells[index])) {
      cells.push_back(row.cells[index]);
    }
  }
  const auto with_unit = std::ranges::find_if(
      cells, [](const std::string& cell) { return unit_in(cell).has_value(); });
  const bool numeric = 2 * std::ranges::count_if(cells, is_quantity) > std::ssize(cells);
  const std::optional<TypedUnit> found =
      unit || with_unit == cells.end() || !numeric ? unit : unit_in(*with_unit);
  TableColumn column{ColumnUse::kField, heading, unit};
  const auto as = [&](ColumnUse use) {
    column.use = use;
    return column;
  };
  if (RE2::FullMatch(name, "status|outcome")) return as(ColumnUse::kStatus);
  if (cells.empty() || RE2::FullMatch(name, "date|timestamp|link|url|repeat|rep|trial|attempt")) {
    return as(ColumnUse::kIgnored);
  }
  if (RE2::FullMatch(name, "notes?|comments?|remarks?|source")) return as(ColumnUse::kNote);
  if (RE2::FullMatch(
          name, "replicas|(failed|completed|successful)(_requests)?|errors|failures|warm_?ups?")) {
    return as(ColumnUse::kCount);
  }
  if (fact_name(heading).role != FactRole::kSetting &&
      !(found && found->dimension == UnitKind::kTime &&
        fact_name(heading).role != FactRole::kShape)) {
    return column;
  }
  const bool of_speed = found && found->dimension != UnitKind::kBytes &&
                        found->dimension != UnitKind::kPower &&
                        found->dimension != UnitKind::kOther;
  if (!of_speed &&
      has_word(
          name,
          "limit|cap|tdp|size|budget|chunk|max_(num|tokens)|gpu_memory_utilization|fraction")) {
    return column;
  }
  if (found) {
    column.dimension = found->dimension;
    column.item = found->item;
    classify_figure(column, found->per_device);
    return column;
  }
  return as(use_without_unit(heading, numeric));
}

bool is_speed(const TableColumn& column) {
  return column.use == ColumnUse::kMetric && (is_time(column.metric) || is_rate(column.metric));
}

/// "H100 (ms)" beside "MI300X (ms)" are two runs in one row.
void find_series(std::vector<TableColumn>& columns) {
  constexpr auto kKinds = std::to_array<std::pair<const char*, const char*>>(
      {{"device",
        R"((\d+x_?)?((a|h|b|gb|gh|v|l)\d{2,3}[a-z]?|l4|t4|mi\d{3}[a-z]?|tpu|v\d[ep]|rtx(_?\d+)?|gaudi\d?))"},
       {"engine", "vllm|sglang|tgi|trt|tensorrt|llama_cpp|pytorch|jax"},
       {"precision", "bf16|fp16|fp32|tf32|fp8|fp4|int8|int4"},
       {"variant", "before|after|baseline|ours|old|new|optimi[sz]ed|eager|compiled"}});
  for (const auto& [field, words] : kKinds) {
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

/// Some names are the work's only in a table; in a command, `--steps` or `-n` could be anything.
void name_shapes(const Grid& grid, std::vector<TableColumn>& columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto names_test = [&](const GridRow& row) { return is_llama_test(row.cells[i]); };
    // "PP4" is a layout, unless a test of generation stands beside it.
    const auto generates = [&](const GridRow& row) { return row.cells[i].starts_with("tg"); };
    if (std::ranges::all_of(grid.rows, names_test) &&
        (std::ranges::any_of(grid.rows, generates) || lower_case(columns[i].name) == "test")) {
      columns[i] = {ColumnUse::kField, "shape test"};
    }
  }
  const bool per_step = std::ranges::count(columns, "step", &TableColumn::item) > 0;
  for (TableColumn& column : columns) {
    const std::string name = snake_case(column.name);
    if (column.use != ColumnUse::kField) continue;
    if (name == "steps" && !per_step) column.name = "inference steps";
    if (RE2::FullMatch(name, "[mnk]|hidden(_size|_dim)?|(num_)?(heads|layers)|head_dim")) {
      column.name = "shape " + column.name;
    }
  }
}

/// Of two columns for one metric the first counts, unless a later time says that it is the whole.
void settle_rivals(std::vector<TableColumn>& columns, Warnings& warnings) {
  std::map<Metric, TableColumn*> holders;
  for (TableColumn& column : columns) {
    if (column.use != ColumnUse::kMetric || !column.series.empty()) continue;
    TableColumn*& holder = holders[column.metric];
    TableColumn* loser = &column;
    if (holder == nullptr || (column.metric == Metric::kTime &&
                              has_word(snake_case(column.name), "e2e|total|end|overall|latency") &&
                              !has_word(snake_case(holder->name), "e2e|end|latency"))) {
      std::swap(holder, loser);
    }
    if (loser == nullptr) continue;
    loser->use = ColumnUse::kOther;
    warnings.push_back(
        {"column-chosen", fmt::format("'{}' is taken as {}, and '{}' is only shown", holder->name,
                                      name_of(column.metric), loser->name)});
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
  name_shapes(grid, columns);
  find_series(columns);
  settle_rivals(columns, warnings);
  if (std::ranges::none_of(columns, is_speed)) {
    throw Error(
        "has no column of total time or of throughput, such as 'Latency (ms)' or 'tokens/s'; each "
        "row is a run, "
        "and its columns are " +
        list_in_words(grid.header, 8));
  }
  return columns;
}

}  // namespace laptime
