#include "laptime/model/profile/labels.h"

#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {

std::string shapes_label(const Signature& signature) {
  Shapes shapes = signature.shapes;
  if (shapes.size() == 1 && shapes[0].size() == 1 && signature.dtype == kBytesDtype) {
    if (shapes[0][0] == kFreeDimension) return "";
    return format_bytes(static_cast<double>(shapes[0][0]));
  }
  const bool has_batch =
      signature.category == Category::kGemm && shapes.size() == 1 && shapes[0].size() == 4;
  if (has_batch && shapes[0][0] == 1) shapes[0].erase(shapes[0].begin());
  shapes.erase(std::unique(shapes.begin(), shapes.end()), shapes.end());
  return shapes_text(shapes);
}

std::string label(const Signature& signature) {
  std::vector<std::string> words{signature.operation, shapes_label(signature)};
  if (signature.dtype != kBytesDtype) words.push_back(signature.dtype);
  words.push_back(signature.variant);
  if (signature.category == Category::kOptimiser) words.emplace_back("(optimiser)");
  std::erase(words, "");
  return join(words, " ");
}

std::string ranks_label(const std::vector<int>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + ranges_text(ranks);
}

std::string scope_label(const Scope& scope) {
  return join(scope, "/");
}

}  // namespace laptime
