// Writes gzip data.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace laptime {

/// Makes one gzip stream of text that comes in pieces.
class GzipWriter {
 public:
  GzipWriter();
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  /// Adds `text`, which must be under 4 GiB, and returns the compressed bytes that are ready.
  /// `last` ends the stream.
  std::string compress(std::string_view text, bool last);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace laptime
