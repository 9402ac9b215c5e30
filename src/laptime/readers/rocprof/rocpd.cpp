// Reads a rocpd database, which holds a set of tables for each run of the profiler, and views over
// them all. The views survive changes of schema but are several times slower, so the tables are
// read directly if they have schema 3.
#include <re2/re2.h>

#include <unordered_map>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/rocprof/domains.h"
#include "laptime/readers/rocprof/reader.h"

namespace laptime::rocprof {
namespace {

/// Finds an agent's compute units in `extdata`, which is all its properties as JSON. They have no
/// column of their own.
std::optional<int> compute_units_in(std::string_view extdata) {
  static const RE2 member(R"("cu_count"\s*:\s*(\d+))");
  std::int64_t count = 0;
  if (!RE2::PartialMatch(extdata, member, &count)) return std::nullopt;
  return as_compute_units(count);
}

/// The columns with which each query of events begins.
enum EventColumn : int { kBegin, kFinish, kProcess, kStack, kName, kFirstOwn };
/// The columns that follow those in each kind of query. Only the views have a guid.
enum KernelColumn : int {
  kKernelAgent = kFirstOwn,
  kKernelStream,
  kKernelQueue,
  kGridX,
  kGridY,
  kGridZ,
  kWorkgroupX,
  kWorkgroupY,
  kWorkgroupZ,
  kKernelGuid
};
enum RegionColumn : int { kRegionThread = kFirstOwn, kRegionCategory, kRegionData, kRegionGuid };
enum CopyColumn : int {
  kCopySource = kFirstOwn,
  kCopyDestination,
  kCopySize,
  kCopyStream,
  kCopyGuid
};

/// Returns a marker's text, which is in its event's extra data, or else `name`.
std::string marker_text(std::string_view name, std::string_view extra) {
  // A marker's data is a small object. Text with more arrays than this is not worth parsing.
  constexpr std::ptrdiff_t kMaxArrays = 64;
  if (!contains(extra, "\"message\"") || std::ranges::count(extra, '[') > kMaxArrays) {
    return std::string(name);
  }
  const Value data = try_parse_json(extra).value;
  const auto* message = at(data, "message").as<std::string>();
  return message != nullptr ? *message : std::string(name);
}

class RocpdReader {
 public:
  explicit RocpdReader(DatabaseReader& database) : database_(database) {}

  std::vector<Trace> read() && {
    constexpr std::string_view kDispatches = "rocpd_kernel_dispatch";
    const std::vector<std::string> runs = database_.tables_with_prefix(kDispatches);
    const auto is_known = [&](const std::string& table) {
      const std::set<std::string> columns = database_.columns(table);
      return columns.contains("start") && columns.contains("agent_id") &&
             database_.has("rocpd_event" + table.substr(kDispatches.size()));
    };
    if (!runs.empty() && std::ranges::all_of(runs, is_known)) {
      for (const std::string& table : runs) read_tables(table.substr(kDispatches.size()));
    } else if (database_.has("kernels")) {
      read_views();
    } else {
      throw Error(
          "is a rocpd database, but lacks the view 'kernels' and the tables "
          "rocpd_kernel_dispatch and rocpd_event that could stand in for it");
    }
    add_new_warnings(recording_.warnings, database_.warnings());
    recording_.cut_short = database_.lost_rows();
    return std::move(recording_).finish([&](auto process, auto agent) {
      const auto found = agents_.find({process / kProcessesPerRun, agent});
      if (found == agents_.end()) return Device{};
      return found->second;
    });
  }

 private:
  // Runs may reuse a pid, so a process's number has its run above its pid.
  static constexpr std::int64_t kProcessesPerRun = 1LL << 32;
  using Names = std::unordered_map<std::int64_t, std::string>;

  /// Numbers the runs, which are identified by a `guid` in the views and by a suffix in the tables.
  std::int64_t run_of(std::string_view guid) {
    return static_cast<std::int64_t>(runs_.intern(guid));
  }

  static std::int64_t process_in(const ResultRow& row, std::int64_t run) {
    return run * kProcessesPerRun + (row.integer(kProcess).value_or(0) & (kProcessesPerRun - 1));
  }

  static Recording::Times times_of(const ResultRow& row) {
    return checked_times(row.integer(kBegin), row.integer(kFinish));
  }

  static GridSize grid_of(const ResultRow& row) {
    const auto side = [&](int column) { return row.integer(column).value_or(0); };
    return grid_in_blocks({side(kGridX), side(kGridY), side(kGridZ)},
                          {side(kWorkgroupX), side(kWorkgroupY), side(kWorkgroupZ)});
  }

  void add_kernel(const ResultRow& row, std::int64_t run, StringId name) {
    const StreamId stream{process_in(row, run), row.integer(kKernelAgent).value_or(0),
                          lane_number(row.integer(kKernelStream), row.integer(kKernelQueue))};
    recording_.add_kernel(stream, times_of(row), name, row.integer(kStack), grid_of(row));
  }

  void add_region(const ResultRow& row, std::int64_t run, std::string_view name, Domain domain) {
    const ThreadId thread{process_in(row, run), row.integer(kRegionThread).value_or(0)};
    std::string text;
    if (domain == Domain::kMarker) {
      text = marker_text(name, row.text(kRegionData));
      name = text;
    }
    add_host_record(recording_, domain, thread, times_of(row), name, row.integer(kStack));
  }

  void add_transfer(const ResultRow& row, std::int64_t run, std::string_view name) {
    const Copy copy{copy_direction(name), row.integer(kCopySource).value_or(0),
                    row.integer(kCopyDestination).value_or(0), row.integer(kCopySize).value_or(-1)};
    add_copy(recording_, {process_in(row, run), 0, lane_number(row.integer(kCopyStream), {})},
             times_of(row), copy, row.integer(kStack));
  }

  /// Reads the agents and the host's name. `key` is the column by which events refer to an agent,
  /// and `run_in` gives the run of an agent's guid.
  void read_metadata(const std::string& suffix, const char* key, auto&& run_in) {
    enum : int { kKey, kIndex, kProduct, kAgentName, kGuid, kData };
    database_.scan(
        "rocpd_info_agent" + suffix, {key, "type_index", "product_name", "name", "guid", "extdata"},
        [&](const ResultRow& row) {
          std::string name(row.text(kProduct));
          if (name.empty()) name = row.text(kAgentName);
          agents_[{run_in(row.text(kGuid)), row.integer(kKey).value_or(0)}] = {
              parse_number<int>(row.text(kIndex)), name, {compute_units_in(row.text(kData))}};
        });
    database_.scan("rocpd_info_node" + suffix, {"hostname"},
                   [&](const ResultRow& row) { hosts_.emplace(row.text(0)); });
    std::string host;
    if (hosts_.size() == 1) host = *hosts_.begin();
    recording_.properties["host_name"] = host;
  }

  Names read_names(const std::string& table, const char* column) {
    if (!database_.has(table)) {
      recording_.warnings.push_back({"corrupt-data", "table " + table + " is missing"});
    }
    Names names;
    database_.scan(table, {"id!", column},
                   [&](const ResultRow& row) { names[row.integer(0).value_or(-1)] = row.text(1); });
    return names;
  }

  void read_tables(const std::string& suffix) {
    const std::int64_t run = run_of(suffix);
    read_metadata(suffix, "id", [&](auto /*guid*/) { return run; });
    // The link from a kernel to its launch is the stack_id, and not the correlation_id.
    const std::string events =
        "LEFT JOIN " + quoted_name("rocpd_event" + suffix) + " e ON e.id = t.event_id";
    Names symbols = read_names("rocpd_info_kernel_symbol" + suffix, "display_name|kernel_name!");
    std::unordered_map<std::int64_t, StringId> kernels;
    database_.scan(
        "rocpd_kernel_dispatch" + suffix,
        {"start!", "end!", "pid", "e.stack_id", "kernel_id!", "agent_id", "stream_id", "queue_id",
         "grid_size_x", "grid_size_y", "grid_size_z", "workgroup_size_x", "workgroup_size_y",
         "workgroup_size_z"},
        [&](const ResultRow& row) {
          const auto [name, is_new] = kernels.try_emplace(row.integer(kName).value_or(-1));
          if (is_new) name->second = recording_.intern(symbols[name->first]);
          add_kernel(row, run, name->second);
        },
        events);
    Names strings = read_names("rocpd_string" + suffix, "string!");
    const auto text = [&](const ResultRow& row, int column) -> const std::string& {
      return strings[row.integer(column).value_or(-1)];
    };
    database_.scan(
        "rocpd_region" + suffix,
        {"start!", "end!", "pid", "e.stack_id", "name_id!", "tid", "e.category_id", "e.extdata"},
        [&](const ResultRow& row) {
          add_region(row, run, text(row, kName), domain_of(text(row, kRegionCategory)));
        },
        events);
    database_.scan(
        "rocpd_memory_copy" + suffix,
        {"start!", "end!", "pid", "e.stack_id", "name_id!", "src_agent_id", "dst_agent_id", "size",
         "stream_id"},
        [&](const ResultRow& row) { add_transfer(row, run, text(row, kName)); }, events);
  }

  void read_views() {
    read_metadata("", "absolute_index", [&](auto guid) { return run_of(guid); });
    database_.scan("kernels",
                   {"start!", "end!", "pid", "stack_id", "name!",
                    "agent_abs_index|agent_absolute_index", "stream_id", "queue_id", "grid_x",
                    "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z", "guid"},
                   [&](const ResultRow& row) {
                     add_kernel(row, run_of(row.text(kKernelGuid)),
                                recording_.intern(row.text(kName)));
                   });
    database_.scan(
        "regions",
        {"start!", "end!", "pid", "stack_id", "name!", "tid", "category!", "extdata", "guid"},
        [&](const ResultRow& row) {
          add_region(row, run_of(row.text(kRegionGuid)), row.text(kName),
                     domain_of(row.text(kRegionCategory)));
        });
    database_.scan("memory_copies",
                   {"start!", "end!", "pid", "stack_id", "name!",
                    "src_agent_abs_index|src_agent_absolute_index",
                    "dst_agent_abs_index|dst_agent_absolute_index", "size", "stream_id", "guid"},
                   [&](const ResultRow& row) {
                     add_transfer(row, run_of(row.text(kCopyGuid)), row.text(kName));
                   });
  }

  DatabaseReader& database_;
  Recording recording_{kProfiler};
  StringPool runs_;
  std::map<std::pair<std::int64_t, std::int64_t>, Device> agents_;  // by run and number
  std::set<std::string> hosts_;
};

}  // namespace
}  // namespace laptime::rocprof

namespace laptime {

bool is_rocpd(const DatabaseReader& database) {
  return !database.tables_with_prefix("rocpd_").empty();
}

std::vector<Trace> read_rocpd(DatabaseReader& database) {
  return rocprof::RocpdReader(database).read();
}

}  // namespace laptime
