// Decodes several zstd frames at once. pzstd and the seekable format write a file as many frames.
#pragma once

#include <deque>
#include <memory>
#include <span>

namespace laptime {

class ZstdFrames {
 public:
  /// So much input usually holds as many frames as are decoded at once.
  static constexpr std::size_t kInputBytes = std::size_t{4} << 20U;

  /// Decodes whole frames from the front of `input`, and advances it past them. It leaves a frame
  /// that is large, damaged or not whole to the streaming decoder.
  void decode(std::span<char>& input);

  /// Moves decoded bytes to `output`, and returns their count.
  std::size_t read(std::span<char> output);
  [[nodiscard]] bool empty() const { return decoded_.empty(); }

 private:
  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch all of its memory
  std::deque<std::unique_ptr<char[]>> buffers_;
  std::deque<std::span<char>> decoded_;
  bool has_failed_ = false;
};

}  // namespace laptime
