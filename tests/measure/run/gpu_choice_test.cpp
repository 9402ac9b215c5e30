// The GPUs that `run` gives a command, locks and watches.
#include "laptime/model/record/record.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

class GpuChoice : public CommandTest {
 protected:
  /// Two GPUs, of which another job holds the second. `list` is the script for `amd-smi list`.
  void fake_amd_smi(const std::string& list) const {
    write_program("bin/nvidia-smi", "exit 9");
    write_program("bin/amd-smi", "if [ $1 = list ]; then " + list + R"(; exit; fi
      echo '[{"gpu": 0, "mem_usage": {"used_vram": 283}}, {"gpu": 1, "mem_usage": {"used_vram": 150000}}]')");
  }

  /// The variable as a command on one device has it.
  [[nodiscard]] std::string given(const std::string& variable,
                                  const std::string& setting = "") const {
    const Outcome outcome =
        run("unset CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES; mkdir locks\n"
            "PATH=$PWD/bin:$PATH LAPTIME_LOCK_DIR=$PWD/locks " +
            setting + " laptime run -o r --devices 1 -- printenv " + variable);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_bytes(path("r/output.log"));
  }

  [[nodiscard]] std::string locks() const { return run("ls locks").out; }
  [[nodiscard]] Strings warned() const { return codes(read_record(path("r")).warnings); }
};

TEST_F(GpuChoice, TheEmptyAmdGpuIsNamedAsHipNumbersIt) {
  fake_amd_smi(R"(echo '[{"gpu": 0, "hip_id": 1}, {"gpu": 1, "hip_id": 0}]')");
  EXPECT_EQ(given("HIP_VISIBLE_DEVICES"), "1\n");
  EXPECT_EQ(locks(), "laptime-amd0.lock\n");
  EXPECT_EQ(warned(), Strings{});
}

TEST_F(GpuChoice, AnOlderAmdSmiGivesTheOrderByNodeIds) {
  fake_amd_smi(R"([ $2 != -e ] && echo '[{"gpu": 0, "node_id": 5}, {"gpu": 1, "node_id": 4}]')");
  EXPECT_EQ(given("HIP_VISIBLE_DEVICES"), "1\n");
}

TEST_F(GpuChoice, WithoutAnOrderEveryGpuIsLockedAndWatched) {
  fake_amd_smi("false");
  EXPECT_EQ(given("HIP_VISIBLE_DEVICES"), "0\n");
  EXPECT_EQ(locks(), "laptime-amd0.lock\nlaptime-amd1.lock\n");
  EXPECT_EQ(warned(), (Strings{"gpu-order", "gpu-shared"}));
}

TEST_F(GpuChoice, ACommandStaysOnTheMigSlicesThatItWasGiven) {
  write_program("bin/nvidia-smi", R"(case $1 in
    -L) echo 'GPU 0: NVIDIA H200 (UUID: GPU-a)'; echo 'GPU 1: NVIDIA H200 (UUID: GPU-b)'
        echo '  MIG 3g.71gb Device 0: (UUID: MIG-x)'; echo '  MIG 3g.71gb Device 1: (UUID: MIG-y)';;
    *apps*) ;;
    *) echo 'index, name, uuid, mig.mode.current'
       echo '0, NVIDIA H200, GPU-a, Disabled'; echo '1, NVIDIA H200, GPU-b, Enabled';; esac)");
  EXPECT_EQ(given("CUDA_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES=MIG-y,MIG-x"), "MIG-y\n");
  EXPECT_EQ(locks(), "laptime-GPU-b.lock\n");
}

}  // namespace
}  // namespace laptime::test
