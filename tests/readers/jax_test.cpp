// Profiles that JAX really wrote, whole and damaged.
#include "laptime/analysis/job/make_job.h"
#include "laptime/base/error.h"
#include "laptime/explain/diff.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/findings.h"
#include "laptime/model/profile/profile_file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

std::string jax_path(const std::string& name) {
  return source_path("tests/data/jax/" + name);
}

Job jax_job(const std::string& name, const Selection& selection = {}) {
  return read_job(jax_path(name + ".xplane.pb.zst"), selection);
}

std::map<std::string, double> calls_by_line(const Job& job) {
  std::map<std::string, double> calls;
  for (const Line& line : job.ledger.lines) {
    if (tier_of(line.key.category) == Tier::kCompute) calls[line_id(line.key)] = line.calls;
  }
  return calls;
}

TEST(Jax, AGraphHasTheLinesThatTheProfilerItselfGivesWithoutGraphs) {
  for (const std::string name : {"gpt", "gpt-scan"}) {
    const auto aligned = calls_by_line(jax_job(name));
    EXPECT_GT(aligned.size(), 50);
    EXPECT_EQ(aligned, calls_by_line(jax_job(name + "-no-graphs")));
  }
}

TEST(Jax, FlopsAreThoseOfTheModel) {
  // Three passes over each weight, but no gradient for the input; and six products of attention.
  constexpr double kTokens = 8 * 1024;
  constexpr double kWidth = 2048;
  constexpr double kLinear = 2 * kTokens * kWidth * (3 * (2 * 12 * kWidth + 8192) - 3 * kWidth);
  constexpr double kScores = 2 * kTokens * 1024 * kWidth;
  EXPECT_NEAR(needed_flops(jax_job("gpt")), kLinear + 2 * 6 * kScores, 100);
  EXPECT_NEAR(needed_flops(jax_job("gpt-untuned")), kLinear + 2 * 6 * kScores, 100);
  const Job fused = jax_job("gpt-cudnn");
  EXPECT_EQ(line_of(fused, "attention").key.shapes, (Shapes{{8, 16, 1024, 128}}));
  EXPECT_EQ(line_of(fused, "attention").cost.flops, kScores);  // two products, half masked
  EXPECT_EQ(line_of(fused, "attention_backward").calls, 2);
  constexpr double kFirst = 2.0 * 64 * 128 * 128 * 128 * 64 * 9;
  constexpr double kSecond = 2.0 * 64 * 64 * 64 * 256 * 128 * 9;
  EXPECT_DOUBLE_EQ(needed_flops(jax_job("convnet")), 2 * kFirst + 3 * kSecond);
}

TEST(Jax, GivesStepsScopesPhasesSourcesAndMemory) {
  const Job job = jax_job("gpt");
  EXPECT_EQ(codes(job.profile.warnings), Strings{});
  EXPECT_EQ(job.profile.ranks[0].steps.at(3).number, 3);
  Strings stages;
  for (const auto& [name, stage] : job.profile.ranks[0].stages) stages.push_back(name);
  EXPECT_EQ(stages, (Strings{"attention", "head", "load_batch", "mlp", "update"}));
  const Line update = total(jax_job("gpt", {.stage = "update"}),
                            [](const Line& line) { return line.key.category != Category::kIdle; });
  EXPECT_EQ(update.time,
            total(job, [](const Line& line) { return line.key.phase == Phase::kOptimiser; }).time);
  EXPECT_TRUE(has(top_part_name(update.sources), "record_jax.py:"));
  EXPECT_GT(peak_memory(job)->peak_allocated, 3LL << 30);
  EXPECT_EQ(deserialise(serialise(job.profile)), job.profile);
}

TEST(Jax, AdviceIsNeverForPyTorch) {
  const Job base = jax_job("gpt");
  for (const char* name : {"gpt-untuned", "gpt-remat", "gpt-upload", "gpt-fp32"}) {
    const Job other = jax_job(name);
    std::string advice = diff(base, other).causes[0].advice;
    for (const Finding& finding : find_findings(other, Roofline(other, {}))) {
      advice += finding.advice;
    }
    EXPECT_FALSE(contains(lower_case(advice), "torch")) << advice;
    EXPECT_TRUE(has(advice, "jax."));
  }
}

TEST(Jax, ItsJsonHasTheSameTimesAndStillNamesTheFlag) {
  const Job json = read_job(jax_path("gpt.trace.json.gz"));
  const Job xplane = jax_job("gpt");
  EXPECT_EQ(json.profile.ranks[0].devices.at(0).timeline,
            xplane.profile.ranks[0].devices[0].timeline);
  EXPECT_EQ(json.ledger.step, xplane.ledger.step);
  const Job untuned = read_job(jax_path("gpt-untuned.trace.json.gz"));
  const Cause cause = diff(json, untuned).causes[0];
  EXPECT_EQ(cause.kind, CauseKind::kKernel);
  EXPECT_TRUE(has(cause.advice, "xla_gpu_enable_triton_gemm"));
  const std::string text = filtered(read_bytes(jax_path("gpt.trace.json.gz")), "gzip -d");
  EXPECT_EQ(profile_from_text(text, {.block_size = 61}), profile_from_text(text));
}

TEST(Jax, HostsAreRanksByTheirDevicesAndNotByTheirNames) {
  const Job job = read_job(jax_path("two-ranks-late-1"));
  EXPECT_TRUE(has(job.profile.ranks.at(1).source, "a.xplane.pb"));
  EXPECT_EQ(job.cross_rank.matched, 16);
  EXPECT_EQ(job.cross_rank.stragglers.at(0).rank, 1);
  EXPECT_EQ(job.profile.ranks[0].collectives.kinds.at(0).bytes_in, 20 << 20);
  const Job base = read_job(jax_path("two-ranks"));
  EXPECT_TRUE(has(diff(base, job).causes[0].summary, "longer in load_batch"));
}

TEST(Jax, CpusAreDevices) {
  const Job job = jax_job("cpu-scan-2-devices");
  EXPECT_EQ(job.profile.ranks[0].devices.size(), 2);
  EXPECT_EQ(job.cross_rank.matched, job.cross_rank.calls);
  EXPECT_EQ(time_of(job, "while"), 0ns);
  EXPECT_GT(needed_flops(job), 9e8);
}

TEST(Jax, AProductThatTritonSwappedAndSplitIsStillTheSameLine) {
  const LineKey key = line_of(jax_job("decode-triton"), "mm").key;
  EXPECT_EQ(key.shapes, (Shapes{{1, 16, 256, 32768}}));
  EXPECT_EQ(key, line_of(jax_job("decode"), "mm").key);
}

TEST(Jax, WorkBelongsToItsStepHoweverFarAheadTheHostRuns) {
  for (const char* name : {"cpu-ahead", "gpt-ahead"}) {
    const Job job = jax_job(name);
    EXPECT_EQ(codes(job.profile.warnings), Strings{});
    EXPECT_LT(time_of(job, "launch-bound") + time_of(job, "host-stall"), job.ledger.step / 20);
  }
  EXPECT_EQ(line_of(jax_job("cpu-ahead"), "mm").calls, 1);
  EXPECT_EQ(calls_by_line(jax_job("gpt-ahead")).size(), calls_by_line(jax_job("gpt")).size());
}

TEST(Jax, BlockingIsSeenWithoutThePythonTracer) {
  EXPECT_EQ(line_of(jax_job("gpt-no-python"), "host-sync").calls, 1);
}

TEST(Jax, EvidencePairsEachProductWithItsLike) {
  Strings subjects;
  const Cause cause = diff(jax_job("gpt"), jax_job("gpt-odd-vocabulary")).causes[0];
  for (const Evidence& one : cause.evidence) {
    if (one.subject.starts_with("mm")) subjects.push_back(one.subject);
  }
  EXPECT_EQ(subjects, (Strings{"mm 8192x2048x(8192->8191)", "mm 2048x(8192->8191)x8192",
                               "mm 8192x(8192->8191)x2048"}));
}

TEST(Jax, StagingAnUploadIsACopy) {
  const Job job = jax_job("gpt-upload");
  EXPECT_EQ(find_findings(job, Roofline(job, {})).at(0).kind, CauseKind::kCopy);
}

TEST(Jax, AnExportKeepsItsStepsIdleTimeAndFramework) {
  const Scratch scratch;
  ASSERT_EQ(scratch.run("laptime export " + jax_path("gpt.xplane.pb.zst") + " -o e.json").status,
            0);
  const Job again = read_job(scratch.path("e.json"));
  const Job job = jax_job("gpt");
  EXPECT_EQ(again.framework(), job.framework());
  EXPECT_EQ(again.ledger.step, job.ledger.step);
  EXPECT_EQ(time_of(again, "host-sync"), time_of(job, "host-sync"));
}

TEST(Jax, DiffsAgainstPyTorchByCategory) {
  const Job a = read_job(source_path("examples/dit-bf16.json.gz"));
  const Job b = jax_job("gpt");
  const Diff result = diff(a, b);
  EXPECT_EQ(result.lines[0].id, "by-category||gemm");
  EXPECT_EQ(std::ranges::count(pair_of(a, b).comparability, "framework", &Difference::field), 1);
}

TEST(Jax, ALogFolderPrefersTheXPlaneUnlessThatIsEmpty) {
  const Scratch scratch;
  const std::string run = "logs/plugins/profile/2026_01_01_00_00_00/";
  ASSERT_EQ(scratch
                .run("mkdir -p " + run + " && zstd -qdc " + jax_path("gpt.xplane.pb.zst") + " >" +
                     run + "vm.xplane.pb && cp " + jax_path("gpt.trace.json.gz") + " " + run +
                     "vm.trace.json.gz && cp " + run + "vm.trace.json.gz " + run +
                     "perfetto_trace.json.gz && tar czf logs.tgz logs")
                .status,
            0);
  for (const std::string& path : Strings{"logs", "logs.tgz", run + "*"}) {
    const Outcome outcome = scratch.run("laptime analyze " + path);
    EXPECT_TRUE(has(outcome.out, "43% MFU")) << path;
    EXPECT_EQ(outcome.err, "");
  }
  EXPECT_TRUE(
      has(scratch
              .run("laptime export logs -o all.sqlite && sqlite3 all.sqlite 'SELECT DISTINCT "
                   "operator, shapes, scope FROM device_events'")
              .out,
          "mm|1x8192x6144x2048|attention"));
  scratch.write(run + "vm.xplane.pb", "");
  const Outcome fallen_back = scratch.run("laptime analyze logs");
  EXPECT_TRUE(has(fallen_back.out, "14.0 ms per step"));
  EXPECT_TRUE(has(fallen_back.err, "2 GB limit"));
  const Outcome alone = scratch.run("laptime analyze " + run + "vm.xplane.pb");
  EXPECT_EQ(alone.status, 2);
  EXPECT_TRUE(
      has(alone.err, "is empty, most likely because the profile passed protobuf's 2 GB limit"));
}

TEST(Jax, TruncationIsAlwaysReported) {
  const std::string whole = filtered(read_bytes(jax_path("convnet.xplane.pb.zst")), "zstd -d");
  const Timeline timeline = profile_from_text(whole).ranks[0].devices[0].timeline;
  int with_device = 0;
  for (std::size_t size = 100; size < whole.size(); size += 1009) {
    const std::string said = error_of([&] {
      const Profile profile = profile_from_text(whole.substr(0, size));
      EXPECT_EQ(profile.ranks[0].devices.at(0).timeline, timeline);
      ++with_device;
      throw Error(profile.warnings.at(0).message);
    });
    EXPECT_TRUE(has(said, "cut short at byte " + std::to_string(size)));
  }
  EXPECT_GT(with_device, 5);
}

TEST(Jax, AMangledEventOrProgramCostsOnlyItself) {
  const std::string whole = filtered(read_bytes(jax_path("convnet.xplane.pb.zst")), "zstd -d");
  std::string bad_program = whole;
  bad_program[whole.find("cudnn-conv.3") - 2] = '\x0f';  // a wire type that does not exist
  const Job job = make_job("bad", profile_from_text(bad_program));
  EXPECT_TRUE(has(job.profile.warnings.at(0).message, "HLO is mangled"));
  EXPECT_EQ(job.ledger.step, make_job("good", profile_from_text(whole)).ledger.step);
  std::string bad_line = whole;
  bad_line.replace(whole.find("Stream #") + 2000, 40, 40, '\xff');
  EXPECT_TRUE(has(profile_from_text(bad_line).warnings.at(0).message, "mangled"));
}

}  // namespace
}  // namespace laptime::test
