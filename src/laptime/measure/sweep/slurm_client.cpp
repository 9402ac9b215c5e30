#include "laptime/measure/sweep/slurm_client.h"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "laptime/base/io/process.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/model/machine/variables.h"

namespace laptime {
namespace {

// sbatch tries again for two minutes when the controller is busy, and then says why it gave up.
constexpr Nanos kSlurmTimeout = 3min;

/// Runs `command` without the variables whose names match `unset`.
ProgramOutput run_slurm_program(const std::vector<std::string>& command, const RE2& unset) {
  std::vector<std::string> words;
  for (const auto& variable : current_variables()) {
    if (RE2::FullMatch(variable.first, unset)) words.insert(words.end(), {"-u", variable.first});
  }
  if (!words.empty()) words.insert(words.begin(), "env");
  words.insert(words.end(), command.begin(), command.end());
  const std::optional<ProgramOutput> output = capture_program(words, kSlurmTimeout);
  if (!output) throw Error("--slurm needs " + command[0] + ", which is not on the PATH");
  // scancel is what runs after an interrupt.
  if (is_interrupted() && command[0] != "scancel") throw Interrupted();
  return *output;
}

/// Runs squeue, sinfo or scancel on `clusters`.
ProgramOutput run_on_clusters(std::vector<std::string> command, const std::string& clusters) {
  if (!clusters.empty()) command.push_back("--clusters=" + clusters);
  // These variables are filters, such as SQUEUE_PARTITION, which would hide the sweep's jobs or
  // show finished ones.
  return run_slurm_program(command, "(SQUEUE|SCANCEL|SINFO)_.*");
}

std::string failure_message(const std::string& program, const ProgramOutput& output) {
  const std::string message(trim(output.text));
  if (!message.empty()) return program + " failed: " + message;
  return program + " failed with status " + std::to_string(output.status);
}

/// --parsable prints "ID" or "ID;CLUSTER". A site's wrapper of sbatch may print more lines.
std::optional<SlurmJob> parse_submitted_job(std::string_view text) {
  std::optional<SlurmJob> job;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> parts = split(trim(line), ';');
    if (parts.empty() || !parse_number<std::uint64_t>(parts[0])) continue;
    SlurmJob found{.id = std::string(parts[0])};
    if (parts.size() > 1) found.cluster = parts[1];
    job = std::move(found);
  }
  return job;
}

bool is_ordinary_wait(std::string_view reason) {
  constexpr std::array<std::string_view, 7> kOrdinary{
      "", "None", "Resources", "Priority", "JobArrayTaskLimit", "Dependency", "Prolog"};
  return std::ranges::count(kOrdinary, reason) > 0;
}

}  // namespace

SlurmClient::SlurmClient(std::string job_name, std::optional<std::string> clusters)
    : job_name_(std::move(job_name)) {
  // Only sbatch reads SBATCH_CLUSTERS, so the other commands must be told of it. All of them read
  // SLURM_CLUSTERS, which overrides it.
  const Variables variables = current_variables();
  if (!clusters && !variables.contains("SLURM_CLUSTERS")) {
    clusters = value_in(variables, "SBATCH_CLUSTERS");
  }
  clusters_ = clusters.value_or("");
}

SlurmQueue SlurmClient::queue() const {
  // Jobs in a hidden partition show only with --all, and those of a sibling with --federation.
  const ProgramOutput output =
      run_on_clusters({"squeue", "--noheader", "--array", "--all", "--federation", "--format=%i|%r",
                       "--name=" + job_name_},
                      clusters_);
  if (output.status != 0) return {.failure = failure_message("squeue", output)};
  SlurmQueue queue;
  for (const std::string_view line : split(output.text, '\n')) {
    const std::size_t bar = line.find('|');
    if (bar == std::string_view::npos) continue;  // such as "CLUSTER: name"
    ++queue.tasks;
    const std::string_view reason = trim(line.substr(bar + 1));
    if (!is_ordinary_wait(reason) && std::ranges::count(queue.reasons, reason) == 0) {
      queue.reasons.emplace_back(reason);
    }
  }
  return queue;
}

bool SlurmClient::has_gpus() const {
  const ProgramOutput output =
      run_on_clusters({"sinfo", "--noheader", "--all", "--format=%G"}, clusters_);
  if (output.status != 0) throw Error(failure_message("sinfo", output));
  return contains(output.text, "gpu");
}

SlurmSubmission SlurmClient::submit(const std::vector<std::string>& options,
                                    const std::string& script, bool sets_gpus) const {
  std::vector<std::string> command{"sbatch"};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {"--parsable", "--job-name=" + job_name_, script});
  // With SBATCH_WAIT, sbatch would block until the array has ended, and would fail if a task did.
  const char* unset = sets_gpus ? "SBATCH_(WAIT|GPUS.*)" : "SBATCH_WAIT";
  const ProgramOutput output = run_slurm_program(command, unset);
  if (output.status == 0) {
    const std::optional<SlurmJob> job = parse_submitted_job(output.text);
    if (!job) throw Error("sbatch named no job; it said: " + std::string(trim(output.text)));
    return {.job = job};
  }
  // sbatch has one status for all failures, so only its message tells a limit from a mistake. The
  // first text comes from MaxArraySize and max_array_tasks, the others from a QOS or an account.
  if (!contains_any(output.text,
                    {"Invalid job array specification", "MaxSubmitJob", "GrpSubmitJob"})) {
    throw Error(failure_message("sbatch", output));
  }
  return {.refusal = std::string(trim(output.text))};
}

void SlurmClient::cancel() const {
  const ProgramOutput output = run_on_clusters(
      {"scancel", "--name=" + job_name_, "--user=" + std::to_string(::getuid())}, clusters_);
  if (output.status != 0) throw Error(failure_message("scancel", output));
}

}  // namespace laptime
