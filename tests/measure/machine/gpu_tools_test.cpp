// The output of nvidia-smi, amd-smi and rocm-smi, and how they are asked for it.
#include "laptime/readers/machine/gpu_tools.h"

#include <fmt/format.h>

#include "laptime/model/machine/environment.h"
#include "laptime/readers/machine/description.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

class GpuTools : public CommandTest {
 protected:
  [[nodiscard]] Value gpus_found() const {
    return at(printed("PATH=$PWD/bin:$PATH laptime env --format json"), "gpus");
  }
};

std::vector<Gpu> gpus_described_by(const std::string& text) {
  Warnings warnings;
  return read_environment(text, warnings).gpus;
}

TEST(Gpus, NvidiaCellsThatAreMissingStayUnknown) {
  const std::vector<Gpu> gpus = read_nvidia_smi(
      "index, name, power.draw [W], memory.used [MiB], clocks_event_reasons.active\n"
      "0, NVIDIA H100, [N/A], 1024 MiB, 0x0000000000000001\n1, NVIDIA H100, 631.95 W, , "
      "0x0000000000000024\n");
  ASSERT_EQ(gpus.size(), 2);
  EXPECT_EQ(gpus[0].power_w, std::nullopt);
  EXPECT_EQ(gpus[0].used_bytes, 1 << 30);
  EXPECT_EQ(gpus[0].throttling, Strings{});
  EXPECT_EQ(gpus[1].power_w, 631.95);
  EXPECT_EQ(gpus[1].used_bytes, std::nullopt);
  EXPECT_EQ(gpus[1].throttling, (Strings{"power cap", "heat"}));
}

TEST(Gpus, NvidiasCsvMayHaveBeenSavedAgain) {
  EXPECT_EQ(
      read_nvidia_smi("Our node\n\"INDEX\";\" Name\";\"power.limit [W]\"\n0;\" H100\";700 W\n"),
      (std::vector<Gpu>{{.vendor = "nvidia", .name = "H100", .power_limit_w = 700}}));
}

TEST(Gpus, AmdToolsOfEveryAgeAreRead) {
  const std::string entry =
      R"({"gpu": 0, "asic": {"market_name": "AMD Instinct MI300X"}, "limit": "N/A", "power": {"socket_power": {"value": 540, "unit": "W"}},
                                "clock": {"gfx_0": {"clk": "2100 MHz"}}})";
  for (
      const std::string& text :
      {"[" + entry + "]", R"({"gpu_data": [)" + entry + "]}",
       std::string("WARNING: low power\n") +
           R"json({"card0": {"Card Series": "AMD Instinct MI300X", "sclk clock speed:": "(2100Mhz)", "Current Socket Graphics Package Power (W)": "540.0"}})json"}) {
    EXPECT_EQ(
        read_amd_smi(text),
        (std::vector<Gpu>{
            {.vendor = "amd", .name = "AMD Instinct MI300X", .clock_mhz = 2100, .power_w = 540}}))
        << text;
  }
}

TEST(Gpus, NvidiasCsvIsTheSameHoweverItWasSaved) {
  const std::vector<Gpu> expected{{.vendor = "nvidia",
                                   .name = "NVIDIA H100",
                                   .architecture = "compute capability 9.0",
                                   .memory_bytes = 81559.0 * (1 << 20),
                                   .power_w = 631.95}};
  const std::string header = "name, compute_cap, memory.total [MiB], power.draw [W]";
  const std::string row = "NVIDIA H100, 9.0, 81559 MiB, 631.95 W";
  const std::string command =
      "$ nvidia-smi --query-gpu=name,compute_cap,memory.total,power.draw --format=csv\n";
  const std::string spreadsheet = "Name;Compute Cap;memory.total [MiB];power.draw [W]\n";
  const Strings texts{header + "\n" + row + "\n",
                      header + "\r\n" + row + "\r\n",
                      command + header + "\n" + row + "\n$ ",
                      header + "\nNVIDIA H100, 9.0, 81559, 631.95\n",
                      header + "\n" + row + "\nNVIDIA H100, 9.",
                      header + "\nNVIDIA H100,9,\"81,559\",631.95\n,,,\n",
                      spreadsheet + "NVIDIA H100;9;81.559;631,95\n"};
  for (const std::string& text : texts) {
    EXPECT_EQ(gpus_described_by(text), expected) << text;
  }
}

TEST(Gpus, NvidiasWordsForNoReadingAreUnknown) {
  for (const std::string word : {"[N/A]", "N/A", "[Not Supported]", "[Insufficient Permissions]",
                                 "[Unknown Error]", "[Function Not Found]"}) {
    const std::string text = fmt::format(
        "name, kmd_version, memory.total [MiB], utilization.gpu [%], ecc.mode.current, "
        "mig.mode.current\nNVIDIA GB10, 610.57, {0}, {0}, {0}, {0}\n",
        word);
    EXPECT_EQ(gpus_described_by(text),
              (std::vector<Gpu>{{.vendor = "nvidia", .name = "NVIDIA GB10", .driver = "610.57"}}))
        << word;
  }
}

TEST(Gpus, ATableThatIsNotNvidiasIsRefused) {
  for (const char* text :
       {"\"Name\",\"Calls\",\"TotalDurationNs\"\n\"stencil_kernel\",100,5000\n", "name\nAlice\n",
        "index,name\n0,gemm\n", "name,driver_version,latency_ms\nNVIDIA H100,550.54,3\n",
        "gpu_name, gpu_uuid, pid, used_gpu_memory [MiB]\nNVIDIA H100, GPU-a, 7, 9 MiB\n",
        "0, NVIDIA H100, 81559 MiB\n"}) {
    EXPECT_TRUE(has(error_of([&] { gpus_described_by(text); }), "is not collect_env's text"))
        << text;
  }
  EXPECT_EQ(gpus_described_by("name\nTesla T4\nTesla T4\n").size(), 2);
  EXPECT_EQ(gpus_described_by("index, utilization.gpu [%]\n0, 50 %\n").at(0).utilization, 0.5);
}

TEST_F(GpuTools, FieldsThatADriverLacksAreLeftOutOrRenamed) {
  write_program("bin/nvidia-smi", R"(for field in compute_cap clocks_event_reasons.active; do
      case $1 in *$field*) echo "Field \"$field\" is not a valid field to query."; exit 2;; esac; done
    case $1 in *clocks_throttle_reasons.active*) ;; *) exit 2;; esac
    echo 'index, name, clocks_throttle_reasons.active'; echo '0, Tesla V100, 0x4')");
  EXPECT_EQ(column(gpus_found(), "name"), Strings{"Tesla V100"});
}

TEST_F(GpuTools, ACorruptInforomDoesNotHideTheGpus) {
  write_program("bin/nvidia-smi", R"(echo 'index, name, power.draw [W]'; echo '0, Tesla T4, 9 W'
    echo 'WARNING: infoROM is corrupted at gpu 0000:00:04.0'; exit 14)");
  EXPECT_EQ(column(gpus_found(), "name"), Strings{"Tesla T4"});
}

TEST(Gpus, AmdsPartitionModeIsReadUnderBothItsNames) {
  for (const char* key : {"compute_partition", "accelerator_partition"}) {
    const std::string text =
        fmt::format(R"({{"gpu_data": [{{"gpu": 0, "partition": {{"{}": "CPX"}}}}]}})", key);
    EXPECT_EQ(gpus_described_by(text).at(0).partition, "CPX") << key;
  }
}

TEST_F(GpuTools, AmdsPartitionModeIsAskedForAndHoldsForEveryPartition) {
  write_program("bin/nvidia-smi", "exit 9");
  write_program("bin/amd-smi", R"(case $* in
    *--partition*) echo '[{"gpu": 0, "partition": {"accelerator_partition": "DPX", "partition_id": 0}},
                          {"gpu": 1, "partition": {"accelerator_partition": "N/A", "partition_id": 1}}]';;
    list*) exit 2;;
    *) echo '[{"gpu": 0}, {"gpu": 1}]';; esac)");
  EXPECT_EQ(column(gpus_found(), "partition"), (Strings{"DPX", "DPX"}));
}

TEST_F(GpuTools, AReportOnAGpuThatIsNamedByItsIdCanBeRewritten) {
  write("a.json", R"([{"gpu": 0, "asic": {"market_name": "0x74a1"}}])");
  EXPECT_EQ(run("laptime env a.json -o e.txt && laptime env a.json -o e.txt").status, 0);
}

TEST(Gpus, AmdSmiOfRocm6IsRead) {
  EXPECT_EQ(
      read_amd_smi(
          R"({"gpu": 0, "driver": {"driver_version": "6.3.6"}, "limit": {"current_power": 300},
                "vram": {"vram_size_mb": 1024}, "power": {"current_power": 41}, "clock": {"gfx": {"cur_clk": 800}}})"),
      (std::vector<Gpu>{{.vendor = "amd",
                         .driver = "6.3.6",
                         .memory_bytes = 1 << 30,
                         .clock_mhz = 800,
                         .power_w = 41,
                         .power_limit_w = 300}}));
}

TEST(Gpus, AmdsViolationsAreThrottling) {
  const std::vector<Gpu> gpus = read_amd_smi(R"([
      {"gpu": 0, "throttle": {"ppt_violation_status": "ACTIVE", "hbm_thermal_violation_status": "NOT ACTIVE"}},
      {"gpu": 1, "throttle": {"ppt_violation_status": "NOT ACTIVE"}},
      {"gpu": 2, "throttle": {"ppt_violation_status": "N/A"}}])");
  EXPECT_EQ(gpus.at(0).throttling, Strings{"power cap"});
  EXPECT_EQ(gpus.at(1).throttling, Strings{});
  EXPECT_EQ(gpus.at(2).throttling, std::nullopt);
}

TEST(Gpus, AUuidThatPartitionsShareNamesNoneOfThem) {
  const std::vector<Gpu> gpus = read_amd_smi(R"([{"gpu": 0, "hip_uuid": "GPU-00000000000000aa"},
      {"gpu": 1, "hip_uuid": "GPU-00000000000000aa"}, {"gpu": 2, "hip_uuid": "GPU-00000000000000bb"}])");
  EXPECT_EQ(gpus.at(0).uuid, "");
  EXPECT_EQ(gpus.at(2).uuid, "GPU-00000000000000bb");
}

}  // namespace
}  // namespace laptime::test
