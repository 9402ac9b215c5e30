// Exports to Chrome's trace format. Each rank's host, and each of its devices, is a process. Events
// keep the PyTorch profiler's categories and gain a `rank`, so laptime reads the file back as a
// merged trace.
#include <fmt/format.h>

#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"
#include "laptime/commands/export/exporters/chrome_file.h"
#include "laptime/commands/export/exporters/chrome_text.h"
#include "laptime/commands/export/exporters/exporter.h"
#include "laptime/model/trace/properties.h"
#include "laptime/model/trace/roles.h"

namespace laptime {
namespace {

class RankWriter {
 public:
  RankWriter(ChromeFile& file, const Excerpt& excerpt)
      : file_(file),
        excerpt_(excerpt),
        trace_(excerpt.trace),
        text_(*trace_.symbols),
        launches_(trace_.pager(), trace_.calls.size()) {}

  void write_host() {
    const PagedTable<HostSpan> spans = host_spans();
    if (spans.empty()) return;
    std::string name = "host";
    if (const std::string host = excerpt_.rank.host_name(); !host.empty()) name += " " + host;
    const std::int64_t pid = add_process(name, 0);
    std::map<LaneId, Tracks> threads;
    for (HostSpan span : spans) {
      Tracks& thread = threads.try_emplace(span.lane, file_, pid, "thread " + lane_name(span.lane))
                           .first->second;
      const TrackId place = thread.place(span, /*may_nest=*/true);
      write_host_span(span, place);
    }
    for (const Allocation& allocation : trace_.allocations) {
      if (!excerpt_.kept(allocation)) continue;
      file_.event(R"({{"ph":"C","name":"device {} memory","pid":{},"ts":{},)"
                  R"("args":{{"allocated":{},"reserved":{}}}}})",
                  allocation.device, pid, timestamp(allocation.start), allocation.allocated,
                  allocation.reserved);
    }
  }

  void write_devices() {
    std::vector<std::int64_t> pids;
    for (const Device& device : trace_.devices) {
      std::string name = "device";
      if (device.index) name += fmt::format(" {}", *device.index);
      if (!device.name.empty()) name += " (" + device.name + ")";
      pids.push_back(add_process(name, std::ssize(pids) + 1));
    }
    std::map<LaneId, Tracks> streams;
    for (Row row = 0; row < trace_.work.size(); ++row) {
      Work work = trace_.work[row];
      if (!excerpt_.has_work(row)) continue;
      const std::int64_t pid = pids[index_of(work.device)];
      Tracks& stream = streams.try_emplace(work.lane, file_, pid, "stream " + lane_name(work.lane))
                           .first->second;
      const TrackId place = stream.place(work, /*may_nest=*/false);
      constexpr std::array kCategories{"kernel", "gpu_memcpy", "gpu_memset"};
      write_span(kCategories.at(index_of(work.kind)), work, place, work_arguments(work));
      write_flow(excerpt_.links.launch[row], work, place);
    }
  }

 private:
  /// The trace's tables of host events, in the order in which they nest where times are equal.
  enum class HostTable : std::uint8_t { kFrames, kAnnotations, kOperators, kCalls };

  struct HostSpan : Span {
    HostTable table;
    Row row;
  };

  [[nodiscard]] const std::string& lane_name(LaneId lane) const {
    return trace_.symbols->lanes[index_of(lane)].name;
  }
  [[nodiscard]] std::string timestamp(Nanos time) const {
    return microseconds_text(excerpt_.exported(time));
  }

  /// Returns the new process's id. `order` is its place among the rank's processes.
  std::int64_t add_process(const std::string& name, std::int64_t order) {
    constexpr std::int64_t kSortIndicesPerRank = 64;  // room for a host and its devices
    const std::int64_t pid = file_.next_id();
    const int rank = excerpt_.rank.rank;
    file_.event(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", pid,
                json_string(fmt::format("rank {} {}", rank, name)));
    file_.event(R"({{"ph":"M","name":"process_sort_index","pid":{},"args":{{"sort_index":{}}}}})",
                pid, rank * kSortIndicesPerRank + order);
    return pid;
  }

  [[nodiscard]] PagedTable<HostSpan> host_spans() const {
    PagedTable<HostSpan> spans(trace_.pager());
    const auto add = [&](const auto& rows, HostTable table) {
      for (Row row = 0; row < rows.size(); ++row) {
        if (const auto part = excerpt_.kept(rows[row])) {
          spans.push_back({{*part, rows[row].name, rows[row].lane}, table, row});
        }
      }
    };
    add(trace_.frames, HostTable::kFrames);
    add(trace_.annotations, HostTable::kAnnotations);
    add(trace_.operators, HostTable::kOperators);
    add(trace_.calls, HostTable::kCalls);
    stable_sort_by(
        spans, [](const HostSpan& span) { return std::tuple(span.lane, span.start, -span.end); });
    return spans;
  }

  void write_span(const char* category, const Span& span, TrackId place, const std::string& more) {
    file_.event(
        R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{"rank":{}{}}}}})",
        category, text_.string(span.name), place.pid, place.tid, timestamp(span.start),
        microseconds_text(span.length()), excerpt_.rank.rank, more);
  }

  /// A negative value is unknown, and is left out.
  static std::string number_argument(const char* key, std::int64_t value) {
    if (value < 0) return "";
    return fmt::format(R"(,"{}":{})", key, value);
  }

  static std::string role_argument(auto role) {
    if (role == decltype(role){}) return "";
    return fmt::format(R"(,"Role":"{}")", name_of(role));
  }

  [[nodiscard]] std::string match_arguments(Interval times) const {
    const std::optional<MatchedCall> call = excerpt_.match_of(times);
    if (!call || !call->transfer || !call->wait) return "";
    return number_argument("transfer_ns", call->transfer->count()) +
           number_argument("wait_ns", call->wait->count()) +
           number_argument("last_rank", call->last_rank.value_or(-1)) +
           number_argument("origin_rank", call->origin_rank.value_or(-1));
  }

  void write_host_span(const HostSpan& span, TrackId place) {
    switch (span.table) {
      case HostTable::kFrames: write_span("python_function", span, place, ""); break;
      case HostTable::kAnnotations: {
        const Annotation& annotation = trace_.annotations[span.row];
        write_span("user_annotation", span, place,
                   number_argument("External id", annotation.order) +
                       role_argument(annotation.role) + text_.inputs(annotation.arguments) +
                       match_arguments(annotation));
        break;
      }
      case HostTable::kOperators: {
        const Operator& op = trace_.operators[span.row];
        write_span("cpu_op", span, place,
                   number_argument("External id", op.order) +
                       number_argument("Sequence number", op.sequence) +
                       text_.inputs(op.arguments) + text_.collective(op.collective));
        break;
      }
      case HostTable::kCalls: {
        const Call& call = trace_.calls[span.row];
        // Compiling that is no call of the runtime's is what Kineto lists as overhead.
        const bool is_overhead =
            call.kind == CallKind::kCompile && call.correlation == Correlation::kNone;
        launches_.edit(span.row) = place;
        write_span(is_overhead ? "overhead" : "cuda_runtime", span, place,
                   number_argument("correlation", static_cast<std::int64_t>(call.correlation)) +
                       role_argument(call.kind));
        break;
      }
    }
  }

  std::string work_arguments(const Work& work) {
    return number_argument("device", trace_.devices[index_of(work.device)].index.value_or(-1)) +
           ",\"stream\":" + json_string(lane_name(work.lane)) +
           number_argument("correlation", static_cast<std::int64_t>(work.correlation)) +
           number_argument("bytes", work.bytes) + number_argument("Seq", work.sequence) +
           text_.collective(work.collective) + text_.instruction(work.instruction) +
           match_arguments(work);
  }

  /// Draws an arrow from the launch to its work, unless it would go back in time, which viewers
  /// cannot draw.
  void write_flow(Row call, const Work& work, TrackId place) {
    if (call == kNoRow || launches_[call].pid == 0 || trace_.calls[call].start > work.start) return;
    ++flows_;
    // The rank in the upper half makes the id unique in the file.
    const std::int64_t id = flows_ + (std::int64_t{excerpt_.rank.rank} << 32U);
    file_.event(R"({{"ph":"s","cat":"ac2g","name":"ac2g","id":{},"pid":{},"tid":{},"ts":{}}})", id,
                launches_[call].pid, launches_[call].tid, timestamp(trace_.calls[call].start));
    file_.event(
        R"({{"ph":"f","bp":"e","cat":"ac2g","name":"ac2g","id":{},"pid":{},"tid":{},"ts":{}}})", id,
        place.pid, place.tid, timestamp(work.start));
  }

  ChromeFile& file_;
  const Excerpt& excerpt_;
  const Trace& trace_;
  ChromeText text_;
  PagedTable<TrackId> launches_;  // by call
  std::int64_t flows_ = 0;
};

/// Returns the device as Kineto lists it in "deviceProperties".
std::string device_entry(int index, const Device& device) {
  std::string entry = fmt::format(R"({{"id":{},"name":{})", index, json_string(device.name));
  const auto add = [&](const char* key, std::optional<std::int64_t> value) {
    if (value) entry += fmt::format(R"(,"{}":{})", key, *value);
  };
  add("totalGlobalMem", device.properties.memory_bytes);
  add("computeMajor", device.properties.compute_major);
  add("computeMinor", device.properties.compute_minor);
  add("numSms", device.properties.compute_units);
  return entry + "}";
}

class ChromeExporter final : public Exporter {
 public:
  ChromeExporter(const std::string& path, Nanos zero, bool compress) : file_(path, compress) {
    file_.write(fmt::format(
        R"({{"laptime_export":1,"displayTimeUnit":"ms","baseTimeNanoseconds":{},"traceEvents":[)",
        zero.count()));
  }

  void add(const Excerpt& excerpt, const Clock& /*clock*/) override {
    RankWriter writer(file_, excerpt);
    writer.write_host();
    writer.write_devices();
    for (const Device& device : excerpt.trace.devices) {
      Device& listed = devices_.try_emplace(device.index.value_or(0), device).first->second;
      const bool is_alike = listed.name == device.name &&
                            listed.properties.compute_units == device.properties.compute_units;
      if (!is_alike) listed = {};
    }
    for (const char* key : {kProfilerProperty, kFrameworkProperty}) {
      const auto found = excerpt.trace.properties.find(key);
      if (found != excerpt.trace.properties.end()) profiler_properties_.insert(*found);
    }
    world_size_ = std::max(world_size_, excerpt.rank.world_size());
  }

  void finish() override {
    std::vector<std::string> devices;
    for (const auto& [index, device] : devices_) devices.push_back(device_entry(index, device));
    file_.write("\n],\"deviceProperties\":[" + join(devices, ",") + "]");
    for (const auto& [key, value] : profiler_properties_) {
      file_.write(fmt::format(R"(,"{}":{})", key, json_string(value)));
    }
    if (world_size_) {
      file_.write(fmt::format(R"(,"distributedInfo":{{"world_size":{}}})", *world_size_));
    }
    file_.write("}\n");
    file_.commit();
  }

 private:
  ChromeFile file_;
  std::map<int, Device> devices_;  // empty where ranks disagree
  std::map<std::string, std::string> profiler_properties_;
  std::optional<int> world_size_;
};

}  // namespace

std::unique_ptr<Exporter> chrome_exporter(const std::string& path, Nanos zero, bool compress) {
  return std::make_unique<ChromeExporter>(path, zero, compress);
}

}  // namespace laptime
