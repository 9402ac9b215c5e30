// Locks between processes, which end with the process that holds them.
#pragma once

#include <memory>

#include "laptime/base/io/descriptor.h"

namespace laptime {

using FileLock = std::unique_ptr<Descriptor>;

/// Makes the file if need be, for all users. Null if another holds it. On a file system that has no
/// locks, it is always given.
FileLock try_lock(const std::string& path);

/// Waits for any other that holds the folder. It leaves no file.
FileLock lock_folder(const std::string& path);

}  // namespace laptime
