// A sweep as Slurm job arrays. Each task is one run, made by laptime itself.
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <utility>

#include "laptime/base/hash.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/process.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/sweep/slurm_client.h"
#include "laptime/measure/sweep/sweep.h"

namespace laptime {
namespace {

constexpr std::size_t kLargestArray = 1000;  // Slurm's default limit
constexpr int kMostFailedQueries = 10;

/// The plan's options by sbatch's names, but for those that would undo a sweep's own.
VariableChanges sbatch_options(const Plan& plan, const Say& say) {
  constexpr std::array<std::string_view, 6> kOwn{"array",  "chdir", "job-name",
                                                 "output", "quiet", "wait"};
  VariableChanges options;
  for (const auto& [key, value] : plan.slurm) {
    std::string name = key.substr(std::min(key.find_first_not_of('-'), key.size()));
    std::ranges::replace(name, '_', '-');
    const bool is_off = value && lower_case(*value) == "false";
    if (std::ranges::count(kOwn, name) > 0) {
      say(fmt::format("warning: the plan's slurm option '{}' is ignored; a sweep sets it itself",
                      key));
    } else if (name == "requeue" && is_off) {
      options["no-requeue"] = "true";  // most clusters requeue unless they are told not to
    } else {
      options[name == "cluster" ? "clusters" : name] = is_off ? std::nullopt : value;
    }
  }
  options.emplace("nodes", "1");
  options.emplace("open-mode", "append");  // or a requeued task would erase why it was stopped
  return options;
}

std::optional<std::string> option_value(const VariableChanges& options, const std::string& name) {
  const auto found = options.find(name);
  return found == options.end() ? std::nullopt : found->second;
}

/// An empty `gres` asks for no GPUs. One of other resources leaves the GPUs to us.
bool decides_on_gpus(const VariableChanges& options) {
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

/// Slurm takes the whole path for a pattern, even if it is given only a name relative to --chdir.
std::string output_pattern(const std::string& folder) {
  if (contains(folder, "\\")) {
    throw Error(folder + ": Slurm cannot write to a path with a backslash; name another folder");
  }
  return boost::replace_all_copy(folder, "%", "%%") + "/%A_%a.out";
}

class Submission {
 public:
  Submission(const Sweep& sweep, bool retry, const Say& say)
      : sweep_(sweep),
        retry_(retry),
        say_(say),
        options_(sbatch_options(sweep.plan, say)),
        slurm_("laptime-" + fingerprint_of(sweep.folder), option_value(options_, "clusters")) {}

  void run() {
    const bool was_queued = slurm_.queue().tasks > 0;
    if (was_queued) say_("waiting for the jobs that were submitted earlier");
    wait();
    std::map<std::optional<int>, std::vector<std::size_t>> by_devices;
    for (const std::size_t position : sweep_.unfinished(retry_ && !was_queued)) {
      by_devices[sweep_.turns[position].point->devices].push_back(position);
    }
    for (const auto& [devices, positions] : by_devices) submit_all(devices, positions);
    wait();
  }

  void cancel() const { slurm_.cancel(); }

 private:
  /// It asks less often as time goes on, and outlasts a controller that is away for a while.
  void wait() const {
    std::string told;
    for (int round = 0, failures = 0;; ++round) {
      try {
        const SlurmQueue queue = slurm_.queue();
        if (queue.tasks == 0) return;
        std::string news = count_of(queue.tasks, "run") + " queued or running";
        if (!queue.obstacles.empty()) news += "; Slurm says: " + join(queue.obstacles, ", ");
        if (std::exchange(told, news) != news) say_(news);
        failures = 0;
      } catch (const Error&) {
        if (is_interrupted() || ++failures > kMostFailedQueries) throw;
      }
      for (int i = 0; i < std::min(5 + round, 300); ++i) pause_briefly();
    }
  }

  /// No command tells all of a cluster's limits, so an array that is refused is halved. Where not
  /// even one task fits, those in the queue must end first.
  void submit_all(std::optional<int> devices, std::span<const std::size_t> positions) {
    std::size_t largest = kLargestArray;
    while (!positions.empty()) {
      const std::size_t count = std::min(largest, positions.size());
      const SlurmSubmission submission = submit(devices, positions.first(count));
      if (const std::optional<SlurmJob>& job = submission.job) {
        const std::string where = job->cluster.empty() ? "" : " on " + job->cluster;
        say_(fmt::format("submitted {} as job {}{}", count_of(count, "run"), job->id, where));
        // One cluster runs them all, so that they can be compared and can wait for each other.
        if (!job->cluster.empty()) options_["clusters"] = job->cluster;
        last_job_ = job->id;
        positions = positions.subspan(count);
      } else if (count > 1) {
        largest = count / 2;
      } else if (!last_job_.empty()) {
        say_("Slurm takes no more jobs for now; the rest follow when these have ended");
        wait();
        last_job_.clear();
        largest = kLargestArray;
      } else {
        throw Error("sbatch failed: " + submission.refusal);
      }
    }
  }

  [[nodiscard]] std::string script(std::span<const std::size_t> positions) const {
    std::vector<std::string> command{own_program(), "sweep", absolute_path(sweep_.plan.path), "-o",
                                     sweep_.folder};
    if (retry_) command.emplace_back("--retry");
    return fmt::format(
        "#!/bin/sh\nset -- {}\nshift \"$SLURM_ARRAY_TASK_ID\"\nexec {} --task \"$1:{}\"\n",
        fmt::join(positions, " "), shell_line(command), sweep_.fingerprint());
  }

  [[nodiscard]] SlurmSubmission submit(std::optional<int> devices,
                                       std::span<const std::size_t> positions) const {
    const std::string home = sweep_.folder + "/.slurm";
    make_folder(home);
    const std::string path = fmt::format("{}/from-{}.sh", home, positions[0]);
    write_file(path, script(positions));

    VariableChanges options = options_;
    const bool sets_gpus = devices && !decides_on_gpus(options) && slurm_.has_gpus();
    if (sets_gpus) {
      const std::optional<std::string> others = option_value(options, "gres");
      options["gres"] = others ? "gpu:{devices}," + *others : "gpu:{devices}";
    }
    std::string array = fmt::format("--array=0-{}", positions.size() - 1);
    if (const std::optional<std::string> limit = option_value(options, "max-running")) {
      // Slurm holds each array to the limit by itself, so they must run one after another.
      array += "%" + *limit;
      if (!last_job_.empty()) options["dependency"] = "afterany:" + last_job_;
    }
    std::vector<std::string> words = sbatch_words(options, devices.value_or(1));
    words.insert(words.end(), {array, "--chdir=" + home, "--output=" + output_pattern(home)});
    return slurm_.submit(words, path, sets_gpus);
  }

  const Sweep& sweep_;
  bool retry_;
  const Say& say_;
  VariableChanges options_;
  SlurmClient slurm_;
  std::string last_job_;  // empty if none may still be in the queue
};

}  // namespace

void run_on_slurm(const Sweep& sweep, bool retry, const Say& say) {
  const InterruptGuard guard;
  Submission submission(sweep, retry, say);
  try {
    submission.run();
  } catch (const Interrupted&) {
    submission.cancel();
    throw;
  }
}

}  // namespace laptime
