// Which clock times an operator that may leave work on another stream.
#include <gtest/gtest.h>

#include "laptime/measure/bench/backends.h"
#include "laptime/measure/bench/measure.h"

namespace laptime::test {
namespace {

/// Measures a copy on the CPU, which passes for a GPU.
bench::BenchRow measure_user_copy(bool device_times_all_streams, bool escapes) {
  bench::SkippedBackends skipped;
  const auto device = bench::open_device({"cpu"}, skipped);
  device->info.backend = "hip";
  device->info.times_all_streams = device_times_all_streams;
  const bench::Registry registry = bench::built_in_operations();
  bench::BenchCase copy = bench::plan_cases(registry, {"copy"}, {{{"size_bytes", "4KiB"}}}).at(0);
  copy.workloads.at(0).bind = [=](const bench::Setting& setting, const bench::Problem& problem) {
    return bench::Candidate{.kernel = setting.device.bind("copy", problem.operands),
                            .may_escape_events = [=] { return escapes; }};
  };
  return bench::measure_case(copy, *device, bench::CaseRanks(*device), {{0, 1}}).at(0);
}

std::string timer_of(const bench::BenchRow& row) {
  return row.times ? row.times->timer : row.notes;
}

TEST(Streams, EventsThatSpanAllStreamsTimeAnyOperator) {
  EXPECT_EQ(timer_of(measure_user_copy(true, true)), "events");
}

TEST(Streams, EventsOfOneStreamTimeAnOperatorThatTheyEnclose) {
  const bench::BenchRow row = measure_user_copy(false, false);
  EXPECT_EQ(timer_of(row), "events");
  EXPECT_EQ(row.notes, "");
}

TEST(Streams, OtherwiseTheHostTimesItAndTheRowSaysWhy) {
  const bench::BenchRow row = measure_user_copy(false, true);
  EXPECT_EQ(timer_of(row), "host");
  EXPECT_TRUE(row.notes.starts_with("it may leave work on another stream"));
}

}  // namespace
}  // namespace laptime::test
