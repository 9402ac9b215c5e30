#include "support/trace_builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/text.h"
#include "laptime/readers/kineto/reader.h"

namespace laptime::test {
namespace {

constexpr Nanos kEpoch = 1000s;  // a time of 0 would mean that it was not captured

std::string microseconds(Nanos time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

std::string event(const char* category, const std::string& name, int pid, int tid, Interval time,
                  const std::string& args) {
  return fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {}, "ts": {}, "dur": {}, )"
      R"("args": {{{}}}}})",
      category, name, pid, tid, TraceBuilder::timestamp(time.start), microseconds(time.length()),
      args);
}

std::string joined_arguments(const std::string& first, const std::string& more) {
  if (more.empty()) return first;
  return first + ", " + more;
}

}  // namespace

std::string TraceBuilder::timestamp(Nanos time) {
  return microseconds(kEpoch + time);
}

TraceBuilder& TraceBuilder::thread(int id) {
  thread_ = id;
  return *this;
}

TraceBuilder& TraceBuilder::stream(int id) {
  stream_ = id;
  return *this;
}

TraceBuilder& TraceBuilder::device(int id) {
  device_ = id;
  return *this;
}

TraceBuilder& TraceBuilder::host_event(const char* category, const std::string& name, Interval time,
                                       const std::string& args) {
  return raw(event(category, name, 40, thread_, time,
                   joined_arguments(fmt::format(R"("External id": {})", next_id_++), args)));
}

TraceBuilder& TraceBuilder::work(const char* category, const std::string& name, Interval time,
                                 const std::string& args) {
  const std::string own = fmt::format(R"("device": {}, "stream": {}, "correlation": {})", device_,
                                      stream_, correlation_);
  return raw(event(category, name, device_, stream_, time, joined_arguments(own, args)));
}

TraceBuilder& TraceBuilder::step(Nanos start, Nanos duration) {
  return annotation(fmt::format("ProfilerStep#{}", steps_++), start, duration);
}

TraceBuilder& TraceBuilder::annotation(const std::string& name, Nanos start, Nanos duration) {
  return host_event("user_annotation", name, {start, start + duration}, "");
}

TraceBuilder& TraceBuilder::op(const std::string& name, Nanos start, Nanos duration,
                               const std::string& args) {
  return host_event("cpu_op", name, {start, start + duration}, args);
}

TraceBuilder& TraceBuilder::frame(const std::string& name, Nanos start, Nanos duration) {
  return host_event("python_function", name, {start, start + duration}, "");
}

TraceBuilder& TraceBuilder::call(const std::string& name, Nanos start, Nanos duration) {
  correlation_ = next_id_;
  return host_event("cuda_runtime", name, {start, start + duration},
                    fmt::format(R"("correlation": {})", correlation_));
}

TraceBuilder& TraceBuilder::launch(Nanos start) {
  return call("cudaLaunchKernel", start, 1us);
}

TraceBuilder& TraceBuilder::unlinked() {
  correlation_ = 0;
  return *this;
}

TraceBuilder& TraceBuilder::kernel(const std::string& name, Nanos start, Nanos duration,
                                   const std::string& args) {
  return work("kernel", name, {start, start + duration}, args);
}

TraceBuilder& TraceBuilder::copy(const std::string& name, Nanos start, Nanos duration,
                                 std::int64_t bytes) {
  return work("gpu_memcpy", name, {start, start + duration}, fmt::format(R"("bytes": {})", bytes));
}

TraceBuilder& TraceBuilder::memset(Nanos start, Nanos duration) {
  return work("gpu_memset", "Memset (Device)", {start, start + duration}, "");
}

TraceBuilder& TraceBuilder::raw(const std::string& event) {
  events_.push_back(event);
  return *this;
}

TraceBuilder& TraceBuilder::header(const std::string& member) {
  header_ += member + ", ";
  return *this;
}

std::string TraceBuilder::json() const {
  return "{" + header_ + "\"traceEvents\": [\n" + join(events_, ",\n") + "\n]}";
}

Trace TraceBuilder::build() const {
  const std::string text = json();
  return std::move(read_kineto(*open_memory(text)).front());
}

Profile TraceBuilder::profile(const StepOptions& options) const {
  const std::string text = json();
  return read_profile(open_memory(text), "trace", {.steps = options});
}

Job TraceBuilder::job(const Selection& selection) const {
  return make_job("trace", profile(), selection);
}

std::string inputs(const Shapes& tensors, const std::string& type,
                   const std::vector<std::string>& scalars) {
  std::vector<std::string> dims;
  std::vector<std::string> types;
  std::vector<std::string> values;
  for (const Shape& tensor : tensors) {
    dims.push_back(fmt::format("[{}]", fmt::join(tensor, ", ")));
    types.push_back(tensor.empty() ? "" : type);
    values.emplace_back();
  }
  for (const std::string& scalar : scalars) {
    dims.emplace_back("[]");
    types.emplace_back(scalar.empty() ? "" : "Scalar");
    values.push_back(scalar);
  }
  return fmt::format(R"("Input Dims": [{}], "Input type": ["{}"], "Concrete Inputs": ["{}"])",
                     join(dims, ", "), join(types, "\", \""), join(values, "\", \""));
}

TraceBuilder steps_of(const std::vector<Nanos>& lengths) {
  TraceBuilder builder;
  Nanos start{};
  for (const Nanos length : lengths) {
    builder.step(start, length).launch(start).kernel("work", start + 2us, length / 2);
    start += length;
  }
  return builder;
}

Profile profile_from_text(const std::string& text, const ReadOptions& options) {
  return read_profile(open_memory(text), "trace", {.read = options});
}

}  // namespace laptime::test
