#include "laptime/measure/sweep/slurm.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "laptime/base/check.h"
#include "laptime/base/hash.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/process.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/sweep/expression.h"
#include "laptime/measure/sweep/slurm_client.h"

namespace laptime {
namespace {

// This is Slurm's default limit. Arrays shrink further if the cluster refuses them.
constexpr std::size_t kMaxArraySize = 1000;
// A sweep outlasts this many failures of squeue in a row, as while the controller restarts.
constexpr int kMaxFailedQueries = 10;
// The time between queries grows from the first to the second, so that a short sweep ends promptly
// and a long one puts little load on the controller.
constexpr Nanos kMinQueryInterval = 500ms;
constexpr Nanos kMaxQueryInterval = 30s;

/// Returns the plan's options under sbatch's names, without those that a sweep sets itself.
VariableChanges sbatch_options(const Plan& plan, const ProgressCallback& on_progress) {
  constexpr std::array<std::string_view, 6> kReserved{"array",  "chdir", "job-name",
                                                      "output", "quiet", "wait"};
  VariableChanges options;
  for (const auto& [key, value] : plan.slurm) {
    std::string name = strip_dashes(key);
    std::ranges::replace(name, '_', '-');
    if (name == "cluster") name = "clusters";
    const bool is_off = value && lower_case(*value) == "false";
    if (std::ranges::count(kReserved, name) > 0) {
      on_progress(fmt::format(
          "warning: the plan's slurm option '{}' is ignored; a sweep sets it itself", key));
    } else if (name == "requeue" && is_off) {
      options["no-requeue"] = "true";  // most clusters requeue unless they are told not to
    } else if (is_off) {
      options[name] = std::nullopt;
    } else {
      options[name] = value;
    }
  }
  options.emplace("nodes", "1");
  options.emplace("open-mode", "append");  // or a requeued task would erase why it was stopped
  return options;
}

std::optional<std::string> option_value(const VariableChanges& options, const std::string& name) {
  const auto found = options.find(name);
  if (found == options.end()) return std::nullopt;
  return found->second;
}

/// Whether the options decide how many GPUs a job gets. An empty `gres` does, by asking for none. A
/// `gres` that lists only other resources leaves the GPUs to the sweep.
bool specifies_gpus(const VariableChanges& options) {
  return std::ranges::any_of(options, [](const auto& option) {
    const auto& [name, value] = option;
    if (name == "gres" && lower_case(value.value_or("none")) == "none") return true;
    if (name != "gres" && name != "tres-per-task") return name.starts_with("gpus");
    return contains_any(value.value_or(""), {"gpu", "shard", "mps"});
  });
}

std::vector<std::string> sbatch_words(const VariableChanges& options, int devices) {
  std::vector<std::string> words;
  for (const auto& [name, value] : options) {
    if (!value || name == "max-running") continue;
    if (lower_case(*value) == "true") {
      words.push_back("--" + name);
      continue;
    }
    words.push_back(fmt::format("--{}={}", name, *value));
    boost::replace_all(words.back(), "{devices}", std::to_string(devices));
  }
  return words;
}

/// Returns sbatch's --output for files in `folder`. The folder must be escaped, because Slurm takes
/// the whole path for a pattern, even if it is given only a name relative to --chdir.
std::string output_pattern(const std::string& folder) {
  if (contains(folder, "\\")) {
    throw Error(folder + ": Slurm cannot write to a path with a backslash; name another folder");
  }
  return boost::replace_all_copy(folder, "%", "%%") + "/%A_%a.out";
}

std::string describe_queue(const SlurmQueue& queue) {
  std::string text = count_of(queue.tasks, "run") + " queued or running";
  if (!queue.reasons.empty()) text += "; Slurm says: " + join(queue.reasons, ", ");
  return text;
}

class Submitter {
 public:
  Submitter(const Sweep& sweep, bool retry, const ProgressCallback& on_progress)
      : sweep_(sweep),
        retry_(retry),
        on_progress_(on_progress),
        options_(sbatch_options(sweep.plan, on_progress)),
        slurm_("laptime-" + fingerprint_of(sweep.folder), option_value(options_, "clusters")) {}

  void run() {
    const SlurmQueue queue = slurm_.queue();
    if (!queue.failure.empty()) throw Error(queue.failure);
    const bool was_queued = queue.tasks > 0;
    if (was_queued) on_progress_("waiting for the jobs that were submitted earlier");
    wait_for_jobs();
    // Jobs that were still queued have only just run, so their failures are not retried.
    std::map<std::optional<int>, std::vector<std::size_t>> by_devices;
    for (const std::size_t position : sweep_.unfinished(retry_ && !was_queued)) {
      by_devices[sweep_.schedule[position].point->devices].push_back(position);
    }
    for (const auto& [devices, positions] : by_devices) submit_all(devices, positions);
    wait_for_jobs();
  }

  void cancel() const { slurm_.cancel(); }

 private:
  void wait_for_jobs() const {
    std::string last_status;
    int failures = 0;
    for (Nanos interval = kMinQueryInterval;;
         interval = std::min(interval + kPollInterval, kMaxQueryInterval)) {
      const SlurmQueue queue = slurm_.queue();
      if (!queue.failure.empty()) {
        if (++failures > kMaxFailedQueries) throw Error(queue.failure);
      } else if (queue.tasks == 0) {
        return;
      } else {
        failures = 0;
        const std::string status = describe_queue(queue);
        if (status != last_status) on_progress_(status);
        last_status = status;
      }
      for (Nanos slept = 0ns; slept < interval; slept += kPollInterval) sleep_between_polls();
    }
  }

  /// No command tells all of a cluster's limits, so an array that is refused is halved. If not even
  /// one task fits, the jobs in the queue must end first.
  void submit_all(std::optional<int> devices, std::span<const std::size_t> positions) {
    std::size_t max_size = kMaxArraySize;
    while (!positions.empty()) {
      const std::size_t count = std::min(max_size, positions.size());
      const SlurmSubmission submission = submit(devices, positions.first(count));
      if (const std::optional<SlurmJob>& job = submission.job) {
        const std::string where = job->cluster.empty() ? "" : " on " + job->cluster;
        on_progress_(
            fmt::format("submitted {} as job {}{}", count_of(count, "run"), job->id, where));
        // One cluster runs them all, so that they can be compared and can wait for each other.
        if (!job->cluster.empty()) options_["clusters"] = job->cluster;
        last_job_ = job->id;
        positions = positions.subspan(count);
      } else if (count > 1) {
        max_size = count / 2;
      } else if (!last_job_.empty()) {
        on_progress_("Slurm takes no more jobs for now; the rest follow when these have ended");
        wait_for_jobs();
        last_job_.clear();
        max_size = kMaxArraySize;
      } else {
        throw Error("sbatch failed: " + submission.refusal);
      }
    }
  }

  /// Returns the script of an array. Task N makes the run at `positions[N]`.
  [[nodiscard]] std::string script(std::span<const std::size_t> positions) const {
    std::vector<std::string> command{current_executable(), "sweep", absolute_path(sweep_.plan.path),
                                     "-o", sweep_.folder};
    if (retry_) command.emplace_back("--retry");
    return fmt::format(
        "#!/bin/sh\nset -- {}\nshift \"$SLURM_ARRAY_TASK_ID\"\nexec {} --task \"$1:{}\"\n",
        fmt::join(positions, " "), shell_join(command), sweep_.fingerprint());
  }

  [[nodiscard]] SlurmSubmission submit(std::optional<int> devices,
                                       std::span<const std::size_t> positions) const {
    CHECK(!positions.empty());
    const std::string folder = sweep_.folder + kSlurmFolder;
    make_folder(folder);
    const std::string path = fmt::format("{}/from-{}.sh", folder, positions[0]);
    write_file(path, script(positions));

    VariableChanges options = options_;
    const bool sets_gpus = devices && !specifies_gpus(options) && slurm_.has_gpus();
    if (sets_gpus) {
      std::string gres = "gpu:{devices}";
      if (const auto others = option_value(options, "gres")) gres += "," + *others;
      options["gres"] = gres;
    }
    std::string array = fmt::format("--array=0-{}", positions.size() - 1);
    if (const std::optional<std::string> limit = option_value(options, "max-running")) {
      // Slurm holds each array to the limit by itself, so they must run one after another.
      array += "%" + *limit;
      if (!last_job_.empty()) options["dependency"] = "afterany:" + last_job_;
    }
    std::vector<std::string> words = sbatch_words(options, devices.value_or(1));
    words.insert(words.end(), {array, "--chdir=" + folder, "--output=" + output_pattern(folder)});
    return slurm_.submit(words, path, sets_gpus);
  }

  const Sweep& sweep_;
  bool retry_;
  const ProgressCallback& on_progress_;
  VariableChanges options_;
  SlurmClient slurm_;
  std::string last_job_;  // empty if no job of this sweep can still be in the queue
};

}  // namespace

void run_on_slurm(const Sweep& sweep, bool retry, const ProgressCallback& on_progress) {
  const InterruptGuard guard;
  Submitter submitter(sweep, retry, on_progress);
  try {
    submitter.run();
  } catch (const Interrupted&) {
    submitter.cancel();
    throw;
  }
}

}  // namespace laptime
