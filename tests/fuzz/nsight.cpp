// Fuzzes Nsight Systems exports. The seeds have small pages, so that most changes fall on rows.
#include "checks.h"
#include "laptime/readers/nsight/reader.h"

void laptime::fuzz::check_input(std::string_view bytes) {
  check_reader(bytes, [](Source& source) {
    DatabaseReader database(source);
    return read_nsight(database);
  });
}
