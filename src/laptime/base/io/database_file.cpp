#include "laptime/base/io/database_file.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>

namespace laptime {
namespace {

struct SeekableFile : sqlite3_file {
  const Seekable* bytes;
};

const Seekable& bytes_of(sqlite3_file* file) {
  return *static_cast<SeekableFile*>(file)->bytes;  // NOLINT(*-static-cast-downcast)
}

int read_database(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) {
  const std::span wanted(static_cast<char*>(buffer), static_cast<std::size_t>(size));
  try {
    const std::size_t count = bytes_of(file).copy(static_cast<std::uint64_t>(offset), wanted);
    std::ranges::fill(wanted.subspan(count), '\0');
    return count == wanted.size() ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  } catch (const std::exception&) {  // it must not pass through SQLite's C code
    return SQLITE_IOERR_READ;
  }
}

constexpr sqlite3_io_methods kReadOnlyMethods{
    .iVersion = 1,
    .xClose = [](sqlite3_file*) { return SQLITE_OK; },
    .xRead = read_database,
    .xWrite = [](sqlite3_file*, const void*, int, sqlite3_int64) { return SQLITE_READONLY; },
    .xTruncate = [](sqlite3_file*, sqlite3_int64) { return SQLITE_READONLY; },
    .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
          *size = static_cast<sqlite3_int64>(bytes_of(file).size());
          return SQLITE_OK;
        },
    .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock =
        [](sqlite3_file*, int* is_locked) {
          *is_locked = 0;
          return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 0; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_IMMUTABLE; }};

int open_database_file(sqlite3_vfs* system, const char* name, sqlite3_file* file, int flags,
                       int* opened_flags) {
  // A large query may need temporary files of SQLite's own.
  if ((static_cast<unsigned>(flags) & unsigned{SQLITE_OPEN_MAIN_DB}) == 0) {
    sqlite3_vfs* usual = sqlite3_vfs_find(nullptr);
    return usual->xOpen(usual, name, file, flags, opened_flags);
  }
  new (file) SeekableFile{{&kReadOnlyMethods}, static_cast<const Seekable*>(system->pAppData)};
  if (opened_flags != nullptr) *opened_flags = flags;
  return SQLITE_OK;
}

}  // namespace

DatabaseFileSystem::DatabaseFileSystem(Seekable& bytes)
    : name_(fmt::format("laptime-{}", fmt::ptr(this))),
      system_(std::make_unique<sqlite3_vfs>(*sqlite3_vfs_find(nullptr))) {
  system_->zName = name_.c_str();
  system_->pAppData = &bytes;
  system_->szOsFile = std::max<int>(system_->szOsFile, sizeof(SeekableFile));
  system_->xOpen = open_database_file;
  sqlite3_vfs_register(system_.get(), 0);
}

DatabaseFileSystem::~DatabaseFileSystem() {
  sqlite3_vfs_unregister(system_.get());
}

}  // namespace laptime
