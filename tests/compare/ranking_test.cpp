// What `compare` says before a ratio, and its figures for each device, dollar and joule.
#include "support/commands.h"

namespace laptime::test {
namespace {

class Comparing : public CommandTest {
 protected:
  [[nodiscard]] Value compared(const std::string& table, const std::string& options = "") const {
    write("t.csv", table);
    return printed("laptime compare t.csv --format json " + options);
  }

  static Strings speedups(const Value& report) { return column(at(report, "rows"), "speedup"); }
};

TEST_F(Comparing, OtherWorkWithholdsTheRatioUnlessItIsThePoint) {
  for (const std::string field : {"model", "dataset", "precision", "shape"}) {
    const std::string table = "Name," + field + ",Time (s)\nA,x,2\nB,y,1\n";
    const Value report = compared(table);
    EXPECT_EQ(speedups(report), (Strings{"", ""}));
    EXPECT_TRUE(
        notes_on(report, field).starts_with("blocking: the " + field + " differs (x and y)"));
    EXPECT_TRUE(run("laptime compare t.csv")
                    .out.starts_with("No ratio: 2 workloads, which differ in " + field));
    EXPECT_EQ(speedups(compared(table, "--allow " + field)), (Strings{"1", "2"}));
  }
  EXPECT_TRUE(has(refusal("laptime compare t.csv --allow presicion"), "'presicion' is not model"));
}

TEST_F(Comparing, AnotherSetUpStandsBesideTheNumber) {
  const Value report =
      compared("Name,Engine,GPUs,dtype,Time (s)\nA,vllm,2,bfloat16,2\nB,sglang,4,BF16,1\n");
  EXPECT_EQ(speedups(report), (Strings{"1", "2"}));
  EXPECT_EQ(column(at(report, "rows"), "setup"), (Strings{"vllm", "sglang"}));
  EXPECT_EQ(notes_on(report, "devices"), "info: devices differs: 2 and 4");
}

TEST_F(Comparing, MoreThroughputAtAHigherRateIsNotCalledFaster) {
  write("t.csv",
        "Name,Dataset,Request rate,Tokens/s\nA,x,1,100\nB,x,2,180\nA,y,4,700\nB,y,8,1200\n");
  const std::string text = unwrapped(run("laptime compare t.csv").out);
  EXPECT_TRUE(has(text, "1.80x the throughput"));
  EXPECT_FALSE(contains(text, "as fast as"));
}

TEST_F(Comparing, UnknownIsNeverEqual) {
  const std::string table = "Name,Precision,Time (s)\nA,bf16,2\nB,?,1\n";
  EXPECT_EQ(notes_on(compared(table), "precision"), "warning: precision is unknown for B");
  EXPECT_EQ(notes_on(compared(table, "--set B.precision=bf16"), "precision"), "");
  EXPECT_EQ(speedups(compared(table, "--set B.precision=fp8")), (Strings{"", ""}));
  // B could belong with either.
  EXPECT_EQ(speedups(compared(table + "C,fp8,4\nD,bf16,8\n")), (Strings{"1", "", "", "0.25"}));
  EXPECT_TRUE(has(refusal("laptime compare t.csv --set Z.model=m"), "'Z' is not one of the runs"));
}

TEST_F(Comparing, ALogStatesNoPrecisionByDefault) {
  write("a.log", "took 10\ntook 10\n");
  write("b.log", "took 20\ntook 20\n");
  EXPECT_EQ(
      notes_on(printed("laptime compare a.log b.log --pattern 'took (?P<ms>\\d+)' --format json"),
               "precision"),
      "info: precision is unknown for every run");
}

TEST_F(Comparing, ReplicasScaleThroughputAndNeverLatency) {
  const std::string options = "--set MI300X.replicas=2 --price h100=2.50 --price mi300x=1.80";
  const Value report = compared(
      "GPU,GPUs,Throughput (tok/s),TPOT (ms),Power "
      "(W)\nH100,2,2000,20,1000\nMI300X,1,1250,30,500\n",
      options);
  const Value& doubled = row_at(report, 1);
  EXPECT_EQ(column(at(report, "rows"), "extrapolated"), (Strings{"false", "true"}));
  EXPECT_EQ(number_at(doubled, "tokens_per_second"), 2500);
  EXPECT_EQ(number_at(doubled, "tpot_ns"), 30e6);
  EXPECT_EQ(number_at(doubled, "devices"), 2);
  EXPECT_EQ(number_at(doubled, "per_joule"), 2.5);
  EXPECT_DOUBLE_EQ(number_at(doubled, "dollars_per_million_tokens"), 1.80 / 3600 / 1250 * 1e6);
  EXPECT_EQ(run("laptime compare t.csv -o r.md " + options +
                "; grep -h MI300X r.md r.svg | grep -vi extrapolated")
                .out,
            "");
}

TEST_F(Comparing, ADoubledThroughputIsNoticed) {
  EXPECT_TRUE(has(notes_on(compared("Name,GPUs,tokens/s,Latency (s)\nA,1,613.5,2\nB,2,1227,2\n"),
                           "extrapolated"),
                  "B has exactly 2 times the throughput of A"));
}

TEST_F(Comparing, TheFrontHoldsWhatNothingBeatsTwice) {
  const Value report =
      compared("Name,GPUs,tokens/s,TPOT (ms)\nA,1,100,10\nB,1,400,20\nC,2,600,25\nD,1,500,50\n");
  EXPECT_EQ(column(at(report, "rows"), "pareto"), (Strings{"true", "true", "false", "true"}));
}

TEST_F(Comparing, RepeatedRowsGiveAnInterval) {
  const Value report = compared("Name,Time (s)\nA,9\nA,10\nA,11\nB,4.5\nB,5\nB,5.5\n");
  const double factor = std::exp(2.776445 * 0.1 * std::sqrt(2.0 / 3));
  EXPECT_NEAR(number_at(row_at(report, 1), "speedup_low"), 2 / factor, 1e-5);
  EXPECT_NEAR(number_at(row_at(report, 1), "speedup_high"), 2 * factor, 1e-5);
  EXPECT_EQ(notes_on(report, "samples"), "");
}

TEST_F(Comparing, NotesFailuresAndContradictions) {
  const Value report = compared(
      "Name,Mean latency (s),Median latency (s),P99 latency "
      "(s),Completed,Failed,Warmup\nA,2,3,2.5,90,10,0\n");
  EXPECT_TRUE(has(notes_on(report, "contradiction"), "A has a median time above its P99"));
  EXPECT_TRUE(has(notes_on(report, "failed_requests"), "10 failed requests of 100 (10%)"));
  EXPECT_EQ(notes_on(report, "warmup"), "warning: warm-up is missing from A");
  EXPECT_TRUE(has(notes_on(report, "samples"), "a single sample"));
}

TEST_F(Comparing, MarkdownInAFileGetsItsFigureAndTextStaysText) {
  write("t.csv", "\xEF\xBB\xBFName,Time (s)\r\n<script>&,2\r\n=1+1,1\r\n");
  ASSERT_EQ(run("laptime compare t.csv -o 'my (1).md'").status, 0);
  EXPECT_TRUE(has(read_bytes(path("my (1).md")), "(my%20%281%29.svg)"));
  EXPECT_TRUE(has(read_bytes(path("my (1).svg")), ">&#60;script&#62;&#38;</text>"));
  EXPECT_TRUE(has(run("laptime compare - --format csv < t.csv").out, "\n'=1+1,"));
  EXPECT_EQ(run("cat t.csv | laptime compare - --format md | grep -c svg").out, "0\n");
  EXPECT_TRUE(has(refusal("laptime compare . -o t.csv"), "so it is not written over"));
}

TEST_F(Comparing, TracesOfAnotherPrecisionNeedAllowing) {
  const std::string command =
      "laptime compare --format json '" + source_path("examples") + "'/dit-*";
  EXPECT_EQ(speedups(printed(command)), (Strings{"", ""}));
  EXPECT_NEAR(number_at(row_at(printed(command + " --allow precision"), 1), "speedup"), 1 / 4.485,
              1e-3);
}

TEST_F(Comparing, TheUsualHeadingsOfAShapeWithholdTheRatio) {
  for (const std::string heading : {"Sequence length (tokens)", "Max new tokens", "Steps",
                                    "Context length", "ISL/OSL", "M", "Guidance scale"}) {
    EXPECT_EQ(speedups(compared("Name," + heading + ",Time (s)\nA,50,2\nB,4,1\n")),
              (Strings{"", ""}))
        << heading;
  }
  EXPECT_EQ(speedups(compared("Name,Size,Time (s)\nA,64x64,2\nB,64 × 64,1\n")),
            (Strings{"1", "2"}));
}

TEST_F(Comparing, EfficiencyAllowsForTheWorkAndCountsEveryNode) {
  const auto efficiency = [&](const std::string& table, const std::string& options = "") {
    return number_at(row_at(compared(table, options), 1), "scaling_efficiency");
  };
  EXPECT_DOUBLE_EQ(
      efficiency("Name,# of GPUs,Per-GPU batch size,Step time (ms)\na,8,32,200\nb,16,32,250\n"),
      0.8);
  EXPECT_DOUBLE_EQ(
      efficiency("Name,Nodes,GPUs per node,TP,Tokens/s\na,1,8,8,10000\nb,2,8,8,19000\n"), 0.95);
  EXPECT_DOUBLE_EQ(
      efficiency("Name,GPUs,Batch,Latency (ms)\na,1,1,10\nb,1,32,50\n", "--allow batch"), 6.4);
  EXPECT_EQ(column(at(compared("GPU,Time (s)\n4090,2\n8x H100,1\n"), "rows"), "devices"),
            (Strings{"", "8"}));
}

TEST_F(Comparing, AFootnoteMarksWhatIsExtrapolated) {
  const Value report = compared(
      "Name,Tokens/s,Notes\nscaled_mm,4000,not extrapolated\nb,4500*,\n* extrapolated from one "
      "GPU\n");
  EXPECT_EQ(column(at(report, "rows"), "extrapolated"), (Strings{"false", "true"}));
}

TEST_F(Comparing, ARunThatDropsRequestsCannotWin) {
  write("t.csv", "Name,Tokens/s,Completed,Failed\nsound,100,100,0\nlossy,900,40,60\n");
  EXPECT_TRUE(run("laptime compare t.csv").out.starts_with("sound has the highest throughput"));
}

TEST_F(Comparing, SpeculationThatAResultShowsIsAShortcut) {
  const std::string result =
      R"({"model_id": "m", "completed": 10, "request_throughput": 1, "output_throughput": 100)";
  write("a.json", result + "}");
  write("b.json", result + R"(, "spec_decode_acceptance_rate": 70})");
  EXPECT_TRUE(has(notes_on(printed("laptime compare a.json b.json --format json"), "shortcut"),
                  "blocking"));
  EXPECT_TRUE(has(run("laptime compare a.json --set a.replica=2").out,
                  "'replica' by --set, which is no field"));
}

}  // namespace
}  // namespace laptime::test
