#include "laptime/analysis/rank/host_profile.h"

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

/// Every PyTorch program calls these often, and they do the same little work whatever their inputs.
constexpr std::array<std::string_view, 4> kFixedOperators{"aten::as_strided", "aten::view",
                                                          "aten::empty", "aten::empty_strided"};

/// Returns nothing if there are too few to tell.
std::optional<Nanos> usual_cost(std::vector<double> durations) {
  constexpr std::size_t kMinCalls = 50;
  // A longer call was interrupted, which is a stall and not the host's speed.
  constexpr double kMaxTimesMedian = 4;
  if (durations.size() < kMinCalls) return std::nullopt;
  const double limit = kMaxTimesMedian * median(durations).value_or(0);
  std::erase_if(durations, [&](double duration) { return duration > limit; });
  const Nanos cost = to_nanos(mean(durations).value_or(0));
  if (cost == 0ns) return std::nullopt;
  return cost;
}

}  // namespace

HostProfile host_profile(const TracedRank& rank) {
  constexpr std::size_t kOther = kFixedOperators.size();
  constexpr std::size_t kCompiledRegion = kOther + 1;
  // This many calls of each, spread over the capture, give the mean closely enough.
  constexpr std::size_t kOperatorsPerSampling = 200'000;
  const Trace& trace = rank.trace;
  std::vector<std::optional<std::uint8_t>> roles(trace.symbols->strings.size());
  const auto role_of = [&](StringId id) {
    std::optional<std::uint8_t>& role = roles[index_of(id)];
    if (role) return *role;
    const std::string_view name = trace.text(id);
    role = std::ranges::find(kFixedOperators, name) - kFixedOperators.begin();
    if (name.starts_with("Torch-Compiled Region")) role = kCompiledRegion;
    return *role;
  };
  HostProfile host;
  std::array<std::vector<double>, kOther> durations;
  std::array<std::size_t, kOther> seen{};
  const std::size_t stride = 1 + trace.operators.size() / kOperatorsPerSampling;
  for (Row row = 0; row < trace.operators.size(); ++row) {
    const Operator& op = trace.operators[row];
    const std::size_t role = role_of(op.name);
    if (role == kOther || (role < kOther && seen.at(role)++ % stride != 0)) continue;
    if (!rank.steps.steady_at(op.start)) continue;
    if (role == kCompiledRegion) {
      ++host.compiled_regions;
    } else if (row + 1 == trace.operators.size() || rank.host.operators().parent(row + 1) != row) {
      // With an operator inside it, it does more than its fixed work.
      durations.at(role).push_back(to_double(op.length()));
    }
  }
  host.compiled_regions /= static_cast<double>(rank.steps.steady_count());
  for (std::size_t i = 0; i < kOther; ++i) {
    if (const std::optional<Nanos> cost = usual_cost(std::move(durations.at(i)))) {
      host.fixed_costs[std::string(kFixedOperators.at(i))] = *cost;
    }
  }
  return host;
}

}  // namespace laptime
