#include "laptime/measure/load/prompts.h"

#include "laptime/base/text.h"
#include "laptime/measure/load/arrivals.h"
#include "laptime/measure/load/lengths.h"

namespace laptime {
namespace {

constexpr std::string_view kCommonWords =
    "the of and to in is you that it he was for on are as with his they at be this have from or "
    "one had by word but not what all were we when "
    "your can said there use an each which she do how their if will up other about out many then "
    "them these so some her would make like him into "
    "time has look two more write go see number no way could people my than first water been call "
    "who oil its now find long down day did get come "
    "made may part over new sound take only little work know place year live me back give most "
    "very after thing our just name good man think say "
    "great where help through much before line right too mean old any same tell boy follow came "
    "want show also around form three small set put end "
    "does another well large must big even such because turn here why ask went men read need land "
    "home us move try kind hand picture again change "
    "off play air away animal house point page letter mother answer found study still learn should "
    "world high every near add food between own below "
    "country plant last school father keep tree never start city earth eye light thought head "
    "under story saw left few while along might close";

// Up to this many tokens a word, the few words that take two are not worth a shorter prompt.
constexpr double kNearlyOneToken = 1.02;
// No request has this index, so the prefix has words of its own.
constexpr std::size_t kPrefixIndex = std::numeric_limits<std::size_t>::max();

const std::vector<std::string_view>& common_words() {
  static const std::vector<std::string_view> words = split(kCommonWords, ' ');
  return words;
}

}  // namespace

PromptSource::PromptSource(PromptOptions options, std::uint64_t seed)
    : options_(std::move(options)), seed_(seed) {
  if (!options_.path.empty()) file_.emplace(options_, seed);
}

void PromptSource::fit_to(ServerTokenizer& tokenizer) {
  if (options_.has_random_lengths()) {
    const std::optional<List> plain = tokenizer.encode(kCommonWords, false);
    const std::optional<List> whole = tokenizer.encode(kCommonWords, true);
    if (plain && whole) {
      special_tokens_ = static_cast<int>(std::ssize(*whole) - std::ssize(*plain));
      const double each =
          static_cast<double>(plain->size()) / static_cast<double>(common_words().size());
      if (each > kNearlyOneToken) tokens_per_word_ = each;
    }
  }
  if (file_) file_->fit_to(tokenizer, special_tokens_);
}

std::size_t PromptSource::begin_round(std::size_t round, std::size_t count) {
  if (!file_) return count;
  return file_->begin_round(round, count);
}

std::string PromptSource::words(int tokens, RequestId id) const {
  std::mt19937_64 random = random_for(seed_ + options_.salt, id.round, id.index);
  std::string text;
  if (tokens <= 0) return text;
  const long count = std::max(std::lround(tokens / tokens_per_word_), 1L);
  for (long i = 0; i < count; ++i) {
    if (i > 0) text += ' ';
    text += common_words()[random() % common_words().size()];
  }
  return text;
}

Prompt PromptSource::next(RequestId id) {
  if (file_) return file_->next(id);
  const Lengths lengths = draw_lengths(options_, special_tokens_, seed_, id.index);
  std::string text = words(options_.prefix_tokens, {id.round, kPrefixIndex});
  if (!text.empty()) text += ' ';
  text += words(lengths.input, id);
  return {.text = std::move(text), .output_tokens = lengths.output};
}

std::string PromptSource::negative_prompt(RequestId id) const {
  return words(options_.input_tokens, {~id.round, id.index});
}

}  // namespace laptime
