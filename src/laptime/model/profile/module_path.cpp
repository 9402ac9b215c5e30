#include "laptime/model/profile/module_path.h"

#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/text.h"

namespace laptime {
namespace {

const RE2& layer_number() {
  static const RE2 pattern(R"((?i)((?:layer|block)s?[._ -]?|\.)(\d+)\b)");
  return pattern;
}

}  // namespace

std::string layer_path(const Scope& scope) {
  static const RE2 names_layer(R"((?i)(?:layer|block)s?[._ -]?\d+|[a-z]\.\d+(?:$|[.)]))");
  const auto first = std::ranges::find_if(
      scope, [](const std::string& name) { return RE2::PartialMatch(name, names_layer); });
  return join({first, scope.end()}, "/");
}

std::vector<std::string> enclosing_paths(std::string_view path) {
  std::vector<std::string> paths;
  for (std::size_t end = 0; end != std::string_view::npos && !path.empty();) {
    end = path.find('/', end + 1);
    paths.emplace_back(path.substr(0, end));
  }
  return paths;
}

std::string folded_path(std::string path) {
  RE2::GlobalReplace(&path, layer_number(), R"(\1*)");
  return path;
}

std::string outermost_number(const std::string& path) {
  std::string number;
  RE2::PartialMatch(path, layer_number(), nullptr, &number);
  return number;
}

std::string class_path(std::string path) {
  static const RE2 position(R"(\.\d+(/|$))");
  RE2::GlobalReplace(&path, position, R"(\1)");
  return path;
}

std::string module_label(std::string_view path) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(path, '/')) {
    if (!parts.empty() && part.starts_with(parts.back() + ".")) parts.pop_back();
    parts.emplace_back(part);
  }
  return join(parts, "/");
}

}  // namespace laptime
