// Fuzzes every format that is recognised by its first bytes, from seeds in the formats that are
// text. It also looks for a result that depends on where blocks were cut.
#include "checks.h"
#include "laptime/base/error.h"
#include "laptime/ingest/traces.h"

namespace laptime::fuzz {
namespace {

std::optional<Profile> try_read(std::string_view bytes, std::size_t block_size) {
  try {
    return read_profile(open_memory(bytes), "input",
                        {.read = {.threads = 1, .block_size = block_size}});
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void check_input(std::string_view bytes) {
  const std::optional<Profile> profile = try_read(bytes, std::size_t{1} << 16U);
  // How much of a corrupt stream can be inflated does depend on the buffer.
  const bool compressed = bytes.starts_with("\x1f\x8b") || bytes.starts_with("\x28\xb5");
  require(compressed || profile == try_read(bytes, 64 + bytes.size() % 512),
          "blocks do not matter");
  if (profile) check_profile(*profile, bytes);
}

}  // namespace laptime::fuzz
