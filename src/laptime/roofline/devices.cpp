#include "laptime/roofline/devices.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <cmath>

#include "laptime/base/data.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/io/yaml.h"
#include "laptime/report/json_value.h"

namespace laptime {
namespace {

RE2 pattern(const std::string& text) {
  RE2::Options options;
  options.set_case_sensitive(false);
  options.set_log_errors(false);
  return {text, options};
}

double rate(const std::string& key, const YAML::Node& node) {
  const double value = parse_number<double>(trim(node.Scalar())).value_or(0);
  if (!(value >= 1e-6 && value <= 1e9)) {
    refuse(node, fmt::format("{} is '{}'; write a positive number with no unit or separators, "
                             "such as 1307.4",
                             key, node.Scalar()));
  }
  return value;
}

DeviceSpec read_device(const YAML::Node& node) {
  DeviceSpec spec;
  const auto read_rate = [&](const std::string& type, const YAML::Node& value) {
    spec.tflops[type] = rate(type, value);
  };
  for_each_member(
      node, {"name", "match", "memory_gbps", "tflops"},
      [&](const std::string& key, const YAML::Node& value) {
        if (key == "name") spec.name = trim(value.Scalar());
        if (key == "match") spec.match = value.Scalar();
        if (key == "memory_gbps") spec.memory_gbps = rate(key, value);
        if (key != "tflops") return;
        for_each_member(
            value, {"fp64", "fp32", "fp32_matrix", "tf32", "bf16", "fp16", "fp8", "fp4", "int8"},
            read_rate);
      });
  if (spec.name.empty()) refuse(node, "a device needs a name");
  if (!spec.memory_gbps && spec.tflops.empty()) {
    refuse(node, "a device needs memory_gbps or tflops");
  }
  if (spec.match.empty()) spec.match = "(^|\\W)" + RE2::QuoteMeta(spec.name) + "($|\\W)";
  return spec;
}

DeviceSpec read_ceilings(const Value& run) {
  const Value& ceilings = at(run, "ceilings");
  const auto positive = [](const Value& value) {
    return value.number() > 0 ? value.number() : std::nullopt;
  };
  const std::string name = text_of(at(ceilings, "device"));
  DeviceSpec spec{.name = name + " (measured)",
                  .match = "^" + RE2::QuoteMeta(name) + "$",
                  .memory_gbps = positive(at(ceilings, "memory_gbps")),
                  .measured = true,
                  .is_rough = std::ranges::any_of(
                      items_of(at(run, "warnings")),
                      [](const Value& warning) { return text_of(at(warning, "code")) == "smoke"; }),
                  .dispatch_ns = positive(at(ceilings, "dispatch_ns"))};
  for (const auto& [key, rates] :
       {std::pair("tflops", &spec.tflops), std::pair("busbw_gbps", &spec.busbw_gbps)}) {
    for (const Member& member : members_of(at(ceilings, key))) {
      if (const auto value = positive(member.value)) (*rates)[member.key] = *value;
    }
  }
  if (!spec.memory_gbps && !spec.dispatch_ns && spec.tflops.empty() && spec.busbw_gbps.empty()) {
    throw Error("holds no ceiling; run `laptime bench --workloads copy,gemm`");
  }
  return spec;
}

std::vector<DeviceSpec> read_devices(const std::string& text) {
  if (trim_front(text).starts_with('{') && contains(text, "\"laptime_bench\"")) {
    return {read_ceilings(parse_json(text))};
  }
  if (contains(text.substr(0, text.find('\n')), "laptime_bench")) {
    throw Error("the CSV of `laptime bench` has no ceilings; give its JSON");
  }
  std::vector<DeviceSpec> specs;
  try {
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (document.IsNull()) continue;
      for_each_member(document, {"devices"}, [&](const std::string&, const YAML::Node& list) {
        if (!list.IsSequence()) refuse(list, "devices is not a list");
        for (const YAML::Node& node : list) specs.push_back(read_device(node));
      });
    }
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("line {}: not valid YAML or JSON: {}", error.mark.line + 1, error.msg));
  }
  if (specs.empty()) throw Error("lists no devices");
  return specs;
}

}  // namespace

DeviceTable::DeviceTable(const std::string& extra) : added_(read_devices(extra)) {
  for (const DeviceSpec& spec : added_) {
    if (const RE2 match = pattern(spec.match); !match.ok()) {
      throw Error(fmt::format("the match of '{}': {}", spec.name, match.error()));
    }
  }
}

std::optional<DeviceSpec> DeviceTable::find(const std::string& device_name) const {
  static const std::vector<DeviceSpec> built_in = read_devices(std::string(data::devices()));
  for (const std::vector<DeviceSpec>* specs : {&added_, &built_in}) {
    for (const DeviceSpec& spec : *specs) {
      if (RE2::PartialMatch(device_name, pattern(spec.match))) return spec;
    }
  }
  return std::nullopt;
}

}  // namespace laptime
