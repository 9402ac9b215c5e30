// What nccl-tests and rccl-tests print: a result for each size.
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/formats.h"

namespace laptime {
namespace {

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  while (!(line = trim_front(line)).empty()) {
    words.emplace_back(line.substr(0, line.find_first_of(" \t")));
    line.remove_prefix(words.back().size());
  }
  return words;
}

class NcclReader {
 public:
  void read(std::string_view line) {
    static const RE2 prefix(R"(^\[\d+,\d+\] ?<std\w+>:|^ *\d+: )");  // mpirun's and srun's
    std::string text(line);
    RE2::Replace(&text, prefix, "");
    if (trim(text).starts_with('#')) return read_remark(text);
    const std::vector<std::string> words = words_of(text);
    if (words.size() < 2 || !parse_number<std::uint64_t>(words[0]) ||
        !parse_number<std::uint64_t>(words[1])) {
      return;
    }
    if (columns_.empty() || !read_row(words)) ++unread;
  }

  std::vector<Run> results;
  std::size_t unread = 0;
  bool ended = false;

 private:
  void read_remark(const std::string& line) {
    static const RE2 rank(R"(Rank +(\d+) .*\[[\w:.]+\] +(.*\S))");
    static const RE2 test(R"(Collective test starting: (\w+?)(?:_perf)?\b)");
    static const RE2 warmups(R"(warmup iters: (\d+))");
    int number = 0;
    if (RE2::PartialMatch(line, rank, &number, &device_)) ranks_.insert(number);
    if (RE2::PartialMatch(line, warmups, &number)) {
      warmed_up_ = number > 0;
      ranks_.clear();
    }
    RE2::PartialMatch(line, test, &operation_);
    if (contains(line, "busbw")) columns_ = words_of(line.substr(line.find('#') + 1));
    if (contains(line, "nThread") || contains(line, "Avg bus")) ended = contains(line, "Avg bus");
    if (!contains(line, "Avg bus")) return;
    operation_.clear();
    first_of_test_ = results.size();
  }

  /// Old versions do not name the collective. Only an all-reduce has this factor of bus bandwidth.
  [[nodiscard]] std::string operation(double algorithm, double bus, bool reduces) const {
    const auto ranks = static_cast<double>(ranks_.size());
    const bool is_all_reduce = reduces && algorithm > 1 && ranks > 2 &&
                               std::abs(bus / algorithm - 2 * (ranks - 1) / ranks) < 0.02;
    return is_all_reduce ? "all_reduce" : operation_;
  }

  bool read_row(const std::vector<std::string>& words) {
    if (words.size() < columns_.size()) return false;
    const auto word = [&](std::string_view name) {  // out of place, which comes first
      const auto column =
          static_cast<std::size_t>(std::ranges::find(columns_, name) - columns_.begin());
      return column < columns_.size() ? words[column] : "";
    };
    const auto time = parse_number<double>(word("time"));
    const auto bus = parse_number<double>(word("busbw"));
    const double bytes = parse_number<double>(words[0]).value_or(0);
    if (!time || !bus) return false;
    if (bytes == 0) return true;
    Run result{
        .format = "nccl-tests", .headline = Metric::kTime, .item = "call", .warmed_up = warmed_up_};
    result.set(Metric::kTime, time, 1e-6);
    result.set(Metric::kBandwidth, bus);
    set_fact(result.facts, "size", format_bytes(bytes), {.amount = bytes});
    set_fact(result.facts, "dtype", word("type"));
    set_fact(result.facts, "device", device_);
    if (!ranks_.empty()) set_fact(result.facts, "devices", std::to_string(ranks_.size()));
    operation_ = operation(parse_number<double>(word("algbw")).value_or(0), *bus,
                           word("redop") == "sum" && operation_.empty());
    set_fact(result.facts, "workload", operation_);
    if (!word("redop").empty()) {
      result.facts["reduction"] = {FactRole::kWorkload, "reduction " + word("redop")};
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] != "#wrong" || !(parse_number<double>(words[i]) > 0)) continue;
      result.status = RunStatus::kFail;
      result.reason = words[i] + " elements were wrong";
    }
    for (std::size_t i = results.size();
         i-- > first_of_test_ && !operation_.empty() && results[i].text("workload").empty();) {
      set_fact(results[i].facts, "workload", operation_);
    }
    results.push_back(std::move(result));
    return true;
  }

  std::vector<std::string> columns_;
  std::set<int> ranks_;
  std::string device_;
  std::string operation_;
  std::optional<bool> warmed_up_;
  std::size_t first_of_test_ = 0;  // among the results
};

}  // namespace

std::vector<Run> read_nccl_tests(std::string_view text, Warnings& warnings) {
  NcclReader reader;
  for (const std::string_view line : split(text, '\n')) reader.read(line);
  if (reader.unread > 0) {
    warnings.push_back({"rows-skipped", "left out " + count_of(reader.unread, "row") +
                                            " that other output broke into"});
  }
  if (!reader.ended) warnings.push_back({"cut-short", "the test did not reach its end"});
  return std::move(reader.results);
}

}  // namespace laptime
