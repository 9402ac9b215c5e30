// A parsed program takes more memory than its part of the file, and a profile may have hundreds. So
// the oldest are dropped, and parsed again if need be.
#pragma once

#include <deque>
#include <functional>

#include "laptime/readers/xla/program.h"

namespace laptime::xla {

/// Returns the program with this id or, if there is no id, the only program of this name.
using ModuleReader = std::function<std::optional<hlo::Module>(std::optional<std::int64_t> id,
                                                              std::string_view name)>;

enum class ProgramId : std::uint32_t {};

class ProgramCache {
 public:
  /// It may also keep a few times the ops of the largest program.
  static constexpr std::size_t kMaxOps = 50'000;

  ProgramCache(ModuleReader read_module, Symbols& symbols)
      : read_module_(std::move(read_module)), symbols_(symbols) {}

  /// Returns whether the format can hold programs at all.
  [[nodiscard]] bool can_read() const { return read_module_ != nullptr; }
  /// Returns nothing if the program is missing or damaged.
  std::optional<ProgramId> find(std::optional<std::int64_t> id, std::string_view name);
  /// The result is valid until the cache is next used.
  Program& operator[](ProgramId program);

 private:
  using Key = std::pair<std::optional<std::int64_t>, std::string>;

  struct Known {
    Key key;
    Program::Meanings meanings;
    std::unique_ptr<Program> parsed;
    int parses = 0;
  };

  bool parse(Known& known);

  ModuleReader read_module_;
  Symbols& symbols_;
  std::map<Key, std::optional<ProgramId>> ids_;
  std::deque<Known> known_;
  std::deque<Known*> droppable_;  // the first was parsed longest ago
  std::size_t droppable_ops_ = 0;
  std::size_t largest_ops_ = 0;
};

}  // namespace laptime::xla
