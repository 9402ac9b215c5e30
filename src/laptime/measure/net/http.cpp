#include "laptime/measure/net/http.h"

#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {

bool HttpServer::is_loopback() const {
  return RE2::PartialMatch(url, R"((?i)^https?://(localhost|127(\.\d+){3}|\[::1\])(:|/|$))");
}

std::string parse_base_url(const std::string& text) {
  static const RE2 form(
      R"((?i)(https?://(?:[\w.-]+|\[[\w:.]+\])(?::\d{1,5})?(?:/[^\s?#]*?)??)(?:/v1)?/*)");
  if (RE2::PartialMatch(text, "^[^/]*//[^/]*@")) {
    throw Error("the URL holds a password; use a key in the environment, or --header");
  }
  std::string url;
  if (!RE2::FullMatch(text, form, &url)) {
    throw Error("the URL is not like http://host:8000 or https://host/prefix");
  }
  return url;
}

UrlParts split_url(const std::string& url) {
  static const RE2 form(R"((?i)(https?://([\w.-]+|\[[\w:.]+\])(?::\d{1,5})?)(/\S*)?)");
  UrlParts parts;
  if (!RE2::FullMatch(url, form, &parts.origin, &parts.host, &parts.path)) return {};
  return {lower_case(parts.origin), lower_case(parts.host), parts.path};
}

}  // namespace laptime
