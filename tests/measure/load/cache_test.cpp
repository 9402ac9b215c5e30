// `laptime load` does not measure a warm prefix cache, or says that it may have.
#include <set>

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

TEST_F(LoadCache, VllmsRepeatedPrefixesAllowAllButTheFirstOfEach) {
  const Value report =
      load("--engine vllm",
           "--dataset-name prefix_repetition --prefix-repetition-num-prefixes 3 "
           "--prefix-repetition-prefix-len 39 --prefix-repetition-suffix-len 40 "
           "--prefix-repetition-output-len 2 --num-prompts 14 --max-concurrency 1");
  EXPECT_EQ(column(stored("seen.json"), "tokens"), Strings(12, "80"));
  EXPECT_EQ(std::ranges::count(hits(), "40"), 9);
  EXPECT_NE(hits().at(1) + hits().at(2) + hits().at(3), "404040");  // They are shuffled.
  EXPECT_EQ(sent("ignore_eos").at(0), "");
  EXPECT_DOUBLE_EQ(number_at(report, "cache_hit_rate"), 0.375);
  EXPECT_NEAR(number_at(report, "allowed_cache_hit_rate"), 0.375, 0.01);
  EXPECT_EQ(warnings_in(report), Strings{});
}

TEST_F(LoadCache, SglangsSharedPrefixesHaveTheirOwnCount) {
  const Value report = load("--engine sglang --no-cache",
                            "--backend sglang-oai --dataset-name generated-shared-prefix "
                            "--gsp-num-groups 2 --gsp-prompts-per-group 3 --gsp-ordered "
                            "--gsp-system-prompt-len 30 --gsp-question-len 10 --gsp-output-len 2 "
                            "--gsp-send-routing-key --num-prompts 1000 --warmup-requests 0 "
                            "--max-concurrency 1");
  EXPECT_EQ(sent("max_tokens"), Strings(6, "2"));
  const Strings keys = column(stored("seen.json"), "routing_key");
  EXPECT_EQ(keys, (Strings{keys[0], keys[0], keys[0], keys[3], keys[3], keys[3]}));
  EXPECT_NE(keys[0], keys[3]);
  EXPECT_NEAR(number_at(report, "allowed_cache_hit_rate"), 0.5, 0.01);
}

TEST_F(LoadCache, AFilesSharedBeginningIsTrafficAndNoWarmCache) {
  std::string system;
  for (int i = 0; i < 300; ++i) system += "rule" + std::to_string(i) + " ";
  write("p.txt", system + "one\n" + system + "two\n" + system + "three\n");
  const Value report = again("--engine vllm", "--dataset-path p.txt --output-len 2");
  EXPECT_NEAR(number_at(report, "allowed_cache_hit_rate"), number_at(report, "cache_hit_rate"),
              0.02);
  EXPECT_GT(number_at(report, "cache_hit_rate"), 0.6);
  EXPECT_EQ(warnings_in(report), Strings{});
}

}  // namespace
}  // namespace laptime::test
