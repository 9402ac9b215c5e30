// In this JSON, a process is one of XLA's planes and a thread is one of its lines. Metadata events
// name all of them before the first span.
#include "laptime/readers/xla_json/reader.h"

#include <utility>

#include "laptime/base/units.h"
#include "laptime/readers/common/finish.h"
#include "laptime/readers/json/cursor.h"
#include "laptime/readers/json/microseconds.h"
#include "laptime/readers/xla/builder.h"

namespace laptime {
namespace {

// JAX stops writing JSON after this many events.
constexpr std::size_t kMaxJsonEvents = 1'000'000;

class XlaJsonReader {
 public:
  XlaJsonReader(Source& source, std::size_t block_size)
      : source_(source), in_(source, block_size) {}

  std::vector<Trace> read() && {
    Warnings warnings;
    try {
      in_.for_each_member([&](std::string_view key) {
        if (key != "traceEvents") return false;
        in_.for_each_tfrecord([&] { read_event(); });
        return true;
      });
    } catch (const DamagedInput& damage) {
      warnings.push_back(damage.warning());
    }
    if (events_ == kMaxJsonEvents) {
      warnings.push_back({"truncated",
                          "it holds 1,000,000 events, which is where JAX stops writing "
                          "JSON; the .xplane.pb has them all"});
    }
    const bool cut_short = !warnings.empty();
    const Warnings source_warnings = source_.warnings();
    warnings.insert(warnings.begin(), source_warnings.begin(), source_warnings.end());
    warn_of_missing_times(without_times_, warnings);
    if (unnamed_thread_events_ > 0) {
      warnings.push_back({"unknown-events", "passed over " +
                                                count_of(unnamed_thread_events_, "event") +
                                                " of a process or thread with no name before it"});
    }
    return std::move(builder_).finish(std::move(warnings), cut_short);
  }

 private:
  using Thread = std::pair<std::int64_t, std::int64_t>;  // pid and tid

  struct Fields {
    std::string_view phase;
    std::string_view start;
    std::string_view duration;
    Thread thread;
  };

  bool read_field(std::string_view key, Fields& fields) {
    if (equals_literal(key, "args")) {
      in_.for_each_member([&](std::string_view name) {
        const std::optional<xla::Stat> stat = xla::stat_named(name);
        if (stat) event_.set(*stat, {in_.text()});
        return stat.has_value();
      });
    } else if (equals_literal(key, "pid")) {
      fields.thread.first = in_.integer().value_or(0);
    } else if (equals_literal(key, "tid")) {
      fields.thread.second = in_.integer().value_or(0);
    } else if (equals_literal(key, "ph")) {
      fields.phase = in_.text();
    } else if (equals_literal(key, "ts")) {
      fields.start = in_.text();
    } else if (equals_literal(key, "dur")) {
      fields.duration = in_.text();
    } else if (equals_literal(key, "name")) {
      event_.name = in_.text();
    } else {
      return false;
    }
    return true;
  }

  void read_event() {
    Fields fields;
    event_.clear_stats();
    event_.name = {};
    event_.short_name = {};
    in_.for_each_member([&](std::string_view key) { return read_field(key, fields); });
    if (fields.phase == "X") {
      ++events_;
      add_span(fields);
    } else if (fields.phase == "M" && event_.name == "process_name") {
      planes_[fields.thread.first] = event_.text(xla::Stat::kPath);
    } else if (fields.phase == "M" && event_.name == "thread_name") {
      lines_[fields.thread] = event_.text(xla::Stat::kPath);
    }
  }

  /// Returns null if a name that is needed to classify the thread has not been read.
  const xla::Track* track_of(Thread thread) {
    if (const auto known = tracks_.find(thread); known != tracks_.end()) return &known->second;
    const auto plane = planes_.find(thread.first);
    const auto line = lines_.find(thread);
    if (plane == planes_.end()) return nullptr;
    std::string name;
    if (line != lines_.end()) {
      name = line->second;
    } else if (!plane->second.starts_with("/host:")) {
      // A host's thread needs no name, but only its name says what a device's line holds.
      return nullptr;
    }
    xla::Track& track = tracks_[thread];
    track = builder_.track(plane->second, name, thread.second);
    return &track;
  }

  void add_span(const Fields& fields) {
    const xla::Track* track = track_of(fields.thread);
    const auto start = json::parse_microseconds(fields.start);
    const auto duration = json::parse_microseconds(fields.duration);
    std::optional<Interval> times;
    if (start && duration) times = checked_times(start->count(), (*start + *duration).count());
    if (!times) {
      ++without_times_;
      return;
    }
    if (track == nullptr) {
      ++unnamed_thread_events_;
      return;
    }
    event_.times = *times;
    if (event_.has(xla::Stat::kLongName)) {
      event_.short_name = std::exchange(event_.name, event_.text(xla::Stat::kLongName));
    }
    builder_.add(*track, event_);
  }

  Source& source_;
  json::Cursor in_;
  xla::Builder builder_;
  xla::Event event_;
  std::map<std::int64_t, std::string> planes_;
  std::map<Thread, std::string> lines_;
  std::map<Thread, xla::Track> tracks_;
  std::size_t events_ = 0;
  std::size_t without_times_ = 0;
  std::size_t unnamed_thread_events_ = 0;
};

}  // namespace

bool is_xla_json(std::string_view head) {
  return trim_front(head).starts_with('{') && contains(head, "\"traceEvents\"") &&
         !contains(head, "\"cat\"") &&
         contains_any(head, {"\"highres-ticks\"", "\"/device:", "\"/host:CPU"});
}

std::vector<Trace> read_xla_json(Source& source, const ReadOptions& options) {
  return XlaJsonReader(source, options.block_size).read();
}

}  // namespace laptime
