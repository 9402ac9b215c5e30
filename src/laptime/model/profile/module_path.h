// Paths of modules, such as "Model/Layer.3/MLP" or "layers.3/layers.3.mlp", and their numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "laptime/model/trace/signature.h"

namespace laptime {

/// Returns the path that `scope` gives, from its first annotation that names a layer. It is empty
/// if none does.
std::string layer_path(const Scope& scope);

/// Returns "a", "a/b" and "a/b/c" for "a/b/c".
std::vector<std::string> enclosing_paths(std::string_view path);

/// Puts "*" for each number of a layer, so that repeated layers share a path.
std::string folded_path(std::string path);

/// Returns the first number of a layer in `path`; it is empty if there is none.
std::string outermost_number(const std::string& path);

/// Drops the numbers that tell instances of a class apart: "Model/Layer/MLP".
std::string class_path(std::string path);

/// Drops each part that the next repeats, so that "layers.3/layers.3.mlp" is "layers.3.mlp".
std::string module_label(std::string_view path);

}  // namespace laptime
