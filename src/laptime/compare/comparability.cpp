#include "laptime/compare/comparability.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/dashboard.h"
#include "laptime/compare/groups.h"
#include "laptime/compare/step_differences.h"
#include "laptime/compare/work.h"
#include "laptime/ingest/step_runs.h"

namespace laptime {
namespace {

// These bound the work, which is quadratic, in a table of thousands of rows.
constexpr std::size_t kMaxDistinctValues = 100;
constexpr std::size_t kMaxRowsForMultiples = 200;
// How much of a list, and of one value, a message shows.
constexpr std::size_t kMaxNamesShown = 3;
constexpr std::size_t kMaxValuesShown = 4;
constexpr std::size_t kMaxValueWidth = 60;
// A multiple that is exact to this is arithmetic, and no measurement.
constexpr double kExactMultiple = 1e-9;

using Entries = std::vector<const RankedRun*>;

struct DifferingFact {
  Fact first;
  std::vector<std::string> values;
};

/// Returns the facts in which some of the runs differ, by name.
std::map<std::string, DifferingFact> differing_facts(const Entries& entries) {
  std::map<std::string, Entries> one_for_each_value;
  for (const RankedRun* entry : entries) {
    for (const auto& named : entry->run.facts) {
      Entries& known = one_for_each_value[named.first];
      const auto differs = [&](const RankedRun* other) {
        return differ_in(named.first, entry->run, other->run);
      };
      if (known.size() < kMaxDistinctValues && std::ranges::all_of(known, differs)) {
        known.push_back(entry);
      }
    }
  }
  std::map<std::string, DifferingFact> differing;
  for (const auto& [name, holders] : one_for_each_value) {
    if (holders.size() < 2) continue;
    DifferingFact& fact = differing[name];
    fact.first = holders[0]->run.facts.at(name);
    for (const RankedRun* entry : holders) {
      fact.values.push_back(shorten(printable(entry->run.text(name)), kMaxValueWidth));
    }
  }
  return differing;
}

/// Whether there are several sources, and each went through the same values of a fact.
bool is_swept_alike(const Entries& members, const std::string& name) {
  std::map<std::string, std::set<std::string>> by_source;
  for (const RankedRun* entry : members) by_source[entry->run.source].insert(entry->run.text(name));
  return by_source.size() > 1 && std::ranges::all_of(by_source, [&](const auto& source) {
           return source.second == by_source.begin()->second;
         });
}

/// Returns the roles of which a run of this kind should state a fact.
std::vector<FactRole> expected_roles(const Run& run) {
  using enum FactRole;
  if (run.is_trace_or_log() && run.job) return {};  // a trace shows its work, and names no model
  if (run.item == "call") return {kWorkload, kShape, kPrecision, kDevice, kDevices};
  if (run.serves) {
    return {kModel, kDataset, kShape, kPrecision, kDevice, kDevices, kEngine, kLayout, kSetting};
  }
  if (run.knows_settings) return {kModel, kDataset, kShape, kPrecision};
  return {kModel, kDataset, kShape, kPrecision, kDevice, kDevices};
}

/// Returns how many times `other`'s throughput a row of a table has, if that is exactly the ratio
/// of their devices, at the same latency.
std::optional<double> exact_multiple(const RankedRun& entry, const RankedRun& other) {
  const Run& run = entry.run;
  const Metric rate = run.value(Metric::kTokens) ? Metric::kTokens : Metric::kItems;
  const std::optional<double> own_rate = run.value(rate);
  const std::optional<double> other_rate = other.run.value(rate);
  if (run.format != "table" || entry.extrapolated() || !own_rate || !other_rate || !entry.devices ||
      !other.devices || *entry.devices <= *other.devices) {
    return std::nullopt;
  }
  for (const auto& [metric, figure] : run.figures) {
    if (is_time(metric) && other.run.value(metric) != figure.value) return std::nullopt;
  }
  const double times = *entry.devices / *other.devices;
  if (std::abs(*own_rate / *other_rate - times) > kExactMultiple) return std::nullopt;
  return times;
}

class ComparabilityCheck {
 public:
  explicit ComparabilityCheck(Ranking& ranking) : ranking_(ranking) {
    for (const RankedRun& entry : ranking.entries) {
      if (entry.run.passed()) passed_.push_back(&entry);
    }
  }

  void run() {
    add_different_work();
    add_pair_differences();
    if (ranking_.entries.size() == 2 && ranking_.groups.size() == 2) add_different_setups(passed_);
    for (const RunGroup& group : ranking_.groups) {
      const Entries members = members_with_figures(group);
      add_different_setups(members);
      add_different_figures(members);
      add_exact_multiples(members);
      find_unknown_facts(members);
    }
    add_unknown_facts();
    add_doubts();
    add_sampling();
  }

 private:
  void add(RunDifference note) {
    if (said_.insert(note.message).second) ranking_.comparability.push_back(std::move(note));
  }

  void add(std::string run, std::string field, Severity severity, std::string message) {
    add({{std::move(field), severity, std::move(message)}, std::move(run)});
  }

  /// Returns their names, or `all` if they are all the runs.
  [[nodiscard]] std::string names_of(const Entries& entries, const char* all = "every run") const {
    std::vector<std::string> names;
    for (const RankedRun* entry : entries) {
      if (std::ranges::count(names, entry->run.name) == 0) names.push_back(entry->run.name);
    }
    if (entries.size() == passed_.size() && names.size() > 1) return all;
    return list_in_words(names, kMaxNamesShown);
  }

  /// Notes it if some have other figures than the one that is compared.
  Entries members_with_figures(const RunGroup& group) {
    Entries members;
    for (const std::size_t i : group.members) {
      const RankedRun& entry = ranking_.entries[i];
      const bool is_stepless = entry.run.steps && !has_whole_steps(entry.run);
      if (is_stepless || (group.metric && entry.run.value(*group.metric))) {
        members.push_back(&entry);
      } else if (!entry.run.figures.empty()) {
        add("", "metric", Severity::kBlocking,
            "not every run has the figure that is compared, so some have no ratio; see --metric");
      }
    }
    return members;
  }

  /// Says what keeps the groups apart.
  void add_different_work() {
    if (ranking_.groups.size() < 2) return;
    Entries all;
    for (const RankedRun& entry : ranking_.entries) all.push_back(&entry);
    std::map<FactRole, std::vector<std::string>> clauses_by_role;
    for (const auto& [name, fact] : differing_facts(all)) {
      const FactRole role = fact.first.role;
      if (!is_work(role) || ranking_.options.allows(name, role)) continue;
      const std::string values = list_in_words(fact.values, kMaxValuesShown);
      clauses_by_role[role].push_back(name == name_of(role) ? values
                                                            : fmt::format("{} {}", name, values));
    }
    for (const auto& [role, clauses] : clauses_by_role) {
      RunDifference note{{std::string(name_of(role)), Severity::kBlocking,
                          fmt::format("the {} differs ({})", name_of(role), join(clauses, "; "))}};
      note.advice =
          fmt::format("so runs are compared only within each; if that is the point, use --allow {}",
                      name_of(role));
      add(std::move(note));
    }
  }

  void add_pair_differences() {
    for (const RankedRun& entry : ranking_.entries) {
      const Run& other = ranking_.entries[entry.against].run;
      if (!entry.comparison) continue;
      std::vector<Difference> differences;
      if (ranking_.answer_for(entry) != nullptr) differences = entry.comparison->doubts;
      if (entry.run.steps && other.steps) {
        std::ranges::move(step_differences(other, entry.run), std::back_inserter(differences));
      }
      for (Difference& difference : differences) add({std::move(difference), entry.run.name});
    }
  }

  void add_different_setups(const Entries& members) {
    const bool is_one_sweep = std::ranges::all_of(
        members, [&](const RankedRun* entry) { return entry->run.sweep == members[0]->run.sweep; });
    for (const auto& [name, differing] : differing_facts(members)) {
      const Fact& fact = differing.first;
      if (fact.role == FactRole::kCapture) continue;  // which is told pair by pair
      const std::string values = list_in_words(differing.values, kMaxValuesShown);
      RunDifference note{{name, Severity::kWarning, fmt::format("{} differs: {}", name, values)}};
      if (is_work(fact.role)) {
        if (!ranking_.options.allows(name, fact.role)) continue;  // which keeps the groups apart
        note.message += ", as --allow lets it";
      } else if (fact.follows && is_one_sweep) {
        continue;
      } else if (fact.role != FactRole::kLoad || fact.in_name || is_swept_alike(members, name)) {
        note.severity = Severity::kInfo;
        note.kind = RunDifference::Kind::kValues;
        note.detail = values;
      }
      add(std::move(note));
    }
  }

  /// For traces and logs, step_differences says the like.
  void add_different_figures(const Entries& members) {
    for (const RankedRun* entry : members) {
      const Run& first = members[0]->run;
      const bool have_steps = first.steps && entry->run.steps;
      if (!have_steps && entry->run.format != first.format) {
        add("", "format", Severity::kWarning,
            fmt::format("{} and {} results may not define their figures alike", first.format,
                        entry->run.format));
      }
      if (entry->work != 1 && !measured_work_ratio(first, entry->run)) {
        add("", "work", Severity::kWarning,
            "the work of a " + entry->run.item + " differs, so compare efficiency and not time");
      }
    }
  }

  void add_exact_multiples(const Entries& members) {
    if (members.size() >= kMaxRowsForMultiples) return;
    for (const RankedRun* entry : members) {
      for (const RankedRun* other : members) {
        const std::optional<double> times = exact_multiple(*entry, *other);
        if (!times) continue;
        add(entry->run.name, "extrapolated", Severity::kWarning,
            fmt::format("{} has exactly {} times the throughput of {}, so it may be extrapolated "
                        "and not measured",
                        entry->run.name, *times, other->run.name));
      }
    }
  }

  void find_unknown_facts(const Entries& members) {
    std::map<std::string, FactRole> stated_work;
    for (const RankedRun* entry : members) {
      for (const auto& [name, fact] : entry->run.facts) {
        if (is_work(fact.role) && name != "timed") stated_work.emplace(name, fact.role);
      }
    }
    for (const RankedRun* entry : members) find_unknown_facts(*entry, stated_work);
  }

  /// A run should state what is expected of its kind, and whatever work the others state.
  void find_unknown_facts(const RankedRun& entry,
                          const std::map<std::string, FactRole>& stated_work) {
    const Run& run = entry.run;
    std::set<FactRole> known;
    for (const auto& [name, fact] : run.facts) {
      if (name != "timed") known.insert(fact.role);
    }
    if (run.knows_settings) {
      known.insert({FactRole::kSetting, FactRole::kLayout, FactRole::kEngine});
    }
    std::set<FactRole> unknown_roles;
    for (const FactRole role : expected_roles(run)) {
      if (known.contains(role)) continue;
      unknown_roles.insert(role);
      unknown_[{role, std::string(name_of(role))}].push_back(&entry);
    }
    for (const auto& [name, role] : stated_work) {
      if (!run.facts.contains(name) && !unknown_roles.contains(role)) {
        unknown_[{role, name}].push_back(&entry);
      }
    }
  }

  /// Whether they are all the runs, and come from one command or one sweep. What that does not
  /// vary, it most likely leaves alone.
  [[nodiscard]] bool are_of_one_command(const Entries& entries) const {
    const Run& first = entries[0]->run;
    return entries.size() == passed_.size() &&
           std::ranges::all_of(entries, [&](const RankedRun* entry) {
             if (!entry->run.sweep.empty()) return entry->run.sweep == first.sweep;
             return !first.text("command").empty() &&
                    entry->run.text("command") == first.text("command");
           });
  }

  /// Users traced, logged or ran these themselves. Results may come from anywhere.
  static bool are_own_measurements(const Entries& entries) {
    return std::ranges::all_of(entries,
                               [](const RankedRun* entry) { return entry->run.steps != nullptr; });
  }

  void add_unknown_facts() {
    for (const auto& [fact, entries] : unknown_) {
      const std::string& name = fact.second;
      const bool is_minor = are_of_one_command(entries) || are_own_measurements(entries);
      add({{name, is_minor ? Severity::kInfo : Severity::kWarning,
            fmt::format("{} {} unknown for {}", name, name.ends_with('s') ? "are" : "is",
                        names_of(entries))},
           names_of(entries, ""),
           RunDifference::Kind::kUnknown,
           names_of(entries)});
    }
  }

  /// Runs that have the same doubt share one note.
  void add_doubts() {
    std::map<std::string, Entries> by_message;
    for (const RankedRun& entry : ranking_.entries) {
      for (const Difference& doubt : entry.run.doubts) by_message[doubt.message].push_back(&entry);
    }
    for (const RankedRun& entry : ranking_.entries) {
      const Run& run = entry.run;
      for (const Difference& doubt : run.doubts) {
        const Entries& holders = by_message[doubt.message];
        std::string subject = names_of(holders);
        if (holders.size() > 1 && contains(subject, " and ")) subject.insert(0, "each of ");
        add(holders.size() == 1 ? run.name : "", doubt.field, doubt.severity,
            fmt::format("{} {}", subject, doubt.message));
      }
      if (!run.passed()) {
        std::string message = fmt::format("{} did not pass: {}", run.name, name_of(run.status));
        if (!run.reason.empty()) message += " (" + run.reason + ")";
        add(run.name, "status", Severity::kWarning, std::move(message));
      }
      if (run.replicas != 1) {
        add(run.name, "extrapolated", Severity::kWarning,
            fmt::format("{} is extrapolated: its throughput and devices are {} times what was "
                        "measured, and its latency is as measured",
                        run.name, run.replicas));
      }
    }
  }

  /// A trace or a log shows its own noise and warm-up, so nothing is said of those.
  void add_sampling() {
    Entries single;
    Entries cold;
    Entries unknown;
    for (const RankedRun* entry : passed_) {
      const Run& run = entry->run;
      if (run.is_trace_or_log()) continue;
      if (run.runs == 1) single.push_back(entry);
      if (run.warmed_up == false) cold.push_back(entry);
      if (!run.warmed_up) unknown.push_back(entry);
    }
    const Severity severity = are_own_measurements(passed_) ? Severity::kInfo : Severity::kWarning;
    if (!single.empty()) {
      add(names_of(single, ""), "samples", severity,
          "there is a single sample of " + names_of(single) +
              ", so the noise between runs is unknown");
    }
    if (!cold.empty()) {
      add(names_of(cold, ""), "warmup", severity, "warm-up is missing from " + names_of(cold));
    }
    if (!unknown.empty()) {
      add(names_of(unknown, ""), "warmup", Severity::kInfo,
          "warm-up is unknown for " + names_of(unknown));
    }
  }

  Ranking& ranking_;
  Entries passed_;
  std::set<std::string> said_;
  std::map<std::pair<FactRole, std::string>, Entries> unknown_;
};

}  // namespace

void add_comparability(Ranking& ranking) {
  const bool are_bench_rows = std::ranges::all_of(
      ranking.entries, [](const RankedRun& entry) { return entry.run.bench != nullptr; });
  if (are_bench_rows) {
    std::vector<Run> rows;
    for (const RankedRun& entry : ranking.entries) rows.push_back(entry.run);
    ranking.comparability = bench::machine_differences(rows, ranking.baseline);
  } else {
    ComparabilityCheck(ranking).run();
  }
  std::ranges::stable_sort(ranking.comparability, std::greater(), &Difference::severity);
}

}  // namespace laptime
