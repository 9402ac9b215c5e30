#include "support/files.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/io/output.h"
#include "laptime/ingest/traces.h"

namespace laptime::test {

namespace fs = std::filesystem;

std::string source_path(const std::string& relative) {
  return LAPTIME_SOURCE_DIR "/" + relative;
}

std::string corpus_path(const std::string& relative) {
  const char* folder = std::getenv("LAPTIME_CORPUS");
  if (folder == nullptr) return source_path("../shared/corpus/" + relative);
  return std::string(folder) + "/" + relative;
}

Job read_job(const std::string& path, const Selection& selection) {
  return make_job(fs::path(path).filename(), read_profile({path}), selection);
}

std::string read_bytes(const std::string& path) {
  return read_all(*open_file(path), std::string::npos);
}

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "laptime-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  root_ = name;
  fs::create_directory(root_ / "work");
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::path(const std::string& name) const {
  return root_ / "work" / name;
}

void Scratch::write(const std::string& name, const std::string& content) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  write_file(path(name), content);
}

Outcome Scratch::run(const std::string& command) const {
  const std::string script =
      fmt::format("cd '{}' && PATH='{}':$PATH && ({}\n) </dev/null >../out 2>../err", path(""),
                  fs::path(LAPTIME_PROGRAM).parent_path().string(), command);
  const int status = std::system(script.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), read_bytes(root_ / "out"), read_bytes(root_ / "err")};
}

std::string filtered(const std::string& text, const std::string& command) {
  const Scratch scratch;
  scratch.write("in", text);
  const Outcome outcome = scratch.run(command + " <in");
  if (outcome.status != 0) throw std::runtime_error(command + ": " + outcome.err);
  return outcome.out;
}

}  // namespace laptime::test
