// Small JSON documents, to and from Values.
#pragma once

#include "laptime/base/value.h"

namespace laptime {

/// Each of the values in `text`, which may follow one another as JSON lines do. Python's NaN and
/// Infinity are null. Throws, naming the line.
List parse_json_values(std::string_view text);
/// Throws unless it is one value.
Value parse_json(std::string_view text);

/// Only ASCII, with the outer two levels on lines of their own.
std::string json_text(const Value& value);

/// What is absent, or of another type, is null or empty in all of these.
const Value& at(const Value& object, std::string_view key);
const Value& at(const Value& object, std::initializer_list<std::string_view> path);
const List& items_of(const Value& list);
const Object& members_of(const Value& object);
/// A string itself; anything else as JSON on one line.
std::string text_of(const Value& value);
std::vector<std::string> texts_of(const Value& list);

}  // namespace laptime
