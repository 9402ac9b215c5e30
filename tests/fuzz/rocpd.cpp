// Fuzzes rocpd databases. The seeds have small pages, so that most changes fall on rows.
#include "checks.h"
#include "laptime/readers/rocprof/reader.h"

void laptime::fuzz::check_input(std::string_view bytes) {
  check_reader(bytes, [](Source& source) {
    DatabaseReader database(source);
    return read_rocpd(database);
  });
}
