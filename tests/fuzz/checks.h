// What every fuzz target asks of whatever was read.
#pragma once

#include <functional>

#include "laptime/base/io/source.h"
#include "laptime/model/profile/profile.h"
#include "laptime/model/trace/trace.h"

namespace laptime::fuzz {

void require(bool holds, const char* promise);

/// Does all that `analyze`, `diff` and `compare` do, and checks that ledgers add up. Reports take
/// far longer than reading, so `bytes` choose whether they are made.
void check_profile(const Profile& profile, std::string_view bytes);

/// The same for what a reader makes of `bytes`, whatever they begin with. It may throw an Error.
void check_reader(std::string_view bytes, const std::function<std::vector<Trace>(Source&)>& read);

/// Each target defines this.
void check_input(std::string_view bytes);

}  // namespace laptime::fuzz
