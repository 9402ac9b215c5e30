#include "laptime/analysis/kinds/work_sizes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace laptime {
namespace {

// Steps whose FLOPs differ by a smaller factor are as good as equal.
constexpr double kMinFlopsSpread = 1.03;

Shape all_dimensions(const StepWork& work, std::size_t product) {
  Shape dims;
  for (const Shape& shape : work.first_products[product].shapes) {
    dims.insert(dims.end(), shape.begin(), shape.end());
  }
  return dims;
}

/// Returns nothing if `work` has another operator than `example` at that place.
std::optional<Shape> dimensions_of(const StepWork& work, const StepWork& example,
                                   std::size_t product) {
  if (product >= work.first_products.size() ||
      work.first_products[product].operation != example.first_products[product].operation) {
    return std::nullopt;
  }
  Shape dims = all_dimensions(work, product);
  if (dims.size() != all_dimensions(example, product).size()) return std::nullopt;
  return dims;
}

std::set<std::size_t> varying_dimensions(const std::vector<const StepWork*>& works,
                                         std::size_t product) {
  const Shape usual = all_dimensions(*works[0], product);
  std::set<std::size_t> varying;
  for (const StepWork* work : works) {
    const Shape dims = dimensions_of(*work, *works[0], product).value_or(usual);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] != usual[axis]) varying.insert(axis);
    }
  }
  return varying;
}

}  // namespace

std::string assign_sizes(std::span<const StepWork* const> works, Steps& steps) {
  std::vector<const StepWork*> counted;
  std::ranges::copy_if(works, std::back_inserter(counted), [&](const StepWork* work) {
    return steps.uses[work->steps.back()] == StepUse::kSteady;
  });
  if (counted.size() < 2) return "";
  const auto [least, most] = std::ranges::minmax(counted, {}, &StepWork::flops);
  if (most->flops <= kMinFlopsSpread * least->flops) return "";
  const StepWork& example = *counted[0];
  for (std::size_t product = 0; product < example.first_products.size(); ++product) {
    const std::set<std::size_t> varying = varying_dimensions(counted, product);
    if (varying.empty()) continue;
    for (const StepWork* work : works) {
      const Shape dims =
          dimensions_of(*work, example, product).value_or(all_dimensions(example, product));
      double size = 1;
      for (const std::size_t axis : varying) size *= static_cast<double>(dims[axis]);
      for (const std::size_t step : work->steps) {
        steps.sizes[step] = std::clamp(size, 1.0, kMaxStepSize);
      }
    }
    return fmt::format("{} dimension {}", name_of(example.first_products[product].category),
                       fmt::join(varying, "x"));
  }
  return "";
}

}  // namespace laptime
