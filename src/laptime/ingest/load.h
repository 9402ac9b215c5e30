// From paths to a Profile: tells each file's format, reads it and summarises it.
#pragma once

#include "laptime/profile/profile.h"
#include "laptime/readers/kineto/reader.h"
#include "laptime/trace/kernel_table.h"

namespace laptime {

struct LoadOptions {
  ReadOptions read;
  StepOptions steps;
  KernelTable kernels;
  /// Makes the listener for one file, if progress is wanted.
  std::function<Progress(const std::string& name)> progress;
};

/// Each path is a trace of one or more ranks, or a saved Profile; "-" is standard input. A Trace
/// is dropped as soon as it is summarised. Errors and warnings begin with the file's name.
Profile load_profile(const std::vector<std::string>& paths, const LoadOptions& options = {});

/// The same for one stream.
Profile load_profile(std::unique_ptr<Source> source, const std::string& name,
                     const LoadOptions& options = {});

/// How messages refer to `path`.
std::string display_name(const std::string& path);

/// The whole of a small text file, such as a table that a user wrote.
std::string read_text_file(const std::string& path);

}  // namespace laptime
