// What a line's work is for, as far as its phase and its operator tell.
#pragma once

#include "laptime/model/profile/ledger.h"

namespace laptime {

enum class Purpose : std::uint8_t {
  kModel,
  kRecompute,
  kOptimiser,
  kClipping,
  kLossScaling,
  kNanCheck,
};

inline Purpose purpose_of(const LineKey& key) {
  const std::string& operation = key.operation;
  if (key.phase == Phase::kRecompute) return Purpose::kRecompute;
  if (operation.starts_with("amp_")) return Purpose::kLossScaling;
  if (operation == "foreach_norm") return Purpose::kClipping;
  if (key.category == Category::kOptimiser) return Purpose::kOptimiser;
  if (operation == "foreach_mul") return Purpose::kClipping;
  if (key.phase == Phase::kBackward && (operation == "ne" || operation == "any")) {
    return Purpose::kNanCheck;
  }
  return Purpose::kModel;
}

}  // namespace laptime
