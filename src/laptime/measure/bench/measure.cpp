#include "laptime/measure/bench/measure.h"

#include <fmt/format.h>

#include <thread>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/outcome.h"

namespace laptime::bench {
namespace {

constexpr const char* kSpoils = "it changes its inputs, so that no two calls do the same work";
constexpr const char* kOtherStreams =
    "it may leave work on another stream, which events miss with this driver, so the host timed it";

std::size_t bytes_of(const std::vector<Tensor>& tensors) {
  std::size_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.bytes();
  return bytes;
}

class CaseRun {
 public:
  CaseRun(const Case& bench_case, Device& device, const Team& team, const MeasureOptions& options)
      : case_(bench_case),
        options_(options),
        timing_(options.timing),
        rows_(bench_case.rows()),
        setting_{device, team, bench_case.point, static_cast<std::uint64_t>(options.seed)} {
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
    for (std::size_t i = 0; i < rows_.size() && !spoilt_; ++i) enter(i);
    if (spoilt_) return run_without_spoiler();
    time_entrants();
    if (spoilt_ && rows_.size() > 1) return run_each_alone();
    // What did not fit beside the others may fit alone.
    const bool had_company = !entrants_.empty();
    for (std::size_t i = 0; i < rows_.size() && had_company; ++i) {
      if (rows_[i].status != RunStatus::kOom) continue;
      entrants_.clear();
      rows_[i] = case_.rows()[i];
      enter(i);
      time_entrants();
    }
    return rows_;
  }

 private:
  struct Entrant {
    BenchRow* row;
    Candidate candidate;
  };

  /// Any rank's failure is every rank's.
  [[nodiscard]] Failure agree(const Failure& own) const {
    const std::string reason = setting_.team.first_text(own.reason);
    for (const RunStatus status : setting_.team.gather(own.status)) {
      if (status != RunStatus::kPass) return {status, reason};
    }
    return {};
  }

  /// For an action in which the ranks talk, and so cannot agree afterwards if it fails.
  bool succeeds(BenchRow& row, const std::function<void()>& action) const {
    try {
      if (setting_.team.size() == 1) return record(row, attempt(action));
      action();
      return true;
    } catch (const Failure& agreed) {
      return record(row, agreed);
    }
  }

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
    for (const Tensor& output : problem_.operands.outputs) setting_.device.set_bytes(output, 0xff);
    const auto run_once = [&] {
      candidate.kernel.launch();
      setting_.device.synchronise();
      if (!candidate.collect) return;
      candidate.collect();
      setting_.device.synchronise();  // it may have left another stream as the current one
    };
    if (!candidate.collect || setting_.team.size() == 1) return run_once();
    // A user's operator talks through groups of its own, so ours can still agree.
    if (const Failure failure = agree(attempt(run_once)); failure.status != RunStatus::kPass) {
      throw Failure(failure);
    }
  }

  /// Whether it passes.
  bool check(BenchRow& row, const Candidate& candidate, const std::string& when) {
    const bool ran = succeeds(row, [&] {
      row.check = (candidate.check ? candidate.check : problem_.check)([&] { call(candidate); });
    });
    if (notice_spoiling()) return record(row, {RunStatus::kFail, kSpoils});
    const std::string& fault = row.check.fault;
    return ran &&
           record(row, agree(fault.empty() ? Failure() : Failure{RunStatus::kFail, when + fault}));
  }

  /// Whether it still passes. Outputs that were wrong may have been only late, which is then said.
  bool finishes(BenchRow& row, const Candidate& candidate, bool passes) {
    if (!candidate.check_finished || spoilt_) return passes;
    if (!passes && setting_.team.sum(row.check.fault.empty() ? 0 : 1) == 0) return false;
    const Failure failure = agree(attempt([&] { candidate.check_finished(passes); }));
    if (notice_spoiling()) return record(row, {RunStatus::kFail, kSpoils});
    if (passes) return record(row, failure);
    if (!failure.reason.empty()) row.note(failure.reason);
    return false;
  }

  /// Where events see only the default stream, the host must time what escapes them.
  bool choose_timer(BenchRow& row, Candidate& candidate) const {
    if (!candidate.may_escape_events) return true;
    if (setting_.team.sum(setting_.device.info.times_all_streams ? 0 : 1) == 0) return true;
    bool escapes = false;
    const Failure failure = agree(attempt([&] { escapes = candidate.may_escape_events(); }));
    if (!record(row, failure)) return false;
    if (setting_.team.sum(escapes ? 1 : 0) > 0) {
      candidate.by_host = true;
      row.note(kOtherStreams);
    }
    return true;
  }

  /// A device that is lost cannot say, and counts as unchanged.
  bool notice_spoiling() {
    bool changed = false;
    attempt([&] { changed = input_checksums() != checksums_; });
    spoilt_ = setting_.team.sum(changed ? 1 : 0) > 0;
    return spoilt_;
  }

  void save(BenchRow& row) const {
    if (options_.arrays_folder.empty()) return;
    std::string name = row.label() + " " + row.point.text();
    if (setting_.team.size() > 1) name += fmt::format(" rank={}", setting_.team.rank());
    std::ranges::replace_if(
        name, [](char c) { return c == ' ' || c == '/'; }, ',');
    const Failure failure = attempt([&] {
      save_arrays(setting_.device, problem_.operands,
                  options_.arrays_folder + "/" + name + ".safetensors");
    });
    if (!failure.reason.empty()) row.note("its arrays were not saved: " + failure.reason);
  }

  void enter(std::size_t index) {
    BenchRow& row = rows_[index];
    Candidate candidate;
    row.work = problem_.work;
    const std::size_t before = setting_.device.used_bytes();
    if (!record(row, agree(attempt([&] { candidate = bind(case_.workloads[index]); })))) return;
    row.method = candidate.kernel.method;
    const std::size_t own = setting_.device.used_bytes() - before - candidate.checking_bytes;
    std::optional<double> more = static_cast<double>(own + bytes_of(problem_.operands.outputs));
    spoiler_ = index;
    const bool passes = check(row, candidate, "");
    if (row.check.limit || row.check.p_value || !row.check.fault.empty()) save(row);
    if (!finishes(row, candidate, passes) || !choose_timer(row, candidate)) return;
    if (candidate.own_bytes && !succeeds(row, [&] { more = candidate.own_bytes(); })) return;
    if (more) row.peak_bytes = *more + static_cast<double>(bytes_of(problem_.operands.inputs));
    entrants_.push_back({&row, std::move(candidate)});
  }

  /// The others get new inputs.
  std::vector<BenchRow> run_without_spoiler() {
    entrants_.clear();
    problem_ = {};
    Case rest = case_;
    const auto place = static_cast<std::ptrdiff_t>(spoiler_);
    rest.workloads.erase(rest.workloads.begin() + place);
    std::vector<BenchRow> rows = rest.workloads.empty()
                                     ? rest.rows()
                                     : measure_case(rest, setting_.device, setting_.team, options_);
    rows.insert(rows.begin() + place, rows_[spoiler_]);
    return rows;
  }

  /// One of them changed the inputs while all were being timed.
  std::vector<BenchRow> run_each_alone() {
    entrants_.clear();
    problem_ = {};
    std::vector<BenchRow> rows;
    for (const Workload& workload : case_.workloads) {
      rows.push_back(measure_case({case_.operation, case_.point, {workload}}, setting_.device,
                                  setting_.team, options_)
                         .at(0));
    }
    return rows;
  }

  /// Of the slowest rank, so that all ranks decide alike when to stop.
  [[nodiscard]] Sample sample(const Launch& launch, const Trial& trial) const {
    options_.poll();
    const auto begun = std::chrono::steady_clock::now();
    setting_.team.wait();
    Sample own = setting_.device.time(launch, trial);
    own.wall = std::chrono::steady_clock::now() - begun;
    if (setting_.team.size() == 1) return own;
    own.clock_hz.reset();
    own.spill = 0ns;
    return std::ranges::max(setting_.team.gather(own), {}, &Sample::time);
  }

  void time_entrants() {
    std::vector<Contender> contenders;
    for (const Entrant& entrant : entrants_) {
      const auto take = [this, &entrant](const Trial& trial) {
        std::optional<Sample> taken;
        succeeds(*entrant.row, [&] { taken = sample(entrant.candidate.kernel.launch, trial); });
        return taken;
      };
      contenders.push_back({take, setting_.team.size() == 1, entrant.candidate.by_host});
    }
    const DeviceInfo& info = setting_.device.info;
    const std::vector<Timing> timings = time_interleaved(contenders, timing_, info.clock_hz,
                                                         [] { std::this_thread::sleep_for(50ms); });
    notice_spoiling();
    for (std::size_t i = 0; i < timings.size(); ++i) {
      BenchRow& row = *entrants_[i].row;
      const Candidate& candidate = entrants_[i].candidate;
      if (spoilt_) record(row, {RunStatus::kFail, kSpoils});
      if (row.status != RunStatus::kPass) continue;
      // Its outputs are its own, so they were not spoilt, and it may keep something from call to
      // call.
      if (candidate.collect && !check(row, candidate, "after it was timed, ")) continue;
      row.times = summarise_timing(timings[i], timing_, info.is_cpu());
      if (timings[i].throttled) row.note("the clock stayed under 75% of its usual rate");
    }
  }

  const Case& case_;
  const MeasureOptions& options_;
  TimingOptions timing_;
  std::vector<BenchRow> rows_;
  Setting setting_;
  Problem problem_;
  std::vector<std::uint64_t> checksums_;
  std::vector<Entrant> entrants_;
  bool spoilt_ = false;  // the inputs were changed
  std::size_t spoiler_ = 0;
};

}  // namespace

std::vector<BenchRow> measure_case(const Case& bench_case, Device& device, const Team& team,
                                   const MeasureOptions& options) {
  return CaseRun(bench_case, device, team, options).run();
}

}  // namespace laptime::bench
