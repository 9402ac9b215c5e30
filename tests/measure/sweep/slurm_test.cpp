// What a sweep asks of Slurm where one node cannot show it: other clusters, and an account's
// limits.
#include "support/commands.h"

namespace laptime::test {
namespace {

/// Its commands note their words in `asked`, and sbatch runs the tasks at once.
class ScriptedSlurm : public CommandTest {
 protected:
  ScriptedSlurm() {
    write_program("bin/sinfo", R"(echo "sinfo $*" >> asked; echo 'gpu:h100:8(S:0-1)')");
    write_program("bin/squeue", R"(echo "squeue $*" >> asked; : > queued; echo 'CLUSTER: east')");
    write_program("bin/sbatch", R"sh(
      for word; do case $word in --array=*) last=${word#*0-} ;; esac; done
      if [ $(($(wc -l < queued) + last + 1)) -gt "${LIMIT:-9}" ]; then
        echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1
      fi
      echo "sbatch $*" >> asked
      for task in $(seq 0 "$last"); do
        echo >> queued; SLURM_ARRAY_TASK_ID=$task sh "$word" >&2
      done
      echo 'sbatch: 3 hours are left on this account' >&2
      echo 'Welcome to the cluster'; echo '71;east')sh");
  }

  [[nodiscard]] Outcome sweep(const std::string& plan, const std::string& variables = "") const {
    write("code/p.yaml", "command: 'true'\n" + plan);
    return run(variables + " PATH=$PWD/bin:$PATH laptime sweep code/p.yaml -o out --slurm");
  }
};

TEST_F(ScriptedSlurm, TheQueueOfThePlansClusterIsWatched) {
  const Outcome outcome = sweep("repeats: 1\nslurm: {clusters: 'east,west'}\n");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(has(outcome.err, "submitted 1 run as job 71 on east\n"));
  EXPECT_EQ(run("grep squeue asked | grep -vc -e '--all .*--clusters=east,west'").out, "0\n");
}

TEST_F(ScriptedSlurm, SoIsThatOfTheClusterThatOnlySbatchIsToldOf) {
  EXPECT_EQ(sweep("repeats: 1\n", "SBATCH_CLUSTERS=east").status, 0);
  EXPECT_EQ(run("grep squeue asked | grep -vc -e --clusters=east").out, "0\n");
}

TEST_F(ScriptedSlurm, OptionsMeanWhatThePlanSays) {
  const Outcome outcome = sweep(
      "repeats: 1\ndevices: 1\n"
      "slurm: {gres: 'nic:{devices},ssd:{devices}', requeue: false, wait: true}\n");
  const std::string asked = run("grep sbatch asked").out;
  EXPECT_TRUE(has(asked, " --gres=gpu:1,nic:1,ssd:1 --no-requeue "));
  EXPECT_FALSE(has(asked, "--wait"));
  EXPECT_TRUE(has(outcome.err, "option 'wait' is ignored"));
}

TEST_F(ScriptedSlurm, MoreRunsThanAUserMaySubmitFollowLater) {
  const Outcome outcome = sweep("repeats: 3\n", "LIMIT=2");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(has(outcome.err, "the rest follow"));
  EXPECT_EQ(run("find out -name run.json | wc -l").out, "3\n");
}

TEST_F(ScriptedSlurm, AFolderThatSlurmCannotNameIsRefused) {
  write("code/p.yaml", "command: 'true'\n");
  EXPECT_TRUE(has(run(R"(PATH=$PWD/bin:$PATH laptime sweep code/p.yaml -o 'a\b' --slurm)").err,
                  "a path with a backslash"));
}

TEST_F(ScriptedSlurm, ALimitThatNoWaitCanMeetIsNamed) {
  const Outcome outcome = sweep("repeats: 3\n", "LIMIT=0");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(has(outcome.err, "QOSMaxSubmitJobPerUserLimit"));
}

}  // namespace
}  // namespace laptime::test
