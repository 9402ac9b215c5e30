// The options that say what `laptime load` sends, under the names that other benchmarks give them.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/load/options.h"

namespace laptime::cli {

/// Adds the options, which write into `given`. It must outlive them.
void declare_load_options(LoadArguments& given, std::vector<Option>& options);

// The parts of that which have files of their own.
void declare_length_options(LoadArguments& given, std::vector<Option>& options);
void declare_text_options(LoadArguments& given, std::vector<Option>& options);
void declare_traffic_options(LoadArguments& given, std::vector<Option>& options);
void declare_metrics_options(LoadArguments& given, std::vector<Option>& options);

std::vector<RefusedOption> refused_load_options();

}  // namespace laptime::cli
