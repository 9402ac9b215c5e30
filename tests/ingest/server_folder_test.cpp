#include "support/commands.h"
#include "support/servers.h"

namespace laptime::test {
namespace {

class ServerFolder : public CommandTest {
 protected:
  [[nodiscard]] Value analysed(const std::string& path) const {
    return printed("laptime analyze --format json " + path);
  }
};

TEST_F(ServerFolder, TheFrontEndsTraceIsPassedOver) {
  StepsBuilder worker;
  write("vllm/host_7.1.pt.trace.json", worker.prefill(512, 20ms).decode(1, 5ms, 3).trace().json());
  write("vllm/host_6.async_llm.1.pt.trace.json",
        TraceBuilder().frame("asyncio/events.py(86): _run", 1ms, 90ms).json());
  const Value report = analysed("vllm");
  EXPECT_EQ(column(at(report, "step_kinds"), "name"), (Strings{"prefill", "decode bs=1"}));
  EXPECT_EQ(column(at(report, "warnings"), "code"), Strings{});
}

TEST_F(ServerFolder, AFileForEachStageIsOneRun) {
  for (const std::string rank : {"0", "1"}) {
    StepsBuilder prefill;
    StepsBuilder decode;
    prefill.prefill(512, 20ms).prefill(512, 20ms).trace().header(R"("distributedInfo": {"rank": )" +
                                                                 rank + "}");
    decode.pause(1s).decode(4, 5ms, 3).trace().header(R"("distributedInfo": {"rank": )" + rank +
                                                      "}");
    write("sglang/17.5-TP-" + rank + "-EXTEND.trace.json", prefill.trace().json());
    write("sglang/17.5-TP-" + rank + "-DECODE.trace.json", decode.trace().json());
  }
  const Value report = analysed("sglang --save run.laptime");
  EXPECT_EQ(column(at(report, "step_kinds"), "steps"), (Strings{"2", "3"}));
  EXPECT_EQ(column(at(report, "ranks"), "rank"), (Strings{"0", "1"}));
  EXPECT_EQ(number_at(at(analysed("run.laptime"), "steps"), "step_ns"), 10'996'000);
  EXPECT_EQ(column(at(analysed("sglang/*.json"), "step_kinds"), "steps"), (Strings{"2", "3"}));
}

TEST_F(ServerFolder, EveryFormatShowsTheKinds) {
  StepsBuilder server;
  write("a.json", server.prefill(512, 20ms).decode(4, 5ms, 3).trace().json());
  write("b.json", server.decode(4, 5ms, 3).trace().json());
  for (const std::string command : {"analyze a.json", "diff a.json b.json", "steps a.json"}) {
    for (const char* format : {"text", "md", "html", "json", "csv --table step_kinds"}) {
      EXPECT_TRUE(has(run("laptime " + command + " --format " + format).out, "decode bs"))
          << command << format;
    }
  }
}

}  // namespace
}  // namespace laptime::test
