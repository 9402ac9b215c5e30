// A fingerprint of text. It is quick, and not cryptographic.
#pragma once

#include <string>
#include <string_view>

namespace laptime {

/// Returns a hash of `text` as sixteen hexadecimal digits. Fingerprints are stored, so they must be
/// the same in every release.
std::string fingerprint_of(std::string_view text);

}  // namespace laptime
