// Finds the secrets in URLs: credentials before the host, keys in the path, and values in the
// query.
#include <re2/re2.h>

#include "laptime/base/secrets/scan.h"
#include "laptime/base/secrets/values.h"
#include "laptime/base/secrets/views.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Finds the credentials before a URL's host. A password there may hold any character, so it runs
/// to the last "@".
void scan_user_info(std::string_view url, SecretParts& found) {
  static const RE2 with_password(R"(^([^/@:]*:.*)@)", RE2::Latin1);
  static const RE2 port_or_digest(R"(^[^/@:]*:\d{1,5}/|@sha256:)", RE2::Latin1);
  static const RE2 alone("^([^/@]+)@", RE2::Latin1);
  static const RE2 only_names(R"(git|[\w.$-]*:\$\{?\w+\}?|\$\{?\w+\}?)", RE2::Latin1);
  const std::string_view before_query = url.substr(0, url.find('?', url.find('@')));
  re2::StringPiece user;
  const bool has_password = !RE2::PartialMatch(before_query, port_or_digest) &&
                            RE2::PartialMatch(before_query, with_password, &user);
  if (!has_password && !RE2::PartialMatch(before_query, alone, &user)) return;
  if (!RE2::FullMatch(user, only_names) && !contains(url, "@sha256:")) {
    found.push_back({view_of(user), true});
  }
}

/// Signed URLs use any name, so a value stays only if it is a small number, a date or a word.
void scan_query(std::string_view text, TextKind kind, SecretParts& found) {
  static const RE2 parameter(R"([?&#]([\w.%-]+)=([^&#\s"']+))", RE2::Latin1);
  static const RE2 harmless(
      R"(\d{1,6}|v?\d+\.[\d.]+|\d{4}-\d\d-\d\d(-[a-z]+|T[\d:%A]+Z)?|[a-z_-]{1,12}|True|False)");
  re2::StringPiece name;
  re2::StringPiece piece;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, parameter, &name, &piece);) {
    const std::string_view value = view_of(piece);
    if (scan_named_value(view_of(name), value, TextKind::kTyped, found)) continue;
    bool is_kept = false;
    if (kind == TextKind::kOutput || is_label_name(view_of(name))) {
      is_kept = is_readable(value);
    } else {
      is_kept = RE2::FullMatch(value, harmless);
    }
    if (!is_kept && !is_reference(value)) found.push_back({value});
  }
}

/// Webhooks and gateways take their key as a part of the path.
void scan_url_path(std::string_view url, SecretParts& found) {
  static const RE2 of_revision("resolve|commit|blob|tree|raw|archive|snapshots|runs");
  const std::vector<std::string_view> parts = split(url.substr(0, url.find_first_of("?#")), '/');
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::string_view part = parts[i].substr(0, parts[i].find(".git@"));
    if (!is_readable(part) && !is_path_like(part) && !RE2::FullMatch(parts[i - 1], of_revision)) {
      found.push_back({part});
    }
  }
}

}  // namespace

void scan_urls(std::string_view text, TextKind kind, SecretParts& found) {
  static const RE2 url(R"((\w+)://([^\s"']+))", RE2::Latin1);
  static const RE2 with_query(R"((?:/[^\s"'?#]*|\w)([?#][\w.%-]+=[^\s"']*))", RE2::Latin1);
  static const RE2 bare_login(R"((?:^|[\s="'])([\w.-]+:[^\s/@"']+)@(?:[a-z]|\d+\.\d))",
                              RE2::Latin1);
  // Azure's URLs have a container's name where others have a user's.
  static const RE2 with_container("(abfs|wasb)s?");
  re2::StringPiece scheme;
  re2::StringPiece part;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, url, &scheme, &part);) {
    // A list of URLs has commas between them.
    std::string_view one = view_of(part);
    if (contains(one, "://")) one = one.substr(0, one.rfind(',', one.find("://")));
    rest = text.substr(offset_in(text, one) + one.size());
    const bool has_password = contains(one.substr(0, one.find('@')), ":");
    if (has_password || !RE2::FullMatch(scheme, with_container)) scan_user_info(one, found);
    if (kind == TextKind::kTyped && view_of(scheme).starts_with("http")) scan_url_path(one, found);
  }
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, with_query, &part);) {
    scan_query(view_of(part), kind, found);
  }
  if (kind == TextKind::kOutput || contains(text, "@sha256:")) return;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, bare_login, &part);) {
    if (!contains(view_of(part), ":$")) found.push_back({view_of(part)});
  }
}

}  // namespace laptime
