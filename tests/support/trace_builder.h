// Builds a few events inline, as Kineto would write them, so that a test shows its right answer.
#pragma once

#include <string>
#include <vector>

#include "laptime/ingest/traces.h"
#include "laptime/model/job.h"

namespace laptime::test {

/// Every event takes a start and a duration.
class TraceBuilder {
 public:
  /// Later host events are on this thread; later work, on this stream or device.
  TraceBuilder& thread(int id);
  TraceBuilder& stream(int id);
  TraceBuilder& device(int id);

  TraceBuilder& step(Nanos start, Nanos duration);
  TraceBuilder& annotation(const std::string& name, Nanos start, Nanos duration);
  /// `args` is the inside of a JSON object, such as `inputs` gives.
  TraceBuilder& op(const std::string& name, Nanos start, Nanos duration,
                   const std::string& args = "");
  TraceBuilder& frame(const std::string& name, Nanos start, Nanos duration);
  /// The work that follows is linked to this call.
  TraceBuilder& call(const std::string& name, Nanos start, Nanos duration);
  /// Adds a kernel launch that takes 1 µs.
  TraceBuilder& launch(Nanos start);
  /// The work that follows is linked to nothing.
  TraceBuilder& unlinked();

  TraceBuilder& kernel(const std::string& name, Nanos start, Nanos duration,
                       const std::string& args = "");
  TraceBuilder& copy(const std::string& name, Nanos start, Nanos duration, std::int64_t bytes);
  TraceBuilder& memset(Nanos start, Nanos duration);

  /// Adds any event, given as JSON.
  TraceBuilder& raw(const std::string& event);
  /// Adds one more member of the top-level object: `"key": value`.
  TraceBuilder& header(const std::string& member);

  [[nodiscard]] std::vector<std::string>& events() { return events_; }
  [[nodiscard]] std::string json() const;
  [[nodiscard]] Trace build() const;
  [[nodiscard]] Profile profile(const StepOptions& options = {}) const;
  [[nodiscard]] Job job(const Selection& selection = {}) const;

  /// Returns a time as it is written in the trace.
  static std::string timestamp(Nanos time);

 private:
  TraceBuilder& host_event(const char* category, const std::string& name, Interval time,
                           const std::string& args);
  TraceBuilder& work(const char* category, const std::string& name, Interval time,
                     const std::string& args);

  std::vector<std::string> events_;
  std::string header_;
  int thread_ = 1;
  int stream_ = 7;
  int device_ = 0;
  int steps_ = 0;
  int next_id_ = 1;
  int correlation_ = 0;
};

/// Returns an operator's arguments: tensors of one type, then scalars. An empty scalar is an absent
/// input.
std::string inputs(const Shapes& tensors, const std::string& type = "c10::BFloat16",
                   const std::vector<std::string>& scalars = {});

/// Builds back-to-back steps of these lengths, each with one kernel that fills half of it.
TraceBuilder steps_of(const std::vector<Nanos>& lengths);

Profile profile_from_text(const std::string& text, const ReadOptions& options = {});

}  // namespace laptime::test
