#include "laptime/commands/env/report.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/model/machine/settings.h"

namespace laptime {
namespace {

Table machine_table(const Environment& environment) {
  Table table{"Machine", {{""}, {"", Unit::kProse}}};
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) table.rows.push_back({name, value});
  };
  add("host", environment.host);
  add("OS", environment.os);
  add("kernel", environment.kernel);
  add("CPU", environment.cpu);
  add("threads", cell_text(environment.cpu_threads, Unit::kNumber));
  add("memory", cell_text(environment.memory_bytes, Unit::kBytes));
  if (!environment.gpus.empty()) {
    const Gpu& first = environment.gpus[0];
    add("driver", first.driver);
    add("architecture", first.architecture);
    add("ECC", first.ecc);
  }
  std::string commit = environment.commit;
  if (environment.uncommitted == true) commit += ", with changes";
  add("commit", commit);
  return table;
}

Value throttling_cell(const Gpu& gpu) {
  if (!gpu.throttling) return {};
  if (gpu.throttling->empty()) return "none";
  return join(*gpu.throttling, ", ");
}

Table gpus_table(const std::vector<Gpu>& gpus) {
  Table table{"GPUs",
              {{"", Unit::kNumber},
               {"name"},
               {"memory", Unit::kBytes},
               {"used", Unit::kBytes},
               {"MHz", Unit::kNumber},
               {"max MHz", Unit::kNumber},
               {"watts", Unit::kNumber},
               {"cap", Unit::kNumber},
               {"partition"},
               {"throttling"}}};
  for (const Gpu& gpu : gpus) {
    table.rows.push_back({gpu.index, gpu.name, gpu.memory_bytes, gpu.used_bytes, gpu.clock_mhz,
                          gpu.max_clock_mhz, gpu.power_w, gpu.power_limit_w, gpu.partition,
                          throttling_cell(gpu)});
  }
  drop_empty_columns(table);
  return table;
}

std::string machine_headline(const Environment& environment) {
  if (environment.gpus.empty()) return "No GPU is known";
  const std::string names = gpu_names(environment.gpus);
  if (!environment.gpu_count) return names + ", of unknown number";
  if (names.empty()) return count_of(*environment.gpu_count, "GPU");
  return fmt::format("{} x {}", *environment.gpu_count, names);
}

}  // namespace

Report environment_report(const Environment& environment, Warnings warnings) {
  Table versions{"Versions", {{""}, {"", Unit::kProse}}};
  for (const auto& [name, version] : environment.versions) versions.rows.push_back({name, version});
  Table variables{kEnvSettingsTitle, {{""}, {"", Unit::kProse}}};
  List settings;
  for (const auto& [name, value] :
       settings_of(environment.variables.value_or(Variables{}), warnings)) {
    variables.rows.push_back({name.text(), value.empty() ? "(empty)" : value});
    settings.emplace_back(
        Object{{"variable", name.variable}, {"flag", null_if_empty(name.flag)}, {"value", value}});
  }
  Report report{{{"command", "env"}},
                "gpus",
                {Paragraph{{machine_headline(environment)}, Tone::kHeadline}},
                std::move(warnings)};
  append(report.data, environment_data(environment));
  report.data.push_back({"settings", std::move(settings)});
  for (const Table& table :
       {machine_table(environment), gpus_table(environment.gpus), versions, variables}) {
    if (!table.rows.empty()) report.blocks.emplace_back(table);
  }
  if (!environment.variables) {
    report.blocks.emplace_back(Paragraph{{kEnvUnknownSettings}});
  } else if (variables.rows.empty()) {
    report.blocks.emplace_back(Paragraph{{kEnvNoSettings}});
  }
  return report;
}

}  // namespace laptime
