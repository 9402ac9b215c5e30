// From a PATH to the files that it stands for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "laptime/base/io/source.h"

namespace laptime {

struct Input {
  std::string path;
  std::string inside;  ///< If it is an archive, the only folder or file of it that is wanted.
  bool named = false;  ///< By the user, and not merely found in a folder or by a pattern.
  std::uint64_t size = 0;
  std::vector<std::string> companions;  ///< The other files of its recording, if it takes several.
  /// A pipe that was opened to see what it holds. Whoever reads it takes it.
  std::shared_ptr<std::unique_ptr<PeekedSource>> opened;
};

struct Listing {
  std::string root;  ///< The PATH without its `@N`.
  std::vector<Input> files;
  bool is_pattern = false;
  std::optional<std::size_t> run;  ///< The N of `@N`, which counts from 1.
};

/// A PATH is a file, a folder, a pattern or a place in an archive, perhaps followed by `@N`. What
/// exists under its whole name is always taken as that. Throws if a pattern matches nothing.
Listing list_inputs(const std::string& path);

/// How messages refer to `path`.
std::string display_name(const std::string& path);

/// The deepest folder in the text of both paths, with its last slash; or nothing.
std::string_view shared_folder(std::string_view a, std::string_view b);

/// Whether `path` is `folder` or lies beneath it, by their text alone.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace laptime
