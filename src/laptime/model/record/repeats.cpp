#include "laptime/model/record/repeats.h"

namespace laptime {

std::vector<const RunRecord*> Repeats::passed() const {
  std::vector<const RunRecord*> found;
  for (const RunRecord& record : records) {
    if (record.passed()) found.push_back(&record);
  }
  return found;
}

std::vector<const RunRecord*> Repeats::usable() const {
  return passed().empty() ? std::vector{records.data()} : passed();
}

const RunRecord& Repeats::typical() const {
  return *usable()[0];
}

}  // namespace laptime
