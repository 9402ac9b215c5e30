#include "laptime/base/io/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace laptime {

FileLock try_lock(const std::string& path) {
  constexpr int kFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  int file = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | kFlags, 0666);
  if (file >= 0) ::fchmod(file, 0666);
  // In /tmp, another user's file can be opened only without O_CREAT. NFS locks need write access.
  if (file < 0 && errno == EEXIST) file = ::open(path.c_str(), O_RDWR | kFlags);
  auto lock = std::make_unique<Descriptor>(file, (path + ": cannot be locked").c_str());
  if (::flock(lock->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) lock.reset();
  return lock;
}

FileLock lock_folder(const std::string& path) {
  auto folder =
      std::make_unique<Descriptor>(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                   (path + ": cannot be opened").c_str());
  while (::flock(folder->get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  return folder;
}

}  // namespace laptime
