#include "laptime/base/io/zstd_frames.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

namespace laptime {
namespace {

// These two bound the memory. pzstd's frames have this size at its default level.
constexpr std::size_t kMaxFrameBytes = std::size_t{8} << 20U;
constexpr int kMaxFramesAtOnce = 8;

struct Frame {
  std::span<char> input;  // with any skippable frames before it
  std::size_t result = 0;
};

std::vector<Frame> whole_frames(std::span<char> input, int max_count) {
  std::vector<Frame> frames;
  std::size_t size = 0;
  while (std::ssize(frames) < max_count && size < input.size()) {
    const std::span<char> rest = input.subspan(size);
    const std::size_t next = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
    if (ZSTD_isError(next) != 0) break;
    size += next;
    if (ZSTD_getFrameContentSize(rest.data(), next) == 0) continue;
    frames.push_back({input.first(size)});
    input = input.subspan(size);
    size = 0;
  }
  return frames;
}

}  // namespace

void ZstdFrames::decode(std::span<char>& input) {
  const int threads = std::min(tbb::this_task_arena::max_concurrency(), kMaxFramesAtOnce);
  if (has_failed_ || threads < 2) return;
  std::vector<Frame> frames = whole_frames(input, threads);
  if (frames.size() < 2) return;
  while (buffers_.size() < frames.size()) {
    // NOLINTNEXTLINE(*-avoid-c-arrays)
    buffers_.push_back(std::make_unique_for_overwrite<char[]>(kMaxFrameBytes));
  }
  // While this thread waits, it must not begin other work, such as another file.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(std::size_t{0}, frames.size(), [&](std::size_t i) {
      Frame& frame = frames[i];
      frame.result = ZSTD_decompress(buffers_[i].get(), kMaxFrameBytes, frame.input.data(),
                                     frame.input.size());
    });
  });
  for (std::size_t i = 0; i < frames.size(); ++i) {
    has_failed_ = ZSTD_isError(frames[i].result) != 0;
    if (has_failed_) break;
    decoded_.emplace_back(buffers_[i].get(), frames[i].result);
    input = input.subspan(frames[i].input.size());
  }
}

std::size_t ZstdFrames::read(std::span<char> output) {
  std::span<char>& bytes = decoded_.front();
  const std::size_t count = std::min(bytes.size(), output.size());
  std::copy_n(bytes.begin(), count, output.begin());
  bytes = bytes.subspan(count);
  if (bytes.empty()) decoded_.pop_front();
  return count;
}

}  // namespace laptime
