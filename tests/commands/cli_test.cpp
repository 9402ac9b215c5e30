// The program as people and scripts use it.
#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

using Json = nlohmann::json;

class Cli : public ::testing::Test, public Scratch {
 protected:
  Cli() {
    write("a.gz", read_bytes(source_path("examples/dit-bf16.json.gz")));
    write("b.gz", read_bytes(source_path("examples/dit-fp32-ffn.json.gz")));
  }

  [[nodiscard]] Json json(const std::string& command) const {
    return Json::parse(run(command + " --format json").out);
  }

  static std::int64_t sum(const Json& rows, const char* key) {
    std::int64_t total = 0;
    for (const Json& row : rows) total += row.at(key).get<std::int64_t>();
    return total;
  }
};

TEST_F(Cli, DiffAnswersFirstAndFitsAScreen) {
  const Outcome outcome = run("laptime diff a.gz b.gz");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_TRUE(outcome.out.starts_with(
      "B is 4.5x slower than A: 9.46 ms -> 42.4 ms per step (5 steps each)\n"));
  EXPECT_TRUE(has(outcome.out, "addmm 8192x8960x1536: bf16 -> fp32"));
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 40);
  EXPECT_LT(run("laptime diff a.gz b.gz --top 1").out.size(), outcome.out.size());
  EXPECT_GT(run("laptime diff a.gz b.gz --all").out.size(), outcome.out.size());
}

TEST_F(Cli, AnalyzeKeepsItsJsonContract) {
  const Json report = json("laptime analyze a.gz");
  EXPECT_EQ(report["schema"], 1);
  EXPECT_EQ(report["devices"][0]["name"], "NVIDIA H100 80GB HBM3");
  EXPECT_EQ(report["devices"][0]["timeline"]["compute_ns"], 43394520);
  EXPECT_EQ(report["steps"]["durations_ns"], Json({9587093, 9450700, 9420489, 9377517, 9455233}));
  EXPECT_EQ(report["steps"]["warmup"], 0);
  EXPECT_EQ(sum(report["ledger"], "ns"), report["steps"]["step_ns"]);
  EXPECT_EQ(sum(report["categories"], "ns"), report["steps"]["step_ns"]);
  EXPECT_EQ(sum(report["operators"], "ns"), sum(report["kernels"], "ns"));
  EXPECT_EQ(report["operators"][0]["operation"], "attention");
  EXPECT_EQ(report["stages"][0]["name"], "denoise");
  EXPECT_EQ(report["stages"][1]["name"], "vae_decode");
}

TEST_F(Cli, DiffKeepsItsJsonContract) {
  const Json report = json("laptime diff a.gz b.gz");
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(report["a"]["step_ns"], 9458206);
  EXPECT_EQ(report["b"]["step_ns"], 42440261);
  EXPECT_EQ(report["delta_ns"], 42440261 - 9458206);
  EXPECT_EQ(sum(report["lines"], "delta_ns"), report["delta_ns"]);
  EXPECT_EQ(report["lines"][0]["b_dtype"], "fp32");
  EXPECT_EQ(sum(report["causes"], "delta_ns"), report["delta_ns"]);
  const Json& cause = report["causes"][0];
  EXPECT_EQ(cause["cause"], "precision");
  EXPECT_EQ(sum(cause["claims"], "ns"), cause["delta_ns"]);
  EXPECT_EQ(cause["claims"][0]["line"], report["lines"][0]["id"]);
  EXPECT_EQ(cause["where"]["place"], "denoise");
  ASSERT_EQ(report["comparability"].size(), 1);
  EXPECT_EQ(report["comparability"][0]["field"], "precision");
}

TEST_F(Cli, DevicePeaksCanBeGiven) {
  write("slow.yaml", "devices:\r\n- {name: H100, memory_gbps: 3000, tflops: {bf16: 100}}\r\n");
  const Json report = json("laptime analyze a.gz --device-spec slow.yaml");
  EXPECT_EQ(report["operators"][0]["flops"], 412316860416);
  EXPECT_EQ(report["operators"][0]["above_peak"], true);
  EXPECT_EQ(report["warnings"][0]["code"], "above-peak");
  EXPECT_EQ(json("laptime analyze b.gz")["findings"][0]["cause"], "precision");
}

TEST_F(Cli, AGateWorksAgainstASavedProfile) {
  ASSERT_EQ(run("laptime analyze a.gz --save base").status, 0);
  EXPECT_EQ(run("laptime diff base a.gz --fail-above 5%").status, 0);
  const Outcome failed = run("laptime diff base b.gz --fail-above 5% -o report.md");
  EXPECT_EQ(failed.status, 1);
  EXPECT_TRUE(has(failed.err, "gate failed: B is slower by more than the 5% allowed"));
  EXPECT_TRUE(has(read_bytes(path("report.md")), "**Gate failed"));
  EXPECT_EQ(run("laptime diff base b.gz --fail-above 5% --stage vae_decode").status, 0);
  EXPECT_EQ(json("laptime diff base b.gz")["lines"], json("laptime diff a.gz b.gz")["lines"]);
}

TEST_F(Cli, TheReadmeShowsWhatTheDemoPrints) {
  const std::string out = run("cd '" + source_path("examples") +
                              "' && laptime diff dit-bf16.json.gz dit-fp32-ffn.json.gz")
                              .out;
  const std::string answer = out.substr(0, out.find("\nA: "));
  ASSERT_TRUE(has(answer, "precision"));
  EXPECT_TRUE(has(read_bytes(source_path("README.md")), answer));
}

TEST_F(Cli, ReadsStandardInput) {
  EXPECT_EQ(json("gzip -dc a.gz | laptime diff a.gz -")["delta_ns"], 0);
}

TEST_F(Cli, TheOutputsEndingImpliesItsFormat) {
  const Outcome outcome = run(
      "for f in r.json r.csv r.md r.txt; do laptime analyze a.gz -o $f; head -c 4 $f; done; ls -A");
  EXPECT_EQ(outcome.out, "{\n  id,c**9.9.46a.gz\nb.gz\nr.csv\nr.json\nr.md\nr.txt\n");
  EXPECT_TRUE(run("laptime analyze a.gz --table stages").out.starts_with("name,calls,ns,"));
}

TEST_F(Cli, WarningsGoToStandardErrorAndIntoJson) {
  write("cut", read_bytes(source_path("tests/data/faults/cut-short.json.gz")));
  const Outcome outcome = run("laptime analyze cut --format json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(outcome.err.starts_with("laptime: warning: cut: the file is cut short"));
  EXPECT_EQ(Json::parse(outcome.out)["warnings"][0]["code"], "truncated");
}

TEST_F(Cli, KernelPatternsCanBeExtended) {
  write("rules",
        "\xEF\xBB\xBF"
        "comm flash_fwd|sdpa\r\n");
  const Json report = json("laptime analyze a.gz --kernel-patterns rules");
  EXPECT_GT(report["devices"][0]["timeline"]["exposed_comm_ns"], 10'000'000);
}

TEST_F(Cli, SeveralFilesAreRanks) {
  write("r1", steps_of({100us}).header(R"("distributedInfo": {"rank": 1})").json());
  write("r0", steps_of({300us}).header(R"("distributedInfo": {"rank": 0})").json());
  const Json steps = json("laptime analyze r1 r0")["steps"];
  EXPECT_EQ(steps["step_ns"], 200000);
  EXPECT_EQ(steps["durations_ns"], Json({300000}));
  EXPECT_TRUE(has(run("laptime analyze r1 r1").err, "are both rank 1"));
}

TEST_F(Cli, AJobKeepsItsJsonContract) {
  const std::string command =
      "laptime analyze '" + source_path("examples/ulysses.tar.zst/u4_r1_late'");
  const Json report = json(command);
  const Json& exchange = report["collectives"][0];
  EXPECT_EQ(Json({exchange["operation"], exchange["group"], exchange["ranks"], exchange["bytes"],
                  exchange["calls"]})
                .dump(),
            R"(["all_to_all","1",[0,1,2,3],1048576,8])");
  EXPECT_NEAR(exchange["busbw_gbps"].get<double>(),
              0.75 * 8 * 1048576 / exchange["transfer_ns"].get<double>(), 1e-6);
  EXPECT_NEAR(exchange["wait_ns"].get<double>(), 234.5e6, 0.5e6);
  EXPECT_EQ(report["stragglers"][0]["rank"], 2);
  EXPECT_EQ(report["stragglers"][0]["instead"][0]["scope"], "load_batch");
  EXPECT_EQ(report["findings"][0]["cause"], "straggler");
  EXPECT_EQ(sum(report["ledger"], "ns"), report["steps"]["step_ns"]);
  EXPECT_EQ(sum(report["clocks"], "offset_ns"), 0);
  EXPECT_TRUE(has(run(command + " --table collectives").out, "all_to_all,1,ulysses,0 1 2 3,4,"));
}

TEST_F(Cli, BadUsageAndInputGetOneLineAndStatus2) {
  write("empty", "");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"analyze empty", "empty: is empty"},
      {"analyze absent", "absent: cannot be opened: No such file"},
      {"analyze \"$(printf 'a\\033\\nb')\"", "a\\x1b\\x0ab: cannot be opened"},
      {"analyze /bin/sh", "/bin/sh: is not a saved profile, or a trace from PyTorch"},
      {"analyze", "needs a trace"},
      {"diff a.gz", "was given 1 path"},
      {"diff - -", "only once"},
      {"diff a.gz b.gz --fail-above lots", "--fail-above: 'lots' is not a percentage"},
      {"diff a.gz b.gz --stage nope", "it has 'denoise' and 'vae_decode'"},
      {"analyze a.gz --skip -1", "--skip"},
      {"analyze a.gz --format yaml", "'yaml' is not one of text, json, csv, md"},
      {"analyze a.gz -o r.pdf", "implies no format"},
      {"analyze a.gz --table nope", "has no table 'nope'"},
      {"analyze a.gz --format json -o ./a.gz", "already uses that file"},
      {"analyze a.gz --save a.gz", "already uses that file"},
      {"analyze a.gz -o no/r.txt", "no/r.txt: cannot be written"},
      {"analyze a.gz >/dev/full", "No space left"},
      {"analyze a.gz --frobnicate", "--frobnicate"},
  };
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run("laptime " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << arguments;
    EXPECT_TRUE(has(outcome.err, message));
  }
  EXPECT_EQ(read_bytes(path("a.gz")), read_bytes(source_path("examples/dit-bf16.json.gz")));
}

}  // namespace
}  // namespace laptime::test
