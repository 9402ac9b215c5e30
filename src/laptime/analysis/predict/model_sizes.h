// What a ledger's shapes tell of the model and its batch.
#pragma once

#include <set>

#include "laptime/analysis/predict/kernel_model.h"

namespace laptime {

/// Attention as one device runs it.
struct AttentionSizes {
  double batch = 0;
  double heads = 0;
  double length = 0;
  double query_bytes = 0;
  double key_bytes = 0;
};

/// Returns nothing unless the line is attention with its shapes.
std::optional<AttentionSizes> attention_sizes(const Signature& line);

class ModelSizes {
 public:
  explicit ModelSizes(const Job& job);

  /// Returns whether a line's work is on parameters alone, and so does not grow with the batch.
  [[nodiscard]] bool is_of_parameters(const LineKey& key) const;
  /// Returns the call with its tokens multiplied by `tokens`, and its weights by `weights`. Its
  /// time is as before.
  [[nodiscard]] KernelCall resized(const LineKey& key, KernelCall call, double tokens,
                                   double weights) const;

  bool trains = false;
  double micro_batches = 1;                 ///< In a step.
  std::optional<double> batch;              ///< The samples in one of those.
  double parameters = 0;                    ///< Of one device's GEMMs and convolutions.
  double tensors = 0;                       ///< The weights that those are in.
  double largest_parameter = 0;             ///< The elements of the largest of their weights.
  std::optional<AttentionSizes> attention;  ///< That which takes the most time.

 private:
  void resize_gemm(KernelCall& call, double tokens, double weights) const;

  std::set<std::int64_t> token_counts_;
  std::set<std::int64_t> weight_sizes_;  // in elements
  std::int64_t widest_ = 0;              // the most features of any layer
};

}  // namespace laptime
