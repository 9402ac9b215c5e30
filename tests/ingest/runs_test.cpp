// Folders, patterns and archives, and the runs in them.
#include <fmt/format.h>

#include "laptime/model/profile/profile_file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/ranks.h"

namespace laptime::test {
namespace {

class Folder : public ::testing::Test, public Scratch {
 protected:
  void put(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    write(name, content);
  }

  /// One step that takes `length`, and begins `later`.
  static std::string trace(TraceBuilder builder, Nanos length = 1ms, Nanos later = 0s) {
    return builder.step(later, length).launch(later).kernel("gemm", later + 2us, length / 2).json();
  }

  void put_ranks(const std::string& pattern, const std::vector<int>& ranks, int world_size,
                 Nanos length = 1ms, Nanos later = 0s) const {
    for (const int rank : ranks) {
      put(fmt::format(fmt::runtime(pattern), rank),
          trace(rank_builder(rank, world_size), length, later));
    }
  }

  [[nodiscard]] Job job(const std::string& name) const { return read_job(path(name)); }

  /// Each as "name: ranks".
  [[nodiscard]] Strings runs(const std::string& name) const {
    Strings all;
    for (const laptime::TracedRun& found : read_traced_runs(list_inputs(path(name)))) {
      std::vector<int> ranks;
      for (const RankProfile& rank : found.profile.ranks) ranks.push_back(rank.rank);
      all.push_back(found.name.substr(path("").size()) + ": " + ranges_text(ranks));
      EXPECT_TRUE(read_profile({found.name}).ranks == found.profile.ranks) << found.name;
    }
    return all;
  }
};

TEST_F(Folder, OtherFilesArePassedOverInSilence) {
  put_ranks("run/t{}.json", {0, 1}, 2);
  put("run/notes.txt", "hello");
  put("run/config.json", R"({"layers": 4})");
  put("run/results.json", "[1, 2]");
  put("run/._t0.json", "\x05\x16");
  put("run/baseline.laptime", serialise(job("run").profile));
  ASSERT_EQ(run("cd run && tar czf all.tgz t0.json t1.json && mkfifo pipe && ln -s . loop && "
                "laptime export . -o merged.json")
                .status,
            0);
  EXPECT_EQ(runs("run"), Strings{"run: 0 and 1"});
  EXPECT_EQ(codes(job("run").profile.warnings), Strings{});
}

TEST_F(Folder, EveryKindOfArchiveGivesWhatTheFolderDoes) {
  put_ranks("run/größe {}.json", {0, 1, 2}, 3);
  ASSERT_EQ(
      run("gzip run/*0.json && tar cf a.tar run && tar czf a.tar.gz -C run . && "
          "tar --zstd -cf a.tar.zst run && zip -qr a.zip run && zip -q0 - run/* | cat >piped.zip")
          .status,
      0);
  const Ledger expected = job("run").ledger;
  for (const char* name :
       {"a.tar", "a.tar.gz", "a.tar.zst", "a.zip", "piped.zip", "a.zip/run", "run/gr*"}) {
    const Job read = job(name);
    EXPECT_EQ(read.profile.ranks.size(), 3) << name;
    EXPECT_TRUE(read.ledger == expected) << name;
    EXPECT_TRUE(has(read.profile.ranks[1].source, "größe 1.json"));
  }
  EXPECT_EQ(job("a.tar/run/größe 2.json").profile.ranks.at(0).rank, 2);
}

TEST_F(Folder, RunsAreToldApartButHostsAreNot) {
  put_ranks("all/big/node0/t{}.json", {0, 1}, 4);
  put_ranks("all/big/node1/t{}.json", {2, 3}, 4);
  put_ranks("all/small10/t{}.json", {0, 1}, 2);
  put_ranks("all/small9/t{}.json", {0, 1}, 2);
  EXPECT_EQ(runs("all"), (Strings{"all/big: 0-3", "all/small9: 0 and 1", "all/small10: 0 and 1"}));
  EXPECT_TRUE(has(error_of([&] { return job("all"); }), "holds 3 runs or captures"));
  ASSERT_EQ(run("tar czf all.tgz -C all big small9 && mkdir packed && cp all.tgz packed").status,
            0);
  EXPECT_EQ(runs("packed"), (Strings{"packed/all.tgz/big: 0-3", "packed/all.tgz/small9: 0 and 1"}));
}

TEST_F(Folder, CapturesOfOneRankAreToldApartByTime) {
  put_ranks("run/rank{}/z.json", {0, 1, 2}, 3, 1ms);
  put_ranks("run/rank{}/a.json", {0, 2}, 3, 2ms, 10s);
  put_ranks("run/rank{}/m.json", {0, 1, 2}, 3, 3ms, 20s);
  EXPECT_EQ(runs("run"), (Strings{"run@1: 0-2", "run@2: 0 and 2", "run@3: 0-2"}));
  EXPECT_EQ(job("run@3").ledger.step, 3ms);
  EXPECT_EQ(job("run@2").inventory.missing, std::vector{1});
  EXPECT_TRUE(has(error_of([&] { return job("run@4"); }), "has no run 4"));
}

TEST_F(Folder, JobsOfDifferentSizesAreNotMixed) {
  put_ranks("run/a{}.json", {0, 1}, 2);
  put_ranks("run/b{}.json", {2, 3}, 4, 1ms, 1s);
  EXPECT_EQ(runs("run"), (Strings{"run@1: 0 and 1", "run@2: 2 and 3"}));
}

TEST_F(Folder, RanksComeFromTheTraceThenTheNameThenTheOrder) {
  const std::vector<std::tuple<Strings, std::string, RankSource>> cases{
      {{"u4_r1_rank10.json", "u4_r1_rank2.json"}, "2 and 10", RankSource::kFileName},
      {{"rank3/trace.json", "rank4/trace.json"}, "3 and 4", RankSource::kFileName},
      {{"worker1_step_12.json", "worker0_step_12.json"}, "0 and 1", RankSource::kFileName},
      {{"99.5-TP-0.json", "99.5-TP-2.json"}, "0 and 2", RankSource::kFileName},
      {{"worker7_4001.json", "worker7_4002.json"}, "0 and 1", RankSource::kOrder},
      {{"left.json", "right.json"}, "0 and 1", RankSource::kOrder}};
  int number = 0;
  for (const auto& [names, ranks, source] : cases) {
    const std::string folder = std::to_string(++number);
    put(folder + "/" + names[0], trace({}, 1ms));
    put(folder + "/" + names[1], trace({}, 2ms));
    EXPECT_EQ(runs(folder), Strings{fmt::format("{}: {}", folder, ranks)});
    EXPECT_EQ(job(folder).inventory.source, source) << names[0];
  }
  put("stated/rank5.json", trace(rank_builder(1, 2)));
  EXPECT_EQ(runs("stated"), Strings{"stated: 1"});
}

TEST_F(Folder, UnnumberedTracesOfDifferentTimesAreRuns) {
  put("runs/before.json", trace({}));
  put("runs/after.json", trace({}, 1ms, 60s));
  EXPECT_EQ(runs("runs"), (Strings{"runs/before.json: 0", "runs/after.json: 0"}));
}

TEST_F(Folder, DamagedRanksDoNotLoseTheOthers) {
  put_ranks("run/t{}.json", {0, 1}, 5);
  put("run/t2.json", "");
  const std::string whole = trace(rank_builder(3, 5), 7ms);
  put("run/t3.json", whole.substr(0, whole.rfind(R"("kernel")")));
  const Job read = job("run");
  EXPECT_EQ(read.ledger.step, 1ms);
  EXPECT_EQ(read.inventory.missing, (std::vector{2, 4}));
  EXPECT_EQ(read.inventory.left_out, std::vector{3});
  EXPECT_EQ(codes(read.profile.warnings),
            (Strings{"unreadable-file", "truncated", "missing-kernels", "missing-ranks",
                     "rank-left-out"}));
  EXPECT_EQ(run("laptime analyze run/*").status, 0);
  EXPECT_EQ(run("laptime analyze run/t0.json run/t9.json").status, 2);
  put("notes.txt", "hello");
  EXPECT_EQ(run("laptime analyze run/t0.json notes.txt").status, 2);
}

TEST_F(Folder, AFrontEndIsNoRankAndNamesMayCountFrom1) {
  put("run/worker1.json", trace({}));
  put("run/worker2.json", trace({}));
  put("run/server.json", TraceBuilder().op("aten::add", 0us, 1ms).json());
  const Job read = job("run");
  EXPECT_EQ(device_count(read), 2);
  EXPECT_EQ(codes(read.profile.warnings), Strings{"rank-left-out"});
}

TEST_F(Folder, OneNameTwiceInAnArchiveIsTwoCaptures) {
  for (const Nanos length : {1ms, 2ms}) {
    put("t.json", trace(rank_builder(0, 1), length, length * 1000));
    ASSERT_EQ(run("tar rf twice.tar t.json").status, 0);
  }
  ASSERT_EQ(run("laptime export twice.tar@2 -o out.json").status, 0);
  EXPECT_EQ(job("out.json").ledger.step, 2ms);
}

TEST_F(Folder, ACutArchiveKeepsItsFirstRanks) {
  put_ranks("run/t{}.json", {0, 1, 2}, 3);
  ASSERT_EQ(run("tar c run/t0.json run/t1.json run/t2.json | head -c 3200 >cut.tar").status, 0);
  const Job read = job("cut.tar");
  EXPECT_EQ(read.profile.ranks.size(), 2);
  EXPECT_EQ(codes(read.profile.warnings), (Strings{"truncated", "missing-ranks"}));
}

TEST_F(Folder, ATraceBesideItsOwnGzipCountsOnce) {
  put_ranks("run/t{}.json", {0, 1}, 2);
  ASSERT_EQ(run("gzip -k run/*").status, 0);
  const Job read = job("run");
  EXPECT_EQ(read.profile.ranks.size(), 2);
  ASSERT_EQ(codes(read.profile.warnings), Strings{"duplicate-file"});
  EXPECT_TRUE(has(read.profile.warnings[0].message, "t0.json.gz and 1 more file"));
}

TEST_F(Folder, RanksThatWereSavedApartAreMatchedLater) {
  const auto ranks = data_parallel(2, 2, [](int rank, int) { return rank == 1 ? 6ms : 2ms; });
  put("saved/a", serialise(ranks[0].profile()));
  put("saved/b", serialise(ranks[1].profile()));
  EXPECT_TRUE(job("saved").ledger == job_of(ranks).ledger);
  EXPECT_EQ(job("saved").cross_rank.stragglers.at(0).rank, 1);
}

TEST_F(Folder, WhatHoldsNoTraceSaysSo) {
  put("notes/a.txt", "hello");
  put("bad.zip", "PK\3\4 and no more");
  ASSERT_EQ(run("mkdir empty && tar cf n.tar notes").status, 0);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"empty", "holds no files"},
      {"notes", "holds no trace"},
      {"n.tar", "holds no trace"},
      {"n.tar/other", "holds no files"},
      {"*.gz", "matches no file"},
      {"bad.zip", "is not a readable tar or zip archive"},
      {"notes/a.txt/x", "is not a folder or an archive"}};
  for (const auto& test : cases) {
    EXPECT_TRUE(has(error_of([&] { return job(test.first); }), test.second));
  }
}

TEST_F(Folder, AnArchiveOfTooManyMembersIsRefused) {
  ASSERT_EQ(run(": >e && yes e | head -n 100001 | tar cf many.tar -T -").status, 0);
  EXPECT_TRUE(has(error_of([&] { return job("many.tar"); }), "limit of 100,000 members"));
}

TEST_F(Folder, NoReportOverwritesATraceInIt) {
  put_ranks("run/t{}.json", {0, 1}, 2);
  ASSERT_EQ(run("tar cf r.json run").status, 0);
  for (const char* command : {"analyze run -o run/t1.json", "analyze run --save run/t0.json",
                              "diff run run -o run/t1.json", "compare run run -o run/t1.json",
                              "export run -o run/t1.json", "analyze r.json/run -o r.json"}) {
    EXPECT_TRUE(has(run(std::string("laptime ") + command).err, "so it is not written over"));
  }
  EXPECT_EQ(runs("run"), Strings{"run: 0 and 1"});
}

}  // namespace
}  // namespace laptime::test
