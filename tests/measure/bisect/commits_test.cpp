// `laptime bisect` on real repositories, with a program that prints its own time.
#include "support/git.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

constexpr const char* kBisect = "laptime bisect --format json --pattern 'took (?P<ms>\\d+)' ";

class BisectingCommits : public GitTest {
 protected:
  /// A step takes 1,000 ms, and whatever the files in costs/ add, give or take 1%.
  BisectingCommits() {
    write_program("repo/job",
                  "echo >> " + path("count") +
                      "\n[ ! -e broken ] || exit 1\n"
                      "ms=$((990 + $(wc -l < " +
                      path("count") +
                      ") * 13 % 21 + ${EXTRA:-0}))\n"
                      "for cost in costs/*; do ms=$((ms + $(cat $cost))); done; echo took $ms");
    good_ = commit("mkdir costs; echo 0 > costs/none");
  }

  std::string costing(const std::string& name, int ms) const {
    return commit("echo " + std::to_string(ms) + " > costs/" + name, "Add " + name);
  }

  [[nodiscard]] Value bisect(const std::string& rest = "-- ./job") const {
    return printed("cd repo && " + (kBisect + ("--good " + good_ + " --bad HEAD " + rest)));
  }

  static Strings culprits(const Value& report) { return texts_of(at(report, "culprits")); }

  std::string good_;
};

TEST_F(BisectingCommits, FindsOneCulpritAndShowsItsLines) {
  harmless_commits(7);
  const std::string culprit = costing("slow", 200);
  harmless_commits(5);
  const Value report = bisect();
  EXPECT_EQ(culprits(report), Strings{"commit " + culprit});
  const Value& found = items_of(at(report, "commits")).at(0);
  EXPECT_EQ(text_of(at(found, "subject")), "Add slow");
  EXPECT_NEAR(number_at(found, "ratio"), 1.2, 0.02);
  EXPECT_EQ(column(at(found, "changed_lines"), "path"), Strings{"costs/slow"});
  EXPECT_EQ(in_repo("git worktree list | wc -l; ls .git | grep -c laptime || true"), "1\n0");
}

TEST_F(BisectingCommits, FindsTwoThatEachCostAPart) {
  harmless_commits(2);
  const std::string first = costing("one", 300);
  harmless_commits(4);
  const std::string second = costing("other", 100);
  harmless_commits(2);
  EXPECT_EQ(culprits(bisect()), (Strings{"commit " + first, "commit " + second}));
}

TEST_F(BisectingCommits, FollowsAMergeIntoABranchThatLacksALaterGain) {
  costing("old", 500);
  in_repo("git switch -q -c topic");
  harmless_commits(2);
  const std::string culprit = costing("slow", 200);
  harmless_commits(1);
  in_repo("git switch -q main");
  good_ = commit("rm costs/old");
  harmless_commits(2);
  in_repo("git merge -q --no-ff topic -m Merge");
  harmless_commits(2);
  EXPECT_EQ(culprits(bisect()), Strings{"commit " + culprit});
}

TEST_F(BisectingCommits, BlamesAMergeThatIsSlowWhereItsBranchIsNot) {
  in_repo("git switch -q -c topic");
  commit("touch note");
  in_repo("git switch -q main && git merge -q --no-ff --no-commit topic");
  const std::string merge = costing("conflict", 200);
  const Value report = bisect();
  EXPECT_EQ(culprits(report), Strings{"commit " + merge});
  EXPECT_EQ(column(at(report, "commits"), "kind"), Strings{"merge"});
}

TEST_F(BisectingCommits, SearchesABranchWhoseTipDoesNotRunAndElseIsUnsure) {
  in_repo("git switch -q -c topic");
  const std::string culprit = costing("slow", 200);
  commit("touch broken");
  const auto merge = [&](const std::string& branch) {
    in_repo("git switch -q main && git reset -q --hard " + good_ +
            " && git merge -q --no-ff --no-commit " + branch);
    return commit("rm broken");
  };
  merge("topic");
  EXPECT_EQ(culprits(bisect()), Strings{"commit " + culprit});

  in_repo("git switch -q -c other " + good_);
  const Strings range{commit("touch broken"), costing("slow", 200), merge("other")};
  const Value report = bisect();
  EXPECT_EQ(culprits(report), Strings{});
  EXPECT_EQ(texts_of(at(items_of(at(report, "commits")).at(0), "candidates")), range);
}

TEST_F(BisectingCommits, BlamesNoCommitThatAMergeDropped) {
  in_repo("git switch -q -c topic");
  costing("dropped", 200);
  in_repo("git switch -q main && git merge -q --no-ff --no-commit topic");
  const std::string merge = commit("git rm -qf costs/dropped; echo 200 > costs/own");
  EXPECT_EQ(culprits(bisect()), Strings{"commit " + merge});
}

TEST_F(BisectingCommits, BlamesNoCommitThatWasReverted) {
  harmless_commits(1);
  costing("first", 200);
  harmless_commits(8);
  commit("rm costs/first");
  const std::string again = costing("again", 200);
  EXPECT_EQ(culprits(bisect()), Strings{"commit " + again});

  good_ = again;
  costing("passing", 600);
  const std::string lasting = costing("lasting", 200);
  const std::string reverted = commit("rm costs/passing");
  EXPECT_EQ(culprits(bisect()), Strings{"commit " + lasting});

  good_ = reverted;
  costing("passing", 300);
  harmless_commits(8);
  const std::string as_large = costing("as-large", 300);
  commit("rm costs/passing");
  EXPECT_EQ(culprits(bisect()), Strings{"commit " + as_large});
}

TEST_F(BisectingCommits, NamesAGainThatOnlyGoodHas) {
  costing("old", 200);
  in_repo("git switch -q -c release");
  const std::string gain = commit("rm costs/old");
  good_ = harmless_commits(1);
  in_repo("git switch -q main");
  commit("touch note");
  EXPECT_EQ(culprits(bisect()), Strings{"the lack of commit " + gain});
}

TEST_F(BisectingCommits, GoesAroundCommitsThatDoNotRun) {
  commit("touch broken");
  harmless_commits(5);
  commit("rm broken");
  const std::string culprit = costing("slow", 200);
  harmless_commits(1);
  EXPECT_EQ(culprits(bisect()), Strings{"commit " + culprit});
}

TEST_F(BisectingCommits, IsUnsureAmongCommitsThatDoNotRun) {
  harmless_commits(2);
  const Strings range{commit("touch broken"), costing("slow", 200), commit("rm broken")};
  const Outcome outcome =
      run("cd repo && " + (kBisect + ("-o - -o ../report.md --good " + good_ + " -- ./job")));
  EXPECT_EQ(outcome.status, 1);
  const Value report = parse_json(outcome.out);
  EXPECT_EQ(culprits(report), Strings{});
  EXPECT_EQ(texts_of(at(items_of(at(report, "commits")).at(0), "candidates")), range);
}

TEST_F(BisectingCommits, LeavesADirtyCheckoutAsItWas) {
  const std::string culprit = costing("slow", 200);
  commit("echo ignored > .gitignore");
  in_repo(
      "echo 1 > costs/none; git stash -q; echo 2 > costs/none; git add -u; echo 3 > costs/none; "
      "echo mine > notes; echo mine > ignored; ln -s $PWD/ignored latest; printf "
      "'#!/bin/sh\\ntouch \"$PWD/../hooked\" " +
      path("hooked") + "' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout");
  const std::string state = "find . -type f -not -path './.git/objects/*' | sort | xargs cksum";
  const std::string before = in_repo(state);
  // As from one of git's hooks, with a command that writes over all that it can find.
  const Value report =
      printed("cd repo && GIT_INDEX_FILE=$PWD/.git/index " + (kBisect + ("--good " + good_)) +
              " -- sh -c 'grep -q mine notes && echo mine too > notes && echo > latest; ./job; "
              "echo >> job'");
  EXPECT_EQ(in_repo(state), before);
  EXPECT_FALSE(std::filesystem::exists(path("hooked")));
  EXPECT_EQ(culprits(report), Strings{"commit " + culprit});
}

TEST_F(BisectingCommits, GoesOnAfterAKill) {
  harmless_commits(5);
  const std::string culprit = costing("slow", 200);
  harmless_commits(5);
  write_program("killer", "[ $(wc -l < " + path("count") + ") != 9 ] || { echo >> " +
                              path("count") + "; kill -9 $(cat " + path("pid") +
                              "); sleep 10; }; ./job");
  write("count", "");
  const std::string command =
      kBisect + ("--keep ../runs --good " + good_ + " -- " + path("killer"));
  EXPECT_EQ(run("cd repo; " + command + " & echo $! > ../pid; wait $!").status, 128 + 9);
  const Value report = printed("cd repo && " + command);
  EXPECT_EQ(culprits(report), Strings{"commit " + culprit});
  EXPECT_EQ(number_at(report, "resumed_runs"), 9);
  // One run was killed, and two checked the saved times.
  EXPECT_EQ(std::stod(run("wc -l < count").out), number_at(report, "runs") + 3);
  EXPECT_EQ(in_repo("git worktree list | wc -l; git status --short"), "1");
}

TEST_F(BisectingCommits, BeginsAnewIfTheTimesNoLongerHoldAndKeepsOthersFiles) {
  costing("slow", 200);
  write("extra", "0");
  const std::string job = " -- sh -c 'EXTRA=$(cat " + path("extra") + ") ./job'";
  const auto stop_early = [&](const std::string& options) {
    EXPECT_TRUE(has(
        refusal("cd repo && " + (kBisect + ("--good " + good_ + " --max-runs 4 " + options + job))),
        "goes on"));
  };
  stop_early("");
  write("extra", "300");
  EXPECT_EQ(number_at(bisect(job), "resumed_runs"), 0);
  stop_early("--keep ../kept");
  in_repo("rm -r ../kept; mkdir -p ../kept/005; touch ../kept/005/mine");
  EXPECT_TRUE(
      has(refusal("cd repo && " + (kBisect + ("--good " + good_ + " --keep ../kept" + job))),
          "is not empty"));
}

TEST_F(BisectingCommits, BuildsAfreshAfterAChangeThatMakeWouldMiss) {
  good_ = commit(R"(printf 'built:\n\techo 100 > built\n' > Makefile)");
  const std::string culprit = commit("sed -i s/100/150/ Makefile");
  EXPECT_EQ(culprits(bisect("--build make -- sh -c 'echo took $(cat built)'")),
            Strings{"commit " + culprit});
}

TEST_F(BisectingCommits, ShowsNoSecretInTheChangedLines) {
  commit("echo 200 > costs/slow; echo 'login(zq81hd72kkd9s)' > client.py");
  const Outcome outcome =
      run("cd repo && MY_API_KEY=zq81hd72kkd9s " + (kBisect + ("--good " + good_ + " -- ./job")));
  EXPECT_TRUE(has(outcome.out, "login(<redacted>)")) << outcome.out;
}

TEST_F(BisectingCommits, BuildsEachCommitInTheMatchingFolder) {
  good_ = commit("mkdir app; echo 1000 > app/source; echo built > .gitignore");
  commit("echo error > app/source");
  commit("echo 1001 > app/source");
  const std::string culprit = commit("echo 1300 > app/source");
  const Value report =
      printed("cd repo/app && echo 5 > built && " + (kBisect + ("--good " + good_)) +
              " --build 'echo took 1; ! grep error source && cp source built' -- sh -c 'echo took "
              "$(cat built)'");
  EXPECT_EQ(culprits(report), Strings{"commit " + culprit});
  EXPECT_EQ(in_repo("cat app/built"), "5");
}

TEST_F(BisectingCommits, ReachesDataBesideTheCheckoutAndByLink) {
  const std::string culprit = costing("slow", 200);
  in_repo("mkdir data; truncate -s 1G data/large; touch ../outside");
  const std::string job = " -- sh -c 'test -e ../outside && test -e data/large && ./job'";
  EXPECT_TRUE(has(refusal("cd repo && laptime bisect --good HEAD~" + job), "add --link data"));
  EXPECT_EQ(culprits(bisect("--link data/" + job)), Strings{"commit " + culprit});
  EXPECT_TRUE(std::filesystem::exists(path("repo/data/large")));
}

TEST_F(BisectingCommits, TurnsAbsolutePathsToTheWorktree) {
  good_ = commit("echo echo took 100 > script.sh");
  const std::string culprit = commit("echo echo took 150 > script.sh");
  EXPECT_EQ(culprits(bisect("-- sh -c \"sh $PWD/script.sh\"")), Strings{"commit " + culprit});
}

TEST_F(BisectingCommits, FindsTheCommitThatMovedASubmodule) {
  in_repo(
      "git init -q ../inner && cd ../inner && for ms in 100 150; do echo echo took $ms > job; git "
      "add job; "
      "git -c user.name=test -c user.email=test@example.com commit -q -m $ms; done");
  good_ = commit(
      "git -c protocol.file.allow=always submodule -q add ../inner inner && git -C inner checkout "
      "-q HEAD~");
  const std::string culprit = commit("git -C inner checkout -q -");
  harmless_commits(1);
  EXPECT_EQ(culprits(bisect("-- sh inner/job")), Strings{"commit " + culprit});
}

class BisectingPython : public BisectingCommits {
 protected:
  /// The commits' modules are of one size, so only their times tell Python that they differ.
  BisectingPython() {
    good_ = commit(
        "mkdir -p src/model; touch src/model/__init__.py; echo MS = 100 > src/model/speed.py");
    culprit_ = commit("echo MS = 150 > src/model/speed.py");
  }

  std::string culprit_;
};

TEST_F(BisectingPython, RunsTheWorktreesCodeThoughAnEditableInstallHasTheCheckouts) {
  write("site/editable.pth", path("repo/src") + "\n");
  const Value report = bisect("-- python3 -c \"import site; site.addsitedir('" + path("site") +
                              "'); import model.speed; print('took', model.speed.MS)\"");
  EXPECT_EQ(culprits(report), Strings{"commit " + culprit_});
  EXPECT_EQ(in_repo("git status --short --ignored"), "");
}

TEST_F(BisectingPython, RefusesAScriptThatInsistsOnTheCheckout) {
  write("train.py",
        "import sys\nsys.path.insert(0, '" + path("repo/src") + "')\nimport model.speed\n");
  EXPECT_TRUE(has(refusal("cd repo && laptime bisect --good HEAD~ -- python3 ../train.py"),
                  "from your checkout, whatever PYTHONPATH says"));
}

TEST_F(BisectingCommits, SearchesTwoRecordsOverCommitsAndSettings) {
  in_repo("laptime run -o ../before --env NCCL_ALGO=Ring -- ./job");
  harmless_commits(2);
  const std::string culprit = costing("slow", 150);
  harmless_commits(2);
  in_repo("laptime run -o ../after --env NCCL_ALGO=Tree --env EXTRA=1500 -- ./job");
  EXPECT_EQ(culprits(printed(kBisect + std::string("before after"))),
            (Strings{"EXTRA=1500", "commit " + culprit}));
}

TEST_F(BisectingCommits, BlamesUncommittedCodeWhileItCanBeHad) {
  in_repo(
      "laptime run -o ../before -- ./job && echo 'echo took 9000' >> job && laptime run -o "
      "../after -- ./job");
  EXPECT_EQ(members_of(at(stored("before/run.json"), "uncommitted_code")).size(), 0);
  EXPECT_EQ(text_of(at(at(stored("after/run.json"), "uncommitted_code"), "job")),
            in_repo("git hash-object job"));
  EXPECT_EQ(culprits(printed(kBisect + std::string("before after"))),
            Strings{"uncommitted changes to job"});
  in_repo("git checkout -q job");
  EXPECT_TRUE(has(refusal("laptime bisect before after"), "after: ran an uncommitted job"));
}

TEST_F(BisectingCommits, ReproRunsOnlyTheRecordedCode) {
  commit("echo true > helper.sh; echo a > secrets.yaml");
  in_repo("echo b > secrets.yaml; echo '# edited' >> job && laptime run -o ../record -- ./job");
  const auto repro = [&] { return run("sh record/repro.sh"); };
  EXPECT_EQ(repro().status, 0);
  in_repo("echo false > helper.sh");
  EXPECT_TRUE(has(repro().err, "helper.sh\nrepro.sh: these files have uncommitted changes"));
  in_repo("git checkout -q helper.sh job");
  EXPECT_TRUE(has(repro().err, "job is not as it was recorded"));
  const std::string recorded = in_repo("git rev-parse HEAD");
  harmless_commits(1);
  EXPECT_EQ(repro().status, 2);
  EXPECT_TRUE(has(repro().err, "recorded at commit " + recorded));
  EXPECT_TRUE(has(run("REPRO_ANY_CODE=1 sh record/repro.sh").out, "took"));
}

TEST_F(BisectingCommits, EndsWithTheCauseAndTheLinesThatTheTraceNames) {
  const auto model = [&](const std::string& type, const std::string& trace) {
    write("repo/model.py",
          "class Attention:\n    def forward(self):\n        return '" + type +
              "'\n\n\nclass FeedForward:\n    def __init__(self):\n        self.type = '" + type +
              "'\n");
    write("repo/trace.json", trace);
  };
  const auto trace = [](const std::string& type, Nanos time) {
    TraceBuilder builder;
    for (const Nanos start : {0ns, time}) {
      builder.step(start, time).frame("nn.Module: FeedForward_0", start, 10us);
      builder.op("aten::mm", start, 5us, inputs({{4096, 4096}, {4096, 4096}}, type))
          .launch(start)
          .kernel("gemm", start, time);
    }
    return builder.json();
  };
  model("bf16", trace("c10::BFloat16", 1ms));
  good_ = commit("true");
  model("fp32", trace("float", 4ms));
  const std::string culprit = commit("true");
  const Value report = printed(
      "cd repo && laptime bisect --format json --good HEAD~ -- sh -c 'cp trace.json "
      "\"$LAPTIME_RUN_DIR\"'");
  EXPECT_EQ(culprits(report), Strings{"commit " + culprit});
  EXPECT_EQ(column(at(report, "causes"), "cause").at(0), "precision");
  const Value& lines = at(items_of(at(report, "commits")).at(0), "changed_lines");
  EXPECT_EQ(column(lines, "line"), Strings{"8"});
  EXPECT_EQ(column(lines, "named_by_trace"), Strings{"FeedForward"});
}

TEST_F(BisectingCommits, RefusesWhatNamesNoCommit) {
  EXPECT_TRUE(has(refusal("cd repo && laptime bisect --good v9 -- ./job"),
                  "v9: is neither a run record nor a file of variables, nor a commit"));
  EXPECT_TRUE(
      has(refusal("touch a.env; laptime bisect --good a.env --bad a.env --build make -- true"),
          "--build"));
}

}  // namespace
}  // namespace laptime::test
