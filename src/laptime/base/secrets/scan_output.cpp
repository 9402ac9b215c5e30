// Finds the secrets that a program's output itself gives away.
#include <re2/re2.h>

#include <string>

#include "laptime/base/secrets/scan.h"
#include "laptime/base/secrets/views.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// A quick filter before the full scan. A log's writer must keep up with its program, so most lines
/// get only this one look.
bool may_hold_a_secret(std::string_view text) {
  static const RE2 sign(
      R"((?im)(key|token|secret|pass|pwd?|auth|cred|cookie|sig|session|jwt|dsn|webhook|pin|headers))"
      R"([\w.-]*[\\"'\] ]*([:=,|\x1b\xE2]|\.\.\.)|--[\w-]*(key|token|secret|pass|pwd|auth|cred)|^\++ |)"
      R"(://|\?[\w.%-]+=|bearer |password |\bset(x|env| +-)|-item |(?-i:\b(hf_|gh[pousr]_|github_pat|)"
      R"(sk-|[sr]k_|A[KS]IA|xox|nvapi-|glpat-|AIza|ya29|wandb_v1|pypi-|eyJ)))",
      RE2::Latin1);
  return RE2::PartialMatch(text, sign);
}

void scan_plain_line(std::string_view line, SecretParts& found) {
  // A shell under `set -x` prints each command after plus signs.
  static const RE2 traced(R"(^\++ )");
  re2::StringPiece command(line);
  if (RE2::Consume(&command, traced)) scan_setting("", view_of(command), found);
  scan_text(line, TextKind::kOutput, found);
}

/// Scans a line without its colour codes, which loggers put between a name and its value, and then
/// maps what it found back to the line.
void scan_coloured_line(std::string_view line, SecretParts& found) {
  static const RE2 colour(R"(\x1b\[[\d;]*m)", RE2::Latin1);
  std::string plain;
  std::vector<std::size_t> offsets;  // in `line`, of each byte of `plain`
  for (re2::StringPiece rest(line); !rest.empty();) {
    if (rest[0] == '\x1b' && RE2::Consume(&rest, colour)) continue;
    offsets.push_back(line.size() - rest.size());
    plain += rest[0];
    rest.remove_prefix(1);
  }
  SecretParts parts;
  scan_plain_line(plain, parts);
  for (const auto& [text, is_certain] : parts) {
    if (text.empty()) continue;
    const auto first = static_cast<std::size_t>(text.data() - plain.data());
    const std::size_t end = offsets[first + text.size() - 1] + 1;
    found.push_back({line.substr(offsets[first], end - offsets[first]), is_certain});
  }
}

}  // namespace

bool ends_inside_key(std::string_view output) {
  const std::size_t begin = output.rfind("-----BEGIN ");
  if (begin == std::string_view::npos) return false;
  // Each further line is base64, perhaps after a launcher's prefix; or is a header, or empty.
  static const RE2 so_far(
      R"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\r?\n)"
      R"((([^\n]*[A-Za-z0-9+/]{60}|[\w-]+: \S+|)\r?\n)*([^\n]*[A-Za-z0-9+/=]{4}\r?\n)?)",
      RE2::Latin1);
  return RE2::FullMatch(output.substr(begin), so_far);
}

void scan_output(std::string_view output, SecretParts& found) {
  // A private key runs over several lines, so it needs the whole output.
  if (contains(output, "PRIVATE KEY")) scan_text(output, TextKind::kOutput, found);
  if (!may_hold_a_secret(output)) return;
  for (const std::string_view line : split(output, '\n')) {
    if (!may_hold_a_secret(line)) continue;
    if (contains(line, "\x1b")) {
      scan_coloured_line(line, found);
    } else {
      scan_plain_line(line, found);
    }
  }
}

}  // namespace laptime
