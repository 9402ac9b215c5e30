// Decides which line of the ledger a piece of device work belongs on.
#pragma once

#include "laptime/analysis/operations/inputs.h"
#include "laptime/analysis/rank/collective_arguments.h"
#include "laptime/analysis/rank/host_context.h"

namespace laptime {

/// All that a work's signature depends on, as ids that are quick to compare.
struct WorkKey {
  StringId name{};
  Category category = Category::kOther;  ///< As the work's name alone suggests.
  WorkKind kind = WorkKind::kKernel;
  Phase phase = Phase::kUnknown;
  /// The name and inputs of the owning operator, or of the annotation around a collective's launch.
  StringId owner{};
  ArgumentsId arguments{};
  bool owner_is_forward = false;
  InstructionId instruction{};
  CollectiveId collective{};  ///< An id of CollectiveArguments.
  std::int64_t bytes = -1;    ///< Only a copy has this and the next two.
  Direction direction = Direction::kUnknown;
  bool pageable = false;

  // NOLINTNEXTLINE(readability-implicit-bool-conversion): it is in the generated code
  auto operator<=>(const WorkKey&) const = default;
};

/// What is remembered by key is forgotten at this size, so that keys that never repeat cannot fill
/// memory.
constexpr std::size_t kMaxCachedKeys = 30'000;

/// Returns the key of a collective that the host ran itself.
WorkKey host_collective_key(const Annotation& span);

/// Describes compute by its operator, `owner`, or else by its `kernel`. It uses no id of the key,
/// which may be another trace's.
Operation describe_kernel(const WorkKey& key, std::string_view kernel, std::string_view owner,
                          const Inputs& inputs);

class WorkDescriber {
 public:
  WorkDescriber(const Trace& trace, const CollectiveArguments& collectives)
      : trace_(trace), collectives_(collectives), annotations_(trace.annotations) {}

  /// `context` is empty for work that has no recorded launch.
  [[nodiscard]] WorkKey key_of(Row row, Category category, const std::optional<Call>& launch,
                               const Context& context) const;
  [[nodiscard]] Operation describe(const WorkKey& key) const;

 private:
  [[nodiscard]] Operation describe_collective(const WorkKey& key) const;
  [[nodiscard]] Operation describe_copy(const WorkKey& key) const;

  const Trace& trace_;
  const CollectiveArguments& collectives_;
  Nesting<Annotation> annotations_;
};

}  // namespace laptime
