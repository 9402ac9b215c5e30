#include "laptime/measure/load/python_random.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "laptime/base/check.h"

namespace laptime {
namespace {

/// The Mersenne Twister's `init_by_array`, with which Python seeds it, for an array of one number.
struct PythonSeed {
  // NOLINTNEXTLINE(readability-identifier-naming): the engine asks for it
  using result_type = std::uint32_t;

  std::uint32_t key;

  void generate(auto first, auto /*last*/) const {
    std::array<std::uint32_t, std::mt19937::state_size> state{19650218};
    const auto mixed = [&](std::uint32_t i, std::uint32_t factor) {
      return (state.at(i - 1) ^ (state.at(i - 1) >> 30U)) * factor;
    };
    for (std::uint32_t i = 1; i < state.size(); ++i) state.at(i) = mixed(i, 1812433253) + i;
    std::uint32_t i = 1;
    for (std::size_t pass = 0; pass < 2 * state.size() - 1; ++pass) {
      if (pass < state.size()) {
        state.at(i) = (state.at(i) ^ mixed(i, 1664525)) + key;
      } else {
        state.at(i) = (state.at(i) ^ mixed(i, 1566083941)) - i;
      }
      if (++i < state.size()) continue;
      state[0] = state.back();
      i = 1;
    }
    state[0] = 0x80000000U;
    std::ranges::copy(state, first);
  }
};

std::mt19937 python_engine(std::uint32_t key) {
  PythonSeed seed{key};
  return std::mt19937(seed);
}

}  // namespace

PythonRandom::PythonRandom(std::uint32_t seed) : engine_(python_engine(seed)) {}

double PythonRandom::uniform() {
  const auto high = static_cast<double>(engine_() >> 5U);
  return (high * 0x1p26 + static_cast<double>(engine_() >> 6U)) * 0x1p-53;
}

std::size_t PythonRandom::below(std::size_t limit) {
  CHECK(limit > 0);
  const auto unused_bits =
      static_cast<unsigned>(std::countl_zero(static_cast<std::uint32_t>(limit)));
  std::size_t drawn = limit;
  while (drawn >= limit) drawn = engine_() >> unused_bits;
  return drawn;
}

WeightedDraws::WeightedDraws(const std::vector<double>& weights, std::uint32_t seed)
    : random_(seed) {
  std::partial_sum(weights.begin(), weights.end(), std::back_inserter(sums_));
}

std::size_t WeightedDraws::operator[](std::size_t index) {
  CHECK(!sums_.empty());
  while (drawn_.size() <= index) {
    const double point = random_.uniform() * sums_.back();
    drawn_.push_back(static_cast<std::size_t>(
        std::upper_bound(sums_.begin(), sums_.end() - 1, point) - sums_.begin()));
  }
  return drawn_[index];
}

}  // namespace laptime
