// An export has a table for each kind of event, and any of them may be absent. The tables that hold
// the environment can hold secrets, so only the host's name and the driver's version are taken.
#include "laptime/readers/nsight/reader.h"

#include <fmt/format.h>

#include <unordered_map>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/properties.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/common/recording.h"
#include "laptime/readers/nsight/columns.h"
#include "laptime/readers/nsight/tables.h"

namespace laptime::nsight {
namespace {

constexpr const char* kActivity = "CUPTI_ACTIVITY_KIND_";
constexpr std::int64_t kPageable = 0;  // a kind of memory, in srcKind and dstKind

std::string activity(std::string_view table) {
  return fmt::format("{}{}", kActivity, table);
}

/// Returns "cudaLaunchKernel" for "cudaLaunchKernel_v7000". A shorter suffix, such as "_v2", is
/// part of the function's name.
std::string_view without_version(std::string_view name) {
  constexpr std::size_t kMinVersionDigits = 4;
  const std::string_view stem = strip_digits(name);
  if (!stem.ends_with("_v") || name.size() < stem.size() + kMinVersionDigits) return name;
  return stem.substr(0, stem.size() - 2);
}

class NsightReader {
 public:
  explicit NsightReader(DatabaseReader& database) : database_(database), tables_(database) {}

  std::vector<Trace> read() && {
    read_strings();
    read_kernels();
    read_transfers("MEMCPY", WorkKind::kCopy);
    read_transfers("MEMSET", WorkKind::kMemset);
    read_calls();
    read_ranges();
    read_metadata();
    add_warnings();
    return std::move(recording_).finish([&](auto process, auto id) { return device(process, id); });
  }

 private:
  /// An entry of StringIds. It goes into the Trace only once an event uses it.
  struct Text {
    StringId stored{};     // in strings_
    StringId as_kernel{};  // in the Trace, as is the next
    StringId as_call{};
  };

  void read_strings() {
    tables_.scan("StringIds", {"id!", "value!"}, [&](const ResultRow& row) {
      texts_[row.integer(0).value_or(-1)].stored = strings_.intern(row.text(1));
    });
  }

  Text& text_at(const ResultRow& row, int column) {
    const std::optional<std::int64_t> id = row.integer(column);
    if (!id) return no_text_;
    const auto found = texts_.find(*id);
    if (found != texts_.end()) return found->second;
    ++unnamed_;
    return no_text_;
  }

  void read_kernels() {
    tables_.scan(activity("KERNEL"),
                 {"start!", "end!", "globalPid", "correlationId", "deviceId", "streamId",
                  "demangledName|mangledName|shortName!", "gridX", "gridY", "gridZ"},
                 [&](const ResultRow& row) {
                   Text& name = text_at(row, kFirstOwn);
                   if (name.as_kernel == StringId{}) {
                     name.as_kernel = recording_.intern(strings_[name.stored]);
                   }
                   double blocks = 1;
                   for (const int side : {kFirstOwn + 1, kFirstOwn + 2, kFirstOwn + 3}) {
                     blocks *= static_cast<double>(row.integer(side).value_or(0));
                   }
                   recording_.add_kernel(stream_in(row), times_in(row), name.as_kernel,
                                         row.integer(kCorrelation), grid_size(blocks));
                 });
    tables_.scan(
        activity("GRAPH_TRACE"),
        {"start!", "end!", "globalPid", "correlationId", "deviceId", "streamId", "graphId"},
        [&](const ResultRow& row) {
          const std::string name =
              "cuda_graph_" + std::to_string(row.integer(kFirstOwn).value_or(0));
          recording_.add_kernel(stream_in(row), times_in(row), recording_.intern(name),
                                row.integer(kCorrelation));
          ++whole_graphs_;
        });
  }

  void read_transfers(std::string_view table, WorkKind kind) {
    enum : int { kBytes = kFirstOwn, kCopyKind, kSourceKind, kDestinationKind };
    tables_.scan(
        activity(table),
        {"start!", "end!", "globalPid", "correlationId", "deviceId", "streamId", "bytes",
         "copyKind", "srcKind", "dstKind"},
        [&](const ResultRow& row) {
          Work work{.bytes = row.integer(kBytes).value_or(-1), .kind = kind};
          work.direction = direction_of(row.integer(kCopyKind).value_or(0));
          work.pageable =
              row.integer(kSourceKind) == kPageable || row.integer(kDestinationKind) == kPageable;
          recording_.add_transfer(stream_in(row), times_in(row), work, row.integer(kCorrelation));
        });
  }

  void read_calls() {
    enum : int { kName = kCorrelation + 1, kReturnValue };
    tables_.scan(activity("RUNTIME"),
                 {"start!", "end!", "globalTid", "correlationId", "nameId!", "returnValue"},
                 [&](const ResultRow& row) {
                   any_time_ = Nanos{row.integer(kStart).value_or(0)};
                   Text& name = text_at(row, kName);
                   if (name.as_call == StringId{}) {
                     name.as_call = recording_.intern(without_version(strings_[name.stored]));
                   }
                   if (strings_[name.stored].starts_with("cudaMemcpy")) ++copy_calls_;
                   // A launch that failed, as some do in autotuning, gets no correlation id.
                   // Otherwise its kernel would seem to be missing from the trace.
                   std::optional<std::int64_t> correlation;
                   if (row.integer(kReturnValue).value_or(0) == 0) {
                     correlation = row.integer(kCorrelation);
                   }
                   recording_.add_call(thread_in(row), times_in(row), name.as_call, correlation);
                 });
    tables_.scan(activity("OVERHEAD"), {"start", "end", "globalTid", "nameId"},
                 [&](const ResultRow& row) {
                   const std::string_view name = strings_[text_at(row, kGlobalId + 1).stored];
                   if (!is_compilation(name)) return;
                   recording_.add_call(thread_in(row), times_in(row), recording_.intern(name), {});
                 });
  }

  void read_ranges() {
    enum : int { kText = kGlobalId + 1, kTextId, kEventType };
    tables_.scan("NVTX_EVENTS", {"start!", "end!", "globalTid", "text", "textId", "eventType"},
                 [&](const ResultRow& row) {
                   // Ranges that were still open have no end.
                   if (!row.integer(kEnd) || !is_range(row.integer(kEventType))) return;
                   std::string_view text = row.text(kText);
                   if (text.empty()) text = strings_[text_at(row, kTextId).stored];
                   recording_.add_range(thread_in(row), times_in(row), text);
                 });
  }

  void read_metadata() {
    recording_.properties[kOneClockProperty] = "1";
    tables_.scan("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}, [&](const ResultRow& row) {
      const Nanos start = checked_clock_base(row.integer(0));
      // After `nsys export --ts-normalize`, all times count from the epoch already.
      if (any_time_ < start / 2) recording_.clock_base = start;
    });
    tables_.scan("TARGET_INFO_SYSTEM_ENV", {"name", "value"}, [&](const ResultRow& row) {
      if (row.text(0) == "Hostname") recording_.properties["host_name"] = row.text(1);
      if (row.text(0) == "NvDriverVersion") recording_.properties["driver_version"] = row.text(1);
    });
    tables_.scan("TARGET_INFO_GPU", {"id", "name"},
                 [&](const ResultRow& row) { gpus_[row.integer(0).value_or(0)] = row.text(1); });
    tables_.scan("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](const ResultRow& row) {
      physical_[{row.integer(0).value_or(0), row.integer(1).value_or(0)}] =
          row.integer(2).value_or(0);
    });
  }

  /// Warns of missing tables. Nsight Systems does not write an empty table, so one counts as
  /// missing only if another table shows that it had rows.
  void check_tables(Warnings& warnings) const {
    // A copy of no bytes, or within the host, leaves no row, so a few calls prove nothing.
    constexpr std::size_t kMinCopyCalls = 4;
    const auto warn_if_missing = [&](const char* table, const char* outcome) {
      if (tables_.has(activity(table))) return;
      warnings.push_back(
          {"corrupt-data", fmt::format("table {} is missing, so {}", activity(table), outcome)});
    };
    if (tables_.has(activity("KERNEL"))) {
      warn_if_missing("RUNTIME", "work has no launches, and idle time no reason");
    }
    if (copy_calls_ >= kMinCopyCalls) warn_if_missing("MEMCPY", "copies count as idle time");
  }

  void add_warnings() {
    Warnings& warnings = recording_.warnings;
    warnings = database_.warnings();
    recording_.cut_short = database_.lost_rows();
    if (unnamed_ > 0) {
      warnings.push_back(
          {"corrupt-data", "table StringIds lacks the names of " + count_of(unnamed_, "event")});
    }
    if (warnings.empty()) check_tables(warnings);
    if (whole_graphs_ > 0) {
      warnings.push_back({"whole-graphs", "the kernels inside " +
                                              count_of(whole_graphs_, "graph replay") +
                                              " are not shown, so all of a replay counts as "
                                              "compute; record with --cuda-graph-trace=node"});
    }
    tables_.scan("DIAGNOSTIC_EVENT", {"text"}, [&](const ResultRow& row) {
      if (contains_any(lower_case(row.text(0)), {"were dropped", "were lost", "events lost"})) {
        add_new_warnings(warnings,
                         {{"dropped-events", "Nsight Systems says that it dropped events"}});
      }
    });
    if (!warnings.empty() || !database_.tables_with_prefix(kActivity).empty()) return;
    const std::string lack =
        "is an Nsight Systems export with no table of CUDA work, such as "
        "CUPTI_ACTIVITY_KIND_KERNEL; record with --trace=cuda,nvtx";
    if (!tables_.has("NVTX_EVENTS")) throw Error(lack);
    warnings.push_back({"device-not-recorded", lack + "; only its ranges are timed"});
  }

  /// Numbers a device as the machine does, where that is known, so that processes sort by their
  /// GPUs.
  [[nodiscard]] Device device(std::int64_t process, std::int64_t id) const {
    const auto physical = physical_.find({process, id});
    if (physical != physical_.end()) id = physical->second;
    Device result{static_cast<int>(id % kIdsPerProcess)};
    if (const auto gpu = gpus_.find(id); gpu != gpus_.end()) result.name = gpu->second;
    return result;
  }

  DatabaseReader& database_;
  VersionedTables tables_;
  Recording recording_{"Nsight Systems"};
  StringPool strings_;
  std::unordered_map<std::int64_t, Text> texts_;
  Text no_text_;
  std::map<std::int64_t, std::string> gpus_;  // names, by the machine's number
  // The machine's number for a device, by the process and the process's own number.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> physical_;
  Nanos any_time_{};  // the start of some call
  std::size_t unnamed_ = 0;
  std::size_t copy_calls_ = 0;
  std::size_t whole_graphs_ = 0;
};

}  // namespace
}  // namespace laptime::nsight

namespace laptime {

bool is_nsight(const DatabaseReader& database) {
  return database.has("StringIds") || !database.tables_with_prefix(nsight::kActivity).empty();
}

std::vector<Trace> read_nsight(DatabaseReader& database) {
  return nsight::NsightReader(database).read();
}

}  // namespace laptime
