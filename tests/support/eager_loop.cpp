#include "support/eager_loop.h"

#include <fmt/format.h>

namespace laptime::test {

Job EagerLoop::run(const std::function<void(EagerLoop&, int)>& body, int steps) {
  EagerLoop loop;
  loop.trace_.header(R"("deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3"}])");
  for (int step = 0; step < steps; ++step) {
    const Nanos start = loop.host_;
    body(loop, step);
    loop.sync();
    loop.trace_.step(start, loop.host_ - start);
  }
  return loop.trace_.job();
}

EagerLoop& EagerLoop::launch(const Op& op, int blocks) {
  const Nanos start = host_;
  trace_.op("aten::view", start, host_cost / 5);
  const Nanos launched = start + host_cost - 1us;
  const Nanos begins = std::max(device_, launched + 1us);
  device_ = begins + op.time;
  host_ = launches_block ? device_ + 1us : launched + 1us;
  trace_.op(op.name, start + host_cost / 2, host_ - start - host_cost / 2, op.args);
  trace_.call("cudaLaunchKernel", launched, host_ - launched);
  trace_.kernel(op.kernel, begins, op.time,
                blocks > 0 ? fmt::format(R"("grid": [{}, 1, 1])", blocks) : "");
  return *this;
}

EagerLoop& EagerLoop::launch_small(int count, Nanos each) {
  constexpr std::array kSmall{"add", "mul", "silu", "sum", "neg"};
  for (int i = 0; i < count; ++i) {
    const std::string name = kSmall.at(static_cast<std::size_t>(small_++) % kSmall.size());
    launch({"aten::" + name, "", each, name + "_kernel"}, 100);
  }
  return *this;
}

EagerLoop& EagerLoop::in_operator(const std::string& name, const std::function<void()>& body) {
  const Nanos start = host_;
  host_ += 1us;
  body();
  host_ += 1us;
  trace_.op(name, start, host_ - start);
  return *this;
}

EagerLoop& EagerLoop::in_annotation(const std::string& name, const std::function<void()>& body) {
  const Nanos start = host_;
  body();
  trace_.annotation(name, start, host_ - start);
  return *this;
}

EagerLoop& EagerLoop::pause(Nanos time, const std::vector<std::string>& functions) {
  Nanos inset{};
  for (const std::string& function : functions) {
    trace_.frame(function, host_ + inset, time - 2 * inset);
    inset += 2us;
  }
  host_ += time;
  return *this;
}

EagerLoop& EagerLoop::sync(const std::string& name) {
  const Nanos end = std::max(host_ + 2us, device_ + 1us);
  trace_.op(name, host_, end - host_).call("cudaStreamSynchronize", host_ + 1us, end - host_ - 1us);
  host_ = end;
  return *this;
}

EagerLoop& EagerLoop::launch_in_background(const std::string& kernel, Nanos time) {
  trace_.thread(2).call("cudaLaunchKernel", host_, 1us).thread(1);
  device_ = std::max(device_, host_ + 1us) + time;
  trace_.stream(9).kernel(kernel, device_ - time, time).stream(7);
  return *this;
}

EagerLoop& EagerLoop::copy(const std::string& name, std::int64_t bytes, Nanos time) {
  trace_.call("cudaMemcpyAsync", host_, host_cost);
  host_ += host_cost;
  device_ = std::max(device_, host_) + time;
  trace_.copy(name, device_ - time, time, bytes);
  return *this;
}

}  // namespace laptime::test
