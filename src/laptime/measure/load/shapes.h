// The shapes of diffusion requests.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime {

/// Wan2.2's datasets "A", "B" and "C", also as "wan2.2-a" and so on; nothing for another name.
std::optional<std::vector<MediaShape>> preset_shapes(const std::string& name);

/// A JSON array of objects, each with a `weight` or none. Throws for anything else.
std::vector<MediaShape> parse_shapes(const std::string& json);

/// "854x480, 80 frames, 3 steps"
std::string shape_text(const MediaShape& shape);

/// Patches times frames times steps, as vLLM-Omni's SLO counts work. What is not stated counts
/// as 1.
double shape_work(const Object& fields);

/// Sets a member, in place of any of that name.
void set_member(Object& object, const std::string& key, Value value);
void set_members(Object& object, const Object& members);
void erase_members(Object& object, std::initializer_list<std::string_view> keys);

}  // namespace laptime
