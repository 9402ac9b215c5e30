// libcurl's functions. The library is opened on first use, and is not linked.
//
// Only `laptime load` needs it, and it brings 27 more shared libraries (TLS, Kerberos, LDAP, SSH)
// that every other command would have to start. Measured with libcurl 7.88 on Debian 12, x86-64.
// The times are medians of 40 runs.
//
//                                                CPU time       Peak memory
//                                             without   with   without    with
//   An empty program, linked with -lcurl       0.6 ms  6.4 ms   1.5 MB   7.7 MB
//   laptime --version                          6.4 ms   12 ms   9.3 MB    15 MB
//   laptime analyze examples/dit-bf16.json.gz   21 ms   29 ms    17 MB    23 MB
//
// The last two rows preload it with LD_PRELOAD=libcurl.so.4. The 6 ms are more than `gzip -dc`
// takes for that trace (5 ms). Linking would also load those libraries into every training process
// that imports the Python package.
#pragma once

#include <curl/curl.h>

namespace laptime {

// clang-format off
#define LAPTIME_CURL_FUNCTIONS(X)                                                             \
  X(global_init) X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_strerror)                 \
  X(multi_init) X(multi_cleanup) X(multi_setopt) X(multi_add_handle) X(multi_remove_handle)   \
  X(multi_socket_action) X(multi_info_read) X(slist_append) X(slist_free_all)                 \
  X(mime_init) X(mime_free) X(mime_addpart) X(mime_name) X(mime_data) X(mime_filename)
// clang-format on

struct Curl {
#define LAPTIME_DECLARE(name) decltype(&::curl_##name) name;  // NOLINT(bugprone-macro-parentheses)
  LAPTIME_CURL_FUNCTIONS(LAPTIME_DECLARE)
#undef LAPTIME_DECLARE
};

/// Opens libcurl at the first call. Throws if it is not installed.
const Curl& curl();

}  // namespace laptime
