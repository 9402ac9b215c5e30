// Reads what nccl-tests and rccl-tests print: comments that begin with "#", one of which names the
// columns, and then a row for each size of message. Each row is a result.
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/logs/prefixes.h"
#include "laptime/readers/results/format_table.h"

namespace laptime {
namespace {

// Bandwidths have two decimals. Above this many GB/s, their ratio is right within the tolerance.
constexpr double kMinBandwidthForRatio = 1;
constexpr double kBusFactorTolerance = 0.02;

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  for (line = trim_front(line); !line.empty(); line = trim_front(line)) {
    words.emplace_back(line.substr(0, line.find_first_of(" \t")));
    line.remove_prefix(words.back().size());
  }
  return words;
}

class NcclTestsReader {
 public:
  void read(std::string_view line) {
    while (logs::consume_prefix(line)) {
    }
    if (trim(line).starts_with('#')) {
      read_comment(line);
      return;
    }
    // A row begins with its size and its count.
    const std::vector<std::string> words = split_words(line);
    if (words.size() < 2 || !parse_number<std::uint64_t>(words[0]) ||
        !parse_number<std::uint64_t>(words[1])) {
      return;
    }
    if (!read_row(words)) ++damaged_rows_;
  }

  std::vector<Run> finish(Warnings& warnings) && {
    if (damaged_rows_ > 0) {
      warnings.push_back({"rows-skipped", "left out " + count_of(damaged_rows_, "row") +
                                              " that other output broke into"});
    }
    if (!has_ended_) warnings.push_back({"cut-short", "the test did not reach its end"});
    return std::move(results_);
  }

 private:
  void read_comment(std::string_view line) {
    static const RE2 rank(R"(Rank +(\d+) .*\[[\w:.]+\] +(.*\S))");
    static const RE2 test_name(R"(Collective test starting: (\w+?)(?:_perf)?\b)");
    static const RE2 warmups(R"(warmup iters: (\d+))");
    int number = 0;
    if (RE2::PartialMatch(line, rank, &number, &device_)) ranks_.insert(number);
    if (RE2::PartialMatch(line, warmups, &number)) {
      warmed_up_ = number > 0;
      ranks_.clear();  // each test lists its ranks after this line
    }
    RE2::PartialMatch(line, test_name, &collective_);
    if (contains(line, "busbw")) columns_ = split_words(line.substr(line.find('#') + 1));
    if (contains(line, "Avg bus")) {
      has_ended_ = true;
      collective_.clear();
      first_of_test_ = results_.size();
    } else if (contains(line, "nThread")) {
      has_ended_ = false;
    }
  }

  /// Returns a row's word in the first column of that name, which is the out-of-place one.
  [[nodiscard]] std::string cell(const std::vector<std::string>& words,
                                 std::string_view column) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] == column) return words.at(i);
    }
    return "";
  }

  /// Old versions do not name the collective. But only an all-reduce has a bus bandwidth of
  /// 2 (n - 1) / n times its algorithm's; with two ranks that is 1, as for others.
  [[nodiscard]] bool shows_all_reduce(const std::vector<std::string>& words, double bus) const {
    const auto ranks = static_cast<double>(ranks_.size());
    const double algorithm = parse_number<double>(cell(words, "algbw")).value_or(0);
    return cell(words, "redop") == "sum" && algorithm > kMinBandwidthForRatio && ranks > 2 &&
           std::abs(bus / algorithm - 2 * (ranks - 1) / ranks) < kBusFactorTolerance;
  }

  /// Names the collective in this test's earlier rows, whose bandwidths were too small to show it.
  void name_earlier_rows() {
    for (std::size_t i = results_.size(); i > first_of_test_; --i) {
      if (!results_[i - 1].text("workload").empty()) break;
      set_fact(results_[i - 1].facts, "workload", collective_);
    }
  }

  void add_facts(const std::vector<std::string>& words, double bytes, Run& result) const {
    set_fact(result.facts, "size", format_bytes(bytes), {.amount = bytes});
    set_fact(result.facts, "dtype", cell(words, "type"));
    set_fact(result.facts, "device", device_);
    if (!ranks_.empty()) set_fact(result.facts, "devices", std::to_string(ranks_.size()));
    set_fact(result.facts, "workload", collective_);
    if (const std::string reduction = cell(words, "redop"); !reduction.empty()) {
      result.facts["reduction"] = {FactRole::kWorkload, "reduction " + reduction};
    }
  }

  /// Returns false if the row is damaged.
  bool read_row(const std::vector<std::string>& words) {
    if (words.size() < columns_.size()) return false;
    const auto microseconds = parse_number<double>(cell(words, "time"));
    const auto bus_bandwidth = parse_number<double>(cell(words, "busbw"));
    if (!microseconds || !bus_bandwidth) return false;
    const double bytes = parse_number<double>(words[0]).value_or(0);
    if (bytes == 0) return true;
    if (collective_.empty() && shows_all_reduce(words, *bus_bandwidth)) collective_ = "all_reduce";
    if (!collective_.empty()) name_earlier_rows();

    Run result{
        .format = "nccl-tests", .headline = Metric::kTime, .item = "call", .warmed_up = warmed_up_};
    result.set(Metric::kTime, microseconds, 1e-6);
    result.set(Metric::kBandwidth, bus_bandwidth);
    add_facts(words, bytes, result);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] == "#wrong" && parse_number<double>(words[i]) > 0) {
        result.status = RunStatus::kFail;
        result.reason = words[i] + " elements were wrong";
      }
    }
    results_.push_back(std::move(result));
    return true;
  }

  std::vector<Run> results_;
  std::size_t damaged_rows_ = 0;
  // These are of the current test. A file may hold several.
  std::size_t first_of_test_ = 0;  // an index in `results_`
  std::vector<std::string> columns_;
  std::set<int> ranks_;
  std::string device_;
  std::string collective_;
  std::optional<bool> warmed_up_;
  bool has_ended_ = false;
};

std::vector<Run> read_nccl_tests(std::string_view text, const TableOptions& /*options*/,
                                 Warnings& warnings) {
  NcclTestsReader reader;
  for (const std::string_view line : split(text, '\n')) reader.read(line);
  return std::move(reader).finish(warnings);
}

}  // namespace

bool is_nccl_tests(std::string_view head) {
  static const RE2 header(R"((?m)# nThread \d+ nGpus \d+|#.*\balgbw +busbw|# nccl-tests version)",
                          RE2::Latin1);
  return RE2::PartialMatch(head.substr(0, kOpeningBytes), header);
}

ResultFormat nccl_tests_format() {
  return {.is_whole_file = is_nccl_tests, .read_whole_file = read_nccl_tests};
}

}  // namespace laptime
