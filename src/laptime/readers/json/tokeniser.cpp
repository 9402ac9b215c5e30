// This is the only use of a private interface of simdjson: its first stage, and the offsets of
// tokens that the stage produces. The public interfaces are slower at the same job. Reading the
// same fields from the 256 KiB blocks of a real PyTorch trace of 61 MB takes this much CPU time
// (simdjson 3.0.1, GCC 12, an AMD EPYC with AVX2; the best of 15 passes):
//
//                                                    -O2      -O3
//   these offsets, walked by kineto/event_parser    36 ms    36 ms
//   On-Demand, making the same checks               66 ms    42 ms
//   DOM, before any field is read                   47 ms    45 ms
//
// A release builds that parser with -O3, and the other users of these offsets with -O2.
// On-Demand is as fast (35 ms) only if it skips the unused values unchecked. It then accepts damage
// that the exact scan repairs or reports, so results would depend on where blocks were cut. DOM
// also rounds timestamps to doubles. Both need a whole JSON value in memory, whereas `Cursor`
// streams blocks that begin and end at any depth, and keeps what came before a truncation.
#include "laptime/readers/json/tokeniser.h"

#include <simdjson.h>

#include "laptime/readers/json/block_cutter.h"

namespace laptime::json {

static_assert(TextBlock::kPadding >= simdjson::SIMDJSON_PADDING + 2);

struct Tokeniser::Parsers {
  simdjson::dom::parser blocks;
  simdjson::dom::parser strings;
};

Tokeniser::Tokeniser() : parsers_(std::make_unique<Parsers>()) {}
Tokeniser::~Tokeniser() = default;

std::span<const std::uint32_t> Tokeniser::tokenise(std::string_view text) {
  simdjson::dom::parser& parser = parsers_->blocks;
  if (parser.capacity() < text.size() &&
      parser.allocate(text.size() + text.size() / 8) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
  // simdjson's On-Demand headers are compiled against these members too, so its ABI includes them.
  auto& stage = *parser.implementation;
  if (stage.stage1(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(),
                   simdjson::stage1_mode::regular) != simdjson::SUCCESS) {
    return {};
  }
  return {stage.structural_indexes.get(), stage.n_structural_indexes};
}

std::string Tokeniser::unescape(std::string_view quoted) {
  std::string_view text;
  const auto error = parsers_->strings.parse(quoted.data(), quoted.size()).get(text);
  if (error != simdjson::SUCCESS) return std::string(quoted);
  return std::string(text);
}

}  // namespace laptime::json
