// Finds the blocks of "Label: value" lines in pasted text. A block begins at a banner, or else at
// its count of successful requests. It ends at a rule, or at any sign of the next run.
#pragma once

#include "laptime/readers/results/console_labels.h"
#include "laptime/readers/results/preamble.h"

namespace laptime {

struct ConsoleBlock {
  const PastedLine* first = nullptr;
  Preamble preamble;
  std::vector<LabelledLine> lines;
  bool is_offline = false;  ///< Its banner is that of SGLang's bench_offline_throughput.

  [[nodiscard]] bool has(const std::string& key) const;
};

/// Tells whether a line states the load. Some tools print those lines above the block.
bool states_load(const LabelledLine& line);

/// A diff of two outputs gives a block for each side. Blocks point into `pasted`.
std::vector<ConsoleBlock> find_console_blocks(const PastedText& pasted);

}  // namespace laptime
