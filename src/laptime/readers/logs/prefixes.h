// The text that launchers and loggers put before each line of a program's output, such as
// "[rank3]:" or "2026-01-31 10:00:00 INFO". The readers of logs and of results share one list.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace laptime::logs {

/// Removes one prefix, and the space around it, from the front of `line`. Returns whether there
/// was one. A line may have several.
bool consume_prefix(std::string_view& line);

/// Removes, from anywhere in `text`, the prefixes that cannot be a program's own words: "[rank0]"
/// and "(Worker pid=12)", but not "[Train]".
void erase_unmistakable_prefixes(std::string& text);

struct Timestamp {
  double seconds = 0;  ///< Since 1970, in the log's time zone.
  bool has_fraction = false;
};

/// Returns the last timestamp in `prefix`. That one is the logger's own, whereas a log collector
/// may have put another before it.
std::optional<Timestamp> last_timestamp(std::string_view prefix);

/// Gives a rank to each process that the prefixes of one log name. Launchers nest, and each counts
/// from 0, so a process keeps its innermost number only if no other process has taken it.
class RankNumbering {
 public:
  /// Reads "[rank3]:", "3: ", "[pod/name/main]" and their like. Returns 0 for any other prefix.
  int rank_in(std::string_view prefix);

 private:
  std::map<std::string, int> ranks_;  // by all of the labels that name the process
  std::set<int> taken_;
};

}  // namespace laptime::logs
