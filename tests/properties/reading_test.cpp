// How a trace is read changes nothing in what is read.
#include <random>

#include "laptime/model/profile/profile_file.h"
#include "properties/random_traces.h"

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
        RC_ASSERT(serialise(builder.profile()) == expected);
      },
      0.1);
}

}  // namespace
}  // namespace laptime::test
