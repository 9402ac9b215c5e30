// Decides which runs of one file are repeats, and names the others.
//
// A mean of different runs is a figure that nothing measured, whereas repeats that stay apart only
// lack an interval. So runs are separate unless all the evidence says that they are repeats.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/readers/results/pasted.h"

namespace laptime {
namespace {

// Repeats seldom differ by more than these ratios. The first token's time is much the noisiest.
constexpr double kWidestRepeats = 1.1;
constexpr double kWidestRepeatsOfTtft = 1.5;
// More plain lines of its own than this are a log, and none of them is a heading.
constexpr std::size_t kLongestIntroduction = 8;
constexpr std::array kLoadFields{"concurrency", "request_rate", "num_prompts"};

using RunSet = std::vector<PastedRun*>;

bool have_same_fields(const Run& a, const Run& b) {
  return a.name == b.name && a.format == b.format &&
         std::ranges::equal(a.facts, b.facts, [](auto& x, auto& y) {
           return x.first == y.first && is_same(x.second, y.second);
         });
}

std::vector<RunSet> sets_of_alike(std::vector<PastedRun>& runs) {
  std::vector<RunSet> sets;
  for (PastedRun& run : runs) {
    auto set = std::ranges::find_if(
        sets, [&](const RunSet& known) { return have_same_fields(known[0]->result, run.result); });
    if (set == sets.end()) set = sets.emplace(set);
    set->push_back(&run);
  }
  return sets;
}

/// At a fixed rate of requests any server has the same throughput, so latencies count too.
bool have_close_figures(const Run& a, const Run& b) {
  using enum Metric;
  const std::array metrics{a.headline.value_or(kTokens), kTime, kTpot, kTtft};
  return std::ranges::all_of(metrics, [&](Metric metric) {
    if (!a.figures.contains(metric) || !b.figures.contains(metric)) return true;
    const auto [low, high] = std::minmax(a.figures.at(metric).value, b.figures.at(metric).value);
    return high <= low * (metric == kTtft ? kWidestRepeatsOfTtft : kWidestRepeats);
  });
}

bool shows_work(const Run& result) {
  return std::ranges::any_of(
      result.facts, [](const auto& entry) { return entry.second.role == FactRole::kShape; });
}

/// `repeats` and `run` are elements of `runs`. Whatever stands between them must have stood above
/// the first repeat too, but for the commands of other loads.
bool continues_repeats(const RunSet& repeats, const PastedRun& run,
                       const std::vector<PastedRun>& runs) {
  if (!shows_work(run.result) && !run.above.is_counted) return false;
  const auto is_close = [&](const PastedRun* other) {
    return have_close_figures(other->result, run.result);
  };
  if (!std::ranges::all_of(repeats, is_close)) return false;
  const PastedRun* first = repeats[0];
  if (!std::ranges::includes(first->above.commands, run.above.commands)) return false;
  while (first->above.lines.empty() && first != runs.data()) --first;
  return std::all_of<const PastedRun*>(repeats.back() + 1, &run + 1, [&](const PastedRun& later) {
    return std::ranges::includes(first->above.lines, later.above.lines);
  });
}

/// One "#" may be a comment, so it begins a section only above a lower heading.
bool begins_section(const std::vector<Caption>& headings, std::size_t i) {
  const bool has_subsection = i + 1 < headings.size() && headings[i + 1].level > 1;
  return headings[i].level > 1 || (headings[i].level == 1 && has_subsection);
}

/// A section holds until the next of its level. Other headings take the place of as many above.
void inherit_headings(std::vector<PastedRun>& runs) {
  std::vector<Caption> path;
  std::vector<std::size_t> sections;  // their places in `path`
  for (PastedRun& run : runs) {
    std::vector<Caption>& own = run.above.headings;
    const std::size_t loose = path.size() - (sections.empty() ? 0 : sections.back() + 1);
    path.resize(path.size() - std::min(loose, own.size()));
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

/// Each set of repeats becomes its first run, with their mean.
std::vector<PastedRun> merge_runs(std::vector<PastedRun> runs) {
  std::map<PastedRun*, RunSet> by_first;
  for (const RunSet& alike : sets_of_alike(runs)) {
    PastedRun* first = nullptr;
    for (PastedRun* run : alike) {
      if (first == nullptr || !continues_repeats(by_first[first], *run, runs)) first = run;
      by_first[first].push_back(run);
    }
  }
  std::vector<PastedRun> merged;
  for (const auto& [first, repeats] : by_first) {
    std::vector<Run> results;
    for (PastedRun* run : repeats) results.push_back(std::move(run->result));
    first->result = merge_repeats(std::move(results))[0];
    merged.push_back(std::move(*first));
  }
  return merged;
}

std::set<std::string> shared_headings(const RunSet& runs) {
  std::set<std::string> shared;
  for (const Caption& heading : runs[0]->above.headings) shared.insert(heading.text);
  for (const PastedRun* run : runs) {
    std::erase_if(shared, [&](const std::string& text) {
      return std::ranges::count(run->above.headings, text, &Caption::text) == 0;
    });
  }
  return shared;
}

std::vector<Caption> own_headings(const PastedRun& run, const std::set<std::string>& shared) {
  std::vector<Caption> own = run.above.headings;
  std::erase_if(own, [&](const Caption& heading) { return shared.contains(heading.text); });
  if (own.size() > kLongestIntroduction) {
    std::erase_if(own, [](const Caption& heading) { return heading.level == 0; });
  }
  return own;
}

void extend_name(Run& result, const std::string& part) {
  if (!result.name.empty()) result.name += ", ";
  result.name += part;
}

/// By the first heading that they do not share, then the next, and at last by their place.
void name_alike_runs(const RunSet& runs) {
  const std::set<std::string> shared = shared_headings(runs);
  std::map<std::string, RunSet> by_heading;
  for (PastedRun* run : runs) {
    const std::vector<Caption> own = own_headings(*run, shared);
    extend_name(run->result, own.empty() ? run->place : own[0].text);
    if (!own.empty()) by_heading[own[0].text].push_back(run);
  }
  for (const auto& entry : by_heading) {
    if (entry.second.size() > 1) name_alike_runs(entry.second);
  }
}

/// As "Concurrency 8" does.
bool restates_load(const Caption& heading, const Run& result) {
  static const RE2 number(R"((?:^|[^\pL\d.])[cn]?(\d+(?:\.\d+)?)\b)");
  double value = 0;
  for (re2::StringPiece rest(heading.text); RE2::FindAndConsume(&rest, number, &value);) {
    const auto is_value = [&](const char* name) { return result.number(name) == value; };
    if (std::ranges::any_of(kLoadFields, is_value)) return true;
  }
  return false;
}

std::vector<Run> named_results(std::vector<PastedRun> runs) {
  if (runs.empty()) return {};
  RunSet all;
  std::map<std::string, int> uses;
  for (PastedRun& run : runs) {
    all.push_back(&run);
    for (const Caption& heading : run.above.headings) ++uses[heading.text];
  }
  const std::set<std::string> shared = shared_headings(all);
  for (const RunSet& alike : sets_of_alike(runs)) {
    if (alike.size() > 1) {
      name_alike_runs(alike);
      continue;
    }
    Run& result = alike[0]->result;
    std::vector<Caption> own = own_headings(*alike[0], shared);
    std::erase_if(own, [&](const Caption& heading) { return restates_load(heading, result); });
    if (!result.name.empty() || own.empty()) continue;
    // The heading that the fewest runs have; of those, the nearest.
    std::ranges::reverse(own);
    result.name =
        std::ranges::min(own, {}, [&](const Caption& one) { return uses[one.text]; }).text;
  }
  std::vector<Run> results;
  results.reserve(runs.size());
  for (PastedRun& run : runs) results.push_back(std::move(run.result));
  return results;
}

}  // namespace

void name_by_load(std::vector<Run>& results) {
  bool is_named = false;
  for (const std::string name : kLoadFields) {
    const bool differs = std::ranges::any_of(
        results, [&](const Run& result) { return result.text(name) != results[0].text(name); });
    if (!differs || (is_named && name == "num_prompts")) continue;
    is_named = true;
    for (Run& result : results) {
      if (!result.facts.contains(name)) continue;
      Fact& field = result.facts.at(name);
      field.in_name = true;
      extend_name(result, join({name, field.value}, " "));
    }
  }
}

std::vector<Run> tell_runs_apart(std::vector<PastedRun> runs) {
  inherit_headings(runs);
  std::vector<Run> results = named_results(merge_runs(std::move(runs)));
  for (Run& result : results) {
    if (result.runs < 2) continue;
    result.doubts.push_back({"repeats", Severity::kInfo,
                             "has outputs that show the same load, which are taken as repeats"});
  }
  name_by_load(results);
  return results;
}

std::vector<Run> tell_entries_apart(std::vector<Run> entries) {
  std::vector<PastedRun> runs;
  runs.reserve(entries.size());
  for (Run& entry : entries) {
    // All that a tool saves is in its fields, so it need not show its work.
    runs.push_back(
        {std::move(entry), fmt::format("entry {}", runs.size() + 1), {.is_counted = true}});
  }
  return named_results(merge_runs(std::move(runs)));
}

std::string name_without_place(const Run& result) {
  static const RE2 place(R"((^|, )(line|entry) \d+\b)");
  std::string name = result.name;
  RE2::GlobalReplace(&name, place, "");
  return name.starts_with(", ") ? name.substr(2) : name;
}

}  // namespace laptime
