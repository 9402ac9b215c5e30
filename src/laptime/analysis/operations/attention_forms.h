// Where each back end of attention has its inputs, and how it states its mask.
#pragma once

#include "laptime/analysis/operations/attention_mask.h"
#include "laptime/analysis/operations/families.h"

namespace laptime {

enum class AttentionLayout : std::uint8_t { kHeadsFirst, kTokensFirst, kTokensBeforeBatch };

enum class MaskForm : std::uint8_t {
  kFromFirstKey,  ///< A causal flag at `causal`.
  kToLastKey,     ///< The same; and the two sides of a window from `window`.
  kMaskType,      ///< At `causal`: 0 for none, 1 from the first key, 2 to the last.
  kFlash,         ///< See `find_flash_mask`.
  kPaged,         ///< The keys are in a cache, whose lengths are not recorded.
  kFlex,          ///< Compiled flex_attention, which has the tensors of a block mask.
  kUnrecorded,    ///< A string or a function.
};

/// The positions of one operator's inputs. Keys and values follow the query.
struct AttentionForm {
  std::string_view name;
  AttentionLayout layout;
  MaskForm mask;
  std::size_t query = 0;
  std::size_t causal = kNotGiven;
  std::size_t bias = kNotGiven;  ///< A mask that is a tensor, and so saves no work.
  std::size_t window = kNotGiven;
  bool backward = false;
};

/// Returns nothing for an operator that is not attention.
std::optional<AttentionForm> find_attention_form(std::string_view name, const Inputs& inputs);

/// Returns nothing if the trace does not show the mask.
std::optional<AttentionMask> read_mask(const AttentionForm& form, const Inputs& inputs);

}  // namespace laptime
