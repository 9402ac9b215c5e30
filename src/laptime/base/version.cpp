#include "laptime/base/version.h"

namespace laptime {

std::string_view version() {
  return LAPTIME_VERSION;
}

}  // namespace laptime
