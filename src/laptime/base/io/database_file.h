// Lets SQLite read a database from any Seekable: a file, memory, or a temporary file with no name.
#pragma once

#include <memory>
#include <string>

#include "laptime/base/io/seekable.h"

struct sqlite3_vfs;

namespace laptime {

/// A virtual file system in which every main database is `bytes`. It tells SQLite that the file
/// cannot change, so SQLite takes no lock and looks for no journal. It must outlive its databases.
class DatabaseFileSystem {
 public:
  explicit DatabaseFileSystem(Seekable& bytes);
  DatabaseFileSystem(const DatabaseFileSystem&) = delete;
  DatabaseFileSystem& operator=(const DatabaseFileSystem&) = delete;
  ~DatabaseFileSystem();

  /// Returns the name to give to sqlite3_open_v2.
  [[nodiscard]] const char* name() const { return name_.c_str(); }

 private:
  std::string name_;
  std::unique_ptr<sqlite3_vfs> system_;
};

}  // namespace laptime
