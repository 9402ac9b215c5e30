// One event of XLA's profiler, whether it came from an XPlane or from the JSON made of one.
#pragma once

#include <array>
#include <string_view>

#include "laptime/base/names.h"
#include "laptime/base/pool.h"
#include "laptime/base/time.h"
#include "laptime/model/trace/trace.h"

namespace laptime::xla {

/// The stats (an event's key-value pairs) that laptime uses.
enum class Stat : std::uint8_t {
  kCorrelation,
  kHloOp,
  kHloModule,
  kProgram,
  kRunId,
  kPath,
  kFrameworkOp,
  kScopeRange,
  kCopyDetails,
  kMemsetDetails,
  kStep,
  kRoot,
  kProducerType,
  kProducer,
  kConsumerType,
  kConsumer,
  kInternal,
  kLongName,
  kCategory,
  kFlops,
  kBytes,
  kSource,
  kOrdinal,
  kAllocator,
  kIndexOnHost,
  kAllocated,
  kAvailable,
  kReserved,
  kBlock,
  kAddress,
  kReplica,
  kPartition,
  kReplicas,
  kPartitions,
  kLocalDevices,
};

}  // namespace laptime::xla

template <>
inline constexpr std::array laptime::kNames<laptime::xla::Stat>{"correlation_id",
                                                                "hlo_op",
                                                                "hlo_module",
                                                                "program_id",
                                                                "run_id",
                                                                "name",
                                                                "tf_op",
                                                                "scope_range_id",
                                                                "memcpy_details",
                                                                "memset_details",
                                                                "step_num",
                                                                "_r",
                                                                "_pt",
                                                                "_p",
                                                                "_ct",
                                                                "_c",
                                                                "_src",
                                                                "long_name",
                                                                "hlo_category",
                                                                "flops",
                                                                "bytes_accessed",
                                                                "source",
                                                                "device_ordinal",
                                                                "allocator_name",
                                                                "index_on_host",
                                                                "bytes_allocated",
                                                                "bytes_available",
                                                                "bytes_reserved",
                                                                "allocation_bytes",
                                                                "addr",
                                                                "replica",
                                                                "partition",
                                                                "num_replicas",
                                                                "num_partitions",
                                                                "num_addressable_devices"};

namespace laptime::xla {

/// Returns the stat with this name, whose first letter may be a capital.
std::optional<Stat> stat_named(std::string_view name);

/// One stat can be a number in one file and text in another.
struct StatValue {
  std::string_view text;
  std::int64_t number = 0;
  bool is_number = false;

  /// An id of 64 bits is returned as a signed number, however it was written.
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    if (is_number) return number;
    std::int64_t value = 0;
    if (!parse(value)) return std::nullopt;
    return value;
  }

 private:
  // If this returned an optional, GCC would pass every result of `integer` through memory, where
  // the wide load that follows stalls on the narrow stores.
  bool parse(std::int64_t& value) const;
};

/// What the builder has made of a name, so that it need not look the name up for each event.
struct NameIds {
  StringId of_work{};
  StringId of_host{};
};

class Event {
 public:
  NameIds* name_ids = nullptr;  ///< If it is set, events of other names have others.
  Interval times;
  std::string_view name;        ///< On a TPU, this is an op's whole HLO text.
  std::string_view short_name;  ///< Empty if the event has only one name.

  /// Returns the name's id in `pool`, for which `id` is the member of NameIds.
  StringId intern_name(StringPool& pool, StringId NameIds::*id) const {
    if (name_ids == nullptr) return pool.intern(name);
    if (name_ids->*id == StringId{}) name_ids->*id = pool.intern(name);
    return name_ids->*id;
  }

  void clear_stats() { present_ = 0; }
  void set(Stat stat, StatValue value) {
    present_ |= std::uint64_t{1} << index_of(stat);
    // The members are copied one by one, because a wide load of the whole would stall on the narrow
    // stores that just made it.
    StatValue& kept = values_[index_of(stat)];
    kept.text = value.text;
    kept.number = value.number;
    kept.is_number = value.is_number;
  }

  [[nodiscard]] bool has(Stat stat) const { return (present_ >> index_of(stat) & 1U) != 0; }
  [[nodiscard]] std::string_view text(Stat stat) const {
    if (!has(stat)) return {};
    return values_[index_of(stat)].text;
  }
  [[nodiscard]] std::optional<std::int64_t> number(Stat stat) const {
    if (!has(stat)) return std::nullopt;
    return values_[index_of(stat)].integer();
  }

  /// These three apply both to a GPU's work and to the host's call that launched it.
  [[nodiscard]] bool is_memset() const {
    return has(Stat::kMemsetDetails) || name.starts_with(std::string_view("Memset"));
  }
  [[nodiscard]] bool is_copy() const {
    return has(Stat::kCopyDetails) || name.starts_with(std::string_view("Memcpy"));
  }
  [[nodiscard]] Correlation correlation() const {
    const std::int64_t id = number(Stat::kCorrelation).value_or(-1);
    if (id < 0) return Correlation::kNone;
    return static_cast<Correlation>(id);
  }

 private:
  static_assert(kNames<Stat>.size() <= 64);
  std::uint64_t present_ = 0;  // a bit for each stat
  std::array<StatValue, kNames<Stat>.size()> values_;
};

}  // namespace laptime::xla
