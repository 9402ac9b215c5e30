// `diff` names what was changed in a scripted server, and not what follows from it.
#include "measure/load/loading.h"

namespace laptime::test {
namespace {

class LoadCauses : public Loading {
 protected:
  void record(const std::string& folder, const std::string& server,
              const std::string& options) const {
    const Outcome outcome =
        beside("--engine vllm --slots 4 --prefill 0.0001 --itl 0.005 " + server,
               "rm -rf " + folder +
                   "; laptime load --base-url $URL --turns 2 --num-prompts 8 --input-len 60 "
                   "--random-prefix-len 600 --output-len 8 -o " +
                   folder + " " + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }

  [[nodiscard]] Value diff(const std::string& options = "") const {
    const Value report = parse_json(run("laptime diff a b --format json " + options).out);
    for (const char* list : {"causes", "lines"}) {
      double sum = 0;
      for (const Value& item : items_of(at(report, list))) sum += number_at(item, "delta_ns");
      EXPECT_EQ(sum, number_at(report, "delta_ns")) << list;
    }
    return report;
  }

  static std::string first_cause(const Value& report, const char* key = "causes") {
    return column(at(report, key), "cause").at(0);
  }
};

TEST_F(LoadCauses, EachPlantedChangeIsNamedInAClosedLoop) {
  record("a", "", "--max-concurrency 4");
  for (const auto& [change, cause] :
       std::vector<std::pair<std::string, std::string>>{{"--no-cache", "cache"},
                                                        {"--prefill 0.0006", "prefill"},
                                                        {"--itl 0.03", "decode"},
                                                        {"--admission-delay 0.2", "queueing"},
                                                        {"--preemption 0.4", "preemption"}}) {
    record("b", change, "--max-concurrency 4");
    const Value report = diff();
    EXPECT_EQ(text_of(at(report, "verdict")), "slower") << change;
    EXPECT_EQ(first_cause(report), cause) << text_of(at(report, "causes"));
  }
}

TEST_F(LoadCauses, AQueueIsTheCauseOnlyIfServiceIsNoSlower) {
  record("a", "--itl 0.02 --metrics gauges", "--request-rate 10");
  record("b", "--itl 0.02 --metrics gauges --slots 1", "--request-rate 10");
  EXPECT_EQ(first_cause(diff()), "queueing");
  record("b", "--itl 0.08 --metrics gauges", "--request-rate 10");
  const Value report = diff();
  EXPECT_EQ(first_cause(report), "decode");
  EXPECT_EQ(text_of(at(report, "metric")), "time");
}

TEST_F(LoadCauses, TheCacheIsNotBlamedForOtherTrafficOrForHitsThatAreUnknown) {
  record("a", "--prefill 0.0003",
         "--max-concurrency 4 --random-prefix-len 0 --input-len 660 --turns 1");
  record("b", "--prefill 0.0004", "--max-concurrency 4 --turns 1");
  const Value easier = diff("--fail-above 5%");
  EXPECT_EQ(first_cause(easier), "workload");
  EXPECT_EQ(text_of(at(easier, "verdict")), "unsure");
  EXPECT_TRUE(has(text_of(at(easier, "gate")), "the traffic of B allows a hit rate of 80%"));

  write("forget.py",
        "import re, sys\nprint(re.sub(r'(total_cached_tokens\": )\\d+', r'\\1null', "
        "sys.stdin.read()))");
  record("a", "--prefill 0.00003", "--max-concurrency 4 --turns 1");
  ASSERT_EQ(run("python3 forget.py < b/load.json > unknown && mv unknown b/load.json").status, 0);
  const Value unknown = diff();
  EXPECT_EQ(first_cause(unknown), "prefill");
  EXPECT_EQ(column(at(unknown, "causes"), "confidence").at(0), "low");
}

TEST_F(LoadCauses, SeveralLevelsAreExplainedAndGatedTogether) {
  record("a", "", "--max-concurrency 2,4");
  record("b", "--no-cache", "--max-concurrency 2,4");
  EXPECT_EQ(first_cause(diff()), "cache");
  const Value report = diff("--metric median_ttft --fail-above 5%");
  EXPECT_TRUE(has(text_of(at(report, "gate")), "median_ttft at concurrency 2 is worse"));
}

TEST_F(LoadCauses, WithTheServersTracesItGoesOnToTheKernels) {
  const std::string options = "--max-concurrency 4 --profile --profile-dir traces";
  record("a", "--traces '" + source_path("examples/serving/before") + "' traces/1", options);
  record("b", "--itl 0.03 --traces '" + source_path("examples/serving/after") + "' traces/2",
         options);
  EXPECT_EQ(run("ls b/traces").out, "2\n");
  const Value report = diff();
  EXPECT_EQ(first_cause(report, "request_causes"), "decode");
  EXPECT_TRUE(has(text_of(at(report, "causes")), "moved from bf16 to fp32"));
}

}  // namespace
}  // namespace laptime::test
