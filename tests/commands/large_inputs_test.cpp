// Traces that outgrow the memory of their tables, or the lines of a ledger.
#include "laptime/analysis/rank/annotation_limit.h"
#include "laptime/analysis/rank/line_limit.h"
#include "support/commands.h"
#include "support/program.h"

namespace laptime::test {
namespace {

/// Two steps of `count` additions. The n-th has n rows, and takes n nanoseconds more than `least`.
TraceBuilder distinct_shapes(std::int64_t count, Nanos least = 1us) {
  TraceBuilder builder;
  const Nanos period = 40us;
  for (int step = 0; step < 2; ++step) {
    builder.step(step * count * period, count * period);
    for (std::int64_t n = 1; n <= count; ++n) {
      const Nanos start = (step * count + n - 1) * period;
      builder.op("aten::add", start, 2us, inputs({{n, 8}, {n, 8}}));
      builder.launch(start).kernel("add", start + 3us, least + n * 1ns);
    }
  }
  return builder;
}

TEST(LineLimit, TheLightestShapesShareALineAndSumsStayExact) {
  constexpr std::int64_t kShapes = kMaxLines + 500;
  const TraceBuilder builder = distinct_shapes(kShapes);
  const Job job = builder.job();
  EXPECT_EQ(codes(builder.profile().warnings), Strings{"shared-lines"});
  EXPECT_EQ(time_of(job, "add"), kShapes * 1us + kShapes * (kShapes + 1) / 2 * 1ns);

  std::vector<Line> shared = job.ledger.lines;
  std::erase_if(shared, [](const Line& line) { return !is_shared(line.key); });
  ASSERT_EQ(shared.size(), 1U);
  EXPECT_EQ(shared[0].calls, 500);
  EXPECT_EQ(shared[0].time, 500 * 1us + 500 * 501 / 2 * 1ns);
  EXPECT_EQ(shared[0].cost.bytes, 3 * 2 * 8 * 501 / 2);  // of the mean call
}

/// Steps that each run a heavy product of width `heavy`, and then more light shapes than a ledger
/// keeps. Which of those take the most time depends on `seed`.
std::string heavy_and_light(std::int64_t heavy, Nanos heavy_time, Nanos light_time, int seed,
                            std::int64_t shapes = kMaxLines + 5000) {
  std::vector<Op> ops{mm(4096, heavy, 4096, heavy_time)};
  ops[0].kernel = "heavy";
  for (std::int64_t n = 1; n <= shapes; ++n) {
    ops.push_back(mm(8 * n, 64, 64, light_time + n * seed % 1009 * 1ns));
  }
  return program(ops).json();
}

using SharedLines = CommandTest;

TEST_F(SharedLines, KeepingOtherShapesIsNoChangeOfShape) {
  write("a.json", heavy_and_light(4096, 5ms, 10us, 31));
  write("b.json", heavy_and_light(4096, 5ms, 15us, 577));
  const Value report = printed("laptime diff a.json b.json --format json");
  EXPECT_EQ(column(*find(*report.as<Object>(), "causes"), "cause"), (Strings{"kernel", "other"}));
}

TEST_F(SharedLines, ARunThatAloneIsPastTheLimitHasMoreWorkAndNoChangeOfShape) {
  write("a.json", heavy_and_light(4096, 5ms, 10us, 31, kMaxLines - 100));
  write("b.json", heavy_and_light(4096, 5ms, 10us, 31));
  const Value report = printed("laptime diff a.json b.json --format json");
  EXPECT_EQ(column(*find(*report.as<Object>(), "causes"), "cause"), (Strings{"workload", "other"}));
}

TEST_F(SharedLines, AHeavyLineKeepsItsShape) {
  write("a.json", heavy_and_light(4096, 20ms, 10us, 31));
  write("b.json", heavy_and_light(4097, 80ms, 10us, 577));
  const std::string report = unwrapped(run("laptime diff a.json b.json").out);
  EXPECT_TRUE(has(report, "from 4096 to 4097"));
  EXPECT_TRUE(has(report, "kernel: heavy"));
}

TEST(LineLimit, ALedgerAtTheLimitSharesNoLine) {
  EXPECT_EQ(codes(distinct_shapes(kMaxLines).profile().warnings), Strings{});
}

TEST(AnnotationLimit, NamesThatDifferInNumbersBecomeOneAndNoTimeIsLost) {
  constexpr int kNames = kMaxAnnotationNames + 100;
  TraceBuilder builder;
  for (int step = 0; step < 2; ++step) {
    builder.step(step * kNames * 20us, kNames * 20us);
    for (int n = 0; n < kNames; ++n) {
      const Nanos start = (step * kNames + n) * 20us;
      builder.annotation("request " + std::to_string(n), start, 5us);
      builder.op("aten::add", start, 2us).launch(start).kernel("add", start + 3us, 1us);
    }
  }
  const Profile profile = builder.profile();
  EXPECT_EQ(codes(profile.warnings), Strings{"shared-annotations"});
  EXPECT_FALSE(profile.ranks[0].stages.contains("request 0"));
  EXPECT_EQ(profile.ranks[0].stages.at("request #").calls, kNames);
  EXPECT_EQ(time_of(builder.job(), "add"), kNames * 1us);
  EXPECT_EQ(time_of(builder.job({.stage = "request"}), "add"), kNames * 1us);
}

TEST(StepLimit, EveryStepCountsThoughThereIsNoCriticalPath) {
  std::vector<Nanos> lengths(100'001, 10us);
  lengths[50'000] += 100'001us;
  const Profile profile = steps_of(lengths).profile({.skip = 0});
  EXPECT_EQ(codes(profile.warnings), Strings{"many-steps"});
  EXPECT_EQ(profile.ranks[0].steps.size(), lengths.size());
  EXPECT_EQ(profile.ranks[0].ledgers[0].step, 11us);
  EXPECT_TRUE(profile.ranks[0].graph.nodes.empty());
}

class LargeInput : public CommandTest {
 protected:
  LargeInput() { write("large.json", distinct_shapes(6000).json()); }
};

TEST_F(LargeInput, GivesTheSameReportAndExportsWhenItSpills) {
  const Outcome outcome = run(R"(
    for mb in 1000 1; do
      export LAPTIME_TABLE_MB=$mb
      laptime analyze large.json --format json -o $mb.report.json || exit
      laptime export large.json -o $mb.json && laptime export large.json -o $mb.sqlite || exit
    done
    cmp 1.report.json 1000.report.json && cmp 1.json 1000.json && cmp 1.sqlite 1000.sqlite)");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST_F(LargeInput, NeedsATemporaryFolderOnlyIfItSpills) {
  EXPECT_EQ(run("TMPDIR=absent laptime analyze large.json").status, 0);
  // The other file of a folder must not be reported as if it were the whole job.
  ASSERT_EQ(run("mkdir job && cp large.json job/rank0.json").status, 0);
  write("job/rank1.json", distinct_shapes(5).json());
  EXPECT_TRUE(has(unwrapped(refusal("TMPDIR=absent LAPTIME_TABLE_MB=1 laptime analyze job")),
                  "cannot make a temporary file in absent: No such file or directory"));
}

TEST_F(LargeInput, SaysWhenTheTemporaryFileCannotGrow) {
  const std::string message = unwrapped(
      refusal("trap '' XFSZ; ulimit -f 200; LAPTIME_TABLE_MB=1 laptime analyze large.json"));
  EXPECT_TRUE(has(message, "cannot write a temporary file in"));
  EXPECT_TRUE(has(message, "set TMPDIR to a folder that has room"));
}

TEST_F(LargeInput, LeavesNothingBehindAfterAKill) {
  const Outcome outcome =
      run("mkdir spill; mkfifo pipe; TMPDIR=spill LAPTIME_TABLE_MB=0 laptime analyze - <pipe & "
          "exec 3>pipe; cat large.json >&3; " +
          awaiting("ls -l /proc/$!/fd | grep -q spill/") + "kill -KILL $!; wait; ls -A spill");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
}

TEST_F(LargeInput, RefusesALimitThatIsNoNumber) {
  EXPECT_TRUE(has(refusal("LAPTIME_TABLE_MB=lots laptime analyze large.json"),
                  "LAPTIME_TABLE_MB is 'lots', and not a whole number"));
}

using Archive = CommandTest;

TEST_F(Archive, GivesTheSameReportOnAnyNumberOfThreads) {
  for (int rank = 0; rank < 12; ++rank) {
    write("rank" + std::to_string(rank) + ".json", distinct_shapes(300, (rank + 1) * 1us).json());
  }
  const Outcome outcome =
      run("gzip rank1*.json && tar cf job.tar rank* && "
          "laptime analyze job.tar --format json --threads 1 >one && "
          "laptime analyze job.tar --format json >all && cmp one all");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

}  // namespace
}  // namespace laptime::test
