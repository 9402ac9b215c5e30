// What happened to one request. Times are on the loop's clock.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "laptime/base/names.h"
#include "laptime/base/time.h"

namespace laptime {

enum class Fault : std::uint8_t {
  kNone,
  kConnection,
  kRefused,
  kError,
  kCutShort,
  kStalled,
  kTimeout,
  kOversized,
  kBadReply
};

template <>
inline constexpr std::array kNames<Fault>{"",        "connection", "refused",
                                          "error",   "cut-short",  "stalled",
                                          "timeout", "oversized",  "bad-reply"};

struct Measurement {
  Nanos due{};    ///< Latencies count from here.
  Nanos ready{};  ///< It was due and had a slot.
  Nanos sent{};
  std::optional<Nanos> ended;  ///< Nothing if the load was interrupted first.
  Fault fault = Fault::kNone;
  std::string reason;

  std::vector<Nanos> outputs;  ///< When each event with output came.
  std::optional<double> input_tokens;
  std::optional<double> output_tokens;
  std::optional<double> cached_tokens;
  int asked_tokens = 0;
  std::string text;

  std::size_t shape = 0;
  double work = 1;
  std::map<std::string, Nanos> stages;
  std::optional<double> peak_bytes;
  std::optional<Nanos> server_time;
  std::optional<Nanos> poll_error;  ///< The most by which polling made it look slower.
  std::uint64_t bytes = 0;

  [[nodiscard]] bool succeeded() const { return ended && fault == Fault::kNone; }
  // These are nothing unless it succeeded.
  [[nodiscard]] std::optional<Nanos> latency() const {
    return succeeded() ? std::optional(*ended - due) : std::nullopt;
  }
  [[nodiscard]] std::optional<Nanos> ttft() const {
    return succeeded() && !outputs.empty() ? std::optional(outputs[0] - due) : std::nullopt;
  }
  [[nodiscard]] std::optional<Nanos> tpot() const {
    return ttft() && output_tokens > 1
               ? std::optional(to_nanos(to_double(*ended - outputs[0]) / (*output_tokens - 1)))
               : std::nullopt;
  }
};

}  // namespace laptime
