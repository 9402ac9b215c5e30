#include "laptime/measure/net/curl.h"

#include <dlfcn.h>

#include "laptime/base/error.h"

namespace laptime {
namespace {

Curl open_curl() {
  void* library = ::dlopen("libcurl.so.4", RTLD_NOW);
  // Debian's build with GnuTLS has the same interface under another name.
  if (library == nullptr) library = ::dlopen("libcurl-gnutls.so.4", RTLD_NOW);
  if (library == nullptr) {
    throw Error("this needs libcurl; install it, as with `apt-get install libcurl4`");
  }
  const auto find = [&](const char* name) {
    void* function = ::dlsym(library, name);
    if (function == nullptr) throw Error(std::string("libcurl is too old: it has no ") + name);
    return function;
  };
  Curl functions{};
#define LAPTIME_FIND(name) \
  functions.name = reinterpret_cast<decltype(functions.name)>(find("curl_" #name));
  LAPTIME_CURL_FUNCTIONS(LAPTIME_FIND)
#undef LAPTIME_FIND
  if (functions.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error("libcurl did not start");
  return functions;
}

}  // namespace

const Curl& curl() {
  static const Curl functions = open_curl();
  return functions;
}

}  // namespace laptime
