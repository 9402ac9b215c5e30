// The causes of a change in a server's latency, from results whose every time is given.
#include "laptime/explain/load_diff.h"

#include "laptime/base/json.h"
#include "laptime/readers/results/serving.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

/// Ten like requests of 1,000 tokens in and 11 out, from four users. Times are in milliseconds.
struct Served {
  double queue = 0;
  double prefill = 10;
  double gap = 10;
  double stall = 0;  ///< In each of two gaps.
  double cached = 0;
  double preemptions = 0;
  double batch = 4;
  Value rate = "inf";

  [[nodiscard]] Run run() const {
    const double ttft = queue + prefill;
    const double latency = ttft + 10 * gap + 2 * stall;
    std::vector<double> gaps(10, gap / 1e3);
    gaps[3] = gaps[6] = (gap + stall) / 1e3;
    const Value document = Object{{"laptime_load", 1},
                                  {"request_rate", rate},
                                  {"completed", 10},
                                  {"max_concurrent_requests", 4},
                                  {"total_input_tokens", 10'000},
                                  {"total_output_tokens", 110},
                                  {"total_cached_tokens", 10 * cached},
                                  {"mean_ttft_ms", ttft},
                                  {"mean_e2el_ms", latency},
                                  {"latencies", std::vector(10, latency / 1e3)},
                                  {"itls", std::vector(10, gaps)},
                                  {"server_metrics", Object{{"mean_queue_s", queue / 1e3},
                                                            {"max_running", batch},
                                                            {"preemptions", preemptions}}}};
    Run result = serving_result(document);
    add_load_keys(document, result);
    return result;
  }
};

/// Each cause that has time, as "decode +50".
Strings causes_between(const Served& before, const Served& after) {
  const Run a = before.run();
  const Run b = after.run();
  const auto latency = [](const Run& run) { return to_nanos(*run.value(Metric::kTime) * 1e9); };
  Strings texts;
  const LoadPair pair{&a, &b};
  for (const Cause& cause :
       diff_loads({&pair, 1}, {latency(a), latency(b)}, Verdict::kSlower, {}).causes) {
    const auto time = std::chrono::round<std::chrono::milliseconds>(cause.time).count();
    if (time != 0) texts.push_back(std::string(name_of(cause.kind)) + " " + std::to_string(time));
  }
  return texts;
}

TEST(LoadDiff, ALongerPrefillHasTheStallsThatItGivesOthersHoweverShort) {
  EXPECT_EQ(causes_between({}, {.prefill = 18, .stall = 8}), Strings{"prefill 24"});
  EXPECT_EQ(causes_between({}, {.prefill = 18, .gap = 15, .stall = 8}),
            (Strings{"decode 50", "prefill 24"}));
}

TEST(LoadDiff, StallsAreTheDecodesOwnUnlessSomethingExplainsThem) {
  EXPECT_EQ(causes_between({}, {.stall = 50}), Strings{"decode 100"});
  EXPECT_EQ(causes_between({}, {.queue = 30, .stall = 50, .preemptions = 20}),
            Strings{"preemption 130"});
}

TEST(LoadDiff, TheCacheHasOnlyWhatItsLostTokensCost) {
  EXPECT_EQ(causes_between({.cached = 900}, {.prefill = 100}), Strings{"cache 90"});
  EXPECT_EQ(causes_between({.cached = 900}, {.prefill = 300}),
            (Strings{"prefill 200", "cache 90"}));
  EXPECT_EQ(causes_between({.prefill = 100}, {.cached = 900}), Strings{"cache -90"});
}

TEST(LoadDiff, AQueueFollowsSlowerServiceUnlessTheBatchShrank) {
  EXPECT_EQ(causes_between({.queue = 110}, {.queue = 210, .gap = 20}), Strings{"decode 200"});
  EXPECT_EQ(causes_between({.rate = 5}, {.queue = 900, .gap = 12, .rate = 5}),
            Strings{"decode 920"});
  EXPECT_EQ(causes_between({.rate = 5}, {.queue = 900, .gap = 15, .batch = 2, .rate = 5}),
            (Strings{"queueing 900", "decode 50"}));
  // Fewer run at once because they wait for their prompts to be read.
  EXPECT_EQ(causes_between({.queue = 10}, {.queue = 100, .prefill = 100, .batch = 2}),
            Strings{"prefill 180"});
  EXPECT_EQ(causes_between({}, {.queue = 40}), Strings{"queueing 40"});
}

}  // namespace
}  // namespace laptime::test
