// The pieces that several commands' reports share.
#pragma once

#include <span>

#include "laptime/analysis/roofline/devices.h"
#include "laptime/model/job.h"
#include "laptime/report/report.h"

namespace laptime {

struct ViewOptions {
  /// The most rows that people are shown of each table. Data for programs is always whole.
  std::optional<std::size_t> top;
  DeviceTable devices;
  bool with_long_data = true;  ///< Text and Markdown can do without the tables of every line.
  bool with_page = false;      ///< Only a page needs the charts and tables that take time to make.
};

Object signature_data(const Signature& signature);
Object key_data(const LineKey& key);
/// `calls`, `ns` and `busy_ns`. Idle time that is charged to no call has only `ns`.
Object tally_data(const Tally& tally, Category category);
List parts_data(const std::vector<Part>& parts, Category category);
Object steps_data(const Job& job);
List devices_data(const Job& job);

/// "gemm", or "idle: host-sync".
std::string category_label(const LineKey& key);

struct StageTotals {
  Nanos time{};
  Nanos idle{};
  Nanos host{};
  double calls = 0;
};

std::map<std::string, StageTotals> stage_totals(const Job& job);
std::vector<std::pair<std::string, StageTotals>> longest_stages(const Job& job);

/// "2 x NVIDIA H100 80GB HBM3", or "no device work".
std::string devices_label(const Job& job);

/// A sentence on the steps that means leave out, such as "step 0 (326 ms, warm-up)"; or nothing.
std::string left_out_label(const Job& job);

/// For a step that is the mean of several runs'.
std::string repeats_sentence(std::span<const double> repeats, std::string_view rest);

/// Whole nanoseconds, or null.
Value time_cell(std::optional<double> nanoseconds);

/// Removes each column that has nothing in any row. It comes before `keep_top`.
void drop_empty_columns(Table& table);

/// Cuts `table` to `top` rows and one more that sums up the others: its columns of time, change and
/// percentage are totals, and its last says how many it stands for.
void keep_top(Table& table, std::size_t top, std::span<const std::size_t> summed_columns);

}  // namespace laptime
