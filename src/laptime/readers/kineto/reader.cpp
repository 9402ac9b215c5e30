// Blocks are cut by guessing, parsed in parallel and committed in order. A block's parse counts
// only if the text before it ended between two events; any other block goes to the exact scan.
#include "laptime/readers/kineto/reader.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <atomic>

#include "laptime/base/check.h"
#include "laptime/readers/json/block_cutter.h"
#include "laptime/readers/json/document.h"
#include "laptime/readers/kineto/assembler.h"
#include "laptime/readers/kineto/event_parser.h"

namespace laptime {
namespace {

// Decompression is serial, and cannot keep more parsers than this busy.
constexpr int kMaxThreads = 8;

/// The buffers for one block on its way through the pipeline. They are reused for later blocks.
struct Slot {
  json::TextBlock text;
  json::Tokeniser tokeniser;
  kineto::Batch batch;
  bool parsed = false;
  std::atomic<bool> in_use = false;
  int last_thread = -1;

  bool parse() { return kineto::parse_events(text, tokeniser, batch); }
};

/// Returns a free slot. It prefers the one that this thread used last, which is still in its core's
/// cache, and then one that no thread has used.
Slot& take_slot(std::vector<Slot>& slots) {
  const int thread = tbb::this_task_arena::current_thread_index();
  Slot& slot = *std::ranges::max_element(slots, {}, [&](const Slot& candidate) {
    return std::tuple(!candidate.in_use, candidate.last_thread == thread,
                      candidate.last_thread < 0);
  });
  CHECK(!slot.in_use);
  slot.in_use = true;
  slot.last_thread = thread;
  return slot;
}

/// Takes the blocks in the file's order. It keeps a block's parse if that is sure to be right, and
/// otherwise reads the block again with the exact scan.
class Committer {
 public:
  void commit(const Slot& slot) {
    if (slot.parsed && document_.awaits_event()) {
      document_.skip_parsed(slot.text.text().size());
      assembler_.add(slot.batch);
    } else {
      document_.feed(slot.text.text());
      flush();
    }
  }

  std::vector<Trace> finish(Warnings warnings) && {
    document_.finish();
    flush();
    add_new_warnings(warnings, document_.warnings());
    return std::move(assembler_).finish(std::move(warnings), document_.lost_events());
  }

 private:
  bool parse_one(std::string_view event) {
    exact_.text.assign(std::string(event) + ",");
    return exact_.parse();
  }

  void flush() {
    assembler_.add(exact_.batch);
    exact_.batch.clear();
  }

  kineto::Assembler assembler_;
  Slot exact_;  // for the events that the exact scan finds, one at a time
  json::Document document_{{
      .header = [this](auto key, auto value) { assembler_.add_header(key, value); },
      .event = [this](auto event) { return parse_one(event); },
  }};
};

}  // namespace

std::vector<Trace> read_kineto(Source& source, const ReadOptions& options) {
  int threads = std::min(tbb::this_task_arena::max_concurrency(), kMaxThreads);
  if (options.threads > 0) threads = std::min(threads, options.threads);
  json::BlockCutter cutter(source, options.block_size);
  Committer committer;
  // The pipeline holds no more blocks than there are slots, so one is always free.
  const int slot_count = threads == 1 ? 1 : 2 * threads;
  std::vector<Slot> slots(static_cast<std::size_t>(slot_count));

  const auto cut = [&](tbb::flow_control& flow) {
    Slot* slot = &take_slot(slots);
    if (!cutter.next(slot->text)) flow.stop();
    return slot;
  };
  const auto parse = [](Slot* slot) {
    slot->batch.clear();
    slot->parsed = slot->text.between_cuts() && slot->parse();
    return slot;
  };
  const auto commit = [&](Slot* slot) {
    committer.commit(*slot);
    slot->in_use = false;
  };
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_pipeline(
        slots.size(), tbb::make_filter<void, Slot*>(tbb::filter_mode::serial_in_order, cut) &
                          tbb::make_filter<Slot*, Slot*>(tbb::filter_mode::parallel, parse) &
                          tbb::make_filter<Slot*, void>(tbb::filter_mode::serial_in_order, commit));
  });
  return std::move(committer).finish(source.warnings());
}

}  // namespace laptime
