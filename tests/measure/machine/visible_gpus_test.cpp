// Which GPUs a runtime's variables select.
#include "laptime/measure/machine/visible_gpus.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

/// "2=0 3=1?": each GPU's index in the tool, the entry that selects it, and whether that is unsure.
std::string seen_of(const std::vector<Gpu>& gpus, const Variables& variables) {
  Strings seen;
  for (const VisibleGpu& device : visible_gpus(gpus, variables)) {
    seen.push_back(
        fmt::format("{}={}{}", device.gpu.index, device.entry, device.is_certain ? "" : "?"));
  }
  return join(seen, " ");
}

/// The tool's 2, 0, 3 and 1 are HIP's 0 to 3. The ids have gaps, as in a container.
std::vector<Gpu> shuffled_amd_gpus() {
  return read_amd_smi(R"([{"gpu": 0, "hip_id": 2, "hip_uuid": "GPU-aa00000000000000"},
                          {"gpu": 1, "hip_id": 7, "hip_uuid": "GPU-bb00000000000000"},
                          {"gpu": 2, "hip_id": 0, "hip_uuid": "GPU-cc00000000000000"},
                          {"gpu": 3, "hip_id": 3, "hip_uuid": "GPU-dd00000000000000"}])");
}

TEST(VisibleGpus, HipCountsInItsOwnOrderAmongThoseThatRocrShows) {
  const std::vector<Gpu> gpus = shuffled_amd_gpus();
  EXPECT_EQ(seen_of(gpus, {}), "2=0 0=1 3=2 1=3");
  EXPECT_EQ(seen_of(gpus, {{"ROCR_VISIBLE_DEVICES", "2,3"}, {"HIP_VISIBLE_DEVICES", "1"}}), "1=1");
  EXPECT_EQ(seen_of(gpus, {{"ROCR_VISIBLE_DEVICES", "GPU-DD,0"}}), "3=0 2=1");
  EXPECT_EQ(seen_of(gpus, {{"CUDA_VISIBLE_DEVICES", "1,9,0"}}), "0=1");
  EXPECT_EQ(seen_of(gpus, {{"CUDA_VISIBLE_DEVICES", "1"}, {"HIP_VISIBLE_DEVICES", "0"}}), "2=0");
  EXPECT_EQ(seen_of(gpus, {{"HIP_VISIBLE_DEVICES", ""}}), "");
}

TEST(VisibleGpus, NodeIdsGiveHipsOrderAndWithoutThemItIsUnsure) {
  EXPECT_EQ(seen_of(read_amd_smi(R"([{"gpu": 0, "node_id": 3}, {"gpu": 1, "node_id": 2}])"), {}),
            "1=0 0=1");
  EXPECT_EQ(seen_of(read_amd_smi(R"({"card0": {"Node ID": "3"}, "card1": {"Node ID": "2"}})"), {}),
            "1=0 0=1");
  EXPECT_EQ(
      seen_of(read_amd_smi(R"([{"gpu": 0, "hip_id": 4294967295}, {"gpu": 1, "hip_id": "N/A"}])"),
              {}),
      "0=0? 1=1?");
  EXPECT_EQ(seen_of(read_amd_smi(R"([{"gpu": 0}])"), {}), "0=0");
}

TEST(VisibleGpus, CudasOrderAmongUnlikeGpusIsUnsure) {
  const std::vector<Gpu> gpus{{0, "nvidia", "NVIDIA T400", "GPU-aa"},
                              {1, "nvidia", "NVIDIA L4", "GPU-bb"}};
  const Variables by_number{{"CUDA_VISIBLE_DEVICES", "0"}};
  EXPECT_EQ(seen_of(gpus, by_number), "0=0?");
  EXPECT_EQ(variables_to_select(visible_gpus(gpus, by_number)),
            (VariableChanges{{"CUDA_VISIBLE_DEVICES", "0"}}));
  EXPECT_EQ(seen_of(gpus, {{"CUDA_VISIBLE_DEVICES", "0"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}),
            "0=0");
  EXPECT_EQ(seen_of(gpus, {{"CUDA_VISIBLE_DEVICES", "GPU-b"}}), "1=GPU-b");
  EXPECT_EQ(variables_to_select({visible_gpus(gpus, {}).at(1)}),
            (VariableChanges{{"CUDA_VISIBLE_DEVICES", "1"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}));
}

TEST(VisibleGpus, AMigSliceKeepsItsUuid) {
  std::vector<Gpu> gpus{{0, "nvidia", "NVIDIA H200", "GPU-aa"},
                        {1, "nvidia", "NVIDIA H200", "GPU-bb"}};
  EXPECT_EQ(seen_of(gpus, {{"CUDA_VISIBLE_DEVICES", "MIG-y"}}), "0=MIG-y?");
  gpus[1].mig_uuids = {"MIG-x", "MIG-y"};
  EXPECT_EQ(seen_of(gpus, {{"CUDA_VISIBLE_DEVICES", "MIG-y,MIG-x,MIG-z"}}), "1=MIG-y 1=MIG-x");
  EXPECT_EQ(seen_of(gpus, {{"CUDA_VISIBLE_DEVICES", "MIG-GPU-bb/1/0"}}), "1=MIG-GPU-bb/1/0");
  EXPECT_EQ(seen_of(gpus, {}), "0=GPU-aa 1=MIG-x");
}

}  // namespace
}  // namespace laptime::test
