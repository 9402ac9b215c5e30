// A file is read in blocks of one size, which are parsed in parallel and committed in order. A
// block is parsed from its first cut to its last, and a cut is only a guess at where an event
// begins. So the parse counts only if the text before it ended between two events, and any other
// text goes to the exact scan. The event that straddles two blocks is parsed when they are
// committed.
#include "laptime/readers/kineto/reader.h"

#include <tbb/task_arena.h>

#include <atomic>

#include "laptime/base/check.h"
#include "laptime/base/pipeline.h"
#include "laptime/readers/json/block_cutter.h"
#include "laptime/readers/json/document.h"
#include "laptime/readers/kineto/assembler.h"
#include "laptime/readers/kineto/event_parser.h"

namespace laptime {
namespace {

// Committing is serial, and cannot keep up with more. Each slot takes about 2 MB.
constexpr int kMaxSlots = 20;

/// The buffers for one block on its way through the pipeline. They are reused for later blocks.
struct Slot {
  json::TextBlock text;
  std::optional<FileRange> unread;  // where the text lies, if the parser's thread is to read it
  std::size_t first_cut = 0;
  std::size_t last_cut = 0;
  kineto::EventParser parser;
  bool parsed = false;
  std::atomic<bool> in_use = false;
  int last_thread = -1;

  /// Takes the next block of `source`. Returns false at its end.
  bool take(Source& source, std::size_t size) {
    unread = source.claim(size);
    const std::span<char> room = text.resize(size);
    if (!unread) text.resize(source.read(room));
    return !text.text().empty();
  }

  void parse() {
    if (unread) unread->read(text.resize(text.text().size()));
    first_cut = json::first_cut(text.pad());
    last_cut = json::last_cut(text.text());
    parsed = parser.parse(between_cuts());
  }

  [[nodiscard]] std::string_view between_cuts() const {
    return text.text().substr(first_cut, last_cut - first_cut);
  }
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
  void commit(Slot& slot) {
    const std::string_view text = slot.text.text();
    if (slot.first_cut == 0) {
      seam_.append(text);
      scan_seam();
      return;
    }
    seam_.append(text.substr(0, slot.first_cut));
    accept(seam_.text(), parser_, document_.awaits_event() && parser_.parse(seam_.pad()));
    accept(slot.between_cuts(), slot.parser, slot.parsed);
    seam_.assign(text.substr(slot.last_cut));
  }

  std::vector<Trace> finish(Warnings warnings) && {
    scan_seam();
    document_.finish();
    add_new_warnings(warnings, document_.warnings());
    return std::move(assembler_).finish(std::move(warnings), document_.lost_events());
  }

 private:
  /// Takes `text`, which `parser` has in its batch if `parsed` is set.
  void accept(std::string_view text, kineto::EventParser& parser, bool parsed) {
    if (parsed && document_.awaits_event()) {
      document_.skip_parsed(text.size());
      assembler_.add(parser.batch());
      return;
    }
    if (parsed) parser.reset();
    document_.feed(text);
  }

  void scan_seam() {
    document_.feed(seam_.text());
    seam_.resize(0);
  }

  bool add_scanned(std::string_view event) {
    scanned_.assign(event);
    scanned_.append(",");
    if (!parser_.parse(scanned_.pad())) return false;
    assembler_.add(parser_.batch());
    return true;
  }

  kineto::Assembler assembler_;
  json::TextBlock seam_;        // what follows the last cut so far
  json::TextBlock scanned_;     // an event that the exact scan found
  kineto::EventParser parser_;  // for both of those
  json::Document document_{{
      .header = [this](auto key, auto value) { assembler_.add_header(key, value); },
      .event = [this](auto event) { return add_scanned(event); },
  }};
};

}  // namespace

std::vector<Trace> read_kineto(Source& source, const ReadOptions& options) {
  const int threads = usable_threads(options);
  Committer committer;
  // The pipeline holds no more blocks than there are slots, so one is always free.
  const int slot_count = threads == 1 ? 1 : std::min(2 * threads, kMaxSlots);
  std::vector<Slot> slots(static_cast<std::size_t>(slot_count));

  const auto next = [&] {
    Slot& slot = take_slot(slots);
    return slot.take(source, options.block_size) ? &slot : nullptr;
  };
  const auto parse = [](Slot& slot) { slot.parse(); };
  const auto commit = [&](Slot& slot) {
    committer.commit(slot);
    slot.in_use = false;
  };
  run_pipeline(threads, slots.size(), next, parse, commit);
  return std::move(committer).finish(source.warnings());
}

}  // namespace laptime
