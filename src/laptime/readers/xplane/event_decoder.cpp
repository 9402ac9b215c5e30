#include "laptime/readers/xplane/event_decoder.h"

#include <protozero/exception.hpp>

#include "laptime/base/pipeline.h"

namespace laptime::xplane {
namespace {

// Reading and visiting are serial, and each takes about as long as decoding, so more would idle.
constexpr int kMaxDecodingThreads = 4;
// With fewer, handing events from core to core costs as much as it saves.
constexpr int kMinDecodingThreads = 3;
// To wake other threads takes about as long as these.
constexpr int kBlocksDecodedAlone = 8;

/// Returns false if the event is left out.
bool decode_event(const Plane& plane, std::int64_t origin, std::string_view message,
                  xla::Event& event, DroppedEvents& dropped) {
  try {
    if (plane.read_event(message, origin, event)) return true;
    ++dropped.without_times;
  } catch (const protozero::exception&) {
    ++dropped.mangled;
  }
  return false;
}

}  // namespace

EventDecoder::EventDecoder(int threads)
    : threads_(threads < kMinDecodingThreads ? 1 : std::min(threads, kMaxDecodingThreads)),
      blocks_(static_cast<std::size_t>(2 * threads_ - 1)) {}

void EventDecoder::decode(const Plane& plane, std::int64_t origin, std::string_view first,
                          FieldReader& line, const Visitor& visit) {
  Block& own = blocks_.front();
  const auto decode_here = [&](std::string_view message) {
    if (decode_event(plane, origin, message, own.events[0], own.dropped)) visit(own.events[0]);
  };
  decode_here(first);
  for (int done = 0; threads_ == 1 || done < kBlocksDecodedAlone; ++done) {
    if (!line.next_run(kEvent, own.run)) return;
    std::ranges::for_each(own.run.messages, decode_here);
  }

  std::size_t taken = 0;
  const auto next = [&] {
    Block& block = blocks_[taken++ % blocks_.size()];
    return line.next_run(kEvent, block.run) ? &block : nullptr;
  };
  const auto parse = [&](Block& block) {
    block.events.resize(std::max(block.events.size(), block.run.messages.size()));
    block.count = 0;
    for (const std::string_view message : block.run.messages) {
      if (decode_event(plane, origin, message, block.events[block.count], block.dropped)) {
        ++block.count;
      }
    }
  };
  const auto commit = [&](const Block& block) {
    for (std::size_t i = 0; i < block.count; ++i) visit(block.events[i]);
  };
  run_pipeline(threads_, blocks_.size(), next, parse, commit);
}

DroppedEvents EventDecoder::dropped() const {
  DroppedEvents all;
  for (const Block& block : blocks_) {
    all.without_times += block.dropped.without_times;
    all.mangled += block.dropped.mangled;
  }
  return all;
}

}  // namespace laptime::xplane
