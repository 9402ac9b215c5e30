#include "laptime/analysis/rank/sites.h"

#include "laptime/base/text.h"
#include "laptime/model/trace/frame.h"

namespace laptime {

Sites::Sites(const Trace& trace) : trace_(trace), nesting_(trace.frames) {
  std::vector<std::optional<FrameRole>> roles(trace.symbols->strings.size());
  std::map<Module, ModuleId> ids;
  sites_.reserve(trace.frames.size());
  for (Row row = 0; row < trace.frames.size(); ++row) {
    const StringId name = trace.frames[row].name;
    std::optional<FrameRole>& role = roles[index_of(name)];
    if (!role) role = frame_role(trace.text(name));
    Site site = of_frame(nesting_.parent(row));
    if (role == FrameRole::kUser) site.source = name;
    if (role == FrameRole::kModule) {
      const Module module{site.module, module_class(trace.text(name))};
      const auto [id, is_new] = ids.try_emplace(module, static_cast<ModuleId>(modules_.size()));
      if (is_new) modules_.push_back(module);
      site.module = id->second;
    }
    sites_.push_back(site);
  }
}

std::string Sites::module_path(ModuleId module) const {
  constexpr std::size_t kMaxDepth = 16;  // keeps the path of a recursive module readable
  std::vector<std::string> classes;
  for (; module != ModuleId{} && classes.size() < kMaxDepth;
       module = modules_[index_of(module)].first) {
    classes.emplace(classes.begin(), modules_[index_of(module)].second);
  }
  return join(classes, "/");
}

std::string Sites::source_text(StringId source) const {
  return source_location(trace_.text(source));
}

}  // namespace laptime
