// Expands a PATH, as the user typed it, into the files that it stands for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "laptime/base/error.h"
#include "laptime/base/io/source.h"

namespace laptime {

/// Is thrown for a PATH that must hold one run, and holds several. They may be a history.
class SeveralRuns : public Error {
 public:
  using Error::Error;
};

/// One file to read.
struct Input {
  std::string path;
  std::string inside;  ///< If it is an archive, the only folder or file of it that is wanted.
  bool named = false;  ///< The user named it; it was not found in a folder or by a pattern.
  std::uint64_t size = 0;
  std::vector<std::string> companions;  ///< The other files of its recording, if it takes several.
  /// A pipe that was already opened to see what it holds. open_input() takes it from here.
  std::shared_ptr<std::unique_ptr<PeekedSource>> opened;

  /// Returns whether only this process can read it, and only once, as with a pipe.
  [[nodiscard]] bool is_stream() const {
    if (path.starts_with("/dev/shm/")) return false;  // these are ordinary files
    return opened || path == "-" || path.starts_with("/dev/") || path.starts_with("/proc/");
  }
};

/// The files of one PATH.
struct Listing {
  std::string root;  ///< The PATH without its `@N`.
  std::vector<Input> files;
  bool is_pattern = false;
  std::optional<std::size_t> run;  ///< The N of `@N`, which counts from 1.
};

/// Lists the files of a PATH, which is a file, a folder, a pattern or a place in an archive,
/// perhaps followed by `@N`. A file or folder that exists under the whole name always wins. Throws
/// if the PATH matches nothing.
Listing list_inputs(const std::string& path);

/// Returns the index of the run that `@N` selects among `count` runs; nothing if the PATH has no
/// `@N`. Throws if there is no such run.
std::optional<std::size_t> selected_run(const Listing& inputs, std::size_t count);

/// Returns the name by which messages refer to `path`.
std::string display_name(const std::string& path);

/// Returns `path` up to and including its last slash; empty if it has none.
std::string folder_of(std::string_view path);

/// Returns the folder that holds `path`, without a last slash; "." if it names none.
std::string parent_of(const std::string& path);

/// Returns the deepest folder in the text of both paths, with its last slash; empty if there is
/// none.
std::string_view shared_folder(std::string_view a, std::string_view b);

/// Returns whether `path` is `folder` or lies beneath it, by their text alone.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace laptime
