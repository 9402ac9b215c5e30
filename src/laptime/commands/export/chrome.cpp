// Each rank's host, and each of its devices, is a process. Events keep the PyTorch profiler's
// categories and gain a `rank`, so laptime reads the file back as a merged trace.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/commands/export/chrome_file.h"
#include "laptime/commands/export/chrome_text.h"
#include "laptime/commands/export/formats.h"
#include "laptime/model/trace/properties.h"
#include "laptime/model/trace/roles.h"

namespace laptime {
namespace {

class RankWriter {
 public:
  RankWriter(EventFile& file, const Excerpt& excerpt)
      : file_(file),
        excerpt_(excerpt),
        trace_(excerpt.trace),
        text_(*trace_.symbols),
        launches_(trace_.calls.size()) {}

  void write_host() {
    const std::vector<HostSpan> spans = host_spans();
    if (spans.empty()) return;
    const std::string host = excerpt_.rank.host_name();
    const std::int64_t pid = add_process(host.empty() ? "host" : "host " + host, 0);
    std::map<LaneId, Tracks> threads;
    for (HostSpan span : spans) {
      const TrackId place =
          threads.try_emplace(span.lane, file_, pid, "thread " + lane_name(span.lane))
              .first->second.place(span, true);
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
      const std::string index = device.index ? fmt::format(" {}", *device.index) : "";
      const std::string name = device.name.empty() ? "" : " (" + device.name + ")";
      pids.push_back(add_process(fmt::format("device{}{}", index, name), std::ssize(pids) + 1));
    }
    std::map<LaneId, Tracks> streams;
    for (Row row = 0; row < trace_.work.size(); ++row) {
      Work work = trace_.work[row];
      if (!excerpt_.has_work(row)) continue;
      const TrackId place = streams
                                .try_emplace(work.lane, file_, pids[index_of(work.device)],
                                             "stream " + lane_name(work.lane))
                                .first->second.place(work, false);
      constexpr std::array kCategories{"kernel", "gpu_memcpy", "gpu_memset"};
      write_span(kCategories.at(index_of(work.kind)), work, place, work_arguments(work));
      write_flow(excerpt_.links.launch[row], work, place);
    }
  }

 private:
  /// In the order in which they nest where times are equal.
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

  std::int64_t add_process(const std::string& name, std::int64_t order) {
    constexpr std::int64_t kPerRank = 64;
    const std::int64_t pid = file_.next_id();
    const int rank = excerpt_.rank.rank;
    file_.event(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", pid,
                json_string(fmt::format("rank {} {}", rank, name)));
    file_.event(R"({{"ph":"M","name":"process_sort_index","pid":{},"args":{{"sort_index":{}}}}})",
                pid, rank * kPerRank + order);
    return pid;
  }

  [[nodiscard]] std::vector<HostSpan> host_spans() const {
    std::vector<HostSpan> spans;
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
    std::ranges::stable_sort(spans, {}, [](const HostSpan& span) {
      return std::tuple(span.lane, span.start, -span.end);
    });
    return spans;
  }

  void write_span(const char* category, const Span& span, TrackId place, const std::string& more) {
    file_.event(
        R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{"rank":{}{}}}}})",
        category, text_.string(span.name), place.pid, place.tid, timestamp(span.start),
        microseconds_text(span.length()), excerpt_.rank.rank, more);
  }

  static std::string member(const char* key, std::int64_t value) {
    return value < 0 ? "" : fmt::format(R"(,"{}":{})", key, value);
  }

  static std::string role_argument(auto role) {
    if (role == decltype(role){}) return "";
    return fmt::format(R"(,"Role":"{}")", name_of(role));
  }

  [[nodiscard]] std::string match_arguments(Interval times) const {
    const std::optional<MatchedCall> call = excerpt_.match_of(times);
    if (!call || !call->transfer) return "";
    return member("transfer_ns", call->transfer->count()) + member("wait_ns", call->wait->count()) +
           member("last_rank", call->last_rank.value_or(-1)) +
           member("origin_rank", call->origin_rank.value_or(-1));
  }

  void write_host_span(const HostSpan& span, TrackId place) {
    switch (span.table) {
      case HostTable::kFrames: return write_span("python_function", span, place, "");
      case HostTable::kAnnotations: {
        const Annotation& annotation = trace_.annotations[span.row];
        return write_span("user_annotation", span, place,
                          member("External id", annotation.order) + role_argument(annotation.role) +
                              text_.inputs(annotation.arguments) + match_arguments(annotation));
      }
      case HostTable::kOperators: {
        const Operator& op = trace_.operators[span.row];
        return write_span("cpu_op", span, place,
                          member("External id", op.order) + member("Sequence number", op.sequence) +
                              text_.inputs(op.arguments) + text_.collective(op.collective));
      }
      case HostTable::kCalls: {
        const Call& call = trace_.calls[span.row];
        const bool own = call.kind == CallKind::kCompile && call.correlation == Correlation::kNone;
        launches_[span.row] = place;
        return write_span(own ? "overhead" : "cuda_runtime", span, place,
                          member("correlation", static_cast<std::int64_t>(call.correlation)) +
                              role_argument(call.kind));
      }
    }
  }

  std::string work_arguments(const Work& work) {
    return member("device", trace_.devices[index_of(work.device)].index.value_or(-1)) +
           ",\"stream\":" + json_string(lane_name(work.lane)) +
           member("correlation", static_cast<std::int64_t>(work.correlation)) +
           member("bytes", work.bytes) + member("Seq", work.sequence) +
           text_.collective(work.collective) + text_.instruction(work.instruction) +
           match_arguments(work);
  }

  /// An arrow from the launch, which viewers can only draw forwards in time.
  void write_flow(Row call, const Work& work, TrackId place) {
    if (call == kNoRow || launches_[call].pid == 0 || trace_.calls[call].start > work.start) return;
    const std::int64_t id = ++flows_ + (std::int64_t{excerpt_.rank.rank} << 32U);
    file_.event(R"({{"ph":"s","cat":"ac2g","name":"ac2g","id":{},"pid":{},"tid":{},"ts":{}}})", id,
                launches_[call].pid, launches_[call].tid, timestamp(trace_.calls[call].start));
    file_.event(
        R"({{"ph":"f","bp":"e","cat":"ac2g","name":"ac2g","id":{},"pid":{},"tid":{},"ts":{}}})", id,
        place.pid, place.tid, timestamp(work.start));
  }

  EventFile& file_;
  const Excerpt& excerpt_;
  const Trace& trace_;
  ChromeText text_;
  std::vector<TrackId> launches_;  // by call
  std::int64_t flows_ = 0;
};

/// As Kineto lists it.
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
      if (found != excerpt.trace.properties.end()) origin_.insert(*found);
    }
    world_size_ = std::max(world_size_, excerpt.rank.world_size());
  }

  void finish() override {
    std::vector<std::string> devices;
    for (const auto& [index, device] : devices_) devices.push_back(device_entry(index, device));
    file_.write("\n],\"deviceProperties\":[" + join(devices, ",") + "]");
    for (const auto& [key, value] : origin_) {
      file_.write(fmt::format(R"(,"{}":{})", key, json_string(value)));
    }
    if (world_size_) {
      file_.write(fmt::format(R"(,"distributedInfo":{{"world_size":{}}})", *world_size_));
    }
    file_.write("}\n");
    file_.commit();
  }

 private:
  EventFile file_;
  std::map<int, Device> devices_;  // empty where ranks disagree
  std::map<std::string, std::string> origin_;
  std::optional<int> world_size_;
};

}  // namespace

std::unique_ptr<Exporter> chrome_exporter(const std::string& path, Nanos zero, bool compress) {
  return std::make_unique<ChromeExporter>(path, zero, compress);
}

}  // namespace laptime
