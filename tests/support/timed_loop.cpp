#include "support/timed_loop.h"

#include <fmt/format.h>

namespace laptime::test {

TimedLoop::TimedLoop(const std::string& device) {
  trace.header(fmt::format(R"("deviceProperties": [{{"id": 0, "name": "{}"}}])", device));
}

TimedLoop& TimedLoop::host(Nanos time, const std::string& name) {
  if (!name.empty()) trace.annotation(name, host_, time);
  host_ += time;
  return *this;
}

TimedLoop& TimedLoop::operators(int count, Nanos each) {
  for (int i = 0; i < count; ++i, host_ += each) trace.op("aten::t", host_, each / 2);
  return *this;
}

TimedLoop& TimedLoop::kernel(const std::string& name, Nanos time) {
  trace.call("cudaLaunchKernel", host_, kLaunch);
  host_ += kLaunch;
  device_ = std::max(device_, host_);
  trace.kernel(name, device_, time);
  device_ += time;
  return *this;
}

TimedLoop& TimedLoop::op(const std::string& name, const std::string& args,
                         const std::string& kernel_name, Nanos time) {
  trace.op(name, host_, kLaunch + 2us, args);
  return host(1us).kernel(kernel_name, time).host(1us);
}

TimedLoop& TimedLoop::sync() {
  const Nanos end = std::max(host_ + 1us, device_);
  trace.call("cudaStreamSynchronize", host_, end - host_);
  host_ = end;
  return *this;
}

TimedLoop& TimedLoop::upload(std::int64_t bytes, Nanos time) {
  const Nanos start = std::max(device_, host_ + 1us);
  device_ = start + time;
  trace.call("cudaMemcpyAsync", host_, device_ - host_);
  trace.copy("Memcpy HtoD (Pageable -> Device)", start, time, bytes);
  host_ = device_;
  return sync();
}

TimedLoop& TimedLoop::steps(int count, const std::function<void(TimedLoop&, int)>& body) {
  for (int step = 0; step < count; ++step) {
    const Nanos start = host_;
    body(*this, step);
    trace.step(start, host_ - start);
  }
  return *this;
}

}  // namespace laptime::test
