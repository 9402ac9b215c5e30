#include "support/inputs.h"

#include <fmt/format.h>

#include "laptime/base/io/output.h"
#include "laptime/base/json.h"
#include "laptime/model/bench/stored.h"
#include "laptime/model/record/record.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

double mean_seconds(const MadeRun& run) {
  Nanos total{};
  for (const Nanos step : run.steps) total += step;
  return to_double(total) / 1e9 / static_cast<double>(run.steps.size());
}

MadeRun slowed(MadeRun run, double factor) {
  for (Nanos& step : run.steps) step = to_nanos(to_double(step) * factor);
  return run;
}

std::string made_trace(const MadeRun& run) {
  const std::map<std::string, std::string> types{
      {"bf16", "c10::BFloat16"}, {"fp16", "c10::Half"}, {"fp32", "float"}};
  const std::string args =
      inputs({{std::llround(1000 * run.work), 512}, {512, 512}}, types.at(run.type));
  TraceBuilder trace;
  trace.header(fmt::format(R"("deviceProperties": [{{"id": 0, "name": "{}"}}])", run.device))
      .header(fmt::format(R"("distributedInfo": {{"rank": 0, "world_size": {}}})", run.devices));
  Nanos start{};
  for (const Nanos step : run.steps) {
    trace.step(start, step).op("aten::mm", start, 10us, args).launch(start + 1us);
    trace.kernel("gemm", start + 10us, step - 20us);
    start += step;
  }
  return trace.json();
}

std::string made_own_log(const MadeRun& run) {
  std::string log = fmt::format(
      R"({{"format": "laptime-steps", "version": 1, "rank": 0, "world_size": 1, "device": "{}", )"
      R"("devices": {}, "dtype": "{}", "tflops_per_step": {}}})"
      "\n",
      run.device, run.devices, run.type, run.work / 10);
  for (std::size_t i = 0; i < run.steps.size(); ++i) {
    log += fmt::format("{{\"step\": {}, \"duration_ns\": {}}}\n", i, run.steps[i].count());
  }
  return log;
}

std::string made_text_log(const MadeRun& run) {
  std::string log;
  for (std::size_t i = 0; i < run.steps.size(); ++i) {
    const double seconds = to_double(run.steps[i]) / 1e9;
    log += fmt::format("completed step: {}, seconds: {:.6f}, TFLOP/s/device: {:.3f}, loss: 1.0\n",
                       i, seconds, run.work / 10 / seconds);
  }
  return log;
}

std::string made_serving_result(const MadeRun& run) {
  const double seconds = mean_seconds(run);
  const double duration = 50 * seconds;
  const double tokens = std::round(12800 * run.work);
  return json_text(Object{{"backend", "openai"},
                          {"model_id", "m"},
                          {"dtype", run.type},
                          {"gpu", run.device},
                          {"gpus", std::to_string(run.devices)},
                          {"num_prompts", 100},
                          {"max_concurrency", 2},
                          {"duration", duration},
                          {"completed", 100},
                          {"failed", 0},
                          {"total_input_tokens", 102400},
                          {"total_output_tokens", tokens},
                          {"request_throughput", 100 / duration},
                          {"output_throughput", tokens / duration},
                          {"mean_ttft_ms", seconds * 100},
                          {"mean_e2el_ms", seconds * 1000}});
}

std::string made_table(const MadeRun& run) {
  return fmt::format("Precision,Batch,GPUs,Step time (s)\n{},{},{},{:.6f}\n", run.type,
                     std::lround(100 * run.work), run.devices, mean_seconds(run));
}

std::string made_bench_row(const std::string& path, const MadeRun& run) {
  const double time = mean_seconds(run) * 1e9;
  bench::BenchRow row{.operation = "gemm",
                      .workload = "gemm",
                      .point = bench::parse_point(
                          fmt::format("dtype={} mnk={}", run.type, std::lround(1000 * run.work)))};
  row.times.emplace();
  row.times->median = time;
  row.times->warmup = 3;
  row.times->count = static_cast<int>(run.steps.size());
  row.times->timer = "events";
  bench::BenchRun whole{.id = path, .version = "0.1.0"};
  whole.target.backend = "cuda";
  whole.target.name = run.device;
  whole.rows = {row};
  return json_text(bench::bench_run_data(whole));
}

void write_made_record(const std::string& folder, const MadeRun& run) {
  using enum InputForm;
  make_folder(folder);
  const bool has_log = run.form == kRecordWithLog || run.form == kRecordWithLogAndTrace;
  const bool has_trace = run.form == kRecordWithTrace || run.form == kRecordWithLogAndTrace;
  write_file(folder + kOutputLog, has_log ? made_text_log(run) : "");
  if (has_trace) write_file(folder + "/trace.json", made_trace(slowed(run, run.traced_time)));
  if (run.form == kRecordWithResult) write_file(folder + "/result.json", made_serving_result(run));
  RunRecord record{.path = folder,
                   .folder = folder,
                   .command = {"train", "--dtype", run.type},
                   .directory = "/",
                   .code = "same",
                   .status = RunStatus::kPass,
                   .wall = 1s + to_nanos(mean_seconds(run) * 1e10),
                   .devices = run.devices};
  write_record(record);
}

}  // namespace

void write_input(const std::string& path, const MadeRun& run) {
  switch (run.form) {
    case InputForm::kTrace: write_file(path, made_trace(run)); return;
    case InputForm::kOwnLog: write_file(path, made_own_log(run)); return;
    case InputForm::kTextLog: write_file(path, made_text_log(run)); return;
    case InputForm::kServingResult: write_file(path, made_serving_result(run)); return;
    case InputForm::kTable: write_file(path, made_table(run)); return;
    case InputForm::kBenchRow: write_file(path, made_bench_row(path, run)); return;
    default: break;
  }
  for (int repeat = 0; repeat < run.repeats; ++repeat) {
    write_made_record(fmt::format("{}/{}", path, repeat + 1), slowed(run, 1 + 0.01 * repeat));
  }
}

}  // namespace laptime::test
