#include "laptime/measure/load/prompts.h"

#include <fmt/format.h>

#include "laptime/base/hash.h"
#include "laptime/measure/load/arrivals.h"
#include "laptime/measure/load/lengths.h"
#include "laptime/measure/load/prefix_cache.h"

namespace laptime {
namespace {

// A first turn's own words are the block with its conversation's index. These are the others.
std::uint64_t prefix_block(std::size_t group) {
  return ~std::uint64_t{group};
}
std::uint64_t later_turn_block(RequestId id) {
  return hash_pair(id.index, id.turn);
}
/// A trace that runs out begins again with other words, or a faster server would get more hits.
std::uint64_t recorded_block(std::uint64_t id, std::size_t pass) {
  return hash_pair(~std::uint64_t{pass}, id);
}

std::vector<double> group_weights(const PrefixGroups& groups) {
  std::vector<double> weights;
  for (int rank = 1; rank <= groups.count; ++rank) {
    weights.push_back(std::pow(rank, -groups.zipf_alpha.value_or(0)));
  }
  return weights;
}

}  // namespace

PromptSource::PromptSource(PromptOptions options, std::uint64_t seed)
    : options_(std::move(options)), seed_(seed) {
  if (options_.reads_prompts()) file_.emplace(options_, seed);
  if (options_.groups.count > 1) {
    drawn_groups_.emplace(group_weights(options_.groups), static_cast<std::uint32_t>(seed));
  }
}

void PromptSource::fit_to(ServerTokenizer& tokenizer, TemplateUse chat_template) {
  if (options_.has_random_lengths() || options_.trace) words_.fit_to(tokenizer);
  if (file_) file_->fit_to(tokenizer, words_.special_tokens(), chat_template);
}

std::size_t PromptSource::begin_round(std::size_t round, std::size_t count) {
  if (file_) return file_->begin_round(round, count);
  even_groups_.clear();
  if (drawn_groups_ && !options_.groups.zipf_alpha && count != kUnboundedCount) {
    const auto groups = static_cast<std::size_t>(options_.groups.count);
    for (std::size_t i = 0; i < count; ++i) even_groups_.push_back(i * groups / count);
    if (!options_.in_order) PythonRandom(static_cast<std::uint32_t>(seed_)).shuffle(even_groups_);
  }
  return count;
}

bool PromptSource::has_later_turns() const {
  if (!file_) return options_.turns > 1;
  return std::ranges::any_of(file_->entries(),
                             [](const Prompt& prompt) { return !prompt.later_turns.empty(); });
}

void PromptSource::add_block(Prompt& prompt, std::size_t round, std::uint64_t block,
                             int tokens) const {
  if (tokens <= 0) return;
  words_.append(prompt.text, tokens, random_for(seed_ + options_.salt, round, block));
  prompt.blocks.push_back({block, static_cast<std::size_t>(tokens)});
}

std::size_t PromptSource::prefix_group(std::size_t index) {
  if (index < even_groups_.size()) return even_groups_[index];
  return drawn_groups_ ? (*drawn_groups_)[index] : 0;
}

Prompt PromptSource::random_prompt(RequestId id) {
  // The benchmarks add a shared prefix's special tokens to its length, and take them off others'.
  const int special_tokens = options_.has_prefix_groups() ? 0 : words_.special_tokens();
  const Lengths lengths = draw_lengths(options_, special_tokens, seed_, id.index);
  const std::size_t group = prefix_group(id.index);
  Prompt prompt{.output_tokens = lengths.output};
  add_block(prompt, id.round, prefix_block(group), draw_prefix_length(options_, seed_, group));
  add_block(prompt, id.round, id.index, lengths.input);
  if (options_.groups.sends_routing_key) {
    prompt.routing_key = fmt::format("laptime-{:x}-{}-{}", options_.salt, id.round, group);
  }
  for (id.turn = 1; std::cmp_less(id.turn, options_.turns.value_or(1)); ++id.turn) {
    Lengths later = draw_lengths(options_, 0, seed_, later_turn_block(id));
    if (options_.dataset == kSharedPrefixDataset) later.output = lengths.output;  // as in SGLang
    Prompt& turn = prompt.later_turns.emplace_back(Prompt{.output_tokens = later.output});
    add_block(turn, id.round, later_turn_block(id), later.input);
  }
  return prompt;
}

Prompt PromptSource::replayed_prompt(RequestId id) const {
  const RequestTrace& trace = *options_.trace;
  const TracedRequest& request = trace.requests[id.index % trace.requests.size()];
  Prompt prompt{.output_tokens = options_.output_tokens.value_or(request.output_tokens)};
  int left = std::max(request.input_tokens - words_.special_tokens(), 1);
  for (const std::uint64_t block : request.blocks) {
    const int tokens = std::min(left, trace.block_tokens);
    add_block(prompt, id.round, recorded_block(block, id.index / trace.requests.size()), tokens);
    left -= tokens;
  }
  add_block(prompt, id.round, id.index, left);
  return prompt;
}

Prompt PromptSource::next(RequestId id) {
  if (options_.trace) return replayed_prompt(id);
  if (!file_) return random_prompt(id);
  Prompt prompt = file_->next(id);
  // A file that ran out is no traffic that repeats itself, so its hits are not expected.
  if (!prompt.is_repeat) prompt.blocks = blocks_of(prompt);
  return prompt;
}

std::string PromptSource::negative_prompt(RequestId id) const {
  Prompt prompt;
  add_block(prompt, ~id.round, id.index, options_.input_tokens);
  return std::move(prompt.text);
}

}  // namespace laptime
