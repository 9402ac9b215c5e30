// Which peaks a device gets, by its name and its properties.
#include "laptime/analysis/roofline/devices.h"

#include <fmt/format.h>

#include "support/commands.h"

namespace laptime::test {
namespace {

constexpr std::int64_t kGiB = 1 << 30;

DeviceSpec built_in(const std::string& name, const DeviceProperties& properties = {}) {
  return DeviceTable().find(name, properties).value_or(DeviceSpec{});
}

double bf16_of(const DeviceSpec& spec) {
  return spec.peak("bf16").value_or(0);
}

TEST(Devices, AreKnownByTheNamesThatToolsReport) {
  const std::vector<std::tuple<const char*, double, double>> peaks{
      {"NVIDIA A100-SXM4-40GB", 312, 1555},
      {"A100-PCIE-40GB", 312, 1555},
      {"NVIDIA A100-PG509-200", 312, 1555},
      {"NVIDIA A100-SXM4-80GB", 312, 2039},
      {"NVIDIA A100 80GB PCIe", 312, 1935},
      {"NVIDIA L4", 121, 300},
      {"NVIDIA L40S", 362.05, 864},
      {"NVIDIA H100 80GB HBM3", 989.4, 3350},
      {"H100 SXM", 989.4, 3350},
      {"NVIDIA H100 PCIe", 756, 2000},
      {"NVIDIA H100 NVL", 835.5, 3900},
      {"NVIDIA H800", 989.4, 3350},
      {"NVIDIA H800 PCIe", 756, 2000},
      {"NVIDIA H200", 989, 4800},
      {"NVIDIA H200 NVL", 835.5, 4800},
      {"NVIDIA GH200 480GB", 989, 4000},
      {"GH200 120GB", 989, 4000},
      {"NVIDIA GH200 144G HBM3e", 989, 4800},
      {"NVIDIA B200", 2250, 7700},
      {"NVIDIA B300 SXM6 AC", 2250, 7700},
      {"NVIDIA GB200", 2500, 8000},
      {"NVIDIA GB300", 2500, 8000},
      {"AMD Instinct MI250", 181, 1638.4},
      {"AMD Instinct MI250X", 191.5, 1638.4},
      {"AMD Instinct MI300A", 980.6, 5300},
      {"AMD Instinct MI300X VF", 1307.4, 5300},
      {"Aqua Vanjaram [Instinct MI325X]", 1307.4, 6000},
      {"AMD Instinct MI350X", 2300, 8000},
      {"AMD Instinct MI355X", 2500, 8000},
      {"AMD Instinct MI355 OAM", 2500, 8000},
      {"TPU v5", 459, 2765},
      {"TPU v5 lite", 197, 819},
      {"TPU v6 Lite", 918, 1638},
      {"TPU7x", 1153.5, 3700},
      {"TPU v7x", 1153.5, 3700}};
  for (const auto& [name, bf16, gbps] : peaks) {
    EXPECT_EQ(bf16_of(built_in(name)), bf16) << name;
    EXPECT_EQ(built_in(name).memory_gbps, gbps) << name;
  }
}

TEST(Devices, LookAlikesGetNoPeak) {
  for (const char* name : {"NVIDIA L40",
                           "NVIDIA L20",
                           "NVIDIA L4-6Q",
                           "NVIDIA H20",
                           "NVIDIA H20 NVL16",
                           "NVIDIA H100",
                           "NVIDIA H800 NVL",
                           "NVIDIA A10",
                           "NVIDIA RTX A1000",
                           "NVIDIA A100-SXM-64GB",
                           "GRID A100-4C",
                           "NVIDIA GB10",
                           "NVIDIA B30",
                           "NVIDIA A30 MIG 1g.6gb",
                           "NVIDIA H200 MIG 8g.141gb",
                           "NVIDIA H200 MIG",
                           "AMD Instinct MI308X",
                           "AMD Instinct MI350P",
                           "AMD Radeon Graphics",
                           "TPU v4 lite",
                           ""}) {
    EXPECT_FALSE(DeviceTable().find(name)) << name;
  }
}

TEST(Devices, OneThatRocmDoesNotNameIsKnownByItsProperties) {
  EXPECT_EQ(built_in("", {304, 192 * kGiB, 9, 4}).name, "MI300X");
  EXPECT_EQ(built_in("AMD Radeon Graphics", {304, 256 * kGiB, 9, 4}).name, "MI325X");
  EXPECT_EQ(bf16_of(built_in("AMD Radeon Graphics", {104, 64 * kGiB, 9, 0})), 181);
  EXPECT_FALSE(DeviceTable().find("", {80, 192 * kGiB, 9, 4}));
  EXPECT_FALSE(DeviceTable().find("AMD Instinct MI308X", {304, 192 * kGiB, 9, 4}));
}

TEST(Devices, OneOfSeveralGetsOnlyWhatTheyShare) {
  const DeviceSpec gfx950 = built_in("", {256, 288 * kGiB, 9, 5});
  EXPECT_EQ(gfx950.name, "MI350X or MI355X");
  EXPECT_EQ(gfx950.memory_gbps, 8000);
  EXPECT_TRUE(gfx950.tflops.empty());
  EXPECT_EQ(bf16_of(built_in("GH200")), 989);
  EXPECT_FALSE(built_in("GH200").memory_gbps);
  EXPECT_FALSE(built_in("AMD Instinct MI250X/MI250").peak("bf16"));
  EXPECT_EQ(bf16_of(built_in("AMD Instinct MI250X/MI250", {104})), 181);
  EXPECT_EQ(bf16_of(built_in("AMD Instinct MI250X / MI250", {110})), 191.5);
}

TEST(Devices, AMigSliceGetsItsShare) {
  struct Slice {
    const char* name;
    std::optional<int> sms;
    double bf16;
    double gbps;
  };
  for (const Slice& slice :
       std::vector<Slice>{{"NVIDIA A100-SXM4-80GB MIG 1g.10gb", {}, 312.0 / 7, 2039.0 / 8},
                          {"NVIDIA A100-SXM4-40GB MIG 1g.10gb", 14, 312.0 * 14 / 108, 1555.0 / 4},
                          {"NVIDIA A100-SXM4-40GB MIG 7g.40gb", 98, 312.0 * 98 / 108, 1555},
                          {"NVIDIA H100 80GB HBM3 MIG 3g.40gb", 60, 989.4 * 60 / 132, 3350.0 / 2},
                          {"NVIDIA H100 80GB HBM3 MIG 1g.10gb+me", 132, 989.4 / 7, 3350.0 / 8},
                          {"NVIDIA H200 MIG 2c.3g.71gb", {}, 989.0 * 2 / 7, 4800.0 / 2},
                          {"NVIDIA GB200 MIG 1g.23gb", 18, 2500.0 / 7, 8000.0 / 8}}) {
    const DeviceSpec spec = built_in(slice.name, {slice.sms});
    EXPECT_NEAR(bf16_of(spec), slice.bf16, 1e-9) << slice.name;
    EXPECT_EQ(spec.memory_gbps, slice.gbps) << slice.name;
  }
}

TEST(Devices, APartitionGetsItsShare) {
  const DeviceSpec cpx = built_in("AMD Instinct MI300X", {38});
  EXPECT_EQ(cpx.name, "MI300X (38 of 304 compute units)");
  EXPECT_EQ(bf16_of(cpx), 1307.4 / 8);
  EXPECT_EQ(cpx.memory_gbps, 5300.0 / 8);
  EXPECT_EQ(bf16_of(built_in("AMD Instinct MI355X", {128})), 1250);
  EXPECT_NEAR(bf16_of(built_in("AMD Instinct MI300A", {76})), 980.6 / 3, 1e-9);
  const DeviceSpec limited = built_in("NVIDIA H200", {66});
  EXPECT_EQ(bf16_of(limited), 989.0 / 2);
  EXPECT_FALSE(limited.memory_gbps);
}

TEST(Devices, AUsersFiguresAreDividedOnlyIfTheyAreOfAWholeGpu) {
  const std::string entry = "devices:\n- {name: A30, memory_gbps: 800, tflops: {bf16: 160}";
  const auto slice_by = [](const std::string& text) {
    return DeviceTable(text).find("NVIDIA A30 MIG 1g.6gb").value_or(DeviceSpec{});
  };
  EXPECT_EQ(bf16_of(slice_by(entry + "}")), 160);
  EXPECT_EQ(bf16_of(slice_by(entry + ", mig_slices: 4}")), 40);
  EXPECT_EQ(slice_by(entry + ", mig_slices: 4, memory_gb: 24}").memory_gbps, 200);
}

TEST(Devices, Fp32MatrixWorkIsHeldAgainstTheMatrixUnits) {
  const std::vector<std::pair<const char*, double>> peaks{
      {"MI210", 45.3},   {"MI250", 45.3},   {"MI250X", 47.85}, {"MI300A", 122.6},
      {"MI300X", 163.4}, {"MI325X", 163.4}, {"MI350X", 144.2}, {"MI355X", 157.3}};
  for (const auto& [name, peak] : peaks)
    EXPECT_EQ(built_in(name).matrix_peak("fp32"), peak) << name;
}

class DevicePeaks : public CommandTest {
 protected:
  /// Steps of 4 ms, each with a product of 4096 cubed: 34.36 TFLOP/s.
  void write_trace(const std::string& device, const std::string& type) const {
    std::string text =
        fmt::format(R"({{"deviceProperties": [{{"id": 0, {}}}], "traceEvents": [)", device);
    for (int step = 0; step < 3; ++step) {
      text += fmt::format(R"({3}
        {{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#{0}", "pid": 1, "tid": 1, "ts": {1}000, "dur": 4000}},
        {{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": {1}001, "dur": 8,
          "args": {{"Input Dims": [[4096, 4096], [4096, 4096]], "Input type": ["{2}", "{2}"]}}}},
        {{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": 1, "ts": {1}002, "dur": 4, "args": {{"correlation": 1{0}}}}},
        {{"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": {1}010, "dur": 3900, "args": {{"correlation": 1{0}, "device": 0, "stream": 7}}}})",
                          step, 1 + 4 * step, type, step == 0 ? "" : ",");
    }
    write("t.json", text + "]}");
  }

  [[nodiscard]] Value roofline_of(const std::string& file) const {
    return at(printed("laptime analyze --format json " + file), "roofline");
  }
};

TEST_F(DevicePeaks, ThePeakThatIsReportedIsTheOneOfMfu) {
  write_trace(R"("name": "AMD Instinct MI250X")", "float");
  const Value roofline = roofline_of("t.json");
  EXPECT_EQ(number_at(roofline, "peak_tflops"), 47.85);
  EXPECT_NEAR(number_at(roofline, "mfu"), 34.36 / 47.85, 1e-3);
}

TEST_F(DevicePeaks, ADeviceWithNoTf32IsNotAdvisedToUseIt) {
  write_trace(R"("name": "AMD Instinct MI250X")", "float");
  const std::string text = run("laptime analyze t.json").out;
  EXPECT_TRUE(has(text, "Run them in bf16."));
  EXPECT_FALSE(contains(text, "TF32"));
}

TEST_F(DevicePeaks, StepsAndAnalyzeGiveOneMfu) {
  for (const char* device :
       {R"("name": "AMD Instinct MI250X")", R"("name": "AMD Instinct MI300X", "numSms": 152)"}) {
    write_trace(device, "float");
    const Value steps = printed("laptime steps t.json --format json");
    EXPECT_NEAR(number_at(steps, "mfu"), number_at(roofline_of("t.json"), "mfu"), 1e-6) << device;
  }
}

TEST_F(DevicePeaks, APartitionStaysOneWhenItIsSavedOrExported) {
  write_trace(R"("name": "AMD Instinct MI300X", "numSms": 38)", "c10::BFloat16");
  ASSERT_EQ(
      run("laptime analyze t.json --save t.laptime && laptime export t.json -o e.json").status, 0);
  for (const char* file : {"t.json", "t.laptime", "e.json"}) {
    EXPECT_EQ(number_at(roofline_of(file), "peak_gbps"), 662.5) << file;
  }
}

}  // namespace
}  // namespace laptime::test
