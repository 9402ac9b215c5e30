#include "laptime/explain/features/grouping.h"

#include <set>

#include "laptime/explain/features/lines.h"
#include "laptime/explain/features/work.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

bool has_no_operator(const Line& line) {
  return tier_of(line.key.category) == Tier::kCompute && line.operators.empty();
}

/// What one run does anywhere in its step.
struct Repertoire {
  std::set<std::pair<Category, std::string>> operations;
  std::set<std::string_view> kernels;
  std::set<std::string_view> bare_kernels;

  void add(const Line& line) {
    operations.emplace(line.key.category, line.key.operation);
    for (const Part& kernel : line.kernels) {
      kernels.insert(kernel.name);
      // A memset is too common to tell anything by.
      if (has_no_operator(line) && line.key.operation != "memset") bare_kernels.insert(kernel.name);
    }
  }
};

/// Returns whether one run's lines have no operator, or run a kernel that has none in the other.
bool has_bare_kernels(const DiffSide& side, const Repertoire& other) {
  return std::ranges::any_of(side.lines, [&](const Line* line) {
    return has_no_operator(*line) || other.bare_kernels.contains(top_part_name(line->kernels));
  });
}

/// Returns the time of what `other` never does. A cast or transpose only moves data, and is left
/// out.
Nanos own_time(const Lines& lines, bool is_bare, const Repertoire& other) {
  Nanos time{};
  for (const Line* line : lines) {
    if (is_cast(*line) || is_transposition(*line)) continue;
    if (!is_bare) {
      if (!other.operations.contains({line->key.category, line->key.operation})) time += line->time;
      continue;
    }
    for (const Part& kernel : line->kernels) {
      if (!other.kernels.contains(kernel.name) && !is_helper_kernel(kernel.name)) {
        time += kernel.time;
      }
    }
  }
  return time;
}

struct GroupKey {
  bool is_bare = false;
  Purpose purpose = Purpose::kModel;
  Signature signature;
  bool in_optimiser = false;  // its products are not the model's

  auto operator<=>(const GroupKey&) const = default;
};

using MembersByKey = std::map<GroupKey, std::vector<std::size_t>>;

class Grouper {
 public:
  Grouper(std::span<const DiffLine> lines, const Thresholds& thresholds)
      : lines_(lines), thresholds_(thresholds) {
    for (const DiffLine& line : lines) {
      for (const Line* own : line.a.lines) in_a_.add(*own);
      for (const Line* own : line.b.lines) in_b_.add(*own);
    }
  }

  std::vector<Group> group() && {
    MembersByKey others;
    std::map<GroupKey, std::vector<LineGroup>> with_other_calls;
    for (const auto& [key, members] : by_shape()) {
      LineGroup group = make_line_group(lines_, members, thresholds_);
      const bool is_alone = stands_alone(key, group);
      if (is_alone && (group.same_calls || key.is_bare)) {
        add(key, std::move(group));
      } else if (is_alone) {
        with_other_calls[wider(key)].push_back(std::move(group));
      } else {
        std::ranges::copy(members, std::back_inserter(others[wider(key)]));
      }
    }
    for (auto& [key, shared] : with_other_calls) {
      const auto rest = others.find(key);
      const bool is_reshaped = rest != others.end() && have_same_calls(shared, rest->second);
      for (LineGroup& group : shared) {
        if (is_reshaped) {
          std::ranges::copy(group.members, std::back_inserter(rest->second));
        } else {
          add(key, std::move(group));
        }
      }
    }
    for (auto& [key, members] : others) {
      add(key, make_line_group(lines_, std::move(members), thresholds_));
    }
    std::ranges::stable_sort(groups_, std::greater(),
                             [](const Group& group) { return abs(group.delta()); });
    measure_work(groups_, thresholds_);
    return std::move(groups_);
  }

 private:
  [[nodiscard]] MembersByKey by_shape() const {
    MembersByKey members;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const DiffLine& line = lines_[i];
      const LineKey key = line.key();
      if (tier_of(key.category) != Tier::kCompute) continue;
      GroupKey group{has_bare_kernels(line.a, in_b_) || has_bare_kernels(line.b, in_a_),
                     purpose_of(key),
                     {key.category, key.operation, key.shapes},
                     key.phase == Phase::kOptimiser && is_matrix(key.category)};
      // Casts are kept apart from other copies, since they have another cause.
      if (is_cast({{}, key})) group.signature.variant = "cast";
      if (is_shared(key)) group.signature.variant += kOtherShapes;
      members[group].push_back(i);
    }
    return members;
  }

  /// Returns the key of the operation at any shape, or of any bare kernel of the category.
  static GroupKey wider(GroupKey key) {
    key.signature.shapes.clear();
    if (key.is_bare && key.signature.operation != "memset") key.signature.operation.clear();
    return key;
  }

  /// Returns whether the calls that the `shared` shapes lost or gained are those of the `rest`.
  /// Then some layers changed their shape, from or to one that other layers have.
  [[nodiscard]] bool have_same_calls(const std::vector<LineGroup>& shared,
                                     std::span<const std::size_t> rest) const {
    double moved = 0;
    double arrived = 0;
    for (const LineGroup& group : shared) moved += group.a.calls - group.b.calls;
    for (const std::size_t line : rest) arrived += lines_[line].b.calls - lines_[line].a.calls;
    return is_near(moved, arrived, thresholds_.same_calls_tolerance);
  }

  static bool stands_alone(const GroupKey& key, const LineGroup& group) {
    if (!group.two_sided()) return false;
    if (!key.is_bare) return group.same_shapes();
    // A library picks among its matrix kernels, so one's calls may have gone to another.
    return !key.signature.operation.empty() &&
           (group.same_calls || !is_matrix(key.signature.category));
  }

  void add(const GroupKey& key, LineGroup lines) {
    Group& group = groups_.emplace_back(describe_group(std::move(lines), key.is_bare, thresholds_));
    group.purpose = key.purpose;
    group.own_time = {own_time(group.a_lines, key.is_bare, in_b_),
                      own_time(group.b_lines, key.is_bare, in_a_)};
  }

  std::span<const DiffLine> lines_;
  const Thresholds& thresholds_;
  Repertoire in_a_;
  Repertoire in_b_;
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Group> group_compute(std::span<const DiffLine> lines, const Thresholds& thresholds) {
  return Grouper(lines, thresholds).group();
}

}  // namespace laptime
