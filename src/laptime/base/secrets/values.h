// What a value's own form says: some forms are known to be harmless, whatever they are called.
#pragma once

#include <string_view>

namespace laptime {

/// Empty, a truth, or a number under 1,000.
bool is_trivial_value(std::string_view value);

/// "4096", "1e-4", "12.5ms"
bool is_figure(std::string_view value);

/// "$HF_TOKEN", "${TOKEN}", "$(cat token)", or a pattern's group: it stands for a value, and holds
/// none.
bool is_reference(std::string_view value);

/// Hexadecimal, as a commit or a UUID is.
bool is_hash(std::string_view value);

/// It begins at the root, at home or with a dot, or has a file's ending.
bool is_surely_path(std::string_view value);

/// Of a file or a folder, by its form alone.
bool is_path_like(std::string_view value);

/// Whether all of it is made of what people write: words, numbers and sizes, as
/// "Llama-3.1-8B-Instruct" and "Qwen2ForCausalLM" are. A generated key is not.
bool is_readable(std::string_view value);

/// One long run of letters and digits, or one with signs among them, as a chosen password is.
bool is_password_like(std::string_view value);

}  // namespace laptime
