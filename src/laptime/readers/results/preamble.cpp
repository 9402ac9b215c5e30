// Reads what stands above a benchmark's figures in pasted text.
#include <re2/re2.h>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/pasted.h"

namespace laptime {
namespace {

// A server's log may stand between two runs. A run's heading is among the last lines.
constexpr std::size_t kMostHeadings = 200;
// A longer line is prose.
constexpr std::size_t kLongestCaption = 80;

bool is_benchmark_command(const std::string& text) {
  static const RE2 command(
      R"((vllm(-omni)? +bench +\w+|bench(mark)?_(serving|latency|throughput|one_batch|offline_throughput)(\.py)?|sglang\.benchmark\.\w+) +(--?[a-z]|\\))",
      RE2::Latin1);
  return RE2::PartialMatch(text, command);
}

bool is_echo(const std::string& text) {
  return contains(text, "Namespace(") && contains(text, "=");
}

/// argparse takes any unambiguous beginning of an option, and manuals use these.
std::string argument_name(std::string_view spelling) {
  static const std::map<std::string, std::string> longer{
      {"num_prompt", "num_prompts"}, {"model_path", "model"},  {"batch", "batch_size"},
      {"input", "input_len"},        {"output", "output_len"}, {"warmup_requests", "num_warmups"}};
  const std::string name = snake_case(spelling);
  return longer.contains(name) ? longer.at(name) : name;
}

std::string without_quotes(const std::string& value) {
  const bool is_quoted = value.size() >= 2 && contains("'\"", value.substr(0, 1));
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

/// These may hold a key under any name. "TP=2" cannot, and is a usual heading.
bool is_command_or_assignment(const std::string& text) {
  static const RE2 command(
      R"(^([!%$~/]|\.[/\\]|(?i:export|setx?|setenv|unset|set-item) |(env|sudo|cd|echo|source|curl|wget|git|pip|uv|ssh|docker|)"
      R"(kubectl|python[\d.]*|\w+ (serve|login)|\S+-serve) |[a-z]\S* (.* )?--?[a-z])|\\$)",
      RE2::Latin1);
  static const RE2 assignment(R"((^|[\s:])\w+ *= *([^\d\s]|\d{6}|\d+[A-Za-z]\w))", RE2::Latin1);
  return RE2::PartialMatch(text, command) || RE2::PartialMatch(text, assignment);
}

/// Nothing for prose, code, a log's line, or what the tools print with each run.
std::optional<Caption> caption_in(const PastedLine& line) {
  static const RE2 marked(R"((#*)(?:[?!]{3}\+? \w+|[-+] |-{3,}|[#*=>|"\s])*(.*?)[#*=<|:;,"\s-]*)",
                          RE2::Latin1);
  static const RE2 unfit(
      R"((?i)^((in|out)put tokens:|error:|warning:|tip:|\[|(real|user|sys)\s+\d)|)"
      R"(\b(saved|saving|written) .*\b(to|in)\b|[{}|`]|\(\)|://|[a-z]\.+$)",
      RE2::Latin1);
  std::string hashes;
  std::string text;
  if (line.text.size() > 2 * kLongestCaption ||
      !RE2::FullMatch(line.text, marked, &hashes, &text)) {
    return std::nullopt;
  }
  const bool is_command = line.is_typed && hashes.empty();
  if (text.empty() || text.size() > kLongestCaption || RE2::PartialMatch(text, unfit) ||
      is_command || is_command_or_assignment(text) || redact(text) != text) {
    return std::nullopt;
  }
  return Caption{printable(text), hashes.size()};
}

}  // namespace

char diff_sign(const PastedLine& line) {
  static const RE2 changed("^[-+][A-Za-z|]", RE2::Latin1);
  return RE2::PartialMatch(line.text, changed) ? line.text[0] : '\0';
}

bool Preamble::begins_run(const PastedLine& line) {
  return is_echo(line.text) || is_benchmark_command(line.text);
}

void Preamble::read_command(const std::string& text) {
  static const RE2 option(
      R"re((?:^|\s)--?([a-z][\w-]*)(?:[= ]+("[^"]*"|'[^']*'|[^-\s\\"'][^\s"']*))?)re", RE2::Latin1);
  command_lines_.insert(text);
  if (const std::size_t comment = text.find(" # "); comment != std::string::npos) {
    others_.push_back({.text = text.substr(comment + 1)});
  }
  if (!continues_) commands_.emplace_back();
  continues_ = text.ends_with('\\');
  std::string name;
  std::string value;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, option, &name, &value);) {
    if (name == "m" || contains_any(value, {"$", "<"})) continue;
    commands_.back()[argument_name(name)] = value.empty() ? "True" : without_quotes(value);
  }
}

void Preamble::read(const PastedLine& line) {
  static const RE2 argument(R"re([(,] ?(\w+)=('[^']*'|\[[^\]]*\]|\{[^}]*\}|[^,()]*))re",
                            RE2::Latin1);
  static const RE2 bar(R"(^\d+%\|.*\| *\d+/(\d+) \[)", RE2::Latin1);
  if (continues_ || is_benchmark_command(line.text)) return read_command(line.text);
  // In a manual, output stands in a fence of its own, and may be of another count of prompts.
  if (!commands_.empty() && line.text.starts_with("```")) commands_.back().erase("num_prompts");
  if (is_echo(line.text)) {
    static const RE2 address(" at 0x[0-9a-fA-F]+");
    std::string echo = line.text;
    RE2::GlobalReplace(&echo, address, "");
    command_lines_.insert(echo);
    std::string name;
    std::string value;
    for (re2::StringPiece rest(line.text); RE2::FindAndConsume(&rest, argument, &name, &value);) {
      echoed_[argument_name(name)] = without_quotes(value);
    }
  } else if (double total = 0; RE2::PartialMatch(line.text, bar, &total)) {
    requests_sent_ = total;
  } else if (contains(line.text, "Starting main benchmark run")) {
    requests_sent_.reset();  // that was the warm-up's bar
  } else {
    others_.push_back(line);
  }
}

std::map<std::string, std::string> Preamble::arguments() const {
  std::map<std::string, std::string> all = echoed_;
  if (!commands_.empty()) {
    // Of several commands, any could be the one whose output follows.
    for (const auto& entry : commands_.back()) {
      const auto agrees = [&](const auto& command) {
        return command.contains(entry.first) && command.at(entry.first) == entry.second;
      };
      if (std::ranges::all_of(commands_, agrees)) all.insert(entry);
    }
  }
  std::erase_if(all,
                [](const auto& entry) { return entry.second == "None" || entry.second.empty(); });
  return all;
}

TextAbove Preamble::text_above(const PastedLine& first) const {
  static const RE2 rule_or_bar(R"([[:punct:]\s]*|```\w*|.*\d%( Completed )?\|.*|\|.*elapsed.*)",
                               RE2::Latin1);
  static const RE2 counter(
      R"((?i)\W*(run|repeat|trial|iteration|attempt|round|rep)\W*\d+(\W+(of +)?\d+)?\W*)",
      RE2::Latin1);
  TextAbove above{.commands = command_lines_};
  for (std::size_t i = 0; i < others_.size(); ++i) {
    const PastedLine& line = others_[i];
    if (RE2::FullMatch(line.text, rule_or_bar)) continue;
    if (RE2::FullMatch(line.text, counter)) {
      above.is_counted = true;
    } else {
      above.lines.insert(line.text);
    }
    const bool is_logged = line.is_stamped && !first.is_stamped;
    const bool is_continued = i > 0 && others_[i - 1].text.ends_with('\\');
    if (is_logged || is_continued || i + kMostHeadings < others_.size()) continue;
    if (const auto heading = caption_in(line)) above.headings.push_back(*heading);
  }
  // Another address is most likely another server.
  const std::map<std::string, std::string> all = arguments();
  for (const char* name : {"base_url", "host", "port"}) {
    if (!all.contains(name)) continue;
    above.headings.push_back({printable(join({name, redact(all.at(name))}, " "))});
  }
  if (const char sign = diff_sign(first); sign != '\0') {
    above.commands.emplace(1, sign);
    above.headings.push_back({sign == '-' ? "before" : "after"});
  }
  return above;
}

}  // namespace laptime
