// What the one answer of `diff` and `compare` is. That they agree is a property.
#include <fmt/format.h>

#include "support/commands.h"
#include "support/inputs.h"

namespace laptime::test {
namespace {

class BothCommands : public CommandTest {
 protected:
  struct Answers {
    Value diff;
    Value compare;
  };

  Answers answers(const MadeRun& a, const MadeRun& b) {
    const std::string folder = std::to_string(++pairs_);
    static_cast<void>(run("mkdir " + folder));
    write_input(path(folder + "/A"), a);
    write_input(path(folder + "/B"), b);
    return {printed(fmt::format("cd {} && laptime diff A B --fail-above 5% --format json", folder)),
            printed(fmt::format("cd {} && laptime compare A B --format json", folder))};
  }

 private:
  int pairs_ = 0;
};

TEST_F(BothCommands, SayThatATraceOrALogDoesMoreWork) {
  for (const InputForm form : {InputForm::kTrace, InputForm::kOwnLog}) {
    const auto [diff, compare] =
        answers({form}, {.form = form, .steps = {21400us, 21400us}, .work = 1.07});
    EXPECT_EQ(notes_on(diff, "work"), "warning: a step of B is 1.07x the work of one of A");
    EXPECT_EQ(notes_on(compare, "work"), notes_on(diff, "work"));
    EXPECT_NEAR(number_at(row_at(compare, 1), "speedup"), 1 / 1.07, 1e-9);
    EXPECT_NEAR(number_at(row_at(compare, 1), "scaling_efficiency"), 1, 1e-9);
    EXPECT_EQ(notes_on(answers({form}, {.form = form, .work = 1.04}).diff, "work"), "");
  }
}

TEST_F(BothCommands, SayThatAnyTwoTypesDiffer) {
  for (const InputForm form : {InputForm::kTrace, InputForm::kOwnLog}) {
    for (const auto& [first, second] :
         {std::pair("bf16", "fp16"), {"bf16", "fp32"}, {"fp16", "fp32"}}) {
      const auto [diff, compare] = answers({.form = form, .type = first},
                                           {.form = form, .steps = {40ms, 40ms}, .type = second});
      EXPECT_TRUE(has(notes_on(diff, "precision"),
                      fmt::format("blocking: the precision differs ({} and {})", first, second)));
      EXPECT_EQ(notes_on(compare, "precision"), notes_on(diff, "precision"));
      EXPECT_EQ(number_at(diff, "ratio"), 2);
      EXPECT_EQ(number_at(row_at(compare, 1), "ratio"), 2);
      EXPECT_TRUE(at(row_at(compare, 1), "speedup").is_null());
    }
  }
}

TEST_F(BothCommands, GoByTheLogWhereTheTraceMissesAChange) {
  const InputForm form = InputForm::kRecordWithLogAndTrace;
  const auto [diff, compare] =
      answers({form}, {.form = form, .steps = {40ms, 40ms, 40ms}, .traced_time = 0.5});
  EXPECT_EQ(text_of(at(diff, "verdict")), "slower");
  EXPECT_EQ(number_at(diff, "ratio"), 2);
  EXPECT_EQ(number_at(row_at(compare, 1), "speedup"), 0.5);
  EXPECT_TRUE(has(notes_on(diff, "trace"), "1.00x as long as one of A in their traces, and 2.00x"));
  EXPECT_EQ(column(at(diff, "causes"), "delta_ns"), Strings{"20000000"});
  EXPECT_TRUE(has(column(at(diff, "causes"), "summary").at(0), "not in the traces"));
  EXPECT_EQ(text_of(at(diff, {"gate", "passed"})), "false");
}

TEST_F(BothCommands, AreUnsureWhereTheLogMissesAChange) {
  const InputForm form = InputForm::kRecordWithLogAndTrace;
  const auto [diff, compare] = answers({form}, {.form = form, .traced_time = 2});
  EXPECT_EQ(text_of(at(diff, "verdict")), "unsure");
  EXPECT_EQ(text_of(at(row_at(compare, 1), "verdict")), "unsure");
  EXPECT_EQ(text_of(at(diff, {"gate", "passed"})), "false");
}

TEST_F(BothCommands, TakeResultsAndTablesAndGateThem) {
  for (const InputForm form :
       {InputForm::kServingResult, InputForm::kTable, InputForm::kBenchRow}) {
    const Value slower = answers({form}, {.form = form, .steps = {30ms, 30ms, 30ms}}).diff;
    EXPECT_EQ(text_of(at(slower, "verdict")), "slower");
    EXPECT_NEAR(number_at(slower, "ratio"), 1.5, 1e-9);
    EXPECT_EQ(text_of(at(slower, {"gate", "passed"})), "false");
    EXPECT_EQ(text_of(at(answers({form}, {form}).diff, {"gate", "passed"})), "true");
  }
}

TEST_F(BothCommands, GoByLatencyWhereTheArrivalsSetTheThroughput) {
  for (const auto& [name, latency] : {std::pair("a.json", 100), {"b.json", 200}}) {
    write(name,
          fmt::format(R"({{"backend": "openai", "model_id": "m", "request_rate": 10, "duration": 10,
        "completed": 100, "failed": 0, "request_throughput": 10, "output_throughput": 1280,
        "mean_ttft_ms": 20, "mean_e2el_ms": {}}})",
                      latency));
  }
  EXPECT_EQ(number_at(printed("laptime diff a.json b.json --format json"), "ratio"), 2);
  EXPECT_EQ(number_at(row_at(printed("laptime compare a.json b.json --format json"), 1), "speedup"),
            0.5);
}

TEST_F(BothCommands, AGateFailsOnAFigureThatOnlyATableHas) {
  write("a.csv", "GPUs,TFLOP/s\n1,500\n");
  write("b.csv", "GPUs,TFLOP/s\n1,400\n");
  EXPECT_EQ(run("laptime diff a.csv b.csv --fail-above 5%").status, 1);
  EXPECT_EQ(run("laptime diff b.csv a.csv --fail-above 5%").status, 0);
}

TEST_F(BothCommands, AResultDoesNotHideTheStepsBesideIt) {
  static_cast<void>(run("mkdir a b"));
  for (const char* side : {"a", "b"})
    write_input(path(side) + "/r.json", {InputForm::kServingResult});
  write_input(path("a/train.log"), {InputForm::kTextLog});
  write_input(path("b/train.log"), {.form = InputForm::kTextLog, .steps = {40ms, 40ms, 40ms}});
  const Value diff = printed("laptime diff a b --fail-above 5% --format json");
  EXPECT_EQ(text_of(at(diff, "verdict")), "unsure");
  EXPECT_TRUE(has(notes_on(diff, "steps"), "results and steps disagree"));
  EXPECT_TRUE(has(text_of(at(diff, {"gate", "reason"})), "in their steps, B is slower"));
  EXPECT_TRUE(
      has(run("rm b/train.log; laptime diff a b --fail-above 5%").err, "B logged no steps"));
}

TEST_F(BothCommands, ALogsOwnWorkCountsBesideATrace) {
  write_input(path("a"), {InputForm::kRecordWithLogAndTrace});
  write_input(path("b"), {.form = InputForm::kRecordWithLogAndTrace, .work = 0.5});
  EXPECT_TRUE(has(run("cp a/1/trace.json b/1; laptime diff a b --fail-above 5%").err,
                  "gate failed: in their logs, a step of B does only 50% of A's work"));
}

TEST_F(BothCommands, ARunWithoutALogDoesNotCostTheOthersTheirs) {
  const InputForm form = InputForm::kRecordWithLogAndTrace;
  write_input(path("a"), {form});
  write_input(path("b"), {.form = form, .steps = {40ms, 40ms, 40ms}, .traced_time = 0.5});
  write_input(path("c"), {InputForm::kTrace});
  const Value report = printed("laptime compare a b c --allow shape --format json");
  EXPECT_EQ(number_at(row_at(report, 1), "speedup"), 0.5);
}

TEST_F(BothCommands, AnotherMetricIsAsUnsureAsTheSteps) {
  const std::vector<Nanos> steady(10, 20ms);
  std::vector<Nanos> slow_start(10, 18ms);
  std::fill_n(slow_start.begin(), 4, 60ms);
  write_input(path("a"), {.form = InputForm::kTextLog, .steps = steady});
  write_input(path("b"), {.form = InputForm::kTextLog, .steps = slow_start});
  const Value diff = printed("laptime diff a b --metric device_tflops --format json");
  EXPECT_EQ(text_of(at(diff, "verdict")), "unsure");
}

TEST_F(BothCommands, ASelectionIsNotAnsweredByAResult) {
  write_input(path("a"), {InputForm::kRecordWithResult});
  write_input(path("a/1/trace.json"), {InputForm::kTrace});
  EXPECT_TRUE(has(refusal("laptime diff a a --stage none"), "has no annotation 'none'"));
}

TEST_F(BothCommands, AGateNeedsRunsThatWereTimedAlikeAndOfOneModel) {
  write_input(path("table"), {InputForm::kTable});
  write_input(path("log"), {InputForm::kOwnLog});
  EXPECT_TRUE(has(run("laptime diff table log --fail-above 5%").err, "not timed alike"));
  write_input(path("r"), {InputForm::kServingResult});
  EXPECT_EQ(run("laptime diff r r --set B.model=small --fail-above 5%").status, 1);
  EXPECT_EQ(run("laptime diff r r --set B.model=small --allow model --fail-above 5%").status, 0);
}

TEST_F(BothCommands, AStepIsNotSetAgainstARequest) {
  write_input(path("log"), {InputForm::kOwnLog});
  write_input(path("result"), {InputForm::kServingResult});
  EXPECT_TRUE(has(refusal("laptime diff log result"), "log times a step and result a request"));
}

}  // namespace
}  // namespace laptime::test
