#include "laptime/compare/counterparts.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"

namespace laptime {
namespace {

/// A server chooses its own precision. An operator is asked for one.
bool is_demand(FactRole role, bool serves) {
  return role == FactRole::kWorkload || role == FactRole::kShape || role == FactRole::kDataset ||
         role == FactRole::kLoad || (role == FactRole::kPrecision && !serves);
}

/// The names of the facts that only one has, or in which the two differ.
std::set<std::string> differing_facts(const Run& a, const Run& b) {
  std::set<std::string> names;
  for (const auto& [name, fact] : a.facts) {
    if (!b.facts.contains(name) || !is_same(fact, b.facts.at(name))) names.insert(name);
  }
  for (const auto& [name, fact] : b.facts) {
    if (!a.facts.contains(name)) names.insert(name);
  }
  return names;
}

/// What tells a result from the others of its run. Its counterpart must agree in that.
struct Identity {
  std::set<std::string> facts;
  bool needs_name = false;
  std::string place;  ///< " at low", if it is not alone.
};

Identity identity_of(const Run& own, const std::vector<Run>& all) {
  Identity identity;
  std::set<std::string> among_namesakes;
  for (const Run& sibling : all) {
    if (&sibling == &own || !sibling.passed()) continue;
    const std::set<std::string> names = differing_facts(own, sibling);
    identity.facts.insert(names.begin(), names.end());
    identity.needs_name = identity.needs_name || names.empty();
    if (sibling.name == own.name) among_namesakes.insert(names.begin(), names.end());
  }
  std::vector<std::string> words;
  if (all.size() > 1 && !own.name.empty()) words.push_back(own.name);
  for (const std::string& name : among_namesakes) {
    if (own.facts.contains(name)) words.push_back(name + "=" + own.text(name));
  }
  if (!words.empty()) identity.place = " at " + join(words, " ");
  return identity;
}

/// Names may differ, as labels do. Of several, it is the one that differs in least.
const Run* counterpart_of(const Run& own, const Identity& identity,
                          const std::vector<Run>& others) {
  const Run* found = nullptr;
  std::size_t fewest = 0;
  for (const Run& other : others) {
    const bool is_renamed = other.name != own.name;
    if (is_renamed && identity.needs_name) continue;
    if (other_demand(own, other) || other_demand(other, own)) continue;
    const std::set<std::string> names = differing_facts(own, other);
    if (std::ranges::find_first_of(names, identity.facts) != names.end()) continue;
    const std::size_t differences = names.size() + (is_renamed ? 1 : 0);
    if (found == nullptr || differences < fewest) {
      found = &other;
      fewest = differences;
    }
  }
  return found;
}

}  // namespace

std::vector<Counterparts> find_counterparts(const std::vector<Run>& a, const std::vector<Run>& b) {
  std::vector<Counterparts> pairs;
  for (const Run& own : a) {
    if (!own.passed()) continue;
    const Identity identity = identity_of(own, a);
    pairs.push_back({&own, counterpart_of(own, identity, b), identity.place});
  }
  return pairs;
}

std::optional<std::string> other_demand(const Run& a, const Run& b) {
  for (const auto& [name, fact] : a.facts) {
    if (!is_demand(fact.role, a.serves) || name == "num_prompts") continue;
    // A limit on the load that B does not state is one that it did not have.
    bool differs = fact.role == FactRole::kLoad;
    if (b.facts.contains(name)) differs = !is_same(fact, b.facts.at(name));
    if (differs) return fmt::format("{} {}", name, fact.value);
  }
  return std::nullopt;
}

}  // namespace laptime
