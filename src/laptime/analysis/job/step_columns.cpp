#include "laptime/analysis/job/step_columns.h"

#include <set>

namespace laptime {

StepColumns::StepColumns(const Profile& profile) {
  std::set<std::uint32_t> numbers;
  bool numbered = profile.ranks.size() > 1;
  for (const RankProfile& rank : profile.ranks) {
    size_ = std::max(size_, rank.steps.size());
    for (const Step& step : rank.steps) {
      if (step.number) {
        numbers.insert(*step.number);
      } else {
        numbered = false;
      }
    }
  }
  if (!numbered) return;
  numbers_.assign(numbers.begin(), numbers.end());
  size_ = numbers_.size();
}

std::size_t StepColumns::of(const RankProfile& rank, std::size_t step) const {
  if (numbers_.empty()) return step;
  return static_cast<std::size_t>(
      std::ranges::lower_bound(numbers_, rank.steps[step].number.value()) - numbers_.begin());
}

}  // namespace laptime
