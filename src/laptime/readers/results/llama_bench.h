// What the four forms of the output of llama.cpp's llama-bench share: Markdown, CSV, JSON and JSON
// lines. Each test in them is a result.
#pragma once

#include <map>

#include "laptime/readers/results/typed_number.h"

namespace laptime {

/// A test's cells by their headings, or its JSON members as text.
using LlamaRow = std::map<std::string, std::string>;

/// Tells whether a cell names a test of llama-bench, as "pp512" and "tg128 @ d4096" do.
bool is_llama_test(std::string_view cell);

/// Returns nothing if the row has no test or no rate.
std::optional<Run> llama_result(const LlamaRow& row, const PrintedNumbers& numbers);

}  // namespace laptime
