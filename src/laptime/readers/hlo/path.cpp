#include "laptime/readers/hlo/path.h"

#include <algorithm>
#include <array>

#include "laptime/base/text.h"

namespace laptime::hlo {
namespace {

// No model nests its scopes this deeply. The limit bounds what a malformed path adds to a profile.
constexpr std::size_t kMaxScopeDepth = 32;

/// Returns whether JAX added this part of a path: for control flow, a call, or an einsum's
/// subscripts.
bool is_structure(std::string_view name) {
  constexpr std::array kWords{"while",           "body",       "cond",      "scan",
                              "checkpoint",      "remat",      "remat2",    "rematted_computation",
                              "closed_call",     "core_call",  "shard_map", "custom_jvp_call",
                              "custom_vjp_call", "pallas_call"};
  return name.empty() || contains(name, "->") || std::ranges::find(kWords, name) != kWords.end() ||
         (name.starts_with("branch_") && name.ends_with("_fun"));
}

/// Removes the opening of a transformation, such as "jvp(", from the front of `name`.
bool consume_transformation(std::string_view& name) {
  return consume(name, "jvp(") || consume(name, "transpose(") || consume(name, "vmap(") ||
         consume(name, "remat(");
}

/// Returns "mlp" for "transpose(jvp(mlp))". The name of a compiled function is not a scope, and
/// gives empty text.
std::string_view unwrapped(std::string_view name) {
  while (name.ends_with(')')) {
    if (name.starts_with("jit(") || name.starts_with("pjit(") || name.starts_with("pmap(")) {
      return "";
    }
    if (!consume_transformation(name)) break;
    name.remove_suffix(1);
  }
  return name;
}

}  // namespace

Path read_path(std::string_view text) {
  text = text.substr(0, text.find(';'));  // an op that was merged from several has all their paths
  Path path;
  if (contains(text, "jvp(")) path.phase = Phase::kForward;
  if (contains(text, "transpose(")) path.phase = Phase::kBackward;
  if (contains(text, "rematted_computation")) path.phase = Phase::kRecompute;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' || text[at] == '[') ++depth;
    if (text[at] == ')' || text[at] == ']') --depth;
    if (text[at] != '/' || depth != 0) continue;
    const std::string_view name = unwrapped(text.substr(start, at - start));
    if (!is_structure(name) && path.scope.size() < kMaxScopeDepth) path.scope.emplace_back(name);
    start = at + 1;
  }
  return path;
}

}  // namespace laptime::hlo
