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

  /// Counts tokens with the server's tokenizer from now on. Throws if a chat template was asked
  /// for, and the server gives none.
  void fit_to(ServerTokenizer& tokenizer, int special_tokens, TemplateUse chat_template);
  /// Prepares a round's prompts, from where the previous round ended. Returns how many requests the
  /// round can have.
  std::size_t begin_round(std::size_t round, std::size_t count);
  Prompt next(RequestId id);

  [[nodiscard]] const std::vector<Prompt>& entries() const { return entries_; }
  [[nodiscard]] bool has_template() const { return template_.has_value(); }
  /// Whether a measured request reused the prompt of an earlier one.
  [[nodiscard]] bool has_run_out() const { return taken_ > ready_.size(); }
  /// Whether a measured request may have reused a prompt of the warm-up.
  [[nodiscard]] bool has_reached_warmups() const;
  /// Whether a measured request had lengths that no tokenizer counted.
  [[nodiscard]] bool has_estimates() const {
    return first_estimate_ < std::min(taken_, ready_.size());
  }

 private:
  /// Applies the template and the lengths. Returns nothing if the benchmark would leave the prompt
  /// out. `index` is its place among the prompts that are kept.
  std::optional<Prompt> fit(Prompt prompt, std::size_t index);
  /// Sets each turn's length, and leaves out the turns beyond the context's.
  std::optional<Prompt> fit_conversation(Prompt prompt);
  void set_output_tokens(Prompt& prompt);
  [[nodiscard]] bool is_kept(int input_tokens, int output_tokens) const;
  int count_tokens(const std::string& text);
  /// Repeats or cuts `text` to a length of `tokens`.
  std::string fit_length(const std::string& text, int tokens);
  void make_ready(std::size_t count);
  void choose_warmups(std::size_t count);
  void refuse_empty(const std::vector<Prompt>& prompts) const;

  PromptOptions options_;
  std::uint64_t seed_;
  std::vector<Prompt> entries_;
  std::optional<ChatTemplate> template_;
  ServerTokenizer* tokenizer_ = nullptr;
  int special_tokens_ = 0;
  bool is_measuring_ = false;  // During a round, the tokenizer must not be asked.
  bool was_estimated_ = false;
  std::size_t first_estimate_ = std::numeric_limits<std::size_t>::max();

  std::vector<Prompt> ready_;
  std::size_t entries_seen_ = 0;
  std::vector<Prompt> warmups_;
  std::size_t entries_warmed_ = 0;  // counted from the end of the file
  std::size_t round_start_ = 0;
  std::size_t taken_ = 0;
  PythonRandom repeats_;
};

}  // namespace laptime
