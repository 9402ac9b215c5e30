// A verdict and its gate in reports, whether of traces or of logs.
#pragma once

#include "laptime/compare/gate.h"
#include "laptime/compare/step_gate.h"
#include "laptime/explain/diff.h"
#include "laptime/report/report.h"

namespace laptime {

/// Returns "4.5x slower" or "9.5% faster", for a ratio of times.
std::string size_of_change(double ratio);
std::string size_of_change(const Judgement& judgement);

/// "5 steps each", "2 and 3 steps", "3 runs each".
std::string step_counts(const Judgement& judgement, std::size_t a, std::size_t b);

/// `size` is from `size_of_change`, and `figures` follows a colon.
Paragraph verdict_headline(Verdict verdict, const std::string& size, double threshold,
                           const std::string& figures);
/// `unit` follows the two times: " per step (5 steps each)".
Paragraph verdict_headline(const Judgement& judgement, double threshold, const std::string& unit);

/// "The change is +1 ms (95% interval ...)."
std::string change_sentence(const Judgement& judgement, const std::string& subject = "The change");

/// "Why B is 4.5x slower than A (+33 ms)", as a title among others.
std::string verdict_title(const Judgement& judgement, const DiffOptions& options);

Value interval_data(const Judgement& judgement);
Value gate_data(const std::optional<Gate>& gate);
Paragraph gate_paragraph(const Gate& gate);

/// Returns the words that tell a headline's times from the mean steps; none if they are the same.
std::string like_for_like_words(const Judgement& judgement);

}  // namespace laptime
