#include "laptime/model/record/record.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/version.h"

namespace laptime {
namespace {

constexpr const char* kRecordKey = "laptime_run_record";
constexpr int kRecordVersion = 1;

std::optional<int> int_from(const Value& value) {
  return parse_number<int>(text_of(value));
}

std::size_t count_from(const Value& value) {
  return parse_number<std::size_t>(text_of(value)).value_or(0);
}

std::optional<Nanos> time_from(const Value& value) {
  const std::optional<double> nanoseconds = value.number();
  if (!nanoseconds || *nanoseconds < 0) return std::nullopt;
  return to_nanos(*nanoseconds);
}

Value summary_data(const std::optional<StepSummary>& steps) {
  if (!steps) return {};
  Object stages;
  for (const auto& [name, time] : steps->stages) stages.push_back({name, time});
  return Object{{"format", steps->format},
                {"steady", steps->steady},
                {"warmup", steps->warmup},
                {"step_ns", steps->step},
                {"stages_ns", std::move(stages)}};
}

std::optional<StepSummary> summary_from(const Value& data) {
  const std::optional<Nanos> step = time_from(at(data, "step_ns"));
  if (!step) return std::nullopt;
  StepSummary steps{text_of(at(data, "format")), count_from(at(data, "steady")),
                    count_from(at(data, "warmup")), *step};
  for (const auto& [name, value] : members_of(at(data, "stages_ns"))) {
    if (const auto time = time_from(value)) steps.stages[name] = *time;
  }
  return steps;
}

Object usage_data(const GpuUsage& usage) {
  return {{"indices", usage.indices},
          {"samples", usage.samples},
          {"energy_j", usage.energy_j},
          {"busy_power_w", usage.busy_power_w},
          {"busy_clock_mhz", usage.busy_clock_mhz},
          {"peak_bytes", integer_if_whole(usage.peak_bytes)},
          {"throttled", usage.throttled},
          {"throttling", usage.throttling},
          {"tenants", usage.tenants}};
}

GpuUsage usage_from(const Value& data) {
  GpuUsage usage{.samples = count_from(at(data, "samples")),
                 .energy_j = at(data, "energy_j").number(),
                 .busy_power_w = at(data, "busy_power_w").number(),
                 .busy_clock_mhz = at(data, "busy_clock_mhz").number(),
                 .peak_bytes = at(data, "peak_bytes").number(),
                 .throttled = at(data, "throttled").number(),
                 .throttling = texts_of(at(data, "throttling")),
                 .tenants = texts_of(at(data, "tenants"))};
  for (const Value& index : items_of(at(data, "indices"))) {
    usage.indices.push_back(int_from(index).value_or(-1));
  }
  return usage;
}

Value point_data(const std::optional<PointName>& point) {
  if (!point) return {};
  Object axes;
  for (const auto& [name, value] : point->axes) axes.push_back({name, value});
  return Object{{"label", point->label}, {"position", point->position}, {"axes", std::move(axes)}};
}

std::optional<std::string> text_from(const Value& value) {
  if (value.is_null()) return std::nullopt;
  return text_of(value);
}

std::optional<PointName> point_from(const Value& data) {
  if (data.is_null()) return std::nullopt;
  PointName point{text_of(at(data, "label")), count_from(at(data, "position"))};
  for (const auto& [name, value] : members_of(at(data, "axes"))) {
    point.axes[name] = text_from(value);
  }
  return point;
}

/// Redacts a record that was read. An earlier release may have missed a secret, which must not go
/// on into reports.
void redact_again(RunRecord& record) {
  Secrets secrets;
  secrets.add(record.command);
  secrets.add(record.server);
  secrets.add(record.variables);
  record.command = secrets.redact(record.command);
  record.server = secrets.redact(record.server);
  record.reason = secrets.remove_from(record.reason);
  record.variables = secrets.redact_values(record.variables);
  record.fields = secrets.redact_values(record.fields);
}

}  // namespace

std::string RunRecord::outcome() const {
  if (reason.empty()) return std::string(name_of(status));
  return fmt::format("{} ({})", name_of(status), reason);
}

Object record_data(const RunRecord& record) {
  Value uncommitted;
  if (record.uncommitted_code) uncommitted = variables_data(*record.uncommitted_code);
  return {{"status", name_of(record.status)},
          {"reason", null_if_empty(record.reason)},
          {"exit_status", record.exit_status},
          {"wall_ns", record.wall},
          {"steps", summary_data(record.steps)},
          {"steps_are", null_if_empty(record.steps_are)},
          {"command", record.command},
          {"server", record.server},
          {"directory", record.directory},
          {"code", null_if_empty(record.code)},
          {"uncommitted_code", std::move(uncommitted)},
          {"folder", record.folder},
          {"started", record.started},
          {"devices", record.devices},
          {"warmups", record.warmups},
          {"traced", record.traced},
          {"pattern", record.pattern},
          {"max_steps", record.max_steps},
          {"point", point_data(record.point)},
          {"fields", variables_data(record.fields)},
          {"variables", variables_data(record.variables)},
          {"gpu", usage_data(record.gpu)},
          {"environment", environment_data(record.environment)}};
}

void write_record(const RunRecord& record) {
  Object data{{kRecordKey, kRecordVersion}, {"laptime_version", version()}};
  append(data, record_data(record));
  List warnings;
  for (const auto& [code, message] : record.warnings) {
    warnings.emplace_back(Object{{"code", code}, {"message", message}});
  }
  data.push_back({"warnings", std::move(warnings)});
  write_file(record.path + kRecordFile, json_text(data));
}

bool is_record(const std::string& folder) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(folder + kRecordFile, error)) return false;
  // Other tools write a run.json too, and one of ours may be damaged.
  return (std::filesystem::exists(folder + kOutputLog, error) &&
          std::filesystem::exists(folder + kReproScript, error)) ||
         contains(read_file_or_empty(folder + kRecordFile), kRecordKey);
}

Value read_versioned(const std::string& path, const char* key, int newest) {
  return with_error_prefix(path, [&] {
    Value data = parse_json(read_text_file(path));
    const std::optional<int> stored = int_from(at(data, key));
    if (!stored) throw Error(fmt::format("is damaged: it has no '{}'", key));
    if (*stored > newest) {
      throw Error(fmt::format("is of version {}, and this laptime reads up to {}; upgrade it",
                              *stored, newest));
    }
    return data;
  });
}

RunRecord read_record(const std::string& folder) {
  const Value data = read_versioned(folder + kRecordFile, kRecordKey, kRecordVersion);
  const auto status = from_name<RunStatus>(text_of(at(data, "status")));
  const std::optional<Nanos> wall = time_from(at(data, "wall_ns"));
  if (!status || (status == RunStatus::kPass && !wall)) {
    throw Error(folder + kRecordFile + ": is damaged: it has no status or no wall_ns");
  }
  RunRecord record{.path = folder,
                   .folder = text_of(at(data, "folder")),
                   .command = texts_of(at(data, "command")),
                   .server = texts_of(at(data, "server")),
                   .directory = text_of(at(data, "directory")),
                   .code = text_of(at(data, "code")),
                   .started = text_of(at(data, "started")),
                   .status = *status,
                   .reason = text_of(at(data, "reason")),
                   .exit_status = int_from(at(data, "exit_status")),
                   .wall = wall,
                   .environment = environment_from(at(data, "environment")),
                   .variables = variables_from(at(data, "variables")),
                   .devices = int_from(at(data, "devices")),
                   .warmups = int_from(at(data, "warmups")).value_or(0),
                   .traced = text_of(at(data, "traced")) == "true",
                   .point = point_from(at(data, "point")),
                   .fields = variables_from(at(data, "fields")),
                   .pattern = text_from(at(data, "pattern")),
                   .max_steps = int_from(at(data, "max_steps")),
                   .steps = summary_from(at(data, "steps")),
                   .steps_are = text_of(at(data, "steps_are")),
                   .gpu = usage_from(at(data, "gpu"))};
  if (const Value& files = at(data, "uncommitted_code"); !files.is_null()) {
    record.uncommitted_code = variables_from(files);
  }
  for (const Value& warning : items_of(at(data, "warnings"))) {
    record.warnings.push_back({text_of(at(warning, "code")), text_of(at(warning, "message"))});
  }
  redact_again(record);
  return record;
}

}  // namespace laptime
