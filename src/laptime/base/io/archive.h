// Tar and zip archives, read in one pass without unpacking them.
#pragma once

#include "laptime/base/io/source.h"

namespace laptime {

/// Whether a stream that begins with `head`, once gzip and zstd are removed, may be an archive.
bool is_archive(std::string_view head);

/// Calls `visit` with the path and the bytes of each regular file, which it need not read. Returns
/// the damage that ended the archive early. Throws if it has too many members, or none can be read.
Warnings for_each_member(
    Source& archive, const std::function<void(const std::string&, std::unique_ptr<Source>)>& visit);

}  // namespace laptime
