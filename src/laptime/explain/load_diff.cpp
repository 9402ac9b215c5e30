#include "laptime/explain/load_diff.h"

#include "laptime/base/check.h"
#include "laptime/explain/load_claims.h"
#include "laptime/explain/wording/load_text.h"

namespace laptime {
namespace {

// A client cannot measure a smaller change than this, in seconds.
constexpr double kMinLoadChange = 1e-3;
// A cause is named if it has this share of the latency. Parts of it move by more than that against
// each other, so more is asked where the whole did not.
constexpr double kMinShareOfLatency = 0.02;
constexpr double kMinShareOfSameLatency = 0.1;
// It is also named if it moves the time to the first token by this share, which users feel however
// long the reply is.
constexpr double kMinShareOfTtft = 0.2;

bool is_worth_naming(const RequestLines& claimed, const LoadPair& pair, Verdict verdict) {
  const auto longer = [&](Metric metric) {
    return std::max(pair.a->value(metric), pair.b->value(metric)).value();
  };
  const double min_share = verdict == Verdict::kSame ? kMinShareOfSameLatency : kMinShareOfLatency;
  const double size = std::abs(claimed.total());
  const double before_reply = std::abs(claimed.total() - claimed[RequestLine::kDecoding]);
  return size > kMinLoadChange && (size > min_share * longer(Metric::kTime) ||
                                   before_reply > kMinShareOfTtft * longer(Metric::kTtft));
}

/// Sums the lines and the causes of each level of load, as parts of their mean.
class LoadSum {
 public:
  LoadSum(std::size_t levels, const SideNames& names) : levels_(levels), names_(names) {
    for (const char* name : kNames<RequestLine>) lines_.push_back({name});
  }

  void add(const LoadPair& pair, Verdict verdict) {
    const bool with_queue = measures_queue(*pair.a) && measures_queue(*pair.b);
    const RequestLedger a = request_ledger(*pair.a, with_queue);
    const RequestLedger b = request_ledger(*pair.b, with_queue);
    if (!with_queue) line_of(RequestLine::kPrefilling).stage = "the server's queue, and prefill";
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      lines_[i].a += part_of_mean(a.lines.at(i));
      lines_[i].b += part_of_mean(b.lines.at(i));
    }
    for (const auto& [kind, claimed] : claim_changes({&a, &b})) {
      if (!is_worth_naming(claimed, pair, verdict)) continue;
      Cause& cause = causes_[kind];
      // The words are those of the level where it weighs most.
      if (std::abs(claimed.total()) > largest_[kind]) {
        largest_[kind] = std::abs(claimed.total());
        static_cast<Explanation&>(cause) = describe_load_cause(kind, claimed, {&a, &b}, names_);
        if (!pair.place.empty()) cause.summary += ", most" + pair.place;
      }
      for (std::size_t i = 0; i < lines_.size(); ++i) {
        if (claimed.at(i) != 0) cause.claims[i] += part_of_mean(claimed.at(i));
      }
    }
  }

  LoadDiff finish(const Sides<Nanos>& latency) && {
    StageLine& decode = line_of(RequestLine::kDecoding);  // It takes what rounding leaves.
    StageLine rounding{"", latency.a, latency.b};
    for (const StageLine& line : lines_) {
      rounding.a -= line.a;
      rounding.b -= line.b;
    }
    decode.a += rounding.a;
    decode.b += rounding.b;

    LoadDiff diff{lines_};
    Cause other{{.summary = "Unexplained, noise included"}};
    for (std::size_t i = 0; i < lines_.size(); ++i) other.claims[i] = lines_[i].delta();
    for (auto& [kind, cause] : causes_) {
      for (const auto& [line, time] : cause.claims) other.claims[line] -= time;
      diff.causes.push_back(std::move(cause));
    }
    std::erase_if(other.claims, [](const auto& claim) { return claim.second == 0ns; });
    diff.causes.push_back(std::move(other));
    for (Cause& cause : diff.causes) {
      for (const auto& [line, time] : cause.claims) cause.time += time;
    }
    return diff;
  }

 private:
  StageLine& line_of(RequestLine line) { return lines_.at(static_cast<std::size_t>(line)); }
  [[nodiscard]] Nanos part_of_mean(double seconds) const {
    return to_nanos(seconds * 1e9 / static_cast<double>(levels_));
  }

  std::size_t levels_;
  const SideNames& names_;
  std::vector<StageLine> lines_;
  std::map<CauseKind, Cause> causes_;
  std::map<CauseKind, double> largest_;
};

}  // namespace

LoadDiff diff_loads(std::span<const LoadPair> pairs, const Sides<Nanos>& latency, Verdict verdict,
                    const SideNames& names) {
  CHECK(!pairs.empty());
  LoadSum sum(pairs.size(), names);
  for (const LoadPair& pair : pairs) sum.add(pair, verdict);
  LoadDiff diff = std::move(sum).finish(latency);
  sort_causes(diff.causes, verdict);
  return diff;
}

}  // namespace laptime
