// What laptime does not read is refused by name, by every command.
#include <fmt/format.h>

#include "support/commands.h"

namespace laptime::test {
namespace {

using namespace std::string_literals;

class UnsupportedFormats : public CommandTest {
 protected:
  /// The file by itself, and in a folder beside another.
  void expect_refused(const std::string& file, const std::string& words) const {
    write("f/README", "notes\n");
    for (const char* command :
         {"analyze f/{0}", "steps f/{0}", "diff f/{0} f/{0}", "compare f/{0} f/{0}",
          "analyze - <f/{0}", "analyze f", "steps f"}) {
      const std::string message =
          unwrapped(refusal("laptime " + fmt::format(fmt::runtime(command), file)));
      EXPECT_TRUE(has(message, words)) << command;
      EXPECT_TRUE(has(message, "which laptime does not read; ")) << command;
    }
    EXPECT_EQ(run("rm -r f").status, 0);
  }

  void expect_refused_text(const std::string& text, const std::string& words) const {
    write("f/profile", text);
    expect_refused("profile", words);
  }

  void expect_refused_tables(const std::string& sql, const std::string& words) const {
    EXPECT_EQ(run("mkdir f && sqlite3 f/profile '" + sql + "'").err, "");
    expect_refused("profile", words);
  }
};

TEST_F(UnsupportedFormats, Perfetto) {
  // Two packets, with a time, a sequence's id and the begin or the end of a slice.
  expect_refused_text(
      "\n\x08\x40\x01\x50\x01\x5a\x02\x48\x01\n\x08\x40\x02\x50\x01\x5a\x02\x48\x02",
      "Perfetto's protobuf");
}

TEST_F(UnsupportedFormats, RocprofV1) {
  expect_refused_text("\"Index\",\"KernelName\",\"gpu-id\",\"BeginNs\",\"EndNs\"\n0,\"k\",8,1,9\n",
                      "rocprof v1");
  expect_refused_text("Index;KernelName;gpu-id;BeginNs;EndNs\r\n0;k;8;1;9\r\n", "rocprof v1");
  expect_refused_text(R"({"traceEvents":[{},{"args":{"name":"CPU HIP API"},"ph":"M","pid":2}]})",
                      "rocprof v1");
  expect_refused_tables("CREATE TABLE HIP (a); CREATE TABLE OPS (a)", "rocprof v1");
}

TEST_F(UnsupportedFormats, TotalsWithNoTimeline) {
  const std::string totals = "\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\"\n\"k\",2,8,4\n";
  expect_refused_text(totals, "with no timeline");
  write("7_kernel_stats.csv", totals);
  EXPECT_TRUE(has(unwrapped(refusal("laptime analyze 7_kernel_stats.csv")), "with no timeline"));
  expect_refused_text("Time (%),Total Time (ns),Instances,StdDev (ns),Name\n100.0,8,2,0.0,k\n",
                      "`nsys stats`");
}

TEST_F(UnsupportedFormats, Proton) {
  expect_refused_text(R"([{"children": [], "frame": {"name": "ROOT"}, "metrics": {}}, {}])",
                      "Proton");
  // Each stream is a document of its own, of which only the first would be read.
  const std::string stream =
      R"({"traceEvents":[{"args":{"call_stack":["ROOT","k"]},"cat":"kernel",)"
      R"("dur":5,"name":"k","ph":"X","tid":7,"ts":1}]})";
  expect_refused_text(stream + "\n" + stream + "\n", "Proton");
}

TEST_F(UnsupportedFormats, Ascend) {
  TraceBuilder builder;
  builder.op("aten::mm", 1us, 5us);
  builder.raw(R"({"ph": "X", "name": "aclnnMatmul_MatMulV2", "pid": 3, "ts": "1.000", "dur": 9})");
  expect_refused_text(builder.json(), "Ascend");
  expect_refused_text("Name,Type,Start Time(us),Duration(us),Wait Time(us)\nk,MatMul,1,2,0\n",
                      "Ascend");
  expect_refused_tables("CREATE TABLE STRING_IDS (a); CREATE TABLE TASK (a)", "Ascend");
}

TEST_F(UnsupportedFormats, NvidiasOtherProfilers) {
  expect_refused_tables("CREATE TABLE StringTable (a); CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (a)",
                        "nvprof");
  expect_refused_text("NVR\0\x02\0\0\0"s, "Nsight Compute");
}

TEST_F(UnsupportedFormats, ADeviceOfAnUnknownKindIsNotTakenForIdle) {
  const auto with_spans = [](int count, int process) {
    TraceBuilder builder;
    for (int i = 0; i < count; ++i) {
      builder.raw(fmt::format(
          R"({{"ph": "X", "cat": "xyz_op", "name": "mm", "pid": {}, "ts": {}, "dur": 1}})", process,
          i));
    }
    return builder.op("aten::mm", 1us, 5us);
  };
  expect_refused_text(with_spans(4, 0).json(), "of an unknown kind ('xyz_op')");
  // Those of the host's process, or only a few, are the user's own.
  EXPECT_EQ(codes(with_spans(4, 40).profile().warnings), (Strings{"unknown-events", "no-steps"}));
  EXPECT_EQ(codes(with_spans(1, 0).profile().warnings), (Strings{"unknown-events", "no-steps"}));
}

TEST_F(UnsupportedFormats, OneBesideATraceIsSkippedSilently) {
  write("f/trace.json", steps_of({1ms, 1ms}).json());
  write("f/results.pftrace", "\n\x02\x50\x01");
  const Outcome outcome = run("laptime analyze f");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(UnsupportedFormats, ThePublicRocprofV1Files) {
  REQUIRE_CORPUS();
  for (const char* command : {"analyze", "compare"}) {
    for (const char* file : {"", "results.csv", "results.stats.csv"}) {
      const std::string path = corpus_path("public/rocprof/v1-stencils/") + file;
      EXPECT_TRUE(has(unwrapped(refusal(fmt::format("laptime {} '{}'", command, path))),
                      "record with `rocprofv3"));
    }
  }
}

}  // namespace
}  // namespace laptime::test
