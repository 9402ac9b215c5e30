#include "laptime/commands/views/memory.h"

#include <fmt/format.h>

#include "laptime/base/units.h"

namespace laptime {
namespace {

std::string bytes_text(std::int64_t bytes) {
  return format_bytes(static_cast<double>(bytes));
}

/// Returns " in NAME", or nothing if the name is unknown.
std::string in_text(const std::string& name) {
  if (name.empty()) return "";
  return " in " + name;
}

/// Returns the part of the peak that was allocated before the capture, or by the many small holders
/// that a profile does not keep.
std::int64_t unattributed_bytes(const MemoryProfile& memory) {
  std::int64_t rest = memory.peak_allocated;
  for (const MemoryHolder& holder : memory.holders) rest -= std::min(rest, holder.bytes);
  return rest;
}

}  // namespace

Value memory_data(const Job& job) {
  const MemoryProfile* memory = peak_memory(job);
  if (memory == nullptr) return {};
  List holders;
  for (const MemoryHolder& holder : memory->holders) {
    holders.emplace_back(Object{{"operation", null_if_empty(holder.operation)},
                                {"phase", null_if_empty(name_of(holder.phase))},
                                {"place", null_if_empty(holder.place)},
                                {"bytes", holder.bytes}});
  }
  List points;
  for (const MemoryPoint& point : memory->over_time) {
    points.emplace_back(Object{{"time_ns", point.time},
                               {"allocated_bytes", point.allocated},
                               {"reserved_bytes", point.reserved}});
  }
  return Object{{"device", memory->device},
                {"peak_allocated_bytes", memory->peak_allocated},
                {"peak_reserved_bytes", memory->peak_reserved},
                {"peak_time_ns", memory->peak_time},
                {"peak_operation", null_if_empty(memory->peak_operation)},
                {"live_at_peak", std::move(holders)},
                {"unattributed_bytes", unattributed_bytes(*memory)},
                {"over_time", std::move(points)}};
}

Table memory_table(const Job& job, std::size_t top) {
  const MemoryProfile* memory = peak_memory(job);
  if (memory == nullptr) return {};
  Table table{
      fmt::format("Peak memory: {} allocated{}, {} reserved", bytes_text(memory->peak_allocated),
                  in_text(memory->peak_operation), bytes_text(memory->peak_reserved)),
      {{"live", Unit::kBytes}, {"phase"}, {"allocated by"}}};
  for (const MemoryHolder& holder : memory->holders) {
    const std::string operation = holder.operation.empty() ? "no operator" : holder.operation;
    table.rows.push_back({holder.bytes, name_of(holder.phase), operation + in_text(holder.place)});
  }
  constexpr std::array<std::size_t, 1> kBytesColumn{0};
  keep_top(table, top, kBytesColumn);
  table.rows.push_back(
      {unattributed_bytes(*memory), {}, "before the capture, or in small amounts"});
  return table;
}

std::optional<Chart> memory_chart(const Job& job) {
  const MemoryProfile* memory = peak_memory(job);
  if (memory == nullptr || memory->over_time.size() < 2) return std::nullopt;
  PlotSeries allocated{{"allocated", Hue::kBlue}, Stroke::kStairs};
  PlotSeries reserved{{"reserved", Hue::kOrange}, Stroke::kStairs};
  for (const MemoryPoint& point : memory->over_time) {
    allocated.points.push_back({to_double(point.time), static_cast<double>(point.allocated)});
    reserved.points.push_back({to_double(point.time), static_cast<double>(point.reserved)});
  }
  const PlotSeries peak{
      {"peak", Hue::kRed},
      Stroke::kDots,
      {{to_double(memory->peak_time), static_cast<double>(memory->peak_allocated),
        bytes_text(memory->peak_allocated) + in_text(memory->peak_operation), true}}};
  return Chart{"Memory over time",
               Plot{{"time from the start of the capture", Unit::kTime},
                    {"memory", Unit::kBytes},
                    {std::move(reserved), std::move(allocated), peak}},
               "The highest totals in each short stretch, on the device that peaked highest."};
}

Value memory_change_data(const Job& a, const Job& b) {
  const MemoryProfile* in_a = peak_memory(a);
  const MemoryProfile* in_b = peak_memory(b);
  if (in_a == nullptr || in_b == nullptr) return {};
  return Object{{"a_peak_allocated_bytes", in_a->peak_allocated},
                {"b_peak_allocated_bytes", in_b->peak_allocated},
                {"delta_peak_allocated_bytes", in_b->peak_allocated - in_a->peak_allocated},
                {"a_peak_reserved_bytes", in_a->peak_reserved},
                {"b_peak_reserved_bytes", in_b->peak_reserved},
                {"delta_peak_reserved_bytes", in_b->peak_reserved - in_a->peak_reserved}};
}

std::optional<std::string> memory_change_text(const Job& a, const Job& b) {
  const MemoryProfile* in_a = peak_memory(a);
  const MemoryProfile* in_b = peak_memory(b);
  if (in_a == nullptr || in_b == nullptr) return std::nullopt;
  return fmt::format("Peak memory: {} -> {} allocated, {} -> {} reserved.",
                     bytes_text(in_a->peak_allocated), bytes_text(in_b->peak_allocated),
                     bytes_text(in_a->peak_reserved), bytes_text(in_b->peak_reserved));
}

}  // namespace laptime
