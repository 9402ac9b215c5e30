#include "laptime/model/machine/code.h"

#include "laptime/base/hash.h"

namespace laptime {

std::string CodeSnapshot::fingerprint() const {
  std::string text;
  for (const auto& [path, file] : files) text += path + '\0' + file.hash;
  return fingerprint_of(text);
}

}  // namespace laptime
