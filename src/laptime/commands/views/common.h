// The pieces that several commands' reports share. A function named `..._data` gives members for
// JSON and CSV; one named `..._label`, `..._text` or `..._table` gives something for people.
#pragma once

#include <span>

#include "laptime/analysis/job/totals.h"
#include "laptime/analysis/roofline/devices.h"
#include "laptime/model/job.h"
#include "laptime/report/report.h"

namespace laptime {

struct ViewOptions {
  /// The most rows that people are shown of each table. Data for programs is always whole.
  std::optional<std::size_t> top;
  DeviceTable devices;
  bool with_long_data = true;  ///< Text and Markdown can do without the tables of every line.
  bool with_page = false;      ///< Only HTML needs the charts and tables that take time to make.
};

/// Returns `value` if it is known, or else null.
inline Value value_if(bool known, Value value) {
  if (!known) return {};
  return value;
}

Object signature_data(const Signature& signature);
Object key_data(const LineKey& key);
/// Returns `calls`, `ns` and `busy_ns`. Idle time that is charged to no call has only `ns`.
Object tally_data(const Tally& tally, Category category);
List parts_data(const std::vector<Part>& parts, Category category);
/// Returns `step_ns`, `low_ns` and `high_ns`, each after the prefix.
Object estimate_data(const std::string& prefix, const std::optional<Estimate>& estimate);
/// Returns "25.1 ms (24.3 ms to 26.0 ms)".
std::string estimate_text(const Estimate& estimate);
/// Without `with_lists`, it leaves out all that grows with the number of steps or ranks.
Object steps_data(const Job& job, bool with_lists);
List devices_data(const Job& job);

/// Returns "gemm", or "idle: host-sync".
std::string category_label(const LineKey& key);

/// Returns "2 x NVIDIA H100 80GB HBM3", or "no device work".
std::string devices_label(const Job& job);

/// Lists the steps that means leave out: "step 0 (326 ms, warm-up)". It is empty if there are none.
std::string left_out_label(const Job& job);

/// Says that a step's time is the mean of these repeats'. `rest` names the other figures, which
/// come from one repeat: "Steps, ranks and times on the host are".
std::string repeats_sentence(std::span<const double> repeats, std::string_view rest);

/// Returns whole nanoseconds, or null.
Value time_cell(std::optional<double> nanoseconds);

/// Removes each column that has nothing in any row. Call it before `keep_top`.
void drop_empty_columns(Table& table);

/// Cuts `table` to `top` rows, and adds one that stands for the others. That has their totals in
/// `summed_columns`, and their number in its last column.
void keep_top(Table& table, std::size_t top, std::span<const std::size_t> summed_columns);

}  // namespace laptime
