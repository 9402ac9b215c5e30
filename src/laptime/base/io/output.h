// Writes files so that a failure never leaves half of one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace laptime {

class Descriptor;

/// A file that is written under a temporary name beside its path, and renamed by `commit`. Without
/// a commit, nothing is left. Standard output ("-"), pipes and devices are written directly. The
/// message of each error begins with the file's name.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view content);
  void commit();

  /// Returns the temporary name, for a library that opens files itself. It is empty if the file is
  /// written directly.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

 private:
  std::string name_;
  std::string target_;
  std::string temporary_;
  std::unique_ptr<Descriptor> file_;
};

void write_file(const std::string& path, std::string_view content);

/// Throws now what writing `path` would throw later. It leaves no file behind.
void check_writable(const std::string& path);

/// Creates a folder and any missing parents. Throws an error that names it.
void make_folder(const std::string& path);

/// Returns the first of "name.ext", "name-2.ext", "name-3.ext" and so on that does not exist, or
/// that `may_replace` accepts.
std::string unused_path(const std::string& path,
                        const std::function<bool(const std::string&)>& may_replace = {});

/// Returns whether two paths lead to the same file, whether or not it exists.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace laptime
