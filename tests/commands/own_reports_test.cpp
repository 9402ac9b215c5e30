// Text and Markdown carry no mark, so a report is known by its headline. Here each command gives
// each of its headlines, and the report must be recognised, or it could not be written a second
// time.
#include "laptime/commands/save/own_reports.h"

#include "measure/load/loading.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

void expect_recognised(const std::string& report, const std::string& headline) {
  const std::string opening = report.substr(0, report.find("\n\n"));
  EXPECT_TRUE(has(unwrapped(opening), headline));
  EXPECT_TRUE(is_own_text(report)) << report;
}

class OwnReports : public Loading {
 protected:
  OwnReports() {
    write("fast.json", steps_of({1ms, 1ms, 1ms}).json());
    write("slow.json", steps_of({2ms, 2ms, 2ms}).json());
    write("whole.json", TraceBuilder().launch(0us).kernel("k", 2us, 50us).json());
    write("a.log", "completed step: 0, seconds: 1.0\ncompleted step: 1, seconds: 1.0\n");
  }

  /// Expects that the report of `laptime COMMAND`, in text and in Markdown, has `headline` in its
  /// first paragraph and is recognised. The command says where the options go with the word OUT.
  void expect_own(std::string command, const std::string& headline) const {
    SCOPED_TRACE(command);
    command.replace(command.find("OUT"), 3, "-o r.txt -o r.md");
    const Outcome outcome = run("rm -rf r.txt r.md folder; laptime " + command);
    ASSERT_LT(outcome.status, 2) << outcome.err;
    expect_recognised(read_bytes(path("r.txt")), headline);
    expect_recognised(read_bytes(path("r.md")), headline);
  }
};

TEST_F(OwnReports, OfAnalyzeStepsAndDiff) {
  expect_own("analyze fast.json OUT", "per step:");
  expect_own("analyze whole.json OUT", "over the whole capture");
  expect_own("steps a.log OUT", "per step");
  expect_own("predict fast.json OUT", "Predicted:");
  expect_own("predict whole.json OUT", "per capture");
  expect_own("diff fast.json fast.json OUT", "B is the same as A");
  expect_own("diff fast.json slow.json OUT", "slower than A");
  expect_own("diff slow.json fast.json OUT", "faster than A");
  expect_own("diff fast.json whole.json OUT", "Unsure whether B");
}

TEST_F(OwnReports, OfCompare) {
  write("times.csv", "Config,Mean latency (s)\nbefore,2.0\nafter,1.0\n");
  write("rates.csv", "Config,Tokens/s\nbefore,20\nafter,40\n");
  write("one.csv", "Config,Tokens/s\nonly,20\n");
  expect_own("compare fast.json slow.json OUT", "is fastest");
  expect_own("compare times.csv OUT", "is fastest");
  expect_own("compare rates.csv OUT", "has the highest throughput");
  expect_own("compare one.csv OUT", "only: 20");
}

TEST_F(OwnReports, OfRunSweepAndBisect) {
  write("plan.yaml", "command: echo {a}\nmatrix: {a: [x, y]}\nrepeats: 1\n");
  write("failing.yaml", "command: false {a}\nmatrix: {a: [x, y]}\nrepeats: 1\n");
  write("good.env", "LOG=a.log\n");
  write("bad.env", "LOG=b.log\n");
  write("b.log", "completed step: 0, seconds: 2.0\ncompleted step: 1, seconds: 2.0\n");
  const std::string print_log = " OUT -- sh -c 'cat $LOG'";
  expect_own("run -o folder OUT -- true", "pass");
  expect_own("run -o folder OUT -- false", "fail");
  expect_own("sweep plan.yaml --dry-run -o folder OUT", "2 points x 1 repeat");
  expect_own("sweep failing.yaml -o folder OUT", "No run has a result");
  expect_own("bisect --good good.env --bad bad.env" + print_log, "to blame");
  expect_own("bisect --good good.env --bad good.env" + print_log, "Good and bad do not differ");
  expect_own("bisect --good bad.env --bad good.env" + print_log, "Bad is faster than good");
}

TEST_F(OwnReports, OfBenchAndLoad) {
  expect_own("bench --smoke --workloads copy --device cpu OUT", " pass");
  const Outcome outcome = beside(
      "", std::string("laptime load --base-url $URL --num-prompts 2 -o l.txt -o l.md") + kShort);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  expect_recognised(read_bytes(path("l.txt")), "output tokens/s");
  expect_recognised(read_bytes(path("l.md")), "output tokens/s");
}

TEST_F(OwnReports, OfEnvWhateverTheGpuIsCalled) {
  for (const std::string name : {"NVIDIA H100", "tesla t4", "910B", "gfx942", "(unknown)"}) {
    write("gpus.csv", "name, memory.total [MiB]\n" + name + ", 15360 MiB\n");
    expect_own("env gpus.csv OUT", "1 x ");
    EXPECT_EQ(run("laptime env gpus.csv -o r.txt -o r.md").err, "") << name;
  }
  expect_own("env OUT", "");
}

TEST_F(OwnReports, NotesThatBeginAsEnvDoesAreNotItsReport) {
  for (const char* notes :
       {"8 x H100\n\nResults\n  step  12 ms\n", "3 x faster\n\nNotes\n  tf32  on\n",
        "**8 x H100**\n\n| run | ms |\n|---|---|\n| a | 12 |\n"}) {
    EXPECT_FALSE(is_own_text(notes)) << notes;
  }
}

}  // namespace
}  // namespace laptime::test
