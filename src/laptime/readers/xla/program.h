// One compiled program: its ops as a Trace's instructions, and the order in which they run.
#pragma once

#include <unordered_map>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/hlo/describe.h"

namespace laptime::xla {

/// What an op means for the work that it does.
struct Meaning {
  InstructionId instruction{};
  CollectiveId collective{};
  bool control_flow = false;
  bool is_copy = false;  ///< The start or the end of an asynchronous one.
  Direction direction = Direction::kUnknown;
};

/// Adds an op to `symbols`, in the phase `outside_gradients` if its path tells of none.
Meaning add_op(const hlo::Description& description, const hlo::Op& op, Phase outside_gradients,
               Symbols& symbols);

/// An op that may launch work, at its place in the schedule.
struct Slot {
  enum class Kind : std::uint8_t { kGenerated, kLibrary, kCollective };

  const hlo::Op* op = nullptr;
  Kind kind = Kind::kGenerated;
  Category category = Category::kOther;
  std::size_t fingerprint = 0;
  bool only_moves = false;
  std::vector<std::uint32_t> jumps;  ///< Where else it goes on: a loop's start, a branch's end.
};

class Program {
 public:
  Program(hlo::Module module, Symbols& symbols);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  /// Nothing if it has no op of this name.
  std::optional<Meaning> meaning(std::string_view name);

  /// Each loop's body, and each branch, is there once.
  const std::vector<Slot>& schedule();
  /// The slots whose kernel would have this name, were it their own.
  std::span<const std::uint32_t> slots_named(std::string_view kernel);

 private:
  struct Entry {
    hlo::Located at;
    Phase outside_gradients;
    std::optional<Meaning> meaning;
    std::optional<hlo::Located> user;  ///< The first, behind any bitcasts.
  };

  void index(const hlo::Computation& computation, bool trains);
  void flatten(std::size_t computation, int depth);
  void flatten_control_flow(const hlo::Op& op, int depth);
  void add_slot(hlo::Located at);

  hlo::Module module_;
  Symbols& symbols_;
  std::unordered_map<std::string_view, Entry> ops_;
  std::vector<bool> flattened_;  // by computation; empty until the schedule is wanted
  std::vector<Slot> schedule_;
  std::map<std::string, std::vector<std::uint32_t>, std::less<>> by_kernel_;
};

}  // namespace laptime::xla
