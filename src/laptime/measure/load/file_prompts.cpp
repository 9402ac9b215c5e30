#include "laptime/measure/load/file_prompts.h"

#include "laptime/base/check.h"
#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/conversation.h"
#include "laptime/measure/load/lengths.h"

namespace laptime {
namespace {

// Without a tokenizer, lengths are estimated from bytes of English.
constexpr std::size_t kBytesPerToken = 4;
// A round that only time limits has this many prompts counted beforehand, which takes under a
// minute.
constexpr std::size_t kMaxCountedAhead = 10'000;

// Each benchmark keeps only the conversations within these lengths.
constexpr int kVllmMinTokens = 4;
constexpr int kVllmMaxPromptTokens = 1024;
constexpr int kVllmMaxTotalTokens = 2048;
constexpr int kSglangMinTokens = 2;

std::vector<Prompt> read_entries(const PromptOptions& options) {
  const bool has_turns = options.turns.has_value();
  if (options.dataset == "agentic-trace") return read_agentic_trace(options.path);
  if (options.has_random_lengths()) return read_sharegpt(options.path);
  if (options.dataset == "sharegpt") return read_sharegpt(options.path, has_turns);
  // SGLang's benchmark reads lines of conversations too, and sends the first exchange of each.
  return read_prompt_lines(
      options.path, {.as_requests = options.dataset == "openai",
                     .whole_conversations = has_turns || options.benchmark != Benchmark::kSglang,
                     .splits_messages = has_turns});
}

/// Repeats `text` up to about `bytes`, and cuts it between two characters.
std::string repeat_text(const std::string& text, std::size_t bytes) {
  std::string whole;
  while (whole.size() <= bytes) whole.append(text).append(" ");
  while (bytes < whole.size() && !first_character(std::string_view(whole).substr(bytes))) ++bytes;
  return whole.substr(0, bytes);
}

}  // namespace

FilePrompts::FilePrompts(PromptOptions options, std::uint64_t seed)
    : options_(std::move(options)),
      seed_(seed),
      entries_(read_entries(options_)),
      repeats_(static_cast<std::uint32_t>(seed)) {
  const auto max_later_turns = static_cast<std::size_t>(options_.turns.value_or(kAllTurns) - 1);
  for (Prompt& entry : entries_) {
    entry.later_turns.resize(std::min(entry.later_turns.size(), max_later_turns));
  }
  const auto first = entries_.begin() + options_.first_entry % std::ssize(entries_);
  std::rotate(entries_.begin(), first, entries_.end());
  if (!options_.in_order) PythonRandom(static_cast<std::uint32_t>(seed)).shuffle(entries_);
}

void FilePrompts::fit_to(ServerTokenizer& tokenizer, int special_tokens,
                         TemplateUse chat_template) {
  tokenizer_ = &tokenizer;
  special_tokens_ = special_tokens;
  if (chat_template == TemplateUse::kNever) return;
  template_ = tokenizer.chat_template(options_.template_arguments);
  if (!template_ && chat_template == TemplateUse::kAlways) {
    throw Error(
        "--apply-chat-template and --chat-template-kwargs need the model's chat template, and the "
        "server's /tokenize gives none; use a chat backend, which applies it without "
        "--apply-chat-template");
  }
  // The server adds a BOS of its own. vLLM's benchmark leaves the template's in, and so sends two.
  if (template_ && options_.benchmark == Benchmark::kSglang) {
    const std::string bos = tokenizer.bos_text();
    if (template_->before.starts_with(bos)) template_->before.erase(0, bos.size());
  }
}

int FilePrompts::count_tokens(const std::string& text) {
  if (tokenizer_ != nullptr && !is_measuring_) {
    if (const std::optional<List> tokens = tokenizer_->encode(text, true)) {
      return static_cast<int>(tokens->size());
    }
  }
  was_estimated_ = true;
  return static_cast<int>(text.size() / kBytesPerToken);
}

std::string FilePrompts::fit_length(const std::string& text, int tokens) {
  const auto wanted = static_cast<std::size_t>(tokens);
  if (tokenizer_ != nullptr && !is_measuring_) {
    const List once = tokenizer_->encode(text, false).value_or(List{});
    List all;
    while (!once.empty() && all.size() < wanted) all.push_back(once[all.size() % once.size()]);
    if (!all.empty()) {
      if (std::optional<std::string> whole = tokenizer_->decode(all)) return std::move(*whole);
    }
  }
  was_estimated_ = true;
  return repeat_text(text, wanted * kBytesPerToken);
}

bool FilePrompts::is_kept(int input_tokens, int output_tokens) const {
  const int total = input_tokens + output_tokens;
  if (options_.benchmark == Benchmark::kSglang) {
    return std::min(input_tokens, output_tokens) >= kSglangMinTokens &&
           total <= options_.context_tokens.value_or(total);
  }
  return input_tokens >= kVllmMinTokens && input_tokens <= kVllmMaxPromptTokens &&
         (options_.output_tokens || output_tokens >= kVllmMinTokens) &&
         total <= options_.context_tokens.value_or(kVllmMaxTotalTokens);
}

void FilePrompts::set_output_tokens(Prompt& prompt) {
  if (options_.output_tokens) {
    prompt.output_tokens = *options_.output_tokens;
  } else if (prompt.reply) {
    prompt.output_tokens = count_tokens(*prompt.reply);
  } else if (prompt.output_tokens == 0) {
    prompt.output_tokens = kFileOutputTokens;
  }
}

std::optional<Prompt> FilePrompts::fit_conversation(Prompt prompt) {
  std::vector<Prompt> turns = std::exchange(prompt.later_turns, {});
  turns.insert(turns.begin(), std::move(prompt));
  int context = 0;
  for (auto turn = turns.begin(); turn != turns.end(); ++turn) {
    set_output_tokens(*turn);
    turn->output_tokens = std::max(turn->output_tokens, 1);
    turn->reply.reset();
    if (!options_.context_tokens) continue;
    context += count_tokens(turn->text + text_of(turn->messages)) + turn->output_tokens;
    if (context > *options_.context_tokens) {
      turns.erase(turn, turns.end());
      break;
    }
  }
  if (turns.empty()) return std::nullopt;
  return join_turns(std::move(turns));
}

std::optional<Prompt> FilePrompts::fit(Prompt prompt, std::size_t index) {
  if (options_.has_random_lengths()) {
    if (trim(prompt.text).empty()) return std::nullopt;
    const Lengths lengths = draw_lengths(options_, special_tokens_, seed_, index);
    return Prompt{.text = fit_length(prompt.text, lengths.input), .output_tokens = lengths.output};
  }
  if (template_ && prompt.messages.is_null() && prompt.token_ids.is_null()) {
    prompt.text = template_->apply(prompt.text);
  }
  if (prompt.is_conversation) return fit_conversation(std::move(prompt));
  set_output_tokens(prompt);
  if (prompt.reply && !is_kept(count_tokens(prompt.text), prompt.output_tokens)) {
    return std::nullopt;
  }
  prompt.reply.reset();
  return prompt;
}

void FilePrompts::refuse_empty(const std::vector<Prompt>& prompts) const {
  if (!prompts.empty()) return;
  const char* lengths = "4 to 1,024 tokens in the prompt, and up to 2,048 with the reply";
  if (options_.benchmark == Benchmark::kSglang) {
    lengths = "from 2 tokens in each turn, up to --sharegpt-context-len in both";
  }
  throw Error(options_.path + ": has no conversation within the lengths that are kept: " + lengths);
}

void FilePrompts::make_ready(std::size_t count) {
  while (ready_.size() < count && entries_seen_ < entries_.size()) {
    was_estimated_ = false;
    std::optional<Prompt> prompt = fit(entries_[entries_seen_++], ready_.size());
    if (!prompt) continue;
    if (was_estimated_) first_estimate_ = std::min(first_estimate_, ready_.size());
    ready_.push_back(std::move(*prompt));
  }
  refuse_empty(ready_);
}

/// Takes the warm-up's prompts from the end of the file, so that they change nothing that is
/// measured.
void FilePrompts::choose_warmups(std::size_t count) {
  while (warmups_.size() < count && entries_warmed_ < entries_.size()) {
    ++entries_warmed_;
    std::optional<Prompt> prompt =
        fit(entries_[entries_.size() - entries_warmed_], warmups_.size());
    if (prompt) warmups_.push_back(std::move(*prompt));
  }
  refuse_empty(warmups_);
}

std::size_t FilePrompts::begin_round(std::size_t round, std::size_t count) {
  is_measuring_ = false;
  const bool is_bounded = count != kUnboundedCount;
  if (round == 0) {
    choose_warmups(count);
  } else {
    round_start_ = taken_;
    make_ready(round_start_ + (is_bounded ? count : kMaxCountedAhead));
    if (options_.when_exhausted == WhenExhausted::kStop) count = std::min(count, ready_.size());
  }
  is_measuring_ = true;
  return count;
}

Prompt FilePrompts::next(RequestId id) {
  if (id.round == 0) {
    CHECK(!warmups_.empty());
    Prompt prompt = warmups_[id.index % warmups_.size()];
    prompt.is_repeat = id.index >= warmups_.size();
    return prompt;
  }
  const std::size_t place = round_start_ + id.index;
  taken_ = place + 1;
  make_ready(taken_);
  const bool is_repeat = id.index >= ready_.size();
  std::size_t chosen = place % ready_.size();
  if (is_repeat && options_.when_exhausted == WhenExhausted::kDraw) {
    chosen = repeats_.below(ready_.size());
  }
  Prompt prompt = ready_[chosen];
  prompt.is_repeat = is_repeat;
  return prompt;
}

bool FilePrompts::has_reached_warmups() const {
  return entries_warmed_ > 0 && entries_seen_ + entries_warmed_ > entries_.size() &&
         taken_ + warmups_.size() > ready_.size();
}

}  // namespace laptime
