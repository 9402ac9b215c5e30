// Short phrases that the texts of causes, findings and reports share.
#pragma once

#include "laptime/model/job.h"

namespace laptime {

/// Returns "a -> b".
std::string change_text(const std::string& a, const std::string& b);
/// Returns "4 -> 8".
std::string count_change_text(double a, double b);
/// Returns "1.20 ms -> 9.80 ms".
std::string time_change_text(Nanos a, Nanos b);

/// Returns "690 TFLOP/s" for matrix work and "2900 GB/s" for the rest. It is empty if unknown.
std::string rate_text(const Line& line);
/// Returns "host to device" for "memcpy_h2d", and so on.
std::string direction_text(const std::string& copy_operation);
/// Lists the steady steps that compiled for long: "step 2 (391 ms)".
std::string compiling_steps_text(const Job& job);

/// Returns the variable that makes the job's launches wait: "CUDA_LAUNCH_BLOCKING=1".
std::string blocking_switch(const Job& job);
/// Returns the words for a size that should be a multiple of `alignment`, and for its padding.
std::map<std::string, std::string> size_words(std::int64_t size, std::int64_t alignment);

/// Returns the end of a long path of modules or folders: "DecoderLayer/MLP", "bert/model.py:41".
std::string brief_location(const std::string& path);

}  // namespace laptime
