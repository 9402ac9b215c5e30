#include "laptime/measure/sweep/slurm_client.h"

#include <re2/re2.h>
#include <unistd.h>

#include "laptime/base/io/process.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/model/machine/variables.h"

namespace laptime {
namespace {

// sbatch tries again for two minutes when the controller is busy, and then says why it gave up.
constexpr Nanos kSlurmPatience = 3min;

/// Runs it without the variables whose names match `unset`.
ProgramOutput run_slurm_program(const std::vector<std::string>& command, const RE2& unset) {
  std::vector<std::string> words;
  for (const auto& variable : own_variables()) {
    if (RE2::FullMatch(variable.first, unset)) words.insert(words.end(), {"-u", variable.first});
  }
  if (!words.empty()) words.insert(words.begin(), "env");
  words.insert(words.end(), command.begin(), command.end());
  const std::optional<ProgramOutput> output = capture_program(words, kSlurmPatience);
  if (!output) throw Error("--slurm needs " + command[0] + ", which is not on the PATH");
  if (is_interrupted() && command[0] != "scancel") throw Interrupted();
  return *output;
}

[[noreturn]] void throw_slurm_failure(const std::string& program, const ProgramOutput& output) {
  const std::string said(trim(output.text));
  if (!said.empty()) throw Error(program + " failed: " + said);
  throw Error(program + " failed with status " + std::to_string(output.status));
}

/// --parsable prints "ID" or "ID;CLUSTER". A site's wrapper of sbatch may print more lines.
std::optional<SlurmJob> parse_submitted_job(std::string_view text) {
  std::optional<SlurmJob> job;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> parts = split(trim(line), ';');
    if (parts.empty() || !parse_number<std::uint64_t>(parts[0])) continue;
    job = SlurmJob{std::string(parts[0]), std::string(parts.size() > 1 ? parts[1] : "")};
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
    : job_name_(std::move(job_name)), clusters_(std::move(clusters)) {
  // All of Slurm's commands read SLURM_CLUSTERS, which outranks the variable that only sbatch
  // reads.
  const Variables variables = own_variables();
  if (!clusters_ && !variables.contains("SLURM_CLUSTERS")) {
    clusters_ = value_in(variables, "SBATCH_CLUSTERS");
  }
}

std::string SlurmClient::ask(std::vector<std::string> command) const {
  if (clusters_ && !clusters_->empty()) command.push_back("--clusters=" + *clusters_);
  // They are filters, such as SQUEUE_PARTITION, which would hide our jobs or show finished ones.
  const ProgramOutput output = run_slurm_program(command, "(SQUEUE|SCANCEL|SINFO)_.*");
  if (output.status != 0) throw_slurm_failure(command[0], output);
  return output.text;
}

SlurmQueue SlurmClient::queue() const {
  // Jobs in a hidden partition show only with --all, and those of a sibling with --federation.
  const std::string lines = ask({"squeue", "--noheader", "--array", "--all", "--federation",
                                 "--format=%i|%r", "--name=" + job_name_});
  SlurmQueue queue;
  for (const std::string_view line : split(lines, '\n')) {
    const std::size_t bar = line.find('|');
    if (bar == std::string_view::npos) continue;  // such as "CLUSTER: name"
    ++queue.tasks;
    const std::string_view reason = trim(line.substr(bar + 1));
    if (!is_ordinary_wait(reason) && std::ranges::count(queue.obstacles, reason) == 0) {
      queue.obstacles.emplace_back(reason);
    }
  }
  return queue;
}

bool SlurmClient::has_gpus() const {
  return contains(ask({"sinfo", "--noheader", "--all", "--format=%G"}), "gpu");
}

SlurmSubmission SlurmClient::submit(const std::vector<std::string>& options,
                                    const std::string& script, bool sets_gpus) const {
  std::vector<std::string> command{"sbatch"};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {"--parsable", "--job-name=" + job_name_, script});
  // With SBATCH_WAIT it would not return until the array has ended, and would fail if a task did.
  const char* unset = sets_gpus ? "SBATCH_(WAIT|GPUS.*)" : "SBATCH_WAIT";
  const ProgramOutput output = run_slurm_program(command, unset);
  if (output.status == 0) {
    const std::optional<SlurmJob> job = parse_submitted_job(output.text);
    if (!job) throw Error("sbatch named no job; it said: " + std::string(trim(output.text)));
    return {.job = job};
  }
  // MaxArraySize and max_array_tasks give the first, and the limits of a QOS or an account the
  // other.
  if (!contains_any(output.text,
                    {"Invalid job array specification", "MaxSubmitJob", "GrpSubmitJob"})) {
    throw_slurm_failure("sbatch", output);
  }
  return {.refusal = std::string(trim(output.text))};
}

void SlurmClient::cancel() const {
  static_cast<void>(
      ask({"scancel", "--name=" + job_name_, "--user=" + std::to_string(::getuid())}));
}

}  // namespace laptime
