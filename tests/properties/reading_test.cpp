// How a trace is read changes nothing in what is read.
#include <tbb/task_arena.h>

#include <random>

#include "laptime/model/profile/profile_file.h"
#include "properties/random_traces.h"
#include "support/files.h"

namespace laptime::test {
namespace {

TEST(Property, EventOrderBlockSizeAndThreadsDoNotMatter) {
  check([] {
    TraceBuilder builder = build(any_plan());
    const std::string expected = serialise(builder.profile());
    std::ranges::shuffle(builder.events(), std::mt19937(*rc::gen::arbitrary<unsigned>()));
    const ReadOptions options{*rc::gen::resize(100, rc::gen::inRange(1, 9)),
                              *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, 3000))};
    RC_ASSERT(serialise(profile_from_text(builder.json(), options)) == expected);
  });
}

/// Limits the memory of tables while it lives.
struct TableLimit {
  explicit TableLimit(const char* megabytes) { ::setenv("LAPTIME_TABLE_MB", megabytes, 1); }
  TableLimit(const TableLimit&) = delete;
  TableLimit& operator=(const TableLimit&) = delete;
  ~TableLimit() { ::unsetenv("LAPTIME_TABLE_MB"); }
};

TEST(Property, TablesThatSpillGiveTheSameProfile) {
  check(
      [] {
        // Each of the main tables then has several pages, and together they have over a megabyte.
        constexpr std::size_t kLaunches = 9000;
        Plan few = any_plan();
        few.push_back({*rc::gen::resize(100, rc::gen::arbitrary<Launch>())});
        Plan plan;
        for (std::size_t launches = 0; launches < kLaunches; launches += plan.back().size()) {
          plan.push_back(few[plan.size() % few.size()]);
        }
        TraceBuilder builder = build(plan);
        if (*rc::gen::arbitrary<bool>()) {
          std::ranges::shuffle(builder.events(), std::mt19937(*rc::gen::arbitrary<unsigned>()));
        }
        RC_ASSERT(!builder.build().pager()->has_spilled());
        const std::string expected = serialise(builder.profile());
        const TableLimit limit("1");
        RC_ASSERT(builder.build().pager()->has_spilled());
        std::string spilled;
        tbb::task_arena(*rc::gen::element(1, 2, 8)).execute([&] {
          spilled = serialise(builder.profile());
        });
        RC_ASSERT(spilled == expected);
      },
      0.1);
}

// With no memory for tables, even a small trace is worked on by tasks.
TEST(Threads, RecordingsGiveTheSameProfileOnOneAndOnMany) {
  for (const char* file :
       {"tests/data/kinds/layers-one-slow.json.zst",
        "tests/data/pairs/llama-odd-hidden-peek.json.gz", "tests/data/jax/gpt-peek.xplane.pb.zst",
        "tests/data/jax/gpt-scan.xplane.pb.zst", "examples/serving/after"}) {
    const auto profile_on = [&](int threads) {
      std::string profile;
      tbb::task_arena(threads).execute(
          [&] { profile = serialise(read_job(source_path(file)).profile); });
      return profile;
    };
    const std::string expected = profile_on(1);
    const TableLimit limit("0");
    EXPECT_TRUE(profile_on(8) == expected) << file;
  }
}

}  // namespace
}  // namespace laptime::test
