// Reads a recorded trace of requests: Mooncake's JSON lines, or BurstGPT's or Azure's CSV.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laptime/base/time.h"
#include "laptime/base/warning.h"

namespace laptime {

struct TracedRequest {
  Nanos time{};  ///< From the first request.
  int input_tokens = 0;
  int output_tokens = 0;
  std::vector<std::uint64_t> blocks;  ///< Equal ids stand for equal tokens.
  bool is_of_gpt4 = false;            ///< BurstGPT says which model was asked.
};

struct RequestTrace {
  std::vector<TracedRequest> requests;  ///< In order of time. There is at least one.
  int block_tokens = 0;

  /// Returns the mean rate of requests a second. It is infinite if all come at once.
  [[nodiscard]] double rate() const;
};

struct TraceFormat {
  /// The names of the fields, where they are none of the usual ones.
  std::string time_key;
  std::string input_key;
  std::string output_key;
  std::string blocks_key;
  std::optional<double> seconds_per_unit;  ///< By default, as the file's format has it.
  std::optional<int> block_tokens;         ///< By default, what the lengths show.
};

/// How much of a trace is needed.
struct TraceExtent {
  std::optional<std::size_t> requests;
  std::optional<Nanos> time;
};

/// Leaves out requests without tokens, which failed, and warns of them. Throws, naming the file and
/// the place.
RequestTrace read_request_trace(const std::string& path, const TraceFormat& format,
                                const TraceExtent& extent, Warnings& warnings);

}  // namespace laptime
