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

/// It goes by whole words, in any spelling: MAX_TOKENS is no token, and --wandbApiKey is a key.
Secrecy secrecy_of(std::string_view name);

/// Whether people choose its value, so that even a short word or a number is a secret.
bool is_password_name(std::string_view name);

/// Whether it is known to hold the name of something: a model, a dataset or a commit.
bool is_label_name(std::string_view name);

/// Whether it is a label, or is known to choose among a library's or a machine's own names.
bool is_setting_name(std::string_view name);

/// Headers can carry a credential under any name, so only these few keep their values.
bool is_harmless_header(std::string_view name);

}  // namespace laptime
