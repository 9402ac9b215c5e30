// The ledger: every nanosecond of a mean step belongs to exactly one line.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "laptime/base/time.h"
#include "laptime/model/trace/signature.h"

namespace laptime {

/// Why a device was idle. The operation of an idle line is the name of one of these.
enum class IdleReason : std::uint8_t {
  kCompile,
  kAllocator,
  kHostSync,
  kHostStall,
  kLaunchBound,
  kQueue,
  kOutsideOperators,  ///< In a ledger of the host.
  kUnknown,
};

template <>
inline constexpr std::array kNames<IdleReason>{"compile",           "allocator",    "host-sync",
                                               "host-stall",        "launch-bound", "queue",
                                               "outside-operators", "unknown"};

struct LineKey : Signature {
  Phase phase = Phase::kUnknown;
  Scope scope;

  auto operator<=>(const LineKey&) const = default;
};

/// Returns nothing unless the line is of idle time.
std::optional<IdleReason> idle_reason(const LineKey& key);
bool is_idle(const LineKey& key, IdleReason reason);

/// Amounts per step. For idle time, `busy` and `calls` are of the calls or stalls that it is
/// charged to, whether or not the device waited for them.
struct Tally {
  Nanos time{};  ///< The time that the ledger charges to it.
  Nanos busy{};  ///< The sum of its own durations, whether or not other work hid them.
  double calls = 0;

  Tally& operator+=(const Tally& other) {
    time += other.time;
    busy += other.busy;
    calls += other.calls;
    return *this;
  }
  bool operator==(const Tally&) const = default;
};

/// The share of a line that belongs to one kernel, operator, layout or the like.
struct Part : Tally {
  std::string name;

  bool operator==(const Part&) const = default;
};

struct Line : Tally {
  LineKey key;
  std::vector<Part> kernels;
  /// The innermost operators; for idle time, whatever it is charged to.
  std::vector<Part> operators;
  std::vector<Part> layouts;  ///< How the inputs lay in memory: "channels-last, contiguous".
  /// The nn.Modules that the work was in; without those, its annotations. For backward work, these
  /// and the sources are those of the forward operator.
  std::vector<Part> places;
  std::vector<Part> sources;  ///< "model.py:41 forward"
  std::vector<Part> forward;  ///< The operators whose gradients it computes.
  std::vector<Part> signs;    ///< By the names in signs.h.
  Cost cost;
  double blocks = 0;  ///< In the grids of all its kernels, per step; 0 if they were not recorded.

  bool operator==(const Line&) const = default;
};

struct ModuleKey {
  /// Its path of nn.Modules, in which those of one class under one parent are numbered:
  /// "Model/Layer.3/MLP". Without stacks, its path of annotations that name layers.
  std::string path;
  Scope scope;

  auto operator<=>(const ModuleKey&) const = default;
};

/// The ledger time per step of the work that a module launches itself, outside its children.
struct ModuleTime : ModuleKey {
  double calls = 0;
  Nanos forward{};
  Nanos backward{};  ///< With what is recomputed there.

  bool operator==(const ModuleTime&) const = default;
};

/// Lines, and their parts, are ordered by time, largest first. Lines sum to `step`.
struct Ledger {
  Nanos step{};
  std::vector<Line> lines;
  std::vector<ModuleTime> modules;  ///< Another view of some of the same time, in order of key.

  bool operator==(const Ledger&) const = default;
};

/// Calls `visit` with a pointer to each member of Line that lists parts, and with its name.
void for_each_part_list(auto&& visit) {
  visit(&Line::kernels, "kernels");
  visit(&Line::operators, "operators");
  visit(&Line::layouts, "layouts");
  visit(&Line::places, "places");
  visit(&Line::sources, "sources");
  visit(&Line::forward, "forward");
  visit(&Line::signs, "signs");
}

/// Returns the name of a line in reports, which is the same in every run:
/// "forward|denoise|gemm|mm|1x8x8x8|bf16".
std::string line_id(const LineKey& key);
/// Returns shapes as "8x16,16".
std::string shapes_text(const Shapes& shapes);

bool in_stage(const Scope& scope, const std::string& stage);
/// Returns the lines inside the annotation `stage`, as a ledger of their own.
Ledger only_stage(Ledger ledger, const std::string& stage);

/// Sums lines that have one key once `reduce` has cleared some of its fields.
std::vector<Line> roll_up(std::span<const Line> lines, LineKey (*reduce)(const LineKey&));
/// Returns the sum of `lines` as one line, with an empty key.
Line merged(std::span<const Line* const> lines);
std::vector<const Line*> pointers(std::span<const Line> lines);
/// Ends the variant of a line that a ledger's lightest lines share, where it has too many.
constexpr std::string_view kOtherShapes = "other shapes";
inline bool is_shared(const LineKey& key) {
  return key.variant.ends_with(kOtherShapes);
}
/// Returns the line that the shapes of an operation share.
LineKey with_other_shapes(LineKey key);
/// Returns the line that the operations of a category share.
LineKey with_other_operations(const LineKey& key);

// These are ways to reduce a key for `roll_up`.

/// Keeps what was done, but not where or when.
LineKey by_signature(const LineKey& key);
/// Keeps what was done, at whatever shapes.
LineKey by_operation(const LineKey& key);
/// Keeps where and when an operation ran, but not at which shapes and types.
LineKey by_activity(const LineKey& key);
/// Keeps only the category; for idle time, also the reason.
LineKey by_category(const LineKey& key);

}  // namespace laptime
