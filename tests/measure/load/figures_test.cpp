// The parts of `laptime load` that need no server, on numbers that are given to them.
#include "laptime/measure/load/figures.h"

#include "laptime/base/statistics.h"
#include "laptime/measure/load/arrivals.h"
#include "laptime/measure/load/search.h"
#include "laptime/measure/load/text_stream.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

Measurement streamed(Nanos due, Nanos sent, std::vector<Nanos> outputs, double tokens) {
  return {.due = due,
          .ready = sent - 1ms,
          .sent = sent,
          .ended = outputs.back(),
          .outputs = outputs,
          .input_tokens = 10,
          .output_tokens = tokens};
}

TEST(LoadFigures, CountFromWhenARequestWasDueAndLeaveFailuresOut) {
  LoadRound round{.end = 2s,
                  .requests = {streamed(0ms, 1ms, {100ms, 120ms, 160ms}, 7),
                               streamed(100ms, 401ms, {600ms}, 1),
                               {.sent = 5ms, .ended = 6ms, .fault = Fault::kRefused},
                               {.sent = 1s}}};
  const LoadFigures figures = figures_of(round, {.limits = {.ttft = 200ms, .tpot = 10ms}});
  EXPECT_EQ((std::array{figures.completed, figures.failed, figures.unfinished}),
            (std::array<std::size_t, 3>{2, 1, 1}));
  EXPECT_EQ(figures.ttft.mean(), 300e6);
  EXPECT_DOUBLE_EQ(*figures.ttft.deviation(), 200e6);
  EXPECT_EQ(figures.ttft.percentile(99), 496e6);
  EXPECT_EQ(figures.tpot.mean(), 10e6);  // one token has none
  EXPECT_EQ(figures.itl.mean(), 30e6);
  EXPECT_EQ(figures.queue.percentile(100), 300e6);
  EXPECT_EQ(figures.per_second(figures.output_tokens), 4);
  EXPECT_EQ(figures.attainment(), 1.0 / 3);
  EXPECT_EQ(figures.cached_tokens, std::nullopt);
  round.requests[1].output_tokens.reset();
  EXPECT_EQ(figures_of(round, {}).output_tokens, std::nullopt);
}

TEST(LoadFigures, ADiffusionSloIsInProportionToTheWork) {
  const LoadRound round{
      .end = 9s,
      .requests = {{.ended = 3s, .work = 1}, {.ended = 4s, .work = 1}, {.ended = 4s, .work = 2}}};
  EXPECT_EQ(figures_of(round, {.api = Api::kVideo, .media = {.slo_scale = 3}}, 1e9).good, 2);
}

TEST(LoadFigures, ALateOrBusyClientIsSaidToBeTheLimit) {
  LoadRound round{.end = 1s, .requests = {streamed(0ms, 1ms, {100ms, 110ms}, 2)}};
  const LoadPlan plan{.prompts = {.input_tokens = 10}};
  const auto warnings = [&] { return codes(round_warnings(round, figures_of(round, plan), plan)); };
  EXPECT_EQ(warnings(), Strings{});
  round.peak_busy_share = 0.99;
  EXPECT_EQ(warnings(), Strings{"client-limited"});
  round.peak_busy_share = 0;
  round.requests[0].sent = 50ms;
  round.requests[0].cached_tokens = 9;
  EXPECT_EQ(warnings(), (Strings{"client-limited", "cache-hits"}));
}

TEST(LoadFigures, ReproduceVllmsOwnFromItsArrays) {
  REQUIRE_CORPUS();
  for (const std::string device : {"h100", "mi300x"}) {
    const Value file = parse_json(
        read_bytes(corpus_path("public/results/vllm_serve_8x" + device + "_405b_16qps.json")));
    std::vector<double> times;
    for (const Value& seconds : items_of(at(file, "ttfts"))) {
      times.push_back(*seconds.number() * 1e3);
    }
    const Distribution ttft(times);
    EXPECT_NEAR(*ttft.mean(), number_at(file, "mean_ttft_ms"), 1e-8);
    EXPECT_NEAR(*ttft.percentile(50), number_at(file, "median_ttft_ms"), 1e-8);
    EXPECT_NEAR(*ttft.deviation(), number_at(file, "std_ttft_ms"), 1e-8);
    EXPECT_NEAR(*ttft.percentile(99), number_at(file, "p99_ttft_ms"), 1e-8);
  }
}

TEST(Arrivals, HaveTheRateAndTheSpreadThatWereAskedFor) {
  for (const auto& [burstiness, variation] : {std::pair(kNoLimit, 0.0), {1.0, 1.0}, {0.25, 2.0}}) {
    const std::vector<Nanos> times = arrival_times(20'000, 100, burstiness, {}, 1);
    std::vector<double> gaps;
    for (std::size_t i = 1; i < times.size(); ++i) {
      gaps.push_back(to_double(times[i] - times[i - 1]));
    }
    EXPECT_EQ(times.back(), 200s);
    EXPECT_NEAR(*standard_deviation(gaps) / *mean(gaps), variation, 0.08);
  }
  EXPECT_EQ(arrival_times(9, 1, 1, {}, 1), arrival_times(9, 1, 1, {}, 1));
  EXPECT_NE(arrival_times(9, 1, 1, {}, 1), arrival_times(9, 1, 1, {}, 2));
  EXPECT_EQ(arrival_times(3, 0, kNoLimit, Ramp{true, 1, 4}, 0),
            (std::vector<Nanos>{1s, 1500ms, 1750ms}));
}

TEST(Arrivals, AMixIsDrawnAsPythonDrawsIt) {
  WeightedDraws draws({0.15, 0.25, 0.6});
  std::string drawn;
  for (std::size_t i = 0; i < 20; ++i) drawn += std::to_string(draws[i] + 1);
  EXPECT_EQ(drawn, "31223331312312332331");
}

TEST(LoadSearch, FindsTheEdgeFromEitherSide) {
  const auto within = [](double limit) { return [limit](double level) { return level <= limit; }; };
  EXPECT_EQ(search_load(1, 4096, true, within(11)).highest, 11);
  EXPECT_EQ(search_load(64, 4096, true, within(1)).highest, 1);
  EXPECT_EQ(search_load(4, 4096, true, within(0)).highest, std::nullopt);
  EXPECT_EQ(search_load(1, 20, true, within(99)).highest, 20);
  EXPECT_NEAR(*search_load(1, 1e4, false, within(37)).highest, 36.1, 0.9);
}

Measurement read_stream(const std::string& text, std::size_t piece) {
  Measurement request;
  const LoadPlan plan{.keeps_text = true};
  TextStream stream(request, plan);
  for (std::size_t at = 0; at < text.size(); at += piece) {
    stream.add(std::string_view(text).substr(at, piece), Nanos(at));
  }
  stream.finish({.status = 200});
  return request;
}

TEST(TextStream, GivesTheSameWhereverItIsCut) {
  const std::string text =
      ": hello\r\r"
      R"(data: {"choices": [{"delta": {"role": "assistant", "content": ""}}]})"
      "\r\n\r\n"
      R"(data:{"choices": [{"delta":)"
      "\r\n"
      R"(data: {"reasoning_content": "é"}}], "usage": null})"
      "\n\n"
      R"(data: {"choices": [{"delta": {"tool_calls": [{"index": 0}]}}]})"
      "\r\r"
      "data: {\"choices\": [{\"delta\": {\"content\": \"\xC3\"}}]}\n\n"
      R"(data: {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 5, "completion_tokens": 3}, "timings": {"cache_n": 4}})"
      "\n\n"
      "data: [DONE]";
  for (std::size_t piece = 1; piece <= text.size(); ++piece) {
    const Measurement request = read_stream(text, piece);
    ASSERT_TRUE(request.succeeded()) << piece << request.reason;
    EXPECT_EQ(request.outputs.size(), 3);
    EXPECT_EQ(request.text, "é?");
    EXPECT_EQ((std::array{*request.input_tokens, *request.output_tokens, *request.cached_tokens}),
              (std::array{5.0, 3.0, 4.0}));
  }
}

TEST(TextStream, EveryFormOfErrorIsAFailure) {
  for (const std::string event :
       {R"(data: {"error": "no"})", R"(data: {"object": "error", "message": "no"})",
        "event: error\ndata: no", R"(error: {"message": "no"})"}) {
    const Measurement request =
        read_stream(R"(data: {"choices": [{"text": "a", "finish_reason": "stop"}]})"
                    "\n\n" +
                        event + "\n\ndata: [DONE]\n\n",
                    1000);
    EXPECT_EQ(request.fault, Fault::kError) << event;
    EXPECT_EQ(request.reason, "no");
  }
}

TEST(TextStream, AnErrorWithoutWordsStillHasAReason) {
  for (const char* event : {"event: error\n\n", "data: {\"error\": {\"message\": \" \"}}\n\n"}) {
    EXPECT_EQ(read_stream(event, 1000).reason, "the server gave no reason") << event;
  }
}

class Prompts : public CommandTest {};

TEST_F(Prompts, AreFreshInEachRoundAndFixedByTheSeed) {
  PromptSource source({.input_tokens = 50, .prefix_tokens = 5}, 1);
  const std::string first = source.next({1, 0}).text;
  EXPECT_EQ(std::ranges::count(first, ' '), 54);
  EXPECT_EQ(PromptSource({.input_tokens = 50, .prefix_tokens = 5}, 1).next({1, 0}).text, first);
  for (const RequestId other : {RequestId{0, 0}, {1, 1}, {2, 0}}) {
    EXPECT_NE(source.next(other).text, first);
    // Only requests of one round share the prefix.
    EXPECT_EQ(source.next(other).text.substr(0, 12) == first.substr(0, 12), other.round == 1);
  }
}

TEST_F(Prompts, ComeFromLinesOrFromShareGpt) {
  write("p.jsonl", "\xEF\xBB\xBF{\"prompt\": \"a\", \"output_tokens\": 3}\r\n\r\nplain\r\n");
  const std::vector<Prompt> lines = read_prompt_lines(path("p.jsonl"));
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].text + lines[1].text + std::to_string(lines[0].output_tokens), "aplain3");
  write("p.jsonl", "a\n{\"promt\": 1}\n");
  EXPECT_TRUE(
      has(error_of([&] { read_prompt_lines(path("p.jsonl")); }), "p.jsonl: line 2: has no prompt"));
  write(
      "s.json",
      R"([{"conversations": []}, {"id": 1, "conversations": [{"from": "human", "value": "What is a ledger for?"}, {"value": "It says where time has gone."}, {"value": "More"}]}])");
  const std::vector<Prompt> talks = read_sharegpt(path("s.json"));
  ASSERT_EQ(talks.size(), 1);
  EXPECT_EQ(talks[0].text, "What is a ledger for?");
  EXPECT_EQ(talks[0].reply, "It says where time has gone.");
}

TEST_F(Prompts, AreNotTheCommentsOrFencesAmongJsonLines) {
  write("p.jsonl",
        "```json\r\n// two\r\n{\"conversations\": [{\"value\": \"a\"}, {\"value\": "
        "\"b\"}]}\r\n```\r\n");
  const std::vector<Prompt> prompts = read_prompt_lines(path("p.jsonl"));
  ASSERT_EQ(prompts.size(), 1);
  EXPECT_EQ(prompts[0].reply, "b");
  write("p.txt", "# A title\n");
  EXPECT_EQ(read_prompt_lines(path("p.txt")).at(0).text, "# A title");
}

TEST(LoadFigures, AQueueThatGrowsIsFallingBehind) {
  const auto falls_behind = [](Nanos service) {
    LoadRound round{.level = {.rate = 20}, .end = 9s};
    Nanos free{};
    for (Nanos due{}; due < 2s; due += 50ms) {
      round.requests.push_back(streamed(due, due, {free = std::max(free, due) + service}, 1));
    }
    return figures_of(round, {}).falls_behind;
  };
  EXPECT_FALSE(falls_behind(49ms));
  EXPECT_TRUE(falls_behind(60ms));
}

TEST(Arrivals, ARampFillsItsDuration) {
  for (const bool exponential : {false, true}) {
    const LoadPlan plan{.ramp = Ramp{exponential, 1, 20}, .duration = 400s};
    EXPECT_NEAR(to_double(arrival_times(plan.count_at({20}), 20, kNoLimit, plan.ramp, 0).back()),
                400e9, 2e9);
  }
}

TEST(TextStream, ABlankOrAPingIsNotTheFirstToken) {
  const std::string before =
      "data: {\"choices\": [{\"delta\": {\"content\": \"\"}}]}\n\nevent: ping\ndata: ping\n\n";
  const Measurement request = read_stream(
      before +
          R"(data: {"choices": [{"text": "a", "finish_reason": "stop"}], "usage": {"completion_tokens": 0}})"
          "\n\n",
      1);
  ASSERT_EQ(request.outputs.size(), 1) << request.reason;
  EXPECT_GT(request.outputs[0], Nanos(before.size()));
  EXPECT_EQ(request.output_tokens, std::nullopt);
}

TEST(LoadFailure, KeepsNoPartOfTheKey) {
  LoadPlan plan;
  plan.secrets.add_text("API_KEY=QQQQQQQQQQQQQQQQQQQQ");
  for (std::size_t lead = 150; lead < 220; ++lead) {
    Measurement request;
    fail(request, Fault::kError, std::string(lead, 'x') + "QQQQQQQQQQQQQQQQQQQQ", plan);
    EXPECT_EQ(request.reason.find('Q'), std::string::npos);
  }
}

}  // namespace
}  // namespace laptime::test
