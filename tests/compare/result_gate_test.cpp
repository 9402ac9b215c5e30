// The gate on benchmarks' results, most of them of servers.
#include "laptime/compare/result_gate.h"

#include <fmt/format.h>

#include "compare/gating.h"
#include "laptime/base/json.h"
#include "laptime/readers/results/reader.h"

namespace laptime::test {
namespace {

class ResultGate : public GateTest {
 protected:
  /// A record with a serving result for each of `changes`, whose members outrank the usual ones.
  void record_load(const std::string& folder, const Strings& changes) const {
    std::string lines;
    for (const std::string& members : changes) {
      Object result = members_of(parse_json("{" + members + "}"));
      const Value usual = parse_json(
          R"({"request_rate": 2, "completed": 100, "failed": 0, "duration": 50, "mean_e2el_ms": 200,
              "request_throughput": 2, "mean_ttft_ms": 20, "std_ttft_ms": 5, "model_id": "m",
              "total_input_tokens": 1000, "total_output_tokens": 1000})");
      for (const Member& member : members_of(usual)) {
        if (find(result, member.key) == nullptr) result.push_back(member);
      }
      lines += text_of(result) + "\n";
    }
    write("result", lines);
    static_cast<void>(run("rm -rf " + folder + "; laptime run -o " + folder +
                          " -- sh -c 'cp result $LAPTIME_RUN_DIR/load.json'"));
  }
};

TEST_F(ResultGate, AServerIsJudgedByItsLatencyAndItsFailures) {
  record_load("a", {""});
  for (const auto& [change, reason] : std::vector<std::pair<std::string, std::string>>{
           {R"("mean_e2el_ms": 3000)", "mean latency is worse by more than the 5% allowed"},
           {R"("mean_ttft_ms": 29)", "mean TTFT is worse"},
           {R"("request_throughput": 1.5)", "request throughput is worse"},
           {R"("completed": 98, "failed": 2)", "2 of B's 100 requests failed"},
           {R"("doubts": [{"code": "interrupted", "message": "it was interrupted"}])",
            "interrupted"},
           {R"("request_rate": 1)", "another load"},
           {R"("completed": 3, "total_input_tokens": 30, "total_output_tokens": 30)",
            "B has only 3 requests, where A has 100"},
           {R"("total_output_tokens": 500)", "another load"}}) {
    record_load("b", {change});
    EXPECT_TRUE(has(failure(), reason));
  }
  record_load("b", {R"("mean_e2el_ms": 3000)"});
  EXPECT_TRUE(run("laptime diff a b")
                  .out.starts_with("B is 15.0x slower than A: 200 ms -> 3.00 s per request\n"));
  record_load("b", {R"("mean_e2el_ms": 204, "mean_ttft_ms": 21.5)"});
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").status, 0);
}

TEST_F(ResultGate, AWarmCacheIsNoEvidence) {
  const std::string warm = R"("total_cached_tokens": 990, "doubts": [{"code": "cache-hits"}])";
  const auto verdict = [&](const std::string& pair) {
    return text_of(at(printed("laptime diff --format json " + pair), "verdict"));
  };
  record_load("a", {R"("total_cached_tokens": 0)"});
  record_load("b", {warm + R"(, "mean_e2el_ms": 100, "request_throughput": 4, "duration": 25)"});
  EXPECT_TRUE(has(failure(), "B had 99% of its prompts' tokens from the server's cache"));
  EXPECT_EQ(verdict("a b"), "unsure");
  EXPECT_EQ(verdict("b a"), "unsure");
  EXPECT_TRUE(run("laptime compare a b").out.starts_with("No ratio: b may not"));
  EXPECT_TRUE(run("laptime compare a b --allow shortcut").out.starts_with("b has the highest"));
  const Outcome alike = run("laptime diff b b --fail-above 5%");
  EXPECT_EQ(alike.status, 0);
  EXPECT_TRUE(has(alike.err, "but B warns"));
  record_load("b", {warm + R"(, "mean_e2el_ms": 400)"});
  EXPECT_EQ(verdict("a b"), "slower");
  // Hits on a prefix that the prompts share by design are the server's own gain.
  record_load("b", {R"("total_cached_tokens": 500, "mean_e2el_ms": 100)"});
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").status, 0);
}

TEST_F(ResultGate, ADoubtThatFavoursBFails) {
  const auto load = [](const std::string& code, const std::string& sent = "") {
    const std::string doubt = fmt::format(R"({{"code": "{0}", "message": "{0}"}})", code);
    return fmt::format(R"("laptime_load": 1, "sent": {{{}"chat_template": false}}, "doubts": [{}])",
                       sent, code.empty() ? "" : doubt);
  };
  record_load("a", {load("")});
  for (const std::string code :
       {"cache-unknown", "prompts-repeated", "too-few-requests", "falling-behind"}) {
    record_load("b", {load(code)});
    EXPECT_TRUE(has(failure(), "warns that " + code));
    EXPECT_EQ(run("laptime diff b b --fail-above 5%").status, 0) << code;
  }
  record_load("b", {load("profiled")});
  EXPECT_TRUE(has(failure("b a"), "only A warns that profiled"));
  record_load("b", {load("cache-unknown", R"("cache_salted": true, "fields": {"top_k": 1}, )")});
  const Outcome salted = run("laptime diff a b --fail-above 5%");
  EXPECT_EQ(salted.status, 0);
  EXPECT_TRUE(has(unwrapped(salted.err), "their requests differ in top_k"));
  record_load("a", {load("cache-unknown")});
  record_load("b", {load("cache-unknown") + R"(, "mean_ttft_ms": 5)"});
  EXPECT_TRUE(has(failure(), "as from a warm cache"));
}

TEST_F(ResultGate, EachLoadOfASweepMustBeThereAndHold) {
  record_load("a",
              {R"("label": "low")", R"("label": "high", "request_rate": 9, "mean_e2el_ms": 9000)"});
  record_load("b", {R"("label": "low")"});
  EXPECT_TRUE(has(failure(), "B has no result like A's at high"));
  record_load("b", {R"("mean_e2el_ms": 400)", R"("request_rate": 9, "mean_e2el_ms": 8000)"});
  EXPECT_TRUE(has(failure(), "mean latency at low is worse"));
}

TEST_F(ResultGate, LatenciesThatAgreeInLargeNoiseAreNoEvidence) {
  record_load("a", {""});
  record_load("b", {R"("mean_e2el_ms": 120)", R"("mean_e2el_ms": 320)", R"("mean_e2el_ms": 160)"});
  EXPECT_TRUE(has(failure(), "of the mean latency, could hide more than the 5% allowed"));
  // As for steps, noise within the threshold is the noise that the user expects.
  EXPECT_EQ(run("laptime diff a b --fail-above 5% --threshold 50%").status, 0);
}

TEST_F(ResultGate, AFasterMeanOfFewNoisyRepeatsIsNoEvidence) {
  record_load("a", {R"("mean_e2el_ms": 199)", R"("mean_e2el_ms": 201)"});
  // Two standard errors above their mean is 200 ms, and the end of its 95% interval is 246 ms.
  record_load("b", {R"("mean_e2el_ms": 125)", R"("mean_e2el_ms": 195)", R"("mean_e2el_ms": 160)"});
  EXPECT_TRUE(has(failure(), "could hide more than the 5% allowed"));
}

TEST_F(ResultGate, ALargeGainPassesThoughItsRepeatsAreNoisy) {
  record_load("a", {""});
  record_load("b", {R"("mean_e2el_ms": 85)", R"("mean_e2el_ms": 115)"});
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").status, 0);
}

TEST_F(ResultGate, MeansOverDifferentLoadsHaveNoVerdict) {
  const std::string heavy = R"("request_rate": 9, "mean_e2el_ms": 9000)";
  record_load("a", {"", heavy});
  record_load("b", {"", R"("request_rate": 3, "mean_e2el_ms": 300)"});
  const Value answer = printed("laptime diff a b --format json");
  EXPECT_EQ(text_of(at(answer, "verdict")), "unsure");
  EXPECT_TRUE(has(notes_on(answer, "load"), "means over different loads"));
  record_load("b", {"", heavy});
  EXPECT_EQ(text_of(at(printed("laptime diff a b --format json"), "verdict")), "same");
}

TEST_F(ResultGate, AnOfflineResultDoesNotExcuseALongerRun) {
  write("result",
        R"({"avg_latency": 1.0, "latencies": [1.0, 1.0, 1.0], "percentiles": {"50": 1}})");
  static_cast<void>(run(R"(for side in a b; do
      laptime run -o $side -- sh -c 'cp result $LAPTIME_RUN_DIR/latency.json'; done)"));
  const auto set_wall = [&](const std::string& side, int seconds) {
    static_cast<void>(run(fmt::format(
        R"(sed -i -E 's/"wall_ns": *[0-9]+/"wall_ns": {}000000000/' {}/run.json)", seconds, side)));
  };
  set_wall("a", 100);
  set_wall("b", 101);
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").status, 0);
  set_wall("b", 200);
  EXPECT_TRUE(has(failure(), "by their wall times, B is slower"));
}

TEST_F(ResultGate, ARepeatThatLacksALoadFails) {
  record_load("a", {"", R"("request_rate": 9)"});
  static_cast<void>(run(R"(laptime run --repeats 2 -o b -- sh -c '
      head -n $((3 - ${LAPTIME_RUN_DIR##*/})) result > $LAPTIME_RUN_DIR/load.json')"));
  EXPECT_TRUE(has(failure(), "b/2 lacks some of the results"));
}

TEST_F(ResultGate, ALogThatCannotBeReadDoesNotHideARecordsLoads) {
  record_load("a", {"", R"("request_rate": 9)"});
  write("a/steps.jsonl", R"({"format": "laptime-steps", "version": 99})"
                         "\n");
  EXPECT_EQ(items_of(at(printed("laptime compare a --format json"), "rows")).size(), 2);
}

TEST_F(ResultGate, EachRowOfABenchmarkMeetsItsOwnLike) {
  const std::string text = read_bytes(source_path("tests/data/bench-v1.json"));
  const std::vector<laptime::Run> a = read_bench_run(parse_json(text));
  const auto failures_of = [&](const std::vector<laptime::Run>& b) {
    Gate gate{0.05};
    check_results(a, b, {}, gate);
    return gate.failures.size();
  };
  EXPECT_EQ(failures_of({a.rbegin(), a.rend()}), 0);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!a[i].passed() || !a[i].value(Metric::kTime)) continue;
    std::vector<laptime::Run> b = a;
    b[i].figures.at(Metric::kTime).value *= 1.1;
    EXPECT_EQ(failures_of(b), 1) << i;
    b.erase(b.begin() + static_cast<std::ptrdiff_t>(i));
    EXPECT_EQ(failures_of(b), 1) << i;
  }
}

}  // namespace
}  // namespace laptime::test
