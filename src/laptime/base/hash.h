// A fingerprint of text. It is quick, and not cryptographic.
#pragma once

#include <string>
#include <string_view>

namespace laptime {

/// Sixteen hexadecimal digits. They are stored, so they are the same in every release.
std::string fingerprint_of(std::string_view text);

}  // namespace laptime
