#include "laptime/explain/aligned_ledgers.h"

#include <set>
#include <utility>

#include "laptime/analysis/operations/operation.h"
#include "laptime/explain/shared_lines.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

using LedgerList = std::vector<Ledger*>;

bool knows_graphs(const Job& job) {
  return std::ranges::any_of(job.profile.ranks,
                             [](auto& rank) { return rank.graphs.described > 0ns; });
}

Line bare_line(const Part& kernel, const LineKey& key) {
  Line line{kernel, {{key.category, neutral_name(short_kernel_name(kernel.name))}}};
  line.kernels = {kernel};
  return line;
}

/// Returns the line of each kernel that has no operator.
std::map<std::string, LineKey> bare_kernels(const LedgerList& ledgers) {
  std::map<std::string, LineKey> bare;
  for (const Ledger* ledger : ledgers) {
    for (const Line& line : ledger->lines) {
      if (tier_of(line.key.category) != Tier::kCompute || !line.operators.empty()) continue;
      for (const Part& kernel : line.kernels) bare.emplace(kernel.name, line.key);
    }
  }
  return bare;
}

/// A line that has any of the `bare` kernels is split by kernel.
void drop_operators(const std::map<std::string, LineKey>& bare, Ledger& ledger) {
  const auto is_bare = [&](const Part& kernel) { return bare.contains(kernel.name); };
  for (Line& line : std::exchange(ledger.lines, {})) {
    if (line.operators.empty() || std::ranges::none_of(line.kernels, is_bare)) {
      ledger.lines.push_back(std::move(line));
      continue;
    }
    for (const Part& kernel : line.kernels) {
      Line& own = ledger.lines.emplace_back(bare_line(kernel, line.key));
      if (is_bare(kernel)) own.key = bare.at(kernel.name);
    }
  }
}

void drop_operators_of_bare_kernels(const std::array<LedgerList, 2>& sides, std::size_t bare_side) {
  const std::map<std::string, LineKey> bare = bare_kernels(sides.at(bare_side));
  for (const LedgerList& side : sides) {
    for (Ledger* ledger : side) drop_operators(bare, *ledger);
  }
}

/// Returns the dimensions that every one of the ledgers has somewhere, if it has any shapes.
std::set<std::int64_t> fixed_dimensions(const LedgerList& ledgers) {
  std::map<std::int64_t, std::set<const Ledger*>> holders;
  std::set<const Ledger*> with_shapes;
  for (const Ledger* ledger : ledgers) {
    for (const Line& line : ledger->lines) {
      for (const Shape& shape : line.key.shapes) {
        with_shapes.insert(ledger);
        for (const std::int64_t size : shape) holders[size].insert(ledger);
      }
    }
  }
  std::set<std::int64_t> fixed;
  for (const auto& [size, own] : holders) {
    if (own.size() == with_shapes.size()) fixed.insert(size);
  }
  return fixed;
}

bool fits(const Shapes& shapes, const Shapes& pattern) {
  return std::ranges::equal(shapes, pattern, [](const Shape& shape, const Shape& wanted) {
    return std::ranges::equal(
        shape, wanted, [](auto size, auto want) { return want == kFreeDimension || size == want; });
  });
}

/// Returns whether that frees any.
bool free_all_but(const std::set<std::int64_t>& fixed, Shapes& shapes) {
  const Shapes before = shapes;
  for (Shape& shape : shapes) {
    std::ranges::replace_if(
        shape, [&](auto size) { return !fixed.contains(size); }, kFreeDimension);
  }
  return shapes != before;
}

void free_dimensions(const std::array<LedgerList, 2>& sides) {
  std::map<LineKey, std::set<Shapes>> patterns;  // by activity
  std::vector<Line*> may_be_free;
  for (std::size_t side = 0; side < 2; ++side) {
    // A run with one size shows nothing of what varies, and the other's steps stand in.
    const LedgerList& examples = sides.at(sides.at(side).size() > 1 ? side : 1 - side);
    const std::set<std::int64_t> fixed = fixed_dimensions(examples);
    std::map<LineKey, std::size_t> occurrences;
    for (const Ledger* ledger : examples) {
      for (const Line& line : ledger->lines) ++occurrences[line.key];
    }
    for (Ledger* ledger : sides.at(side)) {
      for (Line& line : ledger->lines) {
        if (occurrences[line.key] == examples.size()) continue;
        if (!free_all_but(fixed, line.key.shapes)) {
          may_be_free.push_back(&line);
        } else {
          patterns[by_activity(line.key)].insert(line.key.shapes);
        }
      }
    }
  }
  // A step's size may happen to equal a fixed dimension.
  for (Line* line : may_be_free) {
    const std::set<Shapes>& known = patterns[by_activity(line->key)];
    const auto pattern =
        std::ranges::find_if(known, [&](auto& one) { return fits(line->key.shapes, one); });
    if (pattern != known.end()) line->key.shapes = *pattern;
  }
}

}  // namespace

std::array<std::vector<Ledger>, 2> aligned_ledgers(const KindComparison& kinds, const Job& a,
                                                   const Job& b) {
  std::array<std::vector<Ledger>, 2> ledgers;
  for (const GroupTimes& group : kinds.a.groups) ledgers[0].push_back(group.ledger);
  for (const GroupTimes& group : kinds.b.groups) ledgers[1].push_back(group.ledger);
  for (const KindChange& family : kinds.families) {
    std::array<LedgerList, 2> members;
    bool is_sized = true;
    for (std::size_t side = 0; side < 2; ++side) {
      const std::vector<GroupTimes>& groups = (side == 0 ? kinds.a : kinds.b).groups;
      for (std::size_t i = 0; i < groups.size(); ++i) {
        if (groups[i].kind.family != family.name) continue;
        members.at(side).push_back(&ledgers.at(side)[i]);
        is_sized = is_sized && groups[i].size > 0 && groups[i].kind.unit != kRequestsUnit;
      }
    }
    share_light_lines(members);
    if (knows_graphs(a) != knows_graphs(b)) {
      drop_operators_of_bare_kernels(members, knows_graphs(a) ? 1 : 0);
    }
    if (is_sized && members[0].size() + members[1].size() > 2) free_dimensions(members);
  }
  return ledgers;
}

}  // namespace laptime
