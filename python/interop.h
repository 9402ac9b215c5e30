// What the parts of the module share. Paths and options are bytes, since they need not be valid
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

/// Sets the command's options. The format is HTML, whose report has all that any format needs.
void set_options(const cli::Command& command, const OptionValues& options);

void define_signals(nb::module_& module);

namespace bench {
void define_operators(nb::module_& module);
}

}  // namespace laptime
