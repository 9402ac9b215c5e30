// libcurl, loaded on first use: it brings thirty libraries, which no other command should wait for.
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

/// Throws if it is not installed.
const Curl& curl();

}  // namespace laptime
