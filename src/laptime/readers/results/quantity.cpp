#include "laptime/readers/results/quantity.h"

#include <re2/re2.h>

#include <map>

#include "laptime/base/text.h"
#include "laptime/readers/results/lookups.h"

namespace laptime {
namespace {

/// Gives each unit one spelling: "Tokens per GPU per second" becomes "tokens/s/gpu".
std::string normalise_unit(std::string_view text) {
  static const RE2 per(R"([ _]+per[ _]+)");
  static const RE2 seconds(R"(\b(seconds?|secs?)\b)");
  static const RE2 micro("\xC2?\xB5|\xCE\xBC", RE2::Latin1);
  static const RE2 between("([a-z])[ _]([a-z])");
  static const RE2 bits(R"(\b([MGT])(?:b(?:/s|ps)|bits?/s))");
  static const RE2 device_first("/(gpu|device|chip)/s$");
  std::string unit(trim(text));
  RE2::Replace(&unit, bits, R"(\1bit/s)");  // while the case still tells bits from bytes
  unit = lower_case(unit);
  if (unit.starts_with("in ")) unit.erase(0, 3);
  RE2::GlobalReplace(&unit, micro, "u");
  RE2::GlobalReplace(&unit, per, "/");
  RE2::GlobalReplace(&unit, between, R"(\1/\2)");
  RE2::GlobalReplace(&unit, seconds, "s");
  std::erase(unit, ' ');
  RE2::Replace(&unit, device_first, R"(/s/\1)");
  return unit;
}

/// Returns "image" for "imgs". It is empty if the word names no item that rates are counted in.
std::string item_named(const std::string& word) {
  static const RE2 known(
      "(req|request|q|query|querie|img|image|sample|step|it|iter|iteration|video|frame|seq|"
      "sequence|op)s?");
  static const NameAliases aliases{
      {"req", "request"},  {"q", "request"}, {"query", "request"}, {"querie", "request"},
      {"img", "image"},    {"it", "step"},   {"iter", "step"},     {"iteration", "step"},
      {"seq", "sequence"}, {"op", "call"}};
  std::string item;
  if (!RE2::FullMatch(word, known, &item)) return "";
  return canonical_name(item, aliases);
}

/// Looks up a unit that has a fixed spelling.
std::optional<TypedUnit> simple_unit(const std::string& unit) {
  using enum UnitKind;
  static const std::map<std::string, TypedUnit> known{{"ns", {kTime, 1e-9}},
                                                      {"us", {kTime, 1e-6}},
                                                      {"usec", {kTime, 1e-6}},
                                                      {"microseconds", {kTime, 1e-6}},
                                                      {"ms", {kTime, 1e-3}},
                                                      {"msec", {kTime, 1e-3}},
                                                      {"milliseconds", {kTime, 1e-3}},
                                                      {"s", {kTime}},
                                                      {"min", {kTime, 60}},
                                                      {"mins", {kTime, 60}},
                                                      {"minutes", {kTime, 60}},
                                                      {"h", {kTime, 3600}},
                                                      {"hours", {kTime, 3600}},
                                                      {"bytes", {kBytes}},
                                                      {"kb", {kBytes, 0x1p10}},
                                                      {"kib", {kBytes, 0x1p10}},
                                                      {"mb", {kBytes, 0x1p20}},
                                                      {"mib", {kBytes, 0x1p20}},
                                                      {"gb", {kBytes, 0x1p30}},
                                                      {"gib", {kBytes, 0x1p30}},
                                                      {"tb", {kBytes, 0x1p40}},
                                                      {"tib", {kBytes, 0x1p40}},
                                                      {"w", {kPower}},
                                                      {"watts", {kPower}},
                                                      {"kw", {kPower, 1e3}},
                                                      {"tps", {kTokenRate}},
                                                      {"qps", {kItemRate, 1, "request"}},
                                                      {"rps", {kItemRate, 1, "request"}},
                                                      {"gflops", {kFlopRate, 1e-3}},
                                                      {"gflop/s", {kFlopRate, 1e-3}},
                                                      {"tflops", {kFlopRate}},
                                                      {"tflop/s", {kFlopRate}},
                                                      {"tflops/s", {kFlopRate}},
                                                      {"fps", {kItemRate, 1, "frame"}},
                                                      {"mbit/s", {kByteRate, 1e-3 / 8}},
                                                      {"gbit/s", {kByteRate, 1.0 / 8}},
                                                      {"tbit/s", {kByteRate, 1e3 / 8}},
                                                      {"mb/s", {kByteRate, 1e-3}},
                                                      {"gb/s", {kByteRate}},
                                                      {"tb/s", {kByteRate, 1e3}},
                                                      {"%", {kOther}},
                                                      {"x", {kOther}},
                                                      {"\xC3\x97", {kOther}},
                                                      {"$", {kOther}},
                                                      {"usd", {kOther}},
                                                      {"j", {kOther}}};
  const auto found = known.find(unit);
  if (found == known.end()) return std::nullopt;
  return found->second;
}

/// Parses a normalised unit that says nothing of devices.
std::optional<TypedUnit> whole_unit(const std::string& unit) {
  static const RE2 token_rate("(?:([km])/?)?(?:t|toks?|tokens?)/s");
  if (std::string multiple; RE2::FullMatch(unit, token_rate, &multiple)) {
    if (multiple == "k") return TypedUnit{UnitKind::kTokenRate, 1e3};
    if (multiple == "m") return TypedUnit{UnitKind::kTokenRate, 1e6};
    return TypedUnit{UnitKind::kTokenRate};
  }
  const std::string numerator = unit.substr(0, unit.find('/'));
  const std::string denominator = unit.substr(std::min(numerator.size() + 1, unit.size()));
  // A rate of items, such as "img/s".
  if (const std::string item = item_named(numerator); !item.empty()) {
    if (denominator == "s") return TypedUnit{UnitKind::kItemRate, 1, item};
    if (denominator == "min") return TypedUnit{UnitKind::kItemRate, 1.0 / 60, item};
  }
  // The time of an item, such as "ms/step".
  const std::optional<TypedUnit> time = simple_unit(numerator);
  if (time && time->dimension == UnitKind::kTime) {
    std::string item = item_named(denominator);
    if (denominator == "token" || denominator == "tok") item = "token";
    if (!item.empty()) return TypedUnit{UnitKind::kTime, time->scale, item};
  }
  return simple_unit(unit);
}

/// Splits a heading whose last words are a unit, as in "mean_latency_s".
std::optional<ColumnHeading> split_off_last_unit(const std::string& heading) {
  static const RE2 ends_in_per("(?i)(/|per)[ _]*$");
  static const RE2 names_time("(?i)time|latency|duration|ttft|tpot|itl");
  constexpr const char* kSeparators = " _,/";
  if (heading.size() == 1) return std::nullopt;  // "H" and "W" alone are sizes
  for (std::size_t start = 0; start < heading.size(); ++start) {
    if (start > 0 && !contains(kSeparators, heading.substr(start - 1, 1))) continue;
    const std::string last_words = heading.substr(start);
    const std::optional<TypedUnit> unit = parse_unit(last_words);
    if (!unit || lower_case(last_words) == "min") continue;  // "min" is a statistic
    const std::string name = heading.substr(0, start);
    // "Latency / s" is a time, and "Widgets/s" is not.
    if (unit->dimension == UnitKind::kTime && RE2::PartialMatch(name, ends_in_per) &&
        !RE2::PartialMatch(name, names_time)) {
      return std::nullopt;
    }
    return ColumnHeading{name.substr(0, name.find_last_not_of(kSeparators) + 1), unit};
  }
  return std::nullopt;
}

/// Splits a heading that has a unit in brackets, as in "Latency (mean, ms)".
std::optional<ColumnHeading> split_off_bracketed_unit(const std::string& heading) {
  static const RE2 bracketed(R"([(\[]([^()\[\]]*)[)\]])", RE2::Latin1);
  re2::StringPiece inside;
  for (re2::StringPiece rest(heading); RE2::FindAndConsume(&rest, bracketed, &inside);) {
    for (const std::string_view part : split({inside.data(), inside.size()}, ',')) {
      const std::optional<TypedUnit> unit = parse_unit(part);
      if (!unit) continue;
      std::string name = heading;
      name.erase(static_cast<std::size_t>(inside.data() - heading.data()) - 1, inside.size() + 2);
      return ColumnHeading{std::string(trim(name)), unit};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<TypedUnit> parse_unit(std::string_view text) {
  static const RE2 per_device("/(gpu|device|chip)$");
  static const RE2 per_user(R"(.+/s/(user|request|req|stream))");
  std::string normalised = normalise_unit(text);
  const bool is_per_device = RE2::Replace(&normalised, per_device, "");
  if (RE2::FullMatch(normalised, per_user)) return TypedUnit{UnitKind::kOther};
  std::optional<TypedUnit> unit = whole_unit(normalised);
  if (unit) unit->per_device = is_per_device;
  return unit;
}

ColumnHeading parse_heading(std::string_view text) {
  static const RE2 arrows("\xE2\x86[\x91\x93]", RE2::Latin1);  // ↑ and ↓ say which is better
  std::string heading(text);
  RE2::GlobalReplace(&heading, arrows, "");
  // Chinese and Japanese text has full-width brackets.
  RE2::GlobalReplace(&heading, "（", " (");
  RE2::GlobalReplace(&heading, "）", ")");
  heading = trim(heading);
  if (const auto parts = split_off_bracketed_unit(heading)) return *parts;
  // A remark may follow the unit, as in "Tokens/s (output)".
  const std::size_t remark = std::min(heading.find_first_of("(["), heading.size());
  if (const auto parts = split_off_last_unit(std::string(trim(heading.substr(0, remark))))) {
    return {std::string(trim(parts->name + " " + heading.substr(remark))), parts->unit};
  }
  return split_off_last_unit(heading).value_or(ColumnHeading{heading});
}

}  // namespace laptime
