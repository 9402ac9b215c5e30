#include "laptime/readers/kineto/event_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <cstring>

#include "laptime/base/text.h"
#include "laptime/readers/json/scan.h"
#include "laptime/readers/kineto/event.h"

namespace laptime::kineto {
namespace {

namespace ondemand = simdjson::ondemand;
static_assert(json::TextBlock::kSpareAfter >= simdjson::SIMDJSON_PADDING + 3);

using Field = std::string_view Event::*;

/// Whether the key whose text begins at `key` is `name`. The block's padding makes it safe to look
/// past a short key.
template <std::size_t Size>
bool is(const char* key, const char (&name)[Size]) {  // NOLINT(modernize-avoid-c-arrays)
  return std::memcmp(key, name, Size - 1) == 0 && key[Size - 1] == '"';
}

Field event_field(const char* key) {
  if (is(key, "ph")) return &Event::phase;
  if (is(key, "cat")) return &Event::category;
  if (is(key, "name")) return &Event::name;
  if (is(key, "pid")) return &Event::pid;
  if (is(key, "tid")) return &Event::tid;
  if (is(key, "ts")) return &Event::start;
  if (is(key, "dur")) return &Event::duration;
  return nullptr;
}

Field argument_field(const char* key) {
  if (is(key, "External id")) return &Event::external_id;
  if (is(key, "correlation")) return &Event::correlation;
  if (is(key, "Input Dims") || is(key, "Input dims")) return &Event::input_dims;
  if (is(key, "Input type")) return &Event::input_types;
  if (is(key, "Input Strides")) return &Event::input_strides;
  if (is(key, "Concrete Inputs")) return &Event::input_values;
  if (is(key, "Sequence number")) return &Event::sequence;
  if (is(key, "device")) return &Event::device;
  if (is(key, "stream")) return &Event::stream;
  if (is(key, "rank")) return &Event::rank;
  if (is(key, "bytes") || is(key, "size")) return &Event::bytes;
  if (is(key, "direction")) return &Event::direction;
  if (is(key, "Collective name")) return &Event::collective;
  if (is(key, "dtype")) return &Event::collective_dtype;
  if (is(key, "In msg nelems")) return &Event::elements_in;
  if (is(key, "Out msg nelems")) return &Event::elements_out;
  return nullptr;
}

}  // namespace

// On-Demand does not check what it passes over, and damage can look like that. So every value is
// checked here, which keeps results from depending on which path a block took.
class EventParser::Impl {
 public:
  bool parse(json::TextBlock& block, Batch& batch) {
    has_escapes_ = contains(block.text(), "\\");
    if (has_escapes_ && !json::has_valid_escapes(block.text())) return false;
    if (checked_.size() > kMostChecked) checked_.clear();
    const std::string_view array = block.as_array();
    const char* last_element = &array[array.size() - 2];
    ondemand::document document;
    ondemand::array events;
    if (failed(
            parser_.iterate(array.data(), array.size(), array.size() + simdjson::SIMDJSON_PADDING)
                .get(document)) ||
        failed(document.get_array().get(events))) {
      return false;
    }
    for (auto element : events) {
      ondemand::value value;
      if (failed(element.get(value))) return false;
      if (value.raw_json_token().data() == last_element) return true;
      Event event;
      if (!read_object<1>(value, event)) return false;
      batch.add(event);
    }
    return false;
  }

 private:
  static constexpr std::size_t kMostChecked = 4096;
  static constexpr std::size_t kLongestRemembered = 1024;

  static bool failed(simdjson::error_code error) { return error != simdjson::SUCCESS; }

  /// Reads an event, at depth 1, or its arguments.
  template <std::size_t Depth>
  bool read_object(ondemand::value& value, Event& event) {
    ondemand::object object;
    if (failed(value.get_object().get(object))) return false;
    for (auto member : object) {
      if (failed(member.error())) return false;
      ondemand::field& field = member.value_unsafe();
      const char* key = field.key().raw();
      if constexpr (Depth == 1) {
        if (is(key, "args") && field.value().raw_json_token().starts_with('{')) {
          if (!read_object<2>(field.value(), event)) return false;
          continue;
        }
      }
      const Field target = Depth == 1 ? event_field(key) : argument_field(key);
      if (!read_value(field.value(), Depth, target != nullptr ? &(event.*target) : nullptr)) {
        return false;
      }
    }
    return true;
  }

  bool read_value(ondemand::value& value, std::size_t depth, std::string_view* target) {
    std::string_view text = value.raw_json_token();
    if (text.empty()) return false;
    if (text[0] == '"') {
      if (has_escapes_ && target != nullptr) return !failed(value.get_string().get(*target));
      if (failed(value.get_raw_json_string().error())) return false;
      if (target == nullptr) return true;
      text = trim_back(text);
      text = text.substr(1, text.size() - 2);
    } else if (text[0] == '[' || text[0] == '{') {
      if (!read_container(value, text) || !is_well_formed(text, depth)) return false;
    } else {
      text = trim_back(text);
      if (!std::ranges::all_of(text, json::is_bare)) return false;
    }
    if (target != nullptr) *target = text;
    return true;
  }

  static bool read_container(ondemand::value& value, std::string_view& text) {
    ondemand::array array;
    ondemand::object object;
    const bool read =
        text[0] == '['
            ? !failed(value.get_array().get(array)) && !failed(array.raw_json().get(text))
            : !failed(value.get_object().get(object)) && !failed(object.raw_json().get(text));
    text = trim_back(text);
    return read;
  }

  bool is_well_formed(std::string_view text, std::size_t depth) {
    if (depth == 1 || text.size() > kLongestRemembered) return json::is_well_formed(text, depth);
    const std::size_t known = checked_.size();
    if (index_of(checked_.intern(text)) < known || json::is_well_formed(text, depth)) return true;
    checked_.clear();
    return false;
  }

  ondemand::parser parser_;
  StringPool checked_;  // arguments that proved well formed; the same few come again and again
  bool has_escapes_ = false;
};

EventParser::EventParser() : impl_(std::make_unique<Impl>()) {}
EventParser::~EventParser() = default;

bool EventParser::parse(json::TextBlock& block, Batch& batch) {
  return impl_->parse(block, batch);
}

}  // namespace laptime::kineto
