// The search on simulated times, and the command on a program that prints its own.
#include <random>

#include "laptime/measure/bisect/search.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

struct Search {
  Verdict contrast;
  Culprits found;
  int runs = 0;
};

/// Times have normal noise of 5%. Nothing from `cost` is a configuration that does not run.
Search simulate(unsigned seed, const std::function<std::optional<double>(const Subset&)>& cost) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(1, 0.05);
  Search search{};
  TrialTimes times([&](const Subset& subset) {
    ++search.runs;
    const std::optional<double> time = cost(subset);
    return time ? std::optional(*time * 1e9 * noise(random)) : time;
  });
  Subset all;
  for (std::size_t i = 0; i < 30; ++i) all.insert(i);
  search.contrast = contrast(times, {}, all, {});
  if (search.contrast == Verdict::kSlower) search.found = find_culprits(times, all, {});
  return search;
}

TEST(BisectSearch, FindsOneOfThirtyInAtMost25Runs) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    const Search search =
        simulate(seed, [&](const Subset& subset) { return subset.contains(seed % 30) ? 2 : 1; });
    ASSERT_EQ(search.found.culprits, Subset{seed % 30}) << seed;
    EXPECT_LE(search.runs + 1, 25) << seed;  // with the warm-up
  }
}

TEST(BisectSearch, FindsTwoThatAreOnlySlowTogether) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Subset pair{seed % 30, (seed + 1 + seed / 30 * 3) % 30};
    const Search search = simulate(
        seed, [&](const Subset& subset) { return std::ranges::includes(subset, pair) ? 2 : 1; });
    ASSERT_EQ(search.found.culprits, pair) << seed;
    EXPECT_TRUE(search.found.confirmed);
  }
}

TEST(BisectSearch, SeldomBlamesNoise) {
  std::map<Verdict, int> counts;
  for (unsigned seed = 0; seed < 300; ++seed) {
    ++counts[simulate(seed, [](const Subset&) { return 1; }).contrast];
  }
  EXPECT_GE(counts[Verdict::kSame], 270);
  EXPECT_LE(counts[Verdict::kSlower], 6);
}

TEST(BisectSearch, FindsTwoThatEachMakeHalf) {
  const Search search =
      simulate(1, [](const Subset& subset) { return 1 + subset.count(4) + subset.count(20); });
  EXPECT_EQ(search.found.culprits, (Subset{4, 20}));
}

TEST(BisectSearch, NamesASecondCauseThatIsEnoughByItself) {
  const Search search = simulate(
      1, [](const Subset& subset) { return subset.contains(4) || subset.contains(20) ? 2 : 1; });
  EXPECT_EQ(search.found.culprits, Subset{4});
  EXPECT_EQ(search.found.others, std::vector{Subset{20}});
}

TEST(BisectSearch, GoesAroundSettingsThatRunOnlyTogether) {
  const Search search = simulate(1, [](const Subset& subset) -> std::optional<double> {
    if (subset.contains(14) != subset.contains(15)) return std::nullopt;
    return subset.contains(22) ? 2 : 1;
  });
  EXPECT_EQ(search.found.culprits, Subset{22});
}

class Bisecting : public CommandTest {
 protected:
  Bisecting() {
    static_cast<void>(
        run("for i in $(seq 20); do echo K$i=0 >> good.env; echo K$i=1 >> bad.env; done\n"
            "echo \"XLA_FLAGS='$(seq -f --xla_f%g=1 10 | xargs)'\" >> bad.env"));
  }

  /// Its step is twice as long where `condition` holds, give or take 5%.
  void slow_if(const std::string& condition) const {
    write_program("job", "echo >> count; ms=$((95 + $(wc -l < count) * 7 % 11))\nif " + condition +
                             "; then ms=$((ms * 2)); fi; echo took $ms");
  }

  [[nodiscard]] Value found(const std::string& options) const {
    return printed("laptime bisect --format json --pattern 'took (?P<ms>\\d+)' " + options);
  }
};

TEST_F(Bisecting, BlamesOneFlagInsideXlaFlags) {
  slow_if("echo \"$XLA_FLAGS\" | grep -q f7=1");
  const Value report = found("--good good.env --bad bad.env -- ./job");
  EXPECT_EQ(texts_of(at(report, "culprits")), Strings{"--xla_f7=1"});
  EXPECT_EQ(items_of(at(report, "suspects")).size(), 30);
  EXPECT_LE(number_at(report, "runs"), 25);
  EXPECT_EQ(run("wc -l < count").out, text_of(at(report, "runs")) + "\n");
}

TEST_F(Bisecting, BlamesAPairFromTwoRecords) {
  slow_if("[ $K3$K12 = 11 ]");
  static_cast<void>(
      run("for side in good bad; do laptime run -o $side --env-file $side.env -- ./job; done"));
  EXPECT_EQ(texts_of(at(found("good bad"), "culprits")), (Strings{"K12=1", "K3=1"}));
}

TEST_F(Bisecting, SaysWhenGoodAndBadDoNotDiffer) {
  slow_if("false");
  const Outcome outcome =
      run("laptime bisect --pattern 'took (?P<ms>\\d+)' --good good.env --bad bad.env -- ./job");
  EXPECT_TRUE(outcome.out.starts_with("Good and bad do not differ in time: ")) << outcome.out;
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(run("laptime bisect --good good.env --bad good.env -- ./job")
                  .out.starts_with("Good and bad do not differ in any setting"));
  EXPECT_TRUE(has(refusal("laptime bisect --good good.env --bad bad.env -- false"),
                  "the good side must run, but ended as fail"));
}

TEST_F(Bisecting, GoesByWallTimeWhereOnlyATotalGivesTheSteps) {
  write_program(
      "job",
      R"(echo "{'train_runtime': 50.0, 'train_samples_per_second': 8.0, 'train_steps_per_second': 2.0, 'train_loss': 1.0, 'epoch': 1.0}")");
  ASSERT_EQ(run("./job > job.log && laptime steps job.log").status, 0);
  const Value report =
      printed("laptime bisect --format json --good good.env --bad good.env -- ./job");
  EXPECT_EQ(text_of(at(report, "metric")), "wall");
}

TEST_F(Bisecting, TriesWhatIsOnByDefault) {
  slow_if("! echo \"$XLA_FLAGS\" | grep -q triton_gemm=false");
  const Value report = found("--try --xla_gpu_enable_triton_gemm=true,false --try K1=0,1 -- ./job");
  EXPECT_EQ(texts_of(at(report, "culprits")), Strings{"--xla_gpu_enable_triton_gemm=true"});
  EXPECT_EQ(texts_of(at(report, "fixes")), Strings{"--xla_gpu_enable_triton_gemm=false"});
}

TEST_F(Bisecting, EndsWithTheCauseInTheTraces) {
  write("0.gz", read_bytes(source_path("examples/dit-bf16.json.gz")));
  write("1.gz", read_bytes(source_path("examples/dit-fp32-ffn.json.gz")));
  write_program("job", "cp $K5.gz \"$LAPTIME_RUN_DIR\"");
  const Value report =
      printed("laptime bisect --format json --good good.env --bad bad.env -- ./job");
  EXPECT_EQ(texts_of(at(report, "culprits")), Strings{"K5=1"});
  EXPECT_EQ(column(at(report, "causes"), "cause").at(0), "precision");
}

TEST_F(Bisecting, OneFailureByChanceBlamesNothing) {
  for (const std::string call : {"4", "5", "10", "14"}) {
    slow_if("[ $(wc -l < count) != " + call + " ] || exit 1; [ $K17 = 1 ]");
    write("count", "");
    EXPECT_EQ(texts_of(at(found("--good good.env --bad bad.env -- ./job"), "culprits")),
              Strings{"K17=1"})
        << call;
  }
}

TEST_F(Bisecting, AHangAfterSoundStepsIsSlow) {
  write("good.env", "A=0\n");
  write("bad.env", "A=1\n");
  write_program("job", "echo took 10; [ $A = 0 ] || sleep 1000");
  const Value report = found("--good good.env --bad bad.env --timeout 2s -- ./job");
  EXPECT_EQ(texts_of(at(report, "culprits")), Strings{"A=1"});
  EXPECT_TRUE(at(report, "bad_ns").is_null());
}

TEST_F(Bisecting, WhatOnlyBadStatesIsUnsetForGoodThoughTheShellHasIt) {
  slow_if("[ \"$ATTN\" = eager ]");
  const Value report = printed(
      "echo ATTN=eager >> bad.env; ATTN=eager laptime bisect --format json --pattern 'took "
      "(?P<ms>\\d+)' good.env bad.env -- ./job");
  EXPECT_EQ(texts_of(at(report, "culprits")), Strings{"ATTN=eager"});
}

TEST_F(Bisecting, TheDirectoryOfARecordIsASuspect) {
  write_program("v1/job", "echo took 10");
  write_program("v2/job", "echo took 30");
  static_cast<void>(
      run("(cd v1; laptime run -o ../a -- ./job); cd v2; laptime run -o ../b --env NCCL_ALGO=Tree "
          "-- ./job"));
  EXPECT_TRUE(texts_of(at(found("a b"), "culprits")).at(0).starts_with("the directory /"));
}

}  // namespace
}  // namespace laptime::test
