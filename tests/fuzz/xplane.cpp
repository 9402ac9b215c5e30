// Fuzzes XPlanes, and the programs inside them.
#include "checks.h"
#include "laptime/readers/xplane/reader.h"

void laptime::fuzz::check_input(std::string_view bytes) {
  check_reader(bytes, [](Source& source) { return read_xplane(source); });
}
