// Only runs of the same code are averaged, and a sweep keeps to its code.
#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/text.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

class SameCode : public CommandTest {
 protected:
  SameCode() {
    write("config.sh", "T=0.100\n");
    write("train.sh", ". ./config.sh\n" + std::string(kSteps));
    write("p.yaml", "command: sh train.sh {tp}\nmatrix: {tp: [1]}\nrepeats: 2\n");
  }

  /// The repeats in each row, for `command` run before and after `change`.
  [[nodiscard]] Strings rows_around(const std::string& change,
                                    const std::string& command = "sh train.sh") const {
    const Value report = printed("rm -rf runs; {\nlaptime run -o runs/before -- " + command + "\n" +
                                 change + "\nlaptime run -o runs/after -- " + command +
                                 "\n} >&2; laptime compare runs --format json");
    return column(at(report, "rows"), "runs");
  }

  /// Adds a point to the sweep after `change`.
  [[nodiscard]] Outcome go_on_after(const std::string& change,
                                    const std::string& options = "") const {
    return run("laptime sweep p.yaml -o out >/dev/null 2>&1\n" + change +
               "\nsed -i 's/\\[1\\]/[1, 2]/' p.yaml; laptime sweep p.yaml -o out " + options);
  }

  static constexpr const char* kSteps =
      R"(for i in 0 1 2; do echo "completed step: $i, seconds: $T, loss: 1.0"; done)"
      "\n";
  static constexpr const char* kCommit =
      "git add -A . && git -c user.name=t -c user.email=t@localhost commit -qm more";
  const Strings apart{"1", "1"};
  const Strings together{"2"};
};

TEST_F(SameCode, RunsAreRepeatsOnlyWhileTheirCodeIsTheSame) {
  EXPECT_EQ(rows_around("touch config.sh; echo notes > README.md"), together);
  EXPECT_EQ(rows_around("echo T=0.400 > config.sh"), apart);
  const Value report = printed("laptime compare runs --format json");
  EXPECT_EQ(column(at(report, "rows"), "step_ns"), (Strings{"400000000", "100000000"}));
  EXPECT_EQ(column(at(report, "warnings"), "code"), Strings{"not-repeats"});
  EXPECT_TRUE(has(refusal("laptime steps runs"), "differ in code"));
}

TEST_F(SameCode, CodeIsFoundWhereverTheCommandReachesIt) {
  write("main.py", "from model.layers import N\nimport outside\nopen('sizes.txt')\n");
  write("model/layers.py", "N = 1\n");
  write("model/kernels/fast.cu", "// one\n");
  write("sizes.txt", "1\n");
  write("settings/big.yaml", "n: 1\n");
  write("far/away/outside.py", "\n");
  const std::string command = "env python3 main.py --config=settings/big.yaml";
  for (const char* file : {"model/layers.py", "model/kernels/fast.cu", "sizes.txt",
                           "settings/big.yaml", "far/away/outside.py"}) {
    const Value rows = printed(
        fmt::format("rm -rf r; export PYTHONPATH=$PWD/far/away PYTHONDONTWRITEBYTECODE=1; "
                    "laptime run -o r/a -- {0} >&2; echo >> {1}; laptime run -o r/b -- {0} >&2; "
                    "laptime compare r --format json",
                    command, file));
    EXPECT_EQ(column(at(rows, "rows"), "runs"), apart) << file;
  }
}

TEST_F(SameCode, CodeIsFoundInTheFoldersThatAreNamed) {
  write("work/main.py",
        "import sys\nsys.path.insert(0, '../lib')\nimport kernels, model\n'config.json'\n");
  write("work/model/repro.sh", "\n");
  write("work/model/layers.py", "\n");
  write("work/llama_1b_token.yaml", "\n");
  write("lib/kernels.py", "\n");
  write("weights/config.json", "\n");
  write("other/step.sh", "\n");
  write_program("work/bench.out", "true");
  const std::string command =
      " -- sh -c 'python3 -B main.py ../weights llama_1b_token.yaml; ./bench.out; cd ../other; sh "
      "step.sh' >&2; ";
  const auto rows_around_edit = [&](const std::string& file) {
    return column(
        at(printed("rm -rf r; cd work; laptime run -o ../r/a" + command + "echo >> ../" + file +
                   "; laptime run -o ../r/b" + command + "laptime compare ../r --format json"),
           "rows"),
        "runs");
  };
  EXPECT_EQ(rows_around_edit("lib/unused.py"), together);
  for (const char* file : {"lib/kernels.py", "weights/config.json", "other/step.sh",
                           "work/bench.out", "work/llama_1b_token.yaml", "work/model/layers.py"}) {
    EXPECT_EQ(rows_around_edit(file), apart) << file;
  }
}

TEST_F(SameCode, AnInstalledPackageThatIsImportedIsCode) {
  write("main.py", "import fast\n");
  ASSERT_EQ(run(R"(python3 -m venv --without-pip .venv && ln -s .venv/lib/*/site-packages .site &&
      cd .site && touch fast.py && mkdir fast_ops-1.dist-info other-1.dist-info &&
      echo fast.py,, > fast_ops-1.dist-info/RECORD && echo other.py,, > other-1.dist-info/RECORD &&
      echo Name: fast-ops > fast_ops-1.dist-info/METADATA && echo Name: other > other-1.dist-info/METADATA)")
                .status,
            0);
  const std::string command = ".venv/bin/python -B main.py";
  EXPECT_EQ(rows_around("mv .site/other-1.dist-info .site/other-2.dist-info", command), together);
  EXPECT_EQ(rows_around("mv .site/fast_ops-1.dist-info .site/fast_ops-2.dist-info", command),
            apart);
}

TEST_F(SameCode, TwoUncommittedStatesAreNotOne) {
  write("lib/unnamed.py", "1\n");
  ASSERT_EQ(run(std::string("echo runs > .gitignore; git init -q && ") + kCommit).status, 0);
  EXPECT_EQ(rows_around(""), together);
  write("lib/unnamed.py", "2\n");
  EXPECT_EQ(rows_around("echo 3 > lib/unnamed.py"), apart);
}

TEST_F(SameCode, WhatTheCommandWritesIsNoCode) {
  write("train.sh", "T=0.1; date +%N > result.json; touch done\n" + std::string(kSteps));
  EXPECT_EQ(rows_around(""), together);
  EXPECT_EQ(go_on_after("").status, 0);
}

TEST_F(SameCode, CodeThatRunsElsewhereIsTheSameOnlyWithinOneCommand) {
  EXPECT_EQ(rows_around("", "sh train.sh --base-url http://server"), apart);
  const Value report = printed(
      "laptime run -o r --repeats 2 -- sh train.sh http://server >&2; laptime compare r --format "
      "json");
  EXPECT_EQ(column(at(report, "rows"), "runs"), together);
}

TEST_F(SameCode, AnEditBetweenRepeatsPartsThem) {
  write("train.sh", ". ./config.sh; case $LAPTIME_RUN_DIR in */3) echo T=0.4 > config.sh;; esac\n" +
                        std::string(kSteps));
  const Value report =
      printed("laptime run -o r --repeats 5 -- sh train.sh >&2; laptime compare r --format json");
  EXPECT_EQ(column(at(report, "rows"), "runs"), (Strings{"2", "1", "2"}));
}

TEST_F(SameCode, ScriptsThatDifferBesideASecretAreNoRepeats) {
  const Value report = printed(
      R"(for n in 1 4; do laptime run -o m/$n -- sh -c "HF_TOKEN=abcd sh train.sh $n" >&2; done
         laptime compare m --format json)");
  EXPECT_EQ(column(at(report, "rows"), "runs"), apart);
  write("p.yaml", "command: [sh, -c, 'HF_TOKEN=abcd sh train.sh 1000 {tp}']\nmatrix: {tp: [1]}\n");
  EXPECT_EQ(go_on_after("sed -i s/abcd/renewed/ p.yaml").status, 0);
  EXPECT_TRUE(has(go_on_after("sed -i s/1000/9000/ p.yaml").err, "with another command"));
}

TEST_F(SameCode, RecordsWithoutAFingerprintAreRepeatsIfTheyWereMadeAsSuch) {
  const std::string strip = "sed -i '/\"code\"/d' */*/run.json; ";
  EXPECT_EQ(rows_around(""), together);
  EXPECT_EQ(column(at(printed(strip + "laptime compare runs --format json"), "rows"), "runs"),
            apart);
  const Value report = printed("laptime run -o r --repeats 2 -- sh train.sh >&2; " + strip +
                               "laptime compare r --format json");
  EXPECT_EQ(column(at(report, "rows"), "runs"), together);
}

TEST_F(SameCode, ASweepDoesNotGoOnAcrossAChange) {
  const Outcome refused = go_on_after("echo T=0.500 > config.sh");
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(has(refused.err, "code has changed since the sweep began: config.sh is not"));
  EXPECT_FALSE(std::filesystem::exists(path("out/tp=2")));
  EXPECT_TRUE(has(go_on_after("echo T=0.100 > config.sh").out, "tp=2 is as fast as tp=1"));
  // With nothing left to run, it only compares.
  EXPECT_EQ(run("echo T=0.500 > config.sh; laptime sweep p.yaml -o out").status, 0);
}

TEST_F(SameCode, ASweepDoesNotGoOnOnceItsCommandFindsNewSource) {
  write("train.sh", "T=0.1; [ ! -e fast.sh ] || . ./fast.sh\n" + std::string(kSteps));
  EXPECT_TRUE(has(go_on_after("sleep 0.02; echo T=0.5 > fast.sh").err, "fast.sh is not the same"));
}

TEST_F(SameCode, ASweepGoesOnAfterAChangeThatIsNoneOrIsAllowed) {
  ASSERT_EQ(run(std::string("echo out > .gitignore; git init -q && ") + kCommit).status, 0);
  const std::string notes = "echo a > README.md; echo b > plot.py; sed -i s/2$/3/ p.yaml; ";
  const Value report = parse_json(go_on_after(notes + kCommit, "--format json").out);
  EXPECT_EQ(column(at(report, "rows"), "runs"), (Strings{"3", "3"}));
  EXPECT_EQ(column(at(report, "rows"), "speedup"), (Strings{"1", "1"}));
  EXPECT_EQ(go_on_after("rm -r out/tp=2; echo '#' >> train.sh", "--allow code").status, 0);
}

TEST_F(SameCode, ASweepStopsAtAnEditAndMakesThatRunAgain) {
  write("train.sh",
        ". ./config.sh; if [ $1 = 2 ] && mkdir once; then echo T=0.5 > config.sh; fi\n" +
            std::string(kSteps));
  EXPECT_TRUE(has(go_on_after("").err, "config.sh is not the same"));
  EXPECT_EQ(text_of(at(stored("out/tp=2/1/run.json"), "status")), "blocked");
  const Value report = parse_json(go_on_after("echo T=0.100 > config.sh", "--format json").out);
  EXPECT_EQ(column(at(report, "rows"), "runs"), (Strings{"2", "2"}));
}

TEST_F(SameCode, ASweepThatNeverPassedMayBeMended) {
  write("config.sh", "exit 1\n");
  EXPECT_TRUE(has(go_on_after("echo T=0.1 > config.sh", "--retry").out, "tp=2 is as fast as tp=1"));
}

TEST_F(SameCode, ASweepOfVersion1GoesOn) {
  std::filesystem::copy(source_path("tests/data/sweep-v1-secret"), path(""),
                        std::filesystem::copy_options::recursive);
  EXPECT_TRUE(has(refusal("sed 's/--steps 3/--steps 4/' plan.yaml > other.yaml; "
                          "laptime sweep other.yaml -o out"),
                  "was measured with another command"));
  const Value report = printed(
      "sed -i 's/\\[10\\]/[10, 20]/' plan.yaml; laptime sweep plan.yaml -o out --format json");
  EXPECT_EQ(column(at(report, "rows"), "speedup"), (Strings{"1", "0.5"}));
  EXPECT_EQ(read_bytes(path("ran")), "20\n");
}

TEST_F(SameCode, PointsOfOneSweepAtDifferentCommitsGetNoRatio) {
  std::filesystem::copy(source_path("tests/data/sweep-v1"), path("out"),
                        std::filesystem::copy_options::recursive);
  const Value report = printed(
      R"(for n in 8 16; do sed -i "s/\"commit\": null/\"commit\": \"c$n\"/" out/batch=$n/1/run.json; done
         laptime compare out --format json)");
  EXPECT_EQ(column(at(report, "rows"), "speedup"), (Strings{"", ""}));
  EXPECT_EQ(
      column(at(printed("laptime compare out --allow code --format json"), "rows"), "speedup"),
      (Strings{"1", "0.5"}));
}

}  // namespace
}  // namespace laptime::test
