// Tells which module a piece of work is in: by the stacks, by a graph's capture, or by annotations
// that name layers.
#pragma once

#include <unordered_map>

#include "laptime/analysis/rank/host_context.h"

namespace laptime {

class ModulePaths {
 public:
  struct Found {
    StringId path{};          ///< An id of this class; 0 if the work is in no module.
    bool has_frames = false;  ///< The trace shows the module's calls.
  };

  ModulePaths(const Trace& trace, const HostContext& host) : trace_(trace), host_(host) {}

  Found of_work(const Context& context, std::optional<Span> launch, InstructionId instruction = {});
  StringId of_instance(ModuleId module);
  StringId intern(std::string_view path) { return paths_.intern(path); }
  std::string_view operator[](StringId id) const { return paths_[id]; }

 private:
  const Trace& trace_;
  const HostContext& host_;
  StringPool paths_;
  std::unordered_map<ModuleId, StringId> of_instances_;
  std::unordered_map<ScopeId, StringId> of_scopes_;
};

}  // namespace laptime
