#include "laptime/analysis/rank/module_paths.h"

#include "laptime/model/profile/module_path.h"

namespace laptime {

StringId ModulePaths::of_instance(ModuleId module) {
  const auto [found, is_new] = of_instances_.try_emplace(module);
  if (is_new) found->second = intern(host_.sites().module_path(module));
  return found->second;
}

ModulePaths::Found ModulePaths::of_work(const Context& context, std::optional<Span> launch,
                                        InstructionId instruction) {
  const std::string& captured = trace_.instruction(instruction).module;
  if (!captured.empty()) return {intern(captured)};
  ScopeId scope = context.scope;
  // Backward work is in the module of its forward operator.
  if (context.forward != kNoRow) {
    launch = trace_.operators[context.forward];
    scope = host_.scopes().at(launch->lane, launch->start);
  }
  if (launch) {
    const ModuleId module = host_.sites().instance_at(*launch);
    if (module != ModuleId{}) return {of_instance(module), true};
  }
  if (scope == ScopeId{}) return {};
  const auto [found, is_new] = of_scopes_.try_emplace(scope);
  if (is_new) found->second = intern(layer_path(host_.scopes().path(scope)));
  return {found->second};
}

}  // namespace laptime
