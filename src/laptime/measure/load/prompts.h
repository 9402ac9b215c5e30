// The prompts of a load: random words, or those of a file.
#pragma once

#include "laptime/measure/load/file_prompts.h"

namespace laptime {

/// Random prompts share only their prefix, and only within a round. The same seed gives the same
/// lengths, and with the same salt the same words.
class PromptSource {
 public:
  /// Throws if the file cannot be read.
  PromptSource(PromptOptions options, std::uint64_t seed);

  /// Sizes prompts by the server's tokenizer, which must outlive this object. Without this call, a
  /// random word counts as one token.
  void fit_to(ServerTokenizer& tokenizer);
  /// Call it before each round, while the server is idle. Returns how many requests the round can
  /// have.
  std::size_t begin_round(std::size_t round, std::size_t count);
  Prompt next(RequestId id);
  /// Returns random words that no prompt has, whatever the dataset.
  [[nodiscard]] std::string negative_prompt(RequestId id) const;

  /// Returns null if the prompts are random words.
  [[nodiscard]] const FilePrompts* file() const {
    if (!file_) return nullptr;
    return &*file_;
  }

 private:
  [[nodiscard]] std::string words(int tokens, RequestId id) const;

  PromptOptions options_;
  std::uint64_t seed_;
  double tokens_per_word_ = 1;
  int special_tokens_ = 0;
  std::optional<FilePrompts> file_;
};

}  // namespace laptime
