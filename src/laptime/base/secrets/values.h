// What a value's own form says: some forms are known to be harmless, whatever they are called.
#pragma once

#include <string_view>

namespace laptime {

/// Returns whether `value` is empty, a boolean, or a number under 1,000.
bool is_trivial_value(std::string_view value);

/// Returns whether `value` is a number, perhaps with a unit: "4096", "1e-4", "12.5ms".
bool is_number_with_unit(std::string_view value);

/// Returns whether `value` only stands for a value, and holds none, as a variable, a command's
/// output or a group of a regular expression does: "$HF_TOKEN", "${TOKEN}", "$(cat token)".
bool is_reference(std::string_view value);

/// Returns whether `value` is hexadecimal, as a commit or a UUID is.
bool is_hash(std::string_view value);

/// Returns whether `value` begins at the root, at home or with a dot, or has a file's extension.
bool is_surely_path(std::string_view value);

/// Returns whether `value` has the form of a path, which may be a relative one.
bool is_path_like(std::string_view value);

/// Returns whether `value` is made only of what people write: words, numbers and sizes, as
/// "Llama-3.1-8B-Instruct" and "Qwen2ForCausalLM" are. A generated key is not.
bool is_readable(std::string_view value);

/// Returns whether `value` looks like a chosen password: one long string of letters and digits, or
/// a string with symbols among them.
bool is_password_like(std::string_view value);

}  // namespace laptime
