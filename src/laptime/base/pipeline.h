// The loop of a reader that uses several cores on one file.
#pragma once

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

namespace laptime {

/// Takes blocks from `next` until it returns null, calls `parse` on several at once, and then calls
/// `commit` on each in order. At most `max_blocks` are between `next` and `commit` at any time.
void run_pipeline(int threads, std::size_t max_blocks, const auto& next, const auto& parse,
                  const auto& commit) {
  using Block = decltype(next());
  const auto first = tbb::make_filter<void, Block>(tbb::filter_mode::serial_in_order,
                                                   [&](tbb::flow_control& flow) {
                                                     const Block block = next();
                                                     if (block == nullptr) flow.stop();
                                                     return block;
                                                   });
  const auto second = tbb::make_filter<Block, Block>(tbb::filter_mode::parallel, [&](Block block) {
    parse(*block);
    return block;
  });
  const auto third = tbb::make_filter<Block, void>(tbb::filter_mode::serial_in_order,
                                                   [&](Block block) { commit(*block); });
  tbb::task_arena(threads).execute(
      [&] { tbb::parallel_pipeline(max_blocks, first & second & third); });
}

}  // namespace laptime
