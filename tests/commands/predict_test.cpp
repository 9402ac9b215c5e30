// `laptime predict` as a user runs it.
#include "support/commands.h"
#include "support/timed_loop.h"

namespace laptime::test {
namespace {

class PredictCommandTest : public CommandTest {
 protected:
  const std::string trace_ = source_path("examples/dit-fp32-ffn.json.gz");
  const std::string predict_ = "laptime predict " + trace_;
};

TEST_F(PredictCommandTest, ChangesCombineAndTheLedgerSumsToTheStep) {
  const Value both =
      printed(predict_ + " --dtype torch.bfloat16 --batch 2x --graphs --format json");
  const Value one = printed(predict_ + " --dtype bf16 --graphs --format json");
  EXPECT_NEAR(number_at(both, "step_ns") / number_at(one, "step_ns"), 2, 0.05);
  EXPECT_LT(number_at(both, "low_ns"), number_at(both, "step_ns"));
  EXPECT_GT(number_at(both, "high_ns"), number_at(both, "step_ns"));
  EXPECT_EQ(items_of(at(both, "assumptions")).size(), 4);
  double total = 0;
  for (const Value& line : items_of(at(both, "ledger"))) total += number_at(line, "predicted_ns");
  EXPECT_EQ(total, number_at(both, "step_ns"));
}

TEST_F(PredictCommandTest, EveryFormatSaysThatItIsPredictedAndNoneCanBeGated) {
  for (const std::string name : {"p.txt", "p.md", "p.html", "p.json", "p.csv"}) {
    for (int time = 0; time < 2; ++time) {
      EXPECT_EQ(run(predict_ + " --dtype bf16 -o " + name).status, 0) << name;
    }
    EXPECT_TRUE(has(read_bytes(path(name)), "redicted")) << name;
    EXPECT_EQ(run("laptime diff " + trace_ + " " + name + " --fail-above 5%").status, 2) << name;
  }
}

TEST_F(PredictCommandTest, ATableOfLayoutsIsNoResultEither) {
  EXPECT_EQ(
      run(predict_ + " --layout 1 -o one.csv; " + predict_ + " --layout 4 -o four.csv").status, 0);
  EXPECT_TRUE(has(refusal("laptime diff one.csv one.csv --fail-above 5%"), "is a prediction"));
  EXPECT_TRUE(has(refusal("laptime compare four.csv"), "is a prediction"));
}

TEST_F(PredictCommandTest, ItsPlanSweepsTheBestLayoutsAndKeepsTheCommandsWords) {
  const Value ranked = printed(
      predict_ + " --layout 4 --format json --plan p.yaml -- sh 'a: \"b\" #c' --u={ulysses}");
  const Strings layouts = column(at(ranked, "layouts"), "layout");
  EXPECT_EQ(text_of(at(ranked, "layout")), layouts.at(0));
  const std::string points = run("laptime sweep p.yaml --dry-run -o out").out;
  EXPECT_TRUE(has(points, "4 points x 3 repeats"));
  EXPECT_TRUE(has(points, "sh 'a: \"b\" #c' --u="));
  EXPECT_TRUE(has(read_bytes(path("p.yaml")), "#   " + layouts[0] + ": "));
  EXPECT_TRUE(has(refusal(predict_ + " --layout 4 --plan p.yaml"), "p.yaml"));
}

TEST_F(PredictCommandTest, BadOptionsAreNamed) {
  EXPECT_TRUE(has(refusal(predict_ + " --batch 32"), "could be a size"));
  EXPECT_TRUE(has(refusal(predict_ + " --batch 0x"), "not a factor"));
  EXPECT_TRUE(has(refusal(predict_ + " --speed-up gemm"), "NAME=FACTOR"));
  EXPECT_TRUE(has(refusal(predict_ + " --speed-up gemm=nan"), "not a factor"));
  EXPECT_TRUE(has(refusal(predict_ + " --dtype int3"), "not one of bf16"));
  EXPECT_TRUE(has(refusal(predict_ + " --layout 0"), "1 to 4096"));
  EXPECT_TRUE(has(refusal(predict_ + " --plan p.yaml"), "goes with --layout"));
  EXPECT_TRUE(has(refusal(predict_ + " --network-gbps 1"), "go with --layout"));
  EXPECT_TRUE(has(refusal(predict_ + " --batch 0.5x"), "batch of 1 on each GPU cannot"));
}

TEST_F(PredictCommandTest, AGateFailsOnAPredictionButDoesNotPassOnOne) {
  const auto loop = [](int operators, Nanos own) {
    const auto body = [&](TimedLoop& one, int) {
      one.kernel("k", 700us).operators(operators, 8us).host(own);
    };
    return TimedLoop().steps(8, body).trace.json();
  };
  write("a.json", loop(10, 0us));
  write("profiled.json", loop(120, 0us));
  write("hidden.json", loop(0, 960us));
  const Value diff = printed("laptime diff a.json profiled.json --fail-above 5% --format json");
  EXPECT_NEAR(number_at(diff, "unprofiled_ratio"), 1, 0.01);
  EXPECT_EQ(text_of(at(diff, "verdict")), "unsure");
  const Outcome slower_as_traced = run("laptime diff a.json profiled.json --fail-above 5%");
  EXPECT_EQ(slower_as_traced.status, 1);
  EXPECT_TRUE(has(unwrapped(slower_as_traced.out), "which may change the verdict"));
  EXPECT_TRUE(has(run("laptime diff profiled.json hidden.json --fail-above 5%").err,
                  "without the profiler, B may be slower"));
}

}  // namespace
}  // namespace laptime::test
