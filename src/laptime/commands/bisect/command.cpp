// laptime bisect --good A --bad B -- COMMAND
#include "laptime/base/text.h"
#include "laptime/commands/bisect/report.h"
#include "laptime/commands/measuring.h"
#include "laptime/commands/options.h"

namespace laptime::cli {
namespace {

struct BisectCommand {
  OutputOptions output;
  BisectOptions options;
  std::optional<std::string> good_path;
  std::optional<std::string> bad_path;
  std::vector<std::string> words;

  Exit run(std::vector<std::string> others) {
    // Two records stand by themselves.
    if (!good_path && !bad_path && others.size() == 2 &&
        (options.tries.empty() || !words.empty())) {
      good_path = others[0];
      bad_path = others[1];
      others.clear();
    }
    words = command_from_arguments(words, others);
    const char* needs_sides =
        "bisect needs --good and --bad, or --try; see `laptime bisect --help`";
    if (options.tries.empty() && !good_path) throw Error(needs_sides);
    output.check({good_path.value_or(""), bad_path.value_or("")});
    Warnings warnings;
    // With one side alone, there is only what is tried; but a revision is set against HEAD.
    if (!good_path) good_path = bad_path;
    BisectSide good = read_side(good_path, words, options.common, warnings);
    if (!bad_path && options.tries.empty()) {
      if (!good.is_revision()) throw Error(needs_sides);
      bad_path = "HEAD";
    }
    if (!bad_path) bad_path = good_path;
    BisectSide bad = read_side(bad_path, words, options.common, warnings);
    align_sides(good, bad);
    Runner runner(print_progress, false);
    Bisect bisect(std::move(good), std::move(bad), options, warnings);
    output.check_writable();
    Bisection found = bisect.run(runner);
    add_new_warnings(found.warnings, warnings);
    const bool undecided =
        found.culprits.empty() && (!found.confirmed || found.contrast == Verdict::kUnsure);
    output.emit(bisect_report(found, bisect.checkout(), options.limits, output.view()));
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
      .summary = "Find the commits and the settings that make a command slow",
      .examples =
          "  laptime bisect --good v1.2 --bad HEAD --steps 50 -- python train.py\n"
          "  laptime bisect --good fast.env --bad slow.env -- python train.py\n"
          "  laptime bisect --good before/ --bad after/\n"
          "  laptime bisect --try xla_gpu_enable_triton_gemm=true,false -- python train.py",
      .paths_help = "The command, after --; run records have their own",
      .options = {{"--good", "SIDE",
                   "The fast side: a git revision, a run record or a file of variables",
                   [state](auto& path) { state->good_path = path; }},
                  {"--bad", "SIDE", "The slow side; after a revision, HEAD by default",
                   [state](auto& path) { state->bad_path = path; }},
                  {"--build", "COMMAND", "Run this in a shell after each checkout, untimed",
                   [state](auto& line) { state->options.workspace.build = line; }},
                  {"--link", "PATH",
                   "Let every commit use this untracked data in place, and not a copy",
                   [state](auto& path) { state->options.workspace.links.push_back(path); }},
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
                   [state](auto& path) { state->options.keep = path; }}},
      .run = [state](auto& others) { return state->run(others); },
      .set_words = [state](auto& words) { state->words = words; }};
  declare_run_options(command.options, state->options.common);
  state->output.declare_format(command.options);
  state->output.declare_file(command.options);
  return command;
}

}  // namespace laptime::cli
