// Kinds of step. Steps that do the same work are one kind: a prefill, a decode at one batch size,
// a training step, or one that also saves a checkpoint.
//
// Kinds that differ only in their batch size are one family. Where the shapes of a kind vary
// freely, each step has a size, and the kind has a group of steps for each range of sizes. A group
// has a ledger, so a run at another mix of kinds and sizes is a weighted sum of its groups.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// The kind of a loop's usual step.
constexpr const char* kPlainStep = "step";
// The families of a server's steps.
constexpr const char* kPrefill = "prefill";
constexpr const char* kDecode = "decode";
constexpr const char* kMixed = "mixed";
constexpr const char* kEmptyStep = "empty";  ///< It has no request.
// The units of the sizes that a server states: of a step with a prompt, and of a decode.
constexpr const char* kTokensUnit = "tokens";
constexpr const char* kRequestsUnit = "requests";
// The annotations that laptime puts on the time between a server's steps.
constexpr const char* kSampler = "(sampler)";
constexpr const char* kScheduler = "(scheduler)";

/// A larger size comes from damaged shapes.
constexpr double kMaxStepSize = 0x1p50;

struct StepKind {
  std::string name = kPlainStep;
  std::string family = kPlainStep;
  std::string unit;  ///< Of its steps' sizes, which compare only in one unit. Empty if unknown.
  std::optional<std::int64_t> period;  ///< It comes once in so many steps.
  /// Sorted hashes of its kernels with their grids. They tell unmarked graphs apart.
  std::vector<std::uint32_t> fingerprint;

  [[nodiscard]] bool has_prompt() const { return family == kPrefill || family == kMixed; }
  bool operator==(const StepKind&) const = default;
};

/// A run's counted steps of one kind and about one size. Amounts are means over those steps.
struct GroupTimes {
  StepKind kind;
  double steps = 0;  ///< A mean over ranks and repeats.
  double time = 0;   ///< In nanoseconds.
  double size = 0;
  std::vector<double> times;  ///< Of each step; or, if the run has repeats, of each of those.
  std::vector<double> sizes;  ///< Likewise.
  // Only traces have the rest.
  double attention = 0;       ///< In proportion to what attention has to do; 0 if unknown.
  bool is_cold = false;       ///< It has only the capture's first step, which may be warm-up.
  double idle_deviation = 0;  ///< The standard deviation of a step's idle time.
  double idle_variation = 0;  ///< The share by which that time usually varies.
  double busy_deviation = 0;  ///< The standard deviation of the rest of its time.
  double launches = 0;
  double graph_launches = 0;
  Ledger ledger;

  [[nodiscard]] double idle() const;
};

struct StepKinds {
  std::vector<GroupTimes> groups;        ///< The groups of a kind are together, by size.
  std::map<std::string, double> warmup;  ///< The steps of each kind that were left out as that.
  bool serves = false;                   ///< Its mix of steps is set by its traffic.
  bool is_known = true;                  ///< False for a profile that was saved without its kinds.
  bool of_repeats = false;
  double without_requests = 0;  ///< The time in which a server waited, which is in no step.

  [[nodiscard]] double steps() const;
  [[nodiscard]] double mean_step() const;
  [[nodiscard]] bool has_prompts() const;
  /// Returns one group for each kind.
  [[nodiscard]] std::vector<GroupTimes> by_kind() const;
  /// Returns the groups of the kind or family that is called `name`.
  [[nodiscard]] std::vector<const GroupTimes*> named(std::string_view name) const;
  /// Returns the kind that a loop's other kinds add to; nothing for a server.
  [[nodiscard]] std::optional<GroupTimes> plain() const;
};

/// Sizes in one class are within about a fifth of each other. An unknown size has a class too.
int size_class(double size);

/// A kind has a group for each of these. Its name already says a decode's batch size.
inline int group_class(const StepKind& kind, double size) {
  return kind.unit == kRequestsUnit ? 0 : size_class(size);
}

/// Returns the least size at which servers capture a graph that holds `tokens`.
std::int64_t captured_size(std::int64_t tokens);

/// Makes one group of several, of which there must be one. It has the kind of the first.
GroupTimes pooled(std::span<const GroupTimes* const> groups);

/// Returns the mean of repeats of one run.
StepKinds mean_kinds(std::span<const StepKinds* const> repeats);

/// Puts a loop's usual step first, and the rest by name and size.
void sort_groups(std::vector<GroupTimes>& groups);

}  // namespace laptime
