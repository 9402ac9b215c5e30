// Finds where in a program something happened: in which nn.Module, and at which line of Python.
#pragma once

#include <map>

#include "laptime/analysis/rank/nesting.h"

namespace laptime {

enum class ModuleId : std::uint32_t {};  ///< A path of modules; 0 is the empty one.

struct Site {
  ModuleId module{};
  StringId source{};  ///< The innermost frame that is the user's and not the framework's.

  auto operator<=>(const Site&) const = default;
};

class Sites {
 public:
  explicit Sites(const Trace& trace);

  [[nodiscard]] const Nesting<Span>& frames() const { return nesting_; }
  [[nodiscard]] Site of_frame(Row frame) const { return frame == kNoRow ? Site{} : sites_[frame]; }
  [[nodiscard]] Site at(const Span& span) const { return of_frame(nesting_.around(span)); }

  /// Names classes without their instances' numbers, so that layers add up: "Block/MLP/Linear".
  [[nodiscard]] std::string module_path(ModuleId module) const;
  /// Returns text such as "model.py:41 forward".
  [[nodiscard]] std::string source_text(StringId source) const;

 private:
  using Module = std::pair<ModuleId, std::string_view>;  // its parent and its class

  const Trace& trace_;
  Nesting<Span> nesting_;
  std::vector<Site> sites_;
  std::vector<Module> modules_{Module{}};
};

}  // namespace laptime
