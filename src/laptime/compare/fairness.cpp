// What a reader must know before believing a ratio.
#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/ranking.h"

namespace laptime {
namespace {

using Entries = std::vector<const Contender*>;

void add_once(std::vector<std::string>& texts, const std::string& text) {
  if (std::ranges::count(texts, text) == 0) texts.push_back(text);
}

class FairnessNotes {
 public:
  FairnessNotes(Ranking& ranking, const RankingOptions& options)
      : ranking_(ranking), options_(options) {
    for (const Contender& entry : ranking.entries) {
      if (entry.result.passed()) passed_.push_back(&entry);
    }
  }

  void add_all() {
    add_withheld();
    for (const RunGroup& group : ranking_.groups) {
      const Entries members = ranking_.measured(group);
      const auto passed = std::ranges::count_if(group.members, [&](std::size_t i) {
        return !ranking_.entries[i].result.figures.empty();
      });
      if (std::ssize(members) < passed) {
        add("", "metric", Severity::kBlocking,
            "not every run has the figure that is compared, so some have no ratio; see --metric");
      }
      add_differences(members);
      add_doubled(members);
      find_unknown(members);
    }
    add_unknown();
    add_doubts();
    add_sampling();
    std::ranges::stable_sort(ranking_.comparability, std::greater(), &Difference::severity);
  }

 private:
  void add(std::string run, std::string field, Severity severity, std::string message) {
    if (!said_.insert(message).second) return;
    ranking_.comparability.push_back(
        {{std::move(field), severity, std::move(message)}, std::move(run)});
  }

  [[nodiscard]] std::string names_of(const Entries& entries, const char* all = "every run") const {
    std::vector<std::string> names;
    for (const Contender* entry : entries) add_once(names, entry->result.name);
    return entries.size() == passed_.size() && names.size() > 1 ? all : list_in_words(names, 3);
  }

  /// The values of each field in which some of them differ.
  static std::map<std::string, std::vector<std::string>> differing(const Entries& entries) {
    std::map<std::string, Entries> distinct;
    for (const Contender* entry : entries) {
      for (const auto& field : entry->result.facts) {
        Entries& known = distinct[field.first];
        const auto is_new = [&](const Contender* other) {
          return differ_in(field.first, entry->result, other->result);
        };
        if (known.size() < 100 && std::ranges::all_of(known, is_new)) known.push_back(entry);
      }
    }
    std::map<std::string, std::vector<std::string>> values;
    for (const auto& [name, holders] : distinct) {
      for (const Contender* entry : holders.size() > 1 ? holders : Entries{}) {
        values[name].push_back(shorten(printable(entry->result.text(name)), 60));
      }
    }
    return values;
  }

  static const Fact& field_in(const Entries& entries, const std::string& name) {
    return (*std::ranges::find_if(
                entries,
                [&](const Contender* entry) { return entry->result.facts.contains(name); }))
        ->result.facts.at(name);
  }

  void add_withheld() {
    if (ranking_.groups.size() < 2) return;
    Entries all;
    for (const Contender& entry : ranking_.entries) all.push_back(&entry);
    std::map<FactRole, std::vector<std::string>> by_role;
    for (const auto& [name, values] : differing(all)) {
      const FactRole role = field_in(all, name).role;
      if (!is_work(role) || options_.allows(name, role)) continue;
      by_role[role].push_back((name == name_of(role) ? "" : name + " ") + list_in_words(values, 4));
    }
    for (const auto& [role, clauses] : by_role) {
      add("", std::string(name_of(role)), Severity::kBlocking,
          fmt::format("the {0} differs ({1}), so runs are compared only within each; if that is "
                      "the point, use --allow {0}",
                      name_of(role), join(clauses, "; ")));
    }
  }

  /// Whether there are several sources, and each went through the same values of a field.
  static bool is_swept_alike(const Entries& members, const std::string& name) {
    std::map<std::string, std::set<std::string>> by_source;
    for (const Contender* entry : members) {
      by_source[entry->result.source].insert(entry->result.text(name));
    }
    return by_source.size() > 1 && std::ranges::all_of(by_source, [&](const auto& source) {
             return source.second == by_source.begin()->second;
           });
  }

  void add_differences(const Entries& members) {
    const bool one_sweep = std::ranges::all_of(members, [&](const Contender* entry) {
      return entry->result.sweep == members[0]->result.sweep;
    });
    for (const auto& [name, values] : differing(members)) {
      const Fact& field = field_in(members, name);
      if (field.follows && one_sweep && !is_work(field.role)) continue;
      const std::string message = name + " differs: " + list_in_words(values, 4);
      const bool distorts =
          is_work(field.role) ||
          (field.role == FactRole::kLoad && !field.in_name && !is_swept_alike(members, name));
      add("", name, distorts ? Severity::kWarning : Severity::kInfo,
          message + (is_work(field.role) ? ", as --allow lets it" : ""));
    }
    for (const Contender* entry : members) {
      const Run& first = members[0]->result;
      if (entry->result.format != first.format) {
        add("", "format", Severity::kWarning,
            fmt::format("{} and {} results may not define their figures alike", first.format,
                        entry->result.format));
      }
      add_trace_against_log(first, entry->result);
      if (entry->work != 1) {
        add("", "work", Severity::kWarning,
            "the work of a " + entry->result.item + " differs, so compare efficiency and not time");
      }
    }
  }

  void add_trace_against_log(const Run& a, const Run& b) {
    if (!a.traced_step || !b.traced_step || !a.value(Metric::kTime) || !b.value(Metric::kTime)) {
      return;
    }
    const double logged = *b.value(Metric::kTime) / *a.value(Metric::kTime);
    if (const auto found =
            trace_against_log(*b.traced_step / *a.traced_step, logged, {a.name, b.name})) {
      add(b.name, found->field, found->severity, found->message);
    }
  }

  /// Twice another row's throughput to the last digit, at the same latency, was not measured.
  void add_doubled(const Entries& members) {
    for (const Contender* entry : members.size() < 200 ? members : Entries{}) {
      for (const Contender* other : members) {
        const Run& own = entry->result;
        const Metric rate = own.value(Metric::kTokens) ? Metric::kTokens : Metric::kItems;
        if (own.format != "table" || entry->extrapolated() || !own.value(rate) ||
            !other->result.value(rate) || !(entry->devices > other->devices) || !other->devices) {
          continue;
        }
        const double times = *entry->devices / *other->devices;
        const bool same_times = std::ranges::all_of(own.figures, [&](const auto& figure) {
          return !is_time(figure.first) || other->result.value(figure.first) == figure.second.value;
        });
        if (!same_times || std::abs(*own.value(rate) / *other->result.value(rate) - times) > 1e-9) {
          continue;
        }
        add(own.name, "extrapolated", Severity::kWarning,
            fmt::format("{} has exactly {} times the throughput of {}, so it may be extrapolated "
                        "and not measured",
                        own.name, times, other->result.name));
      }
    }
  }

  static std::vector<FactRole> expected_roles(const Run& result) {
    using enum FactRole;
    if (result.item == "call") return {kWorkload, kShape, kPrecision, kDevice, kDevices};
    if (result.serves) {
      return {kModel, kDataset, kShape, kPrecision, kDevice, kDevices, kEngine, kLayout, kSetting};
    }
    if (result.knows_settings) return {kModel, kDataset, kShape, kPrecision};
    return {kModel, kDataset, kShape, kPrecision, kDevice, kDevices};
  }

  void find_unknown(const Entries& members) {
    std::map<std::string, FactRole> stated;
    for (const Contender* entry : members) {
      for (const auto& [name, field] : entry->result.facts) {
        if (is_work(field.role) && name != "timed") stated.emplace(name, field.role);
      }
    }
    for (const Contender* entry : members) find_unknown(entry, stated);
  }

  void find_unknown(const Contender* entry, const std::map<std::string, FactRole>& stated) {
    const Run& result = entry->result;
    std::set<FactRole> known;
    for (const auto& [name, field] : result.facts) {
      if (name != "timed") known.insert(field.role);
    }
    if (result.knows_settings) {
      known.insert({FactRole::kSetting, FactRole::kLayout, FactRole::kEngine});
    }
    const std::vector<FactRole> expected = expected_roles(result);
    for (const FactRole role : expected) {
      if (!known.contains(role)) unknown_[{role, std::string(name_of(role))}].push_back(entry);
    }
    for (const auto& [name, role] : stated) {
      const bool said = !known.contains(role) && std::ranges::count(expected, role) > 0;
      if (!result.facts.contains(name) && !said) unknown_[{role, name}].push_back(entry);
    }
  }

  void add_unknown() {
    for (const auto& unknown : unknown_) {
      const auto& field = unknown.first;
      const Entries& entries = unknown.second;
      // What one command does not vary, it most likely leaves alone.
      const bool one_command =
          entries.size() == passed_.size() &&
          std::ranges::all_of(entries, [&](const Contender* entry) {
            const Run& first = entries[0]->result;
            return entry->result.sweep.empty()
                       ? !first.text("command").empty() &&
                             entry->result.text("command") == first.text("command")
                       : entry->result.sweep == first.sweep;
          });
      add(names_of(entries, ""), field.second, one_command ? Severity::kInfo : Severity::kWarning,
          fmt::format("{} {} unknown for {}", field.second,
                      field.second.ends_with('s') ? "are" : "is", names_of(entries)));
    }
  }

  void add_doubts() {
    std::map<std::string, Entries> by_message;
    for (const Contender& entry : ranking_.entries) {
      for (const Difference& doubt : entry.result.doubts) {
        by_message[doubt.message].push_back(&entry);
      }
    }
    for (const Contender& entry : ranking_.entries) {
      const Run& result = entry.result;
      for (const Difference& doubt : result.doubts) {
        const Entries& all = by_message[doubt.message];
        const std::string names = names_of(all);
        add(all.size() == 1 ? result.name : "", doubt.field, doubt.severity,
            (contains(names, " and ") && all.size() > 1 ? "each of " : "") + names + " " +
                doubt.message);
      }
      if (!result.passed()) {
        add(result.name, "status", Severity::kWarning,
            fmt::format("{} did not pass: {}{}", result.name, name_of(result.status),
                        result.reason.empty() ? "" : " (" + result.reason + ")"));
      }
      if (result.replicas == 1) continue;
      add(result.name, "extrapolated", Severity::kWarning,
          fmt::format("{} is extrapolated: its throughput and devices are {} times what was "
                      "measured, and its latency is as measured",
                      result.name, result.replicas));
    }
  }

  void add_sampling() {
    const auto add_for = [&](const char* field, Severity severity, auto&& holds, const char* before,
                             const char* after) {
      Entries entries;
      std::ranges::copy_if(passed_, std::back_inserter(entries),
                           [&](const Contender* entry) { return holds(entry->result); });
      if (!entries.empty()) {
        add(names_of(entries, ""), field, severity, before + names_of(entries) + after);
      }
    };
    add_for(
        "samples", Severity::kWarning, [](const Run& result) { return result.runs == 1; },
        "there is a single sample of ", ", so the noise between runs is unknown");
    add_for(
        "warmup", Severity::kWarning, [](const Run& result) { return result.warmed_up == false; },
        "warm-up is missing from ", "");
    add_for(
        "warmup", Severity::kInfo, [](const Run& result) { return !result.warmed_up; },
        "warm-up is unknown for ", "");
  }

  Ranking& ranking_;
  const RankingOptions& options_;
  Entries passed_;
  std::set<std::string> said_;
  std::map<std::pair<FactRole, std::string>, Entries> unknown_;
};

}  // namespace

void note_comparability(Ranking& ranking, const RankingOptions& options) {
  FairnessNotes(ranking, options).add_all();
}

}  // namespace laptime
