// Slurm's commands, made to answer alike whatever the user's shell has set for them.
#pragma once

#include "laptime/measure/sweep/plan.h"

namespace laptime {

struct SlurmQueue {
  std::size_t tasks = 0;               ///< That are waiting or running.
  std::vector<std::string> obstacles;  ///< Slurm's reasons, other than a wait for their turn.
};

struct SlurmJob {
  std::string id;
  std::string cluster;  ///< Empty for the local one.
};

struct SlurmSubmission {
  std::optional<SlurmJob> job;
  std::string refusal;  ///< Without a job: the limit that a smaller array might keep to.
};

/// For the jobs of one name. Each call throws Interrupted, or an Error with Slurm's own words.
class SlurmClient {
 public:
  /// `clusters` are those that the plan names.
  SlurmClient(std::string job_name, std::optional<std::string> clusters);

  [[nodiscard]] SlurmQueue queue() const;
  [[nodiscard]] bool has_gpus() const;
  /// If `sets_gpus`, the options outrank any GPUs that the environment asks for.
  [[nodiscard]] SlurmSubmission submit(const std::vector<std::string>& options,
                                       const std::string& script, bool sets_gpus) const;
  void cancel() const;

 private:
  [[nodiscard]] std::string ask(std::vector<std::string> command) const;

  std::string job_name_;
  std::optional<std::string> clusters_;
};

}  // namespace laptime
