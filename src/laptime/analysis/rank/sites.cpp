#include "laptime/analysis/rank/sites.h"

#include "laptime/base/text.h"

namespace laptime {

Sites::Sites(const Trace& trace)
    : trace_(trace),
      roles_(trace.frames.empty() ? 0 : trace.symbols->strings.size()),
      nesting_(trace.frames, [this](const Span& frame, Row parent) { add_frame(frame, parent); }) {
  number_siblings();
}

inline void Sites::add_frame(const Span& frame, Row parent) {
  std::optional<FrameRole>& role = roles_[index_of(frame.name)];
  if (!role) role = frame_role(trace_.text(frame.name));
  Site site = of_frame(parent);
  ModuleId instance = parent == kNoRow ? ModuleId{} : instances_[parent];
  if (role == FrameRole::kUser) site.source = frame.name;
  if (role == FrameRole::kModule) {
    const std::string_view name = trace_.text(frame.name);
    const std::string_view type = module_class(name);
    site.module = intern({site.module, type});
    instance = intern({instance, type, name});
    calls_.push_back({frame.start, frame.lane, instance});
  }
  sites_.push_back(site);
  instances_.push_back(instance);
}

ModuleId Sites::intern(const Module& module) {
  const auto [found, is_new] = ids_.try_emplace({module.parent, module.type, module.instance},
                                                static_cast<ModuleId>(modules_.size()));
  if (is_new) modules_.push_back(module);
  return found->second;
}

/// The profiler counts the instances of a class over the whole program. Layers are better known by
/// their place under their parent.
void Sites::number_siblings() {
  std::map<std::pair<ModuleId, std::string_view>, std::vector<Module*>> siblings;
  for (Module& module : modules_) {
    if (!module.instance.empty()) siblings[{module.parent, module.type}].push_back(&module);
  }
  for (auto& [key, members] : siblings) {
    if (members.size() < 2) continue;
    std::ranges::sort(members, natural_less, &Module::instance);
    for (std::size_t i = 0; i < members.size(); ++i) members[i]->position = i;
  }
}

ModuleId Sites::instance_at(const Span& span) const {
  if (calls_.empty()) return {};
  const Row frame = nesting_.around(span);
  return frame == kNoRow ? ModuleId{} : instances_[frame];
}

std::string Sites::module_path(ModuleId module) const {
  constexpr std::size_t kMaxDepth = 16;  // keeps the path of a recursive module readable
  std::vector<std::string> names;
  while (module != ModuleId{} && names.size() < kMaxDepth) {
    const Module& known = modules_[index_of(module)];
    std::string& name = *names.emplace(names.begin(), known.type);
    if (known.position) name += "." + std::to_string(*known.position);
    module = known.parent;
  }
  return join(names, "/");
}

std::string Sites::source_text(StringId source) const {
  return source_location(trace_.text(source));
}

}  // namespace laptime
