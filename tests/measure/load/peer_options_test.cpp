// Each option of vLLM's and SGLang's benchmarks is taken, or refused with what to use instead.
#include "laptime/base/text.h"
#include "laptime/commands/command.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

// Those of vLLM 0.36's `bench serve`, and of SGLang 1.0.1's `bench_serving`.
constexpr std::string_view kOptionsOfVllm =
    "append-result asr-max-audio-len-sec asr-min-audio-len-sec backend base-url bfcl-categories "
    "blazedit-max-distance blazedit-min-distance burstiness chat-template-kwargs "
    "custom-ensure-client-side-data custom-output-len dataset-name dataset-path disable-shuffle "
    "disable-tqdm enable-multimodal-chat endpoint extra-body frequency-penalty goodput header "
    "hf-name hf-output-len hf-split hf-subset host ignore-eos input-len insecure label logprobs "
    "lora-assignment lora-modules max-concurrency metadata metric-percentiles min-p model "
    "no-oversample no-reranker no-stream num-prompts num-warmups output-len percentile-metrics "
    "plot-dataset-stats plot-timeline port prefix-repetition-num-prefixes "
    "prefix-repetition-output-len prefix-repetition-prefix-len prefix-repetition-suffix-len "
    "presence-penalty probe-request-rate profile ramp-up-end-rps ramp-up-start-rps "
    "ramp-up-strategy random-batch-size random-input-len random-mm-base-items-per-request "
    "random-mm-bucket-config random-mm-limit-mm-per-prompt random-mm-num-mm-items-range-ratio "
    "random-mm-video-encode-fps random-output-len random-prefix-len random-range-ratio "
    "ready-check-timeout-sec repetition-penalty request-id-prefix request-rate result-dir "
    "result-filename save-detailed save-result seed self-timed served-model-name "
    "sharegpt-output-len skip-chat-template skip-tokenizer-init spec-bench-category "
    "spec-bench-output-len speed-bench-category speed-bench-dataset-subset speed-bench-output-len "
    "temperature timed-trace-chunk-hash-size timed-trace-label-hash-ids "
    "timed-trace-label-input-length timed-trace-label-output-length timed-trace-label-timestamp "
    "timed-trace-sec-multiplier timeline-itl-thresholds tokenizer tokenizer-mode top-k top-p "
    "trust-remote-code use-beam-search no-self-timed ";
constexpr std::string_view kOptionsOfSglang =
    "admin-api-key agentic-max-turns apply-chat-template backend base-url cache-report "
    "dataset-name dataset-offset dataset-path disable-ignore-eos disable-stream disable-tqdm "
    "extra-request-body fake-prefill flush-cache flush-cache-timeout goodput gsp-fast-prepare "
    "gsp-group-distribution gsp-num-groups gsp-num-turns gsp-ordered gsp-output-len "
    "gsp-prompts-per-group gsp-question-len gsp-range-ratio gsp-send-routing-key "
    "gsp-system-prompt-len gsp-zipf-alpha header host image-content image-count image-format "
    "image-resolution input-len logprob-start-len lora-name lora-request-distribution "
    "lora-zipf-alpha max-concurrency model mooncake-num-rounds mooncake-slowdown-factor "
    "mooncake-workload num-prompts output-details output-file output-len pd-separated "
    "plot-throughput port print-requests profile profile-activities profile-by-stage "
    "profile-decode-url profile-num-steps profile-output-dir profile-prefill-url profile-prefix "
    "profile-stages profile-start-step profile-steps prompt-suffix random-image-count "
    "random-input-len random-output-len random-range-ratio ready-check-timeout-sec request-rate "
    "result-filename return-logprob return-routed-experts rust-client "
    "rust-worker-threads seed served-model-name sharegpt-context-len sharegpt-output-len "
    "speed-bench-category speed-bench-output-len steady-state-concurrency-ratio tag temperature "
    "token-ids-logprob tokenize-prompt tokenizer top-logprobs-num top-p use-trace-timestamps "
    "warmup-requests ";

TEST(PeerOptions, EachIsEitherTakenOrRefused) {
  const cli::Command load = cli::load_command({});
  for (const std::string_view names : {kOptionsOfVllm, kOptionsOfSglang}) {
    for (const std::string_view name : split(trim(names), ' ')) {
      const std::string flag = "--" + std::string(name);
      const bool is_refused =
          std::ranges::any_of(load.refused, [&](const cli::RefusedOption& option) {
            return std::ranges::count(split(option.names, ','), flag) > 0;
          });
      EXPECT_NE(load.option(flag) != nullptr, is_refused) << flag;
    }
  }
}

TEST(PeerOptions, TheManualListsEachThatIsRefused) {
  const std::string page = read_bytes(source_path("docs/load-options.md"));
  for (const cli::RefusedOption& option : cli::load_command({}).refused) {
    for (const std::string_view flag : split(option.names, ',')) {
      EXPECT_TRUE(contains(page, "`" + std::string(flag) + "`")) << flag;
    }
  }
}

class PeerDatasets : public CommandTest {};

TEST_F(PeerDatasets, OneThatWouldBeDownloadedIsRefusedWithHowToGiveIt) {
  const std::string load = "laptime load --base-url http://127.0.0.1:1 --dataset-name ";
  EXPECT_TRUE(
      has(unwrapped(refusal(load + "hf --dataset-path org/set --hf-split train")), "to_json"));
  EXPECT_TRUE(has(unwrapped(refusal(load + "mooncake")), "needs --dataset-path"));
  EXPECT_TRUE(has(unwrapped(refusal(load + "mmmu")), "write any other as JSON lines"));
}

}  // namespace
}  // namespace laptime::test
