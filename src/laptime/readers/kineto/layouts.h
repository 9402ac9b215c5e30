// Reads an event by comparing it with events that were parsed before.
//
// A profiler writes all events of a kind alike, apart from a few strings and numbers. An event's
// layout is the text between those variables, here shown as gaps:
//
//     {"ph": "X", "cat": "cpu_op", "name": "   ", "pid": 7, "tid": 7, "ts":    , "dur":    },
//
// Text that has a known layout is valid JSON if its variables are, and its other fields are known
// already. So it needs neither tokenising nor any search for keys. The layouts form a tree, in
// which each step is one literal and the variable after it.
//
// Arrays, such as an operator's shapes, are part of a layout too, since a model repeats them for
// each layer and each step. They make the tree branch widely, so there a hash picks the branch.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "laptime/readers/kineto/event.h"

namespace laptime::kineto {

/// One member of an event, or of its arguments.
struct EventMember {
  EventField field;        ///< Null if the reader has no use for it.
  std::string_view value;  ///< As written, with any quotes.

  /// Returns the value without the quotes of a string.
  [[nodiscard]] std::string_view unquoted() const {
    if (value[0] != '"') return value;
    return value.substr(1, value.size() - 2);
  }
};

class Layouts {
 public:
  /// If the padded `text` has a known layout, moves `text` past the event's comma and returns
  /// the event, which is valid until the next call. Otherwise returns null.
  Event* match(const char*& text);

  /// Remembers the layout of a valid event, unless it has escapes or too many variables. `text`
  /// runs to the comma after the event, and is part of padded text.
  void learn(std::string_view text, std::span<const EventMember> members);

  /// Returns about how much memory the layouts take.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kMaxVariables = 64;  // a collective's kernel has about 30

  /// What follows a literal.
  enum class Sequel : std::uint8_t { kString, kNumber, kArrays, kEnd };

  struct Capture {
    EventField field;
    std::size_t variable;
  };

  struct Layout {
    std::string text;  // of its first event, which literals and constant fields refer to
    std::vector<Capture> captures;
    Event event;
  };

  struct Step {
    std::string_view literal;
    Sequel sequel = Sequel::kEnd;
    const Step* previous = nullptr;
    Step* alternative = nullptr;  // to try if this one does not match
    Step* next = nullptr;         // the first of the alternatives for the following step
    Layout* layout = nullptr;     // in a last step

    [[nodiscard]] bool fits(const Step* after, const char* at) const;
  };

  Step*& steps_after(Step* previous, const char* at);
  Step* search(Step* previous, const char* at);
  Step* choose(Step* previous, const char* at);
  Step* find_or_add(Step* previous, const char* at, std::string_view literal, Sequel sequel);

  Step* first_ = nullptr;
  std::uint64_t recent_arrays_ = 0;  // a hash of the last few steps taken that begin with arrays
  std::vector<Step*> guesses_;       // by that hash, the next such step last time
  std::vector<Step*> by_hash_;       // in place of `next`, for all the steps that arrays follow
  std::deque<Step> steps_;
  std::deque<Layout> layouts_;
  std::array<std::string_view, kMaxVariables> variables_;
  std::size_t bytes_ = 0;
};

}  // namespace laptime::kineto
