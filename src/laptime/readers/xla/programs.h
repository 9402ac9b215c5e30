// Finds what the op of an event does. That comes from the op's program if the profile holds it, and
// otherwise from the event's own stats.
#pragma once

#include <functional>
#include <set>

#include "laptime/readers/xla/event.h"
#include "laptime/readers/xla/program.h"

namespace laptime::xla {

/// Returns the program with this id or, if there is no id, the only program of this name.
using ModuleReader = std::function<std::optional<hlo::Module>(std::optional<std::int64_t> id,
                                                              std::string_view name)>;

class Programs {
 public:
  struct FoundOp : OpMeaning {
    /// This is set if the event is of a graph, whose kernels must be aligned with this program's
    /// schedule.
    Program* graph_of = nullptr;
    std::uint32_t id = 0;  ///< The same for every event of this op.
  };

  Programs(ModuleReader read_module, Symbols& symbols)
      : read_module_(std::move(read_module)), symbols_(symbols) {}

  /// `op` is the event's HLO name. The result is valid until the next call. On a TPU, an
  /// asynchronous op is two short events.
  const FoundOp& find(const Event& event, std::string_view op, bool on_tpu);

  /// Returns how many programs ran as graphs but could not be read.
  [[nodiscard]] std::size_t missing() const { return missing_.size(); }

 private:
  Program* program_of(const Event& event);
  OpMeaning from_stats(const Event& event, std::string_view op);
  void add_tpu_stats(const Event& event, std::string_view op, OpMeaning& meaning);

  ModuleReader read_module_;
  Symbols& symbols_;
  std::map<std::pair<std::optional<std::int64_t>, std::string>, std::unique_ptr<Program>> programs_;
  std::set<std::pair<std::int64_t, std::string>> missing_;
  StringPool keys_;
  std::string key_;
  std::vector<FoundOp> found_{FoundOp{}};  // by the id in keys_
};

}  // namespace laptime::xla
