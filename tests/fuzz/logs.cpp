// Logs of every kind, through all that `steps`, `diff` and `compare` do with them.
#include "checks.h"
#include "laptime/analysis/steps/order.h"
#include "laptime/base/error.h"
#include "laptime/base/io/tfrecord.h"
#include "laptime/commands/compare/report.h"
#include "laptime/commands/diff/report.h"
#include "laptime/commands/steps/report.h"
#include "laptime/compare/explanation.h"
#include "laptime/ingest/step_runs.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/report/render.h"

namespace laptime::fuzz {
namespace {

/// Checksums would stop nearly every change to an event file, so each line becomes a record.
std::string as_event_file(std::string_view bytes) {
  std::string file;
  for (std::size_t end = 0; !bytes.empty(); bytes.remove_prefix(std::min(end + 2, bytes.size()))) {
    end = std::min(bytes.find("\n\n"), bytes.size());
    file += to_tfrecord(bytes.substr(0, end));
  }
  return file;
}

Run fuzzed_run(std::string_view bytes) {
  const std::string text = bytes.starts_with('\x09') ? as_event_file(bytes) : std::string(bytes);
  PeekedSource source(open_memory(text));
  StepLog log = read_log(source, {});
  if (log.ranks.empty()) throw Error("no steps");
  put_steps_in_order(log, log.format != kOwnLogFormat);
  return run_of(std::move(log), {});
}

void render_every_way(const Report& report) {
  require(!render_text(report, false).empty() && !render_json(report).empty() &&
              !render_markdown(report).empty() && !render_html(report).empty(),
          "a report says something");
}

}  // namespace

void check_input(std::string_view bytes) {
  try {
    const Run whole = fuzzed_run(bytes);
    require(whole.steps->step >= 0ns && !whole.steps->samples.empty(), "a step is steady");
    render_every_way(steps_report(*whole.steps, {.with_page = true}));
    const Run half = fuzzed_run(bytes.substr(0, bytes.size() / 2));
    const RunPair pair = compare_pair(whole, half, {}, 0.05);
    if (const auto diff = explain_by_logs(pair.a, pair.b, pair.comparison, {})) {
      Nanos explained{};
      for (const Cause& cause : diff->causes) explained += cause.time;
      require(explained == diff->judgement.delta(), "causes sum to the change");
    }
    render_every_way(diff_report(pair, {.with_page = true}));
    render_every_way(compare_report({.runs = {whole, half}}));
  } catch (const Error&) {
    return;
  }
}

}  // namespace laptime::fuzz
