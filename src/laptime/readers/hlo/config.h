// Picks single values out of an op's backend configuration, which is JSON that may be cut short.
#pragma once

#include <string>
#include <string_view>

#include "laptime/model/trace/signature.h"

namespace laptime::hlo {

/// Returns all the text after the first `"key":`, or empty text if there is no such key.
std::string_view after_key(std::string_view config, const std::string& key);

/// Returns the list of numbers under `key`. XLA writes each of them as a string.
Shape list_at(std::string_view config, const std::string& key);

}  // namespace laptime::hlo
