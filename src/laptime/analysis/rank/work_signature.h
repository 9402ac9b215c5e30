// Which line of the ledger a piece of device work belongs on.
#pragma once

#include "laptime/analysis/rank/collective_arguments.h"
#include "laptime/analysis/rank/host_context.h"

namespace laptime {

/// All that a work's signature depends on, as ids that are quick to compare.
struct WorkFacts {
  StringId name{};
  Category category = Category::kOther;  ///< From its name alone.
  WorkKind kind = WorkKind::kKernel;
  Phase phase = Phase::kUnknown;
  /// The owning operator's; or, for a collective, those of the annotation around its launch.
  StringId owner{};
  ArgumentsId arguments{};
  bool owner_is_forward = false;
  InstructionId instruction{};
  CollectiveId collective{};  ///< Of CollectiveArguments.
  std::int64_t bytes = -1;    ///< These three are of copies alone.
  Direction direction = Direction::kUnknown;
  bool pageable = false;

  // NOLINTNEXTLINE(readability-implicit-bool-conversion): it is in the generated code
  auto operator<=>(const WorkFacts&) const = default;
};

/// For a collective that the host ran itself.
WorkFacts host_collective_facts(const Annotation& span);

class WorkDescriber {
 public:
  WorkDescriber(const Trace& trace, const CollectiveArguments& collectives)
      : trace_(trace), collectives_(collectives), annotations_(trace.annotations) {}

  /// `launch` is null, and `context` empty, for unlinked work.
  [[nodiscard]] WorkFacts facts(Row row, Category category, const Call* launch,
                                const Context& context) const;
  [[nodiscard]] Operation describe(const WorkFacts& facts) const;

 private:
  [[nodiscard]] Operation describe_collective(const WorkFacts& facts) const;
  [[nodiscard]] Operation describe_copy(const WorkFacts& facts) const;

  const Trace& trace_;
  const CollectiveArguments& collectives_;
  Nesting<Annotation> annotations_;
};

}  // namespace laptime
