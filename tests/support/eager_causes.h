// The causes of a change to a small eager loop.
#pragma once

#include "laptime/explain/diff.h"
#include "support/eager_loop.h"

namespace laptime::test {

using Body = std::function<void(EagerLoop&, int)>;

inline void model(EagerLoop& loop, int /*step*/) {
  for (int layer = 0; layer < 10; ++layer) loop.launch(mm(512, 512, 512, 300us)).launch_small(10);
}

inline std::vector<Cause> causes_after(const Body& change, const Body& base = model,
                                       const DiffOptions& options = {}) {
  const Job a = EagerLoop::run(base);
  const Job b = EagerLoop::run(change);
  return diff(a, b, options).causes;
}

/// A matrix kernel that fills the device whatever its size, and elementwise ones.
inline Body without_shapes(const std::string& gemm, Nanos product, int blocks) {
  return [=](EagerLoop& loop, int /*step*/) {
    loop.launch({"aten::mm", "", product, gemm}, 132);
    for (const char* name : {"gelu", "add"})
      loop.launch({std::string("aten::") + name, "", blocks * 1us, name}, blocks);
  };
}

}  // namespace laptime::test
