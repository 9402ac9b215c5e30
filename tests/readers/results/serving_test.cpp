// Servers' results from different tools, and what must be alike before they are ranked.
#include <fmt/format.h>

#include "support/commands.h"

namespace laptime::test {
namespace {

class ServingResults : public CommandTest {
 protected:
  static std::string in_case(const std::string& name, const std::string& arguments) {
    return "cd '" + source_path("tests/data/cases/" + name) + "' && laptime compare " + arguments;
  }
  [[nodiscard]] Value of_case(const std::string& name, const std::string& arguments) const {
    return printed(in_case(name, arguments + " --format json"));
  }
  [[nodiscard]] Value of_text(const std::string& text, const std::string& name = "r.json") const {
    write(name, text);
    return printed("laptime compare --format json " + name);
  }
  static Strings each(const Value& report, const std::string& key) {
    return column(at(report, "rows"), key);
  }
};

TEST_F(ServingResults, HalfTheFramesAreOtherWork) {
  const Value report = of_case("omni-bench", "a.json b.json");
  EXPECT_EQ(each(report, "speedup"), (Strings{"", ""}));
  EXPECT_TRUE(has(notes_on(report, "shape"), "frames 81 and 40.5"));
  EXPECT_EQ(each(report, "time_ns"), (Strings{"20000000000", "10000000000"}));
  EXPECT_EQ(column(at(row_at(report, 0), "stages"), "name"), (Strings{"diffuse", "vae.decode"}));
}

TEST_F(ServingResults, TheWaitForASlotIsLeftOutBesideAnotherTool) {
  const Value report = of_case("queue-time", "lt.json vllm.json");
  for (const char* key : {"time_ns", "ttft_ns"}) {
    EXPECT_NEAR(number_at(row_at(report, 0), key), 53.876e6, 1e3);
    EXPECT_NEAR(number_at(row_at(report, 1), key), 53.876e6, 1e3);
  }
  EXPECT_LT(number_at(row_at(report, 0), "p99_time_ns"), 70e6);
  EXPECT_TRUE(has(notes_on(report, "queue_time"), "without the wait for a slot, 515 ms"));
  EXPECT_EQ(notes_on(report, "contradiction"), "");
  EXPECT_NEAR(number_at(row_at(of_case("queue-time", "lt.json"), 0), "time_ns"), 568.83e6, 1e4);
}

TEST_F(ServingResults, WithoutSingleRequestsOnlyMeansLoseTheirWait) {
  const Value report = of_text(
      R"({"laptime_load": 1, "label": "ours", "completed": 9, "request_throughput": 1, "request_goodput": 0.5,
          "mean_e2el_ms": 300, "p99_e2el_ms": 900, "mean_client_queue_time_ms": 200}
         {"completed": 9, "request_throughput": 1, "mean_e2el_ms": 100, "p99_e2el_ms": 110})");
  EXPECT_EQ(each(report, "time_ns"), (Strings{"100000000", "100000000"}));
  EXPECT_EQ(each(report, "p99_time_ns"), (Strings{"", "110000000"}));
  EXPECT_EQ(each(report, "goodput"), (Strings{"", ""}));
}

TEST_F(ServingResults, OneRunInTwoToolsTermsIsOnTheFrontInBoth) {
  const Value report = of_case("queue-time", "lt.json vllm.json");
  EXPECT_EQ(each(report, "pareto"), (Strings{"true", "true"}));
  EXPECT_TRUE(has(notes_on(report, "saturated"), "its limit on concurrency"));
}

TEST_F(ServingResults, TwoServersSweepsInOneFileMeetLoadByLoad) {
  std::string lines;
  for (const auto& [backend, tokens] : {std::pair("vllm", 100), std::pair("sglang", 120)}) {
    for (const int rate : {1, 20}) {
      lines += fmt::format(
          R"({{"backend": "{}", "request_rate": {}, "completed": 50, "request_throughput": {}, "output_throughput": {}}})",
          backend, rate, rate, rate * tokens);
    }
  }
  write("both.json", lines);
  const std::string text = unwrapped(run("laptime compare both.json").out);
  EXPECT_TRUE(has(text, "has 1.20x the throughput"));
  EXPECT_FALSE(contains(text, "has 24.0x"));
}

TEST_F(ServingResults, LoadsThatAskedDifferentlyAreNoRepeats) {
  const std::string load =
      R"({"laptime_load": 1, "completed": 9, "request_throughput": 1, "sent": )";
  const Value report = of_text(load + R"({"fields": {"temperature": 0}}})" + load +
                               R"({"fields": {"temperature": 1}}})");
  EXPECT_EQ(each(report, "setup"), (Strings{"sent_temperature=0", "sent_temperature=1"}));
}

TEST_F(ServingResults, AFieldThatOnlyOneLoadSentIsADifference) {
  const std::string load = R"({"laptime_load": 1, "completed": 9, "request_throughput": 1)";
  const std::string greedy =
      load + R"(, "sent": {"chat_template": false, "fields": {"top_k": 1}}})";
  EXPECT_TRUE(
      has(notes_on(of_text(greedy + load + R"(, "sent": {"chat_template": false}})"), "sent_top_k"),
          "differs: 1 and unset"));
  EXPECT_EQ(notes_on(of_text(greedy + load + "}"), "sent_top_k"), "");  // it does not say
}

TEST_F(ServingResults, ARunThatMayHaveLostRequestsIsNotBest) {
  const std::string name = "sglang-lost-requests";
  const Value report = of_case(name, "half.jsonl all.jsonl");
  EXPECT_EQ(each(report, "speedup"), (Strings{"", "1"}));
  EXPECT_TRUE(has(notes_on(report, "failed_requests"), "completed 110 requests against the 200"));
  EXPECT_TRUE(run(in_case(name, "all.jsonl half.jsonl")).out.starts_with("No ratio: half may"));
  EXPECT_EQ(each(of_case(name, "all.jsonl half.jsonl --set half.num_prompts=110"), "speedup"),
            (Strings{"1", "1.25"}));
  EXPECT_EQ(each(of_case(name, "all.jsonl half.jsonl --set '*.num_prompts=200'"), "failed"),
            (Strings{"0", "90"}));
}

TEST_F(ServingResults, NorDoesItPassAGate) {
  for (const char* name : {"all", "half"}) {
    const std::string file =
        source_path("tests/data/cases/sglang-lost-requests/") + name + ".jsonl";
    ASSERT_EQ(run(join({"laptime run -o", name, "-- cat", shell_path(file)}, " ")).status, 0);
  }
  const Outcome outcome = run("laptime diff all half --fail-above 1000%");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(unwrapped(outcome.err), "B has only 110 requests, where A has 200"));
}

TEST_F(ServingResults, TokensThatAreNotInTheTextGiveNoRatio) {
  const std::string name = "sglang-held-chunks";
  const Value report = of_case(name, "a.jsonl b.jsonl");
  EXPECT_EQ(each(report, "speedup"), (Strings{"1", ""}));
  EXPECT_TRUE(has(notes_on(report, "tokens"), "counts 1600 tokens/s, but by its text has 800"));
  EXPECT_TRUE(has(notes_on(report, "itl"), "b has an ITL of 0"));
  EXPECT_EQ(each(of_case(name, "a.jsonl b.jsonl --allow output_tokens"), "speedup"),
            (Strings{"1", "2"}));
}

TEST_F(ServingResults, APortIsNoSettingAndAKeyIsNotShown) {
  const Value report = of_case("sglang-result", "a.jsonl b.jsonl key.jsonl");
  EXPECT_EQ(each(report, "setup"), (Strings{"", "", ""}));
  EXPECT_EQ(number_at(row_at(report, 0), "p95_time_ns"), 1.2e9);
  EXPECT_FALSE(has(json_text(report), "made-up-0123"));
}

TEST_F(ServingResults, OlderSglangResultsAreRead) {
  EXPECT_EQ(each(of_case("sglang-0.4-refused", "r.jsonl"), "tokens_per_second"),
            (Strings{"500", "510"}));
  const std::string oldest =
      R"(", "dataset_name": "random", "total_input": 900, "total_output": 800, "total_output_retokenized": 800,
      "median_ttft": 80, "output_token_throughput": 400, "random_input_len": 9, "benchmark_duration": 2})";
  const Value report = of_text(R"({"backend": "sglang)" + oldest + R"({"backend": "trt)" + oldest);
  EXPECT_EQ(each(report, "setup"), (Strings{"sglang", "trt"}));
  EXPECT_EQ(number_at(row_at(report, 1), "tokens_per_second"), 400);
  EXPECT_EQ(number_at(row_at(report, 1), "median_ttft_ns"), 80e6);
}

TEST_F(ServingResults, ColumnsNamedAsVllmsKeysHaveItsUnits) {
  const Value report = of_case("serving-csv-refused", "r.csv");
  EXPECT_EQ(each(report, "name"), (Strings{"h200", "mi300x"}));
  EXPECT_EQ(each(report, "tokens_per_second"), (Strings{"4000", "3200"}));
  EXPECT_EQ(each(report, "ttft_ns"), (Strings{"900000000", "1100000000"}));
  const Value lengths = of_text(
      "max_num_seqs;completed;total_output_tokens;output_throughput\n8;10;1000;50,5\n16;10;1000;"
      "101,0\n16;10;9000;OOM\n32;10;9000;300\n",
      "r.csv");
  EXPECT_EQ(each(lengths, "speedup"), (Strings{"1", "2", "", ""}));
  EXPECT_EQ(each(lengths, "status"), (Strings{"pass", "pass", "oom", "pass"}));
}

TEST_F(ServingResults, EmbeddingIsNotGenerating) {
  const Value report = of_text(
      R"({"completed": 10, "duration": 1, "total_input_tokens": 100, "request_throughput": 10, "total_token_throughput": 100}
         {"completed": 10, "duration": 2, "total_input_tokens": 100, "total_output_tokens": 50, "request_throughput": 5})");
  EXPECT_EQ(each(report, "group"), (Strings{"0", "1"}));
}

TEST_F(ServingResults, OfflineResultsAreBatchesAndPrompts) {
  const Value report = of_text(
      R"({"avg_latency": 2.0, "latencies": [1.9, 2.1], "percentiles": {"50": 2.0}}
         {"elapsed_time": 10.0, "num_requests": 16, "total_num_tokens": 8000, "tokens_per_second": 800.0}
         {"completed": 16, "duration": 10, "total_input_tokens": 4000, "total_output_tokens": 4000, "request_throughput": 1.6})");
  EXPECT_EQ(each(report, "item"), (Strings{"batch", "prompt", "request"}));
  EXPECT_EQ(each(report, "group"), (Strings{"0", "1", "2"}));
  EXPECT_EQ(number_at(row_at(report, 0), "time_ns"), 2e9);
  EXPECT_EQ(each(report, "total_tokens_per_second"), (Strings{"", "800", "800"}));
  EXPECT_EQ(each(report, "tokens_per_second"), (Strings{"", "", "400"}));
  EXPECT_TRUE(has(notes_on(report, "tokens"), "counts input and output tokens together"));
}

TEST_F(ServingResults, SglangsOfflineResultsCountTheirPrefill) {
  const Value report = of_text(
      R"({"run_name": "default", "batch_size": 4, "input_len": 100, "output_len": 50, "prefill_latency": 0.5, "total_latency": 2}
         {"run_name": "served", "batch_size": 4, "input_len": 100, "output_len": 50, "latency": 4, "output_throughput": 66.7, "overall_throughput": 150}
         {"backend": "engine", "successful_requests": 8, "total_latency": 2, "total_input_tokens": 800, "total_output_tokens": 400, "output_throughput": 200})");
  EXPECT_EQ(each(report, "tokens_per_second"), (Strings{"100", "50", "200"}));
  EXPECT_EQ(each(report, "speedup"), (Strings{"1", "0.5", ""}));
}

TEST_F(ServingResults, AiperfsInterTokenLatencyIsTpot) {
  const std::string figures =
      R"({"request_throughput": {"unit": "requests/sec", "avg": 2}, "request_latency": {"unit": "ns", "avg": 2e9},
      "inter_token_latency": {"unit": "ms", "avg": 8}, "inter_chunk_latency": {"unit": "ms", "avg": 16},
      "output_token_throughput": {"avg": 500}, "output_sequence_length": {"avg": 250}, "output_token_count": {"avg": 50},
      "request_count": {"avg": 9}, "error_request_count": {"avg": 1}, "input_config": )";
  for (
      const char* config :
      {R"({"model": ["m"], "concurrency": 4})",
       R"({"model_names": ["m"], "perf_analyzer": {"stimulus": {"concurrency": 4}}})",
       R"({"endpoint": {"model_names": ["m"]}, "loadgen": {"concurrency": 4}})",
       R"({"models": {"items": [{"name": "m"}]}, "phases": [{"name": "warmup", "concurrency": 1}, {"concurrency": 4}]})"}) {
    const Value report = of_text(figures + config + "}");
    const Value& row = row_at(report, 0);
    EXPECT_EQ(number_at(row, "time_ns"), 2e9);
    EXPECT_EQ(number_at(row, "tpot_ns"), 8e6);
    EXPECT_EQ(number_at(row, "itl_ns"), 16e6);
    EXPECT_EQ(number_at(row, "failed"), 1);
    EXPECT_EQ(column(at(row, "fields"), "value"), (Strings{"4", "random", "m", "10", "250"}));
  }
}

TEST_F(ServingResults, AiperfsFirstVersionsKeptTheirMetricsTogether) {
  const Value report = of_text(
      R"({"records": {"request_count": {"avg": 9}, "request_throughput": {"avg": 2}, "ttft": {"unit": "ms", "avg": 5}}})");
  EXPECT_EQ(each(report, "ttft_ns"), Strings{"5000000"});
}

TEST_F(ServingResults, GuidellmsTimePerOutputTokenIsNotTpot) {
  const Value report = of_text(
      R"({"args": {"data": ["prompt_tokens=30,output_tokens=10"]}, "benchmarks": [{"type_": "generative_benchmark",
      "config": {"strategy": {"type_": "concurrent", "streams": 2}}, "metrics": {"request_totals": {"successful": 5, "errored": 0, "incomplete": 2, "total": 7},
      "requests_per_second": {"successful": {"mean": 2}}, "output_tokens_per_second": {"successful": {"mean": 20}, "total": {"mean": 25}},
      "prompt_token_count": {"successful": {"mean": 30}}, "output_token_count": {"successful": {"mean": 10}},
      "time_per_output_token_ms": {"successful": {"mean": 100}}, "inter_token_latency_ms": {"successful": {"mean": 50}}}}]})");
  const Value& row = row_at(report, 0);
  EXPECT_EQ(number_at(row, "tokens_per_second"), 20);
  EXPECT_EQ(number_at(row, "total_tokens_per_second"), 80);
  EXPECT_EQ(number_at(row, "tpot_ns"), 50e6);
  EXPECT_EQ(number_at(row, "failed"), 0);
  EXPECT_TRUE(has(notes_on(report, "incomplete"), "2 requests unfinished"));
}

TEST_F(ServingResults, GuidellmsFirstVersionIsWorkedOutFromItsRequests) {
  const std::string request =
      R"({"prompt_word_count": 5, "prompt_token_count": 8, "output_token_count": 11, "first_token_time": 1, )";
  const Value report = of_text(
      R"({"benchmarks": [{"args": {"model": "m"}, "benchmarks": [{"mode": "synchronous", "errors": [], "results": [)" +
      request + R"("start_time": 10, "end_time": 12}, )" + request +
      R"("start_time": 12, "end_time": 14}]}]}]})");
  EXPECT_EQ(number_at(row_at(report, 0), "tokens_per_second"), 5.5);
  EXPECT_EQ(number_at(row_at(report, 0), "tpot_ns"), 100e6);
}

TEST_F(ServingResults, OtherCommandsSayWhereAResultGoes) {
  write("r.json", R"({"avg_latency": 2.0, "latencies": [1.9, 2.1]})");
  write("r.txt", "Avg latency: 2.0 seconds\n");
  for (const char* command : {"analyze r.json", "steps r.json", "analyze r.txt", "steps r.txt"}) {
    EXPECT_TRUE(has(refusal(std::string("laptime ") + command),
                    "results (vllm-latency), and no trace or steps; `laptime compare` reads them"))
        << command;
  }
  EXPECT_TRUE(run("laptime diff r.json r.txt").out.starts_with("B is the same as A"));
}

TEST_F(ServingResults, WhatIsNotReadIsRefusedByName) {
  for (const auto& [text, message] :
       {std::pair("Run Info,Run Info,Timings\nRun ID,Run "
                  "Index,Duration\n,,Sec\na,0,30\n",
                  "give its benchmarks.json"),
        {"  NVIDIA AIPerf | LLM Metrics\n", "profile_export_aiperf.json"},
        {R"({"metadata": {"x_request_id": "a"}, "metrics": {}})", "give each run's summary"},
        {"| PP | TG | S_PP t/s | S_TG t/s |\n| 128 | 128 | 900 | 40 |\n", "llama-batched-bench"},
        {"| llama 7B Q4_0 | 3.56 GiB | CUDA | pp512 | 2400.01 ± 7.72 |\n",
         "without their header"}}) {
    write("r.txt", text);
    EXPECT_TRUE(has(refusal("laptime compare r.txt"), message));
  }
}

}  // namespace
}  // namespace laptime::test
