#include "laptime/readers/kineto/event_parser.h"

#include <array>
#include <cstring>
#include <forward_list>

#include "laptime/base/text.h"
#include "laptime/readers/json/escapes.h"
#include "laptime/readers/json/syntax.h"

namespace laptime::kineto {
namespace {

using Field = std::string_view Event::*;

struct Key {
  std::string_view name;
  Field field;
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

/// Returns the field that a key fills, or null. This is the hottest loop of all. It unrolls into
/// comparisons of whole words, and most unused keys are rejected by their first letter.
template <const auto& Keys>
[[gnu::always_inline]] inline Field find_field(const char* key) {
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

/// Damage can look like an unused value, so the parser checks the grammar of every value. That
/// keeps results from depending on whether a block took this path or the exact scan.
///
/// Each function that reads or skips a value takes its first token, and returns the token after its
/// last, or null if the value is not valid. A block ends with a comma and the sentinel colon, which
/// no rule accepts, so no function reads beyond the block.
class EventParser {
 public:
  using Token = const std::uint32_t*;

  EventParser(const char* text, json::Tokeniser* unescaper) : text_(text), unescaper_(unescaper) {}

  /// Reads an event, or the object that holds its arguments.
  template <std::size_t Depth>
  Token read_object(Token token, Event& event) {
    if (first(token++) != '{') return nullptr;
    if (first(token) == '}') return token + 1;
    while (true) {
      if (first(token) != '"' || first(token + 1) != ':') return nullptr;
      const char* key = text_ + *token + 1;
      const Token value = token + 2;
      Field field = nullptr;
      if constexpr (Depth == kEventDepth) {
        field = find_field<kEventKeys>(key);
      } else {
        field = find_field<kArgumentKeys>(key);
      }
      if (Depth == kEventDepth && field == nullptr && is_key(key, "args") && first(value) == '{') {
        token = read_object<kArgumentsDepth>(value, event);
      } else {
        token = skip_value(value, Depth);
      }
      if (token == nullptr) return nullptr;
      if (field != nullptr) {
        event.*field = text_of(value, token);
        if (Depth == kArgumentsDepth) arguments_.push_back(field);
      }
      if (first(token) != ',') return close(token, '}');
      ++token;
    }
  }

  /// Empties the fields that were set. Most events have few arguments, so this is quicker than
  /// making a new Event.
  void clear(Event& event) {
    for (const Key& key : kEventKeys) event.*key.field = {};
    for (const Field field : arguments_) event.*field = {};
    arguments_.clear();
  }

  /// Returns a token's first character.
  [[nodiscard]] char first(Token token) const { return text_[*token]; }

 private:
  /// Consumes a container's closing bracket.
  [[nodiscard]] Token close(Token token, char closer) const {
    if (first(token) != closer) return nullptr;
    return token + 1;
  }

  [[gnu::always_inline]] Token skip_value(Token token, std::size_t depth) const {
    const char* at = text_ + *token;
    if (*at == '"') return token + 1;
    if (!json::is_bare(*at)) return skip_container(token, depth + 1);
    // A number or a bare word must reach the next token, or white space.
    ++at;
    while (json::is_bare(*at)) ++at;
    if (at != text_ + token[1] && !is_space(*at)) return nullptr;
    return token + 1;
  }

  Token skip_container(Token token, std::size_t depth) const {
    const bool is_object = first(token) == '{';
    if ((!is_object && first(token) != '[') || depth > json::kMaxNesting) return nullptr;
    const char closer = is_object ? '}' : ']';
    if (first(++token) == closer) return token + 1;
    while (true) {
      if (is_object && (first(token++) != '"' || first(token++) != ':')) return nullptr;
      token = skip_value(token, depth);
      if (token == nullptr) return nullptr;
      if (first(token) != ',') return close(token, closer);
      ++token;
    }
  }

  [[gnu::always_inline]] std::string_view text_of(Token value, Token next) {
    const std::string_view text = trim_back({text_ + *value, *next - *value});
    if (text[0] != '"') return text;
    if (unescaper_ == nullptr || !contains(text, "\\")) return {&text[1], text.size() - 2};
    return unescaped_.emplace_front(unescaper_->unescape(text));
  }

  const char* text_;
  json::Tokeniser* unescaper_;  // null if the block has no escapes
  std::forward_list<std::string> unescaped_;
  std::vector<Field> arguments_;  // the fields of arguments that have been set
};

}  // namespace

bool parse_events(json::TextBlock& block, json::Tokeniser& tokeniser, Batch& batch) {
  const bool has_escapes = contains(block.text(), "\\");
  if (has_escapes && !json::has_valid_escapes(block.text())) return false;
  const std::string_view text = block.terminated();
  const std::span<const std::uint32_t> tokens = tokeniser.tokenise(text);
  if (tokens.empty()) return false;
  EventParser parser(text.data(), has_escapes ? &tokeniser : nullptr);
  Event event;
  for (EventParser::Token token = tokens.data(); token != &tokens.back(); ++token) {
    parser.clear(event);
    token = parser.read_object<kEventDepth>(token, event);
    if (token == nullptr || parser.first(token) != ',') return false;
    batch.add(event);
  }
  return true;
}

}  // namespace laptime::kineto
