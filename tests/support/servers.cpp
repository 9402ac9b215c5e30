#include "support/servers.h"

#include <fmt/format.h>

namespace laptime::test {

StepsBuilder& StepsBuilder::step(const std::string& name, const std::vector<Op>& ops) {
  const Nanos start = now_;
  Nanos host = start;
  Nanos device = start + 10us;
  bool in_graph = false;
  for (const Op& op : ops) {
    if (!op.name.empty() || !in_graph) host += 100ns;
    if (!op.name.empty()) {
      trace_.op(op.name, host, 90ns, op.args).call("cudaLaunchKernel", host + 10ns, 50ns);
    } else if (!in_graph) {
      trace_.call("cudaGraphLaunch", host, 50ns);
    }
    in_graph = op.name.empty();
    trace_.kernel(op.kernel, device, op.time, in_graph ? op.args : "");
    device += op.time;
  }
  trace_.call("cudaStreamSynchronize", start + 9us, device - start - 9us);
  now_ = device + 10us;
  if (marks_ == Marks::kServer) trace_.annotation(name, start, 8us);
  if (marks_ == Marks::kProfiler) trace_.step(start, now_ - start);
  return *this;
}

StepsBuilder& StepsBuilder::prefill(std::int64_t tokens, Nanos time) {
  Op product = mm(tokens, 4096, 4096, time - 30us);
  product.kernel = "prefill_gemm";
  return step(fmt::format("execute_context_1({})_generation_0(0)", tokens),
              {product, {"aten::argmax", "", 10us, "argmax_kernel"}});
}

StepsBuilder& StepsBuilder::decode(std::int64_t batch, Nanos time, int steps) {
  const std::string grid = fmt::format(R"("grid": [{}, 1, 1])", batch);
  for (int i = 0; i < steps; ++i) {
    step(fmt::format("execute_context_0(0)_generation_{0}({0})", batch),
         {{"", grid, time - 30us, "decode_gemm"}, {"", grid, 10us, "argmax_kernel"}});
  }
  return *this;
}

StepsBuilder& StepsBuilder::pause(Nanos time) {
  now_ += time;
  return *this;
}

std::vector<std::string> kinds_in(const Job& job) {
  std::vector<std::string> kinds;
  for (const GroupTimes& kind : job.kinds.by_kind()) {
    kinds.push_back(fmt::format("{:g} x {}", kind.steps, kind.kind.name));
  }
  return kinds;
}

Nanos step_of_kind(const Job& job, const std::string& kind) {
  return to_nanos(pooled(job.kinds.named(kind)).time);
}

}  // namespace laptime::test
