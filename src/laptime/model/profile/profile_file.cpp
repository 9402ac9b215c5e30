// Converts a Profile to JSON and back. `encode` and `decode` recurse over a value by its C++ type,
// and take the names of a struct's fields from fields.h.
#include "laptime/model/profile/profile_file.h"

#include <fmt/format.h>

#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/fields.h"
#include "laptime/model/profile/validate.h"

namespace laptime {
namespace {

constexpr std::string_view kProfileFormat = "laptime-profile";
constexpr int kProfileVersion = 7;
/// A sound profile is about ten levels deep, so anything far beyond that is damage.
constexpr std::size_t kMaxProfileDepth = 32;

/// Whether `T` is an instance of `Template`, as std::vector<int> is of std::vector.
template <typename T, template <typename...> typename Template>
constexpr bool kIsInstance = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIsInstance<Template<Arguments...>, Template> = true;

template <typename T>
Value encode(const T& value);

template <typename T>
Object encode_fields(const T& value) {
  Object object;
  for_each_field(value, [&](const char* key, const auto& field) {
    object.push_back({key, encode(field)});
  });
  return object;
}

template <typename T>
Value encode(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Nanos> ||
                       std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_same_v<T, ClockTime>) {
    return value.time_since_epoch();
  } else if constexpr (StoredAsRow<T>) {
    List row;
    for_each_field(value, [&](const char*, const auto& field) { row.push_back(encode(field)); });
    return row;
  } else if constexpr (kIsInstance<T, std::optional>) {
    if (!value) return {};
    return encode(*value);
  } else if constexpr (kIsInstance<T, std::vector> || kIsInstance<T, std::map>) {
    List list;
    list.reserve(value.size());
    for (const auto& element : value) list.push_back(encode(element));
    return list;
  } else if constexpr (kIsInstance<T, std::pair>) {
    return List{encode(value.first), encode(value.second)};
  } else {
    return encode_fields(value);
  }
}

/// The message is the end of a sentence. `decode_field` puts the path to the value before it.
void expect(bool holds, const char* what) {
  if (!holds) throw Error(std::string(" is not ") + what);
}

/// Returns `json` as a `T`, or throws that it is not `what`.
template <typename T>
const T& expect_type(const Value& json, const char* what) {
  const T* value = json.as<T>();
  expect(value != nullptr, what);
  return *value;
}

template <typename T>
void decode(const Value& json, T& value);

/// `json` is null if the field is missing.
void decode_field(const char* key, const Value* json, auto& field) {
  try {
    if (json == nullptr) throw Error(" is missing");
    decode(*json, field);
  } catch (const Error& error) {
    throw Error(std::string(".") + key + error.what());
  }
}

template <typename T>
void decode_fields(const Value& json, T& value) {
  if constexpr (StoredAsRow<T>) {
    const auto& row = expect_type<List>(json, "an array");
    std::size_t position = 0;
    for_each_field(value, [&](const char* key, auto& field) {
      decode_field(key, position < row.size() ? &row[position] : nullptr, field);
      ++position;
    });
  } else {
    const auto& object = expect_type<Object>(json, "an object");
    for_each_field(
        value, [&](const char* key, auto& field) { decode_field(key, find(object, key), field); });
  }
}

template <typename T>
void decode_collection(const Value& json, T& value) {
  value.clear();
  for (const Value& element : expect_type<List>(json, "an array")) {
    if constexpr (kIsInstance<T, std::vector>) {
      decode(element, value.emplace_back());
    } else {
      const List& pair = items_of(element);
      expect(pair.size() == 2, "an array of pairs");
      typename T::key_type key{};
      decode(pair[0], key);
      decode(pair[1], value[key]);
    }
  }
}

template <typename T>
void decode(const Value& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const std::optional<T> known = from_name<T>(expect_type<std::string>(json, "a known name"));
    expect(known.has_value(), "a known name");
    value = known.value();
  } else if constexpr (std::is_same_v<T, Nanos>) {
    Nanos::rep count = 0;
    decode(json, count);
    value = Nanos{count};
  } else if constexpr (std::is_same_v<T, ClockTime>) {
    value = ClockTime(Nanos{expect_type<std::int64_t>(json, "a whole number")});
  } else if constexpr (kIsInstance<T, std::optional>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (kIsInstance<T, std::vector> || kIsInstance<T, std::map>) {
    decode_collection(json, value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = expect_type<std::string>(json, "a string");
  } else if constexpr (std::is_class_v<T>) {
    decode_fields(json, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = expect_type<bool>(json, "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    const auto* integer = json.as<std::int64_t>();
    expect(integer != nullptr && *integer >= 0 && std::in_range<T>(*integer),
           "a whole number from 0 up");
    value = static_cast<T>(*integer);
  } else {
    value = json.number().value_or(-1);
    expect(value >= 0, "a number from 0 up");
  }
}

Value parse_profile_json(std::string_view text) {
  ParsedJson parsed = try_parse_json(text, kMaxProfileDepth);
  switch (parsed.failure) {
    case JsonFailure::kNone: break;
    case JsonFailure::kTooDeep: throw Error("is a saved profile, but is nested too deeply");
    case JsonFailure::kNumberTooLarge:
      throw Error("is a saved profile, but holds a number that is out of range");
    case JsonFailure::kSyntax:
      throw Error(
          fmt::format("is a saved profile, but is cut short or damaged at byte {}", parsed.byte));
  }
  return std::move(parsed.value);
}

/// Returns the objects in the list called `key`. Anything else is left for `decode` to refuse.
std::vector<Object*> objects_in(Object& object, std::string_view key) {
  std::vector<Object*> objects;
  const auto member = std::ranges::find(object, key, &Member::key);
  if (member == object.end() || member->value.as<List>() == nullptr) return objects;
  for (Value& element : *member->value.as<List>()) {
    if (auto* inner = element.as<Object>()) objects.push_back(inner);
  }
  return objects;
}

/// Makes all of a rank's steps one kind. Without groups, it does not claim that they are alike.
void add_unknown_kinds(Object& rank) {
  for (Object* step : objects_in(rank, "steps")) {
    append(*step, {{"kind", 0}, {"size", 0}, {"batch", {}}, {"idle_ns", 0}});
  }
  for (Object* ledger : objects_in(rank, "ledgers")) put_member(*ledger, "modules", List{});
  append(rank, {{"kinds", encode(std::vector{StepKind{}})},
                {"groups", List{}},
                {"serves", false},
                {"without_requests_ns", 0},
                {"graphs", encode(GraphUse{})}});
}

void add_unknown_signs(Object& rank) {
  std::vector<Object*> holders = objects_in(rank, "groups");
  holders.push_back(&rank);
  for (Object* holder : holders) {
    for (Object* ledger : objects_in(*holder, "ledgers")) {
      for (Object* line : objects_in(*ledger, "lines")) {
        append(*line, {{"blocks", 0}, {"signs", List{}}});
      }
    }
  }
  append(rank, {{"host", encode(HostProfile{})}, {"has_signs", false}});
}

/// Adds the fields that an earlier version lacks, as unknown or empty. Version 2 brought
/// collectives, the graph, the clock and step numbers; 3, sketches; 4, the devices' properties; 5,
/// kinds of step and modules; 6, signs, grids and the host's speed; and 7, the step graph.
void migrate(Object& profile, std::int64_t version) {
  for (Object* rank : objects_in(profile, "ranks")) {
    if (version < 2) {
      put_member(*rank, "rank_source", encode(RankSource::kTrace));
      put_member(*rank, "capture", {});
      put_member(*rank, "collectives", encode(CollectiveTable{}));
      put_member(*rank, "graph", encode(Graph{}));
      for (Object* step : objects_in(*rank, "steps")) put_member(*step, "number", {});
    }
    if (version < 3) put_member(*rank, "sketches", List{});
    if (version < 4) {
      for (Object* device : objects_in(*rank, "devices")) {
        put_member(*device, "properties", encode(DeviceProperties{}));
      }
    }
    if (version < 5) add_unknown_kinds(*rank);
    if (version < 6) add_unknown_signs(*rank);
    if (version < 7) put_member(*rank, "step_graph", encode(StepGraph{}));
  }
}

/// Returns the version of a stored profile, or throws if this program cannot read it.
std::int64_t profile_version(const Value& json) {
  constexpr std::size_t kMaxVersionWidth = 20;  // a damaged file may have anything there
  const Value& version = at(json, "version");
  if (version.number() == kProfileVersion) return kProfileVersion;
  const auto* earlier = version.as<std::int64_t>();
  if (earlier != nullptr && *earlier >= 1 && *earlier < kProfileVersion) return *earlier;
  std::string shown = "unknown";
  if (!version.is_null()) shown = shorten(trim(compact_json_text(version)), kMaxVersionWidth);
  throw Error(
      fmt::format("is a saved profile of version {}, and this laptime reads up to version {}",
                  shown, kProfileVersion));
}

}  // namespace

bool is_stored_profile(std::string_view head) {
  for (const std::string_view token : {"{", "\"format\"", ":", "\""}) {
    head = trim_front(head);
    if (!consume(head, token)) return false;
  }
  return head.starts_with(kProfileFormat);
}

std::string serialise(const Profile& profile) {
  Object json{{"format", kProfileFormat}, {"version", kProfileVersion}};
  append(json, encode_fields(profile));
  return compact_json_text(std::move(json));
}

Profile deserialise(std::string_view text) {
  Value json = parse_profile_json(text);
  const std::int64_t version = profile_version(json);
  migrate(*json.as<Object>(), version);  // only an object has a version
  Profile profile;
  try {
    decode(json, profile);
    validate(profile);
  } catch (const Error& error) {
    throw Error(std::string("is a damaged saved profile: ") + error.what());
  }
  return profile;
}

}  // namespace laptime
