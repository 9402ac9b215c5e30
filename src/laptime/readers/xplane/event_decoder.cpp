#include "laptime/readers/xplane/event_decoder.h"

#include <protozero/exception.hpp>
#include <tbb/parallel_pipeline.h>

namespace laptime::xplane {
namespace {

// Reading and visiting are serial, and each takes about as long as decoding, so more would idle.
constexpr int kMaxDecodingThreads = 4;
// With fewer, handing events from core to core costs as much as it saves.
constexpr int kMinDecodingThreads = 3;
// To wake other threads takes about as long as these.
constexpr int kBlocksDecodedAlone = 8;

}  // namespace

EventDecoder::EventDecoder(int threads)
    : arena_(std::min(threads, kMaxDecodingThreads)),
      blocks_(static_cast<std::size_t>(2 * arena_.max_concurrency() - 1)) {}

void EventDecoder::Block::decode(const Plane& plane, std::int64_t origin) {
  if (events.size() < run.messages.size()) events.resize(run.messages.size());
  count = 0;
  mangled = 0;
  for (const std::string_view message : run.messages) {
    try {
      if (plane.read_event(message, origin, events[count])) ++count;
    } catch (const protozero::exception&) {
      ++mangled;
    }
  }
}

void EventDecoder::decode_alone(const Plane& plane, std::int64_t origin, std::string_view message,
                                const Visitor& visit) {
  try {
    if (plane.read_event(message, origin, event_)) {
      visit(event_);
    } else {
      ++without_times;
    }
  } catch (const protozero::exception&) {
    ++mangled;
  }
}

void EventDecoder::commit(const Block& block, const Visitor& visit) {
  for (std::size_t i = 0; i < block.count; ++i) visit(block.events[i]);
  mangled += block.mangled;
  without_times += block.run.messages.size() - block.count - block.mangled;
}

void EventDecoder::decode(const Plane& plane, std::int64_t origin, std::string_view first,
                          FieldReader& line, const Visitor& visit) {
  decode_alone(plane, origin, first, visit);
  const bool is_alone = arena_.max_concurrency() < kMinDecodingThreads;
  MessageRun& run = blocks_.front().run;
  for (int done = 0; is_alone || done < kBlocksDecodedAlone; ++done) {
    if (!line.next_run(kEvent, run)) return;
    for (const std::string_view message : run.messages) decode_alone(plane, origin, message, visit);
  }

  std::size_t next = 0;
  const auto read = [&](tbb::flow_control& flow) {
    Block* block = &blocks_[next++ % blocks_.size()];
    if (!line.next_run(kEvent, block->run)) flow.stop();
    return block;
  };
  const auto decode_block = [&](Block* block) {
    block->decode(plane, origin);
    return block;
  };
  const auto commit_block = [&](Block* block) { commit(*block, visit); };
  arena_.execute([&] {
    tbb::parallel_pipeline(
        blocks_.size(),
        tbb::make_filter<void, Block*>(tbb::filter_mode::serial_in_order, read) &
            tbb::make_filter<Block*, Block*>(tbb::filter_mode::parallel, decode_block) &
            tbb::make_filter<Block*, void>(tbb::filter_mode::serial_in_order, commit_block));
  });
}

}  // namespace laptime::xplane
