#include "laptime/readers/kineto/event_parser.h"

#include <array>
#include <cstring>
#include <forward_list>

#include "laptime/base/text.h"
#include "laptime/readers/json/skip.h"

namespace laptime::kineto {
namespace {

struct Key {
  std::string_view name;
  EventField field;
};

constexpr auto kEventKeys = std::to_array<Key>({
    {"ph", &Event::phase},
    {"pid", &Event::pid},
    {"cat", &Event::category},
    {"name", &Event::name},
    {"ts", &Event::start},
    {"tid", &Event::tid},
    {"dur", &Event::duration},
});

constexpr auto kArgumentKeys = std::to_array<Key>({
    {"Ev Idx", &Event::index},
    {"External id", &Event::external_id},
    {"correlation", &Event::correlation},
    {"Input Dims", &Event::input_dims},
    {"Input type", &Event::input_types},
    {"Input Strides", &Event::input_strides},
    {"Concrete Inputs", &Event::input_values},
    {"Input dims", &Event::input_dims},
    {"Sequence number", &Event::sequence},
    {"device", &Event::device},
    {"stream", &Event::stream},
    {"rank", &Event::rank},
    {"bytes", &Event::bytes},
    {"size", &Event::bytes},
    {"Total Allocated", &Event::allocated},
    {"Total Reserved", &Event::reserved},
    {"Bytes", &Event::bytes},
    {"Addr", &Event::address},
    {"Device Id", &Event::device},
    {"Device Type", &Event::device_type},
    {"direction", &Event::direction},
    {"Collective name", &Event::collective},
    {"dtype", &Event::collective_dtype},
    {"In msg nelems", &Event::elements_in},
    {"Out msg nelems", &Event::elements_out},
    {"Process Group Name", &Event::group},
    {"Process Group Description", &Event::group_description},
    {"Process Group Ranks", &Event::group_ranks},
    {"Group size", &Event::group_size},
    {"Rank", &Event::index_in_group},
    {"Dst Rank", &Event::peer},
    {"Src Rank", &Event::peer},
    {"Seq", &Event::collective_sequence},
    {"Role", &Event::role},
    {"grid", &Event::grid},
    {"kernel", &Event::kernel},
    {"name", &Event::label},
    {"original_stream", &Event::original_stream},
});

/// Returns whether the key whose text begins at `key` is `name`. The block's padding makes it safe
/// to read past a short key.
[[gnu::always_inline]] inline bool is_key(const char* key, std::string_view name) {
  return std::memcmp(key, name.data(), name.size()) == 0 && key[name.size()] == '"';
}

/// Returns a table of the characters with which one of `keys` begins.
constexpr std::array<bool, 256> initials_of(std::span<const Key> keys) {
  std::array<bool, 256> initials{};
  for (const Key& key : keys) initials[static_cast<unsigned char>(key.name[0])] = true;
  return initials;
}

/// Returns the field that a key fills, or null. The loop unrolls into
/// comparisons of whole words, and most unused keys are rejected by their first letter.
template <const auto& Keys>
[[gnu::always_inline]] inline EventField find_field(const char* key) {
  static constexpr std::array<bool, 256> kInitials = initials_of(Keys);
  if (!kInitials[static_cast<unsigned char>(key[0])]) return nullptr;
#pragma GCC unroll 40
  for (const Key& known : Keys) {
    if (is_key(key, known.name)) return known.field;
  }
  return nullptr;
}

constexpr std::size_t kEventDepth = 1;
constexpr std::size_t kArgumentsDepth = 2;

// Each thread has a parser or two. A model's distinct shapes and names usually take under 1 MB.
constexpr std::size_t kMaxRememberedBytes = std::size_t{2} << 20U;

}  // namespace

/// Lists the members of an event, or of the object that holds its arguments. Damage can look like
/// an unused value, so this checks the grammar of every value. That keeps results from depending on
/// whether a block took this path or the exact scan.
template <std::size_t Depth>
const char* EventParser::read_members(const char* at) {
  if (*at != '{') return nullptr;
  at = json::skip_white_space(at + 1);
  if (*at == '}') return at + 1;
  while (true) {
    const char* key = at + 1;
    const char* value = json::skip_key(at);
    if (value == nullptr) return nullptr;
    if (Depth == kEventDepth && *value == '{' && is_key(key, "args")) {
      at = read_members<kArgumentsDepth>(value);
      if (at == nullptr) return nullptr;
    } else {
      at = json::skip_value(value, Depth);
      if (at == nullptr) return nullptr;
      const EventField field =
          Depth == kEventDepth ? find_field<kEventKeys>(key) : find_field<kArgumentKeys>(key);
      members_.push_back({field, {value, at}});
    }
    at = json::skip_white_space(at);
    if (*at == '}') return at + 1;
    if (*at != ',') return nullptr;
    at = json::skip_white_space(at + 1);
  }
}

/// Adds an event of a layout that is not known, and learns that. Returns the position after the
/// event's comma, or null if the text is not valid.
const char* EventParser::parse_event(const char* at) {
  members_.clear();
  const char* end = read_members<kEventDepth>(json::skip_white_space(at));
  if (end == nullptr) return nullptr;
  end = json::skip_white_space(end);
  if (*end++ != ',') return nullptr;
  Event event;
  std::forward_list<std::string> unescaped;
  for (const EventMember& member : members_) {
    if (member.field == nullptr) continue;
    event.*member.field = member.unquoted();
    if (member.value[0] == '"' && contains(member.value, "\\")) {
      event.*member.field = unescaped.emplace_front(unescaper_.unescape(member.value));
    }
  }
  batch_.add(event);
  layouts_.learn({at, end}, members_);
  return end;
}

bool EventParser::parse(std::string_view text) {
  if (layouts_.bytes() + batch_.bytes() > kMaxRememberedBytes) reset();
  batch_.clear_rows();
  const char* at = text.data();
  const char* end = at + text.size();
  while (at != nullptr && at < end) {
    if (Event* event = layouts_.match(at)) {
      batch_.add(*event);
    } else {
      at = parse_event(at);
    }
  }
  if (at != end) reset();
  return at == end;
}

void EventParser::reset() {
  batch_.clear();
  layouts_ = {};
}

}  // namespace laptime::kineto
