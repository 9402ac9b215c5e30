#include "laptime/commands/views/verdict.h"

#include <fmt/format.h>

#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/base/units.h"

namespace laptime {

namespace {

/// Names a kind of step that is slower though the whole is not.
std::string slower_kind_text(const Judgement& judgement) {
  if (!judgement.kinds || !judgement.kinds->serves || !judgement.is_of_steps()) return "";
  for (const auto* rows : {&judgement.kinds->families, &judgement.kinds->kinds}) {
    for (const KindChange& kind : *rows) {
      const bool matters = rows == &judgement.kinds->families || kind.share >= kMinShareThatMatters;
      if (kind.verdict != Verdict::kSlower || !matters) continue;
      return fmt::format("; but its '{}' steps are {}", kind.name,
                         size_of_change(kind.b.value() / kind.a.value()));
    }
  }
  return "";
}

}  // namespace

std::string size_of_change(double ratio) {
  const char* direction = ratio > 1 ? "slower" : "faster";
  const double factor = std::max(ratio, 1 / ratio);
  // These are the factors that round to 2.0 and to 20.0.
  if (factor >= 19.95) return fmt::format("{:.0f}x {}", factor, direction);
  if (factor >= 1.95) return fmt::format("{:.1f}x {}", factor, direction);
  return format_percent(std::abs(ratio - 1)) + " " + direction;
}

std::string size_of_change(const Judgement& judgement) {
  if (judgement.a > 0ns && judgement.b > 0ns) return size_of_change(judgement.ratio().value());
  return judgement.delta() > 0ns ? "slower" : "faster";
}

std::string step_counts(const Judgement& judgement, std::size_t a, std::size_t b) {
  const auto [runs_a, runs_b] = judgement.repeats;
  if (runs_a > 0 && runs_a == runs_b) return count_of(runs_a, "run") + " each";
  if (runs_a + runs_b > 0) {
    return fmt::format("{} and {} runs", std::max<std::size_t>(runs_a, 1),
                       std::max<std::size_t>(runs_b, 1));
  }
  if (a == b) return count_of(a, "step") + " each";
  return fmt::format("{} and {} steps", a, b);
}

Paragraph verdict_headline(Verdict verdict, const std::string& size, double threshold,
                           const std::string& figures) {
  switch (verdict) {
    case Verdict::kSame:
      return {{fmt::format("B is the same as A, within {:g}%: {}", threshold * 100, figures)},
              Tone::kHeadline};
    case Verdict::kUnsure:
      return {{"Unsure whether B is slower or faster than A: " + figures}, Tone::kHeadline};
    default:
      return {{fmt::format("B is {} than A: {}", size, figures)},
              verdict == Verdict::kSlower ? Tone::kBad : Tone::kGood};
  }
}

Paragraph verdict_headline(const Judgement& judgement, double threshold, const std::string& unit) {
  std::string figures = format_time(judgement.a) + " -> " + format_time(judgement.b) + unit;
  if (judgement.verdict != Verdict::kSlower) figures += slower_kind_text(judgement);
  if (judgement.is_noise_of_host && judgement.verdict == Verdict::kSame) {
    return {{"B is the same as A, within the host's noise: " + figures}, Tone::kHeadline};
  }
  return verdict_headline(judgement.verdict, size_of_change(judgement), threshold, figures);
}

std::string change_sentence(const Judgement& judgement, const std::string& subject) {
  std::string text = subject + " is " + format_change(judgement.delta());
  if (!judgement.interval) return text + "; one step has no interval, so its noise is unknown.";
  text += " (95% interval";
  if (judgement.is_between_processes()) text += " between processes";
  text += fmt::format(" {} to {})", format_change(judgement.interval->start),
                      format_change(judgement.interval->end));
  if (judgement.is_noisy) {
    text += "; " + judgement.remedy();
  } else if (judgement.kinds && judgement.interval->start < 0ns && judgement.interval->end > 0ns &&
             is_change(judgement.verdict)) {
    text += "; the verdict rests on the kinds of step that surely moved";
  }
  return text + ".";
}

std::string verdict_title(const Judgement& judgement, const DiffOptions& options) {
  const auto& [a, b] = options.names;
  if (judgement.verdict == Verdict::kSame) {
    if (judgement.is_noise_of_host) {
      return fmt::format("{} is the same as {}, within the host's noise", b, a);
    }
    return fmt::format("{} is the same as {}, within {:g}%", b, a, options.verdict.threshold * 100);
  }
  if (judgement.verdict == Verdict::kUnsure) {
    return fmt::format("Unsure whether {} differs from {}", b, a);
  }
  return fmt::format("Why {} is {} than {} ({})", b, size_of_change(judgement), a,
                     format_change(judgement.delta()));
}

Value interval_data(const Judgement& judgement) {
  if (!judgement.interval) return {};
  return Object{{"low_ns", judgement.interval->start},
                {"high_ns", judgement.interval->end},
                {"between", judgement.is_between_processes() ? "processes" : "steps"}};
}

Value gate_data(const std::optional<Gate>& gate) {
  if (!gate) return {};
  return Object{{"limit", gate->limit}, {"passed", gate->passed()}, {"reason", gate->reason()}};
}

Paragraph gate_paragraph(const Gate& gate) {
  return {{(gate.passed() ? "Gate passed: " : "Gate failed: ") + gate.reason() + "."},
          gate.passed() ? Tone::kGood : Tone::kBad};
}

std::string like_for_like_words(const Judgement& judgement) {
  const bool is_as_shown = format_time(judgement.a) == format_time(judgement.mean_a()) &&
                           format_time(judgement.b) == format_time(judgement.mean_b());
  return is_as_shown ? "" : ", like for like";
}

}  // namespace laptime
