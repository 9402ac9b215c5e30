#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "laptime/analysis/job/make_job.h"
#include "laptime/commands/compare/report.h"
#include "laptime/commands/compare/traced_runs.h"
#include "laptime/report/render.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/program.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

/// One traced rank of `world_size`, whose step is one GEMM of `rows` rows.
Job scaled_run(const std::string& name, int world_size, std::int64_t rows, Nanos time) {
  TraceBuilder builder = program({rows > 0 ? mm(rows, 64, 64, time) : Op{"", "", time}});
  builder.header(fmt::format(R"("distributedInfo": {{"rank": 0, "world_size": {}}})", world_size));
  return make_job("runs/" + name, builder.profile());
}

Ranking ranked(std::span<const Job> jobs, const CompareOptions& options = {}) {
  return rank_runs(set_of(jobs, options.verdict.whole).runs, options);
}

Strings cautions(const Ranking& ranking) {
  Strings fields;
  for (const RunDifference& note : ranking.comparability) {
    if (note.severity != Severity::kInfo) fields.push_back(note.field);
  }
  return fields;
}

TEST(Comparability, NamesWhatDiffersAndNotWhatIsUnknown) {
  const std::vector<Op> ops{mm(8, 8, 8, 1ms)};
  const Job a = program(ops).header(R"("cupti_version": 22, "cuda_driver_version": 12040)").job();
  const Job b = program(ops, "NVIDIA H200")
                    .header(R"("cupti_version": 26, "distributedInfo": {"world_size": 8})")
                    .frame("a.py(1): f", 0us, 1us)
                    .job();
  Strings found;
  for (const Difference& difference : pair_of(a, b).comparability) {
    found.push_back(difference.field + " " + std::string(name_of(difference.severity)));
  }
  EXPECT_EQ(found, (Strings{"with_stack warning", "world_size warning", "work warning",
                            "cupti_version info", "device info", "devices info"}));
  EXPECT_TRUE(pair_of(a, a).comparability.empty());
}

TEST(Compare, TheSameWorkOnTwiceTheDevices) {
  const std::vector jobs{scaled_run("four", 4, 1024, 8ms), scaled_run("eight", 8, 512, 5ms)};
  const Ranking ranking = ranked(jobs);
  const RankedRun& eight = ranking.entries.at(1);
  EXPECT_EQ(eight.run.name, "eight");
  EXPECT_DOUBLE_EQ(eight.speedup.value(), 1.6);
  EXPECT_DOUBLE_EQ(eight.efficiency.value(), 0.8);
  EXPECT_DOUBLE_EQ(eight.device_seconds.value(), 0.04);
  EXPECT_EQ(cautions(ranking), Strings{});
  EXPECT_TRUE(has(TracedRanking(ranking).rows.at(1).diff->causes.at(0).summary,
                  "eight does 0.5x the work of four on each device, and 1x in all"));
  EXPECT_DOUBLE_EQ(ranked(jobs, {.baseline = "eight"}).entries.at(0).efficiency.value(), 1.25);
  EXPECT_TRUE(
      has(error_of([&] { ranked(jobs, {.baseline = "two"}); }), "which are four and eight"));
}

TEST(Compare, TwiceTheWorkOnTwiceTheDevicesIsNotCalledHalfAsEfficient) {
  const std::vector jobs{scaled_run("four", 4, 1024, 8ms), scaled_run("eight", 8, 1024, 10ms)};
  const Ranking ranking = ranked(jobs);
  EXPECT_DOUBLE_EQ(ranking.entries.at(1).efficiency.value(), 0.8);
  EXPECT_EQ(cautions(ranking), (Strings{"world_size", "work"}));
  const std::string text = render_markdown(compare_report(set_of(jobs)));
  EXPECT_TRUE(has(text, "though not the same work"));
  EXPECT_TRUE(has(text, "eight has 1.6x the throughput"));
}

TEST(Compare, WorkThatCannotBeCountedIsSaidToBeAssumed) {
  const std::vector jobs{scaled_run("four", 4, 0, 8ms), scaled_run("eight", 8, 0, 5ms)};
  const Ranking ranking = ranked(jobs);
  EXPECT_EQ(TracedRanking(ranking).rows.at(1).work, std::nullopt);
  EXPECT_TRUE(has(ranking.comparability.at(1).message, "only taken to be the same work"));
}

TEST(Compare, WorkThatIsOnlyPartlyCountedIsUnknown) {
  const Job whole = program({mm(64, 64, 64, 1ms), mm(64, 64, 64, 1ms)}).job();
  const Job partly = program({mm(64, 64, 64, 1ms), {"", "", 1ms, "cutlass_gemm"}}).job();
  const RunPair pair = pair_of(whole, partly);
  ASSERT_EQ(pair.comparability.size(), 1);
  EXPECT_EQ(pair.comparability[0].message, "work is unknown for B");
}

TEST(Compare, ArbitraryCutsHaveNoSpeedUp) {
  const auto cut = [](const char* name, Nanos length) {
    return make_job(name, TraceBuilder().launch(0us).kernel("k", 0us, length).profile());
  };
  const std::vector jobs{cut("a", 2ms), cut("b", 1ms)};
  EXPECT_EQ(ranked(jobs).entries.at(1).speedup, std::nullopt);
  EXPECT_TRUE(has(render_text(compare_report(set_of(jobs)), false), "Unsure which"));
  EXPECT_EQ(ranked(jobs, {.verdict = {.whole = true}}).entries.at(1).speedup, 2);
}

TEST(Compare, TheExampleReadsAsAReport) {
  const Scratch scratch;
  const std::string command = "cd '" + source_path("examples") +
                              "' && laptime compare ulysses.tar.zst/u2_r1 "
                              "ulysses.tar.zst/u4_r1 ulysses.tar.zst/u2_r2";

  const std::string markdown = scratch.run(command + " --format md").out;
  EXPECT_TRUE(has(
      markdown,
      "### Why u4_r1 is 3.2x slower than u2_r1 (+48.5 ms)\n\n- **+48.5 ms, 100%, communication**"));
  EXPECT_TRUE(has(markdown, "  - send and receive, only in u2_r2: 2 x 2 MiB in groups of 2"));

  const nlohmann::json row =
      nlohmann::json::parse(scratch.run(command + " --format json").out)["rows"][2];
  EXPECT_EQ(row["topology"],
            "all-to-all groups of 2 (ulysses) with ring send and receive groups of 2");
  std::int64_t step = 0;
  for (const char* key : {"compute_ns", "transfer_ns", "wait_ns", "copy_ns", "idle_ns"}) {
    step += row[key].get<std::int64_t>();
  }
  EXPECT_EQ(row["step_ns"], step);
  EXPECT_EQ(row["stages"][0]["name"], "denoise");
  EXPECT_EQ(row["causes"][0]["cause"], "communication");
}

}  // namespace
}  // namespace laptime::test
