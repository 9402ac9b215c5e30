#include "laptime/measure/bisect/changed_lines.h"

#include <re2/re2.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/measure/machine/code_files.h"

namespace laptime {
namespace {

// These keep the report to a screen.
constexpr std::size_t kMaxHunksShown = 4;
constexpr std::size_t kMaxLinesOfHunk = 10;
// Reading a file takes a process, and a commit that changes more is a reformat or an import.
constexpr std::size_t kMaxFilesExamined = 200;
// A cause with less of the slowdown is a side effect, or noise.
constexpr double kMinShareOfSlowdown = 0.2;

// A function is the most exact place that a trace gives. A module's class also covers the lines
// that set it up, and an operator's name may stand anywhere.
constexpr int kScoreOfFunction = 4;
constexpr int kScoreOfClass = 2;
constexpr int kScoreOfOperator = 1;

struct Hunk {
  ChangedLines change;
  int length = 0;                ///< In the file as it is afterwards.
  std::set<std::string> scopes;  ///< The functions and classes that it is in, or defines.
  int score = 0;
};

/// What the causes of a slowdown name.
struct Pointers {
  std::vector<std::string> sources;  ///< "model.py:41 forward"
  std::vector<std::string> classes;  ///< The innermost module comes first.
  std::vector<std::string> operators;
};

std::vector<Hunk> parse_patch(const std::string& patch) {
  static const RE2 header(R"(@@ -[\d,]+ \+(\d+)(?:,(\d+))? @@.*)", RE2::Latin1);
  std::vector<Hunk> hunks;
  std::string path;
  bool is_in_hunk = false;
  for (std::string_view line : split(patch, '\n')) {
    int start = 0;
    std::string length;
    if (line.starts_with("diff ")) {
      is_in_hunk = false;
    } else if (RE2::FullMatch(line, header, &start, &length)) {
      hunks.push_back({{path, std::max(start, 1)}, parse_number<int>(length).value_or(1)});
      is_in_hunk = true;
    } else if (is_in_hunk && (line.starts_with('+') || line.starts_with('-'))) {
      hunks.back().change.lines.emplace_back(trim_back(line));
    } else if (!is_in_hunk && (consume(line, "--- a/") || consume(line, "+++ b/"))) {
      path = trim_back(line);
    }
  }
  return hunks;
}

std::optional<std::string> defined_name(std::string_view line) {
  static const RE2 definition(R"(^\s*(?:async\s+)?(?:def|class)\s+(\w+))", RE2::Latin1);
  std::string name;
  if (!RE2::PartialMatch(line, definition, &name)) return std::nullopt;
  return name;
}

/// Reads the scopes of a hunk from the indentation of a Python file.
void add_scopes(const std::vector<std::string_view>& file, Hunk& hunk) {
  const auto indentation = [](std::string_view line) {
    return line.size() - trim_front(line).size();
  };
  std::size_t depth = std::string::npos;
  for (const std::string& line : hunk.change.lines) {
    const std::string_view code = std::string_view(line).substr(1);
    if (!trim(code).empty()) depth = std::min(depth, indentation(code));
    if (const auto name = defined_name(code)) hunk.scopes.insert(*name);
  }
  for (auto i = std::min(static_cast<std::size_t>(hunk.change.line), file.size()); i-- > 0;) {
    const std::string_view code = trim(file[i]);
    if (code.empty() || code.starts_with('#') || code.starts_with(')')) continue;
    if (indentation(file[i]) >= depth) continue;
    depth = indentation(file[i]);
    if (const auto name = defined_name(code)) hunk.scopes.insert(*name);
  }
  if (hunk.scopes.empty()) hunk.scopes.insert("<module>");
}

void add_pointers(const Where& where, Pointers& pointers) {
  if (!where.source.empty()) pointers.sources.push_back(where.source);
  std::vector<std::string_view> modules = split(where.place, '/');
  std::ranges::reverse(modules);
  for (const std::string_view name : modules) {
    pointers.classes.emplace_back(name.substr(0, name.find('.')));
  }
}

Pointers pointers_of(const Diff& why) {
  Pointers pointers;
  const Nanos least = fraction_of(why.judgement.mean_delta(), kMinShareOfSlowdown);
  for (const Cause& cause : why.causes) {
    if (cause.time < least || cause.kind == CauseKind::kOther) continue;
    add_pointers(cause.where, pointers);
    for (const auto& [index, time] : cause.claims) {
      if (time < fraction_of(cause.time, kMinShareOfSlowdown)) continue;
      const Line line = merged(why.lines[index].b.lines);
      if (!line.sources.empty()) pointers.sources.push_back(line.sources[0].name);
      // Idle time is charged to a function or to a call.
      if (!line.operators.empty()) pointers.sources.push_back(line.operators[0].name);
      if (!line.operators.empty()) pointers.operators.push_back(line.operators[0].name);
      pointers.operators.push_back(why.lines[index].key().operation);
    }
  }
  return pointers;
}

/// A trace gives a file's path from wherever Python found it.
bool is_at(const Hunk& hunk, const std::string& source) {
  static const RE2 location(R"((.+):(\d+)(?: (.*))?)", RE2::Latin1);
  std::string file;
  int line = 0;
  std::string function;
  if (!RE2::FullMatch(source, location, &file, &line, &function)) return false;
  const std::string path = "/" + hunk.change.path;
  if (!path.ends_with("/" + file) && !file.ends_with(path)) return false;
  return hunk.scopes.contains(function) ||
         (line >= hunk.change.line && line < hunk.change.line + hunk.length);
}

bool calls(const Hunk& hunk, std::string_view operation) {
  operation.remove_prefix(operation.rfind(':') + 1);
  const std::string call = std::string(operation) + "(";
  return !operation.empty() && std::ranges::any_of(hunk.change.lines, [&](const std::string& line) {
    return contains(line, "." + call) || contains(line, " " + call);
  });
}

void score(const Pointers& pointers, Hunk& hunk) {
  const auto add = [&](const std::vector<std::string>& names, int worth, const auto& matches) {
    const auto found = std::ranges::find_if(names, matches);
    if (found == names.end()) return;
    if (hunk.score == 0) hunk.change.named = *found;
    hunk.score += worth;
  };
  add(pointers.sources, kScoreOfFunction, [&](const auto& source) { return is_at(hunk, source); });
  add(pointers.classes, kScoreOfClass,
      [&](const auto& name) { return hunk.scopes.contains(name); });
  add(pointers.operators, kScoreOfOperator, [&](const auto& name) { return calls(hunk, name); });
}

void score_all(const Repository& repository, const std::string& commit, const Diff& why,
               std::vector<Hunk>& hunks) {
  const Pointers pointers = pointers_of(why);
  std::map<std::string, std::string> files;
  for (Hunk& hunk : hunks) {
    const std::string& path = hunk.change.path;
    if (path.ends_with(".py") && !files.contains(path) && files.size() < kMaxFilesExamined) {
      files[path] =
          repository.try_output({"cat-file", "blob", join({commit, path}, ":")}).value_or("");
    }
    if (files.contains(path)) add_scopes(split(files[path], '\n'), hunk);
    if (is_code_name(path)) score(pointers, hunk);
  }
}

}  // namespace

std::vector<ChangedLines> changed_lines(const Repository& repository, const std::string& before,
                                        const std::string& after, const Diff* why,
                                        const Secrets& secrets) {
  std::vector<Hunk> hunks =
      parse_patch(repository.output({"diff-tree", "-r", "-M", "--unified=0", before, after}));
  std::erase_if(hunks, [](const Hunk& hunk) { return is_never_code(hunk.change.path); });
  if (why != nullptr) score_all(repository, after, *why, hunks);
  std::ranges::stable_sort(hunks, std::greater(), [](const Hunk& hunk) {
    return std::pair(hunk.score, is_code_name(hunk.change.path));
  });
  std::vector<ChangedLines> shown;
  for (Hunk& hunk : hunks) {
    if (shown.size() == kMaxHunksShown || (hunk.score == 0 && hunks[0].score > 0)) break;
    std::vector<std::string>& lines = hunk.change.lines;
    if (lines.size() > kMaxLinesOfHunk) {
      // Of a long change, the lines that were added tell more.
      if (hunk.length > 0) std::erase_if(lines, [](auto& line) { return line.starts_with('-'); });
      if (lines.size() > kMaxLinesOfHunk) {
        lines.resize(kMaxLinesOfHunk);
        lines.emplace_back("...");
      }
    }
    for (std::string& line : lines) line = line[0] + secrets.remove_from(line.substr(1));
    shown.push_back(std::move(hunk.change));
  }
  return shown;
}

}  // namespace laptime
