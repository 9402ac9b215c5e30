#include "laptime/commands/suggestions.h"

#include <fmt/format.h>

#include "laptime/base/text.h"

namespace laptime::cli {
namespace {

// Longer words are cut, which bounds the cost of comparing them.
constexpr std::size_t kMaxWordLength = 64;
// A word may have one mistake for each so many letters. With more, a suggestion is a wild guess.
constexpr std::size_t kLettersPerEdit = 3;
// A shorter word is the start or the end of too many others to stand for one.
constexpr std::size_t kMinAbbreviationLength = 3;
constexpr std::size_t kMaxListedCommands = 5;

/// Returns the fewest edits that turn `a` into `b`. An edit adds, drops or changes a letter, or
/// swaps two neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  // edits[i][k] is the distance between the first i letters of a and the first k of b.
  std::vector edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) edits[i][0] = i;
  for (std::size_t k = 0; k <= b.size(); ++k) edits[0][k] = k;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    for (std::size_t k = 1; k <= b.size(); ++k) {
      const std::size_t change = a[i - 1] == b[k - 1] ? 0 : 1;
      edits[i][k] =
          std::min({edits[i - 1][k] + 1, edits[i][k - 1] + 1, edits[i - 1][k - 1] + change});
      if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1]) {
        edits[i][k] = std::min(edits[i][k], edits[i - 2][k - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

/// Returns the word in lower case, and without its leading dashes.
std::string bare_word(std::string_view word) {
  while (word.starts_with('-')) word.remove_prefix(1);
  return lower_case(word.substr(0, kMaxWordLength));
}

/// Returns the one of `known` that `typed` is most likely a mistake for, if any is near enough.
std::optional<std::string> nearest_word(std::string_view typed,
                                        std::span<const std::string> known) {
  const std::string word = bare_word(typed);
  std::optional<std::string> nearest;
  std::size_t edits_to_beat = word.size() / kLettersPerEdit + 1;
  for (const std::string& candidate : known) {
    const std::string other = bare_word(candidate);
    std::size_t edits = edit_distance(word, other);
    // A word's start, or its end after a hyphen, counts as one edit away from it.
    const bool is_abbreviation = word.size() >= kMinAbbreviationLength &&
                                 (other.starts_with(word) || other.ends_with("-" + word));
    if (is_abbreviation) edits = std::min<std::size_t>(edits, 1);
    if (edits < edits_to_beat) {
      edits_to_beat = edits;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string unknown_command(const std::string& word, std::span<const Command> commands) {
  std::vector<std::string> names;
  for (const Command& command : commands) names.push_back(command.name);
  const std::string text = fmt::format("there is no command '{}'; ", word);
  if (const auto meant = nearest_word(word, names)) return text + "did you mean " + *meant + "?";
  return text + "see `laptime --help`";
}

std::string unknown_option(const std::string& flag, const Command& command,
                           std::span<const Command> commands) {
  std::string hyphenated = flag;
  std::ranges::replace(hyphenated, '_', '-');
  for (const auto& [names, advice] : command.refused) {
    if (std::ranges::count(split(names, ','), hyphenated) == 0) continue;
    return fmt::format("{} has no option {}: {}", command.name, flag, advice);
  }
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
  if (!owners.empty()) text += "it is one of " + list_in_words(owners, kMaxListedCommands) + "; ";
  return text + "see `laptime " + command.name + " --help`";
}

}  // namespace

std::optional<std::string> explain_unknown(std::span<const std::string> words,
                                           std::span<const Command> commands) {
  if (words.empty() || words[0].starts_with('-')) return std::nullopt;
  const auto command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end()) return unknown_command(words[0], commands);
  for (std::size_t i = 1; i < words.size() && words[i] != "--"; ++i) {
    // "-" and negative numbers are values.
    if (!words[i].starts_with('-') || words[i].size() < 2 || is_digit(words[i][1])) continue;
    const std::string flag = words[i].substr(0, words[i].find('='));
    const Option* option = command->option(flag);
    // A short flag may have its value joined to it, as in -oreport.md.
    const bool has_joined_value = flag[1] != '-' && command->option(flag.substr(0, 2)) != nullptr;
    if (option == nullptr && !has_joined_value && flag != "--help" && flag != "-h") {
      return unknown_option(flag, *command, commands);
    }
    const bool next_is_value = option != nullptr && !option->value_name.empty() && flag == words[i];
    if (next_is_value) ++i;
  }
  return std::nullopt;
}

}  // namespace laptime::cli
