// What may be to blame, and the configuration that any set of those suspects makes.
#pragma once

#include "laptime/measure/bisect/search.h"
#include "laptime/measure/bisect/sides.h"

namespace laptime {

class Suspects {
 public:
  /// Both sides must outlive it.
  Suspects(const BisectSide& good, const BisectSide& bad, Warnings& warnings);

  /// The differences between the sides.
  [[nodiscard]] const Subset& all() const { return all_; }
  /// The one among them that is the bad side's revision, if that differs.
  [[nodiscard]] std::optional<std::size_t> code() const { return code_; }

  /// Returns the bad side with this value.
  Subset with_tried(const SettingName& name, const std::string& value);
  /// Returns `subset` at this revision, in place of its own.
  Subset at_revision(Subset subset, const Revision& revision);

  [[nodiscard]] const std::string& text(std::size_t suspect) const {
    return suspects_[suspect].text;
  }
  [[nodiscard]] std::vector<std::string> texts(const Subset& subset) const;
  [[nodiscard]] std::string label(const Subset& subset) const;

  /// `folder` is where its record goes.
  [[nodiscard]] RunSpec spec_for(const Subset& subset, RunSpec common,
                                 const std::string& folder) const;
  /// The sides must have revisions.
  [[nodiscard]] const Revision& revision_of(const Subset& subset) const;

 private:
  /// A setting with its bad or its tried value; or a revision; or, with neither, the bad side's
  /// command, directory and devices.
  struct Suspect {
    std::string text;
    std::optional<SettingName> name;
    std::optional<std::string> value;
    std::optional<Revision> revision;
  };

  std::size_t add(Suspect suspect);
  [[nodiscard]] std::string launch_text() const;

  const BisectSide& good_;
  const BisectSide& bad_;
  std::vector<Suspect> suspects_;  // the differences, and then whatever else is tried
  Subset all_;
  std::optional<std::size_t> code_;
  std::map<Revision, std::size_t> by_revision_;
};

}  // namespace laptime
