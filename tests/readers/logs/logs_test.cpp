// Each kind of log, as its trainer prints it and as launchers and consoles pass it on.
#include "support/logged.h"

namespace laptime::test {
namespace {

constexpr const char* kWanLog = R"(***** Running training *****
  Instantaneous batch size per device = 0.25
  Total train batch size (w. parallel & distributed) = 1
Calculated TFLOPs per pass: 4893.2719
completed step: 0, seconds: 142.395, TFLOP/s/device: 34.364, loss: 0.144
To see full metrics 'tensorboard --logdir=gs://bucket/run'
completed step: 1, seconds: 137.207, TFLOP/s/device: 35.664, loss: 0.144
completed step: 2, seconds: 36.014, TFLOP/s/device: 135.871, loss: 0.210
completed step: 3, seconds: 36.016, TFLOP/s/device: 135.864, loss: 0.120
)";

TEST(Logs, WansDocumentedRunHasTwoWarmUpSteps) {
  const Json run = steps_in(kWanLog, "--device 'TPU v5p'");
  EXPECT_EQ(run["steps"]["warmup"], 2);
  EXPECT_EQ(run["steps"]["step_ns"], 36'015'000'000);
  EXPECT_EQ(run["steps"]["durations_ns"][0], 142'395'000'000);
  EXPECT_NEAR(run["tflops"], 135.87, 0.005);
  EXPECT_NEAR(run["mfu"], 135.8675 / 459, 1e-5);
  EXPECT_EQ(run["compile_ns"], (142'395 + 137'207 - 2 * 36'015) * 1'000'000LL);
  EXPECT_EQ(run["devices"], 4);
  EXPECT_TRUE(has(run["summary"][0], "36.015 s per step: 135.87 TFLOP/s"));
  EXPECT_EQ(codes_in(run), Strings{});
}

TEST(Logs, PrefixesColoursAndNoiseChangeNothing) {
  const Json plain = steps_in(kWanLog)["steps"];
  for (const char* edit :
       {R"(sed 's/^/[rank0]:/')", R"(sed 's/^/I0317 10:00:13.658792 125344 train.py:181] /')",
        R"(sed 's/^/[2026-01-01 10:00:00] /')", R"(sed 's/: \([0-9.]*\)/: \x1b[1;32m\1\x1b[0m/g')",
        R"(sed 's/: \([0-9.]*\)/: \\u001b[32m\1\\u001b[0m/g')", R"(sed 's/$/\r/')",
        R"(tr '\n' '\r')", R"(sed 's/^/ 10%|#  | 1\/10\r/')", R"(sed 's/.*/{"textPayload": "&"}/')",
        R"(sed 's/^/\xff\x00 /')", R"(sed 's/ /\xc2\xa0/g')", "cat -n", "grep -n . | sed 's/:/: /'",
        "tac", "head -c -1", "gzip", R"(tr -d '\n')"}) {
    EXPECT_EQ(steps_in(filtered(kWanLog, edit))["steps"], plain) << edit;
  }
}

TEST(Logs, RanksAreKeptApartAndRepeatsCountOnce) {
  const std::string second = filtered(kWanLog, "sed 's/36.01[46]/38.015/; s/^/[rank1]:/'");
  const Json ranks = steps_in(second + filtered(kWanLog, "sed 's/^/0: /'"));
  EXPECT_EQ(ranks["steps"]["by_rank"][1]["step_ns"], 38'015'000'000);
  EXPECT_EQ(ranks["steps"]["step_ns"], 37'015'000'000);
  EXPECT_EQ(steps_in(second + kWanLog, "--rank 1")["steps"]["step_ns"], 38'015'000'000);
  const Json repeated = steps_in(filtered(kWanLog, "sed 'p;p'"));
  EXPECT_EQ(repeated["steps"], steps_in(kWanLog)["steps"]);
  EXPECT_EQ(codes_in(repeated), Strings{"repeated-steps"});
}

TEST(Logs, ARestartWarmsUpAgain) {
  const Json run = steps_in(std::string(kWanLog) + kWanLog);
  EXPECT_EQ(run["steps"]["warmup"], 4);
  EXPECT_EQ(run["steps"]["step_ns"], 36'015'000'000);
  EXPECT_EQ(codes_in(run), Strings{"restarted"});
}

TEST(Logs, TwoRunsInOneLogAreNotAveraged) {
  const Json run = steps_in(
      kWanLog + filtered(kWanLog, "sed 's/seconds: 36/seconds: 72/; s/seconds: 1/seconds: 3/'"));
  EXPECT_EQ(run["steps"]["step_ns"], 72'015'000'000);
  EXPECT_EQ(run["steps"]["uses"][3], "earlier-run");
  EXPECT_EQ(codes_in(run), (Strings{"restarted", "several-runs"}));
}

TEST(Logs, ARunThatResumesWhereItStoppedHasRestartedToo) {
  const Json run = steps_in(kWanLog + filtered(kWanLog, "sed 's/step: /step: 1/'"));
  EXPECT_EQ(run["steps"]["step_ns"], 36'015'000'000);
  EXPECT_EQ(codes_in(run), Strings{"restarted"});
  const std::string back =
      "completed step: 2, seconds: 140, loss: 1\ncompleted step: 3, seconds: 36.015, loss: 1\n";
  EXPECT_EQ(steps_in(kWanLog + back)["steps"]["warmup"], 3);
}

TEST(Logs, HostsWhoseLinesComeInBlocksAreOneRun) {
  const std::string lines = filtered(kWanLog, "grep completed");
  EXPECT_EQ(steps_in(lines + lines + lines)["compile_ns"], steps_in(lines)["compile_ns"]);
  EXPECT_EQ(steps_in(filtered(
                lines, "sed '3a completed step: 0, seconds: 99, loss: 1'"))["steps"]["warmup"],
            2);
  std::string named;
  for (const char* prefix :
       {R"([pod\/a\/jax] )", R"([pod\/b\/jax] )", "0: [rank0]:", "1: [rank0]:"}) {
    named += filtered(lines, std::string("sed 's/^/") + prefix + "/'");
  }
  EXPECT_EQ(steps_in(named)["steps"]["by_rank"].size(), 4);
}

TEST(Logs, OneMayBeginWithOrBeWrappedInJson) {
  const Scratch scratch;
  scratch.write("settings.log", "{'lr': 1}\n" + std::string(kWanLog));
  scratch.write("export.json",
                "[\n" + filtered(kWanLog, R"(sed 's/.*/{"textPayload": "&"},/')") + "{}]");
  EXPECT_EQ(scratch_json(scratch, "laptime diff settings.log export.json")["delta_ns"], 0);
  EXPECT_EQ(scratch_json(scratch, "laptime steps export.json")["steps"]["warmup"], 2);
}

TEST(Logs, TracesBesideThemComeFirstInADiffEvenInAnArchive) {
  const Scratch scratch;
  scratch.write("train.log", kWanLog);
  const std::string trace = shell_path(source_path("examples/dit-bf16.json.gz"));
  ASSERT_EQ(scratch.run("cp " + trace + " t.gz && tar cf traces.tar t.gz && rm t.gz").status, 0);
  EXPECT_EQ(scratch_json(scratch, "laptime diff . " + trace)["delta_ns"], 0);
  EXPECT_EQ(scratch_json(scratch, "laptime diff . train.log --logs")["delta_ns"], 0);
}

TEST(Logs, ALineThatIsCutOrGarbledGivesNoStep) {
  const Json cut = steps_in(kWanLog + std::string("completed step: 4, seconds: 3"));
  EXPECT_EQ(cut["steps"]["step_ns"], 36'015'000'000);
  EXPECT_EQ(codes_in(cut), Strings{"truncated"});
  for (const char* time :
       {"3[rank1] hello", "nan, loss: 1", "-1, loss: 1", "1e30, loss: 1", "36,016, loss: 1"}) {
    const Json run = steps_in(kWanLog + std::string("completed step: 4, seconds: ") + time + "\n");
    EXPECT_EQ(codes_in(run), Strings{"damaged-lines"}) << time;
  }
}

TEST(Logs, MaxTextIsReadByKey) {
  const Json run = steps_in(
      "completed step: 0, seconds: 2.000, total_weights: 5, loss: 9.000\n"
      "completed step: 1, seconds: 2.000, TFLOP/s/device: 50.000, Tokens/s/device: 4096.000, "
      "total_weights: 5, lm_loss: 7.000, loss: nan\n");
  EXPECT_EQ(run["format"], "maxtext");
  EXPECT_EQ(run["tokens_per_sec"], 4096);
  EXPECT_EQ(run["rows"][0]["tflops"], nullptr);
  EXPECT_EQ(run["rows"][0]["loss"], 9);
  EXPECT_EQ(codes_in(run), Strings{"loss-not-finite"});
}

TEST(Logs, MaxDiffusionsGenerationsAreSteps) {
  const Json run =
      steps_in("compile_time: 120.5\ngeneration_time: 30.25\ngeneration_time_with_profiler: 50\n");
  EXPECT_EQ(run["steps"]["durations_ns"], Json::array({30'250'000'000}));
  EXPECT_EQ(run["stated_compile_ns"], 120'500'000'000);
}

TEST(Logs, MegatronsTimesAreMeansOverItsInterval) {
  std::string log = "using world size: 8, data-parallel size: 8\n";
  for (const auto& [number, time] : {std::pair("      10", "900.0"),
                                     {"      20", "100.0"},
                                     {"      30", "100.0"},
                                     {"      35", "130.0"}}) {
    log += std::string("[default7]: [2026-01-01 10:00:00.000000] iteration ") + number +
           "/      35 | consumed samples:          320 | elapsed time per iteration (ms): " + time +
           " | throughput per GPU (TFLOP/s/GPU): 400.0 | learning rate: 1.000000E-04 | global "
           "batch size:    32 | lm loss: 7.5E+00 | loss scale: 1.0 |\n";
  }
  const Json run = steps_in(log);
  EXPECT_EQ(run["steps"]["step_ns"], 106'000'000);
  EXPECT_EQ(run["compile_ns"], 10LL * (900 - 106) * 1'000'000);
  EXPECT_EQ(run["rows"][3]["covers"], 5);
  EXPECT_EQ(run["rows"][0]["loss"], 7.5);
  EXPECT_EQ(run["rows"][0]["rank"], 7);
  EXPECT_EQ(run["global_batch"], 32);
  EXPECT_EQ(run["devices"], 8);
}

std::string titan_line(const std::string& time, const std::string& step, const std::string& rate) {
  return "[rank0]:[titan] 2026-01-31 " + time + " - root - INFO - \x1b[31m" + step +
         "  \x1b[32mloss:  8.12500  grad_norm:  1.0000  memory: 30.50GiB(32.62%)  \x1b[34mtps: " +
         rate + "  tflops: 1,000.50  mfu: 41.00%\x1b[39m\n";
}

std::string titan_log() {
  return titan_line("23:59:00,000", "step:  1", "400") +
         titan_line("23:59:18,000", "step: 10", "4,000") +
         titan_line("23:59:38,000", "step: 20", "4,000") +
         titan_line("23:59:39,000", "validate step: 20", "9,999") +
         titan_line("23:59:59,900", "step: 30", "4,000");
}

TEST(Logs, TorchtitansTimesComeFromItsTimestamps) {
  const Json run = steps_in(titan_log());
  // The first, and the one after validation, take 8,000 tokens over their rates.
  EXPECT_EQ(run["steps"]["durations_ns"],
            Json::array({20'000'000'000, 2'000'000'000, 2'000'000'000, 2'000'000'000}));
  EXPECT_EQ(run["steps"]["warmup"], 1);
  EXPECT_NEAR(run["tflops"], 1000.5, 1e-9);
  EXPECT_NEAR(run["mfu"], 0.41, 1e-9);
  EXPECT_EQ(run["peak_memory_bytes"], 61LL << 29);
  const std::string requeued =
      filtered(titan_line("09:00:00,000", "step: 40", "4,000"), "sed s/01-31/02-01/");
  EXPECT_EQ(steps_in(titan_log() + requeued)["steps"]["step_ns"], 2'000'000'000);
}

TEST(Logs, WithoutTimestampsOnlyRatesAreGiven) {
  const Scratch scratch;
  scratch.write("a", filtered(titan_log(), "sed 's/.*INFO - //; s/41.00%/N\\/A/'"));
  const Json run = scratch_json(scratch, "laptime steps a");
  EXPECT_EQ(run["steps"]["step_ns"], nullptr);
  EXPECT_EQ(run["mfu"], nullptr);
  EXPECT_EQ(run["tokens_per_sec"], 4000);
  EXPECT_EQ(codes_in(run), Strings{"no-step-time"});
  const Json change = scratch_json(scratch, "sed s/4,000/2,000/ a | laptime diff a -");
  EXPECT_EQ(change["verdict"], "slower");
  EXPECT_EQ(change["ratio"], 2);
  EXPECT_EQ(change["delta_ns"], nullptr);
}

std::string omni_request(const std::string& diffuse, const std::string& total) {
  const auto took = [](const std::string& method, const std::string& time) {
    return "[Stage-0] INFO 01-08 20:59:35 [profiler.py:30] [DiffusionPipelineProfiler] "
           "Wan22Pipeline." +
           method + " took " + time + "s\n";
  };
  const std::string encode = took("text_encoder.forward", "0.100000");
  // Two ranks each encode two prompts, and the first finishes before the second has decoded.
  return encode + encode + encode + encode + took("diffuse", diffuse) + took("diffuse", diffuse) +
         took("vae.decode", "1.000000") + took("forward", "9") + took("vae.decode", "3.000000") +
         took("forward", "9") +
         "INFO Peak GPU memory (this request): 40.00 GB reserved, 30.00 GB allocated\n"
         "INFO DiffusionEngine.step breakdown: preprocess=0.10 ms, add_req_and_wait=5.00 ms, "
         "postprocess=1.00 ms, total=" +
         total + " ms\n";
}

TEST(Logs, OmnisRequestsAreStepsWithStages) {
  const Scratch scratch;
  const std::string start = omni_request("0.5", "3000.00");
  scratch.write("a", start + omni_request("10", "12500.00") + omni_request("10", "12500.00"));
  scratch.write("b", start + omni_request("15", "17600.00") + omni_request("15", "17600.00"));
  const Json run = scratch_json(scratch, "laptime steps a");
  EXPECT_EQ(run["steps"]["uses"], Json::array({"warm-up", "steady", "steady"}));
  EXPECT_EQ(run["steps"]["step_ns"], 12'500'000'000);
  EXPECT_EQ(run["stages"], Json::parse(R"([{"name": "diffuse", "ns": 10000000000},
    {"name": "vae.decode", "ns": 2000000000}, {"name": "text_encoder.forward", "ns": 200000000}])"));
  EXPECT_EQ(run["peak_memory_bytes"], 40LL << 30);
  EXPECT_EQ(scratch_json(scratch, "laptime steps a --stage diffuse")["steps"]["step_ns"],
            10'000'000'000);
  const Json change = scratch_json(scratch, "laptime diff a b");
  EXPECT_EQ(change["lines"][0]["delta_ns"], 5'000'000'000);
  EXPECT_EQ(change["lines"][1]["delta_ns"], 100'000'000);
  EXPECT_EQ(change["causes"][0]["where"]["place"], "diffuse");
  EXPECT_EQ(steps_in(start + omni_request("10", "12500.00") +
                     "| e2e_wall_time_ms | 13,000.500 |\n")["steps"]["step_ns"],
            13'000'500'000);
}

TEST(Logs, APatternReadsAnyOther) {
  const std::string log = "it 5 took 1,250.5 ms\nnoise\nit 6 took 1,249.5 ms\nit 7 took 0,125 ms\n";
  const Json run = steps_in(log, R"(--pattern 'it (?<step>\d+) took (?P<ms>\S+)')");
  EXPECT_EQ(run["steps"]["step_ns"], 1'250'000'000);
  EXPECT_EQ(run["rows"][1]["step"], 6);
  EXPECT_EQ(codes_in(run), Strings{"damaged-lines"});
  EXPECT_EQ(steps_in("t=2.5\n", "--pattern 't=(.*)' --tflops-per-step 10")["tflops"], 4);
  EXPECT_EQ(steps_in("4.0it/s\n", "--pattern '(?P<rate>[0-9.]+)it'")["steps"]["step_ns"],
            250'000'000);
}

TEST(Logs, WhatCannotBeReadIsSaid) {
  const Scratch scratch;
  scratch.write("wan.log", kWanLog);
  scratch.write("notes", "hello\n");
  scratch.write("new.jsonl", R"({"format": "laptime-steps", "version": 3})");
  for (const auto& [command, said] : std::vector<std::pair<std::string, std::string>>{
           {"steps notes", "for another log, use --pattern"},
           {"steps notes --pattern 'x(.)'", "no line that gives a step"},
           {"steps notes --pattern '('", "is no regular expression"},
           {"steps notes --pattern '(a)(b)'", "needs one group for the time"},
           {"steps notes --pattern '(?P<time>a)'", "has a group 'time'"},
           {"steps new.jsonl", "of another version"},
           {"steps wan.log --device X9", "no bf16 peak is known for the device 'X9'"},
           {"steps wan.log --stage x", "has no stage 'x'"},
           {"steps wan.log --rank 3", "has no rank 3"},
           {"steps wan.log --tflops-per-step nan", "not a number above 0"},
           {"steps wan.log notes", "reads one run"},
           {"steps 'w*' -o wan.log", "so it is not written over"},
           {"steps gs://bucket/log", "is a URL"},
           {"analyze wan.log", "see `laptime steps`"}}) {
    const Outcome outcome = scratch.run("laptime " + command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_TRUE(has(outcome.err, said));
  }
}

TEST(Logs, AFoldersFilesAreRanksOnlyByName) {
  const Scratch scratch;
  scratch.write("a.log", kWanLog);
  ASSERT_EQ(
      scratch
          .run("mkdir ranks runs; echo '{}' >ranks/config.json; cp a.log ranks/rank0.log; cp a.log "
               "ranks/rank1.log; cp a.log runs/x.log; cp a.log runs/y.log; tar czf r.tgz ranks")
          .status,
      0);
  for (const std::string path : {"ranks", "r.tgz"}) {
    EXPECT_EQ(scratch_json(scratch, "laptime steps " + path)["steps"]["by_rank"].size(), 2);
  }
  EXPECT_TRUE(has(scratch.run("laptime steps runs").err, "holds 2 logged runs"));
  EXPECT_EQ(scratch_json(scratch, "laptime compare runs")["rows"][1]["name"], "y.log");
  ASSERT_EQ(scratch
                .run("for r in 0 1; do cp a.log ranks/fp8_rank$r.log; mkdir -p t/$r; cp a.log "
                     "t/$r/stdout.log; done")
                .status,
            0);
  EXPECT_EQ(scratch_json(scratch, "laptime compare ranks")["rows"][0]["name"], "fp8_rank*.log");
  EXPECT_EQ(scratch_json(scratch, "laptime steps t")["steps"]["by_rank"].size(), 2);
}

TEST(Logs, Version1OfOurOwnStillOpens) {
  const Json run = steps_in(read_bytes(source_path("tests/data/steps-v1.jsonl")));
  EXPECT_EQ(run["steps"]["uses"], Json::array({"warm-up", "steady", "profiled", "steady"}));
  EXPECT_EQ(run["steps"]["step_ns"], 20'000'000);
  EXPECT_NEAR(run["mfu"], 500 / 989.4, 1e-6);
  EXPECT_EQ(run["between_ns"], 1'000'000);
  EXPECT_EQ(run["stages"][1], Json::parse(R"({"name": "forward/attention", "ns": 2000000})"));
  EXPECT_EQ(run["peak_memory_bytes"], 4096);
  EXPECT_EQ(codes_in(run), Strings{"loss-not-finite"});
}

TEST(Logs, Version2OfOurOwnStillOpens) {
  const Json run = steps_in(read_bytes(source_path("tests/data/steps-v2.jsonl")));
  EXPECT_EQ(run["steps"]["uses"], Json::array({"warm-up", "warm-up", "steady", "steady", "steady",
                                               "profiled", "after-trace"}));
  EXPECT_EQ(run["steps"]["kinds"][3], "step with another input size");
  EXPECT_EQ(run["steps"]["step_ns"], 20'000'000);
  EXPECT_EQ(run["peak_memory_bytes"], 4096);
}

TEST(Logs, TimeBetweenStepsCountsInADiffWhereItChanged) {
  const Scratch scratch;
  scratch.write("a", read_bytes(source_path("tests/data/steps-v1.jsonl")));
  const Json change = scratch_json(
      scratch, R"(sed 's/"before_ns": 1/&0/; s/bf16/torch.bfloat16/' a | laptime diff a -)");
  EXPECT_EQ(change["verdict"], "slower");
  EXPECT_EQ(change["b"]["step_ns"], 30'000'000);
  EXPECT_EQ(change["lines"][0]["delta_ns"], change["delta_ns"]);
  EXPECT_EQ(change["b"]["mfu"], change["a"]["mfu"]);
}

}  // namespace
}  // namespace laptime::test
