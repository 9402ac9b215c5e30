// Tar and zip archives, read in one pass without unpacking them.
#pragma once

#include "laptime/base/io/source.h"

namespace laptime {

/// Returns whether a stream may be an archive, by its first bytes once gzip and zstd are removed.
bool is_archive(std::string_view head);

/// Calls `visit` with the path and the bytes of each regular file; `visit` need not read them.
/// Returns any damage that ended the archive early. Throws if the archive has too many members, or
/// if none can be read. If `is_done` is given, the walk ends after the first member for which it
/// returns true.
Warnings for_each_archive_member(
    Source& archive, const std::function<void(const std::string&, std::unique_ptr<Source>)>& visit,
    const std::function<bool()>& is_done = {});

}  // namespace laptime
