#include "laptime/readers/kineto/details.h"

#include <simdjson.h>

#include <limits>
#include <vector>

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/properties.h"
#include "laptime/readers/common/finish.h"

namespace laptime::kineto {
namespace {

using Element = simdjson::dom::element;
using JsonResult = simdjson::simdjson_result<Element>;

template <typename Value>
std::optional<Value> as(const JsonResult& result) {
  Value value{};
  if (result.get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

std::vector<Element> elements(const JsonResult& result) {
  std::vector<Element> all;
  if (const auto array = as<simdjson::dom::array>(result)) {
    for (const Element element : *array) all.push_back(element);
  }
  return all;
}

JsonResult at(const std::vector<Element>& all, std::size_t position) {
  if (position >= all.size()) return simdjson::INDEX_OUT_OF_BOUNDS;
  return Element(all[position]);
}

/// Also accepts 7.0, which is how a trace writes integers after a pass through a data frame.
std::optional<std::int64_t> as_integer(const JsonResult& result) {
  constexpr double kMaxExactInteger = 0x1p53;
  if (const auto integer = as<std::int64_t>(result)) return integer;
  const std::optional<double> real = as<double>(result);
  if (!real || std::abs(*real) > kMaxExactInteger || *real != std::round(*real)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*real);
}

std::optional<int> as_small_integer(const JsonResult& result) {
  const std::int64_t number = as_integer(result).value_or(-1);
  if (number < 0 || number > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(number);
}

/// Returns an array of dims or strides, or nothing if an element is negative or not an integer.
std::optional<std::vector<std::int64_t>> sizes(const JsonResult& result) {
  std::vector<std::int64_t> all;
  const std::vector<Element> numbers = elements(result);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto size = as_integer(at(numbers, i));
    if (!size || *size < 0) return std::nullopt;
    all.push_back(*size);
  }
  return all;
}

/// Returns the number of tensors in a list and their total of elements. The result is empty if the
/// profiler left the list out.
std::vector<std::int64_t> list_sizes(const JsonResult& result) {
  const std::vector<Element> tensors = elements(result);
  std::int64_t total = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const auto dims = sizes(at(tensors, i));
    if (!dims) return {};
    const auto count = element_count(*dims);
    if (!count || __builtin_add_overflow(total, *count, &total)) return {};
  }
  if (tensors.empty()) return {};
  return {std::ssize(tensors), total};
}

bool is_scalar_type(std::string_view type) {
  // In 2021 scalars were given the types Int, Double and Bool, and tensors int, double and bool.
  return type.starts_with("Scalar") || type.starts_with("Generic") || type == "Int" ||
         type == "Double" || type == "Bool" || type == "String" || type == "Device";
}

bool is_property(std::string_view key) {
  return key.ends_with("_version") || key.starts_with("with_") || key == "record_shapes" ||
         key == "profile_memory" || key == "host_name" || key == kProfilerProperty ||
         key == kFrameworkProperty;
}

void set_property(std::string_view key, const JsonResult& value, Header& header) {
  if (const auto text = as<std::string_view>(value)) {
    header.properties[printable(key)] = text->substr(0, kMaxPropertyLength);
  } else if (as<double>(value) || as<bool>(value)) {
    header.properties[printable(key)] = simdjson::minify(value.value_unsafe());
  }
}

Device listed_device(const Element& entry) {
  Device device{.name = std::string(as<std::string_view>(entry["name"]).value_or("")),
                .properties = {.compute_units = as_compute_units(as_integer(entry["numSms"])),
                               .compute_major = as_small_integer(entry["computeMajor"]),
                               .compute_minor = as_small_integer(entry["computeMinor"])}};
  const std::optional<std::int64_t> memory = as_integer(entry["totalGlobalMem"]);
  if (memory > 0) device.properties.memory_bytes = memory;
  return device;
}

}  // namespace

struct DetailParser::Impl {
  simdjson::dom::parser parser;
};

DetailParser::DetailParser() : impl_(std::make_unique<Impl>()) {}
DetailParser::~DetailParser() = default;

void DetailParser::read_header(std::string_view key, std::string_view value, Header& header) {
  // Real headers have about a dozen. The limit keeps a malformed one from bloating the profile.
  constexpr std::size_t kMaxProperties = 64;
  const auto parse = [&] { return impl_->parser.parse(value.data(), value.size()); };
  if (key == "deviceProperties") {
    for (const Element device : elements(parse())) {
      const auto id = as_small_integer(device["id"]);
      if (id) header.devices[*id] = listed_device(device);
    }
  } else if (key == "distributedInfo") {
    const JsonResult info = parse();
    header.rank = as_small_integer(info["rank"]);
    for (const char* name : {"backend", "world_size", "nccl_version"}) {
      set_property(name, info[name], header);
    }
  } else if (key == "baseTimeNanoseconds") {
    const Nanos base{as_integer(parse()).value_or(0)};
    if (base > 0ns && base < kLatestTime) header.clock_base = base;
  } else if (is_property(key) && header.properties.size() < kMaxProperties) {
    set_property(key, parse(), header);
  }
}

std::vector<Argument> DetailParser::read_arguments(std::string_view text) {
  const std::vector<Element> parts = elements(impl_->parser.parse(text.data(), text.size()));
  const std::vector<Element> dims = elements(at(parts, 0));
  const std::vector<Element> types = elements(at(parts, 1));
  const std::vector<Element> strides = elements(at(parts, 2));
  const std::vector<Element> values = elements(at(parts, 3));
  std::vector<Argument> arguments(dims.size());
  for (std::size_t i = 0; i < dims.size(); ++i) {
    Argument& argument = arguments[i];
    const std::string_view type = as<std::string_view>(at(types, i)).value_or("");
    const auto shape = sizes(at(dims, i));
    if (type == "TensorList") {
      argument.kind = ArgumentKind::kTensorList;
      argument.dims = list_sizes(at(dims, i));
    } else if (is_scalar_type(type) && shape && shape->empty()) {
      argument.kind = ArgumentKind::kScalar;
      argument.value = as<std::string_view>(at(values, i)).value_or("");
    } else if (shape && element_count(*shape) && (!type.empty() || !shape->empty())) {
      argument.kind = ArgumentKind::kTensor;
      argument.dims = *shape;
      argument.dtype = dtype_from_pytorch(type);
      const auto steps = sizes(at(strides, i));
      if (steps && steps->size() == shape->size()) argument.strides = *steps;
    }
  }
  return arguments;
}

}  // namespace laptime::kineto
