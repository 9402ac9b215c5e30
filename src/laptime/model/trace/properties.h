// The properties of a trace that laptime itself gives a meaning to.
#pragma once

namespace laptime {

/// The profiler that made the trace. PyTorch's leaves it out.
constexpr const char* kProfilerProperty = "profiler";

/// Set where all the ranks of one file were timed by one clock.
constexpr const char* kOneClockProperty = "one_clock";

/// What ran the model, and so whose settings advice may name. Where it is absent, PyTorch did.
constexpr const char* kFrameworkProperty = "framework";
constexpr const char* kPyTorch = "PyTorch";
constexpr const char* kXlaOnGpu = "XLA:GPU";
constexpr const char* kXlaOnTpu = "XLA:TPU";
constexpr const char* kXlaOnCpu = "XLA:CPU";
constexpr const char* kUnknownFramework = "unknown";

/// The commit of the record that a profile was saved from.
constexpr const char* kCommitProperty = "commit";

/// The name that readers give a call of the kind `kStaging`.
constexpr const char* kStagingCall = "Memcpy to pinned memory";

}  // namespace laptime
