#include "laptime/commands/suggestions.h"

#include <fmt/format.h>

#include "laptime/base/text.h"

namespace laptime::cli {
namespace {

/// Letters added, dropped or changed, and neighbours swapped.
std::size_t slips_between(std::string_view a, std::string_view b) {
  std::vector slips(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t k = 0; k <= b.size(); ++k) {
      std::size_t& least = slips[i][k] = i + k;
      if (i == 0 || k == 0) continue;
      least = std::min({slips[i - 1][k] + 1, slips[i][k - 1] + 1,
                        slips[i - 1][k - 1] + (a[i - 1] == b[k - 1] ? 0 : 1)});
      if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1]) {
        least = std::min(least, slips[i - 2][k - 2] + 1);
      }
    }
  }
  return slips.back().back();
}

std::string bare_word(std::string_view word) {
  return lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size()), 64));
}

std::string unknown_option(const std::string& flag, const Command& command,
                           std::span<const Command> commands) {
  std::string text = fmt::format("{} has no option {}; ", command.name, flag);
  if (const auto meant = nearest_word(flag, command.flags())) {
    return text + "did you mean " + *meant + "?";
  }
  for (const Option& option : command.options) {
    if (std::ranges::count(option.choices, bare_word(flag)) == 0) continue;
    return text + fmt::format("did you mean {} {}?", option.flags()[0], bare_word(flag));
  }
  std::vector<std::string> owners;
  for (const Command& other : commands) {
    if (std::ranges::count(other.flags(), flag) > 0) owners.push_back(other.name);
  }
  if (!owners.empty()) text += "it is one of " + list_in_words(owners, 5) + "; ";
  return text + "see `laptime " + command.name + " --help`";
}

}  // namespace

std::optional<std::string> nearest_word(std::string_view typed,
                                        std::span<const std::string> known) {
  const std::string word = bare_word(typed);
  std::optional<std::string> nearest;
  std::size_t fewest = word.size() / 3 + 1;
  for (const std::string& one : known) {
    const std::string other = bare_word(one);
    const bool is_part =
        word.size() >= 3 && (other.starts_with(word) || other.ends_with("-" + word));
    const std::size_t slips = std::min(slips_between(word, other), is_part ? 1 : fewest);
    if (slips >= fewest) continue;
    fewest = slips;
    nearest = one;
  }
  return nearest;
}

std::optional<std::string> explain_unknown(std::span<const std::string> words,
                                           std::span<const Command> commands) {
  if (words.empty() || words[0].starts_with('-')) return std::nullopt;
  const auto command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end()) {
    std::vector<std::string> names;
    for (const Command& one : commands) names.push_back(one.name);
    const std::optional<std::string> meant = nearest_word(words[0], names);
    return fmt::format("there is no command '{}'; {}", words[0],
                       meant ? "did you mean " + *meant + "?" : "see `laptime --help`");
  }
  for (std::size_t i = 1; i < words.size() && words[i] != "--"; ++i) {
    if (!words[i].starts_with('-') || words[i].size() < 2 || is_digit(words[i][1])) continue;
    const std::string flag = words[i].substr(0, words[i].find('='));
    const Option* option = command->option(flag);
    const bool has_joined_value = flag[1] != '-' && command->option(flag.substr(0, 2)) != nullptr;
    if (option == nullptr && !has_joined_value && flag != "--help" && flag != "-h") {
      return unknown_option(flag, *command, commands);
    }
    if (option != nullptr && !option->value_name.empty() && flag == words[i]) ++i;
  }
  return std::nullopt;
}

}  // namespace laptime::cli
