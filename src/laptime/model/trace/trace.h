// The Trace: one rank's capture as tables of integer times and interned names. It is the same
// whichever format it was read from.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "laptime/base/paged_table.h"
#include "laptime/base/pool.h"
#include "laptime/base/time.h"
#include "laptime/base/warning.h"
#include "laptime/model/trace/arguments.h"
#include "laptime/model/trace/device_properties.h"
#include "laptime/model/trace/grid_size.h"
#include "laptime/model/trace/signature.h"

namespace laptime {

enum class LaneId : std::uint32_t {};
enum class DeviceId : std::uint32_t {};
enum class RanksId : std::uint32_t {};
enum class CollectiveId : std::uint32_t {};  ///< 0 where an event is no collective.

enum class InstructionId : std::uint32_t {};  ///< 0 where no compiler describes the work.

/// Ties device work to the call that launched it.
enum class Correlation : std::int64_t { kNone = -1 };

/// A position in one of a Trace's tables.
using Row = std::uint32_t;
constexpr Row kNoRow = std::numeric_limits<Row>::max();

/// A host thread or a device stream.
struct Lane {
  std::string process;
  std::string name;

  auto operator<=>(const Lane&) const = default;
};

struct Device {
  std::optional<int> index;  ///< As the process numbered it.
  std::string name;          ///< Empty if unknown.
  DeviceProperties properties;
};

/// The arguments of a collective. A member that is empty or negative was not recorded.
struct Collective {
  StringId name{};
  StringId dtype{};
  std::int64_t elements_in = -1;
  std::int64_t elements_out = -1;
  std::int64_t group_size = 0;
  StringId group{};
  StringId group_description{};
  RanksId group_ranks{};   ///< For a large group, only some of its ranks.
  std::int32_t peer = -1;  ///< The rank that a send goes to, or a receive comes from.
};

/// What a compiler says of one part of a program, or a capture of one node of a graph. It stands in
/// for the operators of a framework that runs them one by one.
struct Instruction {
  Operation operation;
  Phase phase = Phase::kUnknown;
  Scope scope;         ///< The names that the program gave to the code around it.
  std::string source;  ///< "model.py:41 forward"
  // Only the nodes of a graph have these.
  std::string inner_operator;
  std::string module;  ///< As in ModuleTime.
};

/// What events refer to by id. The ranks of a merged file share them.
struct Symbols {
  /// Holds the trace's tables, and all that are worked out from them.
  std::shared_ptr<Pager> pager = std::make_shared<Pager>();
  StringPool strings{pager};
  Pool<RanksId, std::int64_t> ranks;
  ArgumentLists arguments{pager};
  Pool<CollectiveId, Collective> collectives;  ///< Each entry holds one.
  std::vector<Instruction> instructions{Instruction{}};
  std::vector<Lane> lanes;
};

/// A named stretch of time on one lane.
struct Span : Interval {
  StringId name{};
  LaneId lane{};
};

enum class OperatorRole : std::uint8_t {
  kPlain,
  kBackwardNode,  ///< One node of the gradient computation; everything inside it is backward work.
};

struct Operator : Span {
  ArgumentsId arguments{};
  CollectiveId collective{};
  /// Rises in the order in which operators began; tells parent from child where times are equal.
  std::uint32_t order = 0;
  /// Shared by a forward operator that records gradients and its backward node; else negative.
  std::int32_t sequence = -1;
  OperatorRole role = OperatorRole::kPlain;
};

enum class AnnotationRole : std::uint8_t { kUser, kStep, kOptimiser, kCollective };

struct Annotation : Span {
  ArgumentsId arguments{};
  std::uint32_t order = 0;
  AnnotationRole role = AnnotationRole::kUser;
};

enum class CallKind : std::uint8_t {
  kOther,
  kLaunch,        ///< Launches a kernel, so one must follow.
  kGraphLaunch,   ///< Launches a recorded graph, which owns many kernels.
  kCopy,          ///< Returns at once, unless the memory is pageable.
  kBlockingCopy,  ///< Returns when the copy is done.
  kStaging,       ///< Copies data into pinned memory. The work that needs the data waits.
  kSync,
  kAllocate,  ///< Allocates or frees.
  kCompile,   ///< Compiles, autotunes, or loads a module.
  kBeginCapture,
  kEndCapture,
};

/// A call from the host into the device's runtime or driver.
struct Call : Span {
  Correlation correlation = Correlation::kNone;
  CallKind kind = CallKind::kOther;
  GridSize grid{};    ///< Only ROCm records this and the next.
  StringId kernel{};  ///< What it launched.
};

enum class WorkKind : std::uint8_t { kKernel, kCopy, kMemset };
enum class Direction : std::uint8_t { kUnknown, kToDevice, kToHost, kOnDevice, kToPeer };

/// A kernel, copy or memset on a device.
struct Work : Span {
  Correlation correlation = Correlation::kNone;
  std::int64_t bytes = -1;  ///< Copied or set; negative if unknown.
  DeviceId device{};
  CollectiveId collective{};
  std::int32_t sequence = -1;  ///< A collective's number in its group, the same on all ranks.
  InstructionId instruction{};
  WorkKind kind = WorkKind::kKernel;
  Direction direction = Direction::kUnknown;
  bool pageable = false;   ///< The host's side of a copy is known not to be pinned.
  bool continues = false;  ///< Other work stands for this call of its instruction.
  GridSize grid{};
};

/// What a program said of the kernels in one region of a graph, when it captured that. It has the
/// lane and the times of one such kernel. Its name is an operator's, or else the region's.
struct KernelLabel : Span {
  ArgumentsId arguments{};
};

/// An instant at which a device's caching allocator gave out a block, or took one back.
struct Allocation : Span {
  std::int64_t bytes = 0;  ///< Negative when it is freed.
  std::uint64_t address = 0;
  std::int64_t allocated = 0;  ///< The totals afterwards.
  std::int64_t reserved = 0;
  int device = 0;
  std::uint32_t order = 0;  ///< Tells which came first where times are equal.
};

/// Readers fill the tables in any order, then call `normalise`.
struct Trace {
  std::shared_ptr<Symbols> symbols = std::make_shared<Symbols>();
  std::optional<int> rank;
  Nanos clock_base{};  ///< Added to a time, it gives the reading of the host's clock.
  /// Library versions, profiler options and the like, by the profiler's own names.
  std::map<std::string, std::string> properties;
  std::vector<Device> devices;  ///< The devices that did work.

  PagedTable<Operator> operators{pager()};
  PagedTable<Annotation> annotations{pager()};
  PagedTable<Span> frames{pager()};  ///< Python calls.
  PagedTable<Call> calls{pager()};
  PagedTable<Work> work{pager()};
  PagedTable<KernelLabel> labels{pager()};
  PagedTable<Allocation> allocations{pager()};

  bool cut_short = false;  ///< Events are missing from the end of the file.
  Warnings warnings;

  [[nodiscard]] const std::shared_ptr<Pager>& pager() const { return symbols->pager; }
  [[nodiscard]] std::string_view text(StringId id) const { return symbols->strings[id]; }
  [[nodiscard]] const Instruction& instruction(InstructionId id) const {
    return symbols->instructions[index_of(id)];
  }
};

/// Calls `visit` with a pointer to each member of Trace that is a table of spans.
void for_each_table(auto&& visit) {
  visit(&Trace::operators);
  visit(&Trace::annotations);
  visit(&Trace::frames);
  visit(&Trace::calls);
  visit(&Trace::work);
  visit(&Trace::labels);
  visit(&Trace::allocations);
}

}  // namespace laptime
