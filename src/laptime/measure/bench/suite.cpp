#include "laptime/measure/bench/suite.h"

#include <fmt/format.h>

#include <random>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/base/version.h"
#include "laptime/measure/bench/ranks.h"
#include "laptime/measure/bench/target.h"
#include "laptime/measure/bench/watchdog.h"
#include "laptime/measure/bench/world.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime::bench {
namespace {

// Data that fits in a cache moves faster than the copy that measures memory, but not this much
// faster.
constexpr double kMaxRateOverCopy = 3;

/// Fills in what the user left out. An option that was given outranks --smoke.
BenchRequest with_defaults(BenchRequest request) {
  TimingOptions& timing = request.measure.timing;
  if (request.choices.smoke) {
    if (request.workloads.empty()) request.workloads = {"all"};
    timing.warmup = 0;
    timing.repeat = timing.repeat.value_or(1);
  }
  if (request.workloads.empty()) {
    request.workloads = {"logp-native", "logp-fused", "sampling-native"};
  }
  timing.warmup = request.warmups.value_or(timing.warmup);
  return request;
}

class Suite {
 public:
  Suite(const Registry& registry, BenchRequest request)
      : registry_(registry),
        request_(with_defaults(std::move(request))),
        place_(place_in_launcher()) {
    if (plan_cases(registry_, request_.workloads, request_.choices).empty()) {
      throw Error("these options leave no shape to measure");
    }
  }

  std::optional<BenchRun> run() {
    const bool reports = !place_ || place_->rank == 0;
    if (!reports) request_.progress = [](const std::string& /*line*/) {};
    open();
    if (reports) describe();
    request_.choices.on_cpu = device_ != nullptr && device_->info.is_cpu();
    const std::vector<BenchCase> cases =
        plan_cases(registry_, request_.workloads, request_.choices);
    total_ = cases.size();
    try {
      if (reports && device_ != nullptr) measure_bandwidth();
      measure_all(cases);
    } catch (const Interrupted&) {
      if (run_.rows.empty() || place_) throw;
      run_.interrupted = true;
      run_.warnings.push_back(
          {"interrupted", fmt::format("stopped after {} of {}", done_, count_of(total_, "shape"))});
    }
    if (!reports) return std::nullopt;
    std::ranges::stable_sort(run_.rows, {}, [&](const BenchRow& row) {
      return std::ranges::find(registry_, row.operation, &Operation::name);
    });
    add_warnings();
    return std::move(run_);
  }

 private:
  void open() {
    if (place_) {
      const Watchdog watchdog(request_.timeout, "joining the other ranks");
      device_ = &world_.emplace(request_, *place_).device();
      return;
    }
    try {
      own_device_ = open_device(request_.device, skipped_);
      device_ = own_device_.get();
      device_->memory_limit = request_.memory_limit.value_or(device_->memory_limit);
    } catch (const Blocked& error) {
      no_device_ = error.what();
    }
  }

  void describe() {
    run_.started = utc_now();
    run_.id = fmt::format("{}-{:08x}", run_.started, std::random_device()());
    run_.version = version();
    run_.seed = request_.measure.seed;
    run_.environment =
        capture_environment(GpuProbe(run_.warnings), current_variables(), ".", request_.python);
    run_.target = Target{request_.device.backend};
    if (device_ != nullptr) run_.target = describe_target(device_->info, run_.environment);
  }

  void take(std::vector<BenchRow> rows) {
    ++done_;
    for (BenchRow& row : rows) {
      if (row.shares_device) row.note(kSharingNote);
      if (const auto copy = run_.ceilings.memory_gbps;
          copy && row.rate(row.work.bytes) > kMaxRateOverCopy * *copy * row.ranks()) {
        row.note("it is faster than memory allows, so it keeps its result or skips work");
      }
      std::string outcome(name_of(row.status));
      if (row.times) outcome = format_time(to_nanos(row.times->median));
      request_.progress(
          fmt::format("{}/{} {} {}: {}", done_, total_, row.label(), row.point.text(), outcome));
      run_.ceilings.update_from(row);
      run_.rows.push_back(std::move(row));
    }
  }

  void measure_here(const BenchCase& bench_case) {
    if (!no_device_.empty()) {
      take(bench_case.rows(RunStatus::kBlocked, no_device_));
      return;
    }
    take(measure_case(bench_case, *device_, CaseRanks(*device_), request_.measure));
    try {
      device_->synchronise();
    } catch (const Error& error) {
      no_device_ = fmt::format("not run, since an earlier workload left the device unusable: {}",
                               error.what());
    }
  }

  /// Adds the case to those for `later`, without a user's operators: the ranks that laptime starts
  /// know only the built-in workloads.
  void defer(BenchCase bench_case, std::vector<BenchCase>& later) {
    BenchCase users = bench_case;
    const auto is_users = [](const Workload& workload) { return static_cast<bool>(workload.bind); };
    std::erase_if(users.workloads, std::not_fn(is_users));
    std::erase_if(bench_case.workloads, is_users);
    std::ranges::move(
        users.rows(RunStatus::kBlocked,
                   "a user's operator runs on several ranks only under mpirun or srun"),
        std::back_inserter(run_.rows));
    if (!bench_case.workloads.empty()) later.push_back(std::move(bench_case));
  }

  void measure_all(const std::vector<BenchCase>& cases) {
    std::map<int, std::vector<BenchCase>> by_ranks;
    for (const BenchCase& bench_case : cases) {
      if (world_) {
        const Watchdog watchdog(request_.timeout,
                                bench_case.operation->name + " " + bench_case.point.text());
        take(world_->measure(bench_case, request_.measure));
        if (place_.value().rank == 0) request_.keep(run_);
      } else if (ranks_of(bench_case.point) == 1 || device_ == nullptr) {
        measure_here(bench_case);
      } else {
        defer(bench_case, by_ranks[ranks_of(bench_case.point)]);
      }
    }
    bool ranks_live = true;
    for (const auto& [ranks, some] : by_ranks) {
      if (!ranks_live) {
        for (const BenchCase& bench_case : some) {
          take(bench_case.rows(RunStatus::kBlocked, kRanksLost));
        }
      } else if (!some.empty()) {
        ranks_live = measure_on_ranks(some, request_, device_->info,
                                      [this](auto rows) { take(std::move(rows)); });
      }
    }
  }

  /// Measures the ceiling of bandwidth, whether or not that was asked for, with a copy that is far
  /// larger than any cache. It comes first, since a GPU is slower for a while after much memory is
  /// freed.
  void measure_bandwidth() {
    const Registry built_in = built_in_operations();
    const char* size = device_->info.is_cpu() ? "256MiB" : "2GiB";
    if (request_.choices.smoke) size = "16MiB";
    const Choices choices{{{"size_bytes", size}}};
    const MeasureOptions options{
        .timing = {.warmup = 1, .repeat = request_.choices.smoke ? 3 : 10}};
    const BenchRow row = measure_case(plan_cases(built_in, {"copy"}, choices).at(0), *device_,
                                      CaseRanks(*device_), options)
                             .at(0);
    run_.ceilings.memory_gbps = row.rate(row.work.bytes);
    if (row.times) return;
    run_.warnings.push_back(
        {"no-ceiling", "the bandwidth of memory could not be measured: " + row.notes});
  }

  void add_warnings() {
    if (request_.choices.smoke) {
      run_.warnings.push_back(
          {"smoke",
           "--smoke shows that the workloads are right; its times and ceilings mean little"});
    }
    if (request_.device.backend.empty() && request_.choices.on_cpu &&
        (skipped_.unsupported_gpu || !run_.environment.gpus.empty())) {
      const std::string why = skipped_.unsupported_gpu.value_or(join(skipped_.reasons, "; "));
      run_.warnings.push_back(
          {"gpu-unused", "this ran on the CPU, though the machine has a GPU: " + why});
    }
    if (request_.choices.lists.contains("dtype") &&
        std::ranges::count(run_.rows, "ffn", &BenchRow::operation) > 0 &&
        text_of(request_.choices.values(dtype_axis())) != text_of(List{"bf16"})) {
      run_.warnings.push_back({"unused-option", "ffn runs in bf16, whatever --dtype says"});
    }
    if (device_ == nullptr) {
      run_.warnings.push_back({"no-device", "nothing was measured: " + no_device_});
    }
  }

  const Registry& registry_;
  BenchRequest request_;
  std::optional<RankPlace> place_;
  std::optional<World> world_;
  std::unique_ptr<Device> own_device_;
  Device* device_ = nullptr;
  std::string no_device_;  // why the device cannot be used
  SkippedBackends skipped_;
  BenchRun run_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

}  // namespace

std::optional<BenchRun> run_suite(const Registry& registry, BenchRequest request) {
  return Suite(registry, std::move(request)).run();
}

}  // namespace laptime::bench
