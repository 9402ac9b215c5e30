// gzip output.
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

  /// The compressed bytes that are ready once `text`, which is under 4 GiB, is added.
  std::string compress(std::string_view text, bool last);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace laptime
