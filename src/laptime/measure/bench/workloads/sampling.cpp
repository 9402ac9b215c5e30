// One token from each row of logits, after temperature, top-k and top-p.
#include <fmt/format.h>

#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/draws.h"

namespace laptime::bench {
namespace {

// The tests need the first count of draws to mean anything, and gain little beyond the second. A
// slow sampler stops between the two.
constexpr std::size_t kMinDraws = 200;
constexpr std::size_t kEnoughDraws = 8192;
constexpr Nanos kMaxDrawTime = 2s;
// This is the chance that a right sampler fails each test. It is tiny, since a suite has many rows.
constexpr double kMinPValue = 1e-6;

/// Returns every row's first draw, then every row's second, and so on.
Numbers draw_many(Device& device, const Tensor& tokens, const Call& call) {
  Numbers draws;
  const auto deadline = std::chrono::steady_clock::now() + kMaxDrawTime;
  while (draws.size() < kMinDraws ||
         (draws.size() < kEnoughDraws && std::chrono::steady_clock::now() < deadline)) {
    call();
    std::ranges::copy(download(device, tokens), std::back_inserter(draws));
  }
  return draws;
}

Check check_draws(const Setting& setting, const Tensor& logits, const Numbers& draws) {
  const Point& point = setting.point;
  std::vector<std::optional<Nucleus::Place>> places(draws.size());
  for_each_row(setting.device, {logits}, [&](std::size_t row, const std::vector<Numbers>& rows) {
    const Nucleus nucleus(rows[0], point.size("top_k"), point.number("top_p"),
                          point.number("temperature"));
    for (std::size_t i = row; i < draws.size(); i += static_cast<std::size_t>(logits.rows())) {
      const std::uint64_t bits = random_bits(setting.seed_of(2), static_cast<std::int64_t>(i));
      places[i] = nucleus.place_of(draws[i], static_cast<double>(bits >> 11) * 0x1p-53);
    }
  });
  if (const auto strays = std::ranges::count_if(places, std::logical_not()); strays > 0) {
    return {fmt::format("{} of {} draws are tokens that top-k and top-p leave out", strays,
                        draws.size())};
  }
  Numbers exact;
  Numbers loose;
  bool is_exact = true;
  for (const std::optional<Nucleus::Place>& found : places) {
    const Nucleus::Place& place = found.value();
    exact.push_back(place.exact);
    loose.push_back(place.loose);
    is_exact = is_exact && place.is_exact;
  }
  // A sampler may cut ties in another order than the reference, and is then tested loosely.
  const Numbers& uniform = is_exact ? exact : loose;
  const double uniform_p = uniformity_p_value(uniform);
  const double lowest_p = std::min(uniform_p, mean_p_value(uniform));
  Check check{.p_value = uniform_p};
  if (!(lowest_p >= kMinPValue)) {
    check.fault = fmt::format("{} draws fail a chi-square test against the reference (p = {:.1g})",
                              draws.size(), lowest_p);
  }
  return check;
}

/// Input: logits [B, V]. Output: int64 [B].
Problem pose_sampling(const Setting& setting) {
  const Point& point = setting.point;
  const Tensor logits = random_tensor(setting.device, point.dtype(),
                                      {point.size("batch_size"), point.size("vocab_size")},
                                      {setting.seed_of(0), pattern_of(point)});
  const Tensor tokens = setting.device.tensor(DType::kInt64, {logits.rows()});
  Operands operands{{logits}, {tokens}, {}, setting.seed_of(1)};
  for (const char* name : {"top_k", "top_p", "temperature"}) {
    operands.numbers[name] = point.number(name);
  }
  return {operands,
          {static_cast<double>(logits.rows()), 5 * static_cast<double>(logits.count()),
           static_cast<double>(logits.bytes() + tokens.bytes())},
          [=, &setting](const Call& call) {
            return check_draws(setting, logits, draw_many(setting.device, tokens, call));
          }};
}

}  // namespace

Operation sampling_operation() {
  return {"sampling",
          {dtype_axis(),
           batch_axis(),
           vocabulary_axis(),
           {"top_k", "--top-k", "Sample among so many tokens; 0 for all", whole_number(0), {"50"}},
           {"top_p",
            "--top-p",
            "And among those that hold this much of their mass",
            number_between(0, 1),
            {"0.9"}},
           temperature_axis(),
           logits_axis()},
          {{"sampling-native"}, {"sampling-fused"}},
          pose_sampling};
}

}  // namespace laptime::bench
