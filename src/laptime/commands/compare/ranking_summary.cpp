#include "laptime/commands/compare/ranking_summary.h"

#include <fmt/format.h>

#include <utility>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/causes.h"

namespace laptime {
namespace {

using Measured = std::vector<const Contender*>;

std::string labels_of(const Measured& entries) {
  std::vector<std::string> names;
  for (const Contender* entry : entries) names.push_back(entry->label());
  return list_in_words(names, 4);
}

std::string figure_on_devices(const Contender& entry, Metric metric) {
  return metric_text(entry.result, metric) +
         (entry.devices ? " on " + count_of(*entry.devices, "device") : "");
}

std::string winner_text(const Ranking& ranking, const RunGroup& group) {
  const Measured entries = ranking.measured(group);
  if (entries.empty()) return "No run has a result";
  if (entries.size() == 1) {
    return entries[0]->label() + (group.members.size() > 1 ? " alone has a result: " : ": ") +
           figure_on_devices(*entries[0], *group.metric);
  }
  const bool by_time = is_time(*group.metric);
  const Contender* best = std::ranges::max(entries, {}, [&](const Contender* entry) {
    const double value = *entry->result.value(*group.metric);
    return std::pair(entry->result.valid(), by_time ? -value : value);
  });
  Measured suspects;
  std::ranges::copy_if(entries, std::back_inserter(suspects),
                       [](const Contender* entry) { return entry->result.suspect; });
  if (suspects.size() + 1 >= entries.size()) {
    return "No ratio: " + labels_of(suspects) + " may not have done all the work";
  }
  std::vector<std::pair<std::string, Verdict>> others;
  for (const Contender* entry : entries) {
    if (entry == best || !entry->result.valid()) continue;
    const auto speedup = speedup_of(entry->result, best->result, *group.metric, ranking.threshold);
    others.emplace_back(entry->label(), speedup.value_or(Speedup{}).verdict);
  }
  return best->label() + (by_time ? " is fastest: " : " has the highest throughput: ") +
         figure_on_devices(*best, *group.metric) + ties_text(others) +
         (suspects.empty() ? "" : ", leaving out " + labels_of(suspects));
}

bool is_unknown(const RunDifference& note) {
  return contains(note.message, " unknown for ") && note.field != "warmup";
}

bool is_plain_difference(const RunDifference& note) {
  return note.severity == Severity::kInfo && note.message.starts_with(note.field + " differs: ");
}

bool is_in_tables(const Ranking& ranking, const RunDifference& note) {
  return std::ranges::all_of(ranking.entries, [&](const Contender& entry) {
    const auto field = entry.result.facts.find(note.field);
    return field == entry.result.facts.end() || field->second.in_name || note.field == "devices";
  });
}

std::string unknowns_text(std::span<const RunDifference> notes) {
  std::map<std::string, std::vector<std::string>> by_runs;
  for (const RunDifference& note : notes) {
    if (is_unknown(note)) {
      by_runs[note.message.substr(note.message.find(" for "))].push_back(note.field);
    }
  }
  std::vector<std::string> clauses;
  clauses.reserve(by_runs.size());
  for (const auto& [runs, facts] : by_runs) {
    clauses.push_back(list_in_words(facts, 10) + "," + runs);
  }
  return join(clauses, "; ");
}

std::string differences_text(const Ranking& ranking, std::span<const RunDifference> notes,
                             std::size_t top) {
  std::vector<std::string> clauses;
  for (const RunDifference& note : notes) {
    if (!is_plain_difference(note) || is_in_tables(ranking, note)) continue;
    clauses.push_back(note.field + " (" +
                      note.message.substr(note.message.find(": ", note.field.size()) + 2) + ")");
  }
  return list_in_words(clauses, top);
}

std::string stage_sentence(const Run& own, const Run& base) {
  std::vector<std::pair<double, std::string>> changes;
  for (const auto& [name, figure] : own.stages) {
    const auto other = std::ranges::find(base.stages, name, &NamedFigure::name);
    if (other != base.stages.end()) changes.emplace_back(figure.value - other->figure.value, name);
  }
  if (changes.empty() || !own.value(Metric::kTime) || !base.value(Metric::kTime)) return "";
  const double whole = *own.value(Metric::kTime) - *base.value(Metric::kTime);
  const auto [least, most] = std::ranges::minmax(changes);
  const auto& [main, against] = whole > 0 ? std::pair(most, least) : std::pair(least, most);
  const auto with_change = [](const auto& stage) {
    return stage.second + " (" + format_change(to_nanos(stage.first * 1e9)) + ")";
  };
  if (whole == 0 || main.first / whole < 0.5) return "";
  std::string text = fmt::format(" The {} is {}in {}", whole > 0 ? "loss" : "gain",
                                 main.first / whole < 0.9 ? "mostly " : "", with_change(main));
  if (against.first * whole < 0 && std::abs(against.first) > 0.03 * *base.value(Metric::kTime)) {
    text += ", while " + with_change(against) + (whole > 0 ? " gains" : " loses");
  }
  return text + ".";
}

/// All but the full stop.
std::string ratio_words(const Contender& entry, const Contender& base, const Speedup& speedup,
                        Metric metric) {
  std::string text = entry.label();
  if (speedup.verdict == Verdict::kSame) {
    text += " is as fast as " + base.label();
  } else if (speedup.verdict == Verdict::kUnsure) {
    text += " cannot be told from " + base.label() + " in this noise";
  } else if (!is_time(metric)) {
    text += fmt::format(" has {} the throughput of {}", ratio_text(speedup.ratio), base.label());
  } else if (speedup.ratio < 1) {
    text += fmt::format(" takes {} as long as {}", ratio_text(1 / speedup.ratio), base.label());
  } else {
    text += fmt::format(" is {} as fast as {}", ratio_text(speedup.ratio), base.label());
  }
  return text;
}

std::string ratio_sentence(const Contender& entry, const Contender& base, Metric metric) {
  const Speedup& speedup = *entry.speedup;
  std::string text = ratio_words(entry, base, speedup, metric);
  if (entry.devices != base.devices && entry.efficiency > 0) {
    text += is_time(metric) ? fmt::format(", and uses {} the device-seconds{}",
                                          ratio_text(1 / *entry.efficiency),
                                          entry.work == 1 ? "" : " for the same work")
                            : fmt::format(", and {} on each device", ratio_text(*entry.efficiency));
  }
  const bool differs = speedup.verdict == Verdict::kSlower || speedup.verdict == Verdict::kFaster;
  return text + "." + (differs ? stage_sentence(entry.result, base.result) : "");
}

bool at_same_load(const Contender& a, const Contender& b) {
  return !differ_in("concurrency", a.result, b.result) &&
         !differ_in("request_rate", a.result, b.result);
}

/// Where the baseline is one of a sweep of loads, other servers are set against that sweep, load by
/// load. The heaviest come first.
std::vector<std::string> same_load_sentences(const Ranking& ranking) {
  const RunGroup& group = ranking.groups[0];
  const Contender& base = ranking.entries[group.baseline];
  const Measured all = ranking.measured(group);
  // Other servers' results may have been appended to its file. They come to each load again.
  Measured sweep{&base};
  for (const Contender* entry : all) {
    const auto is_alike = [&](const Contender* other) { return at_same_load(*entry, *other); };
    if (entry->result.source == base.result.source && std::ranges::none_of(sweep, is_alike)) {
      sweep.push_back(entry);
    }
  }
  const auto is_like_base = [&](const Contender* entry) { return at_same_load(*entry, base); };
  if (ranking.groups.size() > 1 || std::ranges::all_of(sweep, is_like_base)) return {};
  std::vector<std::string> sentences;
  for (const Contender* entry : all) {
    const auto is_alike = [&](const Contender* other) { return at_same_load(*entry, *other); };
    if (std::ranges::count(sweep, entry) > 0 || std::ranges::count_if(sweep, is_alike) != 1) {
      continue;
    }
    const Contender& other = **std::ranges::find_if(sweep, is_alike);
    const auto speedup = speedup_of(entry->result, other.result, *group.metric, ranking.threshold);
    if (!speedup) continue;
    std::string text = ratio_words(*entry, other, *speedup, *group.metric);
    if (entry->per_dollar > 0 && other.per_dollar) {
      text += ", at " + ratio_text(*other.per_dollar / *entry->per_dollar) + " the cost";
    } else if (entry->devices != other.devices && entry->per_device && other.per_device > 0) {
      text += ", and " + ratio_text(*entry->per_device / *other.per_device) + " on each device";
    }
    sentences.insert(sentences.begin(), text + ".");
  }
  return sentences;
}

/// Of one pair that meets in several groups.
std::string range_sentence(const Measured& entries, const Contender& base) {
  const auto [least, most] = std::ranges::minmax(
      entries, {}, [](const Contender* entry) { return entry->speedup->ratio; });
  const auto unsure = std::ranges::count_if(
      entries, [](const Contender* entry) { return entry->speedup->verdict == Verdict::kUnsure; });
  return fmt::format("{} is {} to {} as fast as {}, within each of {} workloads{}.", least->label(),
                     ratio_text(least->speedup->ratio), ratio_text(most->speedup->ratio),
                     base.label(), entries.size(),
                     unsure == 0 ? "" : fmt::format("; in {}, that may be noise", unsure));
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
      ranking.entries, [](const Contender& entry) { return entry.speedup.has_value(); });
  return {
      {fmt::format("{}: {} workloads, which differ in {}", within ? "No overall ratio" : "No ratio",
                   ranking.groups.size(), list_in_words(facts, 6))},
      Tone::kHeadline};
}

Table comparability_table(const Ranking& ranking, std::span<const RunDifference> notes,
                          std::size_t top) {
  Table table{"Comparability", {{""}, {"", Unit::kProse}}};
  std::vector<RunDifference> rest;
  std::ranges::copy_if(notes, std::back_inserter(rest), [](const RunDifference& note) {
    return !is_unknown(note) && !is_plain_difference(note);
  });
  std::size_t left_out = 0;
  const auto add_rest = [&](Severity severity) {
    for (const RunDifference& note : rest) {
      if (note.severity != severity) continue;
      if (table.rows.size() >= top && severity != Severity::kBlocking &&
          note.field != "extrapolated") {
        ++left_out;
      } else {
        table.rows.push_back({severity_word(severity), note.message + "."});
      }
    }
  };
  add_rest(Severity::kBlocking);
  if (const std::string text = unknowns_text(notes); !text.empty()) {
    table.rows.push_back(
        {"unknown", text + ". Unknown is not equal; --set LABEL.FIELD=VALUE supplies one."});
  }
  add_rest(Severity::kWarning);
  if (const std::string text = differences_text(ranking, notes, top); !text.empty()) {
    table.rows.push_back({"differs", text + "."});
  }
  add_rest(Severity::kInfo);
  if (left_out > 0) table.rows.push_back({"more", count_of(left_out, "other") + "; see --all."});
  return table;
}

std::vector<std::string> ratio_sentences(const Ranking& ranking, std::size_t top) {
  if (std::vector<std::string> sentences = same_load_sentences(ranking); !sentences.empty()) {
    sentences.resize(std::min(sentences.size(), top));
    return sentences;
  }
  const auto base_of = [&](const Contender* entry) {
    return &ranking.entries[ranking.groups[entry->group].baseline];
  };
  std::vector<Measured> pairs;
  std::map<std::pair<std::string, std::string>, std::size_t> positions;
  for (const Contender& entry : ranking.entries) {
    if (!entry.speedup || &entry == base_of(&entry)) continue;
    // More throughput at another load is not more speed, so such runs are not summed up together.
    std::size_t at = pairs.size();
    if (at_same_load(entry, *base_of(&entry))) {
      at = positions.try_emplace({entry.label(), base_of(&entry)->label()}, at).first->second;
    }
    if (at == pairs.size()) pairs.emplace_back();
    pairs[at].push_back(&entry);
  }
  if (pairs.size() > top) {
    std::ranges::stable_sort(pairs, std::greater(), [](const Measured& pair) {
      return std::abs(std::log(pair[0]->speedup->ratio));
    });
    pairs.resize(top);
  }
  std::vector<std::string> sentences;
  for (const Measured& pair : pairs) {
    const RunGroup& group = ranking.groups[pair[0]->group];
    const std::string within = group.name.empty() ? "" : "Within " + group.name + ": ";
    sentences.push_back(pair.size() > 1
                            ? range_sentence(pair, *base_of(pair[0]))
                            : within + ratio_sentence(*pair[0], *base_of(pair[0]), *group.metric));
  }
  return sentences;
}

std::vector<std::string> cost_sentences(const Ranking& ranking) {
  const RunGroup& group = ranking.groups[0];
  Measured entries = ranking.measured(group);
  std::erase_if(entries, [](const Contender* entry) { return !entry->result.valid(); });
  if (ranking.groups.size() > 1 || entries.size() < 2) return {};
  std::vector<std::string> sentences;
  const auto worth = [](const Contender* entry) { return *entry->per_dollar * entry->work; };
  if (group.priced) {
    const Contender* cheapest = std::ranges::minmax(entries, {}, worth).max;
    // Any server is dear under a lighter load, so one under the same is the fairer contrast.
    const Contender* dearest = std::ranges::min(entries, {}, [&](const Contender* entry) {
      return std::tuple(entry == cheapest, !at_same_load(*entry, *cheapest), worth(entry));
    });
    sentences.push_back(fmt::format("{} costs least, at {} per {}; {} costs {} as much{}.",
                                    cheapest->label(), dollars_text(*cost_of(ranking, *cheapest)),
                                    cost_unit(ranking, group).words, dearest->label(),
                                    ratio_text(worth(cheapest) / worth(dearest)),
                                    cheapest->work == dearest->work ? "" : " for the same work"));
  }
  Measured front;
  std::ranges::copy_if(entries, std::back_inserter(front),
                       [](const Contender* entry) { return entry->on_front == true; });
  if (front.size() > 1) {
    sentences.push_back(
        fmt::format("On the Pareto front of one user's speed against throughput per {}: {}.",
                    group.priced ? "dollar" : "device", labels_of(front)));
  }
  return sentences;
}

}  // namespace laptime
