#include "laptime/measure/bench/axes.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/dtype.h"

namespace laptime::bench {
namespace {

/// So many shapes would take hours to measure, so the lists are surely a mistake.
constexpr std::size_t kMaxPoints = 10'000;
/// The names of the values of `Pattern`, in their order.
const std::vector<std::vector<std::string>> kPatterns{
    {"normal"}, {"ties"}, {"equal"}, {"masked"}, {"shifted"}};

/// The types that --dtype may choose.
constexpr std::array kAxisDtypes{DType::kFp16, DType::kBf16, DType::kFp32};

Value parse_axis_dtype(std::string_view word) {
  const std::string stated = stated_dtype(word);
  std::vector<std::string> names;
  for (const DType dtype : kAxisDtypes) {
    if (stated == name_of(dtype)) return stated;
    names.emplace_back(name_of(dtype));
  }
  throw Error(fmt::format("'{}' is not one of {}", word, join(names, ", ")));
}

}  // namespace

Axis Axis::with(Defaults others) const {
  return {name, flag, help, parse, std::move(others)};
}

List Axis::parse_list(std::string_view text) const {
  List values;
  std::string words(text);
  std::ranges::replace_if(words, is_space, ',');
  for (const std::string_view word : split(words, ',')) {
    if (word.empty()) continue;
    Value value = parse(word);
    if (std::ranges::count(values, text_of(value), text_of) == 0) {
      values.push_back(std::move(value));
    }
  }
  if (values.empty()) throw Error("the list is empty");
  return values;
}

List Choices::values(const Axis& axis) const {
  const Defaults& defaults = axis.defaults;
  if (lists.contains(axis.name)) return axis.parse_list(lists.at(axis.name));
  if (smoke && !defaults.smoke.empty()) return axis.parse_list(defaults.smoke);
  if (on_cpu && !defaults.on_cpu.empty()) return axis.parse_list(defaults.on_cpu);
  return axis.parse_list(defaults.on_gpu);
}

std::vector<Point> cross(const std::vector<Axis>& axes, const Choices& choices) {
  std::vector<Point> points(1);
  for (const Axis& axis : axes) {
    const List values = choices.values(axis);
    if (points.size() * values.size() > kMaxPoints) {
      throw Error("these lists make over 10,000 shapes");
    }
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (const Value& value : values) {
        longer.emplace_back(point).values.push_back({axis.name, value});
      }
    }
    points = std::move(longer);
  }
  return points;
}

ParseValue whole_number(int least) {
  return [least](std::string_view word) { return Value(parse_count(std::string(word), least)); };
}

ParseValue number_between(double least, double most) {
  return [=](std::string_view word) {
    const std::optional<double> number = parse_number<double>(word);
    if (number >= least && number <= most) return integer_if_whole(number);
    throw Error(fmt::format("'{}' is not a number from {} to {}", word, least, most));
  };
}

Value parse_bytes(std::string_view word) {
  const std::string text = lower_case(word);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const double count = parse_number<double>(text.substr(0, digits)).value_or(0);
  const std::string unit = text.substr(digits);
  double bytes = 0;
  if (unit.empty() || unit == "b") bytes = count;
  int power = 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    ++power;
    if (unit == prefix || unit == prefix + "ib") bytes = count * std::pow(1024, power);
    if (unit == prefix + "b") bytes = count * std::pow(1000, power);
  }
  constexpr double kMaxBytes = 0x1p50;  // more than any device holds, and far from overflowing
  if (bytes >= 1 && bytes < kMaxBytes) return {std::llround(bytes)};
  throw Error(fmt::format("'{}' is not a size such as 4096, 64MiB or 1GiB", word));
}

ParseValue one_of(std::vector<std::vector<std::string>> words) {
  return [words = std::move(words)](std::string_view word) {
    std::vector<std::string> names;
    for (const std::vector<std::string>& spellings : words) {
      if (std::ranges::count(spellings, lower_case(word)) > 0) return Value(spellings[0]);
      names.push_back(spellings[0]);
    }
    throw Error(fmt::format("'{}' is not one of {}", word, join(names, ", ")));
  };
}

Axis dtype_axis() {
  return {"dtype", "--dtype", "fp16, bf16 or fp32", parse_axis_dtype, {"fp16", "", "fp32"}};
}

Axis batch_axis() {
  return {"batch_size",
          "--batch-sizes",
          "Sequences in a batch",
          whole_number(1),
          {"8,16,32", "8", "2"}};
}

Axis sequence_axis() {
  return {
      "seq_len", "--seq-lens", "Tokens in a sequence", whole_number(1), {"128,512", "128", "4"}};
}

Axis vocabulary_axis() {
  return {"vocab_size",
          "--vocab-sizes",
          "Tokens in the vocabulary",
          whole_number(1),
          {"4096,128256", "", "32"}};
}

Axis hidden_axis() {
  return {"hidden_dim",
          "--hidden-dim",
          "The width of a hidden state",
          whole_number(1),
          {"4096", "", "64"}};
}

Axis temperature_axis() {
  return {"temperature",
          "--temperature",
          "What logits are divided by",
          number_between(0.001, 1000),
          {"1"}};
}

Axis logits_axis() {
  return {"logits",
          "--logits",
          "normal; or the hard cases ties, equal, masked and shifted",
          one_of(kPatterns),
          {"normal"}};
}

Axis mask_axis() {
  return {"mask_density",
          "--mask-densities",
          "The share of tokens that are active",
          number_between(0, 1),
          {"0.1,0.3,1", "", "0.5,1"}};
}

Axis direction_axis() {
  return {"direction",
          "--directions",
          "forward, or train_fwd_bwd",
          one_of({{"forward", "fwd"}, {"train_fwd_bwd", "train", "backward"}}),
          {"forward,train_fwd_bwd"}};
}

Axis bytes_axis() {
  return {"size_bytes",
          "--sizes",
          "Bytes to copy or to send, as in 64MiB",
          parse_bytes,
          {"1MiB,32MiB,1GiB", "1MiB,32MiB,256MiB", "64KiB"}};
}

Axis world_axis() {
  return {"world_size", "--world-sizes", "Numbers of ranks", whole_number(1), {"2,4,8", "2", "2"}};
}

Pattern pattern_of(const Point& point) {
  const auto found = std::ranges::find(kPatterns, std::vector{point.word("logits")});
  return static_cast<Pattern>(found - kPatterns.begin());
}

bool has_backward(const Point& point) {
  return point.word("direction") != "forward";
}

}  // namespace laptime::bench
