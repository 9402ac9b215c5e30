// Parses and writes JSON documents that fit in memory, as trees of Values.
//
// This is the only parser and the only string escaper for such documents; nlohmann::json does both
// jobs behind it. Traces can be gigabytes, so readers/json/ streams them instead.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "laptime/base/value.h"

namespace laptime {

enum class JsonFailure : std::uint8_t { kNone, kSyntax, kTooDeep, kNumberTooLarge };

struct ParsedJson {
  Value value;  ///< Null after a failure.
  JsonFailure failure = JsonFailure::kNone;
  std::size_t byte = 0;  ///< Where the syntax failed, from 1; past the end if the text is cut.
};

/// Values are written and freed recursively, so deeper nesting could overflow the stack.
constexpr std::size_t kMaxJsonDepth = 256;

/// Parses one value in strict JSON, and reports a failure instead of throwing.
ParsedJson try_parse_json(std::string_view text, std::size_t max_depth = kMaxJsonDepth);

struct ParsedJsonValues {
  List values;
  std::string problem;        ///< Empty if all of the text is JSON. It names the line, if it can.
  bool is_cut_short = false;  ///< The problem is that the text ends inside a value.
};

/// Parses `text` as `parse_json_values` does, and reports a failure instead of throwing.
ParsedJsonValues try_parse_json_values(std::string_view text);

/// Parses each of the values in `text`, which may follow one another as JSON lines do. Python's NaN
/// and Infinity become null. Throws for text that is not JSON, and names the line.
List parse_json_values(std::string_view text);
/// Parses `text` as `parse_json_values` does, and throws unless it holds exactly one value.
Value parse_json(std::string_view text);

/// Returns JSON in ASCII, with each item of the outer two levels on a line of its own.
std::string json_text(const Value& value);
/// Does the same for an object that has the members of both, without copying them.
std::string json_text(const Object& head, const Object& rest);
/// Returns JSON in UTF-8 without any white space, for large files that only programs read.
std::string compact_json_text(const Value& value);
/// Returns `text` as a quoted JSON string in ASCII. Invalid UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

// These read a tree without checks: what is absent, or of another type, is null or empty.

const Value& at(const Value& object, std::string_view key);
const Value& at(const Value& object, std::initializer_list<std::string_view> path);
const List& items_of(const Value& list);
const Object& members_of(const Value& object);
/// Returns a string as it is, null as nothing, and any other value as JSON on one line.
std::string text_of(const Value& value);
std::vector<std::string> texts_of(const Value& list);

}  // namespace laptime
