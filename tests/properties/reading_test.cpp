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

}  // namespace
}  // namespace laptime::test
