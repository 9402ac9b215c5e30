#include "support/program.h"

namespace laptime::test {

Op mm(std::int64_t m, std::int64_t n, std::int64_t k, Nanos time, const std::string& type) {
  return {"aten::mm", inputs({{m, k}, {k, n}}, type), time};
}

TraceBuilder program(const std::vector<Op>& ops, const std::string& device) {
  TraceBuilder builder;
  builder.header(R"("deviceProperties": [{"id": 0, "name": ")" + device + "\"}]");
  Nanos now{};
  for (int step = 0; step < 2; ++step) {
    const Nanos start = now;
    Nanos host = now;
    for (const Op& op : ops) {
      if (!op.name.empty()) builder.op(op.name, host, 2us, op.args);
      builder.launch(host).kernel(op.kernel, now, op.time);
      host += 2us;
      now += op.time;
    }
    builder.step(start, now - start);
  }
  return builder;
}

}  // namespace laptime::test
