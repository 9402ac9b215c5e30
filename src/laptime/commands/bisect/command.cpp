// laptime bisect --good A --bad B -- COMMAND
#include "laptime/base/io/temporary.h"
#include "laptime/base/text.h"
#include "laptime/commands/bisect/report.h"
#include "laptime/commands/measuring.h"
#include "laptime/commands/options.h"
#include "laptime/ingest/record_contents.h"

namespace laptime::cli {
namespace {

struct BisectCommand {
  OutputOptions output;
  BisectOptions options;
  std::optional<std::string> good_path;
  std::optional<std::string> bad_path;
  std::optional<std::string> keep;
  std::vector<std::string> words;

  /// The search has its answer already, so traces that cannot be read only cost the cause.
  [[nodiscard]] Report report_on(Bisection found) const {
    try {
      if (found.traced) {
        const Job fast = traced_job(found.traced->first, {});
        const Job slow = traced_job(found.traced->second, {});
        const Diff why = diff(fast, slow,
                              {.verdict = {.threshold = options.limits.threshold},
                               .names = {"the fast run", "the slow run"}});
        return bisect_report(found, &why, output.view());
      }
    } catch (const Error& error) {
      found.warnings.push_back(
          {"no-cause", std::string("the traces give no cause: ") + error.what()});
    }
    return bisect_report(found, nullptr, output.view());
  }

  Exit run(std::vector<std::string> others) {
    // Two records stand by themselves.
    if (!good_path && !bad_path && others.size() == 2 &&
        (options.tries.empty() || !words.empty())) {
      good_path = others[0];
      bad_path = others[1];
      others.clear();
    }
    words = command_from_arguments(words, others);
    if (options.tries.empty() && !(good_path && bad_path)) {
      throw Error("bisect needs --good and --bad, or --try; see `laptime bisect --help`");
    }
    output.check({good_path.value_or(""), bad_path.value_or("")});
    Warnings warnings;
    // With one side alone, there is only what is tried.
    if (!good_path) good_path = bad_path;
    if (!bad_path) bad_path = good_path;
    BisectSide good = read_side(good_path, words, options.common, warnings);
    BisectSide bad = read_side(bad_path, words, options.common, warnings);
    align_sides(good, bad);
    std::optional<TemporaryFolder> temporary;
    options.folder = make_empty_folder(keep ? *keep : temporary.emplace().path("runs"));
    output.check_writable();
    Runner runner(print_progress, false);
    Bisection found = bisect(good, bad, options, runner);
    add_new_warnings(found.warnings, warnings);
    const bool undecided =
        found.culprits.empty() && (!found.confirmed || found.contrast == Verdict::kUnsure);
    output.emit(report_on(std::move(found)));
    return undecided ? Exit::kCheckFailed : Exit::kDone;
  }
};

BisectMetric parse_bisect_metric(const std::string& word) {
  if (const auto metric = from_name<BisectMetric>(lower_case(word))) return *metric;
  throw Error("'" + word + "' is not one of step, wall");
}

}  // namespace

Command bisect_command(const Host& /*host*/) {
  const auto state = std::make_shared<BisectCommand>();
  Command command{
      .name = "bisect",
      .summary = "Find the settings that make a command slow",
      .examples =
          "  laptime bisect --good fast.env --bad slow.env -- python train.py\n"
          "  laptime bisect --good before/ --bad after/\n"
          "  laptime bisect --try xla_gpu_enable_triton_gemm=true,false -- python train.py",
      .paths_help = "The command, after --; run records have their own",
      .options = {{"--good", "PATH", "The fast side: a file of variables, or a run record",
                   [state](auto& path) { state->good_path = path; }},
                  {"--bad", "PATH", "The slow side",
                   [state](auto& path) { state->bad_path = path; }},
                  {"--try", "NAME=A,B", "Also try these values of a variable or an XLA flag",
                   [state](auto& text) { state->options.tries.push_back(parse_try(text)); }},
                  {"--metric",
                   "NAME",
                   "step or wall; by default step, if it logs any",
                   [state](auto& word) { state->options.metric = parse_bisect_metric(word); },
                   false,
                   {"step", "wall"}},
                  {"--threshold", "PERCENT", "Call smaller changes the same (default: 3%)",
                   [state](auto& text) { state->options.limits.threshold = parse_percent(text); }},
                  {"--max-runs", "N", "Give up after N runs (default: 300)",
                   [state](auto& n) { state->options.max_runs = parse_count(n, 1); }},
                  {"--keep", "DIR", "Keep each run's record in this new folder",
                   [state](auto& path) { state->keep = path; }}},
      .run = [state](auto& others) { return state->run(others); },
      .set_words = [state](auto& words) { state->words = words; }};
  declare_run_options(command.options, state->options.common);
  state->output.declare_format(command.options);
  state->output.declare_file(command.options);
  return command;
}

}  // namespace laptime::cli
