// Variables, flags, env files and the descriptions of machines.
#include "laptime/base/shell.h"
#include "laptime/base/units.h"
#include "laptime/model/machine/environment.h"
#include "laptime/model/machine/settings.h"
#include "laptime/readers/machine/env_file.h"
#include "laptime/readers/machine/gpu_tools.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

using Env = CommandTest;

Strings split_flags(const std::string& value, Warnings& warnings) {
  Strings texts;
  for (const auto& [name, setting] : settings_of({{"XLA_FLAGS", value}}, warnings)) {
    texts.push_back(setting_text(name, setting));
  }
  return texts;
}

TEST(XlaFlags, AreSplitAsXlaSplitsThem) {
  Warnings warnings;
  EXPECT_EQ(split_flags("--a=1,2\n\t--b --c='x y' --d=\"q\\\"r\" --a=3 --e=", warnings),
            (Strings{"--a=3", "--b=true", "--c=x y", "--d=q\"r", "--e="}));
  EXPECT_TRUE(warnings.empty());
  EXPECT_EQ(split_flags("--a true --b=1", warnings), Strings{"--a=true"});
  EXPECT_EQ(codes(warnings), Strings{"flags-ignored"});
}

TEST(XlaFlags, OneChangesAndTheOthersStay) {
  Variables variables{{"XLA_FLAGS", "--xla_b='x y' --xla_a=1"}};
  change_setting(variables, parse_setting_name("xla_a"), "2");
  EXPECT_EQ(variables.at("XLA_FLAGS"), "--xla_b=\"x y\" --xla_a=2");
  change_setting(variables, parse_setting_name("--xla_a"), std::nullopt);
  change_setting(variables, parse_setting_name("--xla_b"), std::nullopt);
  EXPECT_TRUE(variables.empty());
}

TEST_F(Env, FilesAreReadAndNeverRun) {
  write("a.env",
        "\xEF\xBB\xBF#!/bin/bash\r\nset -e\r\nexport A='x y' B=\"$A z\" # remark\r\nC=--p "
        "--q\r\nunset D\r\nE=\r\nF=\"$(touch ran)\"\r\n"
        "export G=\"--a \\\r\n --b\"\r\nH=${HOME}/x\r\nI=${NONE:-else}\r\n");
  Warnings warnings;
  EXPECT_EQ(read_env_file(path("a.env"), {{"HOME", "/h"}}, warnings),
            (VariableChanges{{"A", "x y"},
                             {"B", "x y z"},
                             {"C", "--p --q"},
                             {"D", std::nullopt},
                             {"E", ""},
                             {"F", "$(touch ran)"},
                             {"G", "--a  --b"},
                             {"H", "/h/x"},
                             {"I", "else"}}));
  EXPECT_EQ(codes(warnings), Strings{"not-run"});
  write("b.env", "A=1\nif true; then\n");
  EXPECT_TRUE(has(error_of([&] { read_env_file(path("b.env"), {}, warnings); }),
                  "b.env: line 2: 'if true; then' is not NAME=value"));
}

TEST(Shell, WordsSurviveQuoting) {
  const Strings words{"a b", "it's", "$(x)", "", "\"", "\\", "a\nb", "*", "~", "#"};
  EXPECT_EQ(split_command(shell_join(words)), words);
  EXPECT_TRUE(has(error_of([] { split_command("a | b"); }), "shell"));
}

TEST_F(Env, DescribesThisMachineWithoutSecrets) {
  write_program(
      "bin/amd-smi",
      R"(case $1 in static) echo '[{"gpu": 0, "asic": {"market_name": "MI300X"}, "limit": {"socket_power": 750}}]';; *) echo '[{"gpu": 0}]';; esac)");
  write_program("bin/nvidia-smi", "exit 9");
  const Outcome outcome =
      run("PATH=$PWD/bin:$PATH NCCL_ALGO=Tree HSA_XNACK= VLLM_API_KEY=hunter22 XLA_FLAGS='--a=1 "
          "--b' laptime env -o e.json && laptime env e.json");
  EXPECT_TRUE(outcome.out.starts_with("1 x MI300X\n")) << outcome.err;
  EXPECT_TRUE(has(unwrapped(outcome.out), "--a 1 --b true"));
  const Value data = stored("e.json");
  EXPECT_EQ(text_of(at(data, {"variables", "NCCL_ALGO"})), "Tree");
  EXPECT_EQ(text_of(at(data, {"variables", "VLLM_API_KEY"})), "<redacted>");
  EXPECT_FALSE(at(data, {"variables", "HSA_XNACK"}).is_null());
  EXPECT_EQ(column(at(data, "gpus"), "power_limit_w"), Strings{"750"});
  EXPECT_GT(number_at(data, "cpu_threads"), 0);
}

TEST_F(Env, ARocmDumpThatNamesOneGpuDoesNotCountIt) {
  write("env.txt",
        "PyTorch version   : 2.6.0+rocm6.2\nIs CUDA available : True\nGPU models and configuration "
        ": AMD Instinct MI300X (gfx942:sramecc+:xnack-)\n");
  const Value data = printed("laptime env - --format json < env.txt");
  EXPECT_TRUE(at(data, "gpu_count").is_null());
  EXPECT_EQ(text_of(at(data, {"versions", "torch"})), "2.6.0+rocm6.2");
  EXPECT_TRUE(has(refusal("echo hello | laptime env -"), "is not collect_env's text"));
}

TEST_F(Env, FilesAreSplitAsAShellWouldOrTakenAsEnvPrintedThem) {
  const auto read = [&](const std::string& text) {
    write("a.env", text);
    Warnings warnings;
    return read_env_file(path("a.env"), {{"HOME", "/h"}}, warnings);
  };
  EXPECT_EQ(
      read("set -a; A=1;export B=\"x;\" && C=~/c\necho hi; unset A; D={\"k\": 1}\nE=it's\n"),
      (VariableChanges{
          {"A", std::nullopt}, {"B", "x;"}, {"C", "/h/c"}, {"D", "{\"k\": 1}"}, {"E", "it's"}}));
  EXPECT_EQ(read("A=$x; \"y\"\nBASH_FUNC_m%%=() {  B=1\nC=2\n}\nD=1\n2\nSHLVL=1\n_=/usr/bin/env\n"),
            (VariableChanges{{"A", "$x; \"y\""}, {"D", "1\n2"}}));
}

TEST_F(Env, SamplesOfOneGpuAreNotCountedAndKeepTheirThrottling) {
  write("a.csv", "timestamp, name\n2026/07/14 08:12:53, H100\n2026/07/14 08:12:54, H100\n");
  EXPECT_TRUE(at(printed("laptime env a.csv --format json"), "gpu_count").is_null());
  EXPECT_EQ(read_nvidia_smi("index, clocks_event_reasons.sw_power_cap\n0, Active\n0, Not Active\n")
                .at(0)
                .throttling,
            Strings{"power cap"});
}

TEST(Durations, AreReadAsPeopleWriteThem) {
  for (const char* text : {"5400", "90m", "1.5h", "1h30m", "1h 30 min", "01:30:00"}) {
    EXPECT_EQ(parse_duration(text), 90min) << text;
  }
  for (const char* text : {"", "0", "1h30", "-1s", "1:30", "soon"}) {
    EXPECT_NE(error_of([&] { parse_duration(text); }), "") << text;
  }
}

}  // namespace
}  // namespace laptime::test
