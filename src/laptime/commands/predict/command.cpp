// `laptime predict PATH...` tells what a fix, another GPU or another layout would give.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "laptime/analysis/predict/kernel_changes.h"
#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/base/text.h"
#include "laptime/commands/options.h"
#include "laptime/commands/predict/plan.h"
#include "laptime/commands/predict/report.h"
#include "laptime/commands/save/replace.h"
#include "laptime/model/trace/dtype.h"

namespace laptime::cli {
namespace {

// No change is larger, and one that was could overflow a time.
constexpr double kMaxFactor = 1e6;

/// Reads "2", "2x" or "1/2x".
double parse_factor(std::string_view text) {
  std::string_view number = trim(text);
  if (number.ends_with('x') || number.ends_with('X')) number.remove_suffix(1);
  const bool is_fraction = consume(number, "1/");
  const double factor = parse_number<double>(number).value_or(0);
  if (!(factor >= 1 / kMaxFactor && factor <= kMaxFactor)) {
    throw Error(fmt::format("'{}' is not a factor such as 2x or 0.5x, up to a million", text));
  }
  return is_fraction ? 1 / factor : factor;
}

SpeedUp parse_speed_up(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  const std::string_view name = trim(std::string_view(text).substr(0, equals));
  if (equals == std::string::npos || name.empty()) {
    throw Error(fmt::format("'{}' is not NAME=FACTOR, such as attention=2", text));
  }
  return {std::string(name), parse_factor(text.substr(equals + 1))};
}

double parse_batch(const std::string& text) {
  if (!lower_case(trim(text)).ends_with('x')) {
    throw Error(
        fmt::format("'{}' could be a size; give a factor on the traced batch, such as 2x", text));
  }
  return parse_factor(text);
}

std::string parse_type(const std::string& text) {
  std::string type(peak_key(stated_peak_dtype(text)));
  if (std::ranges::count(kPredictedTypes, type) == 0) {
    throw Error(fmt::format("'{}' is not one of {}", text, fmt::join(kPredictedTypes, ", ")));
  }
  return type;
}

double parse_gbps(const std::string& text) {
  const double gbps = parse_number<double>(trim(text)).value_or(0);
  if (!(gbps >= 1 / kMaxFactor && gbps <= kMaxFactor)) {
    throw Error(fmt::format("'{}' is not a number of GB/s, such as 340", text));
  }
  return gbps;
}

struct PredictCommand {
  explicit PredictCommand(const Host& host) : input(host) {}

  InputOptions input;
  OutputOptions output;
  Changes changes;
  std::optional<int> gpus;  // whose layouts are to be ranked
  std::optional<std::string> plan;
  std::vector<std::string> words;

  void set_layout(const std::string& text) {
    constexpr int kMaxRankedGpus = 4096;
    gpus = parse_number<int>(trim(text));
    changes.layout.reset();
    if (!gpus) changes.layout = parse_layout(text);
    if (gpus && (*gpus < 1 || *gpus > kMaxRankedGpus)) {
      throw Error(fmt::format("layouts are ranked for 1 to {} GPUs", kMaxRankedGpus));
    }
  }

  void check(const std::vector<std::string>& paths) const {
    if (paths.empty()) throw Error("predict needs a trace; see `laptime predict --help`");
    output.check(paths);
    if (!words.empty() && !plan) throw Error("a command after -- goes with --plan");
    if (changes.cluster != Cluster{} && !gpus && !changes.layout) {
      throw Error("--gpus-per-node and --network-gbps go with --layout");
    }
    if (!plan) return;
    if (!gpus && !changes.layout) throw Error("--plan goes with --layout");
    if (*plan == "-" && output.is_printed()) throw Error("--plan - needs -o for the report");
    refuse_same_file(*plan, paths);
    if (*plan != "-") refuse_same_file(*plan, output.paths());
    refuse_to_overwrite(*plan, Existing::kReport);
  }

  [[nodiscard]] Report report(const std::vector<std::string>& paths) const {
    check(paths);
    const Job job = input.job_of(paths);
    const ViewOptions view = output.view();
    const Predictor predictor(job, view.devices);
    const std::vector<Prediction> predictions =
        gpus ? predictor.rank_layouts(changes, *gpus) : std::vector{predictor.predict(changes)};
    if (plan) write_file(*plan, sweep_plan(predictions, words));
    return predict_report(job, predictor.now(), predictions, gpus.has_value(), view);
  }

  [[nodiscard]] Exit run(const std::vector<std::string>& paths) const {
    output.emit(report(paths));
    return Exit::kDone;
  }
};

std::vector<Option> change_options(const std::shared_ptr<PredictCommand>& state) {
  return {
      {"--graphs", "", "Run each step as one CUDA or HIP graph",
       [state](auto&) { state->changes.graphs = true; }},
      {"--speed-up", "NAME=N", "Make a category, operator, kernel or annotation N times as fast",
       [state](auto& text) { state->changes.speed_ups.push_back(parse_speed_up(text)); }},
      {"--dtype",
       "TYPE",
       "Compute in bf16, fp16, fp8, tf32 or fp32",
       [state](auto& text) { state->changes.dtype = parse_type(text); },
       false,
       {kPredictedTypes.begin(), kPredictedTypes.end()}},
      {"--batch", "Nx", "Multiply the whole job's batch by N",
       [state](auto& text) { state->changes.batch = parse_batch(text); }},
      {"--device", "NAME", "Run on this device, such as H200",
       [state](auto& name) { state->changes.device = name; }},
      {"--layout", "SPEC", "Degrees of dp, tp, ulysses and ring; or how many GPUs, to rank them",
       [state](auto& text) { state->set_layout(text); }},
      {"--gpus-per-node", "N", "How many GPUs share fast links (default: 8)",
       [state](auto& n) { state->changes.cluster.gpus_per_node = parse_count(n, 1); }},
      {"--network-gbps", "N", "An all-reduce's bus GB/s between nodes (default: 340)",
       [state](auto& text) { state->changes.cluster.network_gbps = parse_gbps(text); }},
      {"--plan", "FILE", "Write a sweep of the best layouts, for the command after --",
       [state](auto& path) { state->plan = path; }}};
}

}  // namespace

Command predict_command(const Host& host) {
  const auto state = std::make_shared<PredictCommand>(host);
  Command command{
      .name = "predict",
      .summary = "Predict the step after a fix, on another GPU or in another layout",
      .examples =
          "  laptime predict trace.json.gz --graphs --dtype bf16\n"
          "  laptime predict trace.json.gz --speed-up attention=2\n"
          "  laptime predict trace.json.gz --device H200 --batch 2x\n"
          "  laptime predict ranks/ --layout ulysses=4,ring=2\n"
          "  laptime predict trace.json.gz --layout 8 --plan sweep.yaml",
      .paths_help = "Traces; a folder, pattern or archive of them; a saved profile; or - for stdin",
      .options = change_options(state),
      .run = [state](auto& paths) { return state->run(paths); },
      .report = [state](auto& paths) { return state->report(paths); },
      .set_words = [state](auto& words) { state->words = words; }};
  state->input.declare(command.options);
  std::erase_if(command.options, [](const Option& option) { return option.names == "--stage"; });
  state->output.declare(command.options);
  return command;
}

}  // namespace laptime::cli
