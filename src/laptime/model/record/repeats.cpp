#include "laptime/model/record/repeats.h"

#include "laptime/base/check.h"

namespace laptime {

std::vector<const RunRecord*> Repeats::passed() const {
  std::vector<const RunRecord*> found;
  for (const RunRecord& record : records) {
    if (record.passed()) found.push_back(&record);
  }
  return found;
}

std::vector<const RunRecord*> Repeats::usable() const {
  CHECK(!records.empty());
  std::vector<const RunRecord*> found = passed();
  if (found.empty()) found.push_back(&records.front());
  return found;
}

const RunRecord& Repeats::typical() const {
  return *usable()[0];
}

}  // namespace laptime
