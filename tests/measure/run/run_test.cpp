// `laptime run`, its records, and the commands that read them.
#include <csignal>

#include "laptime/ingest/records.h"
#include "laptime/measure/run/gpu_usage.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

class Record : public CommandTest {
 protected:
  [[nodiscard]] std::string outcome_of(const std::string& arguments) const {
    static_cast<void>(run("rm -rf r; laptime run -o r " + arguments));
    return read_record(path("r")).outcome();
  }

  /// Three repeats, each with one of the step times.
  void record_steps(const std::string& folder, const std::string& times,
                    const std::string& options = "") const {
    write_program("steps",
                  "set -- $1; shift $((${LAPTIME_RUN_DIR##*/} - 1)); for i in 1 2 3 4; do echo "
                  "\"took $1 ms\"; done");
    ASSERT_EQ(run("laptime run --repeats 3 -o " + folder + " " + options +
                  " --pattern 'took (?P<ms>[0-9.]+)' -- ./steps '" + times + "'")
                  .status,
              0);
  }

  /// Two GPUs, of which the second is throttled. The file `tenant` puts a process on the first.
  void fake_gpus() const {
    write_program("bin/nvidia-smi", R"(case $1 in
      *apps*) echo 'gpu_uuid, pid, process_name'; if [ -e tenant ]; then echo 'GPU-a, 4000000, miner'; fi;;
      *) echo 'index, name, uuid, power.draw [W], memory.used [MiB], utilization.gpu [%], clocks_event_reasons.active'
         echo '0, NVIDIA H100, GPU-a, 300 W, 0 MiB, 90 %, 0x0'; echo '1, NVIDIA H100, GPU-b, 700 W, 0 MiB, 90 %, 0x4'; touch sampled;; esac)");
  }

  static constexpr const char* kWithGpus =
      "export PATH=$PWD/bin:$PATH LAPTIME_LOCK_DIR=$PWD; unset CUDA_VISIBLE_DEVICES\n";
};

TEST_F(Record, SaysHowTheCommandEnded) {
  EXPECT_EQ(outcome_of("-- true"), "pass");
  EXPECT_EQ(outcome_of("-- sh -c 'echo broke; exit 3'"), "fail (exit status 3: broke)");
  EXPECT_EQ(outcome_of("-- sh -c 'echo CUDA out of memory; echo bye; exit 1'"),
            "oom (CUDA out of memory)");
  EXPECT_EQ(outcome_of("-- echo recovered from out of memory"), "pass");
  EXPECT_EQ(outcome_of("--timeout 100ms -- sleep 100"), "timeout (stopped after 100 ms)");
  EXPECT_EQ(outcome_of("-- no-such-program"),
            "blocked (no-such-program: No such file or directory)");
  EXPECT_EQ(run("laptime run -o a -- true").status, 0);
  EXPECT_EQ(run("laptime run -o b -- false").status, 1);
  EXPECT_TRUE(has(refusal("laptime run -o a -- true"), "a: is not empty"));
  EXPECT_TRUE(has(refusal("laptime diff a b"), "b: did not pass"));
}

TEST_F(Record, WordsReachTheCommandAndItsReproAsText) {
  write_program("show", R"(printf '[%s]' "$@" "$V" "$NCCL_X")");
  const std::string expected =
      "[a b][it's][\"][$(touch ran)][`touch ran`][][--help][[x,y]][$HOME; *][a\nb]";
  static_cast<void>(run(R"sh(NCCL_X='a
b' laptime run -o 'my $(run)' --env 'V=$HOME; *' -- ./show 'a b' "it's" '"' '$(touch ran)' '`touch ran`' '' --help '[x,y]')sh"));
  EXPECT_EQ(read_bytes(path("my $(run)/output.log")), expected);
  EXPECT_EQ(run("folder=$PWD; cd / && \"$folder\"/my*/repro.sh \"$folder/again\"").out, expected);
  EXPECT_FALSE(std::filesystem::exists(path("ran")));
}

TEST_F(Record, SaysWhyItTakesWallTimeBesideSeveralLogs) {
  write_program("two", R"(for log in train eval; do
    printf 'completed step: %s, seconds: 2\n' 1 2 3 >"$LAPTIME_RUN_DIR/$log.log"; done)");
  for (const char* words : {"run -o r -- ./two", "steps r", "diff r r"}) {
    EXPECT_TRUE(has(run(std::string("laptime ") + words).err, "name one: eval.log and train.log"))
        << words;
  }
  EXPECT_TRUE(has(refusal("laptime steps r --pattern 'seconds: (.*)'"), "of several runs"));
  EXPECT_TRUE(has(run("laptime steps r/train.log").out, "2.000 s per step"));
}

TEST_F(Record, HoldsNoSecret) {
  EXPECT_EQ(run("HF_TOKEN=hunter2hunter2 VLLM_API_KEY=swordfish9 laptime run -o r -- sh -c 'echo "
                "$HF_TOKEN $VLLM_API_KEY $2' sh --api-key opensesame")
                .status,
            0);
  EXPECT_EQ(run("grep -r 'hunter2\\|swordfish\\|opensesame' r").out, "");
  EXPECT_EQ(read_bytes(path("r/output.log")), "<redacted> <redacted> <redacted>\n");
}

TEST_F(Record, NothingOutlivesARunOrAKilledLaptime) {
  write_program("spawn", "setsid sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 1000' &\n" +
                             awaiting("[ -s pid ]") + "sleep $1");
  EXPECT_EQ(run("laptime run -o a -- ./spawn 1000 &\n" + awaiting("[ -s pid ]") + "kill -9 $!\n" +
                awaiting("! kill -0 $(cat pid)"))
                .status,
            0);
  EXPECT_TRUE(has(refusal("laptime steps a"), "the run has not finished"));
  EXPECT_EQ(run("laptime run -o b -- sh -c 'setsid sleep 1000 & echo $! > pid'; kill -0 $(cat pid)")
                .status,
            1);
}

TEST_F(Record, TheCommandDiesEvenIfLaptimeAndTheSupervisorAreBothKilled) {
  write_program("wait", "echo $PPID > supervisor; echo $$ > pid; exec sleep 1000");
  // laptime is stopped first, so that neither of the two can act on the other's death.
  EXPECT_EQ(run("laptime run -o r -- ./wait &\n" + awaiting("[ -s pid ]") +
                "kill -STOP $!; kill -9 $(cat supervisor) $!\n" +
                awaiting("! grep -qs '^State:.[^Z]' /proc/$(cat pid)/status"))
                .status,
            0);
}

TEST_F(Record, TheCommandIsFoundAndStartedAsByAShell) {
  // It is only on the command's own PATH, and it has no "#!" line.
  write("tools/plain", "cat; echo begun; kill -PIPE $$; echo survived\n");
  static_cast<void>(run(
      "chmod +x tools/plain; echo input | laptime run -o r --env PATH=$PWD/tools:$PATH -- plain"));
  EXPECT_EQ(read_bytes(path("r/output.log")), "begun\n");
  EXPECT_EQ(read_record(path("r")).exit_status, 128 + SIGPIPE);
}

// A library that links OpenMP would pin laptime to one core, and the command would inherit that.
TEST_F(Record, OpenMpVariablesDoNotPinTheCommand) {
  const std::string show = "grep Cpus_allowed_list /proc/self/status";
  static_cast<void>(run("OMP_PROC_BIND=true laptime run -o r -- " + show));
  EXPECT_EQ(read_bytes(path("r/output.log")), run(show).out);
}

TEST_F(Record, PythonIsAskedOnceForBothItsVersionsAndItsPackages) {
  write_program("bin/python3", R"([ "$1" = -c ] || exit 0; echo >> asked
    printf 'version\tpython\t3.11.2\nversion\tFlash_Attn\t2.7\nversion\trequests\t2.0\n')");
  EXPECT_EQ(run("PATH=$PWD/bin:$PATH laptime run -o r --repeats 2 -- python3 train.py").status, 0);
  EXPECT_EQ(read_bytes(path("asked")), "\n");
  const Variables versions = read_record(path("r/2")).environment.versions;
  EXPECT_EQ(value_in(versions, "python"), "3.11.2");
  EXPECT_EQ(value_in(versions, "flash-attn"), "2.7");
  EXPECT_FALSE(versions.contains("requests"));
}

TEST_F(Record, AnInterruptedRunKeepsItsRecord) {
  EXPECT_EQ(run("laptime run -o r -- sh -c 'touch begun; sleep 1000' &\n" +
                awaiting("[ -e begun ]") + "kill $!; wait $!")
                .status,
            130);
  EXPECT_EQ(read_record(path("r")).outcome(), "fail (interrupted)");
}

TEST_F(Record, DiffJudgesRepeatsByTheNoiseBetweenProcesses) {
  record_steps("a", "100 130 70");
  record_steps("b", "110 140 80");
  record_steps("c", "199 200 201", "--env NCCL_ALGO=Tree");
  EXPECT_EQ(text_of(at(printed("laptime diff a/1 b/1 --format json"), "verdict")), "slower");
  const Value noisy = printed("laptime diff a b --format json");
  EXPECT_EQ(text_of(at(noisy, "verdict")), "unsure");
  EXPECT_EQ(number_at(noisy, "delta_ns"), 10e6);
  EXPECT_EQ(text_of(at(noisy, {"interval", "between"})), "processes");
  EXPECT_NEAR(number_at(at(noisy, "interval"), "high_ns"),
              10e6 + 2.776445 * 30e6 * std::sqrt(2.0 / 3), 1e3);
  const Value clear = printed("laptime diff a c --format json");
  EXPECT_EQ(text_of(at(clear, "verdict")), "slower");
  EXPECT_EQ(notes_on(clear, "NCCL_ALGO"), "info: NCCL_ALGO differs: unset and Tree");
  EXPECT_EQ(column(at(printed("laptime compare a c --format json"), "rows"), "speedup"),
            (Strings{"1", "0.5"}));
  EXPECT_TRUE(run("laptime steps c").out.starts_with("200 ms per step"));
}

TEST_F(Record, ItsTracesServeEveryCommand) {
  write("a.gz", read_bytes(source_path("examples/dit-bf16.json.gz")));
  write("b.gz", read_bytes(source_path("examples/dit-fp32-ffn.json.gz")));
  static_cast<void>(run(
      R"(for s in a b; do laptime run -o $s --repeats 2 -- sh -c 'mkdir "$LAPTIME_OUTPUT_DIR"; cp $0.gz "$LAPTIME_OUTPUT_DIR"' $s; done)"));
  const Value diff = printed("laptime diff a b --format json");
  EXPECT_EQ(column(at(diff, "causes"), "cause").at(0), "precision");
  EXPECT_EQ(number_at(at(diff, "a"), "step_ns"), 9458206);
  EXPECT_EQ(items_of(at(diff, "warnings")).size(), 0);
  EXPECT_EQ(column(at(printed("laptime diff a.gz b/1 --format json"), "causes"), "cause").at(0),
            "precision");
  EXPECT_TRUE(run("laptime analyze a").out.starts_with("9.46 ms per step"));
  EXPECT_EQ(run("laptime export a/1 -o merged.json && laptime analyze a/1 --save a.laptime && "
                "laptime env a/1")
                .status,
            0);
  EXPECT_TRUE(has(notes_on(printed("laptime compare a b --format json"), "precision"), "blocking"));
}

TEST_F(Record, TwoMeasurementsNeverShareAGpu) {
  fake_gpus();
  write_program("hold",
                "mkdir gpu$CUDA_VISIBLE_DEVICES || exit 1; echo $CUDA_VISIBLE_DEVICES >> used\n" +
                    awaiting("[ -e go ]") + "rmdir gpu$CUDA_VISIBLE_DEVICES");
  const Outcome outcome = run(
      kWithGpus +
      std::string("for r in a b c; do laptime run -o $r --devices 1 -- ./hold 2>>err & done\n") +
      awaiting("grep -qs 0 used && grep -qs 1 used && grep -q waiting err") +
      "wc -l < used; touch go; wait; wc -l < used");
  EXPECT_EQ(outcome.out.substr(0, 2), "2\n");
  EXPECT_TRUE(outcome.out.ends_with("3\n"));
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(read_record(path(name)).outcome(), "pass");
}

TEST_F(Record, NotesThrottlingTenantsAndTooFewGpus) {
  fake_gpus();
  write_program("work", "rm -f sampled\n" + awaiting("[ -e sampled ]"));
  static_cast<void>(run(
      kWithGpus + std::string("laptime run -o a --devices 2 -- ./work; touch tenant; laptime run "
                              "-o b --devices 2 -- ./work; laptime run -o c --devices 3 -- true")));
  EXPECT_EQ(read_record(path("a")).gpu.throttling, Strings{"power cap"});
  EXPECT_EQ(read_record(path("c")).outcome(), "blocked (needs 3 GPUs, and 2 can be seen)");
  EXPECT_EQ(notes_on(printed("laptime diff a b --format json"), "tenant"),
            "warning: B shared a GPU: miner (process 4000000) was on GPU 0");
}

TEST(GpuUsage, EnergyIsTheAreaUnderPowerUnlessThereIsAGap) {
  const auto sample = [](Nanos time, double watts) {
    return GpuSample{time, {.power_w = watts, .utilization = 1}};
  };
  std::vector samples{sample(1s, 100), sample(2s, 300), sample(3s, 300)};
  EXPECT_EQ(gpu_usage(samples, 4s, true).energy_j, 100 + 200 + 300 + 300);
  EXPECT_EQ(gpu_usage(samples, 4s, true).throttled, std::nullopt);
  samples.push_back(sample(7s, 300));
  EXPECT_EQ(gpu_usage(samples, 7s, true).energy_j, std::nullopt);
}

TEST_F(Record, Version1OpensWholeAndALaterOneIsRefused) {
  const std::string folder = source_path("tests/data/sweep-v1");
  RunRecord record = read_record(folder + "/batch=8/1");
  record.path = path("");
  write_record(record);
  const Value before = parse_json(read_bytes(folder + "/batch=8/1/run.json"));
  const Value after = stored("run.json");
  for (const auto& [key, value] : members_of(before)) {
    if (key != "laptime_version" && key != "gpu") {
      EXPECT_EQ(text_of(at(after, key)), text_of(value)) << key;
    }
  }
  for (const auto& [key, value] : members_of(at(before, "gpu"))) {
    EXPECT_EQ(text_of(at(at(after, "gpu"), key)), text_of(value)) << key;
  }
  const Value report = printed("laptime compare '" + folder + "' --format json");
  EXPECT_EQ(column(at(report, "rows"), "step_ns"), (Strings{"80000000", "160000000"}));
  EXPECT_EQ(column(at(report, "rows"), "speedup"), (Strings{"1", "0.5"}));
  EXPECT_EQ(column(at(report, "rows"), "price"), (Strings{"2.5", "2.5"}));
  write("later/run.json", R"({"laptime_run_record": 2})");
  EXPECT_TRUE(
      has(refusal("laptime steps later"), "is of version 2, and this laptime reads up to 1"));
}

}  // namespace
}  // namespace laptime::test
