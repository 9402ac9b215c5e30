// The scalars of a TensorBoard event file, under the tags that the trainers give them.
#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <utility>

#include "laptime/base/io/records.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/common/protobuf.h"
#include "laptime/readers/logs/formats.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/logs/wall_times.h"

namespace laptime::logs {
namespace {

struct TimeTag {
  std::string_view tag;
  bool is_mean;
};

constexpr std::string_view kTorchtitanTime = "time_metrics/end_to_end(s)";

constexpr std::string_view kTrainerRuntime = "train/train_runtime";

// In seconds: MaxText's and MaxDiffusion's, Megatron-LM's, and torchtitan's.
constexpr auto kTimeTags = std::to_array<TimeTag>(
    {{"perf/step_time_seconds", false}, {"iteration-time", true}, {kTorchtitanTime, true}});

struct FigureTag {
  std::string_view tag;
  std::optional<double> LoggedStep::*figure;
  double unit = 1;
};

constexpr auto kFigureTags = std::to_array<FigureTag>({
    {"perf/per_device_tflops_per_sec", &LoggedStep::tflops},
    {"throughput", &LoggedStep::tflops},
    {"tflops", &LoggedStep::tflops},
    {"perf/per_device_tokens_per_sec", &LoggedStep::tokens_per_second},
    {"throughput(tps)", &LoggedStep::tokens_per_second},
    {"mfu(%)", &LoggedStep::mfu, 0.01},
    {"perf/peak_memory_bytes", &LoggedStep::peak_bytes},
    {"memory/max_reserved(GiB)", &LoggedStep::peak_bytes, 1 << 30},
    {"learning/loss", &LoggedStep::loss},
    {"lm loss", &LoggedStep::loss},
    {"loss_metrics/global_avg_loss", &LoggedStep::loss},
});

/// The float nearest to 36.014 is taken as that, and not as 36.0139999.
double as_written(std::int64_t bits) {
  const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return parse_number<double>(fmt::format("{}", value)).value_or(value);
}

/// One number of `size` bytes, whether it is a field of its own, packed, or a tensor's raw content.
std::optional<std::int64_t> bits_in(std::string_view tensor, std::uint32_t tag, std::size_t size) {
  std::optional<std::int64_t> bits;
  for_each_field(tensor, [&](const ProtoField& field) {
    if (field.tag != tag && field.tag != 4) return;
    if (!field.has_bytes) bits = field.number;
    if (field.bytes.size() == size) std::memcpy(&bits.emplace(0), field.bytes.data(), size);
  });
  return bits;
}

std::optional<double> scalar_in(std::string_view value) {
  if (const ProtoField simple = field_of(value, 2); simple.tag != 0) {
    return as_written(simple.number);
  }
  const std::string_view tensor = field_of(value, 8).bytes;
  const std::int64_t type = field_of(tensor, 1).number;
  const auto bits = type == 1 ? bits_in(tensor, 5, 4) : bits_in(tensor, 6, 8);
  if (!bits || (type != 1 && type != 2)) return std::nullopt;
  return type == 1 ? as_written(*bits) : std::bit_cast<double>(*bits);
}

void read_event(std::string_view event, ScalarsByTag& all) {
  const auto wall_time = std::bit_cast<double>(field_of(event, 1).number);
  const std::int64_t step = field_of(event, 2).number;
  for (const std::string_view value : messages_of(field_of(event, 5).bytes, 1)) {
    const std::optional<double> number = scalar_in(value);
    if (!number || !as_step_number(static_cast<double>(step))) continue;
    all[std::string(field_of(value, 1).bytes)].push_back(
        {step, *number, as_amount(wall_time).value_or(0)});
  }
}

/// torchtitan logs step 1 and then every Nth, and divides each interval by N, though the first two
/// hold 1 and N - 1 steps. The wall times show whether this version does so.
void rescale_first_intervals(std::vector<ScalarPoint>& times) {
  if (times.size() < 2 || times[0].step != 1 || times[1].step < 2) return;
  const auto every = static_cast<double>(times[1].step);
  const double elapsed = times[1].wall_time - times[0].wall_time;
  if (std::abs(elapsed - times[1].value * every) >=
      std::abs(elapsed - times[1].value * (every - 1))) {
    return;
  }
  times[0].value *= every;
  times[1].value *= every / (every - 1);
}

/// MaxDiffusion writes each point twice, and not always side by side.
std::vector<LoggedStep> steps_of(const std::vector<ScalarPoint>& times) {
  std::vector<LoggedStep> steps;
  std::map<std::int64_t, double> seen;
  for (const auto& [number, seconds, wall_time] : times) {
    const auto [known, is_new] = seen.try_emplace(number, seconds);
    const auto duration = as_duration(seconds, 1s);
    if (!duration || (!is_new && std::exchange(known->second, seconds) == seconds)) continue;
    steps.push_back({number, duration});
  }
  return steps;
}

/// A short run of Hugging Face's Trainer logs nothing but its totals. Their rate must bear out the
/// count of steps, which it does not after a resume.
void add_trainers_total(const ScalarsByTag& all, StepLog& log) {
  constexpr double kRateRounding = 5e-4;
  const auto runtime = all.find(kTrainerRuntime);
  const auto rate = all.find("train/train_steps_per_second");
  if (runtime == all.end() || rate == all.end()) return;
  const double seconds = runtime->second.back().value;
  const auto steps = static_cast<double>(runtime->second.back().step);
  if (std::abs(rate->second.back().value * seconds - steps) > kRateRounding * seconds + 0.5) return;
  if (set_whole_run(seconds, steps, std::nullopt, log)) log.format = kWallTimesFormat;
}

void add_figures(const ScalarsByTag& all, std::vector<LoggedStep>& steps) {
  for (const auto& [tag, figure, unit] : kFigureTags) {
    const auto series = all.find(tag);
    if (series == all.end()) continue;
    std::map<std::int64_t, double> by_step;
    for (const ScalarPoint& point : series->second) by_step[point.step] = point.value;
    for (LoggedStep& step : steps) {
      const auto found = by_step.find(step.number);
      if (found == by_step.end()) continue;
      step.*figure = figure == &LoggedStep::loss ? found->second : as_amount(found->second, unit);
    }
  }
}

}  // namespace

StepLog read_events(Source& source, const std::optional<std::string>& tag) {
  StepLog log{.format = kTensorBoardFormat};
  ScalarsByTag all;
  std::size_t mangled = 0;
  log.warnings = for_each_record(source, [&](std::string_view event) {
    try {
      read_event(event, all);
    } catch (const protozero::exception&) {
      ++mangled;
    }
  });
  if (mangled > 0) {
    log.warnings.push_back({"damaged-events", "passed over " + count_of(mangled, "mangled event")});
  }
  for (const auto& [name, series] : all) {
    log.scalars.push_back({name, series.size(), series.back().value});
  }
  if (tag == kTrainerRuntime) {
    add_trainers_total(all, log);
    return log;
  }
  const auto* usual = std::ranges::find_if(
      kTimeTags, [&](const TimeTag& one) { return tag ? one.tag == *tag : all.contains(one.tag); });
  const auto times =
      all.find(usual == kTimeTags.end() ? tag.value_or("") : std::string(usual->tag));
  if (times == all.end()) {
    if (!tag) add_steps_by_wall_time(all, log);
    if (!tag && log.ranks.empty()) add_trainers_total(all, log);
    return log;
  }
  log.are_means = usual != kTimeTags.end() && usual->is_mean;
  if (times->first == kTorchtitanTime) rescale_first_intervals(times->second);
  std::vector<LoggedStep> steps = steps_of(times->second);
  add_figures(all, steps);
  if (!steps.empty()) log.ranks[0] = std::move(steps);
  return log;
}

}  // namespace laptime::logs
