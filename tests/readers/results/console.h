// Builds a serving benchmark's console output, and reads what `compare` makes of a text.
#pragma once

#include <fmt/format.h>
#include <re2/re2.h>

#include "support/commands.h"

namespace laptime::test {

inline std::string serving_block(int requests, double seconds, const std::string& load = "") {
  return fmt::format(R"(============ Serving Benchmark Result ============
Successful requests:                     {}
{}Benchmark duration (s):                  {:.2f}
Total input tokens:                      {}
Total generated tokens:                  {}
Request throughput (req/s):              {:.2f}
Output token throughput (tok/s):         {:.2f}
Peak output token throughput (tok/s):    99999.00
---------------Time to First Token----------------
Mean TTFT (ms):                          1250.50
==================================================
)",
                     requests, load, seconds, requests * 800, requests * 1000, requests / seconds,
                     requests * 1000 / seconds);
}

inline std::string replacing(std::string text, const char* pattern, const char* with) {
  RE2::GlobalReplace(&text, pattern, with);
  return text;
}

class ConsoleResults : public CommandTest {
 protected:
  [[nodiscard]] Value report_of(const std::string& text) const {
    write("r.txt", text);
    return printed("laptime compare r.txt --format json");
  }
  [[nodiscard]] Strings each(const std::string& text, const std::string& key) const {
    return column(at(report_of(text), "rows"), key);
  }
  [[nodiscard]] std::string rows_text(const std::string& text) const {
    return json_text(at(report_of(text), "rows"));
  }
  [[nodiscard]] std::string fields_text(const std::string& text) const {
    const Value report = report_of(text);
    Strings facts;
    for (const Value& field : items_of(at(row_at(report, 0), "fields"))) {
      facts.push_back(join({text_of(at(field, "name")), text_of(at(field, "value"))}, "="));
    }
    return join(facts, " ");
  }
};

}  // namespace laptime::test
