// `laptime history` on each kind of run.
#include "histories.h"

namespace laptime::test {
namespace {

Strings changed_runs(const Value& report) {
  return column(at(report, "changes"), "run");
}

const Value& first_change(const Value& report) {
  return items_of(at(report, "changes")).at(0);
}

TEST_F(HistoryTest, FindsAChangeInLogsAndGivesItsSize) {
  for (int i = 0; i < 40; ++i) {
    write_log(fmt::format("runs/run{}.log", i), (i < 25 ? 100 : 110) * noisy(0.01));
  }
  write("runs/README.md", "Nightly runs");
  const Value report = history("runs");
  EXPECT_EQ(changed_runs(report), Strings{"runs/run25.log"});
  EXPECT_NEAR(number_at(first_change(report), "ratio"), 1.1, 0.01);
  EXPECT_EQ(column(at(report, "runs"), "name").at(10), "runs/run10.log");
  EXPECT_NEAR(number_at(items_of(at(report, "runs")).at(0), "step_ns"), 100e6, 5e6);
  EXPECT_EQ(items_of(at(report, "warnings")).size(), 0);
}

TEST_F(HistoryTest, NamesTheCauseFromSavedProfiles) {
  for (int i = 0; i < 12; ++i) {
    const Op product = i < 7 ? mm(4096, 4096, 4096, 1ms) : mm(4096, 4096, 4096, 4ms, "float");
    write_profile(fmt::format("runs/{}.laptime", i),
                  {product, mm(512, 512, 512, fraction_of(1ms, noisy(0.01)))});
  }
  const Value report = history("runs");
  EXPECT_EQ(changed_runs(report), Strings{"runs/7.laptime"});
  EXPECT_EQ(first_causes(report), Strings{"precision"});
  EXPECT_NEAR(number_at(first_change(report), "ratio"), 2.5, 0.03);
  ASSERT_EQ(
      run("laptime history runs -o page.html -o report.md && laptime history runs -o report.md")
          .status,
      0);
  EXPECT_TRUE(has(read_bytes(path("page.html")),
                  "<details class=fold><summary>The diff: 2.5x slower at runs/7.laptime"));
}

TEST_F(HistoryTest, FindsOnePercentOfTheStepInASteadyLine) {
  for (int i = 0; i < 200; ++i) {
    const Op steady{"aten::gelu", inputs({{4096, 4096}}, "float"),
                    fraction_of(i < 185 ? 1ms : 1100us, noisy(0.01))};
    write_profile(
        fmt::format("runs/{}.laptime", i),
        {mm(4096, 4096, 4096, fraction_of(9ms, noisy(0.022) * (i % 31 == 9 ? 1.3 : 1))), steady});
  }
  const Value report = history("runs");
  ASSERT_EQ(changed_runs(report), Strings{"runs/185.laptime"});
  EXPECT_NEAR(number_at(first_change(report), "ratio"), 1.01, 0.001);
  EXPECT_TRUE(has(json_text(items_of(at(first_change(report), "causes")).at(0)), "gelu"));
}

TEST_F(HistoryTest, TimeThatOnlyMovesBetweenLinesIsNoChange) {
  for (int i = 0; i < 20; ++i) {
    write_profile(fmt::format("runs/{}.laptime", i),
                  {mm(4096, 4096, 4096, fraction_of(5ms, noisy(0.005))),
                   {i < 10 ? "aten::gelu" : "aten::silu", "", 1ms}});
  }
  EXPECT_EQ(changed_runs(history("runs")), Strings{});
}

TEST_F(HistoryTest, KeepsASeriesForEachWorkloadAndMachine) {
  for (int i = 0; i < 10; ++i) {
    write_profile(fmt::format("runs/{}.laptime", 3 * i), {mm(4096, 4096, 4096, 1ms)});
    write_profile(fmt::format("runs/{}.laptime", 3 * i + 1),
                  {mm(4096, 4096, 4096, i < 5 ? 2ms : 3ms)}, "AMD Instinct MI300X");
    write_profile(fmt::format("runs/{}.laptime", 3 * i + 2), {{"aten::conv2d", "", 9ms}});
    write_log(fmt::format("runs/gpt-{}.log", i), 100);
    write_log(fmt::format("runs/dit-{}.log", i), 300);
  }
  const Value report = history("runs");
  EXPECT_EQ(column(at(report, "series"), "runs"), Strings(5, "10"));
  EXPECT_EQ(changed_runs(report), Strings{"runs/16.laptime"});
  EXPECT_TRUE(has(text_of(at(first_change(report), "series")), "MI300X"));
}

TEST_F(HistoryTest, TellsWorkloadsInNamesFromDaysAndCounters) {
  constexpr std::array kDays{"Mon", "Tue", "Wed", "Thu", "Fri"};
  for (int i = 0; i < 25; ++i) {
    write_log(fmt::format("sizes/bs-8/{}.log", i), 100);
    write_log(fmt::format("sizes/bs-16/{}.log", i), 180);
    write_log(
        fmt::format("days/2026-09-{:02}-{}.log", i + 1, kDays.at(static_cast<std::size_t>(i % 5))),
        i < 12 ? 100 : 120);
    write_log(fmt::format("builds/run-{}.log", i), i < 12 ? 100 : 120);
  }
  EXPECT_EQ(column(at(history("sizes"), "series"), "runs"), Strings(2, "25"));
  EXPECT_EQ(changed_runs(history("days")), Strings{"days/2026-09-13-Wed.log"});
  EXPECT_EQ(changed_runs(history("builds/*")), Strings{"builds/run-12.log"});
}

TEST_F(HistoryTest, TakesEachRowOfATableForARun) {
  std::string table = "date,name,time_ms\n";
  for (int day = 1; day <= 12; ++day) {
    table +=
        fmt::format("2026-10-{0:02},gpt,{1}\n2026-10-{0:02},dit,300\n", day, day < 7 ? 100 : 110);
  }
  write("times.csv", table);
  const Value report = history("times.csv");
  EXPECT_EQ(column(at(report, "series"), "runs"), Strings(2, "12"));
  EXPECT_EQ(changed_runs(report), Strings{"gpt, entry 13"});
}

TEST_F(HistoryTest, CallsANewGpuAndANewDriverThat) {
  for (int i = 0; i < 12; ++i) {
    write_profile(fmt::format("profiles/{}.laptime", i),
                  {mm(4096, 4096, 4096, i < 6 ? 2ms : 1500us)},
                  i < 6 ? "NVIDIA H100" : "NVIDIA H200");
    write_run_record(fmt::format("records/r{}", i), (i < 8 ? 100 : 108) * noisy(0.003), "",
                     i < 8 ? "550.54" : "560.28");
  }
  EXPECT_EQ(first_causes(history("profiles")), Strings{"device"});
  EXPECT_EQ(first_causes(history("records")), Strings{"driver"});
  EXPECT_TRUE(has(run("laptime history records").out, "A new driver: 550.54 -> 560.28"));
}

TEST_F(HistoryTest, FollowsTheCommitGraphAndGivesTheRange) {
  Strings commits;
  for (int i = 0; i < 10; ++i) {
    commits.push_back(harmless_commits(3));
    write_run_record(fmt::format("records/r{}", i * 7 % 10), i < 6 ? 100 : 120, commits.back());
    write_log("logs/" + commits.back().substr(0, 8) + ".log", i < 6 ? 100 : 120);
  }
  in_repo("git switch -q -c topic " + commits[2]);
  for (int i = 0; i < 3; ++i) {
    write_run_record(fmt::format("records/topic{}", i), 500, commit("true", "Topic"));
  }
  for (const std::string folder : {"records", "logs"}) {
    const Value report = printed("cd repo && laptime history --format json ../" + folder);
    Strings order = column(at(report, "runs"), "commit");
    std::erase_if(order,
                  [&](const std::string& id) { return std::ranges::count(commits, id) == 0; });
    EXPECT_EQ(order, commits);
    EXPECT_EQ(column(at(report, "changes"), "commit"), Strings{commits[6]});
    EXPECT_EQ(text_of(at(first_change(report), "good_commit")), commits[5]);
    EXPECT_EQ(number_at(first_change(report), "commits"), 3);
  }
}

TEST_F(HistoryTest, TakesRepeatsAsOneRunAndLeavesOutFailures) {
  commit("true");
  in_repo(
      "for i in 1 2; do laptime run -o ../runs/$i --repeats 2 -- true; done; laptime run -o "
      "../runs/3 -- false || true");
  const Value report = history("runs");
  EXPECT_EQ(column(at(report, "runs"), "name"), (Strings{"runs/1", "runs/2", "runs/3"}));
  EXPECT_EQ(column(at(report, "runs"), "counted"), (Strings{"true", "true", "false"}));
  EXPECT_EQ(column(at(report, "warnings"), "code"), Strings{"run-left-out"});
}

TEST_F(HistoryTest, TakesTheRanksOfAJobAsOneRun) {
  for (int i = 0; i < 6; ++i) {
    for (int rank = 0; rank < 2; ++rank) {
      TraceBuilder trace = program({mm(4096, 4096, 4096, i < 3 ? 1ms : 2ms)});
      write(fmt::format("named/{}/rank{}.json", i, rank), trace.json());
      write(fmt::format("flat/run{}.rank{}.json", i, rank), trace.json());
      trace.header(fmt::format(R"("distributedInfo": {{"rank": {}, "world_size": 2}})", rank));
      write(fmt::format("stated/{}/host_{}.json", i, 100 + rank), trace.json());
    }
  }
  EXPECT_EQ(changed_runs(history("named")), Strings{"named/3"});
  EXPECT_EQ(changed_runs(history("flat")), Strings{"flat/run3.*"});
  EXPECT_EQ(changed_runs(history("stated")), Strings{"stated/3"});
}

TEST_F(HistoryTest, FollowsEachRowOfBench) {
  for (int i = 0; i < 8; ++i) {
    Value run = parse_json(read_bytes(source_path("tests/data/bench-v1.json")));
    Value& row = put_member(*run.as<Object>(), "rows", at(run, "rows")).as<List>()->at(0);
    if (i >= 4) put_member(*row.as<Object>(), "latency_ms", 0.06);
    put_member(*run.as<Object>(), "samples", List{});
    write(fmt::format("runs/{}.json", i), json_text(run));
  }
  const Value report = history("runs");
  ASSERT_EQ(changed_runs(report).size(), 1);
  EXPECT_TRUE(changed_runs(report)[0].starts_with("runs/4.json: "));
  EXPECT_GT(items_of(at(report, "series")).size(), 1);
}

TEST_F(HistoryTest, SeesASlowerPrefillThatThroughputHides) {
  for (int i = 0; i < 12; ++i) {
    write(
        fmt::format("runs/{}.json", i),
        fmt::format(
            R"({{"backend": "vllm", "model_id": "m", "num_prompts": 100, "completed": 100, "duration": 10, "request_throughput": 10,
            "total_input_tokens": 10000, "total_output_tokens": 10000, "output_throughput": {}, "mean_ttft_ms": {}, "mean_tpot_ms": 10}})",
            1000 * noisy(0.003), i < 7 ? 50 : 70));
  }
  const Value report = history("runs");
  EXPECT_EQ(changed_runs(report), Strings{"runs/7.json"});
  EXPECT_EQ(text_of(at(first_change(report), "metric")), "ttft");
}

TEST_F(HistoryTest, SaysWhatIsWrongWithItsFiles) {
  write("empty/notes.txt", "nothing");
  EXPECT_TRUE(has(refusal("laptime history empty"), "notes.txt"));
  EXPECT_TRUE(has(refusal("laptime history absent"), "absent: cannot be opened"));
  write_log("few/1.log", 100);
  write("few/2.laptime", serialise(program({mm(8, 8, 8, 1ms)}).profile()).substr(0, 200));
  const Outcome outcome = run("laptime history few");
  EXPECT_TRUE(outcome.out.starts_with("Too few runs to show a change: 1 run"));
  EXPECT_TRUE(has(outcome.err, "few/2.laptime"));
}

}  // namespace
}  // namespace laptime::test
