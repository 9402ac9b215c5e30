// Finds what the op of an event does. That comes from the op's program if the profile holds it, and
// otherwise from the event's own stats.
#pragma once

#include <set>

#include "laptime/readers/xla/event.h"
#include "laptime/readers/xla/program_cache.h"

namespace laptime::xla {

class Programs {
 public:
  struct FoundOp : OpMeaning {
    /// This is set if the event is of a graph, whose kernels must be aligned with this program's
    /// schedule.
    std::optional<ProgramId> graph_of;
    std::uint32_t id = 0;  ///< The same for every event of this op.
  };

  Programs(ModuleReader read_module, Symbols& symbols)
      : cache_(std::move(read_module), symbols), symbols_(symbols) {}

  /// `op` is the event's HLO name. The result is valid until the next call. On a TPU, an
  /// asynchronous op is two short events.
  const FoundOp& find(const Event& event, std::string_view op, bool on_tpu);

  /// The result is valid until this is next used.
  Program& operator[](ProgramId program) { return cache_[program]; }

  /// Returns how many programs ran as graphs but could not be read.
  [[nodiscard]] std::size_t missing() const { return missing_.size(); }

 private:
  OpMeaning from_stats(const Event& event, std::string_view op);
  void add_tpu_stats(const Event& event, std::string_view op, OpMeaning& meaning);

  ProgramCache cache_;
  Symbols& symbols_;
  std::set<std::pair<std::int64_t, std::string>> missing_;
  StringPool keys_;
  std::string key_;
  std::vector<FoundOp> found_{FoundOp{}};  // by the id in keys_
};

}  // namespace laptime::xla
