// Text of common English words, at a length in tokens.
#pragma once

#include <random>

#include "laptime/measure/load/tokenizer.h"

namespace laptime {

class RandomWords {
 public:
  /// Sizes text by the server's tokenizer. Without this call, a word counts as one token.
  void fit_to(ServerTokenizer& tokenizer);
  /// Adds words to `text`. The same `random` gives the same words, as far as both lengths go.
  void append(std::string& text, int tokens, std::mt19937_64 random) const;

  /// Returns how many tokens the server adds to each prompt, such as BOS.
  [[nodiscard]] int special_tokens() const { return special_tokens_; }

 private:
  double tokens_per_word_ = 1;
  int special_tokens_ = 0;
};

}  // namespace laptime
