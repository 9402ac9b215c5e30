// Finds the header of one of rocprofv3's CSV files, and the position of each column in it.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "laptime/base/names.h"
#include "laptime/base/pool.h"

namespace laptime::rocprof {

enum class Field : std::uint8_t {
  kStart,
  kEnd,
  kCorrelation,
  kGuid,
  kThread,
  kStream,
  kQueue,
  kAgent,
  kKernel,
  kDomain,
  kFunction,
  kDirection,
  kSource,
  kDestination,
  kBytes,
  kCounter,
  kNode,
  kLogicalNode,
  kAgentType,
  kProduct,
  kComputeUnits,
  kKind,
  kGridX,
  kGridY,
  kGridZ,
  kWorkgroupX,
  kWorkgroupY,
  kWorkgroupZ,
};

}  // namespace laptime::rocprof

template <>
inline constexpr std::array laptime::kNames<laptime::rocprof::Field>{
    "start_timestamp",
    "end_timestamp",
    "correlation_id",
    "guid",
    "thread_id",
    "stream_id",
    "queue_id",
    "agent_id",
    "kernel_name",
    "domain",
    "function",
    "direction",
    "source_agent_id",
    "destination_agent_id",
    "bytes",
    "counter_name",
    "node_id",
    "logical_node_id",
    "agent_type",
    "product_name",
    "cu_count",
    "kind",
    "grid_size_x",
    "grid_size_y",
    "grid_size_z",
    "workgroup_size_x",
    "workgroup_size_y",
    "workgroup_size_z",
};

namespace laptime::rocprof {

/// The position of each field in a row.
class Columns {
 public:
  explicit Columns(std::span<const std::string_view> header);

  [[nodiscard]] bool has(Field field) const { return (*this)[field] != kAbsent; }
  /// The position of an absent field is beyond any row.
  std::size_t operator[](Field field) const { return positions_[index_of(field)]; }
  /// Returns the number of columns, without unnamed ones at the end.
  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] bool lists_agents() const { return has(Field::kNode) && has(Field::kAgentType); }
  /// Returns whether the header is that of a table of agents or of events.
  [[nodiscard]] bool is_known() const;

 private:
  static constexpr std::size_t kAbsent = std::numeric_limits<std::size_t>::max();
  std::array<std::size_t, kNames<Field>.size()> positions_{};
  std::size_t width_ = 0;
};

/// Returns the delimiter with which some line of `head` is a known header. A spreadsheet may have
/// changed the delimiter, and put titles above the header.
std::optional<char> find_delimiter(std::string_view head);

}  // namespace laptime::rocprof
