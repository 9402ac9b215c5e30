// Tests of plans, and of sweeps that fail, are killed and are resumed.
#include "laptime/measure/sweep/expression.h"
#include "laptime/model/record/record.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

class Sweeping : public CommandTest {
 protected:
  /// Each run appends its words to the file `ran`, and has a step of `$1` milliseconds.
  Sweeping() {
    write_program("job",
                  R"(echo "$*" >> ran; [ "$1" != 0 ] || exit 1; echo "took $1"; echo "took $1")");
  }

  void plan(const std::string& text) const {
    write("p.yaml", "pattern: 'took (?P<ms>\\d+)'\n" + text);
  }

  [[nodiscard]] Strings commands() const {
    return column(at(printed("laptime sweep p.yaml --dry-run --format json"), "points"), "command");
  }

  [[nodiscard]] std::string fault_of(const std::string& text) const {
    write("p.yaml", text);
    return refusal("laptime sweep p.yaml --dry-run");
  }
};

TEST(Expression, FollowsTheUsualPrecedence) {
  const VariableChanges values{{"--tensor-parallel", "4"}, {"pp", "2"}};
  EXPECT_EQ(evaluate("tensor_parallel * pp + 1", values), 9);
  EXPECT_EQ(evaluate("8 / pp / 2 - -(1 + 1)", values), 4);
  EXPECT_EQ(evaluate("pp > 1 and not pp % 2 == 1 or 0", values), 1);
  EXPECT_TRUE(has(error_of([&] { evaluate("pp * ring", values); }), "'ring' is not in the matrix"));
  EXPECT_TRUE(has(error_of([&] { evaluate("1 / 0", values); }), "divides by zero"));
}

TEST(Expression, TheManualsExamplesHaveTheirValues) {
  const VariableChanges values{{"tp", "8"}, {"--compile", "on"}, {"NCCL_ALGO", std::nullopt}};
  EXPECT_EQ(evaluate("tp", values), 8);
  EXPECT_EQ(evaluate("tp > 4 and compile", values), 1);
  EXPECT_EQ(evaluate("{tp} % 3 + NCCL_ALGO", values), 2);
}

TEST(Expression, AMistakeIsNotTakenForTrue) {
  const VariableChanges values{{"tp", "8"}};
  EXPECT_TRUE(has(error_of([&] { evaluate("tp = 4", values); }), "'= 4' is not understood"));
  EXPECT_TRUE(has(error_of([&] { evaluate("1 < tp < 3", values); }), "join two comparisons"));
}

TEST_F(Sweeping, ADryRunShowsThePointsAndWritesNothing) {
  plan(
      "command: ./job {a} {devices}\nmatrix: {a: [1, 2, 4], --b: [1, 4], --eager: "
      "[true]}\ndevices: a * b\nexclude: [a * b > 8, {a: 1, b: 1}]\n");
  EXPECT_EQ(commands(), (Strings{R"(["./job", "1", "4", "--b", "4", "--eager"])",
                                 R"(["./job", "2", "2", "--b", "1", "--eager"])",
                                 R"(["./job", "2", "8", "--b", "4", "--eager"])",
                                 R"(["./job", "4", "4", "--b", "1", "--eager"])"}));
  EXPECT_TRUE(run("laptime sweep p.yaml -o out --dry-run")
                  .out.starts_with("4 points x 3 repeats = 12 runs; 2 points excluded\n"));
  EXPECT_EQ(run("ls").out, "job\np.yaml\n");
}

TEST_F(Sweeping, YamlsNoIsFalseUnlessItIsText) {
  plan("command: w\nmatrix:\n  --compile: [no, yes]\n");
  EXPECT_EQ(commands(), (Strings{R"(["w"])", R"(["w", "--compile"])"}));
  plan("command: w\nmatrix:\n  --compile: [no, yes]\nexclude:\n  - {--compile: no}\n");
  EXPECT_EQ(commands(), Strings{R"(["w", "--compile"])"});
  plan("command: w\nmatrix:\n  --mixed: [no, bf16]\n  --fa: ['on']\n");
  EXPECT_EQ(commands().at(0), R"(["w", "--mixed", "no", "--fa", "on"])");
  plan("command: w\nmatrix:\n  --compile: [Off, true, null]\n");
  EXPECT_EQ(commands(), (Strings{R"(["w"])", R"(["w", "--compile"])", R"(["w"])"}));
  plan("command: w\nmatrix:\n  --save: no\n  --mixed: [no]\n");
  EXPECT_EQ(commands(), Strings{R"(["w", "--save", "no", "--mixed", "no"])"});
  plan("command: w --fa {fa}\nmatrix:\n  --fa: [on, off]\n");
  EXPECT_EQ(commands(), (Strings{R"(["w", "--fa", "on"])", R"(["w", "--fa", "off"])"}));
  plan("command: w\nmatrix:\n  --fa: [on, off]\nexclude: [not fa]\n");
  EXPECT_EQ(commands(), Strings{R"(["w", "--fa"])"});
}

TEST_F(Sweeping, ASwitchKeepsItsSpellingAndIsNeverMixedWithItsText) {
  const std::string head = "command: ./job 5\nrepeats: 1\nbaseline: fa=yes\nmatrix:\n  --fa: ";
  plan(head + "['no', 'yes']\n");
  EXPECT_EQ(run("laptime sweep p.yaml -o text").status, 0);
  plan(head + "[no, yes]\n");
  EXPECT_TRUE(has(unwrapped(refusal("laptime sweep p.yaml -o text")),
                  "put the values of --fa in quotes to go on passing '--fa no'"));
  EXPECT_EQ(run("laptime sweep p.yaml -o switch").status, 0);
  EXPECT_EQ(run("ls -d switch/fa*").out, "switch/fa=no\nswitch/fa=yes\n");
  EXPECT_EQ(run("cat ran").out, "5 --fa no\n5 --fa yes\n5\n5 --fa\n");
}

TEST_F(Sweeping, AFaultInAPlanIsNamed) {
  EXPECT_TRUE(has(fault_of("command: x\nrepeat: 3\n"), "p.yaml: line 2: 'repeat' is not one of"));
  EXPECT_TRUE(has(fault_of("command: x {b}\nmatrix: {a: [1]}\n"), "{b} is not in the matrix"));
  EXPECT_TRUE(has(fault_of("command: x\nmatrix: {a: [1, 2]}\n"), "nothing uses {a}"));
  EXPECT_TRUE(has(fault_of("command: x > log\n"), "shell"));
  EXPECT_TRUE(has(fault_of("command: [sh, -c, 'x {a}']\nmatrix: {a: ['$(y)']}\n"),
                  "a shell would read a value of {a} as code"));
  EXPECT_TRUE(has(fault_of("command: x\nprices: {h100: cheap}\n"), "is not like h100=2.50"));
  EXPECT_TRUE(has(fault_of("command: x {a}\nmatrix: {a: [1, 2]}\nbaseline: a=3\n"),
                  "'a=3' is not one of the runs"));
}

TEST_F(Sweeping, RepeatsAreInterleavedAndAFailureEndsNothing) {
  plan("command: ./job {ms}\nmatrix: {ms: [20, 0, 10]}\nrepeats: 2\nwarmups: 1\n");
  const Value report = printed("laptime sweep p.yaml -o out --format json");
  EXPECT_EQ(unwrapped(read_bytes(path("ran"))), "20 20 0 10 10 10 0 20 ");
  EXPECT_EQ(column(at(report, "rows"), "status"), (Strings{"pass", "fail", "pass"}));
  EXPECT_EQ(column(at(report, "rows"), "speedup"), (Strings{"1", "", "2"}));
  EXPECT_TRUE(has(read_bytes(path("out/report.md")), "(report.svg)"));
  EXPECT_TRUE(has(read_bytes(path("out/report.svg")), "ms=10"));
  EXPECT_EQ(run("rm ran; laptime sweep p.yaml -o out >/dev/null; test -e ran || laptime sweep "
                "p.yaml -o out --retry >/dev/null; cat ran")
                .out,
            "0\n0\n");
}

TEST_F(Sweeping, ValuesReachTheCommandAndItsReproAsText) {
  write_program("show", R"(printf '[%s]' "$@" "$V" "$XLA_FLAGS" "$SHARED")");
  write("shared.env", "export SHARED='a b' XLA_FLAGS='--xla_a=1 --xla_b=2'\n");
  write("p.yaml", R"yaml(command: ./show {word} x{word}
env_file: shared.env
repeats: 1
matrix:
  args: {word: ["it's \"$(touch ran)\" {dir}"]}
  env: {V: ["`touch ran` /../ *"]}
  xla_flags: {xla_a: ["x y"]}
)yaml");
  ASSERT_EQ(run("laptime sweep p.yaml -o out").status, 0);
  const std::string expected =
      R"sh([it's "$(touch ran)" {dir}][xit's "$(touch ran)" {dir}][`touch ran` /../ *][--xla_b=2 --xla_a="x y"][a b])sh";
  EXPECT_EQ(run("cat out/*/1/output.log").out, expected);
  EXPECT_EQ(run("out/*/1/repro.sh again").out, expected);
  EXPECT_FALSE(std::filesystem::exists(path("ran")));
}

TEST_F(Sweeping, SurvivesBeingKilledAtAnyPoint) {
  write_program(
      "job",
      R"([ ! -e "$LAPTIME_RUN_DIR/run.json" ] && [ ! -e "finished/${LAPTIME_RUN_DIR#*/out/}" ] || touch repeated; echo "took $1")");
  plan("command: ./job {ms}\nmatrix: {ms: [10, 20, 30, 40]}\nrepeats: 5\n");
  const Outcome outcome = run(R"(for delay in $(seq 1 12 400); do
      laptime sweep p.yaml -o out >/dev/null 2>>err & sleep ${delay}e-3; kill -9 $! 2>/dev/null; wait $! && break
      for record in out/*/*/run.json; do record=${record#out/}; mkdir -p "finished/${record%/*}"; done
    done; grep error err; laptime sweep p.yaml -o out --format json)");
  const Value report = parse_json(outcome.out);
  EXPECT_EQ(column(at(report, "rows"), "runs"), Strings(4, "5"));
  EXPECT_EQ(column(at(report, "rows"), "step_ns"),
            (Strings{"10000000", "20000000", "30000000", "40000000"}));
  EXPECT_FALSE(std::filesystem::exists(path("repeated")));
}

TEST_F(Sweeping, ARunIsMadeAgainIfItsCommandWasCancelledAMomentBeforeTheSweep) {
  write_program("job", "[ -e begun ] && echo took 10 && exit; touch begun; eval \"$END\"");
  plan("command: ./job {ms}\nmatrix: {ms: [10]}\nrepeats: 1\n");
  for (const std::string how : {"END='kill $$'", "END='echo took 99' SLURM_ARRAY_TASK_ID=0"}) {
    const std::string sweep = how + " laptime sweep p.yaml -o out --format json";
    std::string cancelled = "rm -rf begun out; " + sweep;
    cancelled += " &\n" + awaiting("[ -e begun ]") + "sleep 0.2; kill $!; wait $!";
    EXPECT_EQ(run(cancelled).status, 130);
    EXPECT_EQ(column(at(printed(sweep), "rows"), "step_ns"), Strings{"10000000"});
  }
}

TEST_F(Sweeping, AFileThatCannotBeWrittenStopsItAndLosesNothing) {
  write_program("job", "echo $1 >> ran; echo \"took $1\"; [ $1 = 10 ] || seq 100000");
  plan("command: ./job {ms}\nmatrix: {ms: [10, 20]}\nrepeats: 1\n");
  EXPECT_TRUE(has(refusal("ulimit -f 200; laptime sweep p.yaml -o out"),
                  "output.log: cannot be written: File too large"));
  EXPECT_EQ(column(at(printed("laptime sweep p.yaml -o out --format json"), "rows"), "status"),
            Strings(2, "pass"));
  EXPECT_EQ(read_bytes(path("ran")), "10\n20\n20\n");
}

TEST_F(Sweeping, SurvivesAFullDisk) {
  if (run("mkdir disk; unshare -rm mount -t tmpfs none disk").status != 0) {
    GTEST_SKIP() << "a small file system cannot be mounted here";
  }
  plan("command: ./job {ms}\nmatrix: {ms: [10, 20]}\nrepeats: 2\n");
  write_program("fill", R"(mount -t tmpfs -o size=4k none disk
    for size in $(seq 4 4 200); do
      mount -o remount,size=${size}k disk; laptime sweep p.yaml -o disk/out --format json 2>err && break
      grep -q 'No space left' err || cat err; find disk -name run.json -exec cksum {} + >> seen
    done; find disk -name run.json -exec cksum {} + >> seen)");
  const Value report = printed("unshare -rm ./fill");
  EXPECT_EQ(column(at(report, "rows"), "runs"), Strings(2, "2"));
  EXPECT_EQ(run("sort -u seen | wc -l").out, "4\n");
}

TEST_F(Sweeping, GoesOnOnlyWithThePlanThatItBeganWith) {
  plan("command: ./job {ms}\nmatrix: {ms: [10]}\nrepeats: 1\n");
  static_cast<void>(run("laptime sweep p.yaml -o out"));
  plan("command: ./job {ms}\nmatrix: {ms: [10, 20]}\nrepeats: 1\n");
  EXPECT_EQ(run("laptime sweep p.yaml -o out >/dev/null; cat ran").out, "10\n20\n");
  plan("command: ./job {ms} --fast\nmatrix: {ms: [10, 20]}\nrepeats: 1\n");
  EXPECT_TRUE(
      has(refusal("laptime sweep p.yaml -o out"), "ms=10 was measured with another command"));
  EXPECT_TRUE(has(refusal("laptime sweep p.yaml -o ."), "is not empty, and is no sweep's"));
}

TEST_F(Sweeping, AServerIsStartedAwaitedAndStoppedForEachRun) {
  write_program("serve",
                "[ $1 != 0 ] || { echo out of memory; exit 1; }; echo $$ >> pids; echo $1 > state; "
                "echo listening; exec sleep 1000");
  plan(
      "command: [sh, -c, './job $(cat state)']\nmatrix: {ms: [10, 0, 20]}\nrepeats: 1\nserver: "
      "{command: './serve {ms}', ready_line: listening}\n");
  const Value report = printed("laptime sweep p.yaml -o out --format json");
  EXPECT_EQ(column(at(report, "rows"), "step_ns"), (Strings{"10000000", "", "20000000"}));
  EXPECT_EQ(text_of(at(row_at(report, 1), "status")), "oom");
  EXPECT_EQ(run("for pid in $(cat pids); do kill -0 $pid && echo alive; done").out, "");
}

TEST_F(Sweeping, TheExamplePlansAreSound) {
  for (const char* name : {"offline", "serving"}) {
    const Value report = printed("laptime sweep --dry-run --format json '" +
                                 source_path("examples/wan22/") + name + ".yaml'");
    EXPECT_EQ(column(at(report, "points"), "devices"),
              (Strings{"4", "4", "8", "8", "8", "8", "8", "8"}));
  }
}

TEST_F(Sweeping, AServersWarmUpIsNotMeasured) {
  write_program("serve",
                "mkfifo in out; echo listening; for ms in 12 12 10; do cat in; echo took $ms; echo "
                "took $ms; echo > out; done; exec sleep 1000");
  plan(
      "command: [sh, -c, 'echo > in; cat out']\nwarmups: 2\nrepeats: 1\nserver: {command: ./serve, "
      "ready_line: listening}\n");
  EXPECT_EQ(
      number_at(row_at(printed("laptime sweep p.yaml -o results --format json"), 0), "step_ns"),
      10e6);
}

TEST_F(Sweeping, ARepeatWithoutStepsIsNotedAndOneWithOtherSettingsIsApart) {
  write_program("job", "echo >> ran; [ $(wc -l < ran) = 2 ] || echo took 10");
  plan("command: ./job\nrepeats: 2\n");
  static_cast<void>(run("OMP_NUM_THREADS=1 laptime sweep p.yaml -o out"));
  plan("command: ./job\nrepeats: 3\n");
  const Value report = printed("OMP_NUM_THREADS=4 laptime sweep p.yaml -o out --format json");
  EXPECT_EQ(number_at(row_at(report, 0), "step_ns"), 10e6);
  EXPECT_TRUE(has(notes_on(report, "steps"), "left out 1 run"));
  EXPECT_EQ(column(at(report, "rows"), "setup"),
            (Strings{"OMP_NUM_THREADS=1", "OMP_NUM_THREADS=4"}));
}

TEST_F(Sweeping, NoChangeOfPlanRemovesARunThatPassed) {
  write_program("job", "echo >> ran; [ $(wc -l < ran) != 1 ] && echo took 10");
  write("a.env", "A=1\n");
  plan("command: ./job\nenv_file: a.env\n");
  EXPECT_EQ(run("laptime sweep p.yaml -o out && echo '# a remark' >> a.env && laptime sweep p.yaml "
                "-o out")
                .status,
            0);
  plan("command: ./job --new\nenv_file: a.env\nrepeats: 1\n");
  EXPECT_TRUE(has(refusal("laptime sweep p.yaml -o out"), "was measured with another command"));
}

TEST_F(Sweeping, ASecretInTheMatrixIsWrittenNowhere) {
  plan(
      "command: ./job 10 --api-key {k}\nmatrix: {k: [hunter2hunter2]}\nset: {api_key: "
      "hunter2hunter2}\nrepeats: 1\n");
  EXPECT_EQ(
      run("laptime sweep p.yaml -o out > said 2>&1 && find out >> said && grep -r hunter2 said out")
          .status,
      1);
}

TEST_F(Sweeping, CommonSlipsAreCaughtBeforeAnyRun) {
  EXPECT_TRUE(has(fault_of("command: x\nallow: modle\n"), "'modle' is not model"));
  EXPECT_TRUE(has(fault_of("command: x\nenv: {PATH: '/opt:$PATH'}\n"), "set it in an env_file"));
  EXPECT_TRUE(has(fault_of("command: |\n  cd a\n  make\n"), "is several commands"));
  EXPECT_TRUE(has(fault_of("command: x\nmatrix:\n  env:\n    A: 1, 2\n"),
                  "write several values as [a, b]"));
  plan(
      "command: |\n  x --fast {more}\n  --cache-backend {cache}\nmatrix: {cache: [null], more: "
      "[null]}\n");
  EXPECT_EQ(commands(), Strings{R"(["x", "--fast"])"});
}

}  // namespace
}  // namespace laptime::test
