#include "laptime/model/bench/stored.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"

namespace laptime::bench {
namespace {

constexpr double kGiB = 0x1p30;

constexpr std::array<std::pair<const char*, std::optional<double> Mismatches::*>, 6>
    kMismatchColumns{{{"output_mismatches", &Mismatches::output},
                      {"dx_mismatches", &Mismatches::dx},
                      {"dw_mismatches", &Mismatches::dw},
                      {"repeat_mismatches", &Mismatches::repeat},
                      {"train_mismatches", &Mismatches::train},
                      {"batch_mismatches", &Mismatches::batch}}};

std::optional<double> scaled(std::optional<double> value, double factor) {
  if (!value) return std::nullopt;
  return *value * factor;
}

std::optional<double> in_ms(std::optional<double> nanoseconds) {
  if (!nanoseconds) return std::nullopt;
  return *nanoseconds / 1e6;
}

Value in_ns(std::optional<double> nanoseconds) {
  if (!nanoseconds) return {};
  return to_nanos(*nanoseconds);
}

// The axes of the built-in operations. Every row has all of them, so that rows make one table.
constexpr std::array kAxisColumns{"dtype",        "batch_size",  "seq_len",
                                  "vocab_size",   "temperature", "logits",
                                  "top_k",        "top_p",       "samples_per_prompt",
                                  "mask_density", "direction",   "hidden_dim",
                                  "layout",       "tokens",      "intermediate_dim",
                                  "mnk",          "size_bytes",  "world_size"};

Object axes_data(const Point& point) {
  Object axes;
  for (const char* name : kAxisColumns) axes.push_back({name});
  for (const auto& [axis, value] : point.values) put_member(axes, axis, value);
  return axes;
}

/// Returns the columns of a row's times. A row without times has them too, as nulls.
Object times_data(const std::optional<RowTimes>& known) {
  const RowTimes& times = known.value_or(RowTimes{});
  Object data{{"latency_ns", in_ns(times.median)},
              {"hot_ns", in_ns(times.hot)},
              {"dispatch_ns", in_ns(times.dispatch)},
              {"latency_ms", in_ms(times.median)},
              {"latency_std_ms", in_ms(times.deviation)},
              {"min_ms", in_ms(times.least)},
              {"p95_ms", in_ms(times.p95)},
              {"max_ms", in_ms(times.most)},
              {"warmup_iterations", times.warmup},
              {"repeat_iterations", times.count},
              {"dropped_samples", times.dropped},
              {"stop_reason", times.stop},
              {"timer", times.timer},
              {"clock_mhz", scaled(times.clock_hz, 1e-6)}};
  if (!known) {
    for (Member& member : data) member.value = {};
  }
  return data;
}

/// Returns the memory that a fused workload saves against its native one.
std::optional<double> saved_bytes(const BenchRow& row, const BenchRun& run) {
  if (!row.workload.ends_with("-fused") || !row.peak_bytes) return std::nullopt;
  for (const BenchRow& other : run.rows) {
    if (other.work.flops == row.work.flops && other.workload == row.operation + "-native" &&
        other.peak_bytes && other.point.text() == row.point.text()) {
      return std::max(other.peak_bytes.value() - row.peak_bytes.value(), 0.0);
    }
  }
  return std::nullopt;
}

std::optional<RowTimes> times_from(const Cells& cells) {
  const auto time = [&](const char* key) { return scaled(cells.number(key), 1e6); };
  const auto count = [&](const char* key) {
    constexpr double kMaxCount = 1e9;  // so that a damaged count still fits an int
    return static_cast<int>(std::clamp(cells.number(key).value_or(0), 0.0, kMaxCount));
  };
  const std::optional<double> median = time("latency_ms");
  if (!median || !(*median >= 0)) throw Error("a row that passed has no latency_ms");
  return RowTimes{*median,
                  time("min_ms").value_or(*median),
                  time("max_ms").value_or(*median),
                  time("p95_ms").value_or(*median),
                  time("latency_std_ms"),
                  cells.number("hot_ns"),
                  cells.number("dispatch_ns"),
                  scaled(cells.number("clock_mhz"), 1e6),
                  count("warmup_iterations"),
                  count("repeat_iterations"),
                  count("dropped_samples"),
                  cells.text("stop_reason"),
                  cells.text("timer")};
}

BenchRow row_from(const Cells& cells) {
  const std::optional<RunStatus> status = from_name<RunStatus>(cells.text("status"));
  if (!status) throw Error(fmt::format("a row has the status '{}'", cells.text("status")));
  BenchRow row{cells.text("operation"),
               cells.text("workload"),
               cells.text("path"),
               parse_point(cells.text("shape")),
               *status,
               cells.text("notes"),
               cells.text("method"),
               cells.text("timestamp"),
               {cells.number("total_tokens"), cells.number("flops"), cells.number("bytes"),
                cells.number("bus_bytes")},
               {"", cells.number("error"), cells.number("error_limit"), cells.number("p_value")}};
  for (const auto& [key, count] : kMismatchColumns) row.check.mismatches.*count = cells.number(key);
  if (row.status == RunStatus::kPass) row.times = times_from(cells);
  row.peak_bytes = cells.number("peak_bytes");
  // A spreadsheet may have translated the boolean, so the note counts too.
  const std::string shared = lower_case(cells.text("shared_device"));
  row.shares_device = shared == "true" || shared == "1" || contains(row.notes, kSharingNote);
  return row;
}

/// Returns the run that a row came from, as far as the row describes it.
BenchRun run_without_rows(const Cells& cells) {
  const std::string backend = cells.text("backend");
  return {.id = cells.text("run_id"),
          .started = cells.text("timestamp"),
          .version = cells.text("laptime_version"),
          .seed = to_nanos(cells.number("seed").value_or(0)).count(),
          .target = {backend, cells.text("gpu_name"), cells.text("gpu_architecture"),
                     cells.text("gpu_compute_capability"), cells.text("gpu_driver_version"),
                     cells.text("runtime"), scaled(cells.number("gpu_total_memory_gb"), kGiB),
                     cells.number("gpu_device_index"), cells.number("threads")},
          .environment = {.host = cells.text("host"), .commit = cells.text("commit")},
          .ceilings = {cells.number("ceiling_gbps")}};
}

std::map<std::string, double> rates_from(const Value& object) {
  std::map<std::string, double> rates;
  for (const auto& [key, value] : members_of(object)) {
    const double rate = value.number().value_or(0);
    if (rate > 0) rates[key] = rate;
  }
  return rates;
}

void refuse_later_version(std::optional<double> version) {
  if (version > kStoredVersion) {
    throw Error("is of a later version than this laptime reads; upgrade it");
  }
}

Object rates_data(const std::map<std::string, double>& rates) {
  Object data;
  for (const auto& [key, rate] : rates) data.push_back({key, rate});
  return data;
}

}  // namespace

Object target_data(const Target& target) {
  return {{"gpu_name", null_if_empty(target.name)},
          {"gpu_architecture", null_if_empty(target.architecture)},
          {"gpu_backend", null_if_empty(target.backend == "hip" ? "rocm" : target.backend)},
          {"gpu_compute_capability", null_if_empty(target.capability)},
          {"gpu_device_index", integer_if_whole(target.index)},
          {"gpu_driver_version", null_if_empty(target.driver)},
          {"gpu_total_memory_gb", scaled(target.memory_bytes, 1 / kGiB)},
          {"runtime", null_if_empty(target.runtime)},
          {"threads", integer_if_whole(target.threads)}};
}

Object ceilings_data(const BenchRun& run) {
  return {{"device", null_if_empty(run.target.name)},
          {"memory_gbps", run.ceilings.memory_gbps},
          {"tflops", rates_data(run.ceilings.tflops)},
          {"busbw_gbps", rates_data(run.ceilings.busbw_gbps)},
          {"dispatch_ns", in_ns(run.ceilings.dispatch_ns)}};
}

Object row_data(const BenchRow& row, const BenchRun& run) {
  std::string name = row.label();
  std::ranges::replace_if(
      name, [](char c) { return c == '-' || c == ' '; }, '_');
  const auto vram = [&](std::optional<double> bytes) -> std::optional<double> {
    if (run.target.backend == "cpu") return std::nullopt;
    return scaled(bytes, 1 / kGiB);
  };
  Object data{{"workload", row.workload},
              {"path", null_if_empty(row.path)},
              {"backend", null_if_empty(run.target.backend)},
              {"status", name_of(row.status)},
              {"notes", row.notes},
              {"shape", row.point.text()}};
  append(data, times_data(row.times));
  append(data, {{"tokens_per_sec", row.tokens_per_second()},
                {"tflops", row.tflops()},
                {"gbps", row.rate(row.work.bytes)},
                {"busbw_gbps", row.rate(row.work.bus_bytes)},
                {"ceiling_share", run.ceilings.share_of(row)},
                {"ceiling_gbps", run.ceilings.memory_gbps},
                {"peak_bytes", integer_if_whole(row.peak_bytes)},
                {"peak_vram_gb", vram(row.peak_bytes)},
                {"peak_vram_reduction_gb", vram(saved_bytes(row, run))},
                {"total_tokens", integer_if_whole(row.work.tokens)},
                {"flops", integer_if_whole(row.work.flops)},
                {"bytes", integer_if_whole(row.work.bytes)},
                {"bus_bytes", integer_if_whole(row.work.bus_bytes)},
                {"error", row.check.error},
                {"error_limit", row.check.limit},
                {"p_value", row.check.p_value}});
  for (const auto& [key, count] : kMismatchColumns) {
    data.push_back({key, integer_if_whole(row.check.mismatches.*count)});
  }
  append(data, axes_data(row.point));
  append(data, {{"operation", row.operation},
                {"benchmark_name", name},
                {"method", null_if_empty(row.method)},
                {"shared_device", row.shares_device}});
  append(data, target_data(run.target));
  append(data, {{"seed", run.seed},
                {"host", null_if_empty(run.environment.host)},
                {"commit", null_if_empty(run.environment.commit)},
                {"laptime_version", run.version},
                {"laptime_bench", kStoredVersion},
                {"run_id", run.id},
                {"timestamp", row.timestamp}});
  return data;
}

Object bench_run_data(const BenchRun& run) {
  List rows;
  List samples;
  for (const BenchRow& row : run.rows) {
    if (row.times) {
      List cold;
      std::ranges::transform(row.times->samples, std::back_inserter(cold), in_ns);
      samples.emplace_back(Object{{"row", rows.size()}, {"cold_ns", std::move(cold)}});
    }
    rows.emplace_back(row_data(row, run));
  }
  return {{"laptime_bench", kStoredVersion},
          {"run_id", run.id},
          {"started", run.started},
          {"command", "bench"},
          {"command_line", null_if_empty(run.command)},
          {"interrupted", run.interrupted},
          {"ceilings", ceilings_data(run)},
          {"rows", std::move(rows)},
          {"samples", std::move(samples)},
          {"environment", environment_data(run.environment)}};
}

void add_row(std::vector<BenchRun>& runs, const Cells& cells) {
  refuse_later_version(cells.number("laptime_bench"));
  for (const char* key : {"run_id", "operation", "workload"}) {
    if (cells.text(key).empty()) throw Error(fmt::format("a row of laptime bench has no {}", key));
  }
  if (cells.text("shape").empty() && cells.text("operation") != "dispatch") {
    throw Error("a row of laptime bench has no shape");
  }
  auto run = std::ranges::find(runs, cells.text("run_id"), &BenchRun::id);
  if (run == runs.end()) run = runs.insert(run, run_without_rows(cells));
  run->rows.push_back(row_from(cells));
  run->ceilings.update_from(run->rows.back());
}

BenchRun bench_run_from(const Value& document) {
  refuse_later_version(at(document, "laptime_bench").number());
  std::vector<BenchRun> runs;
  for (const Value& row : items_of(at(document, "rows"))) {
    add_row(runs, {[&](const std::string& key) { return text_of(at(row, key)); },
                   [&](const std::string& key) { return at(row, key).number(); }});
  }
  if (runs.empty()) throw Error("has no rows");
  if (runs.size() > 1) throw Error("has rows of several runs");
  BenchRun& run = runs[0];
  for (const Value& entry : items_of(at(document, "samples"))) {
    const double index = at(entry, "row").number().value_or(-1);
    if (index < 0 || index >= static_cast<double>(run.rows.size())) continue;
    std::optional<RowTimes>& times = run.rows[static_cast<std::size_t>(index)].times;
    if (!times) continue;
    for (const Value& sample : items_of(at(entry, "cold_ns"))) {
      if (const std::optional<double> time = sample.number()) times->samples.push_back(*time);
    }
  }
  const Value& ceilings = at(document, "ceilings");
  run.ceilings = {at(ceilings, "memory_gbps").number(), rates_from(at(ceilings, "tflops")),
                  rates_from(at(ceilings, "busbw_gbps")), at(ceilings, "dispatch_ns").number()};
  run.started = text_of(at(document, "started"));
  run.command = text_of(at(document, "command_line"));
  run.interrupted = text_of(at(document, "interrupted")) == "true";
  run.environment = environment_from(at(document, "environment"));
  return std::move(run);
}

}  // namespace laptime::bench
