// The options of other benchmarks that `laptime load` does not take. docs/load-options.md lists
// them.
//
// With those that it does take, these are all of vLLM 0.36's `bench serve` and of SGLang 1.0.1's
// `bench_serving`. AIPerf and GuideLLM have other names for everything, so only their commonest are
// here.
#include "laptime/commands/load/options.h"

namespace laptime::cli {

std::vector<RefusedOption> refused_load_options() {
  return {
      {"--disable-stream", "without a stream there is no TTFT; leave it out"},
      {"--lora-modules,--lora-assignment,--lora-name,--lora-request-distribution,--lora-zipf-alpha",
       "a load has one model; name an adapter with --served-model-name, and run a load for each"},
      {"--use-beam-search", "a beam search is not streamed; leave it out"},
      {"--return-logprob,--top-logprobs-num,--token-ids-logprob,--logprob-start-len,"
       "--return-routed-experts,--fake-prefill",
       "it only adds a field to each request; give that in --extra-request-body"},
      {"--probe-request-rate",
       "probes are a load of their own; run a second one beside it, with --output-len 1"},
      {"--steady-state-concurrency-ratio",
       "every request counts; make the ramp-up and the drain a small part with --duration"},
      {"--plot-timeline,--timeline-itl-thresholds,--plot-dataset-stats,--plot-throughput",
       "charts are in the report; use -o report.html, or -o requests.csv for your own"},
      {"--print-requests", "printing would delay requests; --save-detailed keeps the replies"},
      {"--admin-api-key",
       "other users can read a command line; put the key in a variable, and name "
       "that with --api-key-env"},
      {"--pd-separated,--profile-prefill-url,--profile-decode-url",
       "load talks to one host; leave it out, and post to each worker's /start_profile yourself"},
      {"--tokenize-prompt",
       "load has no tokenizer of its own; give token ids as each line's `prompt` in "
       "--dataset-path"},
      {"--prompt-suffix,--spec-bench-category,--speed-bench-category,--speed-bench-dataset-subset,"
       "--speed-bench-output-len,--bfcl-categories,--blazedit-min-distance,--blazedit-max-distance",
       "load does not edit or filter a dataset; write the prompts as JSON lines, and give them "
       "with "
       "--dataset-name custom"},
      {"--enable-multimodal-chat,--custom-ensure-client-side-data,--asr-min-audio-len-sec,"
       "--asr-max-audio-len-sec,--random-mm-base-items-per-request,"
       "--random-mm-num-mm-items-range-ratio,--random-mm-limit-mm-per-prompt,"
       "--random-mm-bucket-config,--random-mm-video-encode-fps,--image-count,--image-resolution,"
       "--random-image-count,--image-format,--image-content",
       "load makes no images, videos or audio; write whole chat requests as JSON lines, and give "
       "them with --dataset-name openai"},
      {"--random-batch-size,--no-reranker",
       "load measures generation; for embeddings and reranking, give the benchmark's own result to "
       "`laptime diff`"},

      {"--url,--target", "use --base-url"},
      {"--endpoint-type,--streaming", "use --backend openai or openai-chat, which always stream"},

      {"--rate,--rate-type", "use --request-rate with --arrivals, or --max-concurrency"},
      {"--request-count,--conversation-num,--max-requests", "use --num-prompts"},
      {"--benchmark-duration,--max-seconds", "use --duration"},
      {"--isl,--osl,--data", "use --input-len and --output-len, or --dataset-path"},
      {"--conversation-turn-mean,--conversation-turn-delay-mean", "use --turns and --think-time"},
      {"--input-file,--custom-dataset-type,--fixed-schedule", "use --dataset-path, or --replay"},
  };
}

}  // namespace laptime::cli
