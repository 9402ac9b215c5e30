// Fills the {name} placeholders in a plan's commands and variables with a point's values.
#pragma once

#include <set>

#include "laptime/model/machine/variables.h"

namespace laptime {

/// Text is filled in one pass, so a value is never read as a template. "{{x}}" gives the text
/// "{x}", and "${x}" is left for a shell. A placeholder that has no entry in `values` is an Error.
class PlaceholderFiller {
 public:
  explicit PlaceholderFiller(VariableChanges values) : values_(std::move(values)) {}

  /// Returns nothing if `text` is just one placeholder, and its value is null.
  std::optional<std::string> fill(const std::string& text);

  /// A word that is just a null placeholder is left out, together with the option that it is the
  /// value of. Throws if a value would be read as code in the script of `sh -c`.
  std::vector<std::string> fill_command(const std::vector<std::string>& words);

  /// Returns the names that have been filled in so far.
  [[nodiscard]] const std::set<std::string>& used() const { return used_; }

 private:
  std::optional<std::string> fill_text(const std::string& text, bool is_script);
  std::optional<std::string> look_up(std::string name, bool is_script);

  VariableChanges values_;
  std::set<std::string> used_;
};

}  // namespace laptime
