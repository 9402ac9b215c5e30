// Traces of a server, and of a loop whose steps differ, built a step at a time.
#pragma once

#include "support/program.h"

namespace laptime::test {

/// Each step waits for its device, and 20 µs of it are the host's.
class StepsBuilder {
 public:
  enum class Marks : std::uint8_t { kServer, kProfiler, kNone };

  explicit StepsBuilder(Marks marks = Marks::kServer) : marks_(marks) {}

  /// `name` is a server's annotation. Operators with a name launch their kernels one by one; the
  /// others are replayed as one graph.
  StepsBuilder& step(const std::string& name, const std::vector<Op>& ops);
  StepsBuilder& step(const std::vector<Op>& ops) { return step("", ops); }
  /// An eager step of one product, with a token's choice after it.
  StepsBuilder& prefill(std::int64_t tokens, Nanos time);
  /// Steps that replay a graph of one product, with a token's choice after it.
  StepsBuilder& decode(std::int64_t batch, Nanos time, int steps = 1);
  /// The host does nothing for so long.
  StepsBuilder& pause(Nanos time);

  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] TraceBuilder& trace() { return trace_; }
  [[nodiscard]] Job job(const Selection& selection = {}) const { return trace_.job(selection); }

 private:
  Marks marks_;
  TraceBuilder trace_;
  Nanos now_ = 1ms;
};

/// Returns each kind as "3 x prefill".
std::vector<std::string> kinds_in(const Job& job);
/// Returns the mean step of a kind.
Nanos step_of_kind(const Job& job, const std::string& kind);

}  // namespace laptime::test
