#include "laptime/compare/compare.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "laptime/analysis/job/make_job.h"
#include "laptime/commands/compare/report.h"
#include "laptime/report/render.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/program.h"

namespace laptime::test {
namespace {

/// One traced rank of `world_size`, whose step is one GEMM of `rows` rows.
Job scaled_run(const std::string& name, int world_size, std::int64_t rows, Nanos time) {
  TraceBuilder builder = program({rows > 0 ? mm(rows, 64, 64, time) : Op{"", "", time}});
  builder.header(fmt::format(R"("distributedInfo": {{"rank": 0, "world_size": {}}})", world_size));
  return make_job("runs/" + name, builder.profile());
}

Strings facts(const Comparison& comparison) {
  Strings all;
  for (const RunDifference& difference : comparison.comparability) all.push_back(difference.field);
  return all;
}

TEST(Compare, TheSameWorkOnTwiceTheDevices) {
  const std::vector jobs{scaled_run("four", 4, 1024, 8ms), scaled_run("eight", 8, 512, 5ms)};
  const Comparison comparison = compare_jobs(jobs, std::nullopt);
  const Standing& eight = comparison.rows.at(1);
  EXPECT_EQ(eight.name, "eight");
  EXPECT_EQ(eight.speedup, 1.6);
  EXPECT_EQ(eight.efficiency, 0.8);
  EXPECT_DOUBLE_EQ(eight.device_seconds(), 0.04);
  EXPECT_EQ(facts(comparison), Strings{});
  EXPECT_TRUE(has(eight.diff->causes.at(0).summary,
                  "eight does 0.5x the work of four on each device, and 1x in all"));
  EXPECT_EQ(compare_jobs(jobs, "eight").rows.at(0).efficiency, 1.25);
  EXPECT_TRUE(has(error_of([&] { compare_jobs(jobs, "two"); }), "which are four and eight"));
}

TEST(Compare, TwiceTheWorkOnTwiceTheDevicesIsNotCalledHalfAsEfficient) {
  const std::vector jobs{scaled_run("four", 4, 1024, 8ms), scaled_run("eight", 8, 1024, 10ms)};
  const Comparison comparison = compare_jobs(jobs, std::nullopt);
  EXPECT_EQ(comparison.rows.at(1).efficiency, 0.8);
  EXPECT_EQ(facts(comparison), Strings{"work"});
  const std::string text = render_markdown(compare_report(comparison));
  EXPECT_TRUE(has(text, "though not the same work"));
  EXPECT_TRUE(has(text, "eight has 1.6x the throughput"));
}

TEST(Compare, WorkThatCannotBeCountedIsSaidToBeAssumed) {
  const std::vector jobs{scaled_run("four", 4, 0, 8ms), scaled_run("eight", 8, 0, 5ms)};
  const Comparison comparison = compare_jobs(jobs, std::nullopt);
  EXPECT_EQ(comparison.rows.at(1).work, std::nullopt);
  EXPECT_TRUE(has(comparison.comparability.at(0).message, "only taken to be the same work"));
}

TEST(Compare, ArbitraryCutsHaveNoSpeedUp) {
  const auto cut = [](Nanos length) {
    return TraceBuilder().launch(0us).kernel("k", 0us, length).job();
  };
  const std::vector jobs{cut(2ms), cut(1ms)};
  EXPECT_EQ(compare_jobs(jobs, std::nullopt).rows.at(1).speedup, std::nullopt);
  EXPECT_TRUE(
      has(render_text(compare_report(compare_jobs(jobs, std::nullopt)), false), "Unsure which"));
  EXPECT_EQ(compare_jobs(jobs, std::nullopt, {.whole = true}).rows.at(1).speedup, 2);
}

TEST(Compare, TheExampleReadsAsAReport) {
  const Scratch scratch;
  const std::string command = "cd '" + source_path("examples") +
                              "' && laptime compare ulysses.tar.zst/u2_r1 "
                              "ulysses.tar.zst/u4_r1 ulysses.tar.zst/u2_r2";

  const std::string markdown = scratch.run(command + " --format md").out;
  EXPECT_TRUE(has(
      markdown,
      "### Why u4_r1 is 3.2x slower than u2_r1 (+48.5 ms)\n\n- **+47.9 ms, 99%, communication**"));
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
