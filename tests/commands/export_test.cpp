// `laptime export`, checked by reading back what it writes.
#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/files.h"
#include "support/ranks.h"

namespace laptime::test {
namespace {

using Json = nlohmann::json;

class Export : public ::testing::Test, public Scratch {
 protected:
  /// Rank 1 is 3 s ahead, and 4 ms late in each of three steps.
  Export() {
    auto ranks = data_parallel(2, 3, [](int rank, int) { return rank == 1 ? 6ms : 2ms; });
    ranks[0].annotation(R"(it's \"x\"); DROP TABLE ranks; --)", 5ms, 1ms);
    std::string late = ranks[1].json();
    late.replace(late.find("100000000000"), 3, "103");
    std::filesystem::create_directory(path("run"));
    write("run/0.json", ranks[0].json());
    write("run/1.json", late);
  }

  [[nodiscard]] std::vector<Json> spans(const std::string& arguments,
                                        const std::string& category) const {
    const Json trace = Json::parse(run("laptime export " + arguments).out);
    std::vector<Json> found;
    for (const Json& event : trace["traceEvents"]) {
      if (event["ph"] == "X" && event["cat"] == category) found.push_back(event);
    }
    return found;
  }

  [[nodiscard]] std::string query(const std::string& sql) const {
    return run("sqlite3 out.sqlite \"" + sql + "\"").out;
  }
};

TEST_F(Export, AllRanksAreOnOneClock) {
  const std::vector<Json> kernels = spans("run --steps 1", "kernel");
  ASSERT_EQ(kernels.size(), 4);
  EXPECT_EQ(std::tuple(kernels[1]["ts"], kernels[1]["dur"]), std::tuple(12000, 5000));
  EXPECT_EQ(std::tuple(kernels[3]["ts"], kernels[3]["dur"]), std::tuple(16000, 1000));
  EXPECT_EQ(kernels[1]["args"]["wait_ns"], 4'000'000);
  EXPECT_EQ(kernels[1]["args"]["last_rank"], 1);
  EXPECT_NE(kernels[1]["pid"], kernels[3]["pid"]);
}

TEST_F(Export, OneRankKeepsWhatTheOthersTellOfIt) {
  const std::vector<Json> kernels = spans("run --ranks 0 --steps 0,2-", "kernel");
  ASSERT_EQ(kernels.size(), 4);
  EXPECT_EQ(kernels[3]["args"]["transfer_ns"], 1'000'000);
}

TEST_F(Export, SpansThatDoNotNestGetTracksOfTheirOwn) {
  TraceBuilder trace;
  trace.annotation("a", 0us, 100us).annotation("b", 50us, 100us).launch(0us);
  write("overlap.json", trace.kernel("first", 10us, 50us).kernel("second", 55us, 50us).json());
  for (const char* category : {"kernel", "user_annotation"}) {
    const std::vector<Json> found = spans("overlap.json", category);
    EXPECT_NE(found.at(0)["tid"], found.at(1)["tid"]) << category;
  }
}

TEST_F(Export, ARealJobReadsBackWithTheSameLedger) {
  const std::string source = source_path("examples/ulysses.tar.zst/u2_r2");
  ASSERT_EQ(
      run("laptime export '" + source + "' -o merged.json.gz && gzip -t merged.json.gz").status, 0);
  const Job before = read_job(source);
  const Job after = read_job(path("merged.json.gz"));
  ASSERT_EQ(after.ledger.lines.size(), before.ledger.lines.size());
  for (std::size_t i = 0; i < before.ledger.lines.size(); ++i) {
    Line expected = before.ledger.lines[i];
    expected.blocks = 0;                    // grids are not written
    if (expected.key.operation == "cat") {  // the shapes within a list of tensors are not written
      expected.key.shapes = {};
      expected.cost = {};
    }
    EXPECT_TRUE(after.ledger.lines[i] == expected) << line_id(expected.key);
  }
  EXPECT_EQ(after.cross_rank.matched, before.cross_rank.matched);
}

TEST_F(Export, TablesAnswerQueries) {
  ASSERT_EQ(run("laptime export run -o out.sqlite").status, 0);
  EXPECT_EQ(query("PRAGMA user_version; PRAGMA integrity_check"), "1\nok\n");
  EXPECT_EQ(query("SELECT rank, clock_offset_ns, step_ns FROM ranks"),
            "0|0|10000000\n1|3000000000|10000000\n");
  EXPECT_EQ(
      query("SELECT origin_rank, sum(wait_ns), typeof(bytes) FROM collectives WHERE wait_ns > 0"),
      "1|12000000|integer\n");
  EXPECT_EQ(query("SELECT sum(ns) FROM ledger GROUP BY rank"), "10000000\n10000000\n");
  EXPECT_EQ(query("SELECT rank, start_ns, scope, bytes IS NULL FROM device_events "
                  "WHERE step = 2 AND category = 'gemm'"),
            "0|20000000|model|1\n1|20000000|model|1\n");
  EXPECT_EQ(query("SELECT name FROM host_events WHERE name LIKE 'it%'"),
            "it's \"x\"); DROP TABLE ranks; --\n");
  EXPECT_EQ(query("SELECT count(*), max(start_ns) FROM steps"), "6|20000000\n");
}

TEST_F(Export, ARefusalLeavesNoFile) {
  ASSERT_EQ(run("laptime analyze run --save saved").status, 0);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"saved -o out.json", "keeps no events"},
      {"saved -o out.sqlite", "keeps no events"},
      {"run -o out.json --ranks 0,5", "has no rank 5, only 0 and 1"},
      {"run -o out.json --steps 3", "has no step 3, only 0-2"},
      {"run -o out.json --steps 2-1", "is not a list of numbers"},
      {"run -o out.pdf", "implies no format"},
      {"run --format sqlite", "needs a file"},
      {"- -o out.json", "reads its input twice"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run("laptime export " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(has(outcome.err, message));
  }
  EXPECT_EQ(run("ls").out, "run\nsaved\n");
}

}  // namespace
}  // namespace laptime::test
