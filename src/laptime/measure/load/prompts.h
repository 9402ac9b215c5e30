// The prompts of a load: those of a file, or random words at drawn or recorded lengths.
#pragma once

#include "laptime/measure/load/file_prompts.h"
#include "laptime/measure/load/random_words.h"

namespace laptime {

/// Random prompts share only their prefix, and only within a round. The same seed gives the same
/// lengths, and with the same salt the same words.
class PromptSource {
 public:
  /// Throws if the file cannot be read.
  PromptSource(PromptOptions options, std::uint64_t seed);

  /// Sizes prompts by the server's tokenizer, which must outlive this object.
  void fit_to(ServerTokenizer& tokenizer, TemplateUse chat_template);
  /// Call it before each round, while the server is idle. Returns how many conversations the round
  /// can have.
  std::size_t begin_round(std::size_t round, std::size_t count);
  /// Returns the first turn of a conversation.
  Prompt next(RequestId id);
  /// Returns random words that no prompt has, whatever the dataset.
  [[nodiscard]] std::string negative_prompt(RequestId id) const;

  /// Whether some conversation has more than one turn.
  [[nodiscard]] bool has_later_turns() const;
  /// Returns null if the prompts are random words.
  [[nodiscard]] const FilePrompts* file() const {
    if (!file_) return nullptr;
    return &*file_;
  }

 private:
  /// Adds the words that `block` stands for in this round.
  void add_block(Prompt& prompt, std::size_t round, std::uint64_t block, int tokens) const;
  [[nodiscard]] std::size_t prefix_group(std::size_t index);
  Prompt random_prompt(RequestId id);
  [[nodiscard]] Prompt replayed_prompt(RequestId id) const;

  PromptOptions options_;
  std::uint64_t seed_;
  RandomWords words_;
  std::optional<FilePrompts> file_;
  std::vector<std::size_t> even_groups_;  // of this round, if its length is known
  std::optional<WeightedDraws> drawn_groups_;
};

}  // namespace laptime
