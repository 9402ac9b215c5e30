#include "laptime/base/check.h"

#include <fmt/format.h>

#include <filesystem>
#include <stdexcept>

namespace laptime {

void fail_check(const char* condition, const char* file, int line) {
  throw std::logic_error(
      fmt::format("a bug in laptime: `{}` does not hold at {}:{}; please report it", condition,
                  std::filesystem::path(file).filename().string(), line));
}

}  // namespace laptime
