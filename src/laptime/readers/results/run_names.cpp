#include "laptime/readers/results/run_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "laptime/base/text.h"

namespace laptime {
namespace {

// More lines than this, that only one run has above it, are a log and not its headings.
constexpr std::size_t kMaxOwnHeadings = 8;
constexpr std::array kLoadFacts{"concurrency", "request_rate", "num_prompts"};

bool have_same_facts(const Run& a, const Run& b) {
  const auto is_same_fact = [](const auto& x, const auto& y) {
    return x.first == y.first && is_same(x.second, y.second);
  };
  return a.name == b.name && a.format == b.format &&
         std::ranges::equal(a.facts, b.facts, is_same_fact);
}

/// One "#" may be a shell's comment, so it begins a section only above a lower heading.
bool begins_section(const std::vector<TextHeading>& headings, std::size_t i) {
  const bool has_subsection = i + 1 < headings.size() && headings[i + 1].level > 1;
  return headings[i].level > 1 || (headings[i].level == 1 && has_subsection);
}

/// Returns the headings that all of the runs have. There must be a run.
std::set<std::string> shared_headings(const std::vector<PastedRun*>& runs) {
  std::set<std::string> shared;
  for (const TextHeading& heading : runs.at(0)->above.headings) shared.insert(heading.text);
  for (const PastedRun* run : runs) {
    std::erase_if(shared, [&](const std::string& text) {
      return std::ranges::count(run->above.headings, text, &TextHeading::text) == 0;
    });
  }
  return shared;
}

/// Returns a run's headings that are not `shared`. If they are too many, only those with a "#"
/// stay.
std::vector<TextHeading> own_headings(const PastedRun& run, const std::set<std::string>& shared) {
  std::vector<TextHeading> own = run.above.headings;
  std::erase_if(own, [&](const TextHeading& heading) { return shared.contains(heading.text); });
  if (own.size() > kMaxOwnHeadings) {
    std::erase_if(own, [](const TextHeading& heading) { return heading.level == 0; });
  }
  return own;
}

/// Names runs with the same facts by the first heading that they do not share, then by the next,
/// and at last by their place.
void name_alike_runs(const std::vector<PastedRun*>& runs) {
  const std::set<std::string> shared = shared_headings(runs);
  std::map<std::string, std::vector<PastedRun*>> by_heading;
  for (PastedRun* run : runs) {
    const std::vector<TextHeading> own = own_headings(*run, shared);
    if (own.empty()) {
      extend_name(run->result, run->place);
    } else {
      extend_name(run->result, own[0].text);
      by_heading[own[0].text].push_back(run);
    }
  }
  for (const auto& [heading, same_heading] : by_heading) {
    if (same_heading.size() > 1) name_alike_runs(same_heading);
  }
}

/// Tells whether a heading, such as "Concurrency 8", says only what name_by_load() will.
bool restates_load(const TextHeading& heading, const Run& result) {
  static const RE2 number(R"((?:^|[^\pL\d.])[cn]?(\d+(?:\.\d+)?)\b)");
  double value = 0;
  for (re2::StringPiece rest(heading.text); RE2::FindAndConsume(&rest, number, &value);) {
    for (const char* name : kLoadFacts) {
      if (result.number(name) == value) return true;
    }
  }
  return false;
}

/// Names a run whose facts already tell it apart, by the heading that the fewest runs have; and of
/// those, by the nearest.
void name_lone_run(PastedRun& run, const std::set<std::string>& shared,
                   const std::map<std::string, int>& uses) {
  if (!run.result.name.empty()) return;
  const TextHeading* best = nullptr;
  const std::vector<TextHeading> own = own_headings(run, shared);
  for (const TextHeading& heading : own) {
    if (restates_load(heading, run.result)) continue;
    if (best == nullptr || uses.at(heading.text) <= uses.at(best->text)) best = &heading;
  }
  if (best != nullptr) run.result.name = best->text;
}

}  // namespace

std::vector<std::vector<std::size_t>> group_by_facts(const std::vector<PastedRun>& runs) {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<std::size_t>& known) {
      return have_same_facts(runs[known.front()].result, runs[i].result);
    });
    if (group == groups.end()) {
      groups.push_back({i});
    } else {
      group->push_back(i);
    }
  }
  return groups;
}

void inherit_headings(std::vector<PastedRun>& runs) {
  std::vector<TextHeading> path;      // the headings that hold at this point, outermost first
  std::vector<std::size_t> sections;  // the indices in `path` of those that began a section
  for (PastedRun& run : runs) {
    std::vector<TextHeading>& own = run.above.headings;
    std::size_t replaceable = path.size();  // the headings below the innermost section's
    if (!sections.empty()) replaceable -= sections.back() + 1;
    path.resize(path.size() - std::min(replaceable, own.size()));
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (begins_section(own, i)) {
        while (!sections.empty() && path[sections.back()].level >= own[i].level) {
          path.resize(sections.back());
          sections.pop_back();
        }
        sections.push_back(path.size());
      }
      path.push_back(own[i]);
    }
    own = path;
  }
}

std::vector<Run> name_by_headings(std::vector<PastedRun> runs) {
  if (runs.empty()) return {};
  std::vector<PastedRun*> all;
  std::map<std::string, int> uses;  // of each heading
  for (PastedRun& run : runs) {
    all.push_back(&run);
    for (const TextHeading& heading : run.above.headings) ++uses[heading.text];
  }
  const std::set<std::string> shared = shared_headings(all);
  for (const std::vector<std::size_t>& group : group_by_facts(runs)) {
    std::vector<PastedRun*> alike;
    for (const std::size_t i : group) alike.push_back(&runs[i]);
    if (alike.size() > 1) {
      name_alike_runs(alike);
    } else {
      name_lone_run(*alike[0], shared, uses);
    }
  }
  std::vector<Run> results;
  results.reserve(runs.size());
  for (PastedRun& run : runs) results.push_back(std::move(run.result));
  return results;
}

void name_by_load(std::vector<Run>& results) {
  bool is_named = false;
  for (const std::string name : kLoadFacts) {
    // A sweep mostly sends more prompts at a higher load, so their number would add nothing.
    if (is_named && name == "num_prompts") continue;
    const bool differs = std::ranges::any_of(
        results, [&](const Run& result) { return result.text(name) != results[0].text(name); });
    if (!differs) continue;
    is_named = true;
    for (Run& result : results) {
      if (!result.facts.contains(name)) continue;
      Fact& fact = result.facts.at(name);
      fact.in_name = true;
      extend_name(result, join({name, fact.value}, " "));
    }
  }
}

void extend_name(Run& result, const std::string& part) {
  if (!result.name.empty()) result.name += ", ";
  result.name += part;
}

std::string name_without_place(const Run& result) {
  static const RE2 place(R"((^|, )(line|entry) \d+\b)");
  std::string name = result.name;
  RE2::GlobalReplace(&name, place, "");
  if (name.starts_with(", ")) name.erase(0, 2);
  return name;
}

}  // namespace laptime
