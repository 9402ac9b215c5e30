#include "laptime/readers/results/quantity.h"

#include <re2/re2.h>

#include <map>

#include "laptime/base/text.h"

namespace laptime {
namespace {

std::string compact_unit(std::string_view text) {
  static const RE2 per(R"([ _]+per[ _]+)");
  static const RE2 seconds(R"(\b(seconds?|secs?)\b)");
  static const RE2 micro("\xC2?\xB5|\xCE\xBC", RE2::Latin1);
  static const RE2 between("([a-z])[ _]([a-z])");
  static const RE2 bits(R"(\b([MGT])(?:b(?:/s|ps)|bits?/s))");
  static const RE2 device_first("/(gpu|device|chip)/s$");
  std::string unit(trim(text));
  RE2::Replace(&unit, bits, R"(\1bit/s)");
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

std::string item_named(const std::string& word) {
  static const RE2 known(
      "(req|request|q|query|querie|img|image|sample|step|it|iter|iteration|video|frame|seq|"
      "sequence|op)s?");
  const std::map<std::string, std::string> longer{
      {"req", "request"},  {"q", "request"}, {"query", "request"}, {"querie", "request"},
      {"img", "image"},    {"it", "step"},   {"iter", "step"},     {"iteration", "step"},
      {"seq", "sequence"}, {"op", "call"}};
  std::string item;
  if (!RE2::FullMatch(word, known, &item)) return "";
  return longer.contains(item) ? longer.at(item) : item;
}

std::optional<TypedUnit> plain_unit(const std::string& unit) {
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
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Heading> ending_in_unit(const std::string& name) {
  for (std::size_t start = 0; start < name.size(); ++start) {
    if (start > 0 && !contains(" _,/", name.substr(start - 1, 1))) continue;
    const std::optional<TypedUnit> unit = parse_unit(name.substr(start));
    // "H" and "W" alone are sizes, and "min" is a statistic.
    if (!unit || (start == 0 && name.size() == 1) || lower_case(name.substr(start)) == "min") {
      continue;
    }
    const std::string before = name.substr(0, start);
    // "Latency / s" is a time, and "Widgets/s" is not.
    const bool divides =
        RE2::PartialMatch(before, "(?i)(/|per)[ _]*$") && unit->dimension == UnitKind::kTime;
    if (divides && !RE2::PartialMatch(before, "(?i)time|latency|duration|ttft|tpot|itl")) {
      return std::nullopt;
    }
    return Heading{before.substr(0, before.find_last_not_of(" _,/") + 1), unit};
  }
  return std::nullopt;
}

}  // namespace

std::optional<TypedUnit> parse_unit(std::string_view text) {
  static const RE2 per_device("/(gpu|device|chip)$");
  static const RE2 tokens("(k/?|m/?)?(?:t|toks?|tokens?)/s");
  std::string unit = compact_unit(text);
  const bool each = RE2::Replace(&unit, per_device, "");
  if (RE2::FullMatch(unit, R"(.+/s/(user|request|req|stream))")) return TypedUnit{UnitKind::kOther};
  const std::string before = unit.substr(0, unit.find('/'));
  const std::string after = unit.substr(std::min(before.size() + 1, unit.size()));
  std::optional<TypedUnit> found = plain_unit(unit);
  const std::optional<TypedUnit> first = plain_unit(before);
  const bool of_time = first && first->dimension == UnitKind::kTime;
  if (std::string prefix; RE2::FullMatch(unit, tokens, &prefix)) {
    found = {UnitKind::kTokenRate, prefix.starts_with('m') ? 1e6 : 1};
    if (prefix.starts_with('k')) found->scale = 1e3;
  } else if (!item_named(before).empty() && (after == "s" || after == "min")) {
    found = {UnitKind::kItemRate, after == "s" ? 1 : 1.0 / 60, item_named(before)};
  } else if (of_time && (!item_named(after).empty() || after == "token" || after == "tok")) {
    found = {UnitKind::kTime, first->scale, after.starts_with("tok") ? "token" : item_named(after)};
  }
  if (found) found->per_device = each;
  return found;
}

Heading parse_heading(std::string_view text) {
  static const RE2 bracketed(R"([(\[]([^()\[\]]*)[)\]])", RE2::Latin1);
  static const RE2 arrows("\xE2\x86[\x91\x93]", RE2::Latin1);
  std::string name(text);
  RE2::GlobalReplace(&name, arrows, "");
  RE2::GlobalReplace(&name, "（", " (");
  RE2::GlobalReplace(&name, "）", ")");
  name = trim(name);
  re2::StringPiece inside;
  for (re2::StringPiece rest(name); RE2::FindAndConsume(&rest, bracketed, &inside);) {
    const auto start = static_cast<std::size_t>(inside.data() - name.data()) - 1;
    for (const std::string_view part : split({inside.data(), inside.size()}, ',')) {
      if (const auto unit = parse_unit(part)) {
        return {std::string(trim(name.substr(0, start) + name.substr(start + inside.size() + 2))),
                unit};
      }
    }
  }
  // "Tokens/s (output)"
  const std::size_t remark = std::min(name.find_first_of("(["), name.size());
  std::optional<Heading> heading = ending_in_unit(std::string(trim(name.substr(0, remark))));
  if (heading) heading->name = trim(heading->name + " " + name.substr(remark));
  return heading ? *heading : ending_in_unit(name).value_or(Heading{name});
}

}  // namespace laptime
