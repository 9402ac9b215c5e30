// laptime bench
#include "laptime/commands/bench/command.h"

#include <unistd.h>

#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/io/process.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/commands/bench/options.h"
#include "laptime/commands/bench/report.h"
#include "laptime/commands/bench/saving.h"
#include "laptime/commands/measuring.h"
#include "laptime/commands/options.h"
#include "laptime/commands/save/reports.h"
#include "laptime/commands/terminal.h"
#include "laptime/measure/bench/ranks.h"
#include "laptime/measure/bench/result_files.h"
#include "laptime/measure/bench/suite.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime::cli {
namespace {

struct BenchCommand {
  BenchHost host;
  std::vector<std::string> words;
  BenchOptions options;
  OutputOptions output;
  std::string folder;
  std::string rank_folder;
  bool quiet = false;

  /// Returns an empty text if every report goes to a stream.
  [[nodiscard]] std::string first_report_file() const {
    for (const std::string& path : output.paths()) {
      if (!is_stream(path)) return path;
    }
    return "";
  }

  /// Returns null on every rank but the first.
  [[nodiscard]] std::shared_ptr<const bench::BenchRun> measure(bool shows_progress) const {
    bench::BenchRequest request = options.request();
    if (request.workloads.empty()) request.workloads = host.workloads;
    request.program = host.program;
    if (host.program.empty()) request.program = {current_executable(), "bench", "--rank-folder"};
    request.python = host.python;
    request.measure.poll = host.poll;
    if (shows_progress) request.progress = print_progress;
    if (!request.measure.arrays_folder.empty()) make_folder(request.measure.arrays_folder);
    if (!folder.empty()) {
      make_folder(folder);
      check_writable(folder + "/results.json");
    }
    bench::PartialResults partial(folder, first_report_file());
    request.keep = [&](const bench::BenchRun& so_far) {
      try {
        partial.save(so_far);
      } catch (const Error& error) {
        // The benchmark must go on, since the other ranks are waiting.
        print_message("warning", error.what());
      }
    };
    std::optional<bench::BenchRun> run = bench::run_suite(host.registry, std::move(request));
    partial.discard();
    if (!run) return nullptr;
    run->command = shell_join(redact(words));
    return std::make_shared<const bench::BenchRun>(std::move(*run));
  }

  [[nodiscard]] Report report() const {
    const auto run = measure(false);
    if (!run) return {{{"rows", List()}}, "rows"};
    Report report = bench_report(run, output.view());
    if (!folder.empty()) save_bench_folder(folder, *run, report);
    return report;
  }

  [[nodiscard]] Exit run() const {
    if (!rank_folder.empty()) {
      bench::serve_as_rank(rank_folder);
      return Exit::kDone;
    }
    output.check({}, Existing::kBenchResult);
    output.check_table(bench_report(std::make_shared<bench::BenchRun>(), {}));
    for (const std::filesystem::path path : output.paths()) {
      if (path.has_parent_path()) make_folder(path.parent_path());
    }
    output.check_writable();
    const InterruptGuard guard;
    const auto run = measure(::isatty(STDERR_FILENO) != 0);
    if (!run) return Exit::kDone;
    Report report = bench_report(run, output.view());

    try {
      if (!folder.empty()) save_bench_folder(folder, *run, report);
    } catch (const Error&) {
      output.emit(report);
      throw;
    }
    if (quiet && output.paths().empty()) {
      print_warnings(report.warnings);
    } else {
      output.emit(report);
    }
    for (const bench::BenchRow& row : run->rows) {
      if (row.failed()) {
        print_message("error", row.label() + " " + row.point.text() + ": " + row.notes);
      }
    }
    if (run->interrupted) return Exit::kInterrupted;
    return run->failed() ? Exit::kCheckFailed : Exit::kDone;
  }
};

}  // namespace

Command bench_command(const Host& host, BenchHost bench_host) {
  const auto state =
      std::make_shared<BenchCommand>(BenchCommand{std::move(bench_host), host.words});
  Command command{.name = "bench",
                  .summary = "Measure how fast, and how exact, operators are on this device",
                  .examples =
                      "  laptime bench --smoke\n"
                      "  laptime bench --workloads logp,sampling --batch-sizes 32 --vocab-sizes "
                      "128256 -o h100.json\n"
                      "  laptime bench --workloads copy,gemm,all-reduce -o ceilings.json\n"
                      "  laptime bench --workloads ffn --world-sizes 2 4 8 --output-dir h100",
                  .run = [state](auto&) { return state->run(); },
                  .report = [state](auto&) { return state->report(); }};
  state->options.declare(state->host.registry, command.options);
  state->output.declare_file(command.options);
  command.options.insert(
      command.options.end(),
      {{"--output-dir", "DIR",
        "Also write results.json, report.md and report.html there, and add to a CSV",
        [state](auto& path) { state->folder = path; }},
       {"--no-summary", "", "Print no report", [state](auto&) { state->quiet = true; }},
       // RL-Kernel has these two, which change nothing there either.
       {"--json,--csv", "", "", [](auto&) {}},
       {"--rank-folder", "DIR", "", [state](auto& path) { state->rank_folder = path; }}});
  state->output.declare_format(command.options);
  return command;
}

Command bench_command(const Host& host) {
  const auto poll = [] {
    if (is_interrupted()) throw Interrupted();
  };
  return bench_command(host, {.registry = bench::built_in_operations(), .poll = poll});
}

}  // namespace laptime::cli
