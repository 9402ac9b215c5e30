// What happened to one request. Times are on the loop's clock.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "laptime/base/names.h"
#include "laptime/base/time.h"
#include "laptime/measure/load/prompt.h"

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
  Nanos ready{};  ///< When it was due and had a slot.
  Nanos sent{};
  std::optional<Nanos> ended;  ///< Nothing if the load was interrupted first.
  Fault fault = Fault::kNone;
  std::string reason;

  std::size_t conversation = 0;
  std::size_t turn = 0;
  std::optional<Nanos> think_time;  ///< Before the next turn, if there is one.

  std::vector<Nanos> outputs;  ///< When each event with output arrived.
  std::optional<double> input_tokens;
  std::optional<double> output_tokens;
  std::optional<double> cached_tokens;
  std::optional<double> reusable_tokens;  ///< See `count_reusable_tokens`.
  std::vector<PromptBlock> blocks;        ///< Of a first turn.
  int asked_tokens = 0;
  std::string text;

  std::size_t shape = 0;  ///< An index into the plan's shapes, for diffusion.
  double work = 1;        ///< See `shape_work`.
  std::map<std::string, Nanos> stages;
  std::optional<double> peak_bytes;
  std::optional<Nanos> server_time;
  std::optional<Nanos> poll_error;  ///< The most that polling can have added to the latency.
  std::uint64_t bytes = 0;

  [[nodiscard]] bool succeeded() const { return ended && fault == Fault::kNone; }
  // The next three return nothing unless the request succeeded.
  [[nodiscard]] std::optional<Nanos> latency() const {
    if (!succeeded()) return std::nullopt;
    return ended.value() - due;
  }
  /// Returns the time to the first token.
  [[nodiscard]] std::optional<Nanos> ttft() const {
    if (!succeeded() || outputs.empty()) return std::nullopt;
    return outputs[0] - due;
  }
  /// Returns the time for each output token after the first.
  [[nodiscard]] std::optional<Nanos> tpot() const {
    const double later_tokens = output_tokens.value_or(0) - 1;
    if (!ttft() || later_tokens <= 0) return std::nullopt;
    return to_nanos(to_double(ended.value() - outputs[0]) / later_tokens);
  }
};

}  // namespace laptime
