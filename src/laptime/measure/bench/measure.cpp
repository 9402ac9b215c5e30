#include "laptime/measure/bench/measure.h"

#include <fmt/format.h>

#include <thread>

#include "laptime/base/check.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/outcome.h"

namespace laptime::bench {
namespace {

// After a throttled reading, the device gets this long to recover its clock.
constexpr Nanos kThrottlePause = 50ms;
// Outputs are set to this before a check, so that one that is not written is NaN, or -1.
constexpr std::uint8_t kPoisonByte = 0xff;
constexpr const char* kChangesInputs =
    "it changes its inputs, so that no two calls do the same work";
constexpr const char* kOtherStreams =
    "it may leave work on another stream, which events miss with this driver, so the host timed it";

std::size_t bytes_of(const std::vector<Tensor>& tensors) {
  std::size_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.bytes();
  return bytes;
}

class CaseMeasurer {
 public:
  CaseMeasurer(const BenchCase& bench_case, Device& device, const CaseRanks& case_ranks,
               const MeasureOptions& options)
      : case_(bench_case),
        options_(options),
        timing_(options.timing),
        rows_(bench_case.rows()),
        setting_{device, case_ranks, bench_case.point, static_cast<std::uint64_t>(options.seed)} {
    if (options.training_samples && find(case_.point.values, "direction") != nullptr &&
        has_backward(case_.point)) {
      timing_.repeat = options.training_samples;
    }
  }

  std::vector<BenchRow> run() {
    const Failure failure = agree(attempt([&] {
      problem_ = case_.operation->pose(setting_);
      checksums_ = input_checksums();
    }));
    if (failure.status != RunStatus::kPass) return case_.rows(failure.status, failure.reason);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      prepare(i);
      if (inputs_changed_) return run_without(i);
    }
    time_ready_workloads();
    if (inputs_changed_ && rows_.size() > 1) return run_each_alone();
    if (ready_.empty()) return rows_;
    // A workload that did not fit in memory beside the others may fit alone.
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i].status != RunStatus::kOom) continue;
      ready_.clear();
      rows_[i] = case_.rows()[i];
      prepare(i);
      time_ready_workloads();
    }
    return rows_;
  }

 private:
  /// A workload that passed its check, and waits to be timed.
  struct ReadyWorkload {
    BenchRow* row;
    Candidate candidate;
  };

  /// Returns the first failure of any rank, on every rank.
  [[nodiscard]] Failure agree(const Failure& own) const {
    const std::string reason = setting_.case_ranks.first_text(own.reason);
    for (const RunStatus status : setting_.case_ranks.gather(own.status)) {
      if (status != RunStatus::kPass) return {status, reason};
    }
    return {};
  }

  /// Runs an action in which the ranks communicate, and records its failure in `row`. Ranks cannot
  /// agree after such an action fails, so with several only a failure that they agreed on is
  /// caught.
  bool succeeds(BenchRow& row, const std::function<void()>& action) const {
    try {
      if (setting_.case_ranks.size() == 1) return record(row, attempt(action));
      action();
      return true;
    } catch (const Failure& agreed) {
      return record(row, agreed);
    }
  }

  /// Returns whether `failure` is a pass.
  static bool record(BenchRow& row, const Failure& failure) {
    row.status = failure.status;
    if (!failure.reason.empty()) row.note(failure.reason);
    return failure.status == RunStatus::kPass;
  }

  [[nodiscard]] std::vector<std::uint64_t> input_checksums() const {
    std::vector<std::uint64_t> sums;
    for (const Tensor& input : problem_.operands.inputs) {
      sums.push_back(setting_.device.checksum(input));
    }
    return sums;
  }

  [[nodiscard]] Candidate bind(const Workload& workload) const {
    if (workload.bind) return workload.bind(setting_, problem_);
    if (problem_.bind) return problem_.bind(workload.path);
    return {setting_.device.bind(workload.name, problem_.operands)};
  }

  void call(const Candidate& candidate) const {
    options_.poll();
    for (const Tensor& output : problem_.operands.outputs) {
      setting_.device.set_bytes(output, kPoisonByte);
    }
    const auto run_once = [&] {
      candidate.kernel.launch();
      setting_.device.synchronise();
      if (!candidate.collect) return;
      candidate.collect();
      setting_.device
          .synchronise();  // The operator may have left another stream as the current one.
    };
    if (!candidate.collect || setting_.case_ranks.size() == 1) {
      run_once();
      return;
    }
    // A user's operator has communicators of its own, so ours can still agree on its failure.
    if (const Failure failure = agree(attempt(run_once)); failure.status != RunStatus::kPass) {
      throw Failure(failure);
    }
  }

  /// Checks the outputs, and returns whether they pass. `when` begins the note of a failure.
  bool check(BenchRow& row, const Candidate& candidate, const std::string& when) {
    const Checker* checker = &problem_.check;
    if (candidate.check) checker = &candidate.check;
    const bool ran = succeeds(row, [&] { row.check = (*checker)([&] { call(candidate); }); });
    if (detect_changed_inputs()) return record(row, {RunStatus::kFail, kChangesInputs});
    if (!ran) return false;
    Failure own;
    if (!row.check.fault.empty()) own = {RunStatus::kFail, when + row.check.fault};
    return record(row, agree(own));
  }

  /// Checks that the operator had finished when it returned, and returns whether the row still
  /// passes. Outputs that were wrong may only have been late, which the row then notes.
  bool finishes(BenchRow& row, const Candidate& candidate, bool passes) {
    if (!candidate.check_finished || inputs_changed_) return passes;
    if (!passes && !setting_.case_ranks.any(!row.check.fault.empty())) return false;
    const Failure failure = agree(attempt([&] { candidate.check_finished(passes); }));
    if (detect_changed_inputs()) return record(row, {RunStatus::kFail, kChangesInputs});
    if (passes) return record(row, failure);
    if (!failure.reason.empty()) row.note(failure.reason);
    return false;
  }

  /// Where events see only the default stream, lets the host time work that escapes them. Returns
  /// whether the row still passes.
  bool choose_timer(BenchRow& row, Candidate& candidate) const {
    if (!candidate.may_escape_events) return true;
    if (!setting_.case_ranks.any(!setting_.device.info.times_all_streams)) return true;
    bool escapes = false;
    const Failure failure = agree(attempt([&] { escapes = candidate.may_escape_events(); }));
    if (!record(row, failure)) return false;
    if (setting_.case_ranks.any(escapes)) {
      candidate.by_host = true;
      row.note(kOtherStreams);
    }
    return true;
  }

  /// Returns whether any rank's inputs have changed. A device that is lost cannot say, and counts
  /// as unchanged.
  bool detect_changed_inputs() {
    bool changed = false;
    attempt([&] { changed = input_checksums() != checksums_; });
    inputs_changed_ = setting_.case_ranks.any(changed);
    return inputs_changed_;
  }

  void save(BenchRow& row) const {
    if (options_.arrays_folder.empty()) return;
    std::string name = row.label() + " " + row.point.text();
    if (setting_.case_ranks.size() > 1) name += fmt::format(" rank={}", setting_.case_ranks.rank());
    std::ranges::replace_if(
        name, [](char c) { return c == ' ' || c == '/'; }, ',');
    const Failure failure = attempt([&] {
      save_arrays(setting_.device, problem_.operands,
                  options_.arrays_folder + "/" + name + ".safetensors");
    });
    if (!failure.reason.empty()) row.note("its arrays were not saved: " + failure.reason);
  }

  /// Binds and checks the workload at `index`. If it passes, it joins `ready_`.
  void prepare(std::size_t index) {
    BenchRow& row = rows_[index];
    Candidate candidate;
    row.work = problem_.work;
    const std::size_t before = setting_.device.used_bytes();
    if (!record(row, agree(attempt([&] { candidate = bind(case_.workloads[index]); })))) return;
    row.method = candidate.kernel.method;
    const std::size_t own = setting_.device.used_bytes() - before - candidate.checking_bytes;
    std::optional<double> more = static_cast<double>(own + bytes_of(problem_.operands.outputs));
    const bool passes = check(row, candidate, "");
    if (row.check.limit || row.check.p_value || !row.check.fault.empty()) save(row);
    if (!finishes(row, candidate, passes) || !choose_timer(row, candidate)) return;
    if (candidate.own_bytes && !succeeds(row, [&] { more = candidate.own_bytes(); })) return;
    if (more) row.peak_bytes = *more + static_cast<double>(bytes_of(problem_.operands.inputs));
    ready_.push_back({&row, std::move(candidate)});
  }

  /// Measures the other workloads on new inputs, after the one at `culprit` changed them.
  std::vector<BenchRow> run_without(std::size_t culprit) {
    ready_.clear();
    problem_ = {};
    BenchCase rest = case_;
    const auto place = static_cast<std::ptrdiff_t>(culprit);
    rest.workloads.erase(rest.workloads.begin() + place);
    std::vector<BenchRow> rows;
    if (!rest.workloads.empty()) {
      rows = measure_case(rest, setting_.device, setting_.case_ranks, options_);
    }
    rows.insert(rows.begin() + place, rows_[culprit]);
    return rows;
  }

  /// Measures each workload on its own inputs, to find the one that changed them while all were
  /// being timed.
  std::vector<BenchRow> run_each_alone() {
    ready_.clear();
    problem_ = {};
    std::vector<BenchRow> rows;
    for (const Workload& workload : case_.workloads) {
      rows.push_back(measure_case({case_.operation, case_.point, {workload}}, setting_.device,
                                  setting_.case_ranks, options_)
                         .at(0));
    }
    return rows;
  }

  /// Returns the slowest rank's reading, so that all ranks decide alike when to stop.
  [[nodiscard]] TimerReading reading(const Launch& launch, const TimerMode& mode) const {
    options_.poll();
    const auto begun = std::chrono::steady_clock::now();
    setting_.case_ranks.wait();
    TimerReading own = setting_.device.time(launch, mode);
    own.wall = std::chrono::steady_clock::now() - begun;
    if (setting_.case_ranks.size() == 1) return own;
    own.clock_hz.reset();
    own.spill = 0ns;
    return std::ranges::max(setting_.case_ranks.gather(own), {}, &TimerReading::time);
  }

  void time_ready_workloads() {
    std::vector<TimedWorkload> workloads;
    for (const ReadyWorkload& ready : ready_) {
      const auto take = [this, &ready](const TimerMode& mode) {
        std::optional<TimerReading> taken;
        succeeds(*ready.row, [&] { taken = reading(ready.candidate.kernel.launch, mode); });
        return taken;
      };
      workloads.push_back({take, setting_.case_ranks.size() == 1, ready.candidate.by_host});
    }
    const DeviceInfo& info = setting_.device.info;
    const std::vector<RawTimes> timings = time_interleaved(
        workloads, timing_, info.clock_hz, [] { std::this_thread::sleep_for(kThrottlePause); });
    CHECK(timings.size() == ready_.size());
    detect_changed_inputs();
    for (std::size_t i = 0; i < timings.size(); ++i) {
      BenchRow& row = *ready_[i].row;
      const Candidate& candidate = ready_[i].candidate;
      if (inputs_changed_) record(row, {RunStatus::kFail, kChangesInputs});
      if (row.status != RunStatus::kPass) continue;
      // A user's operator may keep state from call to call, so it is checked again. Its outputs are
      // its own, so the first check did not poison them.
      if (candidate.collect && !check(row, candidate, "after it was timed, ")) continue;
      row.times = summarise_timing(timings[i], timing_, info.is_cpu());
      if (timings[i].throttled) row.note("the clock stayed under 75% of its usual rate");
    }
  }

  const BenchCase& case_;
  const MeasureOptions& options_;
  TimingOptions timing_;
  std::vector<BenchRow> rows_;
  Setting setting_;
  Problem problem_;
  std::vector<std::uint64_t> checksums_;
  std::vector<ReadyWorkload> ready_;
  bool inputs_changed_ = false;
};

}  // namespace

std::vector<BenchRow> measure_case(const BenchCase& bench_case, Device& device,
                                   const CaseRanks& case_ranks, const MeasureOptions& options) {
  return CaseMeasurer(bench_case, device, case_ranks, options).run();
}

}  // namespace laptime::bench
