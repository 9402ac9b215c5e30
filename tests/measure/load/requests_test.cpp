// `laptime load` sends what vLLM's, SGLang's and vLLM-Omni's benchmarks would.
#include <fmt/format.h>

#include <set>

#include "measure/load/loading.h"

namespace laptime::test {
namespace {

class LoadRequests : public Loading {
 protected:
  static std::set<int> distinct(const Strings& numbers) {
    std::set<int> all;
    for (const std::string& number : numbers) all.insert(std::stoi(number));
    return all;
  }

  [[nodiscard]] std::string refused(const std::string& server, const std::string& options) const {
    const Outcome outcome = beside(server, "laptime load --base-url $URL " + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_EQ(sent("model"), Strings{}) << options;
    return outcome.err;
  }

  static constexpr const char* kOne = " --num-prompts 1 --warmups 0 ";
};

TEST_F(LoadRequests, HaveTheBodiesOfVllmsBenchmark) {
  const Strings same{"model", "prompt", "messages", "stream", "stream_options"};
  const Value report = load("--engine vllm", kOne);
  EXPECT_EQ(body(0, same), R"({"ignore_eos": true, "max_tokens": 128, "repetition_penalty": 1.0})");
  EXPECT_EQ(number_at(report, "total_input_tokens"), 1024);  // with the server's BOS
  EXPECT_EQ(text_of(at(report, {"sent", "fields"})),
            R"({"repetition_penalty": 1.0, "ignore_eos": true})");
  EXPECT_EQ(warnings_in(report), Strings{});
  static_cast<void>(load("--engine vllm", "--backend openai-chat --logprobs 2 --num-prompts 1"));
  EXPECT_EQ(body(0, same), R"({"ignore_eos": true, "max_completion_tokens": 128})");
}

TEST_F(LoadRequests, TheGeneralOptionWinsWhateverTheOrder) {
  const Value report =
      load("--engine vllm",
           R"(--input-len 9 --random-input-len 50 --output-len 3 --random-output-len 7 )"
           R"(--extra-body '{"top_k": 4}' --top-k 8 --repetition-penalty 1.5 )"
           "--request-id-prefix r- --num-prompts 1");
  EXPECT_EQ(number_at(report, "total_input_tokens"), 9);
  EXPECT_EQ(body(0, {"model", "prompt", "stream", "stream_options", "ignore_eos"}),
            R"({"max_tokens": 3, "repetition_penalty": 1.5, "top_k": 4})");
  EXPECT_EQ(column(stored("seen.json"), "id"), Strings{"r-0"});
}

TEST_F(LoadRequests, HaveTheBodiesOfSglangsBenchmark) {
  const std::string fixed = " --dataset-name random --random-range-ratio 1 --num-prompts 1";
  const Strings same{"model",  "prompt",         "messages",
                     "stream", "stream_options", "return_cached_tokens_details"};
  static_cast<void>(load("--engine sglang", "--backend sglang-oai" + fixed));
  EXPECT_EQ(sent("max_tokens"), (Strings{"32", "1024"}));  // after one short warm-up
  EXPECT_EQ(body(1, same),
            R"({"best_of": 1, "ignore_eos": true, "max_tokens": 1024, "temperature": 0.0})");
  static_cast<void>(load("--engine vllm",
                         "--backend vllm-chat --disable-ignore-eos --random-output 5 "
                         R"(--extra-request-body '{"temperature": 0.5}')" +
                             fixed));
  EXPECT_EQ(body(1, same),
            R"({"ignore_eos": false, "max_completion_tokens": 5, "temperature": 0.5})");
}

TEST_F(LoadRequests, UseSglangsOwnApiWhereTheServerHasIt) {
  const std::string options =
      "--backend sglang --dataset-name random --random-range-ratio 1 --num-prompts 2 "
      "--max-concurrency 1 --top-p 0.5 --output-details" +
      std::string(kShort);
  const Value report = load("--engine sglang --faults ok,ok,abort", options);
  EXPECT_EQ(column(stored("seen.json"), "path"), Strings(3, "/generate"));
  EXPECT_EQ(body(1, {"text"}), R"({"sampling_params": {"temperature": 0.0, "ignore_eos": true, )"
                               R"("top_p": 0.5, "max_new_tokens": 8}, "stream": true})");
  EXPECT_EQ(column(at(report, "requests"), "kind"), (Strings{"", "error"}));
  EXPECT_EQ(number_at(report, "total_input_tokens"), 20);
  EXPECT_EQ(number_at(report, "total_output_tokens"), 8);
  EXPECT_EQ(number_at(report, "total_cached_tokens"), 0);
  EXPECT_EQ(number_at(report, "output_events"), 8);
  EXPECT_EQ(texts_of(at(report, "generated_texts")).at(0), " é é é é é é é é");
  EXPECT_EQ(text_of(at(load("", options), "endpoint")), "/v1/completions");
}

TEST_F(LoadRequests, TheRangeRatioHasEachBenchmarksMeaning) {
  struct Expected {
    const char* options;
    std::set<int> inputs;
    std::set<int> outputs;
  };
  // vLLM's range for prompts is around the 4 tokens that are left beside the BOS.
  for (const auto& [options, inputs, outputs] : std::vector<Expected>{
           {"--random-range-ratio 0.5", {3, 4, 5, 6, 7}, {2, 3, 4, 5, 6}},
           {R"(--random-range-ratio '{"input": 0, "output": 0.25}')", {5}, {3, 4, 5}},
           {"--backend vllm --burstiness 1 --random-range-ratio 0.25", {4, 5, 6}, {3, 4, 5}},
           {"--backend sglang-oai --random-range-ratio 0.7", {3, 4, 5}, {2, 3, 4}},
           {"--backend vllm --like sglang", {2, 3, 4, 5}, {1, 2, 3, 4}},
           {"--backend vllm --random-range-ratio 1", {5}, {4}}}) {
    static_cast<void>(
        load("--engine vllm", fmt::format("--dataset-name random --num-prompts 100 --warmups 0 "
                                          "--random-input-len 5 --random-output-len 4 {}",
                                          options)));
    EXPECT_EQ(distinct(column(stored("seen.json"), "tokens")), inputs) << options;
    EXPECT_EQ(distinct(sent("max_tokens")), outputs) << options;
  }
}

TEST_F(LoadRequests, ACommandThatCouldBeFromEitherBenchmarkIsNotGuessedAt) {
  const std::string either = "could be from either; add --like vllm or --like sglang";
  const std::string ratio = " --dataset-name random --random-range-ratio 0.8";
  EXPECT_TRUE(has(unwrapped(refused("", "--backend vllm" + ratio)), either));
  EXPECT_TRUE(has(unwrapped(refused("--engine sglang", ratio)), either));
  EXPECT_TRUE(has(refused("", "--input-len 9 --disable-ignore-eos"), "--input-len is from vLLM's"));
  EXPECT_TRUE(has(refused("", "--backend openai --random-range-ratio 1"), "must be below 1"));
  const std::string few = kOne + std::string(kShort);
  EXPECT_EQ(warnings_in(load("", "--backend vllm" + few)), Strings{"benchmark-assumed"});
  EXPECT_EQ(warnings_in(load("", "--backend vllm --like vllm" + few)), Strings{});
  EXPECT_EQ(warnings_in(load("--engine sglang", few)), Strings{});
}

TEST_F(LoadRequests, OptionsForAnyServerSelectNoBenchmark) {
  for (const auto& [options, lengths] : std::vector<std::pair<std::string, std::string>>{
           {"--flush-cache --tag t --output-details", "[8, 8]"},
           {"--input-len 16 --flush-cache", "[8, 8]"},
           {"--random-range-ratio 0.5", "[4, 12]"},
           {"--backend vllm --random-range-ratio 0.5", "[4, 12]"}}) {
    const Value report = load("--engine sglang", options + kOne + kShort);
    EXPECT_EQ(text_of(at(report, {"sent", "like"})), "vllm") << options;
    EXPECT_EQ(text_of(at(report, {"sent", "output_tokens"})), lengths) << options;
    EXPECT_EQ(warnings_in(report), Strings{}) << options;
  }
  const Value labelled = load("", "--label x --random-range-ratio 1" + std::string(kOne) + kShort);
  EXPECT_EQ(text_of(at(labelled, {"sent", "like"})), "sglang");
}

TEST_F(LoadRequests, ADefaultFieldThatTheServerRefusesIsLeftOut) {
  const std::string server = "--unknown repetition_penalty,ignore_eos";
  const std::string few = kOne + std::string(kShort);
  const Value report = load(server, few);
  EXPECT_EQ(number_at(report, "completed"), 1);
  EXPECT_EQ(body(2, {"model", "prompt", "stream", "stream_options"}), R"({"max_tokens": 8})");
  EXPECT_EQ(text_of(at(report, {"sent", "fields"})), "{}");
  EXPECT_EQ(texts_of(at(report, {"sent", "refused_fields"})),
            (Strings{"repetition_penalty", "ignore_eos"}));
  for (const char* own :
       {"--ignore-eos", "--repetition-penalty 1", R"(--extra-body '{"repetition_penalty": 1}')"}) {
    EXPECT_EQ(number_at(load(server, few + own), "completed"), 0) << own;
  }
}

TEST_F(LoadRequests, AChatServerGetsTheTemplatesArguments) {
  const std::string options = R"(--chat-template-kwargs '{"thinking": true}')" + std::string(kOne);
  static_cast<void>(load("--engine vllm", options + "--backend openai-chat"));
  EXPECT_EQ(sent("chat_template_kwargs"), Strings{R"({"thinking": true})"});
  EXPECT_TRUE(has(unwrapped(refused("", options)), "these prompts get no chat template"));
}

TEST_F(LoadRequests, AnOptionThatWouldBeIgnoredIsRefusedByName) {
  write("p.jsonl", R"({"prompt": "a"})");
  for (const auto& [options, name] : std::vector<std::pair<std::string, std::string>>{
           {"--dataset-name random --dataset-path p.jsonl", "--dataset-path does not go"},
           {"--dataset-path p.jsonl --chat-template-kwargs '{\"a\": 1}'", "--chat-template-kwargs"},
           {"--dataset-path p.jsonl --no-oversample --duration 1 --max-concurrency 1",
            "--no-oversample"},
           {"--enable-negative-prompt", "--enable-negative-prompt is for diffusion"},
           {"--backend sglang --flush-cache --warmups 0", "--flush-cache"},
           {"--disable-stream", "no option --disable-stream"},
           {"--lora_modules a", "--served-model-name"}}) {
    EXPECT_TRUE(has(refused("", options), name));
  }
}

TEST_F(LoadRequests, AFileIsShuffledAndOversampledAsPythonDoes) {
  write("p.txt", "0\n1\n2\n3\n4\n");
  const std::string options =
      "--dataset-path p.txt --num-prompts 9 --max-concurrency 1 --output-len 1";
  EXPECT_EQ(warnings_in(load("--engine vllm", options)), Strings{"prompts-repeated"});
  EXPECT_EQ(join(sent("prompt"), ""), "210434420");
  EXPECT_EQ(sent("ignore_eos"), Strings(9, ""));
  EXPECT_EQ(warnings_in(load("--engine vllm", options + " --no-oversample")),
            Strings{"too-few-requests"});
  EXPECT_EQ(join(sent("prompt"), ""), "21043");
  static_cast<void>(
      load("--engine vllm", options + " --backend sglang-oai --dataset-name custom --warmups 0"));
  EXPECT_EQ(join(sent("prompt"), ""), "31240");
}

TEST_F(LoadRequests, CustomPromptsGoIntoTheChatTemplateOnce) {
  write("p.jsonl", R"({"prompt": " Why? "})");
  const std::string file = kOne + std::string("--dataset-name custom --dataset-path p.jsonl ");
  for (const auto& [options, prompt] : std::vector<std::pair<std::string, std::string>>{
           {"", "<s><user>Why?<assistant>"},
           {R"(--chat-template-kwargs '{"thinking": true}')", "<s><user>Why?<think>"},
           {"--skip-chat-template", " Why? "},
           {"--backend sglang-oai", " Why? "},
           {"--backend sglang-oai --apply-chat-template", "<user>Why?<assistant>"}}) {
    const Value report = load("--engine vllm", file + options);
    EXPECT_EQ(sent("prompt"), Strings{prompt});
    EXPECT_EQ(sent("max_tokens"), Strings{"256"});
    EXPECT_EQ(text_of(at(report, {"sent", "chat_template"})) == "true", prompt != " Why? ");
  }
  static_cast<void>(load("--engine vllm", file + "--backend openai-chat"));
  EXPECT_EQ(sent("messages"), Strings{R"([{"role": "user", "content": " Why? "}])"});
  EXPECT_EQ(warnings_in(load("", file)), Strings{"no-chat-template"});
}

TEST_F(LoadRequests, AFilesOwnLengthsStandUnlessAnOptionGivesOne) {
  write("p.jsonl", R"({"prompt": "a b c d", "output_tokens": 3})");
  const std::string file = kOne + std::string("--dataset-path p.jsonl ");
  EXPECT_EQ(warnings_in(load("--engine vllm", file)), Strings{"lengths-from-file"});
  EXPECT_EQ(sent("max_tokens"), Strings{"3"});
  EXPECT_EQ(warnings_in(load("--engine vllm", file + "--custom-output-len -1")), Strings{});
  EXPECT_EQ(sent("max_tokens"), Strings{"3"});
  static_cast<void>(load("--engine vllm", file + "--output-len 5 --custom-output-len 9"));
  EXPECT_EQ(sent("max_tokens"), Strings{"5"});
}

TEST_F(LoadRequests, ShareGptIsCountedByTheServerAndFilteredAsEachBenchmarkDoes) {
  List talks;
  // Words in the prompt and in the reply; each has a BOS as well.
  for (const auto& [in, out] : {std::pair(2, 9), {3, 2}, {1023, 3}, {1024, 4}, {1000, 1047}}) {
    List turns;
    for (const int words : {in, out}) {
      turns.emplace_back(
          Object{{"value", join(Strings(static_cast<std::size_t>(words), "a"), " ")}});
    }
    talks.emplace_back(Object{{"conversations", std::move(turns)}});
  }
  write("s.json", text_of(talks));
  const std::string file =
      "--dataset-name sharegpt --dataset-path s.json --disable-shuffle --no-oversample "
      "--max-concurrency 1 --warmups 0 ";
  static_cast<void>(load("--engine vllm", file));
  EXPECT_EQ(sent("max_tokens"), Strings{"4"});
  static_cast<void>(load("--engine vllm", file + "--sharegpt-output-len 2"));
  EXPECT_EQ(column(stored("seen.json"), "tokens"), (Strings{"4", "1024", "1001"}));
  static_cast<void>(load("--engine vllm", file + "--like sglang --sharegpt-context-len 2000"));
  EXPECT_EQ(sent("max_tokens"), (Strings{"10", "3", "4", "5"}));
  EXPECT_EQ(sent("ignore_eos"), Strings(4, "true"));
  EXPECT_EQ(text_of(at(load("", file), {"sent", "lengths_estimated"})), "true");
}

TEST_F(LoadRequests, SglangsOwnDatasetsAreRead) {
  const std::string like = kOne + std::string("--like sglang --dataset-path p.jsonl ");
  write("p.jsonl", R"([{"conversations": [{"value": " x y"}, {"value": "z"}]}])");
  static_cast<void>(
      load("--engine vllm", like + "--dataset-name random --random-range-ratio 1 --input-len 6"));
  EXPECT_EQ(sent("prompt"), Strings{" x y x y x"});
  write("p.jsonl", R"({"conversations": [{"content": "x y"}, {"content": "a b c"}]})");
  static_cast<void>(load("--engine vllm", like + "--dataset-name custom"));
  EXPECT_EQ(sent("max_tokens"), Strings{"4"});
  write("p.jsonl", R"({"messages": [{"role": "user", "content": "x"}], "max_tokens": 2, )"
                   R"("temperature": 1, "tools": []})");
  static_cast<void>(load("--engine vllm", like + "--dataset-name openai --backend vllm-chat"));
  EXPECT_EQ(body(0, {"model", "messages", "stream", "stream_options", "cache_salt"}),
            R"({"ignore_eos": true, "max_completion_tokens": 2, "temperature": 1, "tools": []})");
}

TEST_F(LoadRequests, HaveTheBodiesOfTheDiffusionBenchmarks) {
  write("in.png", "picture");
  for (
      const auto& [options, fields] : std::vector<std::pair<std::string, std::string>>{
          {"--task t2i",
           R"({"n": 1, "num_inference_steps": 50, "response_format": "b64_json", "size": "1024x1024"})"},
          {"--task text-to-image --num-outputs-per-prompt 2 --guidance-scale 4.5",
           R"({"guidance_scale": 4.5, "n": 2, "response_format": "b64_json"})"},
          {"--task text-to-video --width 64 --height 32 --num-frames 5",
           R"({"num_frames": 5, "num_outputs_per_prompt": 1, "size": "64x32"})"},
          {R"(--task image-to-video --input-image in.png --extra-body '{"a": 1}')",
           R"({"extra_body": "{\"a\": 1}", "input_reference": "picture", "num_outputs_per_prompt": "1"})"}}) {
    static_cast<void>(load("", kOne + options));
    EXPECT_EQ(body(0, {"model", "prompt"}), fields) << options;
  }
}

TEST_F(LoadRequests, DiffusionSendsAFileInOrderAndOneAtATime) {
  write("p.txt", "a\nb\nc\n");
  const Value report = load(
      "--generation 0.02",
      "--task t2i --dataset vbench --dataset-path p.txt --num-prompts 6 --request-rate 1000 "
      R"(--warmups 0 --random-request-seed 7 --random-request-config '[{"fps": 0}, {"fps": 1}]')");
  EXPECT_EQ(join(sent("prompt"), ""), "abcabc");
  EXPECT_EQ(join(sent("fps"), ""), "001010");
  EXPECT_EQ(number_at(report, "max_concurrent_requests"), 1);
}

TEST_F(LoadRequests, SglangsDiffusionRepliesAreRead) {
  const std::string one = kOne;
  EXPECT_EQ(number_at(load("--engine sglang", one + "--task text-to-image"), "peak_memory_mb_max"),
            2048);
  EXPECT_EQ(number_at(load("--engine sglang --faults uploaded", one + "--task text-to-video"),
                      "completed"),
            1);
}

}  // namespace
}  // namespace laptime::test
