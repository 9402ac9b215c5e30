#include "laptime/readers/logs/prefixes.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <chrono>

#include "laptime/base/text.h"

namespace laptime::logs {
namespace {

// The start of torchrun's "[rank3]" or "[default3]", and of their like, up to the number.
constexpr const char* kRankLabel = R"(\[(?:rank|default|worker|host|process)[ :=_-]*)";
// kubectl's "[pod/NAME/CONTAINER]".
constexpr const char* kPodLabel = R"(\[pod/[^\]]*\])";
// mpirun's "[1,0]<stdout>:". It is the one prefix that is removed though no space follows it.
constexpr const char* kMpirunLabel = R"((?:\[[\d,]+\] ?)?<std(?:out|err|diag)>:?)";

/// Matches a prefix that cannot be a program's own words.
std::string unmistakable_prefix() {
  return join(
      {
          std::string(kRankLabel) + R"(\d[^\]]*\])", kPodLabel, kMpirunLabel,
          R"(\([^)]*pid=[^)]*\))",  // Ray's and vLLM's "(Worker pid=12)"
          R"(\[\w+\|[^\]]*\])",     // Transformers' "[INFO|trainer.py:12]"
      },
      "|");
}

/// Matches what is a prefix only at the front of a line, and with a space after it.
std::string ambiguous_prefix() {
  return join(
      {
          R"(\[[^\]"{]{1,80}\]:?(?:<std\w+>:)?)",  // anything short in brackets, except JSON
          // A time of day, with or without its date and its time zone.
          R"((?:\d{4}[-/])?(?:\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?:?)",
          R"((?:INFO|DEBUG|WARNING):?)",
          R"(\d+:)",               // srun's task
          R"(std(?:out|err) F)",   // a Kubernetes container's log file
          R"([\w.]+[-_]\d+ +\|)",  // Docker Compose's "server-1 |"
      },
      "|");
}

}  // namespace

bool consume_prefix(std::string_view& line) {
  // Loggers may put a dash between their fields.
  static const RE2 prefix(fmt::format(R"(\s*(?:(?:{}|{})(?:[ \t]+-)?(?:[ \t]+|$)|{}))",
                                      ambiguous_prefix(), unmistakable_prefix(), kMpirunLabel),
                          RE2::Latin1);
  re2::StringPiece rest(line.data(), line.size());
  if (!RE2::Consume(&rest, prefix)) return false;
  line = {rest.data(), rest.size()};
  return true;
}

void erase_unmistakable_prefixes(std::string& text) {
  static const RE2 prefix(unmistakable_prefix(), RE2::Latin1);
  RE2::GlobalReplace(&text, prefix, "");
}

std::optional<Timestamp> last_timestamp(std::string_view prefix) {
  static const RE2 pattern(R"((\d{4})-(\d\d)-(\d\d)[ T](\d\d):(\d\d):(\d\d)(?:[.,](\d{1,9}))?)",
                           RE2::Latin1);
  std::optional<Timestamp> last;
  re2::StringPiece rest(prefix.data(), prefix.size());
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string decimals;
  while (RE2::FindAndConsume(&rest, pattern, &year, &month, &day, &hour, &minute, &second,
                             &decimals)) {
    const std::chrono::sys_days date(std::chrono::year(year) / std::chrono::month(month) /
                                     std::chrono::day(day));
    const auto days = static_cast<double>(date.time_since_epoch().count());
    const double whole = ((days * 24 + hour) * 60 + minute) * 60 + second;
    const double fraction = parse_number<double>("0." + decimals + "0").value_or(0);
    last = Timestamp{whole + fraction, !decimals.empty()};
  }
  return last;
}

int RankNumbering::rank_in(std::string_view prefix) {
  // The launcher next to the program: "[rank3]", "rank 3", or mpirun's "[1,3]".
  static const RE2 inner_label(
      std::string("(?i)(?:") + kRankLabel + R"(|\brank[ :=]*|^\[1,)(\d{1,6})\b)", RE2::Latin1);
  // A launcher around that one: srun's "3: ", "[3] ", or a pod.
  static const RE2 outer_label(std::string(R"(^ *\[?(\d{1,6})(?:: |\]:? )|^()") + kPodLabel + ")",
                               RE2::Latin1);
  if (prefix.empty()) return 0;
  const re2::StringPiece text(prefix.data(), prefix.size());
  std::string inner;
  std::string task;
  std::string pod;
  RE2::PartialMatch(text, inner_label, &inner);
  RE2::PartialMatch(text, outer_label, &task, &pod);
  if (inner.empty() && task.empty() && pod.empty()) return 0;

  const std::string process = pod + " " + task + " " + inner;
  if (const auto known = ranks_.find(process); known != ranks_.end()) return known->second;
  int rank = parse_number<int>(inner.empty() ? task : inner).value_or(0);
  if (taken_.contains(rank)) rank = *taken_.rbegin() + 1;
  taken_.insert(rank);
  ranks_[process] = rank;
  return rank;
}

}  // namespace laptime::logs
