#include "laptime/measure/bench/ranks.h"

#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <list>
#include <thread>

#include "laptime/base/io/output.h"
#include "laptime/base/io/process.h"
#include "laptime/base/io/temporary.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/bench/world.h"
#include "laptime/measure/run/child.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/model/bench/stored.h"

namespace laptime::bench {
namespace {

constexpr const char* kRankVariable = "LAPTIME_BENCH_RANK";
// Ranks that have given all their results get this long to end by themselves.
constexpr Nanos kExitTimeout = 10s;
// This many ranks are far more than one machine has use for, and their processes could exhaust it.
constexpr int kMaxRanks = 256;

std::string result_file(const std::string& folder, std::size_t index) {
  return fmt::format("{}/case-{}.json", folder, index);
}

Object job_data(const std::vector<BenchCase>& cases, const BenchRequest& request,
                const DeviceInfo& device, int ranks) {
  List listed;
  for (const BenchCase& bench_case : cases) {
    List workloads;
    for (const Workload& workload : bench_case.workloads) {
      workloads.emplace_back(Object{{"name", workload.name}, {"path", workload.path}});
    }
    listed.emplace_back(Object{{"operation", bench_case.operation->name},
                               {"shape", bench_case.point.text()},
                               {"workloads", workloads}});
  }
  const MeasureOptions& measure = request.measure;
  return {{"cases", listed},
          {"ranks", ranks},
          {"backend", device.backend},
          {"index", device.index},
          {"threads", std::max(device.threads.value_or(1) / ranks, 1)},
          {"shared", ranks > device.count && !device.is_cpu() ? 1 : 0},
          {"memory_limit", request.memory_limit},
          {"warmup", measure.timing.warmup},
          {"repeat", measure.timing.repeat},
          {"max_time", measure.timing.max_time},
          {"training_samples", measure.training_samples},
          {"seed", measure.seed},
          {"arrays", measure.arrays_folder}};
}

BenchRequest request_from(const Value& job) {
  const auto count = [&](const char* key) -> std::optional<int> {
    const std::optional<double> number = at(job, key).number();
    if (!number) return std::nullopt;
    return static_cast<int>(*number);
  };
  return {.device = {text_of(at(job, "backend")),
                     {.index = count("index").value(), .threads = count("threads")}},
          .measure = {{count("warmup").value(), count("repeat"),
                       to_nanos(at(job, "max_time").number().value())},
                      count("training_samples"),
                      count("seed").value(),
                      text_of(at(job, "arrays"))},
          .memory_limit = at(job, "memory_limit").number(),
          .share_devices = count("shared") == 1};
}

BenchCase case_from(const Value& data, const Registry& registry) {
  const auto operation =
      std::ranges::find(registry, text_of(at(data, "operation")), &Operation::name);
  if (operation == registry.end()) throw Error("job.json names an unknown operation");
  BenchCase bench_case{&*operation, parse_point(text_of(at(data, "shape")))};
  for (const Value& workload : items_of(at(data, "workloads"))) {
    bench_case.workloads.push_back({text_of(at(workload, "name")), text_of(at(workload, "path"))});
  }
  return bench_case;
}

class Ranks {
 public:
  Ranks(const std::vector<BenchCase>& cases, const BenchRequest& request, const DeviceInfo& device)
      : request_(request), folder_(temporary_.path("")) {
    const int count = ranks_of(cases.at(0).point);
    write_file(folder_ + "job.json", json_text(job_data(cases, request, device, count)));
    std::vector<std::string> command = request.program;
    command.push_back(folder_);
    Variables variables = current_variables();
    if (!device.is_cpu()) {
      for (int rank = 0; rank < count; ++rank) {
        variables[kRankVariable] = std::to_string(rank);
        start(fmt::format("rank {}", rank), command, variables);
      }
      return;
    }
    variables.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
                      {"PRTE_MCA_hwloc_default_binding_policy", "none"},
                      {"OMPI_MCA_mpi_yield_when_idle", count > device.count ? "1" : "0"}});
    // Open MPI insists on a remote shell, and a container may lack ssh.
    variables.emplace("OMPI_MCA_plm_rsh_agent", "sh");
    command.insert(command.begin(), {"mpirun", "-host", fmt::format("localhost:{}", count), "-n",
                                     std::to_string(count)});
    start("mpirun", command, variables);
  }

  /// Waits for the rows of a case. Returns nothing if the ranks hang. Throws Blocked if they never
  /// began, and Error if one died.
  std::optional<std::vector<BenchRow>> await(std::size_t index) {
    const auto deadline = std::chrono::steady_clock::now() + request_.timeout;
    while (std::chrono::steady_clock::now() < deadline) {
      request_.measure.poll();
      const std::string trouble = pump();
      if (const std::string text = read_file_or_empty(result_file(folder_, index)); !text.empty()) {
        return bench_run_from(parse_json(text)).rows;
      }
      if (const std::string reason = read_file_or_empty(folder_ + "blocked"); !reason.empty()) {
        throw Blocked(reason);
      }
      if (trouble.empty()) continue;
      if (!std::filesystem::exists(folder_ + "begun")) {
        throw Blocked("the ranks could not be started: " + trouble);
      }
      throw Error(trouble);
    }
    return std::nullopt;
  }

  /// Waits for the ranks to end by themselves, so that MPI removes its files.
  void await_exit() {
    const auto deadline = std::chrono::steady_clock::now() + kExitTimeout;
    while (pump().empty() && std::chrono::steady_clock::now() < deadline) {
    }
  }

 private:
  struct Process {
    Process(std::string own_name, const std::string& log_path,
            const std::vector<std::string>& command, const Variables& variables)
        : name(std::move(own_name)),
          log(log_path, {}, false),
          child(command, variables, std::filesystem::current_path(), log) {
      log.watch = [this](std::string_view line) {
        if (error_line.empty() && contains_any(line, {"laptime: error", "noticed that process"})) {
          error_line = trim(line);
        }
      };
    }

    std::string name;
    std::string error_line;
    CommandLog log;
    Child child;
  };

  void start(const std::string& name, const std::vector<std::string>& command,
             const Variables& variables) {
    processes_.emplace_back(name, folder_ + name + ".log", command, variables);
  }

  /// Reads the ranks' output for a moment. Returns why no more can be expected of them, or an empty
  /// text.
  std::string pump() {
    for (Process& process : processes_) {
      if (!process.child.done()) process.child.pump();
      if (!process.child.done()) continue;
      const CommandStatus ending = process.child.ending();
      if (ending.start_error != 0) {
        return fmt::format("{}: {}", process.name, std::strerror(ending.start_error));
      }
      if (ending.status == 0) continue;
      const int status = ending.status.value_or(-1);
      std::string message =
          fmt::format("a rank died: {} ended with status {}", process.name, status);
      if (!process.error_line.empty()) {
        message += ": " + process.error_line;
      } else if (!process.log.last_line.empty()) {
        message += ": " + process.log.last_line;
      }
      return message;
    }
    for (const Process& process : processes_) {
      if (!process.child.done()) return "";
    }
    return "the ranks ended early";
  }

  const BenchRequest& request_;
  TemporaryFolder temporary_;
  std::string folder_;
  std::list<Process> processes_;
};

void refuse_what_cannot_start(int count, const BenchRequest& request, const DeviceInfo& device) {
  if (count > std::max(kMaxRanks, device.count)) {
    throw Blocked(fmt::format("one machine cannot hold {} ranks", count));
  }
  if (device.is_cpu()) {
    require_mpi();
  } else if (count > device.count && !request.share_devices) {
    throw Blocked(fmt::format(
        "it needs {} GPUs, and this machine has {}; --share-devices shows exactness on fewer",
        count, device.count));
  }
}

void broadcast_by_file(const std::string& path, int rank, std::string& bytes) {
  if (rank == 0) {
    write_file(path, bytes);
    return;
  }
  while (!std::filesystem::exists(path)) std::this_thread::sleep_for(10ms);
  bytes = read_whole_file(path);
}

/// A GPU's rank is told its number by the starter, and the CPU's ranks are told by mpirun.
RankPlace own_place(const Value& job) {
  const int rank =
      parse_number<int>(value_in(current_variables(), kRankVariable).value_or("")).value_or(-1);
  if (rank < 0) return place_in_launcher().value_or(RankPlace{});
  return {rank, static_cast<int>(at(job, "ranks").number().value()), rank};
}

}  // namespace

bool measure_on_ranks(const std::vector<BenchCase>& cases, const BenchRequest& request,
                      const DeviceInfo& device, const TakeRows& take) {
  const int count = ranks_of(cases.at(0).point);
  std::size_t next = 0;
  const auto give_up = [&](RunStatus status, const std::string& reason) {
    take(cases[next].rows(status, reason));
    std::string why_not_run = kRanksLost;
    if (status == RunStatus::kBlocked) why_not_run = reason;
    while (++next < cases.size()) take(cases[next].rows(RunStatus::kBlocked, why_not_run));
    return status == RunStatus::kBlocked;
  };
  try {
    refuse_what_cannot_start(count, request, device);
    Ranks ranks(cases, request, device);
    for (; next < cases.size(); ++next) {
      std::optional<std::vector<BenchRow>> rows = ranks.await(next);
      if (!rows) {
        return give_up(RunStatus::kTimeout,
                       fmt::format("the ranks gave no result in {}; see --timeout",
                                   format_time(request.timeout)));
      }
      for (BenchRow& row : *rows) row.shares_device = row.shares_device || count > device.count;
      take(std::move(*rows));
    }
    ranks.await_exit();
    return true;
  } catch (const Interrupted&) {
    throw;
  } catch (const Blocked& error) {
    return give_up(RunStatus::kBlocked, error.what());
  } catch (const Error& error) {
    return give_up(RunStatus::kFail, error.what());
  }
}

void serve_as_rank(const std::string& folder) {
  const Value job = parse_json(read_whole_file(folder + "/job.json"));
  const BenchRequest request = request_from(job);
  const RankPlace place = own_place(job);
  const Registry registry = built_in_operations();
  std::optional<World> world;
  try {
    world.emplace(request, place, [&](std::string& bytes) {
      broadcast_by_file(folder + "/id", place.rank, bytes);
    });
  } catch (const Blocked& error) {
    write_file(folder + "/blocked", error.what());
    return;
  }
  write_file(folder + "/begun", "");
  const List& cases = items_of(at(job, "cases"));
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const BenchRun part{.id = "part",
                        .rows = world->measure(case_from(cases[i], registry), request.measure)};
    if (place.rank == 0) write_file(result_file(folder, i), json_text(bench_run_data(part)));
  }
}

}  // namespace laptime::bench
