#include "laptime/commands/run_options.h"

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime::cli {
namespace {

double parse_amount(const std::string& text) {
  const std::optional<double> amount = parse_number<double>(trim(text));
  if (amount && *amount > 0 && std::isfinite(*amount)) return *amount;
  throw Error("'" + text + "' is not a number above 0");
}

}  // namespace

void RunReadingOptions::declare(std::vector<Option>& options) {
  input.declare(options);
  output.declare(options);
  options.insert(
      options.end(),
      {{"--logs", "", "Read logs, even where there are traces beside them",
        [this](auto&) { values_.only_logs = true; }},
       {"--pattern", "REGEX",
        "Steps are the lines that match, with groups such as (?P<ms>...) and (?P<step>...)",
        [this](auto& pattern) {
          check_pattern(pattern);
          values_.logs.pattern = pattern;
        }},
       {"--tag", "NAME", "The TensorBoard scalar that is the step time, in seconds",
        [this](auto& tag) { values_.logs.tag = tag; }},
       {"--tflops-per-step", "N", "For a log: the work of a step on each device",
        [this](auto& n) { values_.setting.tflops_per_step = parse_amount(n); }},
       {"--device", "NAME", "For a log's MFU: the device, as in 'TPU v5p' or 'H100 SXM'",
        [this](auto& name) { values_.setting.device = name; }},
       {"--dtype", "TYPE", "For a log's MFU: the type whose peak applies (default: bf16)",
        [this](auto& type) { values_.setting.dtype = lower_case(type); }}});
}

void RunReadingOptions::check(const std::vector<std::string>& paths) const {
  output.check(paths);
  refuse_terminal(paths);
}

RunOptions RunReadingOptions::values() const {
  RunOptions values = values_;
  values.traces = input.reading();
  values.selection = input.selection();
  values.devices = output.view().devices;
  if (values.logs.pattern || values.logs.tag) values.only_logs = true;
  return values;
}

}  // namespace laptime::cli
