// What the module's parts share. Paths and options are bytes, since they need not be valid
// text.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "laptime/base/error.h"
#include "laptime/commands/command.h"

namespace laptime {

namespace nb = nanobind;

using OptionValues = std::vector<std::pair<std::string, nb::bytes>>;

inline std::string from_bytes(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// And asks for JSON, so that the report's data is whole.
void set_options(const cli::Command& command, const OptionValues& options);

void define_signals(nb::module_& module);

namespace bench {
void define_operators(nb::module_& module);
}

}  // namespace laptime
