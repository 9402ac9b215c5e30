#include "checks.h"

#include <cstdio>
#include <cstdlib>

#include "laptime/analysis/job/make_job.h"
#include "laptime/analysis/rank/summarise.h"
#include "laptime/base/error.h"
#include "laptime/commands/analyze/report.h"
#include "laptime/commands/compare/report.h"
#include "laptime/commands/diff/report.h"
#include "laptime/commands/predict/report.h"
#include "laptime/ingest/step_runs.h"
#include "laptime/ingest/traces.h"
#include "laptime/model/profile/profile_file.h"
#include "laptime/report/render.h"

namespace laptime::fuzz {
namespace {

// Reports take far longer than reading, so they are made for only one input in this many.
constexpr std::size_t kInputsPerReport = 16;

constexpr const char* kOtherRun = R"([
  {"ph":"X","cat":"cpu_op","name":"aten::mm","pid":4,"tid":4,"ts":1,"dur":5,
   "args":{"Input Dims":[[8,8],[8,4]],"Input type":["float","float"]}},
  {"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":4,"tid":4,"ts":2,"dur":1,
   "args":{"correlation":1}},
  {"ph":"X","cat":"kernel","name":"gemm","pid":0,"ts":4,"dur":9,"args":{"correlation":1}}])";

void render(const Report& report) {
  for (const std::string& text :
       {render_text(report, false), render_markdown(report), render_json(report),
        render_csv(report, ""), render_html(report)}) {
    require(text.find('\x1b') == std::string::npos, "no escape reaches the output");
  }
}

void check_predictions(const Job& job) {
  if (why_no_replay(job)) return;
  const DeviceTable devices;
  const Predictor predictor(job, devices);
  for (const Changes& changes : {Changes{},
                                 {.graphs = true, .dtype = "fp8", .batch = 3, .device = "B200"},
                                 {.batch = 2, .layout = parse_layout("dp=2,tp=2,ring=2")}}) {
    try {
      const std::array one{predictor.predict(changes)};
      render(predict_report(job, predictor.now(), one, false, {}));
    } catch (const Error&) {
      continue;  // a trace need not support every change
    }
  }
}

}  // namespace

void require(bool holds, const char* promise) {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "broken: %s\n", promise));
  std::abort();
}

void check_profile(const Profile& profile, std::string_view bytes) {
  if (profile.ranks.size() > 1) make_job("input", profile);
  if (std::hash<std::string_view>{}(bytes) % kInputsPerReport != 0) return;
  const Profile stored = deserialise(serialise(profile));  // this checks that ledgers add up
  require(stored.ranks.size() == profile.ranks.size(), "a saved profile keeps its ranks");
  const Job job = make_job("input", profile);
  render(analyze_report(job, {.with_page = true}));
  check_predictions(job);
  static const Job other = make_job("other", read_profile(open_memory(kOtherRun), "other"));
  const Run a = run_of(job, {});
  const Run b = run_of(other, {});
  render(diff_report(compare_pair(a, b, {}, 0.05), {.with_page = true}));
  render(diff_report(compare_pair(b, a, {})));
  render(compare_report({.runs = {b, a}}));
}

void check_reader(std::string_view bytes, const std::function<std::vector<Trace>(Source&)>& read) {
  std::vector<Trace> traces;
  try {
    traces = read(*open_memory(bytes));
  } catch (const Error&) {
    return;
  }
  Profile profile;
  for (Trace& trace : traces) {
    profile.ranks.push_back(summarise(std::move(trace), {}, {}, profile.warnings));
    profile.ranks.back().rank = static_cast<int>(profile.ranks.size()) - 1;
  }
  check_profile(profile, bytes);
}

}  // namespace laptime::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  laptime::fuzz::check_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
