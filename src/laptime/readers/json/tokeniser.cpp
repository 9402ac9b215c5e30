#include "laptime/readers/json/tokeniser.h"

#include <simdjson.h>

#include "laptime/readers/json/block_cutter.h"

namespace laptime::json {

static_assert(TextBlock::kSpareAfter >= simdjson::SIMDJSON_PADDING + 2);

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
  // simdjson marks this private, but its On-Demand headers are compiled against it too.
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
  return std::string(error == simdjson::SUCCESS ? text : quoted);
}

}  // namespace laptime::json
