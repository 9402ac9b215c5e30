// Help, suggestions, and where reports go.
#include "laptime/commands/command.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

using Usage = CommandTest;

TEST_F(Usage, EachCommandsHelpHasAnExampleWhoseOptionsExist) {
  const std::vector<cli::Command> commands = cli::all_commands({});
  for (const cli::Command& command : commands) {
    const std::string help = run("laptime " + command.name + " --help").out;
    EXPECT_TRUE(has(help.substr(help.find("Examples:")), "laptime " + command.name));
    for (const std::string_view line : split(command.examples, '\n')) {
      const cli::Command* running = nullptr;
      for (const std::string_view word : split(line.substr(0, line.find(" -- ")), ' ')) {
        const auto named = std::ranges::find(commands, word, &cli::Command::name);
        if (named != commands.end() && running == nullptr) running = &*named;
        if (running == nullptr || word.size() < 2 || word[0] != '-') continue;
        EXPECT_NE(running->option(word), nullptr) << line;
      }
    }
  }
}

TEST_F(Usage, AMistypedWordGetsASuggestion) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"diff a b --fial-above 5%", "diff has no option --fial-above; did you mean --fail-above?"},
      {"diff a b --thresh=5%", "did you mean --threshold?"},
      {"analyze a -stage x", "did you mean --stage?"},
      {"analyze a --top 3 --FORMAT json", "did you mean --format?"},
      {"load --concurrency 4", "did you mean --max-concurrency?"},
      {"run -o r --repeat 3 -- true --other", "did you mean --repeats?"},
      {"analyze a --fail-above 5%", "it is one of diff; see `laptime analyze --help`"},
      {"diff a b --zzzzzz", "diff has no option --zzzzzz; see `laptime diff --help`"},
      {"diff a b --json", "did you mean --format json?"},
      {"analyse a", "there is no command 'analyse'; did you mean analyze?"},
      {"trace.json", "there is no command 'trace.json'; see `laptime --help`"}};
  for (const auto& test : cases) EXPECT_TRUE(has(refusal("laptime " + test.first), test.second));
}

TEST_F(Usage, UnderscoresStandForHyphensInOptionsAndNotInValues) {
  const std::string trace = " '" + source_path("examples/dit-bf16.json.gz") + "'";
  EXPECT_EQ(run("laptime diff --fail_above=5%" + trace + trace).status, 0);
  EXPECT_TRUE(has(refusal("laptime analyze --stage=--my_stage" + trace), "'--my_stage'"));
}

TEST_F(Usage, EachOutputIsWrittenAndNoneOverAnInput) {
  write("t.json", steps_of({1ms, 1ms}).json());
  const Outcome outcome = run("laptime analyze t.json -o a.html -o - -o a.json");
  EXPECT_EQ(outcome.out, run("laptime analyze t.json").out);
  EXPECT_EQ(read_bytes(path("a.json")), run("laptime analyze t.json --format json").out);
  EXPECT_TRUE(has(read_bytes(path("a.html")), "A typical step"));
  EXPECT_TRUE(has(refusal("laptime analyze t.json -o t.json -o b.md"), "already uses that file"));
}

TEST_F(Usage, RepeatsAreOneRunToEveryCommandAndAreSaidToBeSeveral) {
  write("t.json", steps_of({1ms, 1ms}).json());
  ASSERT_EQ(run("laptime run -o r --repeats 2 -- sh -c 'cp t.json $LAPTIME_RUN_DIR'").status, 0);
  EXPECT_TRUE(has(run("laptime analyze r").out, "That is the mean of 2 runs"));
  EXPECT_EQ(run("laptime env r").out, run("laptime env r/1").out);
}

TEST_F(Usage, TwoSweepsOfLoadAreComparedLoadByLoad) {
  const auto level = [](int users, int rate) {
    return R"({"completed": 9, "request_throughput": 1, "max_concurrency": )" +
           std::to_string(users) + R"(, "output_throughput": )" + std::to_string(rate) + "}\n";
  };
  write("a.json", level(1, 100) + level(8, 600));
  write("b.json", level(1, 110) + level(8, 900));
  const std::string text =
      unwrapped(run("laptime compare a.json b.json --set '*.devices=1' --price '*=2'").out);
  EXPECT_TRUE(has(text, "has 1.50x the throughput of a (2), at 0.67x the cost."));
  EXPECT_TRUE(has(text, "a (2) costs 1.50x as much"));
  EXPECT_FALSE(has(text, "caution concurrency"));

  ASSERT_EQ(
      run("for r in a b; do laptime run -o $r -- sh -c \"cp $r.json \\$LAPTIME_RUN_DIR\"; done")
          .status,
      0);
  EXPECT_TRUE(has(unwrapped(run("laptime diff a b").out), "`laptime compare` does"));
}

TEST_F(Usage, AGapThatNoiseHidesIsNotCalledLevel) {
  write("t.csv", "Name,Time (s)\na,1\na,9\nb,2\nb,3\n");
  EXPECT_TRUE(has(run("laptime compare t.csv").out, ", but within the noise of a\n"));
}

TEST_F(Usage, RunAndSweepTakeAFolderAndAReport) {
  EXPECT_EQ(run("laptime run -o r -o r.html -- true").status, 0);
  EXPECT_TRUE(has(read_bytes(path("r.html")), "<h1 class=good>"));
  EXPECT_EQ(run("laptime run -o a.html -- true && test -f a.html -a -f a/run.json").status, 0);
  EXPECT_TRUE(has(refusal("mkdir b.html && laptime run -o b.html -- touch ran"), "b.html"));
  EXPECT_EQ(run("laptime run -o b.html/ -- true && test -f b.html/run.json").status, 0);
  EXPECT_TRUE(has(refusal("laptime run -o s -o no/r.html -- touch ran"), "no/r.html"));
  EXPECT_FALSE(std::filesystem::exists(path("ran")));
  EXPECT_EQ(run("laptime run -o v1.json -- true && test -d v1.json").status, 0);

  write("plan.yaml", "command: echo {n}\nmatrix: {n: [1, 2]}\nrepeats: 1\n");
  EXPECT_EQ(run("laptime sweep plan.yaml --dry-run -o plan.html").status, 0);
  EXPECT_TRUE(has(read_bytes(path("plan.html")), "2 points x 1 repeat"));
  EXPECT_EQ(run("laptime sweep plan.yaml -o s.json -o out").status, 0);
  EXPECT_EQ(items_of(at(stored("s.json"), "rows")).size(), 2);
  EXPECT_TRUE(has(read_bytes(path("out/report.html")), "\"kind\": \"bars\""));
}

}  // namespace
}  // namespace laptime::test
