// How a job is divided among devices.
#pragma once

#include <array>

#include "laptime/base/pool.h"
#include "laptime/model/job.h"

namespace laptime {

/// From the innermost, whose groups are of neighbouring devices, to the outermost.
enum class ParallelAxis : std::uint8_t { kTensor, kUlysses, kRing, kData };

template <>
inline constexpr std::array kNames<ParallelAxis>{"tp", "ulysses", "ring", "dp"};

constexpr std::array kParallelAxes{ParallelAxis::kTensor, ParallelAxis::kUlysses,
                                   ParallelAxis::kRing, ParallelAxis::kData};
constexpr int kMaxLayoutDevices = 1 << 17;

struct Layout {
  std::array<int, kParallelAxes.size()> degrees{1, 1, 1, 1};

  [[nodiscard]] int operator[](ParallelAxis axis) const { return degrees.at(index_of(axis)); }
  int& operator[](ParallelAxis axis) { return degrees.at(index_of(axis)); }
  [[nodiscard]] int devices() const { return degrees[0] * degrees[1] * degrees[2] * degrees[3]; }
  /// Returns how many devices share one sequence.
  [[nodiscard]] int sequence() const {
    return (*this)[ParallelAxis::kUlysses] * (*this)[ParallelAxis::kRing];
  }
  /// Returns "tp=2,dp=4", which `parse_layout` reads.
  [[nodiscard]] std::string text() const;

  auto operator<=>(const Layout&) const = default;
};

inline double degree_ratio(int after, int before) {
  return static_cast<double>(after) / before;
}

/// Reads degrees such as "dp=4,tp=2". One that is not given is 1. Throws for anything else.
Layout parse_layout(std::string_view text);

/// Returns every layout of so many devices.
std::vector<Layout> layouts_of(int devices);

/// The layout that a job ran in.
struct TracedLayout {
  Layout layout;
  /// If that is unknown, or has another kind of parallelism: why, and what to record instead.
  std::optional<std::string> why_unknown;
};

TracedLayout traced_layout(const Job& job);

/// Returns the axis along which a collective of the job runs. Gradients, and results that are
/// gathered, count as kData.
ParallelAxis axis_of(const CollectiveKind& kind, const Job& job);

}  // namespace laptime
