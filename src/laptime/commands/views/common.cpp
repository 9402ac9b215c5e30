#include "laptime/commands/views/common.h"

#include <fmt/format.h>

#include "laptime/base/check.h"
#include "laptime/base/pool.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

Object rank_steps_data(const RankProfile& rank) {
  List durations;
  List uses;
  List kinds;
  for (const Step& step : rank.steps) {
    durations.emplace_back(step.duration);
    uses.emplace_back(name_of(step.use));
    kinds.emplace_back(rank.kinds[step.kind].name);
  }
  return {{"durations_ns", std::move(durations)},
          {"uses", std::move(uses)},
          {"kinds", std::move(kinds)},
          {"warmup", std::ranges::count(rank.steps, StepUse::kWarmup, &Step::use)},
          {"source", name_of(rank.step_source)}};
}

const char* why_left_out(StepUse use) {
  switch (use) {
    case StepUse::kWarmup: return "warm-up";
    case StepUse::kLostKernels: return "lost kernels";
    case StepUse::kNoWork: return "launched nothing";
    default: return "incomplete";
  }
}

/// Returns the rank's step within the job's stage, as a mean over its devices.
Nanos rank_step(const Job& job, const RankProfile& rank) {
  Int128 total = 0;
  for (const Ledger& ledger : rank.ledgers) {
    if (job.stage) {
      total += only_stage(ledger, *job.stage).step.count();
    } else {
      total += ledger.step.count();
    }
  }
  return rounded_mean(total, std::ssize(rank.ledgers));
}

/// Returns the total of a column from row `first` on, unless a cell there is no number.
std::optional<double> column_total(const Table& table, std::size_t column, std::size_t first) {
  double total = 0;
  for (std::size_t i = first; i < table.rows.size(); ++i) {
    const std::optional<double> cell = table.rows[i][column].number();
    if (!cell) return std::nullopt;
    total += *cell;
  }
  return total;
}

}  // namespace

Object signature_data(const Signature& signature) {
  return {{"category", name_of(signature.category)},
          {"operation", null_if_empty(signature.operation)},
          {"shapes", value_if(!signature.shapes.empty(), signature.shapes)},
          {"dtype", null_if_empty(signature.dtype)},
          {"variant", null_if_empty(signature.variant)}};
}

Object key_data(const LineKey& key) {
  Object data = signature_data(key);
  append(data, {{"phase", null_if_empty(name_of(key.phase))}, {"scope", scope_label(key.scope)}});
  return data;
}

Object tally_data(const Tally& tally, Category category) {
  const bool has_calls = category != Category::kIdle || tally.calls != 0;
  return {{"calls", value_if(has_calls, integer_if_whole(tally.calls))},
          {"ns", tally.time},
          {"busy_ns", value_if(has_calls, tally.busy)}};
}

List parts_data(const std::vector<Part>& parts, Category category) {
  List rows;
  for (const Part& part : parts) {
    Object row{{"name", part.name}};
    append(row, tally_data(part, category));
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Object estimate_data(const std::string& prefix, const std::optional<Estimate>& estimate) {
  const Estimate times = estimate.value_or(Estimate{});
  return {{prefix + "step_ns", value_if(estimate.has_value(), times.time)},
          {prefix + "low_ns", value_if(estimate.has_value(), times.low)},
          {prefix + "high_ns", value_if(estimate.has_value(), times.high)}};
}

std::string estimate_text(const Estimate& estimate) {
  return fmt::format("{} ({} to {})", format_time(estimate.time), format_time(estimate.low),
                     format_time(estimate.high));
}

Object steps_data(const Job& job, bool with_lists) {
  Object data{{"step_ns", job.ledger.step}};
  const std::optional<Estimate> unprofiled = job.without_profiler();
  append(data, estimate_data("unprofiled_", unprofiled));
  append(data, {{"unprofiled_is_predicted", value_if(unprofiled.has_value(), !job.unprofiled_step)},
                {"steady", job.samples.size()}});
  if (!with_lists) return data;
  List by_rank;
  for (const RankProfile& rank : job.profile.ranks) {
    Object row{{"rank", rank.rank}, {"step_ns", rank_step(job, rank)}};
    append(row, rank_steps_data(rank));
    const std::vector<std::optional<Nanos>>& waits = job.cross_rank.waits.at(rank.rank).by_step;
    row.push_back({"waits_ns", value_if(!waits.empty(), waits)});
    by_rank.emplace_back(std::move(row));
  }
  append(data, rank_steps_data(job.profile.ranks.front()));
  data.push_back({"by_rank", std::move(by_rank)});
  return data;
}

List devices_data(const Job& job) {
  List rows;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const DeviceProfile& device : rank.devices) {
      const Timeline& timeline = device.timeline;
      rows.emplace_back(Object{{"rank", rank.rank},
                               {"index", device.index},
                               {"name", null_if_empty(device.name)},
                               {"timeline", Object{{"span_ns", timeline.span},
                                                   {"compute_ns", timeline.compute},
                                                   {"exposed_comm_ns", timeline.exposed_comm},
                                                   {"exposed_copy_ns", timeline.exposed_copy},
                                                   {"idle_ns", timeline.idle}}}});
    }
  }
  return rows;
}

std::string category_label(const LineKey& key) {
  if (key.category == Category::kIdle) return "idle: " + key.operation;
  return std::string(name_of(key.category));
}

std::string devices_label(const Job& job) {
  std::size_t count = 0;
  for (const RankProfile& rank : job.profile.ranks) count += rank.devices.size();
  if (count == 0) return "no device work";
  const std::vector<std::string> names = device_names(job);
  if (names.empty()) return count_of(count, "device");
  if (names.size() > 1) return count_of(count, "device") + " (" + list_in_words(names, 2) + ")";
  if (count == 1) return names[0];
  return fmt::format("{} x {}", count, names[0]);
}

std::string left_out_label(const Job& job) {
  std::map<std::size_t, Step> left_out;
  for (const RankProfile& rank : job.profile.ranks) {
    for (std::size_t i = 0; i < rank.steps.size(); ++i) {
      const StepUse use = rank.steps[i].use;
      if (use != StepUse::kSteady && use != StepUse::kOtherKind) left_out.emplace(i, rank.steps[i]);
    }
  }
  std::vector<std::string> items;
  items.reserve(left_out.size());
  for (const auto& [i, step] : left_out) {
    items.push_back(
        fmt::format("step {} ({}, {})", i, format_time(step.duration), why_left_out(step.use)));
  }
  return list_in_words(items, 3);
}

std::string repeats_sentence(std::span<const double> repeats, std::string_view rest) {
  CHECK(!repeats.empty());
  const auto [shortest, longest] = std::ranges::minmax(repeats);
  return fmt::format("That is the mean of {}, from {} to {}. {} of the run that is nearest it.",
                     count_of(repeats.size(), "run"), format_time(to_nanos(shortest)),
                     format_time(to_nanos(longest)), rest);
}

Value time_cell(std::optional<double> nanoseconds) {
  if (!nanoseconds) return {};
  return to_nanos(*nanoseconds);
}

void drop_empty_columns(Table& table) {
  // It goes from the right, so that removing a column moves none that is still to come.
  for (auto column = std::ssize(table.columns) - 1; column >= 0; --column) {
    const auto is_empty = [&](const List& row) {
      return cell_text(row[index_of(column)], Unit::kText).empty();
    };
    if (!std::ranges::all_of(table.rows, is_empty)) continue;
    table.columns.erase(table.columns.begin() + column);
    for (List& row : table.rows) row.erase(row.begin() + column);
  }
}

void keep_top(Table& table, std::size_t top, std::span<const std::size_t> summed_columns) {
  // A row that stood for just one other would save nothing.
  if (table.rows.size() <= top || table.rows.size() - top == 1) return;
  List rest(table.columns.size());
  for (const std::size_t column : summed_columns) {
    rest[column] = integer_if_whole(column_total(table, column, top));
  }
  rest.back() = fmt::format("({} more)", table.rows.size() - top);
  table.rest.assign(std::move_iterator(table.rows.begin() + static_cast<std::ptrdiff_t>(top)),
                    std::move_iterator(table.rows.end()));
  table.rest_at = top;
  table.rows.resize(top);
  table.rows.push_back(std::move(rest));
}

}  // namespace laptime
