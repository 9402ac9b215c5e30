// More threads change nothing but who reads a stream.
#include "laptime/measure/net/whole_events.h"
#include "measure/load/loading.h"

namespace laptime::test {
namespace {

class LoadThreads : public Loading {};

TEST_F(LoadThreads, ASeedGivesTheSameArrivalsAndPromptsWithAnyNumber) {
  const auto traffic = [&](int threads) {
    const Value report = load("--itl 0.002",
                              "--seed 3 --request-rate 400 --num-prompts 60 --input-len 9 "
                              "--output-len 20 --random-range-ratio 0.5 --threads " +
                                  std::to_string(threads));
    EXPECT_EQ(number_at(report, "client_threads"), threads);
    Strings prompts = sent("prompt");
    std::ranges::sort(prompts);
    return std::tuple(text_of(at(report, "start_times")), text_of(at(report, "output_lens")),
                      prompts, number_at(report, "output_events"));
  };
  EXPECT_EQ(traffic(1), traffic(4));
}

TEST_F(LoadThreads, ConversationsAndFailuresCrossThem) {
  const Value report =
      load("--engine vllm --slots 4 --itl 0.001 --faults ok,ok,ok,ok,ok,ok,refuse",
           "--threads 3 --turns 3 --num-prompts 12 --max-concurrency 6" + std::string(kShort));
  const auto seen = static_cast<double>(sent("model").size());
  EXPECT_EQ(number_at(report, "failed"), std::floor(seen / 7));
  EXPECT_EQ(number_at(report, "completed") + number_at(report, "failed"), seen);
  EXPECT_EQ(number_at(report, "output_events"), 8 * number_at(report, "completed"));
}

TEST_F(LoadThreads, AnotherIsAddedForManyStreams) {
  if (run("nproc").out == "1\n") GTEST_SKIP() << "there is one core";
  const Value report = load("--gather 600", "--num-prompts 600 --input-len 2 --output-len 2");
  EXPECT_EQ(number_at(report, "completed"), 600);
  EXPECT_GT(number_at(report, "client_threads"), 1);
}

TEST_F(LoadThreads, AnInterruptEndsThemAll) {
  const Outcome outcome = beside(
      "--faults hang",
      "laptime load --base-url $URL --threads 3 --num-prompts 6 --format json & client=$!\n" +
          awaiting("[ $(python3 seen.py $URL | grep -o max_tokens | wc -l) = 6 ]") +
          "kill -TERM $client; wait $client");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(number_at(parse_json(outcome.out), "unfinished"), 6);
}

TEST(WholeEvents, AreTakenOnlyFromWholeChunksBeforeTheLast) {
  const auto unwrap = [](std::string wire) {
    return std::string(unwrap_whole_events(wire).value_or("left"));
  };
  const std::string two = "a\r\ndata: {}\n\n\r\n00B\r\ndata: [1]\n\n\r\n";
  EXPECT_EQ(unwrap(two), "data: {}\n\ndata: [1]\n\n");
  EXPECT_EQ(unwrap(two + "0\r\n\r\n"), "left");
  EXPECT_EQ(unwrap("8\r\ndata: {}\r\n"), "left");
  EXPECT_EQ(unwrap("ffffffffffffffffff\r\ndata: {}\n\n\r\n"), "left");
  for (std::size_t cut = 1; cut < 15; ++cut) {
    EXPECT_EQ(unwrap(two.substr(0, cut)), "left") << cut;
    EXPECT_EQ(unwrap(two.substr(cut)), "left") << cut;
  }
}

}  // namespace
}  // namespace laptime::test
