// A recorded trace of requests is read in each format, and replayed with its times and prefixes.
#include "laptime/measure/load/request_trace.h"
#include "measure/load/loading.h"

namespace laptime::test {
namespace {

constexpr const char* kMooncakeLines =
    R"({"timestamp": 1000, "input_length": 40, "output_length": 3, "hash_ids": [7, 8, 9]})"
    "\n"
    R"({"timestamp": 1100, "input_length": 64, "output_length": 4, "hash_ids": [7, 8, 10, 11]})"
    "\n"
    R"({"timestamp": 1400, "input_length": 20, "output_length": 5, "hash_ids": [12, 8]})"
    "\n";

class TraceReplay : public Loading {
 protected:
  /// Each request as "milliseconds in out".
  [[nodiscard]] Strings requests_in(const std::string& text, const TraceExtent& extent = {}) {
    write("trace", text);
    Strings rows;
    for (const auto& request : read_request_trace(path("trace"), {}, extent, warnings_).requests) {
      rows.push_back(
          std::to_string(std::chrono::round<std::chrono::milliseconds>(request.time).count()) +
          " " + std::to_string(request.input_tokens) + " " + std::to_string(request.output_tokens));
    }
    return rows;
  }

  [[nodiscard]] Strings due_times(const std::string& options) const {
    write("trace.jsonl", kMooncakeLines);
    return column(at(load("--engine vllm", options), "requests"), "due_ns");
  }

  Warnings warnings_;
};

TEST_F(TraceReplay, EachFormatGivesTheSameRequests) {
  for (const std::string text : {
           kMooncakeLines,
           "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
           "5,GPT-4,40,3,43,API log\n5.1,ChatGPT,64,4,68,API log\n5.4,GPT-4,20,5,25,API log\n",
           "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 23:59:59.9000000,40,3\n"
           "2023-11-17 00:00:00+00:00,64,4\n2023-11-17T00:00:00.3Z,20,5",
           "\xEF\xBB\xBFOur trace;;\r\n;;\r\nResponse tokens;timestamp;Request Tokens\r\n"
           "5;5,4;20\r\n4;5,1;64\r\n3;5;40,0\r\n",
           R"([{"chat_id": 1, "timestamp": 0, "input_length": 40, "output_length": 3},
               {"chat_id": 2, "timestamp": 0.1, "input_length": "64", "output_length": 4},
               {"chat_id": 3, "timestamp": 0.4, "input_length": 20.0, "output_length": 5}])",
       }) {
    EXPECT_EQ(requests_in(text), (Strings{"0 40 3", "100 64 4", "400 20 5"})) << text;
  }
  EXPECT_EQ(codes(warnings_), Strings{});
}

TEST_F(TraceReplay, FailedRequestsAreLeftOutAndSaidToBe) {
  EXPECT_EQ(requests_in("Timestamp,Request tokens,Response tokens\n1,9,0\n2,9,1\n"),
            Strings{"0 9 1"});
  EXPECT_EQ(codes(warnings_), Strings{"rows-skipped"});
}

TEST_F(TraceReplay, OnlyWhatIsNeededIsRead) {
  const std::string text = "Timestamp,Request tokens,Response tokens\n1,9,1\n2,9,1\n9,9,1\nbad\n";
  EXPECT_EQ(requests_in(text, {.requests = 2}).size(), 2);
  EXPECT_EQ(requests_in(text, {.time = 5s}).size(), 2);
}

TEST_F(TraceReplay, ABadTraceIsRefusedWithItsPlace) {
  const std::string header = "TIMESTAMP,ContextTokens,GeneratedTokens\n";
  for (const auto& [text, reason] : std::vector<std::pair<std::string, std::string>>{
           {"a,b\n1,2\n", "is no trace of requests"},
           {header, "holds no request"},
           {header + "1,2,3\n17:04.0,2,3\n", "line 3: '17:04.0' is not a time"},
           {header + "1,-2,3\n", "line 2: '-2' is not a count"},
           {header + "#DIV/0!,2,3\n", "line 2: '#DIV/0!' is not a time"},
           {"Timestamp;ContextTokens;GeneratedTokens\n1.118;2;3\n", "thousands or decimals"},
           {header + "1,2\n", "line 2: has 2 cells"},
           {header + "1,2,3\n1e12,2,3\n", "over a year"},
           {R"({"timestamp": 0, "output_length": 1})", "request 1: has no input_length"},
           {R"({"timestamp": 0, "input_length": 9000, "output_length": 1, "hash_ids": [1]})",
            "--timed-trace-chunk-hash-size"}}) {
    EXPECT_TRUE(has(error_of([&, &text = text] { static_cast<void>(requests_in(text)); }), reason));
  }
}

TEST_F(TraceReplay, RequestsHaveTheTracesLengthsAndShareItsBlocks) {
  write("trace.jsonl", kMooncakeLines);
  const Value report = load("--engine vllm", "--replay trace.jsonl --max-concurrency 1");
  EXPECT_EQ(column(stored("seen.json"), "tokens"), (Strings{"40", "64", "20"}));
  // The last has a block in common with the others, but not the one before it.
  EXPECT_EQ(column(stored("seen.json"), "cached"), (Strings{"0", "32", "0"}));
  EXPECT_EQ(column(at(report, "requests"), "reusable_tokens"), (Strings{"0", "33", "0"}));
  EXPECT_EQ(sent("max_tokens"), (Strings{"3", "4", "5"}));
  EXPECT_EQ(sent("ignore_eos"), Strings(3, "true"));
  EXPECT_EQ(warnings_in(report), Strings{});
}

TEST_F(TraceReplay, ItsTimesAreKeptAtAnySpeedAndUnderEachBenchmarksNames) {
  const Strings twice_as_fast{"0", "50000000", "200000000"};
  for (const char* options :
       {"--replay trace.jsonl --replay-speed 2", "--replay trace.jsonl --request-rate 10",
        "--dataset-name timed_trace --dataset-path trace.jsonl --timed-trace-sec-multiplier 0.0005 "
        "--request-rate 1",
        "--backend sglang-oai --dataset-name mooncake --dataset-path trace.jsonl "
        "--mooncake-slowdown-factor 0.5 --mooncake-num-rounds 1 --use-trace-timestamps"}) {
    EXPECT_EQ(due_times(options), twice_as_fast) << options;
  }
  EXPECT_EQ(due_times("--replay trace.jsonl --speed 2x --duration 100ms").size(), 2);
  EXPECT_EQ(
      due_times("--replay trace.jsonl --no-self-timed --request-rate 100 --arrivals constant"),
      (Strings{"10000000", "20000000", "30000000"}));
}

TEST_F(TraceReplay, OneThatRunsOutBeginsAgainWithOtherWords) {
  write("one.jsonl",
        R"({"timestamp": 0, "input_length": 32, "output_length": 1, "hash_ids": [1, 2]})");
  const Value report = load(
      "--engine vllm", "--replay one.jsonl --no-self-timed --request-rate 100 --duration 50ms");
  EXPECT_EQ(number_at(report, "completed"), 5);
  EXPECT_EQ(number_at(report, "total_cached_tokens"), 0);
  EXPECT_EQ(number_at(report, "total_reusable_tokens"), 0);
}

TEST_F(TraceReplay, WhatItWouldIgnoreIsRefused) {
  write("trace.jsonl", kMooncakeLines);
  for (const auto& [options, reason] : std::vector<std::pair<std::string, std::string>>{
           {"--turns 2", "no more turns"},
           {"--input-len 9", "gives the prompts' lengths"},
           {"--arrivals bursty", "gives the arrivals"},
           {"--speed 2 --request-rate 9", "goes with neither"},
           {"--num-prompts 1 --request-rate 9", "no speed gives them a rate"}}) {
    const std::string command = "laptime load --base-url http://127.0.0.1:1 --replay trace.jsonl ";
    EXPECT_TRUE(has(unwrapped(refusal(command + options)), reason));
  }
}

TEST_F(TraceReplay, BurstGptAtARateIsVllmsSampleOfIt) {
  write("b.csv", "Timestamp,Model,Request tokens,Response tokens\n0,GPT-4,9,2\n0.1,ChatGPT,9,3\n");
  const std::string options = "--dataset-name burstgpt --dataset-path b.csv --num-prompts 3";
  static_cast<void>(load("", options));
  EXPECT_EQ(sent("max_tokens"), (Strings{"2", "3"}));
  static_cast<void>(load("", options + " --request-rate inf"));
  EXPECT_EQ(sent("max_tokens"), Strings(3, "2"));
}

}  // namespace
}  // namespace laptime::test
