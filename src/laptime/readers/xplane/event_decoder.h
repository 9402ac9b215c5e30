// Decodes the events of a plane's lines on several threads. One line can hold most of a file, so
// the work is shared by runs of events.
#pragma once

#include <functional>

#include "laptime/readers/xplane/plane.h"

namespace laptime::xplane {

/// Counts the events that were left out.
struct DroppedEvents {
  std::size_t without_times = 0;
  std::size_t mangled = 0;
};

class EventDecoder {
 public:
  using Visitor = std::function<void(const xla::Event&)>;

  explicit EventDecoder(int threads);

  /// Decodes the event `first`, and the run of events that follows it in `line`, whose times count
  /// from `origin`. `visit` is called in order and on one thread at a time, and must not call the
  /// file's `read`.
  void decode(const Plane& plane, std::int64_t origin, std::string_view first, FieldReader& line,
              const Visitor& visit);

  [[nodiscard]] DroppedEvents dropped() const;

 private:
  struct Block {
    MessageRun run;
    std::vector<xla::Event> events{1};  // only the first `count` are of this run
    std::size_t count = 0;
    DroppedEvents dropped;  // of all its runs
  };

  int threads_;
  std::vector<Block> blocks_;
};

}  // namespace laptime::xplane
