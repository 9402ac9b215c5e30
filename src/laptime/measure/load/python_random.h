// Python's `random`, so that a file's order and a mix of shapes are those of the other benchmarks.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace laptime {

/// Gives the same numbers as `random.Random(seed)`.
class PythonRandom {
 public:
  explicit PythonRandom(std::uint32_t seed);

  /// As Python's `random()`.
  double uniform();
  /// As Python's `randrange(limit)`, which `choice` uses too. The limit is from 1 to 2^32 - 1.
  std::size_t below(std::size_t limit);

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::mt19937 engine_;
};

/// The seed of the mix in vLLM-Omni's and SGLang's diffusion benchmarks.
constexpr std::uint32_t kDefaultMixSeed = 42;

/// A sequence of indices into `weights`, as `random.Random(seed).choices` draws them.
class WeightedDraws {
 public:
  explicit WeightedDraws(const std::vector<double>& weights, std::uint32_t seed = kDefaultMixSeed);
  std::size_t operator[](std::size_t index);

 private:
  std::vector<double> sums_;
  PythonRandom random_;
  std::vector<std::size_t> drawn_;
};

}  // namespace laptime
