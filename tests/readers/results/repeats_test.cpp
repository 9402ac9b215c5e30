// Which runs of one file are repeats, and what the others are called.
#include "readers/results/console.h"

namespace laptime::test {
namespace {

TEST_F(ConsoleResults, BlocksAreRepeatsOnlyAtOneLoadAndUnderOneHeading) {
  const std::string limit = "Maximum request concurrency: 4\n";
  EXPECT_EQ(each(serving_block(10, 5) + serving_block(20, 5), "name"),
            (Strings{"num_prompts 10", "num_prompts 20"}));
  EXPECT_EQ(
      each(limit + serving_block(10, 5) + serving_block(10, 4, "Max request concurrency: 8\n"),
           "name"),
      (Strings{"concurrency 4", "concurrency 8"}));
  EXPECT_EQ(each("Run 1\n" + serving_block(10, 5) + "Run 2\n" + serving_block(10, 4.9), "runs"),
            Strings{"2"});
  EXPECT_EQ(each("# Before\n" + serving_block(10, 5) + "# After\n" + serving_block(10, 4), "name"),
            (Strings{"Before", "After"}));
  std::string restart = "Loading shards: 50% Completed | 1/2 [00:05<00:05, 5.17s/it]\n";
  for (int layer = 0; layer < 20; ++layer) restart += fmt::format("loaded layer {}\n", layer);
  const Strings names = each(serving_block(10, 5) + restart + serving_block(10, 4), "name");
  ASSERT_EQ(names.size(), 2);
  EXPECT_TRUE(names[1].starts_with("line ")) << names[1];
}

TEST_F(ConsoleResults, AnythingNewBetweenBlocksKeepsThemApartHoweverCloseTheyAre) {
  const std::string command = "vllm bench serve --model m --num-prompts 10";
  const auto runs = [&](const std::string& first, const std::string& second) {
    return each(
        fmt::format("{}\n{}{}\n{}", first, serving_block(10, 5), second, serving_block(10, 4.9)),
        "runs");
  };
  const std::vector<std::pair<std::string, std::string>> others{
      {"$ A=0 " + command, "$ A=1 " + command},
      {command + " --temperature 0", command + " --temperature 1"},
      {command + " # old", command + " # new"},
      {"[10:00:00] Testing TP=2", "[10:10:00] Testing TP=4"},
      {"Starting with one model", "Starting with another"},
      {"Cold cache", "Warm cache"},
      {"", "Results saved to fp16.json"},
      {"A\nRun 1", "B\nRun 2"}};
  for (const auto& [first, second] : others) {
    EXPECT_EQ(runs(first, second), (Strings{"1", "1"})) << second;
  }
  const std::vector<std::pair<std::string, std::string>> repeats{
      {"", ""},
      {"## A", ""},
      {command, command},
      {"INFO 01-02 03:04:05 Ready", "INFO 01-02 03:09:00 Ready"},
      {"Namespace(f=<function f at 0x7f10>)", "Namespace(f=<function f at 0x7e20>)"}};
  for (const auto& [first, second] : repeats) EXPECT_EQ(runs(first, second), Strings{"2"}) << first;
}

TEST_F(ConsoleResults, FiguresThatAreFarApartAreNoRepeats) {
  const std::string block = serving_block(10, 5);
  EXPECT_EQ(each("Run 1\n" + block + "Run 2\n" + serving_block(10, 4), "name"),
            (Strings{"Run 1", "Run 2"}));
  EXPECT_EQ(each(block + replacing(block, "1250.50", "300.00"), "runs"), (Strings{"1", "1"}));
  const auto line = [](int rate) {
    return fmt::format("{{\"completed\": 10, \"output_throughput\": {}}}\n", rate);
  };
  const std::string lines = line(100) + line(102) + line(200);
  EXPECT_EQ(each(lines, "tokens_per_second"), (Strings{"101", "200"}));
  EXPECT_EQ(each(lines, "name"), (Strings{"entry 1", "entry 3"}));
}

TEST_F(ConsoleResults, ASectionHoldsForAllTheBlocksUnderIt) {
  const std::string sweep = serving_block(10, 5, "Max request concurrency: 1\n") +
                            serving_block(10, 2, "Max request concurrency: 8\n");
  EXPECT_EQ(
      each("## A\n" + sweep + "## B\n" + sweep, "name"),
      (Strings{"A, concurrency 1", "A, concurrency 8", "B, concurrency 1", "B, concurrency 8"}));
  const std::string both = "## cold\n" + serving_block(10, 5) + "## warm\n" + serving_block(10, 5);
  EXPECT_EQ(each("# A\n" + both + "# B\n" + both, "name"),
            (Strings{"A, cold", "A, warm", "B, cold", "B, warm"}));
  const std::string start = "A large model on one node, TP=";
  const std::string end = ", with chunked prefill on";
  EXPECT_EQ(each(fmt::format("{0}2{1}\n{2}{0}8{1}\n{2}", start, end, serving_block(10, 5)), "name"),
            (Strings{start + "2" + end, start + "8" + end}));
}

TEST_F(ConsoleResults, LinesBetweenTheRowsOfLlamaBenchAreHeadings) {
  const std::string row = "| llama 7B Q4_0 | CUDA | tg128 | 150.00 ± 0.10 |\n";
  EXPECT_EQ(each("| model | backend | test | t/s |\n| **L4** | | | |\n" + row +
                     "after the patch:\n" + row,
                 "name"),
            (Strings{"L4", "after the patch"}));
}

TEST_F(ConsoleResults, CommandsAndAssignmentsAreNoNames) {
  for (const char* line : {"setx SITE zebra", "set -x SITE zebra", "SITE=zebra", "$ unlock zebra",
                           "# export SITE=zebra", "tool --site zebra", "password: zebra"}) {
    EXPECT_EQ(each(fmt::format("{0}{1}\n{0}", serving_block(10, 5), line), "name"),
              (Strings{"line 1", "line 13"}))
        << line;
  }
}

TEST_F(ConsoleResults, TheRestOfACommandIsNoName) {
  const std::string block = serving_block(10, 5);
  EXPECT_EQ(each(block + "tool --api-key \\\n  zebra\n" + block, "name"),
            (Strings{"line 1", "line 14"}));
}

TEST_F(ConsoleResults, ADiffOfTwoBlocksIsTwoRuns) {
  write("a.txt", serving_block(10, 5));
  write("b.txt", serving_block(10, 4));
  const std::string diff = run("diff -U 20 a.txt b.txt").out;
  EXPECT_EQ(each(diff, "name"), (Strings{"before", "after"}));
  EXPECT_EQ(each(diff, "tokens_per_second"), (Strings{"2000", "2500"}));
}

}  // namespace
}  // namespace laptime::test
