#include "laptime/commands/views/common.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/pool.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

Object rank_steps_data(const RankProfile& rank) {
  List durations;
  List uses;
  for (const Step& step : rank.steps) {
    durations.emplace_back(step.duration);
    uses.emplace_back(name_of(step.use));
  }
  return {{"durations_ns", durations},
          {"uses", uses},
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

Ledger selected(const Job& job, const Ledger& ledger) {
  return job.stage ? only_stage(ledger, *job.stage) : ledger;
}

}  // namespace

Object signature_data(const Signature& signature) {
  return {{"category", name_of(signature.category)},
          {"operation", or_null(signature.operation)},
          {"shapes", signature.shapes.empty() ? Value() : Value(signature.shapes)},
          {"dtype", or_null(signature.dtype)},
          {"variant", or_null(signature.variant)}};
}

Object key_data(const LineKey& key) {
  Object data = signature_data(key);
  append(data, {{"phase", or_null(name_of(key.phase))}, {"scope", scope_label(key.scope)}});
  return data;
}

Object tally_data(const Tally& tally, Category category) {
  const bool idle = category == Category::kIdle && tally.calls == 0;
  return {{"calls", idle ? Value() : tidy(tally.calls)},
          {"ns", tally.time},
          {"busy_ns", idle ? Value() : Value(tally.busy)}};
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

Object steps_data(const Job& job) {
  List by_rank;
  for (const RankProfile& rank : job.profile.ranks) {
    Wide total = 0;
    for (const Ledger& ledger : rank.ledgers) total += selected(job, ledger).step.count();
    Object row{{"rank", rank.rank}, {"step_ns", rounded_mean(total, std::ssize(rank.ledgers))}};
    append(row, rank_steps_data(rank));
    const std::vector<std::optional<Nanos>>& waits = job.cross_rank.waits.at(rank.rank).by_step;
    row.push_back({"waits_ns", waits.empty() ? Value() : Value(waits)});
    by_rank.emplace_back(std::move(row));
  }
  Object data{{"step_ns", job.ledger.step}, {"steady", job.samples.size()}};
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
                               {"name", or_null(device.name)},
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
  return key.category == Category::kIdle ? "idle: " + key.operation
                                         : std::string(name_of(key.category));
}

std::map<std::string, StageTotals> stage_totals(const Job& job) {
  std::map<std::string, StageTotals> totals;
  for (const Line& line : job.ledger.lines) {
    for (const std::string& name : std::set(line.key.scope.begin(), line.key.scope.end())) {
      totals[name].time += line.time;
      if (line.key.category == Category::kIdle) totals[name].idle += line.time;
    }
  }
  const auto ranks = std::ssize(job.profile.ranks);
  for (const RankProfile& rank : job.profile.ranks) {
    for (const auto& [name, stage] : rank.stages) {
      if (job.stage && !totals.contains(name)) continue;
      totals[name].host += stage.host / ranks;
      totals[name].calls += stage.calls / static_cast<double>(ranks);
    }
  }
  return totals;
}

std::vector<std::pair<std::string, StageTotals>> longest_stages(const Job& job) {
  const auto totals = stage_totals(job);
  std::vector<std::pair<std::string, StageTotals>> stages(totals.begin(), totals.end());
  std::ranges::stable_sort(stages, std::greater(), [](const auto& s) { return s.second.time; });
  return stages;
}

std::string devices_label(const Job& job) {
  std::size_t count = 0;
  for (const RankProfile& rank : job.profile.ranks) count += rank.devices.size();
  if (count == 0) return "no device work";
  const std::vector<std::string> names = device_names(job);
  if (names.size() != 1) {
    return count_of(count, "device") + (names.empty() ? "" : " (" + list_in_words(names, 2) + ")");
  }
  return count == 1 ? names[0] : fmt::format("{} x {}", count, names[0]);
}

std::string left_out_label(const Job& job) {
  std::map<std::size_t, Step> left_out;
  for (const RankProfile& rank : job.profile.ranks) {
    for (std::size_t i = 0; i < rank.steps.size(); ++i) {
      if (rank.steps[i].use != StepUse::kSteady) left_out.emplace(i, rank.steps[i]);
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
  const auto [least, most] = std::ranges::minmax(repeats);
  return fmt::format("That is the mean of {}, from {} to {}. {} of the run that is nearest it.",
                     count_of(repeats.size(), "run"), format_time(to_nanos(least)),
                     format_time(to_nanos(most)), rest);
}

Value time_cell(std::optional<double> nanoseconds) {
  return nanoseconds ? Value(to_nanos(*nanoseconds)) : Value();
}

void drop_empty_columns(Table& table) {
  for (auto column = std::ssize(table.columns); column-- > 0;) {
    const auto is_empty = [&](const List& row) {
      return cell_text(row[index_of(column)], Unit::kText).empty();
    };
    if (!std::ranges::all_of(table.rows, is_empty)) continue;
    table.columns.erase(table.columns.begin() + column);
    for (List& row : table.rows) row.erase(row.begin() + column);
  }
}

void keep_top(Table& table, std::size_t top, std::span<const std::size_t> summed_columns) {
  if (table.rows.size() <= top || table.rows.size() - top == 1) return;
  List rest(table.columns.size());
  for (const std::size_t column : summed_columns) {
    std::optional<double> total = 0;
    for (std::size_t i = top; total && i < table.rows.size(); ++i) {
      const std::optional<double> cell = table.rows[i][column].number();
      total = cell ? std::optional(*total + *cell) : std::nullopt;
    }
    rest[column] = tidy(total);
  }
  rest.back() = fmt::format("({} more)", table.rows.size() - top);
  table.rest.assign(std::move_iterator(table.rows.begin() + static_cast<std::ptrdiff_t>(top)),
                    std::move_iterator(table.rows.end()));
  table.rest_at = top;
  table.rows.resize(top);
  table.rows.push_back(std::move(rest));
}

}  // namespace laptime
