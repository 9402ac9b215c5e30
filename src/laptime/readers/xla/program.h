// One compiled program. It turns the program's ops into a Trace's instructions, and lists them in
// the order in which they run.
#pragma once

#include <unordered_map>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/hlo/describe.h"

namespace laptime::xla {

/// What is known about the device work that an op does.
struct OpMeaning {
  InstructionId instruction{};
  CollectiveId collective{};
  bool control_flow = false;
  bool is_copy = false;  ///< The op starts or ends an asynchronous copy.
  Direction direction = Direction::kUnknown;
};

/// Adds an op's instruction to `symbols`. It gets the phase `outside_gradients` if its path gives
/// none.
OpMeaning add_op(const hlo::Description& description, const hlo::Op& op, Phase outside_gradients,
                 Symbols& symbols);

/// An op that may launch work, at its place in the schedule.
struct Slot {
  enum class Kind : std::uint8_t { kGenerated, kLibrary, kCollective };

  const hlo::Op* op = nullptr;
  Kind kind = Kind::kGenerated;
  Category category = Category::kOther;
  std::size_t fingerprint = 0;
  bool only_moves = false;
  /// The slots that may come next, besides the following one: a loop's start, or a branch's end.
  std::vector<std::uint32_t> jumps;
};

class Program {
 public:
  /// The ops that have an instruction already, by a number that is the same in each parse.
  using Meanings = std::unordered_map<std::size_t, OpMeaning>;

  Program(hlo::Module module, Meanings& meanings, Symbols& symbols);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  [[nodiscard]] std::size_t op_count() const { return op_count_; }

  /// Returns nothing if the program has no op of this name.
  std::optional<OpMeaning> meaning(std::string_view name);

  /// Returns the ops that may launch work, in order. Each loop's body and each branch appears once.
  const std::vector<Slot>& schedule();
  /// Returns the slots whose generated kernel would have this name, in ascending order.
  std::span<const std::uint32_t> slots_named(std::string_view kernel);

 private:
  struct Entry {
    Phase outside_gradients;
    const hlo::Op* user = nullptr;  ///< The first op that uses the result, past any bitcast.
  };

  [[nodiscard]] std::vector<Entry> entries_of(const hlo::Computation& computation) const;
  void flatten(std::size_t computation, int depth);
  void flatten_control_flow(const hlo::Op& op, int depth);
  void add_slot(hlo::LocatedOp at);

  hlo::Module module_;
  Meanings& meanings_;
  Symbols& symbols_;
  std::size_t op_count_ = 0;
  bool trains_ = false;
  StringPool names_;
  std::vector<hlo::LocatedOp> by_name_{hlo::LocatedOp{}};  // by the id in names_
  // By computation and op. Most computations are inside fusions, and never need theirs.
  std::vector<std::vector<Entry>> entries_;
  std::vector<bool> flattened_;  // by computation; empty until the schedule is wanted
  std::vector<Slot> schedule_;
  std::map<std::string, std::vector<std::uint32_t>, std::less<>> by_kernel_;
};

}  // namespace laptime::xla
