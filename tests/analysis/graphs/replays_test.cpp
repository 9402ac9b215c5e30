#include <fmt/format.h>

#include "support/checks.h"
#include "support/commands.h"
#include "support/servers.h"

namespace laptime::test {
namespace {

struct CapturedOp {
  std::string name;
  std::string inputs;
  std::string launch;  ///< The arguments of its launch.
};

/// Adds the capture of one graph at `start`, with each operator in a layer of its own.
TraceBuilder& capture(TraceBuilder& trace, const std::vector<CapturedOp>& ops, Nanos start = 10us) {
  trace.call("cudaStreamBeginCapture", start, 1us);
  int layer = 0;
  for (const CapturedOp& op : ops) {
    start += 10us;
    trace.frame(fmt::format("nn.Module: Layer_{}", layer++), start, 8us)
        .op(op.name, start + 1us, 6us, op.inputs);
    trace.raw(fmt::format(
        R"({{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 40, "tid": 1, "ts": {}, "dur": 1, "args": {{{}}}}})",
        TraceBuilder::timestamp(start + 2us), op.launch));
  }
  return trace.call("cudaStreamEndCapture", start + 10us, 1us);
}

std::vector<CapturedOp> product_and_add(std::int64_t tokens, bool is_named = false) {
  const auto launch = [&](const char* kernel) {
    return is_named ? fmt::format(R"("kernel": "{}", "grid": [{}, 1, 1])", kernel, tokens) : "";
  };
  return {{"aten::mm", inputs({{tokens, 64}, {64, 128}}), launch("gemm")},
          {"aten::add", inputs({{tokens, 128}, {tokens, 128}}), launch("elementwise_kernel")}};
}

StepsBuilder replay(int batch, const Strings& kernels = {"gemm", "elementwise_kernel"},
                    const std::string& args = "") {
  std::vector<Op> ops;
  for (const std::string& kernel : kernels) ops.push_back({"", args, 1ms, kernel});
  StepsBuilder server;
  server.step(fmt::format("step[DECODE bs={}]", batch), ops);
  return server;
}

Shapes product_in(const Job& job) {
  return time_of(job, "mm") == 0ns ? Shapes{} : line_of(job, "mm").key.shapes;
}

TEST(Replays, GetTheOperatorsShapesAndModulesOfTheirCapture) {
  StepsBuilder server = replay(6);
  capture(server.trace(), product_and_add(8));
  const Job job = server.job();
  const Line line = line_of(job, "mm");
  EXPECT_EQ(line.key.shapes, (Shapes{{1, 8, 128, 64}}));
  EXPECT_EQ(line.calls, 1);
  EXPECT_EQ(line.places.at(0).name, "Layer");
  EXPECT_EQ(job.ledger.modules.at(1).path, "Layer.1");
  EXPECT_EQ(job.profile.ranks[0].steps[0].batch.value().padded_tokens, 8);
}

TEST(Replays, TakeTheSmallestGraphThatHoldsTheirBatch) {
  StepsBuilder server = replay(12);
  for (const int tokens : {32, 16, 8}) {
    capture(server.trace(), product_and_add(tokens), tokens * 10us);
  }
  EXPECT_EQ(product_in(server.job()), (Shapes{{1, 16, 128, 64}}));
}

TEST(Replays, ThatCannotBeShownToMatchAreLeftOutAndSaid) {
  const auto expect_unpaired = [](StepsBuilder server, const std::vector<CapturedOp>& ops) {
    capture(server.trace(), ops);
    const Job job = server.job();
    EXPECT_EQ(product_in(job), Shapes{});
    EXPECT_EQ(codes(job.profile.warnings), Strings{"unpaired-graphs"});
  };
  expect_unpaired(replay(8, {"gemm", "gemm", "elementwise_kernel"}), product_and_add(8));
  expect_unpaired(replay(8, {"elementwise_kernel", "gemm"}), product_and_add(8));
  expect_unpaired(replay(8, {"other_gemm", "elementwise_kernel"}), product_and_add(8, true));
  expect_unpaired(replay(8, {"gemm", "elementwise_kernel"}, R"("grid": [9, 1, 1])"),
                  product_and_add(8, true));
  expect_unpaired(replay(8), product_and_add(64));
}

TEST(Replays, NamedKernelsArePairedInAnyOrder) {
  StepsBuilder server = replay(8, {"elementwise_kernel", "gemm"}, R"("grid": [8,1,1])");
  capture(server.trace(), product_and_add(8, true));
  EXPECT_EQ(line_of(server.job(), "mm").kernels.at(0).name, "gemm");
}

TEST(Replays, GetTheOperatorsOfAnEagerRunWithTheSameGrids) {
  for (const int grid : {8, 9}) {
    StepsBuilder server = replay(8, {"gemm", "elementwise_kernel"}, R"("grid": [8, 1, 1])");
    Nanos time = 10us;
    for (const CapturedOp& op : product_and_add(8)) {
      server.trace().op(op.name, time, 5us, op.inputs).launch(time + 1us);
      server.trace().kernel(op.name == "aten::mm" ? "gemm" : "elementwise_kernel", time + 5us, 5us,
                            fmt::format(R"("grid": [{}, 1, 1])", grid));
      time += 10us;
    }
    EXPECT_EQ(product_in(server.job()).empty(), grid != 8);
  }
}

TEST(Replays, GetWhatPyTorchsAnnotationsSay) {
  StepsBuilder server;
  server.step("step[DECODE bs=8]",
              {{"", R"("name": "layers.3.mlp")", 1ms, "silu"},
               {"", R"("name": "aten::mm", )" + inputs({{8, 64}, {64, 128}}), 1ms, "gemm"}});
  const Job job = server.job();
  EXPECT_EQ(job.ledger.modules.at(0).path, "layers.3.mlp");
  EXPECT_EQ(line_of(job, "silu").key.scope, Scope{"layers.3.mlp"});
  EXPECT_EQ(product_in(job), (Shapes{{1, 8, 128, 64}}));
}

class CaptureFiles : public CommandTest {
 protected:
  void write_pair(const std::string& run, const std::string& captured) const {
    TraceBuilder trace;
    write(captured, capture(trace, product_and_add(8)).json());
    write(run, replay(8).trace().json());
  }
  [[nodiscard]] bool has_operators(const std::string& paths) const {
    return number_at(at(printed("laptime analyze --format json " + paths), "graphs"),
                     "described_ns") > 0;
  }
};

TEST_F(CaptureFiles, AreFoundWhereServersLeaveThem) {
  write_pair("sglang/1-TP-0.trace.json", "sglang/graph_capture_profile/bs_8.json");
  EXPECT_TRUE(has_operators("sglang"));
  EXPECT_TRUE(has_operators("sglang/1-TP-0.trace.json"));
  ASSERT_EQ(run("tar czf sglang.tar.gz sglang").status, 0);
  EXPECT_TRUE(has_operators("sglang.tar.gz"));
}

TEST_F(CaptureFiles, OneThatIsNamedAfterATraceIsForThatAlone) {
  write_pair("runs/a.json", "runs/a.capture.json");
  write("runs/b.json", replay(8).trace().json());
  EXPECT_TRUE(has_operators("runs/a.json"));
  EXPECT_FALSE(has_operators("runs/b.json"));
  EXPECT_TRUE(has_operators("runs/b.json runs/a.capture.json"));
}

TEST_F(CaptureFiles, ADamagedOneCostsOnlyTheOperators) {
  write_pair("a.json", "a.capture.json");
  write("a.capture.json", "{\"traceEvents\": [");
  EXPECT_EQ(column(at(printed("laptime analyze --format json a.json"), "warnings"), "code"),
            Strings{"unpaired-graphs"});
}

}  // namespace
}  // namespace laptime::test
