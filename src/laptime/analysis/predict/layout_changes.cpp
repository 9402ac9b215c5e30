#include "laptime/analysis/predict/layout_changes.h"

#include <fmt/format.h>

#include "laptime/analysis/predict/kernel_changes.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr double kRounding = 1e-6;

bool divides(double part, double whole) {
  const double times = whole / part;
  return times >= 1 - kRounding && std::abs(times - std::round(times)) < kRounding;
}

/// A ring computes attention in blocks, whose kernels are less efficient than one for the whole.
void change_ring_blocks(Draft& draft, const Layout& traced, const Layout& layout) {
  constexpr double kBlockError = 0.15;
  const double blocks = degree_ratio(layout[ParallelAxis::kRing], traced[ParallelAxis::kRing]);
  for (DraftLine& line : draft.lines) {
    if (!line.call || !attention_sizes(*line.call)) continue;
    const KernelCall whole = line.call.value();
    KernelCall block = whole;
    block.flops /= blocks;
    for (Shape& shape : block.shapes) {
      if (shape.size() != 4) continue;
      shape[2] = std::llround(std::max(static_cast<double>(shape[2]) / blocks, 1.0));
    }
    block.ns = scaled_ns(whole, draft.rates, block, draft.rates);
    line.replace(block, 0);
    line.multiply(blocks, kBlockError * blocks);
  }
}

void add_size_assumptions(Draft& draft, const Layout& traced, const Layout& layout, double batch) {
  const auto assume = [&](std::string text) { draft.assumptions.push_back(std::move(text)); };
  if (batch != 1) {
    assume(
        fmt::format("The batch is {:g} times as large. The work on parameters, the launches and "
                    "the host's time for each stay, a data loader's too.",
                    batch));
  }
  if (layout == traced) return;
  assume(fmt::format("The job goes from {} to {}{}.", traced.text(), layout.text(),
                     batch == 1 ? ", and its whole batch stays the same" : ""));
  if (layout[ParallelAxis::kTensor] != traced[ParallelAxis::kTensor]) {
    assume("Tensor parallelism divides all of each layer, as with sequence parallelism.");
  }
  if (layout[ParallelAxis::kRing] > traced[ParallelAxis::kRing]) {
    assume("A ring's ranks have equal work, and send while they compute.");
  }
  if (draft.sizes.trains && is_new_axis(traced, layout, ParallelAxis::kData)) {
    assume(
        "Gradients are summed in fp32, in buckets of 25 MiB around a ring, beside the backward "
        "pass.");
  }
}

}  // namespace

std::optional<std::string> why_not_laid_out(const ModelSizes& sizes, const Layout& traced,
                                            const Layout& layout, double batch) {
  const int by_heads = layout[ParallelAxis::kTensor] * layout[ParallelAxis::kUlysses];
  if (sizes.attention) {
    const double heads =
        sizes.attention->heads * traced[ParallelAxis::kTensor] * traced[ParallelAxis::kUlysses];
    if (!divides(by_heads, heads)) {
      return fmt::format("its {:g} heads cannot be divided among {} GPUs", heads, by_heads);
    }
    const double length = sizes.attention->length * traced[ParallelAxis::kRing];
    if (length < layout.sequence()) {
      return fmt::format("its sequences of {} cannot be divided among {} GPUs",
                         count_of(length, "token"), layout.sequence());
    }
  } else if (by_heads * layout[ParallelAxis::kRing] > 1) {
    return "only dp can be predicted for a model without fused attention";
  }
  if (sizes.batch && layout[ParallelAxis::kData] != traced[ParallelAxis::kData]) {
    const double samples = *sizes.batch * sizes.micro_batches * traced[ParallelAxis::kData] * batch;
    if (!divides(layout[ParallelAxis::kData], samples)) {
      return fmt::format(
          "its batch of {:g} cannot be divided among {} GPUs; --batch makes it larger", samples,
          layout[ParallelAxis::kData]);
    }
  }
  return std::nullopt;
}

void divide_compute(Draft& draft, const Layout& traced, const Layout& layout, double batch) {
  const double samples =
      batch * degree_ratio(traced[ParallelAxis::kData], layout[ParallelAxis::kData]);
  if (const std::optional<double> now = draft.sizes.batch;
      now && *now * draft.sizes.micro_batches * samples < 1 - kRounding) {
    throw Error(fmt::format("{}: its batch of {:g} on each GPU cannot become {:g} times as large",
                            draft.job.name, *now * draft.sizes.micro_batches, samples));
  }
  SizeFactors factors{
      .weights = degree_ratio(traced[ParallelAxis::kTensor], layout[ParallelAxis::kTensor])};
  // A smaller batch first has fewer micro-batches, and only then smaller ones.
  factors.micro_batches = std::clamp(samples, 1 / draft.sizes.micro_batches, 1.0);
  factors.tokens =
      samples / factors.micro_batches * degree_ratio(traced.sequence(), layout.sequence());
  if (std::ranges::count(draft.job.cross_rank.topology, Parallelism::kSharded,
                         &ParallelDimension::scheme) > 0) {
    factors.shard = degree_ratio(group_of(traced, ParallelAxis::kData).size,
                                 group_of(layout, ParallelAxis::kData).size);
  }
  resize(draft, factors);
  add_size_assumptions(draft, traced, layout, batch);
  if (traced[ParallelAxis::kRing] != layout[ParallelAxis::kRing]) {
    change_ring_blocks(draft, traced, layout);
  }
}

}  // namespace laptime
