#include "laptime/explain/wording/load_text.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/load_claims.h"

namespace laptime {
namespace {

// A consequence with less than this share of its cause's time is not worth a row.
constexpr double kMinShareOfConsequence = 0.1;

std::string duration_text(double seconds) {
  return format_time(to_nanos(seconds * 1e9));
}

class LoadWriter {
 public:
  LoadWriter(CauseKind kind, const RequestLines& claimed,
             const Sides<const RequestLedger*>& ledgers, const SideNames& names)
      : claimed_(claimed),

        a_(*ledgers.a),
        b_(*ledgers.b),
        name_(names.b),
        is_slower_(claimed.total() > 0),
        text_{.kind = kind, .confidence = Confidence::kHigh} {}

  Explanation write() && {
    switch (text_.kind) {
      case CauseKind::kQueueing: write_queueing(); break;
      case CauseKind::kPrefillSpeed: write_prefill(); break;
      case CauseKind::kDecodeSpeed: write_decode(); break;
      case CauseKind::kCache: write_cache(); break;
      case CauseKind::kPreemption: write_preemption(); break;
      default: write_workload();
    }
    return std::move(text_);
  }

 private:
  using Format = std::string (*)(double);

  void add_row(std::string subject, std::optional<double> a, std::optional<double> b,
               Format format) {
    if (!a || !b) return;
    text_.evidence.push_back({std::move(subject), format(*a) + " -> " + format(*b)});
  }
  void add_row(std::string subject, LoadFigure figure, Format format) {
    add_row(std::move(subject), a_.value(figure), b_.value(figure), format);
  }
  void add_line(RequestLine line) {
    if (a_.lines[line] == 0 && b_.lines[line] == 0) return;
    add_row(std::string(name_of(line)), a_.lines[line], b_.lines[line], duration_text);
  }

  /// Says how much of the cause's time lies in other lines than its `own`.
  void add_consequences(RequestLine own) {
    using enum RequestLine;
    const auto add = [&](const char* where, double seconds) {
      if (std::abs(seconds) < kMinShareOfConsequence * std::abs(claimed_.total())) return;
      text_.evidence.push_back({where, format_change(to_nanos(seconds * 1e9))});
    };
    add("of this, in the queue that follows", claimed_[kSlot] + claimed_[kQueue]);
    if (own == kPrefilling) add("of this, in other requests that stall", claimed_[kDecoding]);
  }

  void write_queueing() {
    text_.summary = fmt::format("{}'s requests wait {} to be served: {} -> {}", name_,
                                is_slower_ ? "longer" : "less", duration_text(a_.waiting()),
                                duration_text(b_.waiting()));
    add_row("largest batch", LoadFigure::kMaxRunning, format_number);
    add_row("mean length of the queue", LoadFigure::kMeanWaiting, format_number);
    add_line(RequestLine::kSlot);
    add_row("most of the KV cache in use", LoadFigure::kMaxCacheUse, format_percent);
    text_.advice = "Compare the scheduler's settings, the rate, and what else the server serves.";
    if (has_smaller_batch(b_, a_)) {
      text_.advice =
          "It runs fewer at once: see its limit on the batch, and the size of its KV cache.";
    }
  }

  void write_prefill() {
    text_.summary =
        fmt::format("{} reads prompts {}", name_, is_slower_ ? "more slowly" : "faster");
    add_line(RequestLine::kPrefilling);
    add_consequences(RequestLine::kPrefilling);
    add_row("hit rate", a_.run.cached_share, b_.run.cached_share, format_percent);
    text_.advice = "For the kernels, load both again with --profile and --profile-dir.";
    if (!a_.knows_queue) {
      text_.summary = fmt::format("{}'s first tokens come {}, from its prefill or its queue", name_,
                                  is_slower_ ? "later" : "sooner");
      text_.confidence = Confidence::kLow;
      text_.advice = "To tell which, turn on the servers' metrics; see docs/load-diff.md.";
    }
    const bool knows_hits = a_.run.cached_share && b_.run.cached_share;
    if (!knows_hits && a_.value(LoadFigure::kReusableShare) > kMinAllowedHitRate) {
      text_.summary += ", or has other hits in its cache";
      text_.confidence = Confidence::kLow;
      text_.advice = "To tell which, have both servers count their hits; see docs/load.md.";
    }
  }

  void write_decode() {
    text_.summary = fmt::format("{} makes tokens {}", name_, is_slower_ ? "more slowly" : "faster");
    add_row("TPOT", a_.run.value(Metric::kTpot), b_.run.value(Metric::kTpot), duration_text);
    add_consequences(RequestLine::kDecoding);
    add_row("mean batch", LoadFigure::kMeanRunning, format_number);
    text_.advice = "For the kernels, load both again with --profile and --profile-dir.";
  }

  void write_cache() {
    const Sides<double> hits = {a_.run.cached_share.value(), b_.run.cached_share.value()};
    text_.summary =
        fmt::format("{} has {} hits in its prefix cache: {} -> {} of prompts' tokens", name_,
                    is_slower_ ? "fewer" : "more", format_percent(hits.a), format_percent(hits.b));

    add_row("the traffic allows", LoadFigure::kReusableShare, format_percent);
    add_line(RequestLine::kPrefilling);
    add_consequences(RequestLine::kPrefilling);
    add_row("most of the KV cache in use", LoadFigure::kMaxCacheUse, format_percent);
    text_.advice = "See whether the cache is smaller, or a router spreads a prefix over replicas.";
    if (hits.b == 0) text_.advice = "Its prefix cache seems to be off.";
  }

  void write_preemption() {
    text_.summary = fmt::format("{} preempts {} requests", name_, is_slower_ ? "more" : "fewer");
    add_row("preemptions", LoadFigure::kPreemptions, format_number);
    add_row("most of the KV cache in use", LoadFigure::kMaxCacheUse, format_percent);
    add_consequences(RequestLine::kDecoding);
    text_.advice = "Give the KV cache more memory, or lower the limit on the batch.";
  }

  void write_workload() {
    text_.summary = fmt::format("{}'s requests are {} work", name_, is_slower_ ? "more" : "less");
    add_row("tokens in", a_.run.amount("input_tokens"), b_.run.amount("input_tokens"),
            format_number);
    add_row("tokens out", a_.run.amount("output_tokens"), b_.run.amount("output_tokens"),
            format_number);
    add_row("hits that the traffic allows", LoadFigure::kReusableShare, format_percent);
    text_.advice = "Send both the same traffic, with --ignore-eos.";
  }

  const RequestLines& claimed_;

  const RequestLedger& a_;
  const RequestLedger& b_;
  const std::string& name_;
  bool is_slower_;
  Explanation text_;
};

}  // namespace

Explanation describe_load_cause(CauseKind kind, const RequestLines& claimed,
                                const Sides<const RequestLedger*>& ledgers,
                                const SideNames& names) {
  return LoadWriter(kind, claimed, ledgers, names).write();
}

}  // namespace laptime
