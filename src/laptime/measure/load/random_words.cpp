#include "laptime/measure/load/random_words.h"

#include "laptime/base/text.h"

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

const std::vector<std::string_view>& common_words() {
  static const std::vector<std::string_view> words = split(kCommonWords, ' ');
  return words;
}

}  // namespace

void RandomWords::fit_to(ServerTokenizer& tokenizer) {
  const std::optional<List> plain = tokenizer.encode(kCommonWords, false);
  const std::optional<List> whole = tokenizer.encode(kCommonWords, true);
  if (!plain || !whole) return;
  special_tokens_ = static_cast<int>(std::ssize(*whole) - std::ssize(*plain));
  const double each =
      static_cast<double>(plain->size()) / static_cast<double>(common_words().size());
  if (each > kNearlyOneToken) tokens_per_word_ = each;
}

void RandomWords::append(std::string& text, int tokens, std::mt19937_64 random) const {
  if (tokens <= 0) return;
  const std::vector<std::string_view>& words = common_words();
  const long count = std::max(std::lround(tokens / tokens_per_word_), 1L);
  for (long i = 0; i < count; ++i) {
    if (!text.empty()) text += ' ';
    text += words[random() % words.size()];
  }
}

}  // namespace laptime
