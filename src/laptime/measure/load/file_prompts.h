// A file's prompts: shuffled, templated, filtered and sized as the benchmark would.
//
// Counting tokens takes a request to the server, so prompts are made ready before each round, and
// only as many as it needs.
#pragma once

#include "laptime/measure/load/prompt_files.h"
#include "laptime/measure/load/python_random.h"
#include "laptime/measure/load/tokenizer.h"

namespace laptime {

class FilePrompts {
 public:
  /// Reads the file. Throws if that fails.
  FilePrompts(PromptOptions options, std::uint64_t seed);

  /// Throws if a chat template was asked for, and the server gives none.
  void fit_to(ServerTokenizer& tokenizer, int special_tokens);
  /// Goes on where the round before ended. Gives how many requests this one can have.
  std::size_t begin_round(std::size_t round, std::size_t count);
  Prompt next(RequestId id);

  [[nodiscard]] const std::vector<Prompt>& entries() const { return entries_; }
  [[nodiscard]] bool has_template() const { return template_.has_value(); }
  /// Some measured request had a prompt that an earlier one had.
  [[nodiscard]] bool has_run_out() const { return taken_ > ready_.size(); }
  /// Some measured request may have had a prompt of the warm-up.
  [[nodiscard]] bool has_reached_warmups() const;
  /// Some measured request had lengths that no tokenizer counted.
  [[nodiscard]] bool has_estimates() const {
    return first_estimate_ < std::min(taken_, ready_.size());
  }

 private:
  /// Nothing if the benchmark would leave it out. `index` is its place among those that are kept.
  std::optional<Prompt> fit(Prompt prompt, std::size_t index);
  [[nodiscard]] bool is_kept(int input_tokens, int output_tokens) const;
  int count_tokens(const std::string& text);
  std::string stretch(const std::string& text, int tokens);
  void make_ready(std::size_t count);
  void choose_warmups(std::size_t count);
  void require_some(const std::vector<Prompt>& prompts) const;

  PromptOptions options_;
  std::uint64_t seed_;
  std::vector<Prompt> entries_;
  std::optional<ChatTemplate> template_;
  ServerTokenizer* tokenizer_ = nullptr;
  int special_tokens_ = 0;
  bool is_measuring_ = false;  // so the tokenizer may not be asked
  bool was_estimated_ = false;
  std::size_t first_estimate_ = std::numeric_limits<std::size_t>::max();

  std::vector<Prompt> ready_;
  std::size_t entries_seen_ = 0;
  std::vector<Prompt> warmups_;
  std::size_t entries_warmed_ = 0;  // from the far end
  std::size_t round_start_ = 0;
  std::size_t taken_ = 0;
  PythonRandom repeats_;
};

}  // namespace laptime
