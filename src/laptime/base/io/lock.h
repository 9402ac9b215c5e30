// Locks between processes, which end with the process that holds them.
#pragma once

#include <memory>

#include "laptime/base/io/descriptor.h"

namespace laptime {

using FileLock = std::unique_ptr<Descriptor>;

/// Locks the file at `path`, and first creates it for all users if need be. Returns null if another
/// process holds the lock. On a file system that has no locks, it always succeeds.
FileLock try_lock(const std::string& path);

/// Locks a folder, and waits while another process holds it. It leaves no file behind.
FileLock lock_folder(const std::string& path);

}  // namespace laptime
