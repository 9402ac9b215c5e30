// Random traces, built from plans that RapidCheck can shrink.
#pragma once

#include "support/properties.h"
#include "support/trace_builder.h"

namespace laptime::test {

/// One operator, its launch and its work. Small numbers make for many ties and overlaps.
using Launch = std::array<std::uint8_t, 8>;
using Plan = std::vector<std::vector<Launch>>;  // by step

inline void add_launch(TraceBuilder& builder, const Launch& plan, Nanos start) {
  const auto [what, size, place, length, lag, nested, oddity, pause] = plan;
  const std::array names{"aten::mm", "aten::add", "aten::conv2d", "MmBackward0", "custom::op"};
  const std::int64_t n = 7 + size % 3;
  const Nanos begins = start + lag * 997ns;
  const Nanos lasts = length * 1013ns;
  builder.thread(1 + place % 2).stream(place / 2 % 3).device(place / 6 % 8 / 7);
  if (nested % 3 == 0) builder.annotation(nested % 2 == 0 ? "a" : "b", start, nested * 1us);
  builder.op(names.at(what % names.size()), start, 4us,
             inputs({{n, n}, {n, 8}}, size % 5 == 0 ? "float" : "c10::Half"));
  if (nested % 4 == 0) builder.op("aten::mul", start, 4us);
  switch (oddity % 32) {
    case 0: builder.call("cudaStreamSynchronize", start, lasts); break;
    case 1: builder.call("cudaMalloc", start, lasts); break;
    case 2: builder.unlinked().kernel("unlinked", begins, lasts); break;
    case 3:
      if (what % 8 == 0) builder.launch(start);  // which loses its kernel
      break;
    case 4:
    case 8:
    case 9:
    case 5: builder.launch(start).kernel("ncclDevKernel_AllReduce", begins, lasts); break;
    case 6:
      builder.call("cudaMemcpyAsync", start, 2us);
      builder.copy("Memcpy HtoD (Pageable -> Device)", begins, lasts, size);
      break;
    case 7: builder.launch(start).kernel(R"(bare "quote"}, {"k)", begins, lasts); break;
    default: builder.launch(start).kernel("k" + std::to_string(what % 4), begins, lasts);
  }
}

inline TraceBuilder build(const Plan& plan) {
  TraceBuilder builder;
  builder.op("aten::empty", 0us, 1us);
  Nanos now = 2us;
  for (const std::vector<Launch>& step : plan) {
    const Nanos start = now;
    for (const Launch& launch : step) {
      add_launch(builder, launch, now);
      now += launch.back() > 250 ? 2ms : launch.back() % 8 * 9us;
    }
    now += 5us;
    if (plan.size() % 5 != 0) builder.thread(1).step(start, now - start);
  }
  return builder;
}

inline Plan any_plan() {
  const auto launch = rc::gen::resize(100, rc::gen::arbitrary<Launch>());
  const auto step = rc::gen::resize(25, rc::gen::container<std::vector<Launch>>(launch));
  return *rc::gen::resize(7, rc::gen::container<Plan>(step));
}

}  // namespace laptime::test
