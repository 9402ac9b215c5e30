#include "laptime/commands/compare/ranking_summary.h"

#include <fmt/format.h>

#include <utility>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/compare/groups.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultNotes = 10;
// A headline names this many facts at most, to stay within two lines.
constexpr std::size_t kMaxFactsInHeadline = 6;
// A stage with this share of a change is named as where it "mostly" is; with the second, as where
// it is.
constexpr double kMostOfChange = 0.5;
constexpr double kAllOfChange = 0.9;

using Measured = std::vector<const RankedRun*>;

std::string labels_of(const Measured& entries) {
  std::vector<std::string> names;
  for (const RankedRun* entry : entries) names.push_back(entry->label());
  return list_in_words(names, kMaxNamedRuns);
}

std::string figure_on_devices(const RankedRun& entry, Metric metric) {
  std::string text = metric_text(entry.run, metric);
  if (entry.devices) text += " on " + count_of(*entry.devices, "device");
  return text;
}

std::string winner_text(const Ranking& ranking, const RunGroup& group) {
  const Measured entries = ranking.measured(group);
  if (entries.empty() || !group.metric) return "No run has a result";
  const Metric metric = *group.metric;
  if (entries.size() == 1) {
    return entries[0]->label() + (group.members.size() > 1 ? " alone has a result: " : ": ") +
           figure_on_devices(*entries[0], metric);
  }
  const bool by_time = is_time(metric);
  const RankedRun* best = std::ranges::max(entries, {}, [&](const RankedRun* entry) {
    const double value = entry->run.figures.at(metric).value;
    return std::pair(entry->run.valid(), by_time ? -value : value);
  });
  Measured suspects;
  std::ranges::copy_if(entries, std::back_inserter(suspects),
                       [](const RankedRun* entry) { return entry->run.suspect; });
  if (suspects.size() + 1 >= entries.size()) {
    return "No ratio: " + labels_of(suspects) + " may not have done all the work";
  }
  std::string text = best->label() + (by_time ? " is fastest: " : " has the highest throughput: ");
  text += figure_on_devices(*best, metric) + ties_text(ranking, *best, entries);
  if (!suspects.empty()) text += ", leaving out " + labels_of(suspects);
  return text;
}

struct StageChange {
  double seconds = 0;
  std::string name;

  [[nodiscard]] std::string text() const {
    return name + " (" + format_change(to_nanos(seconds * 1e9)) + ")";
  }
};

/// Names the stage that makes most of the change, and one that goes against it. It is empty if no
/// stage makes most of it.
std::string stage_sentence(const Run& own, const Run& base) {
  std::vector<StageChange> changes;
  for (const auto& [name, figure] : own.stages) {
    const auto other = std::ranges::find(base.stages, name, &NamedFigure::name);
    if (other != base.stages.end()) changes.push_back({figure.value - other->figure.value, name});
  }
  const std::optional<double> own_time = own.value(Metric::kTime);
  const std::optional<double> base_time = base.value(Metric::kTime);
  if (changes.empty() || !own_time || !base_time || *own_time == *base_time) return "";
  const double whole = *own_time - *base_time;
  const bool is_loss = whole > 0;
  auto [opposed, largest] = std::ranges::minmax(
      changes, {}, [](const StageChange& stage) { return std::pair(stage.seconds, stage.name); });
  if (!is_loss) std::swap(opposed, largest);
  if (largest.seconds / whole < kMostOfChange) return "";
  std::string text = is_loss ? " The loss is " : " The gain is ";
  if (largest.seconds / whole < kAllOfChange) text += "mostly ";
  text += "in " + largest.text();
  if (opposed.seconds * whole < 0 && std::abs(opposed.seconds) > kDefaultThreshold * *base_time) {
    text += ", while " + opposed.text() + (is_loss ? " gains" : " loses");
  }
  return text + ".";
}

/// Returns a sentence on `entry` against `base`, all but its full stop.
std::string ratio_words(const RankedRun& entry, const RankedRun& base,
                        const Comparison& comparison) {
  const std::string own = entry.label();
  const std::string other = base.label();
  if (comparison.verdict == Verdict::kSame) return own + " is as fast as " + other;
  if (comparison.is_noisy) return own + " cannot be told from " + other + " in this noise";
  if (comparison.verdict == Verdict::kUnsure) return own + " may be slower or faster than " + other;
  const double ratio = comparison.ratio.value_or(1);
  if (!is_time(comparison.metric)) {
    return fmt::format("{} has {} the throughput of {}", own, ratio_text(1 / ratio), other);
  }
  if (ratio > 1) return fmt::format("{} takes {} as long as {}", own, ratio_text(ratio), other);
  return fmt::format("{} is {} as fast as {}", own, ratio_text(1 / ratio), other);
}

std::string ratio_sentence(const RankedRun& entry, const RankedRun& base) {
  const Comparison& comparison = entry.comparison.value();
  std::string text = ratio_words(entry, base, comparison);
  const double efficiency = entry.efficiency.value_or(0);
  if (entry.devices != base.devices && efficiency > 0) {
    if (is_time(comparison.metric)) {
      text += fmt::format(", and uses {} the device-seconds", ratio_text(1 / efficiency));
      if (entry.work != 1) text += " for the same work";
    } else {
      text += fmt::format(", and {} on each device", ratio_text(efficiency));
    }
  }
  text += ".";
  if (is_change(comparison.verdict)) text += stage_sentence(entry.run, base.run);
  return text;
}

std::string cost_words(const RankedRun& entry, const RankedRun& other) {
  if (entry.per_dollar && other.per_dollar) {
    return ", at " + ratio_text(*other.per_dollar / *entry.per_dollar) + " the cost";
  }
  if (entry.devices != other.devices && entry.per_device && other.per_device) {
    return ", and " + ratio_text(*entry.per_device / *other.per_device) + " on each device";
  }
  return "";
}

/// Where the baseline is one of a sweep of loads, other servers are set against that sweep, load by
/// load. The heaviest come first.
std::vector<std::string> same_load_sentences(const Ranking& ranking) {
  const RunGroup& group = ranking.groups[0];
  const RankedRun& base = ranking.entries[group.baseline];
  const Measured all = ranking.measured(group);
  // Other servers' results may have been appended to its file. They come to each load again.
  Measured sweep{&base};
  for (const RankedRun* entry : all) {
    const auto is_alike = [&](const RankedRun* other) {
      return have_same_load(entry->run, other->run);
    };
    if (entry->run.source == base.run.source && std::ranges::none_of(sweep, is_alike)) {
      sweep.push_back(entry);
    }
  }
  const auto is_like_base = [&](const RankedRun* entry) {
    return have_same_load(entry->run, base.run);
  };
  if (ranking.groups.size() > 1 || std::ranges::all_of(sweep, is_like_base)) return {};
  std::vector<std::string> sentences;
  for (const RankedRun* entry : all) {
    const auto is_alike = [&](const RankedRun* other) {
      return have_same_load(entry->run, other->run);
    };
    if (std::ranges::count(sweep, entry) > 0 || std::ranges::count_if(sweep, is_alike) != 1) {
      continue;
    }
    const RankedRun& other = **std::ranges::find_if(sweep, is_alike);
    const std::optional<Comparison> comparison = ranking.compare(other, *entry);
    if (!comparison || !comparison->is_sound) continue;
    sentences.insert(sentences.begin(),
                     ratio_words(*entry, other, *comparison) + cost_words(*entry, other) + ".");
  }
  return sentences;
}

/// Sums up one pair of names that meets in several groups.
std::string range_sentence(const Measured& entries, const RankedRun& base) {
  const auto [least, most] = std::ranges::minmax(
      entries, {}, [](const RankedRun* entry) { return entry->speedup.value(); });
  const auto unsure = std::ranges::count_if(entries, [](const RankedRun* entry) {
    return entry->comparison.value().verdict == Verdict::kUnsure;
  });
  std::string text = fmt::format("{} is {} to {} as fast as {}, within each of {} workloads",
                                 least->label(), ratio_text(least->speedup.value()),
                                 ratio_text(most->speedup.value()), base.label(), entries.size());
  if (unsure > 0) text += fmt::format("; in {}, that may be noise", unsure);
  return text + ".";
}

}  // namespace

Paragraph ranking_headline(const Ranking& ranking) {
  if (ranking.groups.size() == 1) {
    return {{winner_text(ranking, ranking.groups[0])}, Tone::kHeadline};
  }
  std::vector<std::string> facts;
  for (const RunDifference& note : ranking.comparability) {
    if (note.severity == Severity::kBlocking && note.run.empty() &&
        from_name<FactRole>(note.field)) {
      facts.push_back(note.field);
    }
  }
  const bool within = std::ranges::any_of(
      ranking.entries, [](const RankedRun& entry) { return entry.speedup.has_value(); });
  return {
      {fmt::format("{}: {} workloads, which differ in {}", within ? "No overall ratio" : "No ratio",
                   ranking.groups.size(), list_in_words(facts, kMaxFactsInHeadline))},
      Tone::kHeadline};
}

std::set<std::string> facts_in_tables(const Ranking& ranking) {
  std::set<std::string> shown{"devices"};
  for (const RunDifference& note : ranking.comparability) {
    const bool is_in_names = std::ranges::all_of(ranking.entries, [&](const RankedRun& entry) {
      const auto fact = entry.run.facts.find(note.field);
      return fact == entry.run.facts.end() || fact->second.in_name;
    });
    if (is_in_names) shown.insert(note.field);
  }
  return shown;
}

Table comparability_table(std::span<const RunDifference> notes,
                          const std::set<std::string>& shown_elsewhere,
                          std::optional<std::size_t> top) {
  const std::size_t max_rows = top.value_or(kDefaultNotes);
  Table table{"Comparability", {{""}, {"", Unit::kProse}}};
  std::size_t left_out = 0;
  const auto add_notes = [&](Severity severity) {
    for (const RunDifference& note : notes) {
      if (note.severity != severity || note.kind != RunDifference::Kind::kOther) continue;
      const bool must_show = severity == Severity::kBlocking || note.field == "extrapolated";
      if (must_show || table.rows.size() < max_rows) {
        table.rows.push_back({severity_word(severity), note.with_advice() + "."});
      } else {
        ++left_out;
      }
    }
  };
  add_notes(Severity::kBlocking);
  if (const std::string text = unknowns_text(notes); !text.empty()) {
    table.rows.push_back(
        {"unknown", text + ". Unknown is not equal; --set LABEL.FIELD=VALUE supplies one."});
  }
  add_notes(Severity::kWarning);
  std::vector<std::string> setups;
  for (const RunDifference& note : notes) {
    if (note.kind != RunDifference::Kind::kValues || shown_elsewhere.contains(note.field)) continue;
    setups.push_back(note.field + " (" + note.detail + ")");
  }
  if (!setups.empty()) table.rows.push_back({"differs", list_in_words(setups, max_rows) + "."});
  add_notes(Severity::kInfo);
  if (left_out > 0) table.rows.push_back({"more", count_of(left_out, "other") + "; see --all."});
  return table;
}

std::vector<std::string> ratio_sentences(const Ranking& ranking, std::size_t top) {
  // Two runs are set against each other whatever they ran, as `diff` does.
  if (ranking.entries.size() == 2 && ranking.groups.size() == 2) {
    for (const RankedRun& entry : ranking.entries) {
      const Comparison* answer = ranking.answer_for(entry);
      if (answer == nullptr || !answer->is_sound) continue;
      return {"Though the work is not the same, " +
              ratio_words(entry, ranking.entries[entry.against], *answer) + "."};
    }
  }
  if (std::vector<std::string> sentences = same_load_sentences(ranking); !sentences.empty()) {
    sentences.resize(std::min(sentences.size(), top));
    return sentences;
  }
  const auto base_of = [&](const RankedRun* entry) { return &ranking.baseline_of(*entry); };
  std::vector<Measured> pairs;
  std::map<std::pair<std::string, std::string>, std::size_t> positions;
  for (const RankedRun& entry : ranking.entries) {
    if (!entry.speedup || &entry == base_of(&entry)) continue;
    // More throughput at another load is not more speed, so such runs are not summed up together.
    std::size_t at = pairs.size();
    if (have_same_load(entry.run, base_of(&entry)->run)) {
      at = positions.try_emplace({entry.label(), base_of(&entry)->label()}, at).first->second;
    }
    if (at == pairs.size()) pairs.emplace_back();
    pairs[at].push_back(&entry);
  }
  if (pairs.size() > top) {
    std::ranges::stable_sort(pairs, std::greater(), [](const Measured& pair) {
      return std::abs(std::log(pair[0]->speedup.value()));
    });
    pairs.resize(top);
  }
  std::vector<std::string> sentences;
  for (const Measured& pair : pairs) {
    const RunGroup& group = ranking.groups[pair[0]->group];
    if (pair.size() > 1) {
      sentences.push_back(range_sentence(pair, *base_of(pair[0])));
    } else if (group.name.empty()) {
      sentences.push_back(ratio_sentence(*pair[0], *base_of(pair[0])));
    } else {
      sentences.push_back("Within " + group.name + ": " +
                          ratio_sentence(*pair[0], *base_of(pair[0])));
    }
  }
  return sentences;
}

std::vector<std::string> cost_sentences(const Ranking& ranking) {
  const RunGroup& group = ranking.groups[0];
  Measured entries = ranking.measured(group);
  std::erase_if(entries, [](const RankedRun* entry) { return !entry->run.valid(); });
  if (ranking.groups.size() > 1 || entries.size() < 2) return {};
  std::vector<std::string> sentences;
  const auto worth = [](const RankedRun* entry) { return entry->per_dollar.value() * entry->work; };
  if (group.priced) {
    const RankedRun* cheapest = std::ranges::minmax(entries, {}, worth).max;
    // Any server is costly under a lighter load, so one under the same is the fairer contrast.
    const RankedRun* costliest = std::ranges::min(entries, {}, [&](const RankedRun* entry) {
      return std::tuple(entry == cheapest, !have_same_load(entry->run, cheapest->run),
                        worth(entry));
    });
    sentences.push_back(fmt::format(
        "{} costs least, at {} per {}; {} costs {} as much{}.", cheapest->label(),
        dollars_text(cost_of(ranking, *cheapest).value()), cost_unit(ranking, group).words,
        costliest->label(), ratio_text(worth(cheapest) / worth(costliest)),
        cheapest->work == costliest->work ? "" : " for the same work"));
  }
  Measured front;
  std::ranges::copy_if(entries, std::back_inserter(front),
                       [](const RankedRun* entry) { return entry->on_front == true; });
  if (front.size() > 1) {
    sentences.push_back(
        fmt::format("On the Pareto front of one user's speed against throughput per {}: {}.",
                    group.priced ? "dollar" : "device", labels_of(front)));
  }
  return sentences;
}

}  // namespace laptime
