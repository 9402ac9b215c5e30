// `laptime load` against a scripted server. A delay is only ever a lower bound here.
#include <set>

#include "measure/load/loading.h"

namespace laptime::test {
namespace {

class LoadingText : public Loading, public ::testing::WithParamInterface<const char*> {};

TEST_P(LoadingText, CountsTokensAndDelays) {
  const std::string style = GetParam();
  for (const std::string backend : {"openai", "openai-chat"}) {
    const Value report =
        load("--ttft 0.05 --itl 0.005 --style " + style,
             "--num-prompts 4 --max-concurrency 2 --save-detailed --backend " + backend + kShort);
    EXPECT_EQ(number_at(report, "completed"), 4);
    EXPECT_EQ(number_at(report, "total_input_tokens"), 80);
    EXPECT_EQ(number_at(report, "total_output_tokens"), 32);
    EXPECT_EQ(number_at(report, "total_cached_tokens"), 4);
    EXPECT_EQ(number_at(report, "output_events"), style == "batched" ? 8 : 32);
    EXPECT_EQ(number_at(report, "max_concurrent_requests"), 2);
    EXPECT_EQ(texts_of(at(report, "generated_texts")), Strings(4, " é é é é é é é é"));
    EXPECT_GE(number_at(report, "median_ttft_ms"),
              50);  // so the role's event is not the first token
    EXPECT_GE(number_at(report, "median_e2el_ms"), 70);
    EXPECT_NEAR(number_at(report, "mean_tpot_ms"),
                (number_at(report, "mean_e2el_ms") - number_at(report, "mean_ttft_ms")) / 7, 1e-5);
    EXPECT_EQ(sent("ignore_eos"), Strings(4, "true"));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, LoadingText,
                         ::testing::Values("vllm", "llama", "reasoning", "split", "batched"));

TEST_F(Loading, WithoutUsageTokensAreUnknownAndNotZero) {
  const Value report = load("--style no-usage", "--num-prompts 2" + std::string(kShort));
  EXPECT_EQ(number_at(report, "completed"), 2);
  EXPECT_TRUE(at(report, "output_throughput").is_null());
  EXPECT_TRUE(at(report, "mean_tpot_ms").is_null());
  EXPECT_TRUE(has(join(column(at(report, "warnings"), "code"), " "), "no-usage"));
}

TEST_F(Loading, EachFailureOfAStreamHasItsReason) {
  const Value report =
      load("--faults ok,error,no-finish,reset,refuse,stall,huge,garbage,plain,abort,ok",
           "--num-prompts 11 --max-concurrency 1 --stall-timeout 2s" + std::string(kShort));
  EXPECT_EQ(column(at(report, "requests"), "kind"),
            (Strings{"", "error", "cut-short", "cut-short", "refused", "stalled", "oversized",
                     "bad-reply", "bad-reply", "error", ""}));
  EXPECT_EQ(texts_of(at(report, "errors")).at(1), "the engine died");
  EXPECT_EQ(texts_of(at(report, "errors")).at(4), "HTTP 429: too many requests");
  EXPECT_EQ(number_at(report, "failed"), 9);
  EXPECT_EQ(number_at(report, "total_output_tokens"), 16);
  const Outcome hung =
      beside("--faults hang", "laptime load --base-url $URL --num-prompts 1 --timeout 100ms");
  EXPECT_EQ(hung.status, 1);
  EXPECT_TRUE(has(unwrapped(hung.out), "1 timeout not done in 100 ms"));
}

TEST_F(Loading, AStallUnderOpenLoopLoadShowsInP99) {
  // With one slot, only one request is at the server when it stops; the others wait in the client.
  const Value report =
      load("--freeze 20",
           "--num-prompts 200 --request-rate 200 --arrivals constant --max-concurrency 1" +
               std::string(kShort));
  EXPECT_GE(number_at(report, "p99_ttft_ms"), 985);
  EXPECT_GE(number_at(report, "p99_client_queue_time_ms"), 980);
}

TEST_F(Loading, VideoJobsGiveStagesInOneUnitAndAreDeleted) {
  const Value report =
      load("--generation 0.05",
           "--dataset C --num-prompts 5 --slo --slo-scale 1000 --seed 7 --save-dir videos");
  EXPECT_EQ(sent("num_frames"), (Strings{"80", "120", "80", "80", "80", "120", "120",
                                         "80"}));  // a warm-up of each shape, then the mix
  EXPECT_EQ(sent("num_inference_steps"), (Strings{"3", "4", "6", "6", "3", "4", "4", "6"}));
  EXPECT_EQ(sent("seed"), Strings(8, "7"));
  EXPECT_EQ(column(stored("seen.json"), "deleted"), Strings(8, "true"));
  EXPECT_EQ(number_at(report, "completed_requests"), 5);
  EXPECT_GE(number_at(report, "latency_median"), 0.05);
  EXPECT_GT(number_at(report, "max_poll_error_ms"), 0);
  EXPECT_EQ(text_of(at(report, "stage_durations_mean")),
            R"({"Wan22Pipeline.diffuse": 1.5, "queue_wait": 0.25, "stage_0_gen": 2.0})");
  EXPECT_EQ(number_at(report, "peak_memory_mb_max"), 2048);
  EXPECT_EQ(number_at(report, "slo_attainment_rate"), 1);
  EXPECT_EQ(run("cat videos/* | wc -c").out, "5242880\n");
}

TEST_F(Loading, EveryOtherDiffusionEndpointWorks) {
  write("in.png", "picture");
  for (const auto& [options, field, value] : std::vector<std::array<std::string, 3>>{
           {"--backend video-sync", "width", "64"},
           {"--task i2v --input-image in.png", "input_reference", "picture"},
           {"--backend openai --task t2i", "size", "64x32"},
           {"--task i2i --input-image in.png", "image", "picture"},
           {"--backend vllm-omni --task t2i", "extra_body",
            R"({"width": 64, "height": 32, "num_inference_steps": 50})"}}) {
    const Value report =
        load("", "--num-prompts 1 --warmup-requests 0 --width 64 --height 32 " + options);
    EXPECT_EQ(number_at(at(report, "stage_durations_mean"), "queue_wait"), 0.25) << options;
    EXPECT_EQ(number_at(report, "peak_memory_mb_mean"), 2048);
    EXPECT_EQ(sent(field), Strings{value});
  }
}

TEST_F(Loading, EachFailureOfAVideoHasItsReason) {
  const std::string once = "--task t2v --warmup-requests 0 ";
  const Value report = load("--faults error,quiet-error,refuse,plain,reset,stall,page,lost-poll",
                            once + "--num-prompts 8 --stall-timeout 2s");
  EXPECT_EQ(
      column(at(report, "requests"), "kind"),
      (Strings{"error", "error", "refused", "bad-reply", "cut-short", "stalled", "bad-reply", ""}));
  EXPECT_EQ(texts_of(at(report, "errors")).at(0), "the job failed: out of memory");
  EXPECT_EQ(column(at(load("--video-mb 2", once + "--num-prompts 1 --max-reply-mb 1"), "requests"),
                   "kind"),
            Strings{"oversized"});
  EXPECT_EQ(
      column(at(load("--faults hang", once + "--num-prompts 1 --video-job-timeout 2"), "requests"),
             "kind"),
      Strings{"timeout"});
  EXPECT_EQ(column(stored("seen.json"), "deleted"), Strings{"true"});
  EXPECT_TRUE(has(beside("--faults refuse", "laptime load --base-url $URL --dataset A").err,
                  "the warm-up failed: HTTP 429"));
}

TEST_F(Loading, CtrlCKeepsWhatWasMeasuredAndStopsTheProfilerAndTheJob) {
  const Outcome outcome =
      beside("--faults ok,ok,hang",
             "laptime load --base-url $URL --dataset A --profile -o kept & load=$!\n" +
                 awaiting("[ $(python3 seen.py $URL | grep -o videos | wc -l) = 3 ]") +
                 "kill -INT $load; wait $load");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(column(at(stored("kept/load.json"), "requests"), "status"),
            (Strings{"completed", "unfinished"}));
  EXPECT_EQ(column(stored("seen.json"), "path"),
            (Strings{"/v1/videos", "/start_profile", "/v1/videos", "/v1/videos", "/stop_profile"}));
  EXPECT_EQ(column(stored("seen.json"), "deleted").at(3), "true");
}

TEST_F(Loading, ASweepHasFreshPromptsAndASearchFindsTheLimit) {
  EXPECT_EQ(
      beside("", "laptime load --base-url $URL --max-concurrency 1,2 --num-prompts 3 -o curve.md" +
                     std::string(kShort))
          .status,
      0);
  const Strings prompts = sent("prompt");
  EXPECT_EQ(std::set(prompts.begin(), prompts.end()).size(), 6);
  EXPECT_TRUE(has(read_bytes(path("curve.md")), "| concurrency 2 |"));
  const Value report = load(
      "--capacity 3 --ttft 0.5",
      "--search concurrency --goodput e2el:60s ttft:60000 --num-prompts 4 --max-concurrency 2" +
          std::string(kShort));
  EXPECT_EQ(number_at(at(report, "search"), "highest"), 3);
  EXPECT_EQ(column(at(report, "points"), "failed"), (Strings{"0", "0", "1"}));
}

TEST_F(Loading, AnOpenLoopSendsEachPromptOnce) {
  write("prompts.txt", "a\nb\nc\nd\ne\nf\n");
  EXPECT_EQ(beside("",
                   "laptime load --base-url $URL --dataset-name custom --dataset-path prompts.txt "
                   "--disable-shuffle --request-rate 50,100 --num-prompts 3" +
                       std::string(kShort))
                .status,
            0);
  Strings prompts = sent("prompt");
  std::ranges::sort(prompts);
  EXPECT_EQ(prompts, (Strings{"a", "b", "c", "d", "e", "f"}));
}

TEST_F(Loading, ASecondCommandSendsOtherWordsUnlessASeedIsGiven) {
  const std::string once = "laptime load --base-url $URL --num-prompts 1" + std::string(kShort);
  ASSERT_EQ(beside("", once + ";" + once + ";" + once + "--seed 1;" + once + "--seed 1").status, 0);
  const Strings prompts = sent("prompt");
  EXPECT_NE(prompts.at(0), prompts.at(1));
  EXPECT_EQ(prompts.at(2), prompts.at(3));
}

TEST_F(Loading, TheKeyGoesOverTlsAndIsWrittenNowhere) {
  ASSERT_EQ(run("openssl req -x509 -newkey rsa:2048 -nodes -keyout both.pem -out ca.pem -subj "
                "/CN=test -addext subjectAltName=IP:127.0.0.1 && cat ca.pem >> both.pem")
                .status,
            0);
  const Outcome outcome = beside(
      "--tls both.pem --key sesame1234",
      R"(load="laptime load --base-url https://127.0.0.1:$(cat port)/v1/ --num-prompts 1 --model m"
      OPENAI_API_KEY=sesame1234 $load --cacert ca.pem -o good >>said 2>&1; echo $?
      OPENAI_API_KEY=sesame5678 $load --insecure -o wrong >>said 2>&1; echo $?
      $load --insecure --header 'Authorization=Bearer sesame1234' -o header >>said 2>&1; echo $?
      $load; echo $?; grep -rl sesame said good wrong header)");
  EXPECT_EQ(outcome.out, "0\n1\n0\n2\n");
  EXPECT_TRUE(has(outcome.err, "certificate"));
  EXPECT_TRUE(has(read_bytes(path("said")), "HTTP 401: wrong key <redacted>"));
}

TEST_F(Loading, ItsResultsServeCompareAndSweep) {
  write("p.yaml",
        "command: laptime load --base-url http://127.0.0.1:{port} --num-prompts 2 "
        "--random-output-len {n} --num_warmups 0 -o {dir}/inner\nmatrix: {n: [4, 8]}\nrepeats: 1\n"
        "server: {command: [python3, '" +
            source_path("tests/measure/load/scripted_server.py") +
            "', --port, '{port}'], ready: 'http://127.0.0.1:{port}/v1/models'}\n");
  const Value swept = printed("laptime sweep p.yaml -o out --format json");
  EXPECT_EQ(column(at(swept, "rows"), "completed"), (Strings{"2", "2"}));
  EXPECT_TRUE(has(notes_on(swept, "shape"), "output_tokens 4 and 8"));
  const Outcome outcome =
      beside("",
             "load='laptime load --num-prompts 2 --base-url '$URL; ($load -o a --metadata gpu=H100 "
             "gpus=2 && a/repro.sh b &&\n"
             "$load --max-concurrency 1,2 --result-filename c.json && $load --dataset A -o v "
             "&& $load --dataset B --output-file w.json) >/dev/null");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Value text = printed("laptime compare a b c.json --format json");
  EXPECT_EQ(column(at(text, "rows"), "name"),
            (Strings{"a", "b", "c: concurrency 1", "c: concurrency 2"}));
  EXPECT_EQ(column(at(text, "rows"), "devices"), (Strings{"2", "2", "", ""}));
  EXPECT_EQ(items_of(at(text, "groups")).size(), 1);
  const Value video = printed("laptime compare v w.json --format json");
  EXPECT_TRUE(has(notes_on(video, "shape"), "height 480 and 720"));
  EXPECT_EQ(column(at(row_at(video, 0), "stages"), "name"), Strings{"diffuse"});
}

TEST_F(Loading, Version1OfItsResultOpens) {
  const Value report =
      printed("laptime compare --format json '" + source_path("tests/data/load-v1.jsonl") + "'");
  EXPECT_EQ(column(at(report, "rows"), "completed"), (Strings{"2", "2"}));
  EXPECT_EQ(column(at(report, "rows"), "format"), (Strings{"vllm", "vllm-omni"}));
  EXPECT_EQ(column(at(report, "rows"), "device"), (Strings{"H100", "H100"}));
}

TEST_F(Loading, WhatCannotBeMeantIsRefusedBeforeAnyRequest) {
  EXPECT_TRUE(has(refusal("laptime load --port 8000"), "load needs a server, and assumes none"));
  EXPECT_TRUE(has(refusal("laptime load --base-url file:///etc/passwd"), "is not like http://"));
  const Outcome outcome =
      beside("",
             "for options in '--search rate' '--width 64' '--dataset-name sharegpt' '--task t2v "
             "--backend images' '--goodput fast' '-o none/r.json'; do\n"
             "laptime load --base-url $URL $options; printf $?; done");
  EXPECT_EQ(outcome.out, "222222");
  EXPECT_EQ(sent("model"), Strings{});
}

TEST_F(Loading, ASweepsWarmUpDoesNotFillTheCacheForItsRuns) {
  for (const std::string options : {"", "--seed 1", "--seed 1 --task t2i --warmups 0"}) {
    const Outcome outcome =
        beside("",
               "rm -rf r; laptime run -o r --repeats 2 --warmups 1 -- laptime load "
               "--base-url $URL --num-prompts 1 " +
                   options);
    EXPECT_EQ(outcome.status, 0);
    const Strings prompts = sent("prompt");
    EXPECT_EQ(std::set(prompts.begin(), prompts.end()).size(), 3) << options;
  }
}

TEST_F(Loading, CompareShowsHowTheRequestsDiffered) {
  static_cast<void>(beside("",
                           "for t in 0 1; do laptime load --base-url $URL --num-prompts 1 "
                           "--temperature $t --result-filename $t.json; done"));
  const Value report = printed("laptime compare 0.json 1.json --format json");
  EXPECT_TRUE(has(notes_on(report, "sent_temperature"), "differs: 0 and 1"));
}

TEST_F(Loading, CompareKnowsOfTheSlo) {
  static_cast<void>(beside("--ttft 0.01",
                           "for ms in 1 60000; do laptime load --base-url $URL --duration 1ms "
                           "--request-rate 100 --goodput ttft:$ms -o r$ms; done"));
  const Value report = printed("laptime compare r1 r60000 --metric goodput --format json");
  EXPECT_EQ(number_at(row_at(report, 0), "goodput"), 0);
  EXPECT_GT(number_at(row_at(report, 1), "goodput"), 0);
  EXPECT_TRUE(has(notes_on(report, "slo"), "r1 met its SLO in 0%"));
}

}  // namespace
}  // namespace laptime::test
