// `laptime bench` on the CPU, and what other commands make of its results.
#include "laptime/base/text.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

class BenchCommand : public CommandTest {
 protected:
  static constexpr const char* kSmoke = "laptime bench --smoke --device cpu ";

  [[nodiscard]] Value smoke(const std::string& options) const {
    return printed(kSmoke + options + " --format json");
  }

  /// The stored run of an H100, and another machine's that takes twice as long.
  void write_two_machines() const {
    write("h100.json", read_bytes(source_path("tests/data/bench-v1.json")));
    write("other.py", R"(import json
run = json.load(open("h100.json"))
del run["rows"][0]
for row in run["rows"]:
    row.update(run_id="other", gpu_name="Other GPU", latency_ms=row["latency_ms"] and 2 * row["latency_ms"])
json.dump(run, open("other.json", "w"), sort_keys=True, indent=2)
)");
    ASSERT_EQ(run("python3 other.py").status, 0);
  }
};

TEST_F(BenchCommand, EveryKernelIsRightAtOddShapes) {
  const Value report = smoke(
      "--workloads logp sampling grpo-loss pack gemm copy dispatch ffn --layouts tp1 --dtype "
      "half,bfloat16 "
      "--vocab-sizes 37 --logits masked --hidden-dim 72 --mask-densities 0,0.5 --gemm-sizes 3x5x7");
  EXPECT_EQ(column(at(report, "rows"), "status"), Strings(32, "pass"));
}

TEST_F(BenchCommand, RowsSayWhatRanAndCountItsWork) {
  const Value report = smoke("--workloads logp,sampling-fused --seed 7 --top-k 5 --repeat 3");
  const Value& native = row_at(report, 0);
  const Value& fused = row_at(report, 1);
  const Value& sampling = row_at(report, 2);
  EXPECT_EQ(text_of(at(fused, "benchmark_name")), "logp_fused");
  EXPECT_EQ(text_of(at(fused, "gpu_backend")), "cpu");
  EXPECT_EQ(text_of(at(fused, "dtype")), "fp32");
  EXPECT_EQ(number_at(fused, "seed"), 7);
  EXPECT_EQ(number_at(fused, "flops"), 5 * 2 * 4 * 32);
  EXPECT_EQ(number_at(fused, "peak_bytes"), 8 * (32 * 4 + 8 + 4));
  EXPECT_EQ(number_at(native, "peak_bytes") - number_at(fused, "peak_bytes"), 8 * 32 * 4);
  EXPECT_DOUBLE_EQ(number_at(fused, "tokens_per_sec"), 8e3 / number_at(fused, "latency_ms"));
  EXPECT_DOUBLE_EQ(number_at(fused, "ceiling_share"),
                   number_at(fused, "gbps") / number_at(at(report, "ceilings"), "memory_gbps"));
  EXPECT_EQ(number_at(sampling, "total_tokens"), 2);
  EXPECT_EQ(number_at(sampling, "top_k"), 5);
  EXPECT_TRUE(at(sampling, "seq_len").is_null());
  EXPECT_EQ(items_of(at(items_of(at(report, "samples")).at(2), "cold_ns")).size(), 3U);
}

TEST_F(BenchCommand, TheRunGoesOnAfterMemoryRanOut) {
  const Value report =
      smoke("--workloads logp --vocab-sizes 2000000000,20000,32 --memory-limit 1MiB");
  EXPECT_EQ(column(at(report, "rows"), "status"),
            (Strings{"oom", "oom", "oom", "pass", "pass", "pass"}));
  EXPECT_TRUE(at(row_at(report, 0), "latency_ms").is_null());
  EXPECT_TRUE(at(row_at(report, 0), "tokens_per_sec").is_null());
  EXPECT_EQ(column(at(report, "warnings"), "code"), (Strings{"no-ceiling", "smoke"}));
}

TEST_F(BenchCommand, DenseWorkIsNotHeldAgainstMemoryAlone) {
  const std::string ffn =
      "--workloads ffn-deterministic --layouts tp1 --directions forward --tokens 1,512 "
      "--hidden-dim 256";
  const Value report = smoke(ffn);
  EXPECT_GT(number_at(row_at(report, 0), "ceiling_share"), 0);
  EXPECT_TRUE(at(row_at(report, 1), "ceiling_share").is_null());
  EXPECT_GT(number_at(row_at(smoke(ffn + " --workloads gemm --dtype bf16"), 1), "ceiling_share"),
            0);
}

TEST_F(BenchCommand, ArraysThatCannotBeSavedCostNoRow) {
  ASSERT_EQ(run("mkdir -p arrays/dispatch,.safetensors").status, 0);
  const Value report = smoke("--workloads dispatch --save-arrays arrays");
  EXPECT_EQ(text_of(at(row_at(report, 0), "status")), "pass");
  EXPECT_PRED2(contains, text_of(at(row_at(report, 0), "notes")), "were not saved");
}

TEST_F(BenchCommand, NothingStandsInForAMissingDevice) {
  const Outcome outcome =
      run("laptime bench --smoke --device cuda:99 --workloads logp-fused --format json");
  EXPECT_EQ(outcome.status, 0);
  const Value report = parse_json(outcome.out);
  EXPECT_EQ(column(at(report, "rows"), "status"), Strings{"blocked"});
  EXPECT_TRUE(at(row_at(report, 0), "gpu_name").is_null());
  EXPECT_PRED2(contains, outcome.err, "nothing was measured");
}

TEST_F(BenchCommand, BadOptionsAreNamed) {
  for (const auto& [options, words] : std::vector<std::pair<std::string, std::string>>{
           {"--workloads logp-fast", "there are logp-native, logp-fused"},
           {"--dtype fp8", "not one of fp16, bf16, fp32"},
           {"--batch-sizes 8,x", "--batch-sizes"},
           {"--seq-lens ,", "the list is empty"},
           {"--top-p nan", "from 0 to 1"},
           {"--sizes 1XB", "not a size"},
           {"--layouts tp3", "not a layout"},
           {"--workloads ffn --world-sizes 3", "no layout of ffn has 3 ranks"},
           {"--device tpu", "not one of cpu"},
           {"--workloads ffn --layouts tp2 --world-sizes 1", "no shape"},
           {"--table nope", "no table"},
           {"-o out.xyz", "implies no format"}}) {
    EXPECT_PRED2(contains, refusal(kSmoke + options), words);
  }
}

TEST_F(BenchCommand, AFolderKeepsEveryRunAndNeverMixesColumns) {
  const std::string command =
      std::string(kSmoke) + "--workloads dispatch --no-summary --output-dir a/b";
  EXPECT_EQ(run(command).out, "");
  ASSERT_EQ(run(command + " --workloads pack").status, 0);
  EXPECT_EQ(run("wc -l < a/b/perf_report_CPU.csv; ls a/b/*.json | wc -l").out, "5\n3\n");
  EXPECT_PRED2(contains, read_bytes(path("a/b/report.md")), "3 pass");
  EXPECT_EQ(items_of(at(printed("laptime compare a/b --format json"), "environments")).size(), 2U);

  write("a/b/perf_report_CPU.csv", "mine,yours\n1,2\n");
  EXPECT_PRED2(contains, run(command).err, "has other columns");
  EXPECT_EQ(read_bytes(path("a/b/perf_report_CPU.csv")), "mine,yours\n1,2\n");
  EXPECT_EQ(run("cat a/b/perf_report_CPU_*.csv | wc -l").out, "2\n");
}

TEST_F(BenchCommand, AnInterruptedRunGivesItsRowsSoFar) {
  const std::string endless =
      "--workloads grpo-loss --training-samples 2000000000 --save-arrays arrays -o out.json";
  EXPECT_EQ(run(kSmoke + endless + " & " + awaiting("ls arrays | grep -q train") +
                "kill -TERM $!; wait $!")
                .status,
            130);
  EXPECT_EQ(column(at(stored("out.json"), "rows"), "direction"), Strings{"forward"});
  EXPECT_EQ(text_of(at(stored("out.json"), "interrupted")), "true");
}

TEST_F(BenchCommand, RunsAtOnceLoseNoRow) {
  const std::string command =
      std::string(kSmoke) + "--workloads dispatch --no-summary --output-dir out";
  EXPECT_EQ(run(command + "; sed -i 's/$/\\r/' out/*.csv; for i in 1 2 3 4 5; do " + command +
                " & done; wait; cat out/*.csv | wc -l; ls out/perf*.json | wc -l")
                .out,
            "7\n6\n");
}

TEST_F(BenchCommand, TheFirstStoredFormatOpensWhole) {
  write_two_machines();
  const List rows = items_of(at(stored("h100.json"), "rows"));
  const Value report = printed("laptime compare h100.json --format json");
  ASSERT_EQ(items_of(at(report, "rows")).size(), rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const Member& member : members_of(rows[i])) {
      const Value& read = at(row_at(report, i), member.key);
      if (const auto number = member.value.number()) {
        EXPECT_NEAR(read.number().value_or(NAN), *number,
                    1e-9 * *number + (member.key.ends_with("_ns") ? 1 : 0))
            << member.key;
      } else {
        EXPECT_EQ(text_of(read), text_of(member.value)) << member.key;
      }
    }
  }
  ASSERT_EQ(run("sed 's/\"laptime_bench\": *1/\"laptime_bench\":2/' h100.json > later.json").status,
            0);
  EXPECT_PRED2(contains, refusal("laptime compare later.json"), "later version");
}

TEST_F(BenchCommand, TheDashboardSetsMachinesSideBySide) {
  write_two_machines();
  const std::string text = unwrapped(run("laptime compare h100.json other.json").out);
  EXPECT_PRED2(contains, text, "other.json takes 2x the time of h100.json");
  EXPECT_PRED2(contains, text, "Device NVIDIA H100 80GB HBM3 Other GPU Architecture Hopper Hopper");
  EXPECT_PRED2(contains, text, "other.json pending");
  EXPECT_PRED2(contains, text, "ffn on one device");
  EXPECT_PRED2(contains, text, "ffn across ranks");
  const Value report =
      printed("laptime compare h100.json other.json --baseline other.json --format json");
  EXPECT_TRUE(at(row_at(report, 0), "ratio").is_null());
  EXPECT_DOUBLE_EQ(number_at(row_at(report, 1), "ratio"), 0.5);
  EXPECT_PRED2(contains, notes_on(report, "shared_device"), "exactness, not speed");
}

TEST_F(BenchCommand, OnlyRanksWithDevicesOfTheirOwnAreInTheFfnsFigure) {
  write_two_machines();
  ASSERT_EQ(run("laptime compare h100.json other.json -o shared.md && ! test -e shared.svg").status,
            0);
  ASSERT_EQ(run("sed -i 's/\"shared_device\": *true/\"shared_device\":false/; s/ranks share a "
                "device//' h100.json other.json "
                "&& laptime compare h100.json other.json -o own.md")
                .status,
            0);
  const std::string figure = read_bytes(path("own.svg"));
  EXPECT_PRED2(contains, figure, "other.json deterministic");
  EXPECT_PRED2(contains, figure, "tp2");
  EXPECT_FALSE(contains(figure, "tp1"));
}

TEST_F(BenchCommand, CsvGivesTheSameDashboard) {
  write_two_machines();
  ASSERT_EQ(run("laptime compare other.json --format csv -o other.csv").status, 0);
  EXPECT_PRED2(contains, run("laptime compare h100.json other.csv").out,
               "other.csv takes 2x the time of h100.json");
  ASSERT_EQ(
      run("sed 's/,true,/,WAHR,/' other.csv > german.csv; sed 's/run_id/x/' other.csv > cut.csv")
          .status,
      0);
  EXPECT_NE(notes_on(printed("laptime compare german.csv --format json"), "shared_device"), "");
  EXPECT_PRED2(contains, refusal("laptime compare cut.csv"), "has no run_id");
}

TEST_F(BenchCommand, AnalyzeWarnsOfCeilingsThatDoNotFit) {
  const std::string analyze =
      "laptime analyze " + source_path("examples/dit-bf16.json.gz") + " --device-spec ";
  ASSERT_EQ(run(std::string(kSmoke) + "--workloads copy -o cpu.json").status, 0);
  EXPECT_PRED2(contains, run(analyze + "cpu.json").err, "[unknown-device]");
  ASSERT_EQ(
      run(R"(sed 's/"device": *"[^"]*"/"device":"NVIDIA H100 80GB HBM3"/' cpu.json > gpu.json)")
          .status,
      0);
  const Outcome outcome = run(analyze + "gpu.json");
  EXPECT_PRED2(contains, outcome.err, "[smoke]");
  EXPECT_PRED2(contains, unwrapped(outcome.out), "the ceilings need a gemm in bf16");
}

TEST_F(BenchCommand, AnalyzeTakesTheMeasuredCeilings) {
  write("ceilings.json",
        R"({"laptime_bench": 1, "ceilings": {"device": "NVIDIA H100 80GB HBM3", "memory_gbps": 3000,
    "tflops": {"bf16": 700}, "busbw_gbps": {"all-to-all": 10}, "dispatch_ns": 4000}})");
  const Value report = printed("laptime analyze --device-spec ceilings.json --format json " +
                               source_path("examples/ulysses.tar.zst/u2_r1"));
  const Value& roofline = at(report, "roofline");
  EXPECT_EQ(text_of(at(roofline, "device")), "NVIDIA H100 80GB HBM3 (measured)");
  EXPECT_EQ(number_at(roofline, "peak_gbps"), 3000);
  EXPECT_EQ(number_at(roofline, "dispatch_ns"), 4000);
  EXPECT_DOUBLE_EQ(number_at(roofline, "mfu"), number_at(roofline, "tflops") / 700);
  const Value& collective = items_of(at(report, "collectives")).at(0);
  EXPECT_DOUBLE_EQ(number_at(collective, "ceiling_share"),
                   number_at(collective, "busbw_gbps") / 10);
}

}  // namespace
}  // namespace laptime::test
