// Any table may be absent. Those that hold the environment are never read, but for the host's name.
#include "laptime/readers/nsight/reader.h"

#include <fmt/format.h>

#include <unordered_map>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/properties.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/common/recording.h"

namespace laptime {
namespace {

constexpr const char* kActivity = "CUPTI_ACTIVITY_KIND_";
constexpr std::int64_t kIdsPerProcess = 1 << 24;
constexpr std::int64_t kPageable = 0;

/// The columns with which each query of device work begins; those of the host have no device.
enum Column : int { kStart, kEnd, kGlobalId, kCorrelation, kDeviceId, kStreamId, kFirstOwn };

std::string activity(std::string_view table) {
  return fmt::format("{}{}", kActivity, table);
}

Recording::Times times_in(const ResultRow& row) {
  return checked_times(row.integer(kStart), row.integer(kEnd));
}

/// Above the process are numbers for the machine, which a report of one machine has no need of.
ThreadId thread_in(const ResultRow& row) {
  const std::int64_t id = row.integer(kGlobalId).value_or(0);
  return {id / kIdsPerProcess % kIdsPerProcess, id % kIdsPerProcess};
}

StreamId stream_in(const ResultRow& row) {
  return {thread_in(row).process, row.integer(kDeviceId).value_or(0),
          row.integer(kStreamId).value_or(0)};
}

Direction direction_of(std::int64_t copy_kind) {
  switch (copy_kind) {
    case 1:
    case 3:
    case 11: return Direction::kToDevice;
    case 2:
    case 4:
    case 12: return Direction::kToHost;
    case 5:
    case 6:
    case 7:
    case 8: return Direction::kOnDevice;
    case 10:
    case 13: return Direction::kToPeer;
    default: return Direction::kUnknown;
  }
}

/// Pushed and started ranges, of the program or of a text file. Older exports give marks and names
/// an end too, of 0.
bool is_range(std::optional<std::int64_t> event_type) {
  return !event_type || event_type == 59 || event_type == 60 || event_type == 70 ||
         event_type == 71;
}

/// "cudaLaunchKernel_v7000" is "cudaLaunchKernel".
std::string_view without_version(std::string_view name) {
  const std::string_view stem = strip_digits(name);
  return stem.ends_with("_v") && name.size() >= stem.size() + 4 ? stem.substr(0, stem.size() - 2)
                                                                : name;
}

class NsightReader {
 public:
  explicit NsightReader(DatabaseReader& database) : database_(database) {}

  std::vector<Trace> read() && {
    read_strings();
    read_kernels();
    read_transfers();
    read_calls();
    read_ranges();
    read_setting();
    check();
    return std::move(recording_).finish([&](auto process, auto id) { return device(process, id); });
  }

 private:
  /// Only the strings that events use are kept in the Trace.
  struct Text {
    StringId stored{};
    StringId as_kernel{};
    StringId as_call{};
  };

  /// A table whose columns have changed may have a version after its name, as in "NVTX_EVENTS_V2".
  /// The newest comes first.
  [[nodiscard]] std::vector<std::string> versions_of(const std::string& table) const {
    std::vector<std::string> versions = database_.tables_beginning(table + "_V");
    std::erase_if(versions, [&](const std::string& name) {
      return !parse_number<unsigned>(std::string_view(name).substr(table.size() + 2));
    });
    std::ranges::sort(versions, [](auto& a, auto& b) { return naturally_before(b, a); });
    if (database_.has(table)) versions.push_back(table);
    return versions;
  }

  [[nodiscard]] bool has(const std::string& table) const { return !versions_of(table).empty(); }

  /// Reads the newest version that has any rows.
  void scan(const std::string& table, std::initializer_list<std::string_view> columns,
            const DatabaseReader::Visitor& visit) {
    bool has_rows = false;
    for (const std::string& version : versions_of(table)) {
      database_.scan(version, columns, [&](const ResultRow& row) {
        has_rows = true;
        visit(row);
      });
      if (has_rows) return;
    }
  }

  void read_strings() {
    scan("StringIds", {"id!", "value!"}, [&](const ResultRow& row) {
      texts_[row.integer(0).value_or(-1)].stored = strings_.intern(row.text(1));
    });
  }

  Text& text_at(const ResultRow& row, int column) {
    const std::optional<std::int64_t> id = row.integer(column);
    const auto found = id ? texts_.find(*id) : texts_.end();
    if (found == texts_.end() && id) ++unnamed_;
    return found == texts_.end() ? no_text_ : found->second;
  }

  void read_kernels() {
    scan(activity("KERNEL"),
         {"start!", "end!", "globalPid", "correlationId", "deviceId", "streamId",
          "demangledName|mangledName|shortName!"},
         [&](const ResultRow& row) {
           Text& name = text_at(row, kFirstOwn);
           if (name.as_kernel == StringId{}) {
             name.as_kernel = recording_.intern(strings_[name.stored]);
           }
           recording_.add_kernel(stream_in(row), times_in(row), name.as_kernel,
                                 row.integer(kCorrelation));
         });
    scan(activity("GRAPH_TRACE"),
         {"start!", "end!", "globalPid", "correlationId", "deviceId", "streamId", "graphId"},
         [&](const ResultRow& row) {
           const std::string name =
               "cuda_graph_" + std::to_string(row.integer(kFirstOwn).value_or(0));
           recording_.add_kernel(stream_in(row), times_in(row), recording_.intern(name),
                                 row.integer(kCorrelation));
           ++whole_graphs_;
         });
  }

  void read_transfers() {
    for (const WorkKind kind : {WorkKind::kCopy, WorkKind::kMemset}) {
      scan(activity(kind == WorkKind::kCopy ? "MEMCPY" : "MEMSET"),
           {"start!", "end!", "globalPid", "correlationId", "deviceId", "streamId", "bytes",
            "copyKind", "srcKind", "dstKind"},
           [&](const ResultRow& row) {
             Work work{.bytes = row.integer(kFirstOwn).value_or(-1), .kind = kind};
             work.direction = direction_of(row.integer(kFirstOwn + 1).value_or(0));
             work.pageable =
                 row.integer(kFirstOwn + 2) == kPageable || row.integer(kFirstOwn + 3) == kPageable;
             recording_.add_transfer(stream_in(row), times_in(row), work,
                                     row.integer(kCorrelation));
           });
    }
  }

  void read_calls() {
    constexpr int kName = kCorrelation + 1;
    scan(activity("RUNTIME"),
         {"start!", "end!", "globalTid", "correlationId", "nameId!", "returnValue"},
         [&](const ResultRow& row) {
           any_time_ = Nanos{row.integer(kStart).value_or(0)};
           Text& name = text_at(row, kName);
           if (name.as_call == StringId{}) {
             name.as_call = recording_.intern(without_version(strings_[name.stored]));
           }
           if (strings_[name.stored].starts_with("cudaMemcpy")) ++copy_calls_;
           // A launch that failed, as some do in autotuning, lost no kernel.
           const bool failed = row.integer(kName + 1).value_or(0) != 0;
           recording_.add_call(thread_in(row), times_in(row), name.as_call,
                               failed ? std::nullopt : row.integer(kCorrelation));
         });
    scan(activity("OVERHEAD"), {"start", "end", "globalTid", "nameId"}, [&](const ResultRow& row) {
      const std::string_view name = strings_[text_at(row, kGlobalId + 1).stored];
      if (!is_compilation(name)) return;
      recording_.add_call(thread_in(row), times_in(row), recording_.intern(name), {});
    });
  }

  void read_ranges() {
    constexpr int kText = kGlobalId + 1;
    scan("NVTX_EVENTS", {"start!", "end!", "globalTid", "text", "textId", "eventType"},
         [&](const ResultRow& row) {
           // Ranges that were still open have no end.
           if (!row.integer(kEnd) || !is_range(row.integer(kText + 2))) return;
           const std::string_view text = row.text(kText);
           recording_.add_range(thread_in(row), times_in(row),
                                text.empty() ? strings_[text_at(row, kText + 1).stored] : text);
         });
  }

  void read_setting() {
    recording_.properties[kOneClockProperty] = "1";
    scan("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}, [&](const ResultRow& row) {
      const Nanos start = checked_times(0, row.integer(0)).value_or(Interval{}).end;
      // `nsys export --ts-normalize` has added it to all times already.
      if (any_time_ < start / 2) recording_.clock_base = start;
    });
    scan("TARGET_INFO_SYSTEM_ENV", {"name", "value"}, [&](const ResultRow& row) {
      if (row.text(0) == "Hostname") recording_.properties["host_name"] = row.text(1);
      if (row.text(0) == "NvDriverVersion") recording_.properties["driver_version"] = row.text(1);
    });
    scan("TARGET_INFO_GPU", {"id", "name"},
         [&](const ResultRow& row) { gpus_[row.integer(0).value_or(0)] = row.text(1); });
    scan("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](const ResultRow& row) {
      physical_[{row.integer(0).value_or(0), row.integer(1).value_or(0)}] =
          row.integer(2).value_or(0);
    });
  }

  /// An empty table is not written, so one is missed only where another shows that it had rows.
  void check_tables(Warnings& warnings) const {
    // Copies of no bytes, or within the host, leave no row.
    constexpr std::size_t kFewestCopies = 4;
    const auto miss = [&](const char* table, const char* outcome) {
      if (has(activity(table))) return;
      warnings.push_back(
          {"corrupt-data", fmt::format("table {} is missing, so {}", activity(table), outcome)});
    };
    if (has(activity("KERNEL"))) {
      miss("RUNTIME", "work has no launches, and idle time no reason");
    }
    if (copy_calls_ >= kFewestCopies) miss("MEMCPY", "copies count as idle time");
  }

  void check() {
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
    scan("DIAGNOSTIC_EVENT", {"text"}, [&](const ResultRow& row) {
      if (!contains_any(lower_case(row.text(0)), {"were dropped", "were lost", "events lost"})) {
        return;
      }
      add_new(warnings, {{"dropped-events", "Nsight Systems says that it dropped events"}});
    });
    if (!warnings.empty() || !database_.tables_beginning(kActivity).empty()) return;
    const std::string lack =
        "is an Nsight Systems export with no table of CUDA work, such as "
        "CUPTI_ACTIVITY_KIND_KERNEL; record with --trace=cuda,nvtx";
    if (!has("NVTX_EVENTS")) throw Error(lack);
    warnings.push_back({"device-not-recorded", lack + "; only its ranges are timed"});
  }

  /// The number is the machine's where that is known, so that processes fall into order.
  [[nodiscard]] Device device(std::int64_t process, std::int64_t id) const {
    const auto physical = physical_.find({process, id});
    if (physical != physical_.end()) id = physical->second;
    const auto gpu = gpus_.find(id);
    return {static_cast<int>(id % kIdsPerProcess), gpu == gpus_.end() ? "" : gpu->second};
  }

  DatabaseReader& database_;
  Recording recording_{"Nsight Systems"};
  StringPool strings_;
  std::unordered_map<std::int64_t, Text> texts_;
  Text no_text_;
  std::map<std::int64_t, std::string> gpus_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> physical_;
  Nanos any_time_{};  // of a call
  std::size_t unnamed_ = 0;
  std::size_t copy_calls_ = 0;
  std::size_t whole_graphs_ = 0;
};

}  // namespace

bool is_nsight(const DatabaseReader& database) {
  return database.has("StringIds") || !database.tables_beginning(kActivity).empty();
}

std::vector<Trace> read_nsight(DatabaseReader& database) {
  return NsightReader(database).read();
}

}  // namespace laptime
