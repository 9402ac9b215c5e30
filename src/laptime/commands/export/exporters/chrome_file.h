// A Chrome trace as it is being written: its text, and the tracks that its spans lie on.
#pragma once

#include <fmt/core.h>

#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "laptime/base/io/compress.h"
#include "laptime/base/io/output.h"
#include "laptime/base/time.h"

namespace laptime {

/// Buffers the text, and compresses it if asked to.
class ChromeFile {
 public:
  ChromeFile(const std::string& path, bool compress);

  void write(std::string_view text);

  /// Writes one more element of the array of events.
  template <typename... Values>
  void event(fmt::format_string<Values...> format, Values&&... values) {
    write(std::exchange(separator_, ",\n"));
    fmt::format_to(std::back_inserter(buffer_), format, std::forward<Values>(values)...);
  }

  /// Returns an id for a process or a thread, which must be unique in the file.
  std::int64_t next_id() { return ++last_id_; }
  void commit();

 private:
  void flush(bool last);

  OutputFile file_;
  std::optional<GzipWriter> gzip_;
  std::string buffer_;
  const char* separator_ = "\n";
  std::int64_t last_id_ = 0;
};

struct TrackId {
  std::int64_t pid = 0;
  std::int64_t tid = 0;
};

/// The tracks of one thread or stream. Viewers need the spans of a track to nest, so a span that
/// does not goes on a further track below.
class Tracks {
 public:
  Tracks(ChromeFile& file, std::int64_t pid, std::string name)
      : file_(file), pid_(pid), name_(std::move(name)) {}

  /// Returns the track for a span. Spans must come in order of start, the longer first. If one may
  /// nest, and outlasts its parent by mere rounding, its `times` are trimmed.
  TrackId place(Interval& times, bool may_nest);

 private:
  struct Track {
    std::int64_t tid;
    std::vector<Nanos> open;  // the ends of the spans that enclose the next
  };

  ChromeFile& file_;
  std::int64_t pid_;
  std::string name_;
  std::vector<Track> tracks_;
};

}  // namespace laptime
