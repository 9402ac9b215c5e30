#include "laptime/compare/dashboard.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/names.h"

namespace laptime::bench {
namespace {

// Fewer samples give no idea of the noise.
constexpr int kMinSamples = 3;

/// Keeps one copy of each run. The JSON of a run says more than its CSV.
void drop_copies(std::vector<Machine>& machines) {
  std::vector<Machine> distinct;
  for (Machine& machine : machines) {
    const auto same = std::ranges::find_if(
        distinct, [&](const Machine& other) { return other.run->id == machine.run->id; });
    if (same == distinct.end()) {
      distinct.push_back(std::move(machine));
    } else if (same->run->command.empty() || machine.name.ends_with("/results.json")) {
      *same = std::move(machine);
    }
  }
  machines = std::move(distinct);
}

std::vector<std::string> short_paths(const std::vector<Machine>& machines) {
  std::vector<std::string> paths;
  for (const Machine& machine : machines) {
    const std::filesystem::path path = machine.name;
    const bool is_named_by_folder = path.filename() == "results.json" && path.has_parent_path();
    paths.push_back(is_named_by_folder ? path.parent_path() : path);
  }
  return paths;
}

void add_differences(const Machine& machine, const Machine& baseline,
                     std::vector<RunDifference>& notes) {
  const auto note = [&](const char* field, Severity severity, const std::string& message) {
    notes.push_back({{field, severity, machine.name + " " + message}, machine.name});
  };
  const BenchRun& run = *machine.run;
  const auto count = [&](auto&& holds) { return std::ranges::count_if(run.rows, holds); };
  if (const auto few = count([](const BenchRow& row) {
        return row.times && (row.times->count < kMinSamples || row.times->warmup == 0);
      })) {
    note("samples", Severity::kWarning,
         fmt::format("has {} with no warm-up or under {} samples", count_of(few, "row"),
                     kMinSamples));
  }
  if (const auto shared =
          count([](const BenchRow& row) { return row.times && row.shares_device; })) {
    note("shared_device", Severity::kBlocking,
         fmt::format(
             "has {} whose ranks shared a device; they show exactness, not speed, and get no ratio",
             count_of(shared, "row")));
  }
  if (&machine == &baseline) return;
  if (count([&](const BenchRow& row) { return baseline.counterpart(row) != nullptr; }) == 0) {
    note("shape", Severity::kBlocking, "has no workload at a shape that " + baseline.name + " has");
  }
  const auto timed_otherwise = count([&](const BenchRow& row) {
    const BenchRow* other = baseline.counterpart(row);
    return other != nullptr && row.times && other->times && row.times->timer != other->times->timer;
  });
  if (timed_otherwise > 0 &&
      (run.target.backend == "cpu") == (baseline.run->target.backend == "cpu")) {
    note("timer", Severity::kWarning,
         fmt::format("timed {} by another method than {}", count_of(timed_otherwise, "row"),
                     baseline.name));
  }
  if (run.version != baseline.run->version) {
    note("version", Severity::kWarning,
         fmt::format("ran the kernels of laptime {}, and {} those of {}", run.version,
                     baseline.name, baseline.run->version));
  }
  if (run.target.threads && baseline.run->target.threads &&
      run.target.threads != baseline.run->target.threads) {
    note("threads", Severity::kInfo,
         fmt::format("used {}, and {} used {}", count_of(*run.target.threads, "thread"),
                     baseline.name, *baseline.run->target.threads));
  }
}

std::vector<RunDifference> differences_among(const std::vector<Machine>& machines,
                                             std::size_t baseline) {
  std::vector<RunDifference> notes;
  for (const Machine& machine : machines) add_differences(machine, machines[baseline], notes);
  std::ranges::stable_sort(notes, std::greater(), &RunDifference::severity);
  return notes;
}

}  // namespace

Machine::Machine(std::string own_name, std::shared_ptr<const BenchRun> own_run)
    : name(std::move(own_name)), run(std::move(own_run)) {
  for (const BenchRow& row : run->rows) {
    rows_.try_emplace({row.workload, row.path, row.point.text()}, &row);
  }
}

const BenchRow* Machine::counterpart(const BenchRow& row) const {
  const auto found = rows_.find({row.workload, row.path, row.point.text()});
  return found == rows_.end() ? nullptr : found->second;
}

const Comparison* Dashboard::comparison_of(const BenchRow& row) const {
  const auto found = comparisons.find(&row);
  return found == comparisons.end() ? nullptr : &found->second;
}

std::optional<double> Dashboard::ratio(const BenchRow& row) const {
  const Comparison* comparison = comparison_of(row);
  if (comparison == nullptr) return std::nullopt;
  return comparison->ratio;
}

Dashboard make_dashboard(const std::vector<Run>& rows, const CompareOptions& options) {
  std::vector<Machine> machines;
  std::map<const BenchRow*, const Run*> run_of_row;
  for (const Run& row : rows) {
    CHECK(row.bench != nullptr);
    run_of_row[row.bench_row] = &row;
    if (machines.empty() || machines.back().run != row.bench) {
      machines.emplace_back(row.source, row.bench);
    }
  }
  drop_copies(machines);
  const RunNames names = name_runs(short_paths(machines), options.baseline);
  for (std::size_t i = 0; i < machines.size(); ++i) machines[i].name = names.names[i];
  Dashboard dashboard{machines, names.baseline, differences_among(machines, names.baseline)};
  for (const Machine& machine : machines) {
    for (const BenchRow& row : machine.run->rows) {
      const BenchRow* other = machines[names.baseline].counterpart(row);
      if (!run_of_row.contains(other) || !run_of_row.contains(&row)) continue;
      std::optional<Comparison> comparison =
          compare_runs(*run_of_row.at(other), *run_of_row.at(&row), Metric::kTime, options);
      if (comparison) dashboard.comparisons.emplace(&row, std::move(*comparison));
    }
  }
  return dashboard;
}

std::vector<RunDifference> machine_differences(const std::vector<Run>& rows, std::size_t baseline) {
  std::vector<Machine> machines;
  machines.reserve(rows.size());
  for (const Run& row : rows) machines.emplace_back(row.name, row.bench);
  return differences_among(machines, baseline);
}

std::optional<double> Overhead::ratio() const {
  const std::optional<double> own = deterministic->latency();
  const std::optional<double> base = ordinary->latency();
  if (deterministic->shares_device || ordinary->shares_device || !own || !base || *base <= 0) {
    return std::nullopt;
  }
  return *own / *base;
}

std::vector<Overhead> overheads_of(const BenchRun& run) {
  std::vector<Overhead> overheads;
  for (const BenchRow& row : run.rows) {
    if (row.path != "deterministic") continue;
    const auto ordinary = std::ranges::find_if(run.rows, [&](const BenchRow& other) {
      return other.workload == row.workload && other.path == "ordinary" &&
             other.point.text() == row.point.text();
    });
    if (ordinary != run.rows.end()) overheads.push_back({&*ordinary, &row});
  }
  return overheads;
}

}  // namespace laptime::bench
