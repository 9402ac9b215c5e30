// `laptime load` does not measure a warm prefix cache, or says that it may have.
#include <set>

#include "laptime/measure/load/prefix_cache.h"
#include "measure/load/loading.h"

namespace laptime::test {
namespace {

class LoadCache : public Loading {
 protected:
  /// The report of the second of two equal commands.
  [[nodiscard]] Value again(const std::string& server, const std::string& options) const {
    const std::string once =
        "laptime load --base-url $URL --format json --num-prompts 3 --max-concurrency 1 " + options;
    const Outcome outcome = beside(server, once + " >/dev/null && " + once);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return parse_json(outcome.out);
  }

  [[nodiscard]] Strings hits() const { return column(stored("seen.json"), "cached"); }

  static constexpr const char* kSeeded = " --seed 1 --input-len 21 --output-len 2 ";
};

TEST_F(LoadCache, ASecondCommandHasOtherWordsAtTheSameLengthsAndTimes) {
  const std::string once =
      "laptime load --base-url $URL --num-prompts 5 --max-concurrency 1 --request-rate 500 "
      "--random-range-ratio 0.5 --input-len 40 --output-len 8 --result-filename ";
  ASSERT_EQ(beside("--engine vllm", once + "a.json && " + once + "b.json").status, 0);
  EXPECT_EQ(hits(), Strings(10, "0"));
  for (const char* key : {"input_lens", "output_lens", "start_times"}) {
    EXPECT_EQ(text_of(at(stored("a.json"), key)), text_of(at(stored("b.json"), key))) << key;
  }
}

TEST_F(LoadCache, EachLevelBeginsWithAColdPrefix) {
  const Value report = load("--engine vllm",
                            "--random-prefix-len 39 --input-len 20 --output-len 2 --warmups 1 "
                            "--num-prompts 2 --max-concurrency 1,1");
  EXPECT_EQ(hits(), (Strings{"0", "0", "40", "0", "40"}));
  EXPECT_EQ(column(at(report, "points"), "total_cached_tokens"), Strings(2, "40"));
  EXPECT_EQ(warnings_in(report), Strings{});
}

TEST_F(LoadCache, DiffusionHasFreshWordsToo) {
  static_cast<void>(again("", "--task t2i --enable-negative-prompt"));
  std::set<std::string> texts;
  for (const char* field : {"prompt", "negative_prompt"}) {
    for (const std::string& text : sent(field)) texts.insert(text);
  }
  EXPECT_EQ(texts.size(), 16);
}

TEST_F(LoadCache, PromptsThatComeAgainAreSalted) {
  write("p.txt", "one two three four five six seven eight\n");
  for (const char* server : {"--engine vllm", "--engine sglang"}) {
    for (const char* options : {kSeeded, "--dataset-path p.txt --output-len 2 --warmups 2"}) {
      const Value report = again(server, options);
      EXPECT_EQ(hits(), Strings(hits().size(), "0")) << server << options;
      EXPECT_EQ(sent("prompt").back(), sent("prompt").at(hits().size() / 2 - 1));
      EXPECT_EQ(text_of(at(report, {"sent", "cache_salted"})), "true");
    }
  }
}

TEST_F(LoadCache, HitsAreKnownOnADefaultVllmOrSglang) {
  for (const char* server : {"--engine vllm", "--engine sglang"}) {
    const Value report = again(server, kSeeded + std::string("--no-cache-salt"));
    EXPECT_EQ(number_at(report, "total_cached_tokens"), 60) << server;
    EXPECT_EQ(warnings_in(report), Strings{"cache-hits"}) << server;
  }
  for (const char* server : {"--engine vllm --salt ignore", "--engine vllm --salt refuse"}) {
    const Value report = again(server, kSeeded);
    EXPECT_EQ(number_at(report, "completed"), 3) << server;
    EXPECT_EQ(warnings_in(report), Strings{"cache-hits"}) << server;
  }
}

TEST_F(LoadCache, AFlushEmptiesItBeforeEachLevel) {
  const Value report = again("--engine sglang",
                             "--backend sglang --dataset-name random --random-range-ratio 1 "
                             "--no-cache-salt --flush-cache --warmups 0" +
                                 std::string(kSeeded));
  EXPECT_EQ(hits(), Strings(6, "0"));
  EXPECT_EQ(warnings_in(report), Strings{});
}

TEST_F(LoadCache, UncountedHitsAreUnknownAndSaidToBe) {
  const Value report = load("--style no-usage", "--num-prompts 1" + std::string(kSeeded));
  EXPECT_TRUE(at(report, "total_cached_tokens").is_null());
  EXPECT_EQ(warnings_in(report), (Strings{"no-usage", "cache-unknown"}));
  EXPECT_EQ(sent("cache_salt"), Strings{""});  // which an unknown server may refuse
}

TEST(CacheCounters, AreSummedOverEngines) {
  const CacheCounters counters =
      parse_cache_counters(
          "# HELP vllm:prefix_cache_hits_total Prefix cache hits.\r\n"
          "vllm:prefix_cache_hits_total{engine=\"0\",model_name=\"a b\"} 1.5e+06\r\n"
          "vllm:prefix_cache_hits_total{engine=\"1\",model_name=\"a b\"} 16.0 1767000000\r\n"
          "vllm:prefix_cache_hits_created{engine=\"0\"} 1.767e+09\r\n"
          "vllm:external_prefix_cache_hits_total{engine=\"0\"} 8.0\r\n"
          "vllm:prompt_tokens_cached_total{engine=\"0\"} 7.0\r\n")
          .value_or(CacheCounters{});
  EXPECT_EQ(counters.hits, 1'500'016);
  EXPECT_EQ(counters.external_hits, 8);
  EXPECT_EQ(counters.prompt_tokens, 0);
  EXPECT_FALSE(parse_cache_counters("vllm:prompt_tokens_total 5.0\n<html>"));
}

TEST(CacheCounters, CountOnlyIfTheyGrewByTheRound) {
  const CacheCounters before{.prompt_tokens = 500, .queries = 500, .hits = 100};
  EXPECT_EQ(cached_between(before, {1500, 1500, 700, 50}, 1000), 650);
  EXPECT_EQ(cached_between(before, {1500, 500, 100}, 1000), 0);              // the cache is off
  EXPECT_EQ(cached_between(before, {4500, 4500, 700}, 1000), std::nullopt);  // another client
  EXPECT_EQ(cached_between(before, before, 1000), std::nullopt);             // another replica
}

}  // namespace
}  // namespace laptime::test
