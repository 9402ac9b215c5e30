// Benchmarks' console output, as people paste it, save it and pass it through a spreadsheet.
#include "readers/results/console.h"

namespace laptime::test {
namespace {

constexpr const char* kLlamaTable = R"(  Device 0: NVIDIA L4, compute capability 8.9, VMM: yes
| model                  |     size | params | backend | ngl |          test |            t/s |
| ---------------------- | -------: | -----: | ------- | --: | ------------: | -------------: |
| llama 7B Q4_K - Medium | 3.80 GiB | 6.74 B | CUDA    |  99 |         pp512 | 2400.50 ± 7.72 |
| llama 7B Q4_K - Medium | 3.80 GiB | 6.74 B | CUDA    |  99 | tg128 @ d4096 |   50.25 ± 0.59 |

build: 3469684a (1275)
)";

constexpr const char* kLlamaCsv =
    R"(build_number,gpu_info,backends,model_type,n_gpu_layers,n_prompt,n_gen,n_depth,avg_ns,avg_ts,stddev_ts
"1275","NVIDIA L4","CUDA","llama 7B Q4_0","99","512","0","0","250000000","2048.100000","7.72"
"1275","NVIDIA L4","CUDA","llama 7B Q4_0","99","0","128","0","2000000000","64.000000","0.59"
)";

constexpr const char* kLlamaJson = R"([
  {
    "model_type": "llama 7B Q4_0", "n_prompt": 512, "n_gen": 0,
    "avg_ns": 250000000, "avg_ts": 2051.28, "samples_ns": [ 240000000, 260000000 ]
  }
]
)";

constexpr const char* kAiperfCsv = R"(Metric,avg,min,p50
Inter Token Latency (ms),8.25,6.00,8.00
Output Sequence Length (tokens),100.00,90.00,100.00
Request Latency (ms),1500.25,600.00,1400.00

Metric,Value
Output Token Throughput (tokens/sec),2000.50
Request Throughput (requests/sec),20.00
)";

constexpr const char* kOneBatch = R"(Warmup ...
Prefill. latency: 4.00000 s, throughput:    128.00 token/s
Total. latency:  9.000 s, throughput:     71.11 token/s
Benchmark ...
Prefill. latency: 0.50000 s, throughput:   1024.00 token/s
Decode 0. Batch size: 4, latency: 0.10000 s, throughput:     40.00 token/s
Decode.  median latency: 0.05000 s, median throughput:     80.00 token/s
Total. latency:  2.000 s, throughput:    320.00 token/s
)";

constexpr const char* kThroughputLines =
    "Throughput: 10.00 requests/s, 3000.00 total tokens/s, 1000.00 output tokens/s\n";

TEST_F(ConsoleResults, EachFormatGivesItsRate) {
  const std::string key = "tokens_per_second";
  EXPECT_EQ(each(serving_block(10, 5), key), Strings{"2000"});
  EXPECT_EQ(each(kLlamaTable, key), (Strings{"2400.5", "50.25"}));
  EXPECT_EQ(each(kLlamaCsv, key), (Strings{"2048", "64"}));
  EXPECT_EQ(each(kLlamaJson, key), Strings{"2048"});
  EXPECT_EQ(each(kAiperfCsv, key), Strings{"2000.5"});
  EXPECT_EQ(each(kOneBatch, key), Strings{"64"});
  EXPECT_EQ(each(kThroughputLines, key), Strings{"1000"});
}

TEST_F(ConsoleResults, WindowsAndTerminalsChangeNothing) {
  std::string chatter;
  for (int i = 0; i < 300; ++i) chatter += "INFO 01-02 03:04:05 [loader.py:12] Loading weights\n";
  for (const std::string& text :
       Strings{serving_block(10, 5), kLlamaTable, kLlamaCsv, kLlamaJson, kAiperfCsv, kOneBatch,
               kThroughputLines, "Avg latency: 1.25 seconds\n"}) {
    const std::string expected = rows_text(text);
    const std::string windows = replacing(text, "\n", "\r\n");
    for (const std::string& variant :
         {"\xEF\xBB\xBF" + windows, filtered(windows, "iconv -f utf-8 -t utf-16"),
          replacing(text, "(.+)", "\x1b[32m\\1\x1b[0m"), replacing(text, "(.+)", "    \\1"),
          replacing(text, "(.+)", "2026-01-02T03:04:05.678Z [pod/a/b] \\1"),
          fmt::format("Ours:\n\n```text\n{}```\n", text),
          fmt::format("me@box:~$ ./bench.sh\n{}me@box:~$ ", text), chatter + text}) {
      EXPECT_EQ(rows_text(variant), expected) << variant;
    }
  }
}

TEST_F(ConsoleResults, SpreadsheetsChangeNothing) {
  const auto with_commas = [](const std::string& text) {
    return replacing(text, R"((\d)\.(\d))", R"(\1,\2)");
  };
  const auto grouped = [](const std::string& text) {
    return replacing(text, R"(\b(\d{1,3})(\d{3}\.\d\d)\b)", R"("\1,\2")");
  };
  const std::string block = serving_block(10, 5);
  const std::string cells = replacing(block, ":  +", ":,");
  const std::vector<std::pair<std::string, Strings>> cases{
      {block,
       {replacing(block, "(.+)", R"("\1",,)"), with_commas(replacing(block, ":  +", ";")),
        grouped(cells), replacing(block, "8000", "8,000")}},
      {kAiperfCsv,
       {with_commas(replacing(kAiperfCsv, ",", ";")), grouped(kAiperfCsv),
        replacing(kAiperfCsv, "\n", ",,\n"), replacing(kAiperfCsv, "([^,\n]+)", R"("\1")")}},
      {kLlamaCsv, {with_commas(replacing(replacing(kLlamaCsv, "\"", ""), ",", ";"))}},
      {kLlamaTable,
       {with_commas(replacing(kLlamaTable, R"( *\| *)", ";")),
        replacing(kLlamaTable, "(.+)", R"("\1")"), replacing(kLlamaTable, "(.*Q4.*)", R"("\1",,)"),
        replacing(kLlamaTable, " ", "\xC2\xA0")}}};
  for (const auto& [text, variants] : cases) {
    const std::string expected = rows_text(text);
    for (const std::string& variant : variants) EXPECT_EQ(rows_text(variant), expected) << variant;
  }
}

TEST_F(ConsoleResults, OutputIsFoundInTheStringsOfJson) {
  EXPECT_EQ(each(json_text(Object{{"raw_output", serving_block(10, 5)}}), "tokens_per_second"),
            Strings{"2000"});
  List lines;
  for (const std::string_view line : split(kLlamaTable, '\n'))
    lines.emplace_back(fmt::format("{}\n", line));
  EXPECT_EQ(each(json_text(Object{{"outputs", Object{{"text", lines}}}}), "tokens_per_second"),
            (Strings{"2400.5", "50.25"}));
  write("own.json", R"({"speed": 12})");
  EXPECT_TRUE(has(refusal("laptime compare own.json"), "nor is it a benchmark's result"));
}

TEST_F(ConsoleResults, UnlikeWorkShowsWithoutACountOfRequests) {
  const auto groups = [&](const char* first, const char* second) {
    const char* form = "Throughput: {} requests/s, {} total tokens/s, {} output tokens/s\n";
    std::string text;
    for (const char* rates : {first, second}) {
      const std::vector<std::string_view> parts = split(rates, ' ');
      text += fmt::format(fmt::runtime(form), parts[0], parts[1], parts[2]);
    }
    return each(text, "group");
  };
  const Strings apart{"0", "1"};
  EXPECT_EQ(groups("0.01 330.00 2.00", "0.01 45.00 44.00"), apart);
  EXPECT_EQ(groups("0.01 330.00 2.00", "10.00 3000.00 1000.00"), apart);
  EXPECT_EQ(groups("0.10 3000.00 1000.00", "0.10 300.00 100.00"), apart);
  EXPECT_EQ(groups("0.05 162.00 54.00", "1.00 3000.00 1000.00"), (Strings{"0", "0"}));
  EXPECT_EQ(each("gpu,total_input_tokens,total_output_tokens,num_prompts,output_throughput\n"
                 "a,1000,1000,10,400\nb,8000,8000,10,100\n",
                 "group"),
            apart);
  EXPECT_EQ(each("gpu,total_input_tokens,total_output_tokens,output_throughput\n"
                 "a,1000,1000,400\nb,8000,1000,100\n",
                 "group"),
            apart);
}

TEST_F(ConsoleResults, TwoServersInOneFileAreNoSweepOfCounts) {
  const Strings one_ratio{"1", ""};
  EXPECT_EQ(each("backend,completed,output_throughput\na,200,800\nb,110,1000\n", "speedup"),
            one_ratio);
  EXPECT_EQ(each("## A\n" + serving_block(20, 5) + "## B\n" + serving_block(11, 2), "speedup"),
            one_ratio);
  EXPECT_EQ(
      each("## 20 prompts\n" + serving_block(20, 5) + "## 10 prompts\n" + serving_block(10, 5),
           "speedup"),
      (Strings{"1", "0.5"}));
}

TEST_F(ConsoleResults, APipeThatHoldsNoneStillReachesTheReaderOfLogs) {
  write("a.log", "completed step: 0, seconds: 2.0\ncompleted step: 1, seconds: 2.0\n");
  EXPECT_EQ(
      items_of(at(printed("cat a.log | laptime compare - a.log --format json"), "rows")).size(), 2);
  EXPECT_TRUE(has(unwrapped(refusal("echo words | laptime compare -")), "or a log with the steps"));
}

TEST_F(ConsoleResults, ACommandHoldsForTheFiguresThatFollowOneAnother) {
  const std::string line =
      "Throughput: 20.00 requests/s, 2000.00 total tokens/s, 1000.00 output tokens/s\n";
  EXPECT_EQ(each("$ vllm bench throughput --model org/m\n" + line + line + line, "runs"),
            Strings{"3"});
}

TEST_F(ConsoleResults, AnIntegratedGpuBesideAnotherIsNotTheDevice) {
  const std::string found =
      "ggml_vulkan: 0 = Small (radv) | uma: 1 | fp16: 1\nggml_vulkan: 1 = Large (radv) | uma: 0 | "
      "fp16: 1\n";
  EXPECT_EQ(each(found + replacing(kLlamaTable, ".*Device 0.*", ""), "device"),
            (Strings{"Large", "Large"}));
}

TEST_F(ConsoleResults, SettingsComeFromAboveTheBlock) {
  const std::string expected =
      "concurrency=4 dataset=random input_tokens=800 model=org/m num_prompts=16 output_tokens=1000";
  for (const char* above :
       {"Namespace(api_key='made-up-0123', model='org/m', dataset_name='random', num_prompts=16, "
        "label=None, max_concurrency=4)\n",
        "$ vllm bench serve --model org/m \\\n  --dataset-name=random --num-prompts 16 "
        "--max-concurrency 4 --request-rate $RATE\n"}) {
    EXPECT_EQ(fields_text(above + serving_block(10, 5)), expected);
    EXPECT_EQ(each(above + serving_block(10, 5), "failed"), Strings{"6"});
  }
  EXPECT_EQ(each("100%|#####| 12/12 [00:05<00:00]\n" + serving_block(10, 5), "failed"),
            Strings{"2"});
}

TEST_F(ConsoleResults, AManualsCommandCountsNoFailures) {
  EXPECT_EQ(each("```\nvllm bench serve --num-prompts 16\n```\nFor one size:\n```\n" +
                     serving_block(10, 5),
                 "failed"),
            Strings{""});
}

TEST_F(ConsoleResults, TwoSweepsOfCountsHaveLostNoRequests) {
  write("a.txt", serving_block(10, 5) + serving_block(20, 5));
  write("b.txt", serving_block(10, 10) + serving_block(20, 10));
  EXPECT_EQ(column(at(printed("laptime compare a.txt b.txt --format json"), "rows"), "speedup"),
            (Strings{"1", "2", "0.5", "1"}));
}

TEST_F(ConsoleResults, JsonLinesOfLlamaBenchAreNoTable) {
  EXPECT_EQ(each("ggml_cuda_init: found 1 CUDA devices:\n"
                 R"({"n_prompt": 0, "n_gen": 8, "avg_ns": 1000000000, "avg_ts": 8.0})",
                 "tokens_per_second"),
            Strings{"8"});
}

TEST_F(ConsoleResults, ABlockWithoutFiguresIsRefusedByItsLine) {
  write("r.txt", replacing(serving_block(10, 5), R"(\d+\.\d\d)", "xx.xx"));
  EXPECT_TRUE(has(refusal("laptime compare r.txt"), "line 3: 'xx.xx' is not one number"));
  const std::string block = serving_block(10, 5);
  EXPECT_EQ(each(block.substr(0, block.find("50.50")), "ttft_ns"), Strings{""});
}

TEST_F(ConsoleResults, WhatARecordPrintedAndSavedIsOneRun) {
  write("out.txt", serving_block(10, 3));
  write(
      "out.json",
      R"({"completed": 10, "duration": 3.001, "total_input_tokens": 8000, "total_output_tokens": 10000,
            "request_throughput": 3.3322, "output_throughput": 3333.331, "mean_ttft_ms": 1250.496})");
  ASSERT_EQ(run("laptime run -o r -- sh -c 'cat out.txt' && cp out.json r/").status, 0);
  const Value report = printed("laptime compare r --format json");
  EXPECT_EQ(column(at(report, "rows"), "tokens_per_second"), Strings{"3333.331"});
  EXPECT_EQ(column(at(report, "rows"), "runs"), Strings{"1"});
}

TEST_F(ConsoleResults, APipeIsReadAsAResultOrElseAsATable) {
  write("r.txt", serving_block(10, 5));
  write("r.json", kLlamaJson);
  for (const std::string name : {"r.txt", "r.json"}) {
    const Value report = printed(fmt::format("cat {} | laptime compare - --format json", name));
    EXPECT_NEAR(number_at(row_at(report, 0), "tokens_per_second"), 2024, 24);
  }
  write("t.csv", "Name,Time (s)\nA,2\nB,1\n");
  EXPECT_TRUE(run("cat t.csv | laptime compare -").out.starts_with("B is fastest"));
}

TEST_F(ConsoleResults, OfflineLinesHaveTheirShapes) {
  EXPECT_EQ(fields_text(kOneBatch), "batch=4 dataset=random input_tokens=128 output_tokens=32");
  EXPECT_EQ(fields_text(kThroughputLines), "input_tokens=200 output_tokens=100 total_tokens=300");
  const std::string latency = "Avg latency: 2.0 seconds\n50% percentile latency: 1.5 seconds\n";
  EXPECT_EQ(fields_text("Namespace(batch_size=8, input_len=32, output_len=128, dtype='auto', "
                        "tensor_parallel_size=2)\n" +
                        latency),
            "batch=8 dataset=random devices=2 input_tokens=32 output_tokens=128 tp=2");
  EXPECT_EQ(each(latency + latency, "name"), (Strings{"line 1", "line 3"}));
}

TEST_F(ConsoleResults, LlamaBenchRanksOnlyOneTestOfOneQuantization) {
  EXPECT_EQ(each(kLlamaTable, "workload"), (Strings{"prefill, pp512", "decode, tg128 @ d4096"}));
  const std::string faster = replacing(replacing(kLlamaTable, "1275", "1300"), "50.25", "100.50");
  EXPECT_EQ(each(kLlamaTable + faster, "speedup"), (Strings{"1", "1", "1", "2"}));
  EXPECT_EQ(each(kLlamaTable + replacing(faster, "Q4_K - Medium", "Q8_0"), "speedup"),
            (Strings{"", "", "", ""}));
  EXPECT_EQ(each("Test,Speed (tok/s)\npp512,900\ntg128,30\n", "group"), (Strings{"0", "1"}));
}

}  // namespace
}  // namespace laptime::test
