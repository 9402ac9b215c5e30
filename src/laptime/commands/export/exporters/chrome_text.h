// A Trace's names and arguments as JSON text, in the spelling of the PyTorch profiler.
#pragma once

#include <unordered_map>

#include "laptime/base/json.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

/// Returns the time in microseconds, without rounding: "1234.567".
std::string microseconds_text(Nanos time);

/// Makes each text once, and keeps it. All but `string` return members of an event's "args", each
/// with a comma before it.
class ChromeText {
 public:
  explicit ChromeText(const Symbols& symbols)
      : symbols_(symbols),
        strings_(symbols.strings.size()),

        collectives_(symbols.collectives.size()),
        instructions_(symbols.instructions.size()) {}

  const std::string& string(StringId id);
  const std::string& inputs(ArgumentsId id);
  const std::string& collective(CollectiveId id);
  const std::string& instruction(InstructionId id);

 private:
  const Symbols& symbols_;
  std::vector<std::string> strings_;
  std::unordered_map<ArgumentsId, std::string> inputs_;  // only the recent ones
  std::vector<std::string> collectives_;
  std::vector<std::string> instructions_;
};

}  // namespace laptime
