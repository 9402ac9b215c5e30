#include "laptime/analysis/job/modules.h"

#include <fmt/format.h>

#include "support/checks.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

/// One step through layers that take these times, marked by stacks or else by annotations.
TraceBuilder layers_taking(const std::vector<Nanos>& times, bool with_stacks) {
  TraceBuilder trace;
  Nanos now = 1ms;
  for (std::size_t layer = 0; layer < times.size(); ++layer) {
    if (with_stacks) {
      trace.frame(fmt::format("nn.Module: Block_{}", layer + 8), now, 9us);
      trace.frame(fmt::format("nn.Module: MLP_{}", layer + 8), now + 1us, 7us);
    } else {
      trace.annotation(fmt::format("layers.{}", layer), now, 9us);
      trace.annotation(fmt::format("layers.{}.mlp", layer), now + 1us, 7us);
    }
    trace.op("aten::mm", now + 2us, 5us).launch(now + 3us).kernel("gemm", now + 10us, times[layer]);
    now += times[layer];
  }
  if (with_stacks) trace.frame("nn.Module: Model_0", 999us, now - 999us);
  trace.step(990us, now - 900us);
  return trace;
}

TEST(Modules, RepeatedLayersAreFolded) {
  const auto totals = module_totals(layers_taking({1ms, 1ms, 1ms, 1ms}, true).job().ledger);
  const ModuleTotals& mlp = totals.at("Model/Block.*/MLP");
  EXPECT_EQ(mlp.forward, 4ms);
  EXPECT_EQ(mlp.calls, 4);
  EXPECT_EQ(totals.at("Model").time(), 4ms);
  EXPECT_FALSE(slow_layer("Model/Block.*/MLP", mlp).has_value());
}

TEST(Modules, OneSlowLayerAmongEqualsStandsOut) {
  const std::string path = "Model/Block.*/MLP";
  const auto slow = [&](const std::vector<Nanos>& times) {
    return slow_layer(path, module_totals(layers_taking(times, true).job().ledger).at(path));
  };
  EXPECT_EQ(slow({1ms, 1ms, 3ms, 1ms, 1ms}).value().path, "Model/Block.2/MLP");
  EXPECT_FALSE(slow({1ms, 2ms, 3ms, 4ms, 8ms}).has_value());
}

class ModuleReports : public CommandTest {};

TEST_F(ModuleReports, AnnotationsThatNameLayersAreModulesToo) {
  write("a.json", layers_taking({1ms, 1ms, 1ms, 1ms}, false).json());
  write("b.json", layers_taking({1ms, 2ms, 1ms, 1ms}, false).json());
  const Value modules = at(printed("laptime analyze a.json --format json"), "modules");
  EXPECT_EQ(column(modules, "name"), (Strings{"layers.*", "layers.*.mlp"}));
  EXPECT_EQ(column(modules, "calls"), (Strings{"4", "4"}));
  EXPECT_TRUE(has(run("laptime diff a.json b.json").out,
                  "One layer moved alone: layers.1.mlp, 1.00 ms -> 2.00 ms."));
}

// In this recording, the backward pass's calls have the number of a thread that had ended.
TEST(Modules, OfARecordedModelHaveTheirBackwardTime) {
  const Job job = read_job(source_path("tests/data/kinds/layers-one-slow.json.zst"));
  const std::string path = "Model/Layer.*/Mlp";
  const ModuleTotals mlp = module_totals(job.ledger).at(path);
  EXPECT_EQ(mlp.calls, 4);
  EXPECT_GT(mlp.backward, mlp.forward);
  EXPECT_EQ(slow_layer(path, mlp).value().path, "Model/Layer.2/Mlp");
}

}  // namespace
}  // namespace laptime::test
