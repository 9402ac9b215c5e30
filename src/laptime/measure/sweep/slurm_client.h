// Calls Slurm's commands so that they answer alike, whatever the user's shell has set for them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace laptime {

struct SlurmQueue {
  std::size_t tasks = 0;  ///< How many are pending or running.
  /// Slurm's reasons why tasks are pending, except those of an ordinary wait.
  std::vector<std::string> reasons;
  std::string failure;  ///< Set if squeue failed, in which case the rest is unknown.
};

struct SlurmJob {
  std::string id;
  std::string cluster;  ///< Empty for the local cluster.
};

struct SlurmSubmission {
  std::optional<SlurmJob> job;
  /// Without a job, this is sbatch's message about a limit that a smaller array might keep to.
  std::string refusal;
};

/// Handles the jobs of one name. Its calls throw Interrupted, or an Error with Slurm's own message.
class SlurmClient {
 public:
  /// `clusters` is the list that the plan gives, if any.
  SlurmClient(std::string job_name, std::optional<std::string> clusters);

  [[nodiscard]] SlurmQueue queue() const;
  [[nodiscard]] bool has_gpus() const;
  /// If `sets_gpus`, the options override any GPUs that SBATCH_* variables ask for.
  [[nodiscard]] SlurmSubmission submit(const std::vector<std::string>& options,
                                       const std::string& script, bool sets_gpus) const;
  void cancel() const;

 private:
  std::string job_name_;
  std::string clusters_;  // empty for Slurm's default
};

}  // namespace laptime
