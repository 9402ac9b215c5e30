#include "laptime/measure/machine/code_files.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <random>

#include "laptime/base/hash.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/secrets/names.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// Code is hashed again after every run, so a larger file goes by its size alone.
constexpr std::uintmax_t kMaxHashedFileBytes = std::uintmax_t{256} << 20U;

bool has_extension(const fs::path& path, const RE2& extensions) {
  return RE2::FullMatch(path.extension().string(), extensions);
}

bool is_note_or_log(const fs::path& path) {
  static const RE2 extensions(fmt::format(R"(\.({}))", kNoteExtensions));
  const bool is_program = path.extension() == ".out" && ::access(path.c_str(), X_OK) == 0;
  return has_extension(path, extensions) && !is_program;
}

/// Such a file changes when a token is renewed, which is no change to the code.
bool holds_secret(const fs::path& path) {
  if (path.extension() == ".key") return true;
  if (is_source_name(path)) return false;
  const Secrecy secrecy = secrecy_of(path.stem().string());
  const bool is_settings = is_settings_name(path) || path.extension() == ".json";
  return secrecy == Secrecy::kCertain || (secrecy == Secrecy::kPossible && !is_settings);
}

bool has_been_written(const fs::path& path, const SnapshotFile& file) {
  // Code that was read from a sweep's file has no times.
  const bool has_time = file.modified != fs::file_time_type{};
  std::error_code absent;
  if (has_time && fs::last_write_time(path, absent) != file.modified) return true;
  return hash_file(path) != file.hash;
}

}  // namespace

bool is_executable(const fs::path& path) {
  return !path.has_extension() && ::access(path.c_str(), X_OK) == 0;
}

bool is_source_name(const fs::path& path) {
  static const RE2 extensions(
      R"(\.(py|pyx|sh|bash|zsh|sbatch|slurm|c|cc|cpp|cxx|cu|cuh|h|hpp|hip|rs|go|jl|lua|js|ts|pl|)"
      R"(rb|r|java|scala|mk|cmake))");
  return has_extension(path, extensions) || path.filename() == "Makefile";
}

bool is_settings_name(const fs::path& path) {
  static const RE2 extensions(R"(\.(ya?ml|toml|gin|ini|cfg|conf))");
  return has_extension(path, extensions);
}

bool is_code_name(const fs::path& path) {
  return is_source_name(path) || is_settings_name(path) || path.extension() == ".so" ||
         is_executable(path);
}

bool is_system_path(const fs::path& path) {
  static const RE2 system("/(usr|s?bin|lib\\w*|etc|dev|proc|sys|run)(/.*)?");
  // Container images keep their own programs here.
  static const RE2 local("/usr/(local|src)/.*");
  return RE2::FullMatch(path.string(), system) && !RE2::FullMatch(path.string(), local);
}

bool is_never_code(const fs::path& path) {
  return is_note_or_log(path) || holds_secret(path) || is_system_path(path);
}

bool is_python_environment(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder / "pyvenv.cfg", error) || fs::exists(folder / "conda-meta", error);
}

bool is_ignored_folder(const fs::path& path) {
  static const RE2 names(R"(\..*|__pycache__|node_modules|site-packages)");
  const auto holds = [&](const char* name) {
    std::error_code error;
    return fs::exists(path / name, error);
  };
  return RE2::FullMatch(path.filename().string(), names) || is_python_environment(path) ||
         holds("sweep.json") || (holds("repro.sh") && holds("output.log"));
}

std::string hash_file(const fs::path& path) {
  std::error_code absent;
  const std::uintmax_t size = fs::file_size(path, absent);
  if (absent) return "";
  if (size > kMaxHashedFileBytes) return fingerprint_of(std::to_string(size));
  return fingerprint_of(read_file_or_empty(path));
}

std::vector<std::string> changed_files(const CodeSnapshot& code) {
  std::vector<std::string> paths;
  for (const auto& [path, file] : code.files) {
    const std::string hash = hash_file(fs::path(code.directory) / path);
    // A missing file that is not source does not count. People clear old results away, and a
    // command that lacks its settings fails by itself.
    if (hash.empty() && !file.is_source) continue;
    if (hash != file.hash) paths.push_back(path);
  }
  return paths;
}

void forget_outputs(CodeSnapshot& code) {
  std::erase_if(code.files, [&](const auto& entry) {
    const auto& [name, file] = entry;
    return !file.is_source && has_been_written(fs::path(code.directory) / name, file);
  });
}

std::string unique_fingerprint() {
  std::random_device random;
  return fingerprint_of(std::to_string(random()) + " " + std::to_string(random()));
}

}  // namespace laptime
