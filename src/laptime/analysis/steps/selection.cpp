#include "laptime/analysis/steps/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {

void require_rank(const std::string& name, const std::vector<int>& ranks, int wanted) {
  if (std::ranges::count(ranks, wanted) > 0) return;
  throw Error(fmt::format("{}: has no rank {}, only {}", name, wanted, ranges_text(ranks)));
}

std::string list_of_choices(const std::set<std::string>& names) {
  constexpr std::size_t kMaxListed = 12;  // more would bury the message
  if (names.empty()) return "none";
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back("'" + name + "'");
  std::ranges::sort(quoted);
  return list_in_words(quoted, kMaxListed);
}

void throw_no_such_kind(const std::string& run, const std::string& wanted,
                        const std::set<std::string>& kinds) {
  throw Error(fmt::format("{}: has no steady step of the kind '{}'; it has {}", run, wanted,
                          list_of_choices(kinds)));
}

}  // namespace laptime
