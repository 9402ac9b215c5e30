// A sweep as Slurm job arrays. Each task is one run, made by laptime itself.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <span>
#include <utility>

#include <filesystem>

#include "laptime/base/hash.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/io/output.h"
#include "laptime/io/process.h"
#include "laptime/sweep/sweep.h"

namespace laptime {
namespace {

constexpr std::size_t kLargestArray = 1000;  // Slurm's default limit
constexpr int kMostFailedQueries = 10;

std::string ask_slurm(const std::vector<std::string>& command) {
  const std::optional<ProgramOutput> output = capture_program(command, 2min);
  if (!output) throw Error("--slurm needs " + command[0] + ", which is not on the PATH");
  if (is_interrupted() && command[0] != "scancel") throw Interrupted();
  if (output->status != 0) throw Error(command[0] + " failed: " + std::string(trim(output->text)));
  return output->text;
}

class Submission {
 public:
  Submission(const Sweep& sweep, bool retry, const Say& say)
      : sweep_(sweep), retry_(retry), say_(say) {}

  void run() {
    const bool was_queued = queued() > 0;
    if (was_queued) say_("waiting for the jobs that were submitted earlier");
    wait();
    std::map<std::optional<int>, std::vector<std::size_t>> by_devices;
    for (const std::size_t position : sweep_.unfinished(retry_ && !was_queued)) {
      by_devices[sweep_.turns[position].point->devices].push_back(position);
    }
    for (const auto& [devices, positions] : by_devices) {
      for (std::size_t first = 0; first < positions.size(); first += kLargestArray) {
        submit(devices, std::span(positions).subspan(
                            first, std::min(kLargestArray, positions.size() - first)));
      }
    }
    wait();
  }

  void cancel() const {
    ask_slurm({"scancel", "--name=" + name_, "--user=" + std::to_string(::getuid())});
  }

 private:
  [[nodiscard]] std::size_t queued() const {
    const std::string lines =
        ask_slurm({"squeue", "--noheader", "--array", "--format=%i", "--name=" + name_});
    return static_cast<std::size_t>(std::ranges::count(lines, '\n'));
  }

  /// It asks less often as time goes on, and outlasts a controller that is away for a while.
  void wait() const {
    std::size_t told = 0;
    for (int round = 0, failures = 0;; ++round) {
      try {
        const std::size_t left = queued();
        if (left == 0) return;
        if (std::exchange(told, left) != left) say_(count_of(left, "run") + " queued or running");
        failures = 0;
      } catch (const Error&) {
        if (is_interrupted() || ++failures > kMostFailedQueries) throw;
      }
      for (int i = 0; i < std::min(5 + round, 300); ++i) pause_briefly();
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

  [[nodiscard]] VariableChanges options(std::optional<int> devices) const {
    VariableChanges all;
    for (const auto& [key, value] : sweep_.plan.slurm) {
      std::string name = key.substr(std::min(key.find_first_not_of('-'), key.size()));
      std::ranges::replace(name, '_', '-');
      all[name] = value;
      const std::size_t at = value ? value->find("{devices}") : std::string::npos;
      if (at != std::string::npos) all[name]->replace(at, 9, std::to_string(devices.value_or(1)));
    }
    const bool says_gpus = std::ranges::any_of(all, [](auto& option) {
      return option.first == "gres" || option.first.starts_with("gpus");
    });
    if (devices && !says_gpus &&
        contains(ask_slurm({"sinfo", "--noheader", "--format=%G"}), "gpu")) {
      all["gres"] = "gpu:" + std::to_string(*devices);
    }
    all.emplace("nodes", "1");
    return all;
  }

  void submit(std::optional<int> devices, std::span<const std::size_t> positions) const {
    const std::string home = sweep_.folder + "/.slurm";
    make_folder(home);
    const std::string path = fmt::format("{}/from-{}.sh", home, positions[0]);
    write_file(path, script(positions));
    std::vector<std::string> command{"sbatch"};
    std::string array = fmt::format("--array=0-{}", positions.size() - 1);
    for (const auto& [name, value] : options(devices)) {
      if (!value || lower_case(*value) == "false") continue;
      if (name == "max-running") {
        array += "%" + *value;
      } else {
        command.push_back("--" + name + (lower_case(*value) == "true" ? "" : "=" + *value));
      }
    }
    command.insert(command.end(), {"--parsable", array, "--job-name=" + name_, "--chdir=" + home,
                                   "--output=%A_%a.out", path});
    say_(fmt::format("submitted {} as job {}", count_of(positions.size(), "run"),
                     trim(ask_slurm(command))));
  }

  const Sweep& sweep_;
  bool retry_;
  const Say& say_;
  std::string name_ = "laptime-" + fingerprint_of(sweep_.folder);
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
