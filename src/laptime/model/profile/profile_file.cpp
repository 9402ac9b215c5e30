#include "laptime/model/profile/profile_file.h"

#include <nlohmann/json.hpp>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/fields.h"
#include "laptime/model/profile/validate.h"

namespace laptime {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kFormat = "laptime-profile";
constexpr int kVersion = 4;
constexpr int kDeepestNesting = 32;

template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
Json encode(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_same_v<T, Nanos>) {
    return value.count();
  } else if constexpr (std::is_same_v<T, ClockTime>) {
    return value.time_since_epoch().count();
  } else if constexpr (StoredAsRow<T>) {
    Json row = Json::array();
    for_each_field(value, [&](const char*, const auto& field) { row.push_back(encode(field)); });
    return row;
  } else if constexpr (kIs<T, std::optional>) {
    return value ? encode(*value) : Json();
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    Json array = Json::array();
    for (const auto& element : value) array.push_back(encode(element));
    return array;
  } else if constexpr (kIs<T, std::pair>) {
    return Json::array({encode(value.first), encode(value.second)});
  } else if constexpr (std::is_class_v<T> && !std::is_same_v<T, std::string>) {
    Json object = Json::object();
    for_each_field(value, [&](const char* key, const auto& field) { object[key] = encode(field); });
    return object;
  } else {
    return value;
  }
}

void expect(bool holds, const char* what) {
  if (!holds) throw Error(std::string(" is not ") + what);
}

template <typename T>
void decode(const Json& json, T& value);

template <typename T>
void decode_fields(const Json& json, T& value) {
  expect(StoredAsRow<T> ? json.is_array() : json.is_object(),
         StoredAsRow<T> ? "an array" : "an object");
  std::size_t position = 0;
  for_each_field(value, [&](const char* key, auto& field) {
    try {
      if (StoredAsRow<T> ? position == json.size() : !json.contains(key)) {
        throw Error(" is missing");
      }
      decode(StoredAsRow<T> ? json[position++] : json[key], field);
    } catch (const Error& error) {
      throw Error(std::string(".") + key + error.what());
    }
  });
}

template <typename T>
void decode_collection(const Json& json, T& value) {
  expect(json.is_array(), "an array");
  for (const Json& element : json) {
    if constexpr (kIs<T, std::vector>) {
      decode(element, value.emplace_back());
    } else {
      expect(element.is_array() && element.size() == 2, "an array of pairs");
      typename T::key_type key{};
      decode(element[0], key);
      decode(element[1], value[key]);
    }
  }
}

template <typename T>
void decode(const Json& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const auto known = json.is_string() ? from_name<T>(json.get<std::string>()) : std::nullopt;
    expect(known.has_value(), "a known name");
    value = *known;
  } else if constexpr (std::is_same_v<T, Nanos>) {
    Nanos::rep count = 0;
    decode(json, count);
    value = Nanos{count};
  } else if constexpr (std::is_same_v<T, ClockTime>) {
    expect(json.is_number_integer() && std::abs(json.get<double>()) < 0x1p63, "a whole number");
    value = ClockTime(Nanos{json.get<Nanos::rep>()});
  } else if constexpr (kIs<T, std::optional>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    decode_collection(json, value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(json.is_string(), "a string");
    value = json.get<T>();
  } else if constexpr (std::is_class_v<T>) {
    decode_fields(json, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), "true or false");
    value = json.get<T>();
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_unsigned() && std::in_range<T>(json.get<std::uint64_t>()),
           "a whole number from 0 up");
    value = json.get<T>();
  } else {
    expect(json.is_number() && json.get<T>() >= 0, "a number from 0 up");
    value = json.get<T>();
  }
}

Json parse(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (!quoted) depth += static_cast<int>(c == '[' || c == '{') - (c == ']' || c == '}' ? 1 : 0);
    if (depth > kDeepestNesting) throw Error("is a saved profile, but is nested too deeply");
  }
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    throw Error("is a saved profile, but is cut short or damaged at byte " +
                std::to_string(error.byte));
  } catch (const Json::exception&) {
    throw Error("is a saved profile, but holds a number that is out of range");
  }
}

/// Version 1 has no collectives, graph, clock or step numbers, which are then unknown. Neither it
/// nor version 2 has sketches, and none before 4 has the properties of devices.
void migrate(Json& json) {
  const auto objects_in = [](Json& object, const char* key, auto&& visit) {
    if (!object.contains(key) || !object[key].is_array()) return;
    for (Json& element : object[key]) {
      if (element.is_object()) visit(element);
    }
  };
  const bool is_first = json["version"] == 1;
  const bool has_sketches = json["version"] >= 3;
  objects_in(json, "ranks", [&](Json& rank) {
    objects_in(rank, "devices",
               [](Json& device) { device["properties"] = encode(DeviceProperties{}); });
    if (!has_sketches) rank["sketches"] = Json::array();
    if (!is_first) return;
    rank["rank_source"] = encode(RankSource::kTrace);
    rank["capture"] = nullptr;
    rank["collectives"] = encode(CollectiveTable{});
    rank["graph"] = encode(Graph{});
    objects_in(rank, "steps", [](Json& step) { step["number"] = nullptr; });
  });
}

}  // namespace

bool is_stored_profile(std::string_view head) {
  for (const std::string_view token : {"{", "\"format\"", ":", "\""}) {
    head = trim_front(head);
    if (!consume(head, token)) return false;
  }
  return head.starts_with(kFormat);
}

std::string serialise(const Profile& profile) {
  Json json{{"format", kFormat}, {"version", kVersion}};
  json.update(encode(profile));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Profile deserialise(std::string_view text) {
  Json json = parse(text);
  const Json version = json.contains("version") ? json["version"] : Json();
  if (version.is_number_integer() && version >= 1 && version < kVersion) {
    migrate(json);
  } else if (version != kVersion) {
    throw Error("is a saved profile of version " +
                (version.is_null() ? "unknown" : shorten(version.dump(), 20)) +
                ", and this laptime reads up to version " + std::to_string(kVersion));
  }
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
