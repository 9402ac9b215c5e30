// The mean latency of a load's requests, divided into lines that sum to it.
#pragma once

#include <array>

#include "laptime/model/run.h"
#include "laptime/model/served_load.h"

namespace laptime {

enum class RequestLine : std::uint8_t {
  kSlot,        ///< Waiting in the client, under its limit on concurrency.
  kQueue,       ///< Waiting in the server.
  kPrefilling,  ///< With the queue, if the server's metrics do not tell the two apart.
  kDecoding,    ///< From the first token to the last.
  kOutside,     ///< Before the first token, but outside the engine: the network, the tokenizer.
};

template <>
inline constexpr std::array kNames<RequestLine>{"waiting for a slot", "the server's queue",
                                                "prefill", "decode", "outside the engine"};

/// Seconds for each line.
struct RequestLines : std::array<double, kNames<RequestLine>.size()> {
  double& operator[](RequestLine line) { return at(static_cast<std::size_t>(line)); }
  double operator[](RequestLine line) const { return at(static_cast<std::size_t>(line)); }
  [[nodiscard]] double total() const;
};

/// It refers to its run, which must outlive it.
struct RequestLedger {
  const Run& run;
  RequestLines lines{};
  bool knows_queue = false;

  [[nodiscard]] std::optional<double> value(LoadFigure figure) const {
    return run.load->value(figure);
  }
  /// Returns the time for which the server worked on a request.
  [[nodiscard]] double service() const;
  [[nodiscard]] double waiting() const;
  [[nodiscard]] std::optional<double> preemptions_per_request() const;
};

/// Whether it is a load of text by `laptime load`, in which some request succeeded.
bool has_request_ledger(const Run& run);
/// Whether the server's metrics tell its queue from its prefill.
bool measures_queue(const Run& run);
/// Without `with_queue`, that stays in the line of the prefill.
RequestLedger request_ledger(const Run& run, bool with_queue);

}  // namespace laptime
