// Collects the events that a system-wide profiler (Nsight Systems or rocprofv3) recorded, and makes
// a Trace for each process.
#pragma once

#include <functional>
#include <limits>

#include "laptime/readers/common/finish.h"
#include "laptime/readers/common/ranges.h"

namespace laptime {

struct ThreadId {
  std::int64_t process = 0;
  std::int64_t thread = 0;
};

struct StreamId {
  std::int64_t process = 0;
  std::int64_t device = 0;
  std::int64_t stream = 0;
};

/// Events may be added in any order. An event without valid times is counted and left out.
class Recording {
 public:
  using Times = std::optional<Interval>;
  /// Returns the device that a process means by this number.
  using DeviceFinder = std::function<Device(std::int64_t process, std::int64_t device)>;

  explicit Recording(std::string profiler) : profiler_(std::move(profiler)) {}

  [[nodiscard]] const std::shared_ptr<Pager>& pager() const { return symbols_->pager; }
  StringId intern(std::string_view text) { return symbols_->strings.intern(text); }

  /// Adds a call into the runtime or the driver.
  void add_call(ThreadId thread, Times times, StringId name,
                std::optional<std::int64_t> correlation);
  void add_range(ThreadId thread, Times times, std::string_view text);
  void add_kernel(StreamId stream, Times times, StringId name,
                  std::optional<std::int64_t> correlation, GridSize grid = {});
  /// Adds a copy or a memset. `work` gives its kind, direction and size, and whether the memory was
  /// pageable.
  void add_transfer(StreamId stream, Times times, Work work,
                    std::optional<std::int64_t> correlation);

  /// Removes the events that begin during `times`, or at its end.
  void remove_events(Interval times);

  /// Returns a Trace for each process that did a fair share of the device work, in the order of
  /// their devices. Throws if no event was usable.
  std::vector<Trace> finish(const DeviceFinder& find_device) &&;

  std::map<std::string, std::string> properties;
  Nanos clock_base{};
  bool cut_short = false;
  Warnings warnings;

 private:
  /// Stands in for the device of a host thread.
  static constexpr std::int64_t kHost = std::numeric_limits<std::int64_t>::min();

  /// Where the events of one thread or stream go.
  struct Track {
    Trace* trace;
    LaneId lane;
    DeviceId device;
  };
  using TrackKey = std::array<std::int64_t, 3>;  // process, device or kHost, stream or thread

  const Track& find_track(const TrackKey& key);
  Track add_track(const TrackKey& key);
  void drop_helpers();
  void add_work(StreamId stream, Times times, Work work, std::optional<std::int64_t> correlation);

  std::string profiler_;
  std::shared_ptr<Symbols> symbols_ = std::make_shared<Symbols>();
  RangeReader ranges_{*symbols_};
  std::map<std::int64_t, Trace> processes_;
  std::map<std::int64_t, std::vector<std::int64_t>> devices_;  // by process, then DeviceId
  std::map<TrackKey, Track> tracks_;
  const std::pair<const TrackKey, Track>* last_track_ =
      nullptr;                                       // the likeliest for the next event
  std::vector<std::optional<CallKind>> call_kinds_;  // by name
  std::size_t without_times_ = 0;
};

}  // namespace laptime
