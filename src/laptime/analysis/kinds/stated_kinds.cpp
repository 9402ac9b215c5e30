#include "laptime/analysis/kinds/stated_kinds.h"

#include <fmt/format.h>

#include <set>

namespace laptime {
namespace {

// With more batch sizes than this, those that share a graph are one kind. That bounds the ledgers.
constexpr std::size_t kMaxExactBatches = 16;

bool has_free_size(const ServerStep& step) {
  return step.family == kPrefill || step.family == kMixed || step.batch.decode.count == 0;
}

}  // namespace

StatedKinds kinds_of_stated(std::span<const ServerStep> stated) {
  std::set<std::int64_t> batches;
  for (const ServerStep& step : stated) {
    if (!has_free_size(step)) batches.insert(step.batch.decode.count);
  }
  using KindKey = std::pair<std::string, std::int64_t>;
  const auto key_of = [&](const ServerStep& step) {
    if (has_free_size(step)) return KindKey(step.family, 0);
    const std::int64_t batch = step.batch.decode.count;
    return KindKey(step.family, batches.size() <= kMaxExactBatches ? batch : captured_size(batch));
  };
  std::map<KindKey, std::set<std::int64_t>> batches_of_kind;
  for (const ServerStep& step : stated) {
    batches_of_kind[key_of(step)].insert(step.batch.decode.count);
  }
  StatedKinds result;
  std::map<KindKey, std::uint32_t> numbers;
  for (const auto& [key, own] : batches_of_kind) {
    StepKind kind{key.first, key.first, kTokensUnit};
    if (key.second > 0) {
      kind.unit = kRequestsUnit;
      kind.name += fmt::format(" bs={}", *own.begin());
      if (own.size() > 1) kind.name += fmt::format("-{}", *own.rbegin());
    }
    numbers[key] = static_cast<std::uint32_t>(result.kinds.size());
    result.kinds.push_back(std::move(kind));
  }
  for (const ServerStep& step : stated) {
    result.kind_of.push_back(numbers.at(key_of(step)));
    result.sizes.push_back(
        static_cast<double>(has_free_size(step) ? step.batch.tokens() : step.batch.decode.count));
  }
  return result;
}

}  // namespace laptime
