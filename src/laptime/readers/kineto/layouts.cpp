#include "laptime/readers/kineto/layouts.h"

#include <algorithm>
#include <utility>

#include "laptime/base/hash.h"
#include "laptime/base/text.h"
#include "laptime/readers/json/skip.h"

namespace laptime::kineto {
namespace {

// To try more alternatives than this would take longer than to parse the event.
constexpr std::size_t kMaxAlternatives = 32;
constexpr std::size_t kHashedBranches = 4096;
constexpr std::size_t kGuesses = 4096;

bool begins_number(char c) {
  return is_digit(c) || c == '-';
}

/// Takes the inside of a string, and returns its closing quote. Returns null if the string is not
/// valid, or has escapes.
[[gnu::always_inline]] inline const char* skip_unescaped(const char* inside) {
  const char* end = json::skip_plain_text(inside);
  if (*end == '"') return end;
  end = json::skip_any_string(inside - 1);
  if (end == nullptr || contains({inside, end}, "\\")) return nullptr;
  return end - 1;
}

/// Returns whether other events of the same layout may have another value for this member.
bool is_variable(const EventMember& member) {
  if (member.value[0] != '"' && !begins_number(member.value[0])) return false;
  return std::ranges::find(kResolvedFields, member.field) == kResolvedFields.end();
}

/// Guesses how far the text from an array on is the same in all events of its layout: up to the
/// next member that is a number, or the end of the object. A wrong guess only costs time.
std::string_view likely_constant_text(const char* array) {
  const char* end = json::find_flagged(array, [](const char* at) {
    const json::ByteVector first = json::load_vector(at);
    const json::ByteVector second = json::load_vector(at + 1);
    // What follows a colon, with or without a space between them.
    const json::ByteVector value = second == ' ' ? json::load_vector(at + 2) : second;
    return ((first == ':') & (value >= '-') & (value <= '9')) | (first == '}') | (first == '\0');
  });
  return {array, end};
}

}  // namespace

/// Returns the first of the steps that may follow `previous`, where the text goes on at `at`.
[[gnu::always_inline]] inline Layouts::Step*& Layouts::steps_after(Step* previous, const char* at) {
  if (previous == nullptr) return first_;
  if (previous->sequel != Sequel::kArrays) return previous->next;
  const std::uint64_t hash =
      hash_pair(hash_text(likely_constant_text(at)), std::bit_cast<std::uintptr_t>(previous));
  return by_hash_[hash % kHashedBranches];
}

[[gnu::always_inline]] inline bool Layouts::Step::fits(const Step* after, const char* at) const {
  if (previous != after || !json::has_prefix(at, literal)) return false;
  // The literal before a number is also the start of that before any other value.
  return sequel != Sequel::kNumber || begins_number(at[literal.size()]);
}

/// Returns the step after `previous` whose literal stands at `at`, and makes it the first to be
/// tried.
[[gnu::always_inline]] inline Layouts::Step* Layouts::search(Step* previous, const char* at) {
  Step*& first = steps_after(previous, at);
  for (Step** link = &first; *link != nullptr; link = &(*link)->alternative) {
    Step* step = *link;
    if (!step->fits(previous, at)) continue;
    if (step != first) {
      *link = step->alternative;
      step->alternative = std::exchange(first, step);
    }
    return step;
  }
  return nullptr;
}

/// Shapes come in much the same order in each layer, so a guess often saves hashing them.
[[gnu::always_inline]] inline Layouts::Step* Layouts::choose(Step* previous, const char* at) {
  if (previous == nullptr || previous->sequel != Sequel::kArrays) return search(previous, at);
  Step*& step =
      guesses_[hash_pair(recent_arrays_, std::bit_cast<std::uintptr_t>(previous)) % kGuesses];
  if (step == nullptr || !step->fits(previous, at)) step = search(previous, at);
  // Each step's bits are shifted out after four more.
  constexpr unsigned kBitsPerStep = 16;
  const auto bits = static_cast<std::uint16_t>(std::bit_cast<std::uintptr_t>(step) / alignof(Step));
  recent_arrays_ = recent_arrays_ << kBitsPerStep | bits;
  return step;
}

Event* Layouts::match(const char*& text) {
  const char* at = text;
  std::string_view* variable = variables_.data();
  for (Step* step = choose(nullptr, at); step != nullptr; step = choose(step, at)) {
    at += step->literal.size();
    const char* start = at;
    if (step->sequel == Sequel::kNumber) {
      at = json::skip_bare(at);
      *variable++ = {start, at};
    } else if (step->sequel == Sequel::kString) {
      at = skip_unescaped(at);
      if (at == nullptr) return nullptr;
      *variable++ = {start, at};
    } else if (step->sequel == Sequel::kEnd) {
      Layout& layout = *step->layout;
      for (const auto& [field, position] : layout.captures) {
        layout.event.*field = variables_[position];
      }
      text = at;
      return &layout.event;
    }
  }
  return nullptr;
}

/// Returns null if there are too many alternatives to add another.
Layouts::Step* Layouts::find_or_add(Step* previous, const char* at, std::string_view literal,
                                    Sequel sequel) {
  Step*& first = steps_after(previous, at);
  std::size_t alternatives = 0;
  for (Step* step = first; step != nullptr; step = step->alternative, ++alternatives) {
    if (step->previous == previous && step->literal == literal) return step;
  }
  if (alternatives == kMaxAlternatives) return nullptr;
  bytes_ += sizeof(Step);
  first = &steps_.emplace_back(Step{literal, sequel, previous, first});
  return first;
}

void Layouts::learn(std::string_view text, std::span<const EventMember> members) {
  if (members.size() > kMaxVariables || contains(text, "\\")) return;
  by_hash_.resize(kHashedBranches);
  guesses_.resize(kGuesses);
  Layout& layout = layouts_.emplace_back();
  layout.text.assign(text.size() + json::kSearchWidth, '\0');
  text.copy(layout.text.data(), text.size());
  bytes_ += sizeof(Layout) + layout.text.size() + members.size() * sizeof(Capture);
  const auto in_copy = [&](std::string_view part) {
    return std::string_view(layout.text.data() + (part.data() - text.data()), part.size());
  };

  Step* step = nullptr;
  const char* at = text.data();
  const auto add_step = [&](const char* end, Sequel sequel) {
    step = find_or_add(step, at, in_copy({at, end}), sequel);
    at = end;
    return step != nullptr;
  };
  std::size_t variables = 0;
  for (const EventMember& member : members) {
    const std::string_view value = member.unquoted();
    // If a key is repeated, its last value counts.
    std::erase_if(layout.captures, [&](const Capture& old) { return old.field == member.field; });
    if (is_variable(member)) {
      if (!add_step(value.data(), member.value[0] == '"' ? Sequel::kString : Sequel::kNumber)) {
        return;
      }
      at += value.size();
      if (member.field != nullptr) layout.captures.push_back({member.field, variables});
      ++variables;
      continue;
    }
    if (member.field != nullptr) layout.event.*member.field = in_copy(value);
    const bool among_arrays = step != nullptr && step->sequel == Sequel::kArrays;
    if (member.value[0] != '[' || among_arrays) continue;
    if (!add_step(value.data() + 1, Sequel::kArrays)) return;
  }
  if (add_step(text.data() + text.size(), Sequel::kEnd)) step->layout = &layout;
}

}  // namespace laptime::kineto
