// What the charts of a page are drawn from.
#include "laptime/commands/compare/trace_charts.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/timeline_chart.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/ranks.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

Lanes lanes_of(const Job& job) {
  return std::get<Lanes>(timeline_chart({{"", &job}}).marks);
}

/// Each lane, with its slices in microseconds.
Strings lanes_text(const Lanes& lanes, const LaneGroup& group) {
  Strings texts;
  for (const TimelineLane& lane : group.lanes) {
    std::string& text = texts.emplace_back(lane.name + ":");
    for (const TimelineSlice& slice : lane.slices) {
      text += " " + lanes.names[slice.name].label + " " + std::to_string(slice.start / 1us) + "-" +
              std::to_string(slice.end / 1us);
    }
  }
  return texts;
}

TEST(TimelineChart, HasALaneForEachStreamAndSaysWhyTheDeviceIdled) {
  const Job job = TraceBuilder()
                      .step(0us, 100us)
                      .annotation("forward", 0us, 20us)
                      .op("aten::mm", 0us, 5us, inputs({{8, 8}, {8, 8}}))
                      .launch(1us)
                      .kernel("gemm", 10us, 50us)
                      .stream(9)
                      .launch(30us)
                      .kernel("ncclDevKernel_AllReduce", 55us, 45us)
                      .job();
  const Lanes lanes = lanes_of(job);
  EXPECT_EQ(lanes.length, 100us);
  EXPECT_EQ(lanes_text(lanes, lanes.runs.at(0).at(0)),
            (Strings{"annotation: forward 10-60", "stream 7: mm 8x8x8 bf16 10-60",
                     "stream 9: all_reduce 55-100", "idle: launch-bound 0-10"}));
}

TEST(TimelineChart, AnUnusualMiddleStepIsNotTakenAsTypical) {
  const Job job = steps_of({100us, 100us, 900us, 100us, 100us}).job();
  EXPECT_EQ(lanes_of(job).runs[0][0].name, "rank 0, step 1, 100 µs");
}

TEST(TimelineChart, StragglersComeFirstAndTheOthersAreSeenToWait) {
  const Job job = job_of(data_parallel(4, 4, [](int rank, int) { return rank == 2 ? 7ms : 3ms; }));
  const Lanes lanes = lanes_of(job);
  const std::vector<LaneGroup>& groups = lanes.runs.at(0);
  EXPECT_TRUE(has(groups.at(0).name, "rank 2 (straggler)"));
  EXPECT_NE(groups[0].lanes.back().name, "waiting");
  EXPECT_EQ(groups.at(1).lanes.back().name, "waiting");
  EXPECT_EQ(groups[1].lanes.back().slices.at(0).length(), 4ms);
}

TEST(TimelineChart, AProfileFromBeforeSketchesSaysSo) {
  const Job job = read_job(source_path("tests/data/profile-v2.laptime.gz"));
  const Chart chart = timeline_chart({{"", &job}});
  EXPECT_EQ(chart.marks.index(), 0);
  EXPECT_TRUE(has(chart.note, "saved without a timeline"));
}

TEST(Coarsen, KeepsEveryEventAndLeavesLongOnesAlone) {
  std::vector lanes{SketchLane{}};
  for (Nanos start{}; start < 10ms; start += 2us) {
    lanes[0].slices.push_back({{start, start + 1us}, 0, 1, 1us});
  }
  const SketchSlice longest{{10ms, 15ms}, 1, 1, 5ms};
  lanes[0].slices.push_back(longest);
  coarsen(lanes, 100);
  EXPECT_LE(lanes[0].slices.size(), 100);
  EXPECT_GT(lanes[0].slices.size(), 50);
  EXPECT_EQ(lanes[0].slices.back(), longest);
  coarsen(lanes, 0);
  EXPECT_EQ(lanes[0].slices, (std::vector{SketchSlice{{0ms, 15ms}, 0, 5001, 10ms}}));
}

TEST(WaitingMap, ShowsWhichRankWaitedInWhichStep) {
  const Job job = job_of(
      data_parallel(2, 3, [](int rank, int step) { return rank == 1 && step == 2 ? 7ms : 3ms; }));
  using Row = std::vector<std::optional<Nanos>>;
  EXPECT_EQ(std::get<Heatmap>(waiting_map(job).value().marks).cells,
            (std::vector{Row{0ms, 0ms, 4ms}, Row{0ms, 0ms, 0ms}}));
  EXPECT_FALSE(waiting_map(steps_of({1ms, 1ms}).job()));
}

TEST(WaitingMap, AStepThatTheOtherRankDidNotRecordIsUnknown) {
  const auto work = [](int rank, int) { return rank == 1 ? 7ms : 3ms; };
  const Job job = job_of({data_parallel(2, 4, work)[0], data_parallel(2, 3, work)[1]});
  EXPECT_EQ(std::get<Heatmap>(waiting_map(job).value().marks).cells.at(0),
            (std::vector<std::optional<Nanos>>{4ms, 4ms, 4ms, std::nullopt}));
}

TEST(StepChart, MarksWarmUp) {
  const Job job = steps_of({90ms, 1ms, 1ms, 1ms}).job();
  const Plot plot = std::get<Plot>(step_chart({step_series("", job)}, "").value().marks);
  EXPECT_EQ(plot.series.at(0).points.size(), 3);
  EXPECT_EQ(plot.series.at(1).key.name, "warm-up, left out");
  EXPECT_EQ(plot.series[1].points.at(0).y, 90e6);
  EXPECT_TRUE(plot.y.log);
}

TEST(StepChart, OfALongRunLosesNoSpike) {
  StepSeries run;
  for (int step = 0; step < 50'000; ++step) {
    run.by_use["steady"].push_back({static_cast<double>(step), step == 31'337 ? 5.0 : 1.0});
  }
  const Plot plot = std::get<Plot>(step_chart({run}, "").value().marks);
  EXPECT_LT(plot.series.at(0).points.size(), 1500);
  EXPECT_EQ(std::ranges::max(plot.series[0].points, {}, &PlotPoint::y).x, 31'337);
}

TEST(StagesChart, LooksInsideAnAnnotationThatHoldsAllOfAnyRunsStep) {
  const auto job = [](Nanos step) {
    return TraceBuilder()
        .step(0us, step)
        .annotation("all", 0us, 100us)
        .annotation("up", 0us, 30us)
        .op("aten::mm", 0us, 30us)
        .annotation("down", 30us, 60us)
        .op("aten::mm", 30us, 60us)
        .job();
  };
  const std::array jobs{job(100us), job(200us)};
  const Ranking ranking = rank_runs(set_of(jobs).runs, {});
  const Bars bars = std::get<Bars>(stages_chart(TracedRanking(ranking)).value().marks);
  using Parts = std::vector<std::optional<double>>;
  EXPECT_EQ(bars.parts.at(0).name, "down");
  EXPECT_EQ(bars.panels.at(0).bars.at(0).parts, (Parts{60e3, 30e3, 10e3}));
  EXPECT_EQ(bars.panels[0].bars.at(1).parts, (Parts{60e3, 30e3, 110e3}));
}

}  // namespace
}  // namespace laptime::test
