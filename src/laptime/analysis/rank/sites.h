// Finds where in a program something happened: in which nn.Module, and at which line of Python.
#pragma once

#include <map>

#include "laptime/analysis/rank/nesting.h"
#include "laptime/model/trace/frame.h"

namespace laptime {

/// A path of modules; 0 is the empty one.
enum class ModuleId : std::uint32_t {};

struct Site {
  ModuleId module{};  ///< By its classes alone, so that layers add up.
  StringId source{};  ///< The innermost frame that is the user's and not the framework's.

  auto operator<=>(const Site&) const = default;
};

/// A frame that is the call of a module.
struct ModuleCall {
  Nanos start;
  LaneId lane;
  ModuleId module;
};

class Sites {
 public:
  explicit Sites(const Trace& trace);

  [[nodiscard]] const Nesting<Span>& frames() const { return nesting_; }
  [[nodiscard]] Site of_frame(Row frame) const { return frame == kNoRow ? Site{} : sites_[frame]; }
  [[nodiscard]] Site at(const Span& span) const { return of_frame(nesting_.around(span)); }
  /// Returns the very module that a span is in, as opposed to its class.
  [[nodiscard]] ModuleId instance_at(const Span& span) const;
  [[nodiscard]] const PagedTable<ModuleCall>& module_calls() const { return calls_; }

  /// Returns "Block/MLP/Linear" for a path of classes, and "Block.3/MLP/Linear.0" for an instance.
  [[nodiscard]] std::string module_path(ModuleId module) const;
  /// Returns text such as "model.py:41 forward".
  [[nodiscard]] std::string source_text(StringId source) const;

 private:
  struct Module {
    ModuleId parent{};
    std::string_view type;
    std::string_view instance;  // the name of its frames; empty for a class
    std::optional<std::size_t>
        position;  // among its parent's modules of its class, if it has others
  };

  void add_frame(const Span& frame, Row parent);
  ModuleId intern(const Module& module);
  void number_siblings();

  const Trace& trace_;
  PagedTable<Site> sites_{trace_.pager()};          // by frame
  PagedTable<ModuleId> instances_{trace_.pager()};  // likewise
  PagedTable<ModuleCall> calls_{trace_.pager()};
  std::vector<Module> modules_{Module{}};
  std::map<std::tuple<ModuleId, std::string_view, std::string_view>, ModuleId> ids_;
  std::vector<std::optional<FrameRole>> roles_;  // by name
  Nesting<Span> nesting_;                        // making it fills the members above
};

}  // namespace laptime
