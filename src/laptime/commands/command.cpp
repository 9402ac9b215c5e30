#include "laptime/commands/command.h"

#include "laptime/base/text.h"

namespace laptime::cli {

std::vector<std::string> Option::flags() const {
  const std::vector<std::string_view> each = split(names, ',');
  return {each.begin(), each.end()};
}

const Option* Command::option(std::string_view flag) const {
  const auto found = std::ranges::find_if(options, [&](const Option& one) {
    return std::ranges::count(split(one.names, ','), flag) > 0;
  });
  if (found == options.end()) return nullptr;
  return &*found;
}

std::vector<std::string> Command::flags() const {
  std::vector<std::string> all{"--help"};
  for (const Option& option : options) {
    if (!option.help.empty()) std::ranges::move(option.flags(), std::back_inserter(all));
  }
  return all;
}

}  // namespace laptime::cli
