// Nsight Systems exports: real ones, and small ones made with SQL.
#include <fmt/format.h>

#include "laptime/analysis/job/make_job.h"
#include "laptime/explain/diff.h"
#include "laptime/explain/features/lines.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

// Processes 5 and 4 use the same correlation ids, on GPUs 0 and 1. Process 9 only launched them.
constexpr const char* kTwoProcesses = R"(
  CREATE TABLE StringIds (id, value);
  INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'cudaLaunchKernel_v7000'), (3, 'forward'),
    (4, 'cudaGraphLaunch_v10000');
  CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid, shortName);
  INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (2000, 3000, 0, 7, 1, 5 << 24, 1), (2000, 5000, 0, 7, 1, 4 << 24, 1);
  CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, deviceId, streamId, correlationId, globalPid, graphId);
  INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (4000, 4500, 0, 7, 2, 5 << 24, 3);
  CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, globalPid, bytes, copyKind, srcKind, dstKind);
  INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (5000, 5200, 0, 5 << 24, 4096, 1, 0, 2);
  CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
  INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1100, 1200, (5 << 24) + 5, 1, 2), (1900, 1950, (4 << 24) + 4, 1, 2),
    (3000, 3100, (5 << 24) + 5, 2, 4);
  CREATE TABLE NVTX_EVENTS (start, end, text, textId, globalTid);
  INSERT INTO NVTX_EVENTS VALUES (1000, 6000, 'iteration 7', NULL, (5 << 24) + 5), (1000, 2000, NULL, 3, (5 << 24) + 5),
    (1000, 6000, 'iteration 7', NULL, (4 << 24) + 4), (1500, NULL, 'a mark', NULL, (5 << 24) + 5),
    (10, 90000, 'launcher', NULL, (9 << 24) + 9);
  CREATE TABLE TARGET_INFO_GPU (id, name);
  INSERT INTO TARGET_INFO_GPU VALUES (0, 'first'), (1, 'second');
  CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
  INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 5), (1, 0, 4);
  CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
  INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Hostname', 'node7'), ('DeviceEnvironment', 'HF_TOKEN=hunter2');
  CREATE TABLE META_DATA_CAPTURE (name, value);
  INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'HF_TOKEN=hunter2');
  INSERT INTO StringIds VALUES (5, 'HF_TOKEN=hunter2');
)";

std::string nsight_database(const Scratch& scratch, const std::string& more = "") {
  scratch.write("make.sql", kTwoProcesses + more);
  EXPECT_EQ(scratch.run("rm -f r.sqlite; sqlite3 r.sqlite <make.sql; rm make.sql").err, "");
  return scratch.path("r.sqlite");
}

Job recorded_nsight(const std::string& name) {
  return read_job(source_path("tests/data/nsight/" + name + ".sqlite.zst"));
}

TEST(Nsight, EachProcessIsARankInTheOrderOfTheGpus) {
  const Scratch scratch;
  const std::string path = nsight_database(scratch);
  const Job first = read_job(path, {.rank = 0});
  EXPECT_EQ(read_job(path).profile.ranks.size(), 2);
  EXPECT_EQ(device_names(first), Strings{"first"});
  EXPECT_EQ(first.profile.ranks[0].host_name(), "node7");
  EXPECT_EQ(first.profile.ranks[0].steps.at(0).number, 7);
  EXPECT_EQ(line_of(first, "gemm").key.scope, Scope{"forward"});
  EXPECT_EQ(time_of(first, "cuda_graph_3"), 500ns);
  EXPECT_EQ(line_of(first, "memcpy_h2d").key.variant, "pageable");
  EXPECT_EQ(time_of(read_job(path, {.rank = 1}), "gemm"), 3us);
  EXPECT_EQ(codes(first.profile.warnings), Strings{"whole-graphs"});
}

TEST(Nsight, TheNewestVersionOfATableThatHasRowsIsRead) {
  const Scratch scratch;
  const Job job = read_job(nsight_database(scratch, R"(
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL_V2 AS SELECT * FROM CUPTI_ACTIVITY_KIND_KERNEL;
    UPDATE CUPTI_ACTIVITY_KIND_KERNEL_V2 SET end = 2500;
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL_V10 AS SELECT * FROM CUPTI_ACTIVITY_KIND_KERNEL LIMIT 0;)"));
  EXPECT_EQ(time_of(job, "gemm"), 500ns);
}

TEST(Nsight, AnExportOfRangesAloneSaysThatItHasNoDevice) {
  const Scratch scratch;
  std::string sql;
  for (const char* table : {"KERNEL", "GRAPH_TRACE", "MEMCPY", "RUNTIME"}) {
    sql += fmt::format("DROP TABLE CUPTI_ACTIVITY_KIND_{};", table);
  }
  EXPECT_EQ(codes(read_job(nsight_database(scratch, sql)).profile.warnings).at(0),
            "device-not-recorded");
}

TEST(Nsight, FailedLaunchesAndOldMarksAreNoDamage) {
  const Scratch scratch;
  const Job job = read_job(nsight_database(scratch, R"(
    ALTER TABLE CUPTI_ACTIVITY_KIND_RUNTIME ADD returnValue DEFAULT 0;
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1300, 1400, (5 << 24) + 5, 8, 2, 9);
    ALTER TABLE NVTX_EVENTS ADD eventType DEFAULT 59;
    UPDATE NVTX_EVENTS SET end = 0, eventType = 34 WHERE text = 'a mark';)"));
  EXPECT_EQ(codes(job.profile.warnings), Strings{"whole-graphs"});
}

TEST(Nsight, TimesThatCountFromTheEpochGetNoSecondBase) {
  const Scratch scratch;
  std::string sql = R"(CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);
    INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000000);)";
  const auto capture = [&] {
    return read_job(nsight_database(scratch, sql)).profile.ranks[0].capture;
  };
  const auto plain = capture();
  sql +=
      "UPDATE NVTX_EVENTS SET start = start + 1700000000000000000, end = end + "
      "1700000000000000000;";
  for (const char* table : {"KERNEL", "GRAPH_TRACE", "MEMCPY", "RUNTIME"}) {
    sql += fmt::format("UPDATE CUPTI_ACTIVITY_KIND_{0} SET start = start + {1}, end = end + {1};",
                       table, 1700000000000000000);
  }
  ASSERT_TRUE(plain);
  EXPECT_EQ(capture(), plain);
}

TEST(Nsight, TheEnvironmentReachesNothingAndNothingIsWrittenBesideTheInput) {
  const Scratch scratch;
  nsight_database(scratch, "PRAGMA journal_mode = WAL;");
  const Outcome outcome = scratch.run(
      "mkdir in && mv r.sqlite 'in/a?b#%.db' && cksum in/* >before && laptime analyze in --all "
      "--format json --save s "
      "&& laptime export in -o e.json && laptime export in -o e.sqlite && gzip -c in/a* | laptime "
      "analyze - && "
      "cksum in/* | cmp - before && cat s e.json e.sqlite");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(has(outcome.out, "node7"));
  EXPECT_FALSE(contains(outcome.out + outcome.err, "hunter2"));
}

TEST(Nsight, MissingTablesGiveWhatIsLeftOrAnError) {
  const Scratch scratch;
  const auto without = [&](const Strings& tables) {
    std::string sql;
    for (const std::string& table : tables) sql += "DROP TABLE " + table + ";";
    return read_job(nsight_database(scratch, sql), {.rank = 0});
  };
  const std::string kind = "CUPTI_ACTIVITY_KIND_";
  EXPECT_EQ(time_of(without({kind + "RUNTIME", "NVTX_EVENTS", "TARGET_INFO_GPU"}), "gemm"), 1us);
  EXPECT_TRUE(has(without({"StringIds"}).profile.warnings[0].message, "StringIds lacks the names"));
  EXPECT_EQ(
      std::ranges::count(codes(without({kind + "KERNEL"}).profile.warnings), "missing-kernels"), 1);
  EXPECT_TRUE(has(error_of([&] {
                    without({kind + "KERNEL", kind + "RUNTIME", kind + "MEMCPY",
                             kind + "GRAPH_TRACE", "NVTX_EVENTS"});
                  }),
                  "no table of CUDA work"));
  const Job renamed =
      read_job(nsight_database(scratch, "ALTER TABLE " + kind + "KERNEL RENAME start TO x;"));
  EXPECT_TRUE(has(renamed.profile.warnings[0].message, "KERNEL has no column 'start'"));
  EXPECT_TRUE(
      has(scratch.run("sqlite3 other.db 'CREATE TABLE t (a)'; laptime analyze other.db").err,
          "is an SQLite database, but has neither"));
}

/// Six steps of 10 ms with a launch in each, and `ranges`: each a name and its part of the step.
Job stepped_nsight(const std::string& ranges, const std::string& more = "") {
  const Scratch scratch;
  return read_job(nsight_database(scratch, R"(
    DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL; DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME; DELETE FROM NVTX_EVENTS;
    DROP TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE; DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY;
    CREATE TEMP TABLE s AS SELECT value AS i, value * 10000000 AS t FROM generate_series(1, 6);
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT t + 9000, t + 7000000, 0, 7, i, 5 << 24, 1 FROM s;
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT t + 1000, t + 2000, (5 << 24) + 5, i, 2 FROM s;
    INSERT INTO NVTX_EVENTS SELECT t + column2 * 1000, t + column3 * 1000, replace(column1, 'N', i), NULL, (5 << 24) + 5
      FROM s, (VALUES )" + ranges + ");" + more));
}

TEST(Nsight, StepsAreRangesOfOneName) {
  const Job beside = stepped_nsight("('iteration N', 0, 9500), ('step', 9600, 9900)");
  EXPECT_EQ(beside.profile.ranks[0].steps.size(), 6);
  EXPECT_EQ(beside.profile.ranks[0].steps[0].duration, 10ms);
  EXPECT_EQ(stepped_nsight("('forward', 0, 8000), ('step', 9000, 9900)").ledger.step, 10ms);
}

TEST(Nsight, AnOperationKeepsItsTimeOverAnyNumberOfScopes) {
  // Each kernel has a third of a nanosecond per step in each of its scopes.
  const Job job = stepped_nsight("('step N', 0, 10000), ('request N', 0, 9000)", R"(
    INSERT INTO StringIds VALUES (6, 'second'), (7, 'third');
    UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = start + 2;
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT start + column1 * 10, end + column1 * 10, 0, 7, correlationId,
      globalPid, column1 FROM CUPTI_ACTIVITY_KIND_KERNEL, (VALUES (6), (7));)");
  for (const char* name : {"gemm", "second", "third"}) EXPECT_EQ(time_of(job, name), 2ns);
}

TEST(Nsight, AProcessThatTouchesADeviceOnceIsNoRank) {
  const Job job = stepped_nsight(
      "('step N', 0, 10000)",
      "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (5, 2000, 0, 7, 1, 3 << 24, 1);");
  EXPECT_EQ(codes(job.profile.warnings), Strings{"helper-process"});
  EXPECT_EQ(job.ledger.step, 10ms);
}

TEST(Nsight, AWarningOfOneProcessNamesItsRank) {
  const auto warning = [](const std::string& processes) {
    const Job job = stepped_nsight("('step N', 0, 10000)", R"(
      INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT t + 9000, t + 7000000, 0, 7, i, 4 << 24, 1 FROM s;
      INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT t + 1000, t + 2000, (4 << 24) + 4, i, 2 FROM s;
      INSERT INTO NVTX_EVENTS SELECT start, end, text, NULL, (4 << 24) + 4 FROM NVTX_EVENTS;
      DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE correlationId = 3 AND globalPid >> 24 IN )" +
                                                               processes);
    EXPECT_EQ(codes(job.profile.warnings), Strings{"missing-kernels"});
    return job.profile.warnings.at(0).message;
  };
  EXPECT_TRUE(has(warning("(4);"), "rank 1: the trace lacks 1 launched kernel"));
  EXPECT_FALSE(contains(warning("(4, 5);"), "rank"));
}

TEST(Nsight, ProcessesOfOneReportAreNeverShifted) {
  const Job job = stepped_nsight("('step N', 0, 10000)", R"(
    UPDATE StringIds SET value = 'ncclDevKernel_AllReduce' WHERE id = 1;
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT t + 9000, t + 1000000, 0, 7, i, 4 << 24, 1 FROM s;
    INSERT INTO NVTX_EVENTS SELECT start, end, text, NULL, (4 << 24) + 4 FROM NVTX_EVENTS;)");
  EXPECT_EQ(job.cross_rank.matched, 12);
  for (const RankClock& clock : job.cross_rank.clocks) EXPECT_EQ(clock.offset, 0ns);
}

TEST(Nsight, WithoutLaunchesTheHostIsNotBlamed) {
  const Scratch scratch;
  const std::string path = source_path("tests/data/nsight/mlp-peek.sqlite.zst");
  const auto without = [&](const std::string& table) {
    EXPECT_EQ(scratch
                  .run("zstd -qdc " + path +
                       " >r.db && sqlite3 r.db 'DROP TABLE CUPTI_ACTIVITY_KIND_" + table + "'")
                  .err,
              "");
    return read_job(scratch.path("r.db"));
  };
  EXPECT_TRUE(has(without("MEMCPY").profile.warnings.at(0).message, "copies count as idle time"));
  const Job blind = without("RUNTIME");
  const Job whole = read_job(path);
  const Diff result = diff(blind, whole);
  EXPECT_TRUE(has(blind.profile.warnings.at(0).message, "RUNTIME is missing"));
  EXPECT_EQ(pair_of(blind, whole).comparability.at(0).field, "launches");
  EXPECT_EQ(std::ranges::count(result.causes, CauseKind::kHostSync, &Cause::kind), 0);
}

TEST(Nsight, AViewThatNeverEndsIsStopped) {
  const Scratch scratch;
  const Job job = read_job(nsight_database(
      scratch,
      "DROP TABLE NVTX_EVENTS; CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE n(start, end) AS "
      "(SELECT 1, NULL UNION ALL SELECT start, NULL FROM n) SELECT * FROM n;"));
  EXPECT_TRUE(has(job.profile.warnings[0].message, "NVTX_EVENTS could not be read whole"));
}

TEST(Nsight, TruncationIsAlwaysReported) {
  const std::string whole =
      filtered(read_bytes(source_path("tests/data/nsight/mlp.sqlite.zst")), "zstd -d");
  const Job sound = recorded_nsight("mlp");
  const auto kernels_of = [](const Job& job) {
    return total(job, [](const Line& line) { return is_matrix(line.key.category); }).calls;
  };
  int read = 0;
  for (std::size_t size = 200; size < whole.size(); size += 3001) {
    const std::string error = error_of([&] {
      const Job job = make_job("cut", profile_from_text(whole.substr(0, size)));
      EXPECT_EQ(job.profile.warnings.at(0).code, "truncated");
      EXPECT_TRUE(job.doubtful() || !job.has_steps() || kernels_of(job) == kernels_of(sound))
          << size;
      ++read;
    });
    EXPECT_TRUE(error.empty() || contains(error, "cut short")) << error;
  }
  EXPECT_GT(read, 3);
}

TEST(Nsight, PyTorchsRangesAreOperatorsWithShapesAndPhases) {
  const Job job = recorded_nsight("mlp-operators");
  EXPECT_DOUBLE_EQ(needed_flops(job), 5 * 2.0 * 8192 * 8192 * 2048 + 8192 * (8192 + 2048));
  const Line gradient = line_of(job, "gelu_backward");
  EXPECT_EQ(gradient.key.phase, Phase::kBackward);
  EXPECT_EQ(gradient.key.scope, Scope{"backward"});
}

TEST(Nsight, AStragglerIsFoundAmongItsProcesses) {
  const Job job = recorded_nsight("two-ranks-late-1");
  EXPECT_EQ(job.cross_rank.matched, 8);
  EXPECT_EQ(job.cross_rank.stragglers.at(0).rank, 1);
}

TEST(Nsight, AReportGoesThroughNsysOrSaysHow) {
  const Scratch scratch;
  nsight_database(scratch);
  scratch.write("-my report.nsys-rep", "NVIDIA Tegra Profiler Report 2025@1@1@1");
  const std::string analyze =
      "mkdir -p bin tmp; own=$(command -v laptime); TMPDIR=tmp PATH=bin $own analyze -- -my*";
  EXPECT_TRUE(
      has(scratch.run(analyze).err, "run `nsys export --type=sqlite './-my report.nsys-rep'`"));
  scratch.write("bin/nsys",
                "#!/bin/sh\necho noise\n[ -f \"$4\" ] && /bin/cp r.sqlite \"${3#--output=}\"\n");
  const Outcome converted = scratch.run("chmod +x bin/nsys; " + analyze + " && rmdir tmp");
  EXPECT_EQ(converted.status, 0) << converted.err;
  EXPECT_TRUE(converted.out.starts_with("5.00 µs per step")) << converted.out;
  scratch.write("bin/nsys", "#!/bin/sh\necho The report is too new >&2\nexit 3\n");
  EXPECT_TRUE(
      has(scratch.run("chmod +x bin/nsys; " + analyze).err, "status 3: The report is too new"));
  // With its export beside it, nsys is not needed.
  EXPECT_EQ(
      scratch.run("mkdir both; mv r.sqlite both; mv ./-my* both/r.nsys-rep; laptime analyze both")
          .status,
      0);
}

}  // namespace
}  // namespace laptime::test
