// Fixtures, the corpus, scratch folders and shell commands.
#pragma once

#include <filesystem>
#include <string>

#include "laptime/model/job.h"

namespace laptime::test {

/// Returns the path of a file in the repository.
std::string source_path(const std::string& relative);

/// Returns the path of a file in the folder that LAPTIME_CORPUS names, or else in ../shared/corpus.
std::string corpus_path(const std::string& relative);

#define REQUIRE_CORPUS()                                      \
  if (!std::filesystem::exists(corpus_path("expected.json"))) \
  GTEST_SKIP() << "there is no corpus at " << corpus_path("")

Job read_job(const std::string& path, const Selection& selection = {});
std::string read_bytes(const std::string& path);

/// How a shell command ended, and what it printed.
struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// A folder that is removed afterwards.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(const std::string& name) const;
  void write(const std::string& name, const std::string& content) const;
  /// Runs a shell command in the folder, with the program under test first on the PATH.
  [[nodiscard]] Outcome run(const std::string& command) const;

 private:
  std::filesystem::path root_;
};

/// Returns `text` piped through a command such as gzip.
std::string filtered(const std::string& text, const std::string& command);

}  // namespace laptime::test
