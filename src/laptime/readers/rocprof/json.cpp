// Reads rocprofv3's JSON. It writes its tables of names before the records that use them, so each
// record can be added as it is read. If another tool has sorted the keys, the records come first,
// and they are held back until the tables have been read.
#include <unordered_map>

#include "laptime/base/table_index.h"
#include "laptime/base/text.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/json/cursor.h"
#include "laptime/readers/rocprof/domains.h"
#include "laptime/readers/rocprof/reader.h"

namespace laptime::rocprof {
namespace {

using Number = std::optional<std::int64_t>;

enum class RecordList : std::uint8_t { kKernels, kCopies, kHost };

struct Record {
  RecordList list = RecordList::kHost;
  Number kind;
  Number operation;
  Number thread;
  Number correlation;
  Number start;
  Number end;
  Number stream;
  Number queue;
  Number agent;
  Number destination;
  Number kernel;
  Number bytes;
  Dim3 grid{};
  Dim3 workgroup{};
};

/// The domain of one kind of record, and the names of its operations.
struct RecordKind {
  Domain domain = Domain::kOther;
  std::vector<std::string> operations;
};

/// Reads one element of the array "rocprofiler-sdk-tool".
class ProcessReader {
 public:
  using Agents = std::map<std::pair<std::int64_t, std::int64_t>, Device>;  // by process and handle

  ProcessReader(json::Cursor& in, Recording& recording, std::int64_t process, Agents& agents)
      : in_(in), recording_(recording), process_(process), agents_(agents) {}

  void read() {
    in_.for_each_member([&](std::string_view key) {
      if (key == "metadata") {
        read_metadata();
      } else if (key == "agents") {
        in_.for_each_element([&] { read_agent(); });
      } else if (key == "strings") {
        read_strings();
      } else if (key == "kernel_symbols") {
        in_.for_each_element([&] { read_symbol(); });
        has_symbols_ = true;
      } else if (key == "buffer_records") {
        read_records();
      } else {
        return false;
      }
      return true;
    });
  }

  /// Adds the records that were held back.
  void add_pending() {
    for (const Record& record : pending_) add(record);
  }

 private:
  struct KernelName {
    StringId stored{};    // in texts_
    StringId in_trace{};  // empty until the kernel has run
  };

  void read_metadata() {
    in_.for_each_member([&](std::string_view key) {
      if (key != "node") return false;
      in_.for_each_member([&](std::string_view field) {
        if (field != "hostname") return false;
        recording_.properties["host_name"] = in_.text();
        return true;
      });
      return true;
    });
  }

  void read_agent() {
    Number handle;
    Device device;
    in_.for_each_member([&](std::string_view key) {
      if (key == "id") {
        handle = in_.integer_in("handle");
      } else if (key == "gpu_index") {
        device.index = parse_number<int>(in_.text());
      } else if (key == "cu_count") {
        device.properties.compute_units = as_compute_units(parse_number<std::int64_t>(in_.text()));
      } else if (key == "product_name" || (key == "name" && device.name.empty())) {
        if (const std::string_view name = in_.text(); !name.empty()) device.name = name;
      } else {
        return false;
      }
      return true;
    });
    if (handle) agents_[{process_, *handle}] = device;
  }

  void read_strings() {
    in_.for_each_member([&](std::string_view key) {
      if (key == "buffer_records") {
        in_.for_each_element([&] { read_kind(); });
      } else if (key == "marker_api") {
        in_.for_each_element([&] { read_marker_text(); });
      } else {
        return false;
      }
      return true;
    });
    has_strings_ = true;
  }

  void read_kind() {
    RecordKind& kind = kinds_.emplace_back();
    in_.for_each_member([&](std::string_view key) {
      if (key == "kind") {
        kind.domain = domain_of(in_.text());
      } else if (key == "operations") {
        in_.for_each_element([&] { kind.operations.emplace_back(in_.text()); });
      } else {
        return false;
      }
      return true;
    });
  }

  void read_marker_text() {
    Number id;
    StringId text{};
    in_.for_each_member([&](std::string_view key) {
      if (key == "key") {
        id = in_.integer();
      } else if (key == "value") {
        text = texts_.intern(in_.text());
      } else {
        return false;
      }
      return true;
    });
    if (id) markers_.add(*id, text);
  }

  /// A library has thousands of kernels that never run, so a name goes into the Trace only when its
  /// kernel runs.
  void read_symbol() {
    Number id;
    std::string name;
    in_.for_each_member([&](std::string_view key) {
      if (key == "kernel_id") {
        id = in_.integer();
      } else if (key == "formatted_kernel_name" || (key == "kernel_name" && name.empty())) {
        if (const std::string_view text = in_.text(); !text.empty()) name = text;
      } else {
        return false;
      }
      return true;
    });
    if (id) kernels_[*id].stored = texts_.intern(name);
  }

  void read_records() {
    in_.for_each_member([&](std::string_view key) {
      RecordList list = RecordList::kHost;
      if (key == "kernel_dispatch") {
        list = RecordList::kKernels;
      } else if (key == "memory_copy") {
        list = RecordList::kCopies;
      } else if (key != "hip_api" && key != "marker_api" && key != "rccl_api") {
        return false;
      }
      in_.for_each_element([&] {
        Record record{list};
        in_.for_each_member([&](std::string_view field) { return read_field(field, record); });
        if (has_strings_ && has_symbols_) {
          add(record);
        } else {
          pending_.push_back(record);
        }
      });
      return true;
    });
  }

  Dim3 read_dim3() {
    Dim3 sides{};
    in_.for_each_member([&](std::string_view key) {
      if (key != "x" && key != "y" && key != "z") return false;
      std::int64_t& side = sides.at(static_cast<std::size_t>(key[0] - 'x'));
      side = in_.integer().value_or(0);
      return true;
    });
    return sides;
  }

  bool read_field(std::string_view key, Record& record) {
    if (equals_literal(key, "dispatch_info")) {
      in_.for_each_member([&](std::string_view field) {
        return field != "dispatch_info" && read_field(field, record);
      });
      return true;
    }
    if (equals_literal(key, "kind")) {
      record.kind = in_.integer();
    } else if (equals_literal(key, "operation")) {
      record.operation = in_.integer();
    } else if (equals_literal(key, "thread_id")) {
      record.thread = in_.integer();
    } else if (equals_literal(key, "start_timestamp")) {
      record.start = in_.integer();
    } else if (equals_literal(key, "end_timestamp")) {
      record.end = in_.integer();
    } else if (equals_literal(key, "kernel_id")) {
      record.kernel = in_.integer();
    } else if (equals_literal(key, "bytes")) {
      record.bytes = in_.integer();
    } else if (equals_literal(key, "correlation_id")) {
      record.correlation = in_.integer_in("internal");
    } else if (equals_literal(key, "stream_id")) {
      record.stream = in_.integer_in("handle");
    } else if (equals_literal(key, "queue_id")) {
      record.queue = in_.integer_in("handle");
    } else if (equals_literal(key, "agent_id") || equals_literal(key, "src_agent_id")) {
      record.agent = in_.integer_in("handle");
    } else if (equals_literal(key, "dst_agent_id")) {
      record.destination = in_.integer_in("handle");
    } else if (equals_literal(key, "grid_size")) {
      record.grid = read_dim3();
    } else if (equals_literal(key, "workgroup_size")) {
      record.workgroup = read_dim3();
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] const RecordKind* kind_of(const Record& record) const {
    const std::int64_t kind = record.kind.value_or(-1);
    if (kind < 0 || kind >= std::ssize(kinds_)) return nullptr;
    return &kinds_[index_of(kind)];
  }

  [[nodiscard]] std::string_view name_of(const Record& record) const {
    const RecordKind* kind = kind_of(record);
    if (kind == nullptr) return {};
    if (kind->domain == Domain::kMarker) {
      return texts_[markers_.find(record.correlation.value_or(0)).value_or(StringId{})];
    }
    const std::int64_t operation = record.operation.value_or(-1);
    if (operation < 0 || operation >= std::ssize(kind->operations)) return {};
    return kind->operations[index_of(operation)];
  }

  void add(const Record& record) {
    const Recording::Times times = checked_times(record.start, record.end);
    const StreamId stream{process_, record.agent.value_or(0),
                          lane_number(record.stream, record.queue)};
    if (record.list == RecordList::kKernels) {
      KernelName& name = kernels_[record.kernel.value_or(-1)];
      if (name.in_trace == StringId{}) name.in_trace = recording_.intern(texts_[name.stored]);
      recording_.add_kernel(stream, times, name.in_trace, record.correlation,
                            grid_in_blocks(record.grid, record.workgroup));
    } else if (record.list == RecordList::kCopies) {
      const Copy copy{copy_direction(name_of(record)), stream.device,
                      record.destination.value_or(0), record.bytes.value_or(-1)};
      add_copy(recording_, stream, times, copy, record.correlation);
    } else if (const RecordKind* kind = kind_of(record)) {
      add_host_record(recording_, kind->domain, {process_, record.thread.value_or(0)}, times,
                      name_of(record), record.correlation);
    }
  }

  json::Cursor& in_;
  Recording& recording_;
  std::int64_t process_;
  Agents& agents_;
  StringPool texts_;
  std::vector<RecordKind> kinds_;
  TableIndex<std::int64_t, StringId> markers_{recording_.pager()};  // by correlation
  std::unordered_map<std::int64_t, KernelName> kernels_;            // by id
  bool has_strings_ = false;
  bool has_symbols_ = false;
  PagedTable<Record> pending_{recording_.pager()};
};

}  // namespace
}  // namespace laptime::rocprof

namespace laptime {

bool is_rocprof_json(std::string_view head) {
  head = trim_front(head);
  return consume(head, "{") && trim_front(head).starts_with("\"rocprofiler-sdk-tool\"");
}

std::vector<Trace> read_rocprof_json(Source& source, const ReadOptions& options) {
  Recording recording(rocprof::kProfiler);
  json::Cursor in(source, options.block_size);
  rocprof::ProcessReader::Agents agents;
  std::optional<rocprof::ProcessReader> process;
  std::int64_t processes = 0;
  try {
    in.for_each_member([&](std::string_view key) {
      if (key != "rocprofiler-sdk-tool") return false;
      in.for_each_element([&] {
        if (process) process->add_pending();
        process.emplace(in, recording, processes++, agents).read();
      });
      return true;
    });
  } catch (const DamagedInput& damage) {
    recording.cut_short = true;
    recording.warnings.push_back(damage.warning());
  }
  if (process) process->add_pending();
  process.reset();
  const Warnings source_warnings = source.warnings();
  recording.warnings.insert(recording.warnings.begin(), source_warnings.begin(),
                            source_warnings.end());
  return std::move(recording).finish([&](auto pid, auto agent) { return agents[{pid, agent}]; });
}

}  // namespace laptime
