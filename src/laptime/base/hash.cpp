#include "laptime/base/hash.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace laptime {

std::uint64_t hash_text(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

std::string fingerprint_of(std::string_view text) {
  return fmt::format("{:016x}", hash_text(text));
}

}  // namespace laptime
