// The server's own side of a load, from its Prometheus metrics.
#include "laptime/measure/load/server_metrics.h"

#include "measure/load/loading.h"

namespace laptime::test {
namespace {

TEST(ServerMetrics, AreSummedOverEngines) {
  using enum ServerMetric;
  EXPECT_EQ(parse_server_metrics(
                "# HELP vllm:prefix_cache_hits_total Prefix cache hits.\r\n"
                "vllm:prefix_cache_hits_total{engine=\"0\",model_name=\"a b\"} 1.5e+06\r\n"
                "vllm:prefix_cache_hits_total{engine=\"1\",model_name=\"a} b\"} 16.0 1767000000\r\n"
                "vllm:prefix_cache_hits_created{engine=\"0\"} 1.767e+09\r\n"
                "vllm:kv_cache_usage_perc{engine=\"0\"} "
                "0.5\nvllm:kv_cache_usage_perc{engine=\"1\"} 0.25\n"
                "vllm:num_requests_waiting_by_reason{reason=\"capacity\"} 3\n"
                "vllm:num_requests_running NaN\n"),
            (MetricValues{{kCacheHits, 1'500'016}, {kCacheUse, 0.5}}));
  EXPECT_EQ(parse_server_metrics("llamacpp:requests_deferred 2\n"),
            (MetricValues{{kWaitingRequests, 2}}));
  EXPECT_EQ(parse_server_metrics("sglang:num_running_reqs{tp_rank=\"0\"} 4.0\n"),
            (MetricValues{{kRunningRequests, 4}, {kCachedTokens, 0}, {kPreemptions, 0}}));
  EXPECT_EQ(parse_server_metrics("<html>\nprocess_cpu_seconds_total 5"), MetricValues{});
}

TEST(ServerMetrics, HitsCountOnlyIfTheCountersGrewByTheRound) {
  using enum ServerMetric;
  const auto cached = [](double prompts, double queries, double hits, double external = 0) {
    return MetricSeries({{0s, {{kPromptTokens, 500}, {kCacheQueries, 500}, {kCacheHits, 100}}},
                         {1s,
                          {{kPromptTokens, prompts},
                           {kCacheQueries, queries},
                           {kCacheHits, hits},
                           {kCachedTokens, external}}}})
        .cached_tokens(1000);
  };
  EXPECT_EQ(cached(1500, 1500, 700, 50), 650);
  EXPECT_EQ(cached(1500, 500, 100), 0);              // the cache is off
  EXPECT_EQ(cached(4500, 4500, 700), std::nullopt);  // another client
  EXPECT_EQ(cached(500, 500, 100), std::nullopt);    // another replica
}

TEST(ServerMetrics, GaugesAreWeightedByTimeAndAResetCounterIsUnknown) {
  using enum ServerMetric;
  const MetricSeries series(
      {{0s, {{kWaitingRequests, 99}, {kPreemptions, 7}, {kQueueSeconds, 1}, {kQueuedRequests, 1}}},
       {1s, {{kWaitingRequests, 0}}},
       {2s, {{kWaitingRequests, 4}}},
       {7s, {{kPreemptions, 2}, {kQueueSeconds, 3}, {kQueuedRequests, 5}}}});
  EXPECT_EQ(series.figures(10), (LoadFigureValues{{LoadFigure::kMeanWaiting, 3},
                                                  {LoadFigure::kMaxWaiting, 4},
                                                  {LoadFigure::kQueueTime, 0.5}}));
}

class LoadMetrics : public Loading {
 protected:
  static constexpr const char* kQueued = "--engine vllm --slots 2 --itl 0.02 --preemption 0.01";
};

TEST_F(LoadMetrics, AreReadDuringTheLoad) {
  const Value report = load(kQueued, "--num-prompts 8 --warmups 1" + std::string(kShort));
  const Value& server = at(report, "server_metrics");
  EXPECT_EQ(number_at(server, "max_running"), 2);
  EXPECT_GE(number_at(server, "max_waiting"), 2);
  EXPECT_EQ(number_at(server, "max_cache_use"), 1);
  EXPECT_GT(number_at(server, "mean_queue_s"), 0.14);
  EXPECT_GT(number_at(server, "preemptions"), 0);
  EXPECT_TRUE(
      at(load(kQueued, "--num-prompts 1 --no-server-metrics --output-len 1"), "server_metrics")
          .is_null());
}

TEST_F(LoadMetrics, ComeFromTheServersOwnHostAlone) {
  const std::string once = "--num-prompts 1 --output-len 1 --metrics-url ";
  EXPECT_FALSE(at(load(kQueued, once + "$URL/metrics"), "server_metrics").is_null());
  EXPECT_TRUE(has(beside(kQueued, "laptime load --base-url $URL " + once + "/none").err,
                  "gives no metrics"));
  for (const char* url :
       {"http://localhost:1/metrics", "http://127.0.0.1@localhost/", "file:///a"}) {
    EXPECT_TRUE(has(unwrapped(beside("", "laptime load --base-url $URL " + once + url).err),
                    "on the server's own host"));
  }
}

TEST_F(LoadMetrics, ShowAnotherClient) {
  const std::string other =
      "laptime load --base-url $URL --num-prompts 4 --output-len 30 >/dev/null";
  const Outcome outcome =
      beside("--engine vllm --slots 8 --gather 5 --itl 0.001",
             other + " &\n" + awaiting("python3 seen.py $URL | grep -q max_tokens") +
                 "laptime load --base-url $URL --num-prompts 1 --output-len 200 --format json");
  EXPECT_EQ(warnings_in(parse_json(outcome.out)), Strings{"other-traffic"});
}

}  // namespace
}  // namespace laptime::test
