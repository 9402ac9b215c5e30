// Tells which kinds of file can be code, and whether the files of some code have changed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "laptime/model/machine/code.h"

namespace laptime {

/// A larger file is a data set or a checkpoint, unless its name says that it is code.
constexpr std::uintmax_t kMaxSettingsFileBytes = std::uintmax_t{4} << 20U;

/// A pattern for the extensions of notes and logs, without their dots.
constexpr const char* kNoteExtensions = "log|out|err|md|rst|html|svg|png|pyc|lock";

/// Whether the file has no extension, and may be executed.
bool is_executable(const std::filesystem::path& path);
bool is_source_name(const std::filesystem::path& path);
bool is_settings_name(const std::filesystem::path& path);
/// Whether the file is source, settings, a shared library or a program.
bool is_code_name(const std::filesystem::path& path);

/// Whether the path belongs to the operating system.
bool is_system_path(const std::filesystem::path& path);
/// Whether the file is not code even if the command names it.
bool is_never_code(const std::filesystem::path& path);
bool is_python_environment(const std::filesystem::path& folder);
/// Whether the folder is a Python environment, a cache, or one of laptime's records or sweeps.
bool is_ignored_folder(const std::filesystem::path& path);

/// Returns a hash of the file's content, or "" if the file is gone.
std::string hash_file(const std::filesystem::path& path);

/// Returns the files of `code` whose content is no longer what it was.
std::vector<std::string> changed_files(const CodeSnapshot& code);

/// Removes the command's outputs from `code`: the files that are not source, and have been written
/// since they were found. Call it after a run.
void forget_outputs(CodeSnapshot& code);

/// Returns a new fingerprint, for code that cannot be shown to be the same as any other.
std::string unique_fingerprint();

}  // namespace laptime
