#include "laptime/model/profile/profile_file.h"

#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(SavedProfile, ComesBackWhole) {
  const Profile profile = read_profile({source_path("examples/dit-bf16.json.gz")});
  EXPECT_TRUE(profile_from_text(serialise(profile)) == profile);
  EXPECT_TRUE(profile_from_text(filtered(serialise(profile), "gzip")) == profile);
}

TEST(SavedProfile, Version1StillOpens) {
  const Job job = read_job(source_path("tests/data/profile-v1.laptime"));
  EXPECT_EQ(job.ledger.step, 9'458'206ns);
  EXPECT_EQ(job.samples.size(), 5);
  EXPECT_EQ(line_of(job, "attention").key.shapes, (Shapes{{1, 12, 8192, 128}}));
  EXPECT_EQ(job.profile.ranks.at(0).devices.at(0).timeline.span, 47'003'415ns);
  EXPECT_FALSE(job.cross_rank.path.has_value());
}

TEST(SavedProfile, Version2StillOpens) {
  const Job job = read_job(source_path("tests/data/profile-v2.laptime.gz"));
  EXPECT_EQ(job.ledger.step, 158'991'126ns);
  EXPECT_EQ(job.cross_rank.matched, 48);
  EXPECT_EQ(job.cross_rank.stragglers.at(0).rank, 2);
  EXPECT_EQ(job.cross_rank.path.value().pieces.at(0).scope, "load_batch");
}

TEST(SavedProfile, Version3StillOpensWithItsSketches) {
  const Profile profile = read_profile({source_path("tests/data/profile-v3.laptime.gz")});
  ASSERT_EQ(profile.ranks.size(), 2);
  const Sketch& sketch = profile.ranks[1].sketches.at(0);
  EXPECT_EQ(sketch.step, 2);
  EXPECT_EQ(sketch.lanes.at(1).name, "stream 7");
  EXPECT_EQ(sketch.names.at(sketch.lanes.at(0).slices.at(0).name).label, "denoise");
}

TEST(SavedProfile, Version4StillOpensWithItsDevicesProperties) {
  const Profile profile = read_profile({source_path("tests/data/profile-v4.laptime.gz")});
  EXPECT_EQ(profile.ranks.at(0).devices.at(0).properties.compute_units, 132);
}

TEST(SavedProfile, Version5StillOpensWithItsKinds) {
  const Job job = read_job(source_path("tests/data/profile-v5.laptime.gz"));
  EXPECT_TRUE(job.kinds.serves);
  EXPECT_EQ(job.kinds.named("mixed").size(), 2);
  EXPECT_GT(job.profile.ranks.at(0).without_requests, 200ms);
  EXPECT_FALSE(job.ledger.modules.empty());
}

TEST(SavedProfile, Version6StillOpensWithItsSignsGridsAndHost) {
  const Job job = read_job(source_path("tests/data/profile-v6.laptime.gz"));
  EXPECT_EQ(line_of(job, "gelu").signs.at(0).name, "blocking-launch");
  EXPECT_GT(line_of(job, "gelu").blocks, 1000);
  EXPECT_GT(job.profile.ranks.at(0).host.fixed_costs.at("aten::view"), 1us);
}

TEST(SavedProfile, Version7StillOpensWithItsStepGraph) {
  const Job job = read_job(source_path("tests/data/profile-v7.laptime.gz"));
  EXPECT_LT(job.predicted_unprofiled_step.value().time, job.ledger.step * 3 / 4);
  EXPECT_GT(job.profile.ranks.at(0).step_graph.edges.size(), 500);
}

TEST(SavedProfile, AnEarlierVersionIsComparedAsAWhole) {
  EXPECT_FALSE(read_job(source_path("tests/data/profile-v4.laptime.gz")).kinds.is_known);
}

TEST(SavedProfile, DamagedKindsAreRefused) {
  const Profile whole = read_profile({source_path("tests/data/profile-v5.laptime.gz")});
  const std::vector<std::function<void(RankProfile&)>> damages{
      [](RankProfile& rank) { rank.kinds.pop_back(); },
      [](RankProfile& rank) { rank.groups.pop_back(); },
      [](RankProfile& rank) { rank.groups[0].steps.clear(); },
      [](RankProfile& rank) { rank.groups[0].steps[0] = 9999; },
      [](RankProfile& rank) { rank.groups[0].ledgers.clear(); },
      [](RankProfile& rank) { rank.ledgers[0].modules[0].forward = 1h; }};
  for (const auto& damage : damages) {
    Profile profile = whole;
    damage(profile.ranks[0]);
    EXPECT_TRUE(
        has(error_of([&] { profile_from_text(serialise(profile)); }), "damaged saved profile"));
  }
}

TEST(SavedProfile, DamagedSketchesAreRefused) {
  const Profile whole = steps_of({100us, 100us}).profile();
  const std::vector<std::function<void(Sketch&)>> damages{
      [](Sketch& sketch) { sketch.step = 2; }, [](Sketch& sketch) { sketch.names.clear(); },
      [](Sketch& sketch) { sketch.lanes[0].ledger = 1; },
      [](Sketch& sketch) { sketch.lanes[0].slices.clear(); },
      [](Sketch& sketch) { sketch.lanes[0].slices[0].end = 1h; }};
  for (const auto& damage : damages) {
    Profile profile = whole;
    damage(profile.ranks[0].sketches.at(0));
    EXPECT_TRUE(has(error_of([&] { profile_from_text(serialise(profile)); }), "sketch"));
  }
}

TEST(SavedProfile, DamagedCollectivesAndGraphsAreRefused) {
  const Profile whole = read_profile({source_path("tests/data/profile-v2.laptime.gz")});
  const std::vector<std::function<void(RankProfile&)>> damages{
      [](RankProfile& rank) { rank.collectives.calls[0].kind = 99; },
      [](RankProfile& rank) { rank.collectives.calls[0].step = 99; },
      [](RankProfile& rank) { rank.collectives.exposures.clear(); },
      [](RankProfile& rank) { rank.capture.reset(); },
      [](RankProfile& rank) { rank.graph.nodes[3].held_by = 3; },
      [](RankProfile& rank) { rank.graph.nodes.pop_back(); },
      [](RankProfile& rank) { rank.graph.edges.back().length = 1h; },
      [](RankProfile& rank) { rank.graph.activities.clear(); }};
  for (const auto& damage : damages) {
    Profile profile = whole;
    damage(profile.ranks[0]);
    EXPECT_TRUE(
        has(error_of([&] { profile_from_text(serialise(profile)); }), "damaged saved profile"));
  }
}

TEST(SavedProfile, KeepsItsWarningsAndSaysWhenOptionsCannotApply) {
  const std::string text = serialise(steps_of({100us, 100us}).launch(70us).profile());
  const Profile profile = read_profile(open_memory(text), "saved", {.steps = {.skip = 1}});
  EXPECT_EQ(codes(profile.warnings), (Strings{"missing-kernels", "saved-options"}));
}

TEST(SavedProfile, DamageIsNamed) {
  const std::string text = serialise(steps_of({100us, 100us}).profile());
  const std::vector<std::pair<std::string, std::string>> cases{
      {text.substr(0, text.size() / 2), "cut short or damaged at byte"},
      {replaced(text, "\"version\":7", "\"version\":8"), "of version 8"},
      {replaced(text, "\"ns\":50000", "\"ns\":50001"), "do not sum to its step"},
      {replaced(text, "\"ns\":50000", "\"ns\":-1"), "ledgers.lines.ns is not a whole number"},
      {replaced(text, "\"steps\"", "\"stops\""), "ranks.steps is missing"},
      {replaced(text, "\"steady\"", "\"calm\""), "use is not a known name"},
      {replaced(text, "\"ranks\":", "\"ranks\":" + std::string(99, '[')), "nested too deeply"},
  };
  for (const auto& test : cases) {
    EXPECT_TRUE(has(error_of([&] { profile_from_text(test.first); }), test.second));
  }
}

}  // namespace
}  // namespace laptime::test
