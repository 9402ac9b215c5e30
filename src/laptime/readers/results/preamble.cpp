#include "laptime/readers/results/preamble.h"

#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/lookups.h"

namespace laptime {
namespace {

// A server's log may stand between two runs. A run's heading is among the last lines above it.
constexpr std::size_t kMaxLinesBelowHeading = 200;
// A longer line is prose. With its "#"s and rules, a heading may be twice as long.
constexpr std::size_t kMaxHeadingLength = 80;

bool is_benchmark_command(const std::string& text) {
  static const RE2 command(
      R"((vllm(-omni)? +bench +\w+|)"
      R"(bench(mark)?_(serving|latency|throughput|one_batch|offline_throughput)(\.py)?|)"
      R"(sglang\.benchmark\.\w+) +(--?[a-z]|\\))",
      RE2::Latin1);
  return RE2::PartialMatch(text, command);
}

/// The tools begin by printing their arguments, as argparse's "Namespace(model='x', ...)".
bool is_echo(const std::string& text) {
  return contains(text, "Namespace(") && contains(text, "=");
}

/// argparse takes any unambiguous beginning of an option, and manuals use these.
std::string argument_name(std::string_view spelling) {
  static const NameAliases aliases{
      {"num_prompt", "num_prompts"}, {"model_path", "model"},  {"batch", "batch_size"},
      {"input", "input_len"},        {"output", "output_len"}, {"warmup_requests", "num_warmups"}};
  return canonical_name(snake_case(spelling), aliases);
}

std::string without_quotes(const std::string& value) {
  const bool is_quoted = value.size() >= 2 && (value[0] == '\'' || value[0] == '"');
  if (is_quoted) return value.substr(1, value.size() - 2);
  return value;
}

/// A command or an assignment may hold a secret under any name, so it must not become a run's name.
/// "TP=2" cannot hold one, and is a usual heading.
bool is_command_or_assignment(const std::string& text) {
  static const RE2 command(
      R"(^([!%$~/]|\.[/\\]|(?i:export|setx?|setenv|unset|set-item) |)"
      R"((env|sudo|cd|echo|source|curl|wget|git|pip|uv|ssh|docker|)"
      R"(kubectl|python[\d.]*|\w+ (serve|login)|\S+-serve) |[a-z]\S* (.* )?--?[a-z])|\\$)",
      RE2::Latin1);
  static const RE2 assignment(R"((^|[\s:])\w+ *= *([^\d\s]|\d{6}|\d+[A-Za-z]\w))", RE2::Latin1);
  return RE2::PartialMatch(text, command) || RE2::PartialMatch(text, assignment);
}

/// Returns nothing for prose, code, a log's line, or what the tools print with each run.
std::optional<TextHeading> heading_in(const PastedLine& line) {
  static const RE2 decorated(
      R"((#*)(?:[?!]{3}\+? \w+|[-+] |-{3,}|[#*=>|"\s])*(.*?)[#*=<|:;,"\s-]*)", RE2::Latin1);
  static const RE2 no_heading(
      R"((?i)^((in|out)put tokens:|error:|warning:|tip:|\[|(real|user|sys)\s+\d)|)"
      R"(\b(saved|saving|written) .*\b(to|in)\b|[{}|`]|\(\)|://|[a-z]\.+$)",
      RE2::Latin1);
  if (line.text.size() > 2 * kMaxHeadingLength) return std::nullopt;
  std::string hashes;
  std::string text;
  if (!RE2::FullMatch(line.text, decorated, &hashes, &text)) return std::nullopt;
  if (text.empty() || text.size() > kMaxHeadingLength || RE2::PartialMatch(text, no_heading)) {
    return std::nullopt;
  }
  const bool is_typed_command = line.had_prompt && hashes.empty();
  const bool holds_secret = redact(text) != text;
  if (is_typed_command || is_command_or_assignment(text) || holds_secret) return std::nullopt;
  return TextHeading{printable(text), hashes.size()};
}

}  // namespace

bool Preamble::begins_run(const PastedLine& line) {
  return is_echo(line.text) || is_benchmark_command(line.text);
}

void Preamble::read_command(const std::string& text) {
  static const RE2 option(
      R"re((?:^|\s)--?([a-z][\w-]*)(?:[= ]+("[^"]*"|'[^']*'|[^-\s\\"'][^\s"']*))?)re", RE2::Latin1);
  command_lines_.insert(text);
  if (const std::size_t comment = text.find(" # "); comment != std::string::npos) {
    other_lines_.push_back({.text = text.substr(comment + 1)});
  }
  if (!command_continues_) commands_.emplace_back();
  command_continues_ = text.ends_with('\\');
  std::string name;
  std::string value;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, option, &name, &value);) {
    // "-m" is Python's own option. "$N" and "<N>" do not say what the value was.
    if (name == "m" || contains_any(value, {"$", "<"})) continue;
    if (value.empty()) value = "True";  // as argparse echoes a flag
    commands_.back()[argument_name(name)] = without_quotes(value);
  }
}

void Preamble::read_echo(const std::string& text) {
  static const RE2 argument(R"re([(,] ?(\w+)=('[^']*'|\[[^\]]*\]|\{[^}]*\}|[^,()]*))re",
                            RE2::Latin1);
  // An object's address differs between runs of the same command.
  static const RE2 address(" at 0x[0-9a-fA-F]+");
  std::string without_addresses = text;
  RE2::GlobalReplace(&without_addresses, address, "");
  command_lines_.insert(without_addresses);
  std::string name;
  std::string value;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, argument, &name, &value);) {
    echoed_[argument_name(name)] = without_quotes(value);
  }
}

void Preamble::read(const PastedLine& line) {
  static const RE2 bar(R"(^\d+%\|.*\| *\d+/(\d+) \[)", RE2::Latin1);
  if (command_continues_ || is_benchmark_command(line.text)) {
    read_command(line.text);
    return;
  }
  // In a manual, output stands in a code block of its own, and may be of another count of prompts.
  if (!commands_.empty() && line.text.starts_with("```")) commands_.back().erase("num_prompts");
  if (is_echo(line.text)) {
    read_echo(line.text);
  } else if (double total = 0; RE2::PartialMatch(line.text, bar, &total)) {
    requests_sent_ = total;
  } else if (contains(line.text, "Starting main benchmark run")) {
    requests_sent_.reset();  // the bar so far was the warm-up's
  } else {
    other_lines_.push_back(line);
  }
}

BenchmarkArguments Preamble::arguments() const {
  BenchmarkArguments all = echoed_;
  if (!commands_.empty()) {
    // Of several commands, any could be the one whose output follows, so they must all agree.
    for (const auto& argument : commands_.back()) {
      const auto agrees = [&](const BenchmarkArguments& command) {
        return command.contains(argument.first) && command.at(argument.first) == argument.second;
      };
      if (std::ranges::all_of(commands_, agrees)) all.insert(argument);
    }
  }
  std::erase_if(all, [](const auto& argument) {
    return argument.second == "None" || argument.second.empty();
  });
  return all;
}

TextAbove Preamble::text_above(const PastedLine& first) const {
  static const RE2 rule_or_bar(R"([[:punct:]\s]*|```\w*|.*\d%( Completed )?\|.*|\|.*elapsed.*)",
                               RE2::Latin1);
  static const RE2 repeat_number(
      R"((?i)\W*(run|repeat|trial|iteration|attempt|round|rep)\W*\d+(\W+(of +)?\d+)?\W*)",
      RE2::Latin1);
  TextAbove above{.commands = command_lines_};
  for (std::size_t i = 0; i < other_lines_.size(); ++i) {
    const PastedLine& line = other_lines_[i];
    if (RE2::FullMatch(line.text, rule_or_bar)) continue;
    if (RE2::FullMatch(line.text, repeat_number)) {
      above.is_numbered_repeat = true;
    } else {
      above.lines.insert(line.text);
    }
    const bool is_from_other_logger = line.had_prefix && !first.had_prefix;
    const bool continues_command = i > 0 && other_lines_[i - 1].text.ends_with('\\');
    const bool is_far_above = i + kMaxLinesBelowHeading < other_lines_.size();
    if (is_from_other_logger || continues_command || is_far_above) continue;
    if (const auto heading = heading_in(line)) above.headings.push_back(*heading);
  }
  // Another address is most likely another server.
  const BenchmarkArguments all = arguments();
  for (const char* name : {"base_url", "host", "port"}) {
    if (!all.contains(name)) continue;
    above.headings.push_back({printable(join({name, redact(all.at(name))}, " "))});
  }
  // The two sides of a diff count as different commands, so that they are never repeats.
  if (const char sign = diff_sign(first); sign != '\0') {
    above.commands.emplace(1, sign);
    above.headings.push_back({sign == '-' ? "before" : "after"});
  }
  return above;
}

}  // namespace laptime
