// Tables whose columns are the keys of vLLM's or SGLang's results, as scripts gather them.
#include <re2/re2.h>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/grid.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

bool is_serving_figure(const std::string& key) {
  static const RE2 figure(
      R"(\w+_throughput|request_goodput|(mean|median|std|p[\d_]+)_\w+_ms|total_\w+|duration|completed|failed|)"
      R"(max_output_tokens_per_s|max_concurrent_requests|accept_length|spec_decode_\w+|rtfx)");
  return RE2::FullMatch(key, figure);
}

/// It tells rows apart, and is not the work, which has its own column in reports.
bool names_rows(const Grid& grid, std::size_t column, const std::string& key) {
  return !is_work(fact_name(key).role) && std::ranges::any_of(grid.rows, [&](const GridRow& row) {
    return row.cells[column] != grid.rows[0].cells[column];
  });
}

/// A unit that someone added, to the cell or to the heading, counts before vLLM's.
double in_unit_of_key(const Grid& grid, const GridRow& row, std::size_t column,
                      const std::string& key) {
  auto [figure, unit] = grid.quantity(row, column);
  if (!unit && contains(grid.header[column], "(")) unit = parse_heading(grid.header[column]).unit;
  if (!unit) return figure.value;
  if (unit->per_device || unit->dimension == UnitKind::kOther) {
    grid.refuse(row, column, "has a unit of another kind than this key of vLLM's");
  }
  return figure.value * unit->scale * (key.ends_with("_ms") ? 1e3 : 1);
}

Run read_serving_row(const Grid& grid, const GridRow& row) {
  static const RE2 incidental(
      "|date|timestamp|id|index|unnamed_0|repeat|rep|trial|run_number|(best_of|input|output)_lens|"
      "ttfts|itls|latencies|errors|generated_texts");
  // SGLang's `concurrency` is a measured mean.
  const bool has_limit = std::ranges::any_of(
      grid.header, [](const std::string& name) { return snake_case(name) == "max_concurrency"; });
  Object document;
  Facts facts;
  std::vector<std::string> name;
  std::optional<RunStatus> status;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    const std::string key = snake_case(grid.header[i].substr(0, grid.header[i].find(" (")));
    const std::string& cell = row.cells[i];
    const bool is_unread = RE2::FullMatch(key, incidental) || (has_limit && key == "concurrency");
    if (is_unread || (is_blank_cell(cell) && cell != "inf")) continue;
    const bool is_figure = is_serving_figure(key);
    const bool is_count = key == "num_prompts" && is_quantity(cell);
    if (status_in(cell) && (is_figure || key == "status")) {
      status = status_in(cell);
    } else if (is_figure || is_count) {
      document.push_back({key, in_unit_of_key(grid, row, i, key)});
    } else if (key != "status" && !parse_heading(grid.header[i]).unit) {
      const bool in_name = names_rows(grid, i, key);
      set_fact(facts, grid.header[i], cell, {.in_name = in_name});
      if (in_name) name.push_back(is_quantity(cell) ? join({key, cell}, " ") : cell);
    }
  }
  Run result = serving_result(document);
  add_load_keys(document, result);
  result.name = join(name, ", ");
  result.format = "table";
  result.status = status.value_or(result.figures.empty() ? RunStatus::kBlocked : RunStatus::kPass);
  result.facts.merge(facts);
  return result;
}

}  // namespace

bool has_serving_keys(const Grid& grid) {
  static const RE2 rate("(output|request|total_token|total)_throughput");
  static const RE2 own(R"(completed|num_prompts|(output|request|total_token)_throughput)");
  bool has_rate = false;
  bool has_own = false;
  for (std::size_t i = 0; i < grid.header.size(); ++i) {
    const std::string key = snake_case(grid.header[i]);
    const bool has_units = std::ranges::any_of(
        grid.rows, [&](const GridRow& row) { return unit_in(row.cells[i]).has_value(); });
    has_rate = has_rate || (RE2::FullMatch(key, rate) && !has_units);
    // "Output throughput", in words, is anyone's, and could have any unit.
    has_own = has_own || (RE2::FullMatch(key, own) && !contains(grid.header[i], " ")) ||
              (is_serving_figure(key) && key.ends_with("_ms") && !contains(grid.header[i], "("));
  }
  return has_rate && has_own;
}

std::vector<Run> read_serving_table(const Grid& grid) {
  std::vector<Run> results;
  for (const GridRow& row : grid.rows) results.push_back(read_serving_row(grid, row));
  return merge_repeats(std::move(results));
}

}  // namespace laptime
