#include "laptime/explain/load_claims.h"

#include <algorithm>
#include <cmath>

namespace laptime {
namespace {

// Lengths and hit rates differ by this much with the order of arrivals, and with what was sampled.
constexpr double kMinLengthChange = 0.02;
constexpr double kMinHitRateChange = 0.02;
// Fewer preemptions than this for each request show in no mean.
constexpr double kMinPreemptionChange = 0.01;
// A smaller change in the time of service is within what two runs of one server differ by.
constexpr double kMinServiceChange = 0.05;
// A gauge that is read now and then may miss the peak of the batch by this share.
constexpr double kBatchTolerance = 0.1;
// In an open loop at nine tenths of capacity, waits change by this many times the share by which
// service does. In a closed loop they change in proportion.
constexpr double kOpenLoopQueueGain = 10;

/// Returns as much of `wanted` as lies between 0 and `open`.
double part_of(double open, double wanted) {
  return std::clamp(wanted, std::min(open, 0.0), std::max(open, 0.0));
}

/// Unless both are known, the two are taken to be alike.
Sides<double> hit_rates(const Run& a, const Run& b) {
  if (a.cached_share && b.cached_share) return {*a.cached_share, *b.cached_share};
  const double known = a.cached_share.value_or(b.cached_share.value_or(0));
  return {known, known};
}

class Claimer {
 public:
  explicit Claimer(const Sides<const RequestLedger*>& ledgers)
      : a_(*ledgers.a), b_(*ledgers.b), hits_(hit_rates(a_.run, b_.run)) {
    std::ranges::transform(b_.lines, a_.lines, open_.begin(), std::minus());
  }

  LoadClaims claims() && {
    using enum RequestLine;
    claim_lengths();
    claim_cache();
    take(CauseKind::kPrefillSpeed, kPrefilling, open_[kPrefilling]);
    claim_preemption();
    claim_what_prefill_holds_up();
    take(CauseKind::kDecodeSpeed, kDecoding, open_[kDecoding]);
    claim_waiting();
    return std::move(claims_);
  }

 private:
  void take(CauseKind cause, RequestLine line, double wanted) {
    const double seconds = part_of(open_[line], wanted);
    if (seconds == 0) return;
    claims_[cause][line] += seconds;
    open_[line] -= seconds;
  }

  /// Shares `wanted` among the causes that have moved the lines `by` in the same direction.
  void take_as_consequence(RequestLine line, double wanted, std::initializer_list<RequestLine> by) {
    wanted = part_of(open_[line], wanted);
    std::map<CauseKind, double> weights;
    double total = 0;
    for (const auto& [cause, lines] : claims_) {
      for (const RequestLine source : by) {
        if (lines[source] * wanted <= 0) continue;
        weights[cause] += lines[source];
        total += lines[source];
      }
    }
    for (const auto& [cause, weight] : weights) take(cause, line, wanted * weight / total);
  }

  [[nodiscard]] double change_in(RequestLine line) const { return b_.lines[line] - a_.lines[line]; }
  [[nodiscard]] double change_in(LoadFigure figure) const {
    return b_.value(figure).value_or(0) - a_.value(figure).value_or(0);
  }

  /// Returns 0 for a change that is small, or unknown.
  [[nodiscard]] double change_in_length(const std::string& fact) const {
    const std::optional<double> in_a = a_.run.amount(fact);
    const std::optional<double> in_b = b_.run.amount(fact);
    if (!in_a || !in_b || std::abs(*in_b - *in_a) < kMinLengthChange * *in_a) return 0;
    return *in_b - *in_a;
  }

  /// Each prefill has a fixed cost too, so the lower of the two is nearer that of one more token.
  [[nodiscard]] double seconds_per_prompt_token() const {
    const auto in_one = [](const RequestLedger& ledger, double hit_rate) {
      const double computed = ledger.run.amount("input_tokens").value_or(0) * (1 - hit_rate);
      return ledger.lines[RequestLine::kPrefilling] / std::max(computed, 1.0);
    };
    return std::min(in_one(a_, hits_.a), in_one(b_, hits_.b));
  }

  void claim_lengths() {
    take(CauseKind::kWorkload, RequestLine::kPrefilling,
         change_in_length("input_tokens") * (1 - hits_.a) * seconds_per_prompt_token());
    take(CauseKind::kWorkload, RequestLine::kDecoding,
         change_in_length("output_tokens") * a_.run.value(Metric::kTpot).value_or(0));
  }

  void claim_cache() {
    double lost = hits_.a - hits_.b;
    const auto claim = [&](CauseKind cause, double share) {
      if (std::abs(share) < kMinHitRateChange) return;
      const double tokens = share * b_.run.amount("input_tokens").value_or(0);
      take(cause, RequestLine::kPrefilling, tokens * seconds_per_prompt_token());
      lost -= share;
    };
    // Hits that the traffic no longer allows are no fault of the cache.
    if (a_.value(LoadFigure::kReusableShare) && b_.value(LoadFigure::kReusableShare)) {
      claim(CauseKind::kWorkload, part_of(lost, -change_in(LoadFigure::kReusableShare)));
    }
    claim(CauseKind::kCache, lost);
  }

  /// Returns 0 for a change that is small, or unknown.
  [[nodiscard]] double change_in_preemptions() const {
    const std::optional<double> in_a = a_.preemptions_per_request();
    const std::optional<double> in_b = b_.preemptions_per_request();
    if (!in_a || !in_b || std::abs(*in_b - *in_a) < kMinPreemptionChange) return 0;
    return *in_b - *in_a;
  }

  void claim_preemption() {
    const double seconds = change_in(LoadFigure::kPreemptedTime);
    if (change_in_preemptions() * seconds > 0) {
      take(CauseKind::kPreemption, RequestLine::kDecoding, seconds);
    }
  }

  /// While one prompt is read, each other request in the server waits.
  void claim_what_prefill_holds_up() {
    using enum RequestLine;
    if (std::abs(change_in(kPrefilling)) < kMinServiceChange * a_.lines[kPrefilling]) return;
    const double others = std::max(a_.value(LoadFigure::kPeakConcurrency).value_or(1),
                                   b_.value(LoadFigure::kPeakConcurrency).value_or(1)) -
                          1;
    const double most = change_in(kPrefilling) * others;
    const double stalls = change_in(LoadFigure::kStallTime) - change_in(LoadFigure::kPreemptedTime);
    take_as_consequence(kDecoding, part_of(most, stalls), {kPrefilling});
    take_as_consequence(kOutside, most, {kPrefilling});
  }

  void claim_waiting() {
    using enum RequestLine;
    const double change = b_.waiting() - a_.waiting();
    const RequestLedger& queued = change > 0 ? b_ : a_;
    const RequestLedger& other = change > 0 ? a_ : b_;
    // A server that preempts is out of memory for its cache, and admits no more until it has some.
    const bool is_out_of_memory = change_in_preemptions() * change > 0;
    for (const RequestLine line : {kSlot, kQueue}) {
      const double by_service = queued.lines[line] * share_from_service(queued, other);
      take_as_consequence(line, std::copysign(by_service, change), {kPrefilling, kDecoding});
      const bool follows_memory = is_out_of_memory && open_[line] * change > 0;
      take(follows_memory ? CauseKind::kPreemption : CauseKind::kQueueing, line, open_[line]);
    }
  }

  /// Returns the share of the longer waits that the longer service beside them accounts for.
  static double share_from_service(const RequestLedger& queued, const RequestLedger& other) {
    const double of_service = 1 - other.service() / queued.service();
    // Prompts are read one after another, so requests queue for that whatever the batch.
    const double prefill = queued.lines[RequestLine::kPrefilling];
    const double of_prefill = prefill > 0 ? 1 - other.lines[RequestLine::kPrefilling] / prefill : 0;
    double share = of_prefill > kMinServiceChange ? of_prefill : 0;
    if (of_service > kMinServiceChange && !has_smaller_batch(queued, other)) {
      const bool is_closed =
          !queued.run.number("request_rate") && !queued.run.number("think_time_ms");
      share = std::max(share, of_service * (is_closed ? 1 : kOpenLoopQueueGain));
    }
    return share;
  }

  const RequestLedger& a_;
  const RequestLedger& b_;
  Sides<double> hits_;
  RequestLines open_{};
  LoadClaims claims_;
};

}  // namespace

bool has_smaller_batch(const RequestLedger& queued, const RequestLedger& other) {
  const std::optional<double> own = queued.value(LoadFigure::kMaxRunning);
  const std::optional<double> others = other.value(LoadFigure::kMaxRunning);
  return own && others && *own < (1 - kBatchTolerance) * *others;
}

LoadClaims claim_changes(const Sides<const RequestLedger*>& ledgers) {
  return Claimer(ledgers).claims();
}

}  // namespace laptime
