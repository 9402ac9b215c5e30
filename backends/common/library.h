// A shared library that is opened on first use, so that only the workloads that need it are blocked
// without it.
#pragma once

#include <dlfcn.h>

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

class Library {
 public:
  /// Opens the first of `files` that it can, and never closes it. Throws Blocked if none opens.
  Library(std::string name, const std::vector<std::string>& files) : name_(std::move(name)) {
    std::string reason;
    for (const std::string& file : files) {
      handle_ = ::dlopen(file.c_str(), RTLD_NOW);
      if (handle_ != nullptr) return;
      if (reason.empty()) reason = ::dlerror();
    }
    throw Blocked("needs " + name_ + ", from the system or LD_LIBRARY_PATH: " + reason);
  }

  /// Returns null if this version lacks the symbol.
  template <typename Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(::dlsym(handle_, symbol));
  }

  template <typename Function>
  [[nodiscard]] Function* get(const char* symbol) const {
    auto* found = find<Function>(symbol);
    if (found == nullptr) throw Blocked("needs a later " + name_ + ", which has " + symbol);
    return found;
  }

 private:
  std::string name_;
  void* handle_ = nullptr;
};

}  // namespace laptime::bench
