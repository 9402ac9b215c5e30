// Aligns a graph's kernels with the schedule by a beam search, much as two sequences are aligned.
//
// A state says which slot of the schedule the latest kernel was given to. The next kernel can
// continue that op, begin a later one, or be left unexplained. Each such move has a cost for how
// unlikely it is, and only the cheapest states are kept after each kernel. The cheapest path
// through all the kernels gives their ops.
#include "laptime/readers/xla/alignment.h"

#include "laptime/base/check.h"
#include "laptime/base/text.h"

namespace laptime::xla {
namespace {

// The states that are kept after each kernel. The search takes time in proportion to this.
constexpr std::size_t kBeamWidth = 48;
// Few ops in a row launch nothing. A longer gap can still be crossed by a jump to a named op.
constexpr std::uint32_t kMaxSkippedSlots = 12;
constexpr std::uint32_t kNoSlot = std::numeric_limits<std::uint32_t>::max();

// The costs of moves. Only their ratios matter: the rarer a move is, the more it costs.
constexpr int kMinorCost = 1;    // a helper kernel, or a copy that was left out
constexpr int kUnusualCost = 4;  // an op that launched nothing, or launched its main kernel twice
constexpr int kUnexplainedCost = 16;  // a kernel that belongs to no op
constexpr int kJumpCost = 24;         // a jump to an op of the kernel's name, wherever it is
constexpr int kImpossible = 1000;
// A state this far behind the best is dropped. If it was right, a jump can recover it later.
constexpr int kMaxCostBehind = 2 * kJumpCost;

/// What is known of a kernel without looking at its neighbours.
struct Hint {
  enum class Kind : std::uint8_t { kGenerated, kLibrary, kCollective, kCopy };

  Kind kind = Kind::kLibrary;
  Category category = Category::kOther;  // kOther for a library's helper kernels
  std::span<const std::uint32_t> named;  // the slots whose ops have this kernel's name
  bool is_further = false;  // it is a further kernel of a generated op that has several
};

Hint hint_for(Program& program, const GraphKernel& kernel) {
  std::string_view name = kernel.name;
  if (name.ends_with(".kd")) name.remove_suffix(3);
  if (const auto named = program.slots_named(name); !named.empty()) {
    return {Hint::Kind::kGenerated, kernel.category, named};
  }
  if (kernel.category == Category::kCopy) return {Hint::Kind::kCopy};
  if (kernel.category == Category::kComm) return {Hint::Kind::kCollective};
  std::string_view stem = strip_digits(name);
  while (stem.size() < name.size() && stem.ends_with('_')) stem.remove_suffix(1);
  if (const auto named = program.slots_named(stem); !named.empty()) {
    return {Hint::Kind::kGenerated, kernel.category, named, true};
  }
  const bool is_helper = !is_matrix(kernel.category) ||
                         contains_any(lower_case(name), {"splitkreduce", "workspace", "tonhwc",
                                                         "tonchw", "2col", "postgsu"});
  if (is_helper) return {Hint::Kind::kLibrary};
  return {Hint::Kind::kLibrary, kernel.category};
}

struct State {
  enum class Move : std::uint8_t { kBegin, kContinue, kUnexplained };

  std::uint32_t slot = kNoSlot;  // the last slot that a kernel was given to
  int cost = 0;
  std::uint32_t before = 0;  // the index of the state at the previous kernel
  Move move = Move::kUnexplained;
  bool skipped_library = false;  // the move may have passed over a library call
};

class BeamSearch {
 public:
  BeamSearch(const std::vector<Slot>& slots, std::uint32_t expected)
      : slots_(slots), expected_(expected), places_(slots.size() + 1, kNoSlot) {}

  /// Extends the search by the next kernel.
  void add(const Hint& hint) {
    const std::vector<State>& last = layers_.back();
    next_.clear();
    for (std::uint32_t i = 0; i < last.size(); ++i) {
      const State& from = last[i];
      offer({from.slot, from.cost + kUnexplainedCost, i});
      if (from.slot == kNoSlot) {
        begin_anywhere(hint, from, i);
        continue;
      }
      offer({from.slot, from.cost + cost_to_continue(hint, from.slot), i, State::Move::kContinue});
      begin_from(hint, from.slot + 1, from.cost, i);
      for (const std::uint32_t target : slots_[from.slot].jumps) {
        begin_from(hint, target, from.cost, i);
      }
    }
    for (const std::uint32_t slot : hint.named.first(std::min(hint.named.size(), kBeamWidth))) {
      offer({slot, last[0].cost + kJumpCost, 0, State::Move::kBegin, true});
    }
    prune();
  }

  /// Returns the state at each kernel on the cheapest path.
  [[nodiscard]] std::vector<State> best() const {
    std::vector<State> path(layers_.size() - 1);
    std::uint32_t at = 0;
    for (std::size_t i = path.size(); i > 0; --i) {
      path[i - 1] = layers_[i][at];
      at = path[i - 1].before;
    }
    return path;
  }

 private:
  [[nodiscard]] int cost_to_begin(const Hint& hint, std::uint32_t position) const {
    const Slot& slot = slots_[position];
    switch (hint.kind) {
      case Hint::Kind::kGenerated:
        if (slot.kind != Slot::Kind::kGenerated) return kImpossible;
        if (std::ranges::binary_search(hint.named, position)) return 0;
        if (slot.fingerprint == slots_[hint.named[0]].fingerprint) return 0;
        return kImpossible;
      case Hint::Kind::kCollective: return slot.kind == Slot::Kind::kCollective ? 0 : kImpossible;
      case Hint::Kind::kCopy:
        if (slot.kind != Slot::Kind::kGenerated) return kUnusualCost;
        return slot.only_moves ? 0 : kImpossible;
      default:
        if (slot.kind == Slot::Kind::kGenerated) return kImpossible;
        if (hint.category == slot.category) return 0;
        if (hint.category == Category::kOther) return 2 * kMinorCost;
        return kUnusualCost;
    }
  }

  [[nodiscard]] int cost_to_continue(const Hint& hint, std::uint32_t position) const {
    if (cost_to_begin(hint, position) == kImpossible) return kImpossible;
    if (hint.is_further) return 0;
    if (hint.kind == Hint::Kind::kLibrary && hint.category == Category::kOther) return kMinorCost;
    if (slots_[position].kind == Slot::Kind::kGenerated) return 2 * kUnusualCost;
    return kUnusualCost;
  }

  /// Adds a state for each slot, from `first` on, whose op the kernel could begin.
  void begin_from(const Hint& hint, std::uint32_t first, int cost, std::uint32_t before) {
    bool skipped_library = false;
    for (std::uint32_t slot = first; slot < slots_.size() && slot - first <= kMaxSkippedSlots;
         ++slot) {
      if (const int own = cost_to_begin(hint, slot); own != kImpossible) {
        offer({slot, cost + own, before, State::Move::kBegin, skipped_library});
      }
      cost += slots_[slot].only_moves ? kMinorCost : kUnusualCost;
      if (slots_[slot].kind == Slot::Kind::kLibrary) skipped_library = true;
    }
  }

  void begin_anywhere(const Hint& hint, const State& from, std::uint32_t before) {
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
      int cost = cost_to_begin(hint, slot);
      if (slot != expected_) cost += kMinorCost;
      if (cost < kImpossible) {
        offer({slot, from.cost + cost, before, State::Move::kBegin});
      }
    }
  }

  /// Returns where the candidate for a slot is in `next_`, or kNoSlot if it has none.
  std::uint32_t& place_of(std::uint32_t slot) {
    return places_[std::min<std::size_t>(slot, slots_.size())];
  }

  /// Keeps `state` as its slot's candidate, unless an earlier one is as cheap.
  void offer(const State& state) {
    std::uint32_t& place = place_of(state.slot);
    if (place == kNoSlot) {
      place = static_cast<std::uint32_t>(next_.size());
      next_.push_back(state);
    } else if (state.cost < next_[place].cost) {
      next_[place] = state;
    }
  }

  /// Makes a new layer from the cheapest candidates.
  void prune() {
    for (const State& state : next_) place_of(state.slot) = kNoSlot;
    const int max_cost = std::ranges::min(next_, {}, &State::cost).cost + kMaxCostBehind;
    std::erase_if(next_, [&](const State& state) { return state.cost > max_cost; });
    // The unsigned difference wraps, so among equal costs the slots from `expected_` on come first.
    std::ranges::sort(next_, {},
                      [&](const State& s) { return std::pair(s.cost, s.slot - expected_); });
    layers_.emplace_back(next_.begin(),
                         next_.begin() + std::min<std::ptrdiff_t>(std::ssize(next_), kBeamWidth));
  }

  const std::vector<Slot>& slots_;
  std::uint32_t expected_;
  std::vector<std::vector<State>> layers_{
      {State{}}};  // one more than kernels; cheapest state first
  std::vector<State> next_;
  std::vector<std::uint32_t> places_;  // by slot, and then for kNoSlot
};

/// Returns the placements that can be trusted. Between two generated kernels, one library call too
/// many or too few shifts all the others, so no library kernel in such a stretch is placed.
std::vector<Placement> trusted_placements(std::span<const Hint> hints,
                                          std::span<const State> path) {
  CHECK(hints.size() == path.size());
  std::vector<Placement> placements(path.size());
  std::size_t stretch_start = 0;
  bool is_trusted = true;
  const auto end_stretch = [&](std::size_t end) {
    for (std::size_t i = stretch_start; i < end; ++i) {
      if (!is_trusted && hints[i].kind == Hint::Kind::kLibrary) placements[i] = {};
    }
    stretch_start = end;
    is_trusted = true;
  };
  for (std::size_t i = 0; i < path.size(); ++i) {
    const bool placed = path[i].move != State::Move::kUnexplained;
    if (placed) {
      placements[i] = {path[i].slot, path[i].move == State::Move::kContinue};
    } else if (!hints[i].named.empty()) {
      // For a kernel that ran out of turn, its name alone is enough.
      placements[i] = {hints[i].named[0], hints[i].is_further};
    }
    if (path[i].skipped_library || (!placed && is_matrix(hints[i].category))) is_trusted = false;
    if (placed && hints[i].kind == Hint::Kind::kGenerated) end_stretch(i);
  }
  end_stretch(path.size());
  return placements;
}

}  // namespace

std::vector<Placement> align(Program& program, std::span<const GraphKernel> kernels,
                             std::uint32_t expected) {
  const std::vector<Slot>& slots = program.schedule();
  BeamSearch search(slots, expected);
  std::vector<Hint> hints;
  for (const GraphKernel& kernel : kernels) {
    if (kernel.kind != WorkKind::kMemset) search.add(hints.emplace_back(hint_for(program, kernel)));
  }
  std::vector<Placement> placed = trusted_placements(hints, search.best());
  std::vector<Placement> all(kernels.size());
  for (std::size_t i = kernels.size(); i-- > 0;) {
    if (kernels[i].kind != WorkKind::kMemset) {
      all[i] = placed.back();
      placed.pop_back();
    } else if (i + 1 < all.size()) {
      // A memset before a library call clears that call's workspace.
      const std::optional<std::uint32_t> next = all[i + 1].slot;
      if (next && slots[*next].kind == Slot::Kind::kLibrary) all[i] = {next, true};
    }
  }
  CHECK(placed.empty());
  return all;
}

}  // namespace laptime::xla
