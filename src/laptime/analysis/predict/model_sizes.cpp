#include "laptime/analysis/predict/model_sizes.h"

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

bool is_forward(const LineKey& key) {
  return key.phase == Phase::kForward || key.phase == Phase::kUnknown;
}

double bytes_in(const Shape& shape, const std::string& dtype) {
  return static_cast<double>(element_count(shape).value_or(0)) * dtype_size(dtype).value_or(2);
}

/// Counts how often a step's matrix work turns from the forward pass to the backward.
double count_micro_batches(const StepGraph& graph) {
  double turns = 0;
  bool in_forward = false;
  for (const StepEdge& edge : graph.edges) {
    const LineKey& key = graph.lines[edge.line];
    if (edge.kind != EdgeKind::kWork || !is_matrix(key.category)) continue;
    if (key.phase == Phase::kBackward && in_forward) ++turns;
    if (key.phase == Phase::kBackward || is_forward(key)) in_forward = is_forward(key);
  }
  const auto steps = std::ranges::count(graph.nodes, NodeKind::kBoundary, &GraphNode::kind) - 1;
  return std::max(std::round(turns / static_cast<double>(std::max<std::ptrdiff_t>(steps, 1))), 1.0);
}

}  // namespace

std::optional<AttentionSizes> attention_sizes(const Signature& line) {
  if (line.category != Category::kAttention || line.shapes.empty()) return std::nullopt;
  const Shape& query = line.shapes.front();
  if (query.size() != 4 || std::ranges::min(query) <= 0) return std::nullopt;
  const Shape& key = line.shapes.size() > 1 ? line.shapes[1] : query;
  return AttentionSizes{static_cast<double>(query[0]), static_cast<double>(query[1]),
                        static_cast<double>(query[2]), bytes_in(query, line.dtype),
                        bytes_in(key, line.dtype)};
}

ModelSizes::ModelSizes(const Job& job)
    : micro_batches(count_micro_batches(job.profile.ranks.front().step_graph)) {
  for (const Line& line : job.ledger.lines) {
    const LineKey& key = line.key;
    trains = trains || key.phase == Phase::kBackward;
    if (!is_forward(key)) continue;
    if (!attention) attention = attention_sizes(key);
    std::int64_t elements = 0;
    if (const std::optional<GemmSizes> gemm = gemm_sizes(key); gemm && gemm->batch == 1) {
      token_counts_.insert(gemm->m);
      widest_ = std::max({widest_, gemm->n, gemm->k});
      elements = element_count(std::array{gemm->n, gemm->k}).value_or(0);
    } else if (key.category == Category::kConvolution && key.shapes.size() == 2 &&
               !key.shapes[0].empty() && !key.shapes[1].empty()) {
      if (!batch) batch = static_cast<double>(key.shapes[0][0]);
      widest_ = std::max(widest_, key.shapes[1][0]);
      elements = element_count(key.shapes[1]).value_or(0);
    }
    if (elements == 0) continue;
    weight_sizes_.insert(elements);
    parameters += static_cast<double>(elements) * line.calls / micro_batches;
    tensors += line.calls / micro_batches;
    largest_parameter = std::max(largest_parameter, static_cast<double>(elements));
  }
  if (attention) batch = attention->batch;
}

bool ModelSizes::is_of_parameters(const LineKey& key) const {
  if (key.phase == Phase::kOptimiser || key.category == Category::kOptimiser ||
      key.operation.starts_with("foreach")) {
    return true;
  }
  if (is_matrix(key.category) || key.shapes.empty()) return false;
  const auto size_of = [](const Shape& shape) { return element_count(shape).value_or(0); };
  const Shape& largest = *std::ranges::max_element(key.shapes, {}, size_of);
  const bool is_bias = largest.size() == 1 && largest[0] <= widest_;
  if (is_bias) return !token_counts_.contains(largest[0]);
  // An activation may happen to be as large as a weight, but only these are done to weights.
  const bool suits_weights = contains_any(key.operation, {"copy", "add", "fill", "zero"});
  const bool has_batch =
      largest.size() == 3 || (largest.size() == 4 && static_cast<double>(largest[0]) == batch);
  return suits_weights && !has_batch && weight_sizes_.contains(size_of(largest));
}

void ModelSizes::resize_gemm(KernelCall& call, double tokens, double weights) const {
  constexpr double kMaxSide = 0x1p60;
  const GemmSizes gemm = gemm_sizes(call).value();
  std::array sides{static_cast<double>(gemm.m), static_cast<double>(gemm.n),
                   static_cast<double>(gemm.k)};
  const auto area = [&] { return sides[0] * sides[1] + sides[0] * sides[2] + sides[1] * sides[2]; };
  const double before = area();
  // A weight's gradient sums over the tokens.
  std::size_t of_tokens = 0;
  if (!token_counts_.contains(gemm.m) && token_counts_.contains(gemm.k)) of_tokens = 2;
  const std::size_t wider = sides[1] >= sides.at(2 - of_tokens) ? 1 : 2 - of_tokens;
  sides.at(of_tokens) *= tokens;
  sides.at(wider) *= weights;
  if (before > 0) call.bytes *= area() / before;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    call.shapes[0][i + 1] = std::llround(std::clamp(sides.at(i), 1.0, kMaxSide));
  }
}

KernelCall ModelSizes::resized(const LineKey& key, KernelCall call, double tokens,
                               double weights) const {
  if (is_of_parameters(key)) tokens = 1;
  const double work = tokens * weights;
  call.flops *= work;
  call.elements *= work;
  if (const std::optional<GemmSizes> gemm = gemm_sizes(key); gemm && gemm->batch == 1) {
    resize_gemm(call, tokens, weights);
  } else if (key.category == Category::kConvolution && key.shapes.size() == 2) {
    const double of_weight = std::min(bytes_in(key.shapes[1], key.dtype), call.bytes);
    call.bytes = (call.bytes - of_weight) * work + of_weight * weights;
  } else {
    call.bytes *= work;
  }
  return call;
}

}  // namespace laptime
