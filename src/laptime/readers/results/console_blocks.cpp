#include "laptime/readers/results/console_blocks.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "laptime/base/text.h"

namespace laptime {
namespace {

class ConsoleBlockFinder {
 public:
  void read(const PastedLine& line) {
    static const RE2 banner("(?i)(Serving|Offline Throughput|Stage) Benchmark Result");
    // A subheading, or a figure whose label is not known.
    static const RE2 part_of_block(R"(^\W*-{3}\w|= .* Result =|[:;,|\t][\s"]*[\d.,]+\W*$)");
    if (std::string kind; RE2::PartialMatch(line.text, banner, &kind)) {
      kind = lower_case(kind);
      if (kind == "stage") {
        is_open_ = false;  // vLLM-Omni's stages repeat the labels of the whole
      } else {
        open_block(line, kind == "offline throughput");
      }
      return;
    }
    const std::optional<LabelledLine> labelled = labelled_line(line);
    if (is_open_ && ends_block(line, labelled)) is_open_ = false;
    if (!is_open_ && labelled && labelled->key == "completed") open_block(line, false);

    if (labelled && is_open_) {
      blocks_.back().lines.push_back(*labelled);
    } else if (labelled && states_load(*labelled)) {
      add_load_of_next_block(*labelled);
    } else if (!is_open_ || !RE2::PartialMatch(line.text, part_of_block)) {
      next_.preamble.read(line);
    }
  }

  std::vector<ConsoleBlock> finish() && { return std::move(blocks_); }

 private:
  void open_block(const PastedLine& line, bool is_offline) {
    next_.first = &line;
    next_.is_offline = is_offline;
    blocks_.push_back(std::exchange(next_, {}));
    is_open_ = true;
  }

  /// The closing rule may not have been copied, so the start of the next run ends a block too.
  [[nodiscard]] bool ends_block(const PastedLine& line,
                                const std::optional<LabelledLine>& labelled) const {
    static const RE2 rule(R"(={20}\W*$)");
    if (!blocks_.back().has("completed") || !blocks_.back().has("duration")) return false;
    if (labelled && (labelled->key == "completed" || states_load(*labelled))) return true;
    const bool is_rule = RE2::PartialMatch(line.text, rule) && !contains(line.text, " Result ");
    return is_rule || Preamble::begins_run(line);
  }

  void add_load_of_next_block(const LabelledLine& line) {
    std::erase_if(next_.lines, [&](const LabelledLine& old) { return old.key == line.key; });
    next_.lines.push_back(line);
  }

  std::vector<ConsoleBlock> blocks_;
  ConsoleBlock next_;  // what has come since the last block
  bool is_open_ = false;
};

/// Returns the first of a block's lines that has this sign of a diff, or null.
const PastedLine* first_with_sign(const ConsoleBlock& block, char sign) {
  for (const LabelledLine& labelled : block.lines) {
    if (diff_sign(*labelled.line) == sign) return labelled.line;
  }
  return nullptr;
}

ConsoleBlock side_of_diff(ConsoleBlock block, const PastedLine* first, char other_sign) {
  block.first = first;
  std::erase_if(block.lines, [&](const LabelledLine& labelled) {
    return diff_sign(*labelled.line) == other_sign;
  });
  return block;
}

}  // namespace

bool ConsoleBlock::has(const std::string& key) const {
  return std::ranges::count(lines, key, &LabelledLine::key) > 0;
}

bool states_load(const LabelledLine& line) {
  return line.key == "max_concurrency" || line.key == "request_rate" || line.key == "burstiness";
}

std::vector<ConsoleBlock> find_console_blocks(const PastedText& pasted) {
  ConsoleBlockFinder finder;
  for (const PastedLine& line : pasted.lines) finder.read(line);
  std::vector<ConsoleBlock> blocks;
  for (ConsoleBlock& block : std::move(finder).finish()) {
    const PastedLine* removed = first_with_sign(block, '-');
    const PastedLine* added = first_with_sign(block, '+');
    if (removed != nullptr && added != nullptr) {
      blocks.push_back(side_of_diff(block, removed, '+'));
      blocks.push_back(side_of_diff(block, added, '-'));
    } else {
      blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

}  // namespace laptime
