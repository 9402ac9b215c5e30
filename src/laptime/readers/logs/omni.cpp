// Reads vLLM-Omni's log, in which each request is a step and each profiled method a stage:
//   profiler  [DiffusionPipelineProfiler] Wan22Pipeline.diffuse took 12.3s
//   engine    DiffusionEngine.step breakdown: preprocess=1.2 ms, ..., total=13400.1 ms
//   example   Total generation time: 13.5 seconds
// Every rank prints the profiler's lines, without its number. No line names its request, so the
// order of the lines must show where one request ends and the next begins.
#include <algorithm>
#include <array>

#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

constexpr std::string_view kProfilerTag = "[DiffusionPipelineProfiler] ";
constexpr std::string_view kWallTimeKey = "e2e_wall_time_ms";

/// A request has up to four measures of its time. From the widest to the narrowest they are: end to
/// end, the engine's step, the pipeline's forward method, and the sum of its other methods.
constexpr std::size_t kMeasureCount = 4;
using RequestTimes = std::array<std::optional<Nanos>, kMeasureCount>;

struct MethodCalls {
  double total_ns = 0;
  std::size_t count = 0;
};

struct OmniRequest {
  std::map<std::string, MethodCalls, std::less<>> methods;
  std::optional<Nanos> end_to_end;
  std::optional<Nanos> engine;
  std::optional<Nanos> preprocess;
  std::optional<double> peak_bytes;
  bool may_be_dummy = true;  ///< The start-up's dummy run has no line from `step_streaming`.

  [[nodiscard]] std::size_t calls_of(std::string_view method) const {
    const auto found = methods.find(method);
    if (found == methods.end()) return 0;
    return found->second.count;
  }

  [[nodiscard]] bool has_total() const { return engine || end_to_end; }

  /// Tells whether a line that comes only at the end of a request has been seen.
  [[nodiscard]] bool is_ending() const {
    return has_total() || calls_of("forward") > 0 || calls_of("vae.decode") > 0;
  }

  /// Each rank calls `forward` once, and `diffuse` once.
  [[nodiscard]] std::size_t rank_count() const {
    if (calls_of("forward") > 0) return calls_of("forward");
    return std::max<std::size_t>(calls_of("diffuse"), 1);
  }

  /// Returns each method's time, as a mean over the ranks that ran it. A method that a rank calls
  /// twice counts twice.
  [[nodiscard]] std::map<std::string, Nanos> method_times() const {
    std::map<std::string, Nanos> times;
    for (const auto& [name, calls] : methods) {
      const auto ranks = static_cast<double>(std::min(calls.count, rank_count()));
      times[name] = to_nanos(std::min(calls.total_ns / ranks, kMaxStepNs));
    }
    return times;
  }

  [[nodiscard]] RequestTimes times() const {
    std::optional<Nanos> forward;
    double others_ns = 0;
    for (const auto& [name, time] : method_times()) {
      if (name == "forward") {
        forward = time;
      } else {
        others_ns += to_double(time);
      }
    }
    return {end_to_end, engine, forward, as_duration(as_positive_amount(others_ns), 1ns)};
  }
};

/// Returns the widest measure that at least half as many requests have as have any other.
std::size_t usual_measure(std::span<const OmniRequest> requests) {
  if (requests.size() > 1) requests = requests.subspan(1);  // the first may be the start-up's
  std::array<std::size_t, kMeasureCount> counts{};
  for (const OmniRequest& request : requests) {
    const RequestTimes times = request.times();
    for (std::size_t measure = 0; measure < kMeasureCount; ++measure) {
      if (times.at(measure)) ++counts.at(measure);
    }
  }
  const std::size_t max_count = std::ranges::max(counts);
  std::size_t measure = 0;
  while (2 * counts.at(measure) < max_count) ++measure;
  return measure;
}

/// Times a request by `measure`. If it has only a narrower one, its step is incomplete.
std::optional<LoggedStep> step_of_request(const OmniRequest& request, std::size_t measure) {
  const RequestTimes times = request.times();
  for (std::size_t i = measure; i < kMeasureCount; ++i) {
    if (!times.at(i)) continue;
    LoggedStep step{.duration = times.at(i),
                    .peak_bytes = request.peak_bytes,
                    .stages = request.method_times()};
    step.stages.erase("forward");  // it encloses the others
    if (i != measure || !request.is_ending()) step.use = LogUse::kIncomplete;
    return step;
  }
  return std::nullopt;
}

class OmniFormat final : public LineFormat {
 public:
  OmniFormat() : LineFormat("vllm-omni") {}

  void read(const LogLine& line) override {
    std::string_view text = line.text;
    // Ranks that share a pipe run their lines together.
    for (std::size_t at = text.find(kProfilerTag); at != std::string_view::npos;) {
      text.remove_prefix(at + kProfilerTag.size());
      at = text.find(kProfilerTag);
      read_method(text.substr(0, at), line);
    }
    if (contains(text, "DiffusionEngine.step") && contains(text, " breakdown:")) {
      read_engine_line(text);
    } else if (const auto total = as_duration(number_after(text, "Total generation time:"), 1s)) {
      if (has_example_total_) begin_request();
      if (contains(text, "seconds")) current().end_to_end = total;  // otherwise the line is cut
      has_example_total_ = true;
      count_step();
    } else if (contains(text, kWallTimeKey)) {
      read_wall_time(text_after(text, kWallTimeKey));
    } else if (const auto peak = number_after(text, "Peak GPU memory (this request):")) {
      current().peak_bytes = std::max(current().peak_bytes, as_amount(peak, kGibUnit));
    }
    if (!current().end_to_end) has_example_total_ = false;
  }

 private:
  OmniRequest& current() { return requests_.back(); }
  void begin_request() { requests_.emplace_back(); }

  /// The number may be in a table or in a dict, so anything may stand before it.
  void read_wall_time(std::string_view text) {
    if (current().end_to_end) return;
    text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    current().end_to_end = as_duration(take_number(text, Commas::kGroupThousands), 1ms);
  }

  /// A request that streams has an engine line for each output, with its totals so far. So a later
  /// line of it has the same preprocessing, and has waited at least as long.
  bool continues_stream(std::optional<Nanos> preprocess, std::optional<Nanos> waited) {
    const OmniRequest& request = current();
    if (!preprocess || !waited || !request.engine) return false;
    const Nanos so_far = *waited + *preprocess;
    return so_far >= *request.engine && *preprocess > 0ns && preprocess == request.preprocess;
  }

  void read_engine_line(std::string_view text) {
    has_engine_lines_ = true;
    count_step();
    const auto preprocess = as_duration(number_after(text, "preprocess="), 1ms);
    const auto waited = as_duration(number_after(text, "add_req_and_wait="), 1ms);
    const bool is_streaming = contains(text, "step_streaming");
    const bool is_same_request = is_streaming && continues_stream(preprocess, waited);
    if (current().has_total() && !is_same_request) begin_request();
    OmniRequest& request = current();
    request.preprocess = preprocess;
    request.may_be_dummy = !is_streaming || !request.methods.empty();
    if (contains(text_after(text, "total="), " ms")) {  // otherwise the line is cut
      request.engine = as_duration(number_after(text, "total="), 1ms);
    }
  }

  /// Tells whether a call of `method` belongs to the request after the current one.
  bool begins_next_request(std::string_view method) {
    const OmniRequest& request = current();
    if (request.engine && request.calls_of(method) > 0) return true;
    // One rank may finish before another has decoded, but none begins before all have finished.
    if (method == "forward" || method == "vae.decode") return false;
    // Where the engine ends each request with a line, ranks' lines may come in any order.
    if (has_engine_lines_) return request.has_total();
    return request.is_ending();
  }

  /// Reads "Wan22Pipeline.diffuse took 12.3s".
  void read_method(std::string_view text, const LogLine& line) {
    const std::string_view qualified_name = text.substr(0, text.find(" took "));
    std::string_view rest = text_after(text, " took ");
    const auto time = as_duration(take_number(rest), 1s);
    if (!contains(qualified_name, ".") || !time || !rest.starts_with('s')) {
      note_damaged_line(line);
      return;
    }
    const std::string_view method = text_after(qualified_name, ".");
    if (begins_next_request(method)) begin_request();
    MethodCalls& calls = current().methods[std::string(method)];
    calls.total_ns += to_double(*time);
    ++calls.count;
    count_step();
  }

  void finalize() override {
    const std::size_t measure = usual_measure(requests_);
    std::vector<LoggedStep> steps;
    for (const OmniRequest& request : requests_) {
      std::optional<LoggedStep> step = step_of_request(request, measure);
      if (!step) continue;
      step->number = std::ssize(steps);
      // The engine makes a dummy run as it starts, of which no example reports a total.
      if (steps.empty() && !request.end_to_end && request.may_be_dummy) step->use = LogUse::kWarmup;
      steps.push_back(std::move(*step));
    }
    if (!steps.empty()) log().ranks[0] = std::move(steps);
  }

  std::vector<OmniRequest> requests_{OmniRequest{}};  // never empty
  bool has_engine_lines_ = false;
  bool has_example_total_ = false;  // for the current request
};

}  // namespace

std::unique_ptr<LineFormat> omni_format() {
  return std::make_unique<OmniFormat>();
}

}  // namespace laptime::logs
