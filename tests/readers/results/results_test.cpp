// Tables as people save them, and other tools' result files.
#include "laptime/base/text.h"
#include "laptime/readers/results/reader.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

/// Returns each row's name, seconds and devices.
std::string table_digest(const std::string& text, TableOptions options = {}) {
  Warnings warnings;
  Strings rows;
  for (const laptime::Run& result : read_table(text, options, warnings)) {
    rows.push_back(result.name + " " +
                   text_of(std::round(result.value(Metric::kTime).value_or(0) * 1e6) / 1e6) + " " +
                   result.text("devices"));
  }
  return join(rows, "; ");
}

TEST(TypedTable, GivesOneResultHoweverItWasSaved) {
  for (const char* text : {"Config,GPUs,Time (s)\nA,4,1.148\nB,8,10.25\n",
                           "Config;GPUs;Time (s)\nA;4;1,148\nB;8;10,25\n",
                           "Config,GPUs,Time (s)\nA,4,\"1,148\"\nB,8,\"10,25\"\n",
                           "Our results,,\n\nConfig,GPUs,Time "
                           "(s)\n,,\nA,4,1.148\n\nB,8,10.25\nTotal,12,11.398\nmeasured twice\n",
                           "CONFIG\tgpus\tTIME (S)\nA\t4\t1.148\nB\t8\t10.25",
                           "config,num_gpus,time_ms\nA,4,\"1,148.0\"\nB,8,10250\n",
                           "Config,GPUs,Time\nA,4,1148 ms\nB,8,10.25s\n",
                           "Config,GPUs,Time\n,,s\nA,4,1.148\nB,8,10.25\n",
                           "| Config | GPUs | Time (s) |\n|---|--:|--:|\n| A | 4 | **1.148** |\n| "
                           "B | 8 | 10.25 ± 0.1 |\n"}) {
    EXPECT_EQ(table_digest(text), "A 1.148 4; B 10.25 8") << text;
  }
}

TEST(TypedTable, WhatCouldMeanTwoThingsIsRefusedByName) {
  const auto fault = [](const std::string& text) { return error_of([&] { table_digest(text); }); };
  EXPECT_TRUE(has(fault("Config;Time (ms)\nA;1,148\nB;9,976\n"),
                  "line 2: '1,148', under 'Time (ms)', could have thousands or decimals"));
  EXPECT_EQ(table_digest("Config;Time (ms)\nA;1,148\n", {','}), "A 0.001148 ");
  EXPECT_EQ(table_digest("Config;Time (ms)\nA;1,148\n", {'.'}), "A 1.148 ");
  EXPECT_TRUE(has(fault("Config,Latency\nA,1.5\nB,2\n"), "the column 'Latency' has no unit"));
  EXPECT_TRUE(has(fault("Config,Time (s)\nA,1,5\nB,2\n"), "line 2: has 3 cells"));
  EXPECT_TRUE(has(fault("Config,Time (s)\nA,2\nB,3 GB\n"), "has a unit of another kind"));
  EXPECT_TRUE(has(fault("Config,Time (s)\nA,2\nB,0\n"), "is not above 0"));
}

TEST(TypedTable, NodesTimesDevicesAreMultiplied) {
  EXPECT_EQ(table_digest("Config,GPUs,Time (s)\nA,2x8,1\nB,8xH100,1\nC,2 x 4 H100,1\nD,2x4090,1\n"),
            "A 1 16; B 1 8; C 1 8; D 1 2");
}

TEST(TypedTable, ARatioBesideAFigureIsPassedOver) {
  EXPECT_EQ(table_digest("Config,Latency (s)\nA,12.0 (1.0x)\nB,6.0 (-50%)\n"), "A 12 ; B 6 ");
  EXPECT_TRUE(has(error_of([] { table_digest("Config,Latency (s)\nA,12.0 (cold)\n"); }),
                  "line 2: '12.0 (cold)' is not a number"));
}

TEST(TypedTable, ClockTimesAreReadUnlessTheyCouldMeanTwoThings) {
  EXPECT_EQ(table_digest("Config,Time\nA,0:01:30\nB,1:30.5\nC,2m5s\n"), "A 90 ; B 90.5 ; C 125 ");
  EXPECT_EQ(table_digest("Config,Time (mm:ss)\nA,1:30\n"), "A 90 ");
  EXPECT_EQ(table_digest("Config,Time (hh:mm)\nA,1:30\n"), "A 5400 ");
  EXPECT_EQ(table_digest("Config,Time,Latency (s)\nA,14:30:05,2\n"), "A 2 ");
  EXPECT_TRUE(has(error_of([] { table_digest("Config,GPUs,Time\nA,4,1:30\n"); }),
                  "line 2: '1:30', under 'Time', could be minutes and seconds, or hours"));
}

TEST(TypedTable, AFailureIsNoFigure) {
  Warnings warnings;
  const std::vector<laptime::Run> results =
      read_table("Config,Time (s)\nA,2\nB,OOM\nC,-\n", {}, warnings);
  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[1].status, RunStatus::kOom);
  EXPECT_TRUE(results[2].figures.empty());
}

TEST(ResultFile, SglangLinesHaveTheirServersSettings) {
  const std::string line =
      R"({"tag": "a", "backend": "sglang", "dataset_name": "random", "request_rate": Infinity, "max_concurrency": 8, "random_input_len": 100,
      "server_info": {"version": "0.5", "model_path": "m", "dtype": "bfloat16", "tp_size": 2}, "duration": 10, "completed": 50, "total_input_tokens": 5000,
      "total_output_tokens": 10000, "request_throughput": 5, "input_throughput": 500, "output_throughput": 1000, "mean_e2e_latency_ms": 1500, "mean_tpot_ms": NaN})";
  ASSERT_TRUE(is_result_file(line));
  Warnings warnings;
  const std::vector<laptime::Run> results = read_result_file(line + "\n" + line, warnings);
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].runs, 2);
  EXPECT_EQ(results[0].format, "sglang");
  EXPECT_EQ(results[0].value(Metric::kTime), 1.5);
  EXPECT_EQ(results[0].value(Metric::kTpot), std::nullopt);
  EXPECT_EQ(results[0].text("precision") + results[0].text("output_tokens") + results[0].text("tp"),
            "bf162002");
  EXPECT_TRUE(has(error_of([&] { read_result_file(line.substr(0, 200), warnings); }), "cut short"));
}

TEST(ResultFile, ACsvTakesTheDecimalMarkThatIsGiven) {
  for (const std::string csv :
       {"benchmark_name;gpu_backend;status;latency_ms\nlogp;cuda;pass;1,148\n",
        "laptime_bench;run_id;operation;workload;status;latency_ms\n1;a;dispatch;dispatch;pass;1,"
        "148\n"}) {
    Warnings warnings;
    const auto seconds = [&](TableOptions options) {
      return read_result_file(csv, warnings, options).at(0).value(Metric::kTime).value();
    };
    EXPECT_TRUE(has(error_of([&] { seconds({}); }), "--decimal comma"));
    EXPECT_DOUBLE_EQ(seconds({','}), 0.001148);
    EXPECT_DOUBLE_EQ(seconds({'.'}), 1.148);
  }
}

constexpr const char* kNcclTests = R"(# Collective test starting: all_gather_perf
# nThread 1 nGpus 2 minBytes 1024 warmup iters: 5 iters: 20
#  Rank  0 Group  0 Pid 1 on a device  0 [0x07] NVIDIA A100
#  Rank  1 Group  0 Pid 1 on a device  1 [0x0a] NVIDIA A100
# size count type redop root time algbw busbw #wrong time algbw busbw #wrong
 1024 256 float none -1 10.5 0.10 0.05 0 9.9 0.1 0.05 0
 2048 512 float none -1 11.5 0.18 0.09 3 9.9 0.1 0.05 0
)";

TEST(ResultFile, NcclTestsGiveAResultForEachSize) {
  Warnings warnings;
  const std::vector<laptime::Run> results = read_result_file(kNcclTests, warnings);
  ASSERT_EQ(results.size(), 2);
  EXPECT_DOUBLE_EQ(*results[0].value(Metric::kTime), 10.5e-6);
  EXPECT_EQ(results[0].text("workload") + results[0].text("devices"), "all_gather2");
  EXPECT_EQ(results[1].reason, "3 elements were wrong");
  EXPECT_EQ(codes(warnings), Strings{"cut-short"});
}

TEST(ResultFile, EveryConsoleFormatIsReadBehindTheSamePrefixes) {
  const char* llama_bench = "| model | test | t/s |\n| llama 7B Q4_0 | tg128 | 50.25 |\n";
  for (const char* text : {kNcclTests, llama_bench}) {
    Warnings warnings;
    const laptime::Run plain = read_result_file(text, warnings).at(0);
    for (const char* prefix : {"[1,0]<stdout>:", "[1,0] <stdout>: ", " 0: ", "[pod/a/b] ",
                               "2026-01-02T03:04:05.678Z stdout F ", "(Worker pid=12) "}) {
      std::string prefixed;
      for (const std::string_view line : split(text, '\n')) {
        prefixed.append(prefix).append(line).append("\n");
      }
      const laptime::Run result = read_result_file(prefixed, warnings).at(0);
      EXPECT_EQ(result.value(Metric::kTime), plain.value(Metric::kTime)) << prefix;
      EXPECT_EQ(result.value(Metric::kTokens), plain.value(Metric::kTokens)) << prefix;
      EXPECT_EQ(result.facts.size(), plain.facts.size()) << prefix;
    }
  }
}

TEST(ResultFile, ASpreadsheetsRowOfMeansIsNoTestOfLlamaBench) {
  for (const std::string label : {"Mean", "avg", "geomean"}) {
    Warnings warnings;
    const std::string table =
        "model;test;t/s\nllama 7B Q4_0;tg128;50.25\n" + label + ";tg128;50.25\n";
    EXPECT_EQ(read_result_file(table, warnings).size(), 1) << label;
  }
}

std::vector<laptime::Run> rows_of(const std::string& text) {
  Warnings warnings;
  return read_table(text, {}, warnings);
}

TEST(TypedTable, RowsThatDifferInASettingOrANoteAreNoRepeats) {
  for (const std::string heading : {"Power limit (W)", "GPU memory utilization",
                                    "max_num_batched_tokens", "Chunk size (KB)", "Notes"}) {
    EXPECT_EQ(rows_of("GPU," + heading + ",Tokens/s\nH100,700,1000\nH100,400,800\n").size(), 2)
        << heading;
  }
}

TEST(TypedTable, RatesAreReadInTheirOwnUnits) {
  const auto figure = [](const std::string& heading, const std::string& cell, Metric metric) {
    return rows_of("Config,GPUs," + heading + "\na,8," + cell + "\n")[0].value(metric);
  };
  EXPECT_EQ(figure("Tokens/GPU/sec", "3000", Metric::kDeviceTokens), 3000);
  EXPECT_EQ(figure("Throughput/GPU (tok/s)", "3000", Metric::kDeviceTokens), 3000);
  EXPECT_EQ(figure("Samples/s/GPU", "30", Metric::kItems), 240);
  EXPECT_EQ(figure("Tokens/s (output)", "12.5k", Metric::kTokens), 12500);
  EXPECT_EQ(figure("Per-request throughput (tok/s),Aggregate (tok/s)", "40,2560", Metric::kTokens),
            2560);
  EXPECT_EQ(figure("Throughput (FPS)", "24", Metric::kItems), 24);
  EXPECT_EQ(figure("Speed (it/s)", "2 s/it", Metric::kItems), 0.5);
  EXPECT_EQ(figure("Bandwidth (Gb/s)", "400", Metric::kBandwidth), 50);
  EXPECT_EQ(figure("Prefill time (ms),TPOT (ms)", "120,10", Metric::kTime), std::nullopt);
  for (const char* text : {"Config,Speed\na,2500 tok/s/GPU\nb,18000 tok/s\n",
                           "Config,Speed\na,25 images/s\nb,8 steps/s\n", "Config,Widgets/s\na,3\n",
                           "Config\tTokens/s\na\t1.234\nb\t980\n"}) {
    EXPECT_NE(error_of([&] { rows_of(text); }), "") << text;
  }
}

TEST(TypedTable, AWideOneHasARunInEachColumn) {
  const std::vector<laptime::Run> results =
      rows_of("Batch,H100 latency (ms),MI300X latency (ms)\n1,10,12\n8,20,OOM\n");
  ASSERT_EQ(results.size(), 4);
  EXPECT_EQ(results[1].name + results[1].text("device") + results[1].text("batch"),
            "MI300XMI300X1");
  EXPECT_EQ(results[1].value(Metric::kTime), 0.012);
  EXPECT_EQ(results[2].status, RunStatus::kPass);
  EXPECT_EQ(results[3].status, RunStatus::kOom);
}

TEST(TypedTable, OnlyAPlainPassIsOne) {
  const std::vector<laptime::Run> results = rows_of(
      "Config,Time (s),Status\na,3,OK\nb,2,OOM at step 40\nc,1,NaN loss\nd,OOM (80GB),\nSource: "
      "ours, March\n");
  ASSERT_EQ(results.size(), 4);
  EXPECT_TRUE(results[0].passed());
  EXPECT_EQ(results[1].status, RunStatus::kOom);
  EXPECT_EQ(results[2].reason, "NaN loss");
  EXPECT_EQ(results[3].status, RunStatus::kOom);
}

}  // namespace
}  // namespace laptime::test
