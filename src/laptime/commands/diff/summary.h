// The sentences that open a diff.
#pragma once

#include "laptime/commands/views/verdict.h"

namespace laptime {

Paragraph diff_headline(const Diff& diff);

/// How sure the verdict is, which steps it rests on, and how busy and idle time moved.
/// `decides` is false where the verdict is on another figure than the change in `diff`.
Paragraph diff_notes(const Diff& diff, bool decides, bool are_profiled);

/// Whether a change is large enough to show, however little the step changed.
bool is_large_move(const Diff& diff, Nanos change);

}  // namespace laptime
