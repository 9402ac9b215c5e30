// No command writes over a measurement, and each can rewrite its own report.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "support/commands.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

class Saving : public CommandTest {
 protected:
  Saving() {
    for (const int rank : {0, 1}) {
      write(fmt::format("run/rank{}.json", rank),
            steps_of({100us, 100us})
                .header(fmt::format(R"("distributedInfo": {{"rank": {}}})", rank))
                .json());
    }
    write("a.log", "completed step: 0, seconds: 1.0\ncompleted step: 1, seconds: 1.0\n");
    write("b.log", "completed step: 0, seconds: 2.0\ncompleted step: 1, seconds: 2.0\n");
    write("table.csv", "Config,Mean latency (s)\nbefore,2.0\nafter,1.0\n");
    write("plan.yaml", "command: echo {a}\nmatrix: {a: [x, y]}\nrepeats: 1\n");
  }

  void expect_kept(const std::string& file, const std::string& command) const {
    const std::string before = read_bytes(path(file));
    EXPECT_TRUE(has(refusal("laptime " + command), "so it is not written over")) << command;
    EXPECT_EQ(read_bytes(path(file)), before) << command;
  }

  static constexpr const char* kBench = "laptime bench --smoke --workloads copy --device cpu";
};

TEST_F(Saving, AForgottenNameDoesNotCostTheFirstRank) {
  for (const char* command : {"analyze --save", "analyze -o", "export -o"}) {
    expect_kept("run/rank0.json", std::string(command) + " run/*.json");
  }
  EXPECT_TRUE(has(refusal("laptime analyze -o run/*.json"), "run/rank0.json: is a trace"));
}

TEST_F(Saving, NothingThatLaptimeCanReadIsWrittenOver) {
  ASSERT_EQ(run("laptime run -o rec -- true && gzip -k run/rank0.json && mv run/*.gz . && "
                "tar cf run.tar run && ln -s run/rank0.json link.json && "
                "(laptime env; cat a.log) > job.txt")
                .status,
            0);
  write("own-format.txt", "12 ms per step\n13 ms per step\n");
  write("table.md", "**Results**\n\n| Config | Time (s) |\n|---|---|\n| a | 2 |\n");
  write("spec.json", R"({"devices": [{"name": "X", "tflops": {"bf16": 100}}]})");
  write("vllm.json", R"({"completed": 5, "request_throughput": 2.0})");
  write("bare.yaml", "command: ./train\n");
  write("cut.gz", read_bytes(path("rank0.json.gz")).substr(0, 12));
  for (const char* name : {"load-v1.jsonl", "bench-v1.json", "steps-v1.jsonl"}) {
    write(name, read_bytes(source_path(std::string("tests/data/") + name)));
  }
  for (const std::string file :
       {"rank0.json.gz", "run.tar", "link.json", "a.log", "job.txt", "own-format.txt", "table.csv",
        "table.md", "plan.yaml", "bare.yaml", "spec.json", "vllm.json", "cut.gz", "load-v1.jsonl",
        "bench-v1.json", "steps-v1.jsonl", "rec/run.json", "rec/output.log", "rec/repro.sh"}) {
    expect_kept(file, "steps b.log --format text -o " + file);
    expect_kept(file, "analyze run/rank1.json --save " + file);
    expect_kept(file, "export run/rank1.json --format perfetto -o " + file);
  }
}

TEST_F(Saving, AFileThatOnlyBeginsLikeAReportIsKept) {
  write("batches.txt", "warmup done\nbatch 1: 12.5 ms per batch\nbatch 2: 12.4 ms per batch\n");
  write("rate.txt", "Throughput: 1234.5 tokens/s\n");
  write("rates.txt", "Throughput: 1234.5 tokens/s\n\n  latency 3 ms\n");
  write("nccl.txt", "8 x H100, nccl-tests\n\n# size time busbw\n  1024 12.3 45.6\n");
  write("notes.md", "The second run felt slower, perhaps because the other job shared the node.\n");
  ASSERT_EQ(run("(laptime env; echo 1024 12.3) > env.txt; "
                "(laptime run -o rec true; echo 1024 12.3) > run.txt")
                .status,
            0);
  for (const std::string file :
       {"batches.txt", "rate.txt", "rates.txt", "nccl.txt", "notes.md", "env.txt", "run.txt"}) {
    expect_kept(file, "steps b.log -o " + file);
  }
}

TEST_F(Saving, AResultThatWasAppendedToAReportIsKept) {
  for (const std::string file : {"r.txt", "r.md", "r.csv", "r.json", "r.html"}) {
    for (const char* result :
         {"Avg latency: 1.25 seconds\n", "{\"completed\": 5, \"output_throughput\": 2.0}\n"}) {
      ASSERT_EQ(run(fmt::format("rm -f {0} && laptime compare table.csv -o {0}", file)).status, 0);
      write(file, read_bytes(path(file)) + result);
      expect_kept(file, "compare table.csv -o " + file);
    }
  }
}

TEST_F(Saving, ACommandThatMeasuresRefusesBeforeItBegins) {
  write("good.env", "A=1\n");
  expect_kept("table.csv", "run -o rec -o table.csv -- touch ran");
  expect_kept("table.csv", "sweep plan.yaml -o out -o table.csv");
  expect_kept("table.csv", "bisect --good good.env --try A=2 -o table.csv -- touch ran");
  expect_kept("table.csv", "bench --smoke -o table.csv");
  expect_kept("a.log", "load --base-url http://127.0.0.1:1 --result-filename a.log");
  expect_kept("a.log", "load --base-url http://127.0.0.1:1 --append-result --output-file a.log");
  EXPECT_EQ(run("ls -d ran rec out").out, "");
}

TEST_F(Saving, AFileThatTheCommandItselfWritesIsKeptToo) {
  EXPECT_TRUE(has(refusal("laptime run -o rec -o t.json -- cp run/rank0.json t.json"), "a trace"));
  EXPECT_EQ(read_bytes(path("t.json")), read_bytes(path("run/rank0.json")));
}

TEST_F(Saving, EachCommandRewritesTheReportOfAnyOther) {
  write("good.env", "A=1\n");
  write("one.csv", "Config,Tokens/s\nonly,20\n");
  const std::string ranks = shell_path(source_path("examples/ulysses.tar.zst/u2_r1"));
  for (const std::string& command :
       Strings{"analyze " + ranks, "diff run run --fail-above 5%", "diff a.log b.log",
               "steps a.log", "compare a.log b.log", "compare table.csv", "compare one.csv", "env",
               "compare " + shell_path(source_path("tests/data/bench-v1.json")),
               "sweep plan.yaml --dry-run -o out", "sweep plan.yaml -o out", "run -o rec true",
               "bisect --good good.env --bad good.env true", "analyze run"}) {
    const Outcome outcome =
        run("laptime " + command + " -o r.txt -o r.md -o r.csv -o r.json -o r.html");
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
  }
}

TEST_F(Saving, EveryTableOfAReportCanBeRewritten) {
  const std::string jobs = shell_path(source_path("examples/ulysses.tar.zst"));
  for (const std::string& command :
       Strings{"analyze " + jobs + "/u4_r1_late", "diff run/rank0.json " + jobs + "/u2_r1",
               "compare a.log b.log table.csv"}) {
    const Value report = printed("laptime " + command + " --format json");
    for (const auto& [table, rows] : members_of(report)) {
      if (table == "warnings" || items_of(rows).empty()) continue;
      ASSERT_EQ(run(fmt::format("laptime {} -o r.csv --table {}", command, table)).status, 0)
          << table;
      EXPECT_EQ(run("laptime steps a.log -o r.csv").err, "") << table;
    }
  }
}

TEST_F(Saving, ABaselineAndAnExportAreRefreshedOnlyByTheirOwnKind) {
  for (const char* command : {"analyze run --save base", "export run -o all.json.gz",
                              "export run -o all.sqlite", "analyze run --save empty"}) {
    EXPECT_EQ(run(fmt::format("touch empty; laptime {0} && laptime {0}", command)).status, 0);
  }
  expect_kept("base", "analyze run -o base");
  expect_kept("all.json.gz", "analyze run --save all.json.gz");
  ASSERT_EQ(run("for r in 0 1; do laptime analyze run/rank$r.json --save $r.laptime; done").status,
            0);
  expect_kept("0.laptime", "analyze --save *.laptime");
}

TEST_F(Saving, AFigureTakesOnlyThePlaceOfItsOwnKind) {
  write("r.svg", "<svg><text>mine</text></svg>");
  ASSERT_EQ(run("laptime compare table.csv -o r.md && laptime compare table.csv -o r.md").status,
            0);
  EXPECT_EQ(read_bytes(path("r.svg")), "<svg><text>mine</text></svg>");
  EXPECT_TRUE(has(read_bytes(path("r.md")), "(r-2.svg)"));
  EXPECT_EQ(run("ls *.svg").out, "r-2.svg\nr.svg\n");
}

TEST_F(Saving, AFoldersReportsLeaveOtherFilesOfThoseNames) {
  for (const char* name : {"report.md", "report.html", "report.svg", "results.json"}) {
    write(std::string("dir/") + name, "mine (report.svg)");
  }
  ASSERT_EQ(run(fmt::format("{0} --output-dir dir && {0} --output-dir dir", kBench)).status, 0);
  EXPECT_EQ(run("cd dir; grep -l mine * | xargs; ls *-2.* | xargs").out,
            "report.html report.md report.svg results.json\n"
            "report-2.html report-2.md results-2.json\n");
}

TEST_F(Saving, BenchAddsToItsCsvAndKeepsAnEarlierResult) {
  ASSERT_EQ(run(fmt::format("{} --output-dir . -o r.json", kBench)).status, 0);
  const std::string rows = read_bytes(path("perf_report_CPU.csv"));
  const std::string first = read_bytes(path("r.json"));
  const Outcome again = run(fmt::format("{} -o perf_report_CPU.csv -o r.json", kBench));
  EXPECT_EQ(again.status, 0);
  const std::string more = read_bytes(path("perf_report_CPU.csv"));
  EXPECT_TRUE(more.starts_with(rows));
  EXPECT_EQ(std::ranges::count(more, '\n'), 2 * std::ranges::count(rows, '\n') - 1);
  EXPECT_EQ(read_bytes(path(".previous/r.json")), first);
  EXPECT_NE(read_bytes(path("r.json")), first);
  EXPECT_TRUE(has(again.err, "r.json: its earlier result is now .previous/r.json"));
}

TEST_F(Saving, AFileIsWrittenThoughAnotherPlaceCannotBe) {
  write("closed.py",
        "import os, subprocess, sys\nr, w = os.pipe()\nos.close(r)\n"
        "subprocess.run(sys.argv[1:], stdout=w, stderr=w)\n");
  static_cast<void>(run("python3 closed.py laptime analyze run/rank0.json --skip 9 -o - -o r.txt"));
  EXPECT_TRUE(read_bytes(path("r.txt")).starts_with("100 µs per step"));
  EXPECT_TRUE(has(refusal("laptime steps a.log -o no/r.txt -o r.md"), "no/r.txt: cannot be"));
  EXPECT_TRUE(has(read_bytes(path("r.md")), "1.000 s per step"));
}

}  // namespace
}  // namespace laptime::test
