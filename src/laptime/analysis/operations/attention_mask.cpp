#include "laptime/analysis/operations/attention_mask.h"

#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Returns the area of the scores in which a key's index exceeds its query's by at most `offset`.
double pairs_up_to(double offset, double queries, double keys) {
  // The integral, up to `reach`, of a row that grows from no keys to all of them.
  const auto integral = [&](double reach) {
    const double growing = std::clamp(reach, 0.0, keys);
    return growing * growing / 2 + keys * std::max(reach - keys, 0.0);
  };
  return integral(queries + offset) - integral(offset);
}

}  // namespace

double AttentionMask::pairs(double queries, double keys) const {
  const double diagonal = to_last_key ? keys - queries : 0;
  double area = queries * keys;
  if (after) area = pairs_up_to(diagonal + *after, queries, keys);
  if (before) area -= pairs_up_to(diagonal - *before, queries, keys);
  return area;
}

double AttentionMask::keys_seen(double queries, double keys) const {
  const double diagonal = to_last_key ? keys - queries : 0;
  double first = 0;
  double last = keys;
  if (before) first = std::clamp(diagonal - *before, 0.0, keys);
  if (after) last = std::clamp(queries + diagonal + *after, 0.0, keys);
  return last - first;
}

std::string AttentionMask::text(double queries, double keys) const {
  const double longest = std::max(queries, keys);
  std::vector<std::string> words;
  if (after == 0) words.emplace_back("causal");
  if (before && *before < longest) words.push_back(fmt::format("window {}", *before));
  if (after && *after > 0 && *after < longest) words.push_back(fmt::format("{} ahead", *after));
  return join(words, ", ");
}

AttentionMask flash_mask(bool causal, std::int64_t left, std::int64_t right) {
  AttentionMask mask;
  if (left >= 0) mask.before = static_cast<double>(left);
  if (right >= 0) mask.after = static_cast<double>(right);
  if (causal) mask.after = 0;
  return mask;
}

std::optional<AttentionMask> find_flash_mask(const Inputs& inputs) {
  bool has_passed_flag = false;
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    const auto causal = inputs.flag(position);
    const auto left = inputs.whole_number(position + 1);
    const auto right = inputs.whole_number(position + 2);
    // Inputs that end at their only flag have no window.
    const bool only_flag = causal && position + 1 == inputs.size() && !has_passed_flag;
    if (only_flag) return flash_mask(*causal, -1, -1);
    has_passed_flag = has_passed_flag || causal.has_value();
    if (!causal || !left || !right) continue;
    // An integer that follows is FlashAttention 3's attention_chunk, or AITER's sink_size.
    if (inputs.whole_number(position + 3) > 0) return std::nullopt;
    return flash_mask(*causal, *left, *right);
  }
  return std::nullopt;
}

}  // namespace laptime
