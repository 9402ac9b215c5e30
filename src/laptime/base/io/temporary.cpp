#include "laptime/base/io/temporary.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "laptime/base/io/descriptor.h"

namespace laptime {

TemporaryFolder::TemporaryFolder() {
  const char* parent = std::getenv("TMPDIR");
  const std::string where = parent != nullptr && *parent != '\0' ? parent : "/tmp";
  root_ = std::filesystem::absolute(where + "/laptime-XXXXXX");
  if (::mkdtemp(root_.data()) == nullptr) {
    throw_system_error(("needs a temporary folder, and none can be made in " + where).c_str());
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TemporaryFolder::store(const std::string& name, std::string_view head,
                                   Source& source) const {
  std::ofstream file(path(name), std::ios::binary);
  std::string chunk(std::size_t{1} << 20U, '\0');
  file << head;
  while (file) {
    const std::size_t count = source.read(chunk);
    if (count == 0) break;
    file.write(chunk.data(), static_cast<std::streamsize>(count));
  }
  if (!file.flush()) {
    throw_system_error(("cannot be unpacked into " + root_ + " (TMPDIR chooses where)").c_str());
  }
  return path(name);
}

}  // namespace laptime
