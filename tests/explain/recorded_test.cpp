// Pairs of real runs with a known change. Their causes must be right, and must not hang on the
// order of the detectors or on the exact value of a threshold.
#include <fmt/format.h>

#include <bit>
#include <random>

#include "laptime/explain/diff.h"
#include "laptime/explain/findings.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/properties.h"

namespace laptime::test {
namespace {

struct RecordedPair {
  std::string row;
  std::shared_ptr<const Job> a;
  std::shared_ptr<const Job> b;
  Strings causes;
};

/// Each row of the table has A, B and the first causes.
void add_pairs(const std::string& table, const std::string& folder, const std::string& ending,
               std::vector<RecordedPair>& pairs) {
  std::map<std::string_view, std::shared_ptr<const Job>> jobs;
  const std::string text = read_bytes(table);
  for (const std::string_view row : split(trim(text), '\n')) {
    if (row.starts_with('#')) continue;
    std::vector<std::string_view> words = split(row, ' ');
    std::erase(words, "");
    for (const std::string_view name : {words[0], words[1]}) {
      if (!jobs[name])
        jobs[name] =
            std::make_shared<Job>(read_job(std::string(folder).append(name).append(ending)));
    }
    pairs.push_back(
        {std::string(row), jobs[words[0]], jobs[words[1]], {words.begin() + 2, words.end()}});
  }
}

/// LAPTIME_PAIRS names one more table, whose rows have whole paths.
const std::vector<RecordedPair>& recorded_pairs() {
  static const std::vector<RecordedPair> all = [] {
    std::vector<RecordedPair> pairs;
    for (const auto& [folder, ending] :
         {std::pair("pairs", ".json.gz"), std::pair("jax", ".xplane.pb.zst"),
          std::pair("nsight", ".sqlite.zst")}) {
      const std::string path = source_path("tests/data/") + folder + "/";
      add_pairs(path + "pairs.txt", path, ending, pairs);
    }
    add_pairs(source_path("tests/data/benchmark-pairs.txt"),
              source_path("benchmarks/causes/recorded/"), ".json.zst", pairs);
    if (const char* more = std::getenv("LAPTIME_PAIRS")) add_pairs(more, "", "", pairs);
    return pairs;
  }();
  return all;
}

template <typename Explanations>
Strings in_words(const Explanations& all) {
  Strings words;
  for (const Explanation& one : all) {
    words.push_back(std::to_string(one.time.count()) + one.summary + one.advice);
  }
  return words;
}

TEST(RecordedPairs, HaveTheirCausesFirstAndMirrored) {
  EXPECT_GE(recorded_pairs().size(), 44);
  for (const RecordedPair& pair : recorded_pairs()) {
    const Diff forward = diff(*pair.a, *pair.b);
    const Diff backward = diff(*pair.b, *pair.a);
    for (std::size_t i = 0; i < pair.causes.size(); ++i) {
      EXPECT_EQ(name_of(forward.causes.at(i).kind), pair.causes[i]) << pair.row;
      // Kinds of step are compared at A's mix, which no mirror keeps.
      if (forward.judgement.kinds) continue;
      EXPECT_EQ(backward.causes.at(i).time, -forward.causes[i].time) << pair.row;
    }
  }
}

TEST(RecordedPairs, TheOrderOfTheDetectorsChangesNothing) {
  const int shuffles = 1 + number_from_environment("LAPTIME_CASES", kPropertyCases) / 40;
  auto of_diffs = kDiffDetectors;
  auto of_runs = kRunDetectors;
  for (const RecordedPair& pair : recorded_pairs()) {
    const Roofline roofline(*pair.b, {});
    const Strings causes = in_words(diff(*pair.a, *pair.b).causes);
    const Strings findings = in_words(find_findings(*pair.b, roofline));
    for (int i = 0; i < shuffles; ++i) {
      std::mt19937 random(static_cast<unsigned>(i));

      std::ranges::shuffle(of_diffs, random);
      std::ranges::shuffle(of_runs, random);
      EXPECT_EQ(in_words(diff(*pair.a, *pair.b, {.detectors = of_diffs}).causes), causes)
          << pair.row;
      EXPECT_EQ(in_words(find_findings(*pair.b, roofline, {}, of_runs)), findings) << pair.row;
    }
  }
}

TEST(RecordedPairs, NoThresholdDecidesMoreThanOneFirstCauseInTwenty) {
  using Values = std::array<double, sizeof(Thresholds) / sizeof(double)>;
  const std::vector<RecordedPair>& pairs = recorded_pairs();
  const auto first_causes = [&](const Values& values) {
    std::vector<CauseKind> kinds;
    for (const RecordedPair& pair : pairs) {
      kinds.push_back(diff(*pair.a, *pair.b, {.thresholds = std::bit_cast<Thresholds>(values)})
                          .causes.at(0)
                          .kind);
    }
    return kinds;
  };
  const auto usual = std::bit_cast<Values>(Thresholds{});
  const std::vector<CauseKind> expected = first_causes(usual);
  // With fewer cases, it tries only some of the thresholds.
  const auto stride = static_cast<std::size_t>(std::pow(
      std::max(1, kPropertyCases / number_from_environment("LAPTIME_CASES", kPropertyCases)), 2));
  for (std::size_t i = 0; i < usual.size(); i += stride) {
    for (const double factor : {0.8, 1.2}) {
      Values moved = usual;
      moved.at(i) *= factor;
      const std::vector<CauseKind> found = first_causes(moved);
      Strings changed;
      for (std::size_t k = 0; k < pairs.size(); ++k) {
        if (found[k] != expected[k]) changed.push_back(pairs[k].row);
      }
      EXPECT_LE(20 * changed.size(), pairs.size())
          << "threshold " << i << " times " << factor << ":\n"
          << join(changed, "\n");
      if (!changed.empty())
        RecordProperty(fmt::format("threshold_{}_times_{}", i, factor), join(changed, "; "));
    }
  }
}

TEST(RecordedPairs, ASplitKHelperIsNoChangeOfType) {
  const Job a = read_job(source_path("tests/data/cases/splitk-helper-as-fp32/a.json"));
  const Job b = read_job(source_path("tests/data/cases/splitk-helper-as-fp32/b.json"));
  const Cause first = diff(a, b).causes.at(0);
  EXPECT_EQ(first.kind, CauseKind::kKernel);
  EXPECT_EQ(first.time, 450us);
}

TEST(RecordedPairs, UnderUnsureWhatMovedIsStillSaid) {
  const Job a = read_job(source_path("tests/data/cases/unsure-hides-cause/a.json"));
  const Job b = read_job(source_path("tests/data/cases/unsure-hides-cause/b.json"));
  const Diff result = diff(a, b);
  EXPECT_EQ(result.judgement.verdict, Verdict::kUnsure);
  EXPECT_EQ(result.causes.at(0).time, 38ms);
  EXPECT_TRUE(has(result.causes.at(0).summary, "DataLoader"));
  EXPECT_EQ(result.causes.at(0).confidence, Confidence::kMedium);
}

}  // namespace
}  // namespace laptime::test
