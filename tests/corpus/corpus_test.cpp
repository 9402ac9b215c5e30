// Real traces against independently computed values. They skip where the corpus is absent.
#include <nlohmann/json.hpp>

#include "laptime/analysis/job/make_job.h"
#include "laptime/analysis/roofline/roofline.h"
#include "laptime/commands/diff/report.h"
#include "laptime/explain/diff.h"
#include "laptime/explain/features/lines.h"
#include "laptime/report/render.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/logged.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

Job public_job(const std::string& name) {
  return read_job(corpus_path("public/kineto/" + name + ".json.gz"));
}

std::string first_screen(const std::string& model) {
  const Job a = public_job(model + "-h100");
  const Job b = public_job(model + "-mi300");
  std::string text = render_text(diff_report(pair_of(a, b)), false);
  EXPECT_LE(std::ranges::count(text, '\n'), 40);
  return text;
}

Json timelines_by_span(const Profile& profile) {
  std::vector<Timeline> all;
  for (const RankProfile& rank : profile.ranks) {
    for (const DeviceProfile& device : rank.devices) all.push_back(device.timeline);
  }
  std::ranges::sort(all, {}, &Timeline::span);
  Json json = Json::array();
  for (const Timeline& timeline : all) {
    json.push_back({{"span_ns", timeline.span.count()},
                    {"compute_ns", timeline.compute.count()},
                    {"exposed_comm_ns", timeline.exposed_comm.count()},
                    {"exposed_copy_ns", timeline.exposed_copy.count()},
                    {"idle_ns", timeline.idle.count()}});
  }
  return json;
}

TEST(Corpus, EveryPyTorchTraceHasItsTimelinesAndSteps) {
  REQUIRE_CORPUS();
  const Json expected = Json::parse(read_bytes(corpus_path("expected.json")));
  int checked = 0;
  for (const auto& [path, wanted] : expected.items()) {
    if (!contains_any(path, {"kineto/", "recorded/"}) || contains(path, "jax")) continue;
    const Profile profile = read_profile({corpus_path(path)});
    EXPECT_EQ(timelines_by_span(profile), wanted["timelines"]) << path;
    Json durations = Json::array();
    for (const Step& step : profile.ranks[0].steps) durations.push_back(step.duration.count());
    if (wanted.contains("durations_ns")) {
      EXPECT_EQ(durations, wanted["durations_ns"]) << path;
      EXPECT_EQ(codes(profile.warnings), Strings{}) << path;
    }
    ++checked;
  }
  EXPECT_GE(checked, 56);
}

TEST(Corpus, AReplayWithNoChangeGivesEachTracedStep) {
  REQUIRE_CORPUS();
  const Json expected = Json::parse(read_bytes(corpus_path("expected.json")));
  int checked = 0;
  for (const auto& [path, wanted] : expected.items()) {
    const Job job = read_job(corpus_path(path));
    if (!job.cross_rank.path) continue;
    EXPECT_LT(job.cross_rank.path->replay_error, 1e-6) << path;
    ++checked;
  }
  EXPECT_GE(checked, 56);
}

TEST(Corpus, SoHaveTheTracesOfOtherProfilers) {
  REQUIRE_CORPUS();
  const Json expected = Json::parse(read_bytes(corpus_path("expected.json")));
  int checked = 0;
  for (const auto& [path, wanted] : expected.items()) {
    if (!contains_any(path, {"xplane", "nsight/", "rocprof/"})) continue;
    const Json found = timelines_by_span(read_profile({corpus_path(path)}));
    ASSERT_EQ(found.size(), wanted["timelines"].size()) << path;
    // An XPlane's times are picoseconds.
    const double tolerance = contains(path, "xplane") ? 1e-6 : 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (const auto& [key, time] : wanted["timelines"][i].items()) {
        EXPECT_NEAR(found[i][key], time, tolerance * time.get<double>()) << path << key;
      }
    }
    ++checked;
  }
  EXPECT_GE(checked, 11);
}

TEST(Corpus, UntunedTritonAndRecompilingAreNamed) {
  REQUIRE_CORPUS();
  const auto mlp = [](const std::string& name) {
    return read_job(corpus_path("recorded/jax-mlp/" + name));
  };
  const Job a = mlp("cublas.xplane.pb");
  const Job untuned = mlp("triton-untuned.xplane.pb");
  const std::string text = render_text(diff_report(pair_of(a, untuned)), false);
  const std::string causes = text.substr(0, text.find("\nA: "));
  for (const char* words : {"43x slower", "99%  kernel", "mm 2048x14336x4096", "mm 2048x4096x14336",
                            "793 -> 15 TFLOP/s", "A: nvjet_sm90", "B: gemm_fusion_dot",
                            "--xla_gpu_enable_triton_gemm=false", "--xla_gpu_autotune_level=4"}) {
    EXPECT_TRUE(has(causes, words));
  }
  const Job recompiling = mlp("recompile.xplane.pb");
  const Cause first = diff(a, recompiling).causes[0];
  EXPECT_EQ(first.kind, CauseKind::kCompile);
  EXPECT_TRUE(has(first.summary, "step 2 (388 ms)"));
  EXPECT_EQ(codes(recompiling.profile.warnings), Strings{});
  EXPECT_EQ(timelines_by_span(mlp("cublas.trace.json.gz").profile), timelines_by_span(a.profile));
}

TEST(Corpus, CutsOfEqualLengthAreComparedByTheirRepeats) {
  REQUIRE_CORPUS();
  const Job a = read_job(corpus_path("public/nsight/2gpu-before.sqlite.gz"));
  const Job b = read_job(corpus_path("public/nsight/2gpu-after.sqlite.gz"));
  EXPECT_EQ(a.profile.ranks.size(), 2);
  EXPECT_EQ(diff(a, b).judgement.verdict, Verdict::kSlower);
}

TEST(Corpus, KernelsAloneShowTheStepsOfAWholeProgram) {
  REQUIRE_CORPUS();
  const Job job = read_job(corpus_path("public/rocprof/908_results.json.gz"));
  EXPECT_EQ(job.profile.ranks[0].steps.size(), 49);  // of 50; the first is irregular
  EXPECT_EQ(device_names(job), Strings{"AMD Instinct MI350X"});
}

TEST(Corpus, EveryCollectiveOfThePublicJobsIsMatched) {
  REQUIRE_CORPUS();
  for (const auto& [name, calls] :
       {std::pair("dlrm-8-ranks", 64), std::pair("rccl-4-ranks-merged.json.gz", 84)}) {
    const Job job = read_job(corpus_path(std::string("public/kineto/") + name));
    EXPECT_EQ(job.cross_rank.calls, calls);
    EXPECT_EQ(job.cross_rank.matched, calls);
    for (const RankClock& clock : job.cross_rank.clocks) EXPECT_EQ(clock.offset, 0ns);
  }
}

TEST(Corpus, MtiaIsBusyAndItsWaitsAreNotWork) {
  REQUIRE_CORPUS();
  const Job job = public_job("mtia");
  const DeviceProfile& device = job.profile.ranks.at(0).devices.at(0);
  EXPECT_EQ(device.name, "ARTEMIS");
  EXPECT_GT(device.timeline.compute, device.timeline.span * 9 / 10);
  EXPECT_GT(time_of(job, "memcpy_h2d"), 0ns);
  EXPECT_EQ(time_of(job, "event_wait"), 0ns);
  EXPECT_FALSE(job.has_steps());
}

TEST(Corpus, TheLayersOfOneForwardPassAreNotSteps) {
  REQUIRE_CORPUS();
  EXPECT_FALSE(public_job("mi210-gpu-only").has_steps());
}

TEST(Corpus, ServersTracesGiveTheirSteps) {
  REQUIRE_CORPUS();
  const Job prefill = public_job("b200-eager");
  ASSERT_EQ(prefill.kinds.groups.size(), 1);
  EXPECT_EQ(prefill.kinds.groups[0].kind.name, "prefill");
  EXPECT_EQ(prefill.kinds.groups[0].size, 888);
  // This step was cut out of a longer trace, and its work waits behind the step before it.
  const Job decode = public_job("vllm-decode-graph");
  EXPECT_EQ(decode.kinds.groups.at(0).kind.name, "decode bs=32");
  EXPECT_EQ(decode.ledger.step, decode.profile.ranks[0].devices.at(0).timeline.span);
}

TEST(Corpus, StepsAreFoundAgainWithoutTheirMarkers) {
  REQUIRE_CORPUS();
  for (const char* name : {"dit/base", "dit/cold-start", "gpt/base", "gpt/data-stall"}) {
    const std::string path = corpus_path("recorded/" + std::string(name) + ".json.gz");
    const std::string unmarked = filtered(read_bytes(path), "(gzip -d | sed s/ProfilerStep/pass/)");
    const double ratio = to_double(make_job("", profile_from_text(unmarked)).ledger.step) /
                         to_double(read_job(path).ledger.step);
    EXPECT_NEAR(ratio, 1, 0.01) << name;
  }
}

TEST(Corpus, PairsHaveTheirVerdictAndFirstCause) {
  REQUIRE_CORPUS();
  struct Pair {
    std::string name;
    std::string cause;
    Strings named;
  };
  const std::vector<Pair> pairs{
      {"dit/base-again", "other", {}},
      {"gpt/base-again", "other", {}},
      {"dit/cold-start", "other", {"Left out: step 0 (326 ms, warm-up)"}},
      {"dit/math-attention", "algorithm", {"runs attention unfused"}},
      {"dit/fp32-ffn",
       "precision",
       {"8 GEMMs per step moved from bf16 to fp32", "8192x8960x1536", "8192x1536x8960"}},
      {"dit/pageable-copy", "copy", {"64 MiB", "host to device", "6.45 GB/s"}},
      {"gpt/data-stall", "host-stall", {"longer in load_batch"}},
      {"gpt/host-sync", "host-sync", {"aten::item 150 times per step"}},
      {"gpt/odd-vocab", "shape", {"50257 is not a multiple of 8", "Pad 50257 to 50304"}},
      {"gpt/checkpointing", "recompute", {"forward work inside backward"}},
  };
  for (const auto& [name, cause, named] : pairs) {
    const Job a = read_job(corpus_path("recorded/" + name.substr(0, 3) + "/base.json.gz"));
    const Job b = read_job(corpus_path("recorded/" + name + ".json.gz"));
    const Diff result = diff(a, b);
    const RunPair pair = pair_of(a, b, 0.05);
    EXPECT_EQ(pair.gate->passed(), cause == "other") << name;
    EXPECT_EQ(name_of(result.judgement.verdict), cause == "other" ? "same" : "slower") << name;
    EXPECT_EQ(name_of(result.causes[0].kind), cause) << name;
    EXPECT_TRUE(cause != "other" || result.causes.size() == 1) << name;
    const std::string text = render_text(diff_report(pair), false);
    for (const std::string& words : named) EXPECT_TRUE(has(text, words));
  }
}

TEST(Corpus, OperatorsHaveTheirFlopsAndBytes) {
  REQUIRE_CORPUS();
  const auto cost = [](const Job& job, const std::string& operation, const Shape& shape) {
    return total(job,
                 [&](const Line& line) {
                   return line.key.operation == operation && line.key.shapes.at(0) == shape;
                 })
        .cost;
  };
  const Job qwen = public_job("qwen-mi300");
  EXPECT_EQ(cost(qwen, "mm", {1, 8944, 2816, 1024}), (Cost{51'581'550'592, 74'457'088}));
  EXPECT_EQ(cost(qwen, "addmm", {1, 8944, 1024, 1024}), (Cost{18'766'086'144, 38'733'824}));
  EXPECT_EQ(cost(qwen, "attention", {16, 16, 559, 64}), (Cost{10'239'377'408, 73'269'248}));
  const Job dit = read_job(corpus_path("recorded/dit/base.json.gz"));
  EXPECT_EQ(cost(dit, "attention", {1, 12, 8192, 128}), (Cost{412'316'860'416, 100'663'296}));
  EXPECT_EQ(cost(dit, "convolution", {1, 16, 8, 64, 64}), (Cost{3'623'878'656, 9'547'776}));
}

TEST(Corpus, NearlyAllComputeIsModelled) {
  REQUIRE_CORPUS();
  for (const char* name :
       {"qwen-h100", "qwen-mi300", "timesformer-h100", "timesformer-mi300", "owlv2-mi300"}) {
    const Job job = public_job(name);
    EXPECT_GE(Roofline(job, {}).step(job.ledger).modelled, 0.9) << name;
  }
}

TEST(Corpus, PeakMemoryIsWhatTheAllocatorReported) {
  REQUIRE_CORPUS();
  const Job job = read_job(corpus_path("recorded/gpt/stacks-memory.json.gz"));
  ASSERT_NE(peak_memory(job), nullptr);
  EXPECT_EQ(peak_memory(job)->peak_allocated, 8'120'129'536);
}

TEST(Corpus, BertIsFasterThoughItsKernelsAreSlower) {
  REQUIRE_CORPUS();
  const std::string text = first_screen("bert");
  EXPECT_TRUE(has(text, "B is 9.5% faster than A"));
  EXPECT_TRUE(has(text, "-419 µs"));
  EXPECT_TRUE(has(text, "kernels compute 81.1 µs longer"));
  EXPECT_TRUE(has(text, "93% -> 90% of the time"));
}

TEST(Corpus, TimesformerHidesOneSlowShapeInAnEqualStep) {
  REQUIRE_CORPUS();
  const std::string text = first_screen("timesformer");
  EXPECT_TRUE(has(text, "B is the same as A"));
  EXPECT_TRUE(has(text, "+13.2 ms   490 µs  13.7 ms     12  bmm 37632x8x8x64"));
  EXPECT_TRUE(has(text, "-27.0 ms  68.7 ms  41.7 ms     12  softmax"));
  EXPECT_TRUE(has(text, "-10.7 ms  20.4 ms  9.72 ms     12  bmm 96x3137x64x3137"));
}

}  // namespace
}  // namespace laptime::test
