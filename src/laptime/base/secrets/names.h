// What the name of a variable, an option, a header or a JSON key says about its value.
#pragma once

#include <cstdint>
#include <string_view>

namespace laptime {

enum class Secrecy : std::uint8_t {
  kUnknown,   ///< The value alone decides.
  kPossible,  ///< --routing-key may be a secret, or a setting.
  kCertain,   ///< HF_TOKEN, --password
};

/// Judges a name by its whole words, in any spelling: MAX_TOKENS is no token, and --wandbApiKey is
/// a key.
Secrecy secrecy_of(std::string_view name);

/// Returns whether people choose the value, so that even a short word or a number is a secret.
bool is_password_name(std::string_view name);

/// Returns whether the value is known to name something: a model, a dataset or a commit.
bool is_label_name(std::string_view name);

/// Returns whether the value is a label, or is known to be one of a library's or a machine's own
/// names.
bool is_setting_name(std::string_view name);

/// Returns whether an HTTP header may keep its value. Headers can carry a credential under any
/// name, so only a few known ones may.
bool is_harmless_header(std::string_view name);

}  // namespace laptime
