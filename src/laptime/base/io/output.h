// Writing results, so that a failure never leaves half a file.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace laptime {

class Descriptor;

/// Written under a temporary name beside its path, and renamed by `commit`; without that, nothing
/// is left. "-" is standard output; it, pipes and devices are written directly. Errors begin with
/// its name.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view content);
  void commit();

  /// For a library that opens files itself. Empty if the file is written directly.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

 private:
  std::string name_;
  std::string target_;
  std::string temporary_;
  std::unique_ptr<Descriptor> file_;
};

void write_file(const std::string& path, std::string_view content);

/// Throws now what writing `path` would throw later. It leaves nothing.
void check_writable(const std::string& path);

/// With any folders above it. Throws, naming it.
void make_folder(const std::string& path);

/// The first of "name.ext", "name-2.ext", "name-3.ext" and so on where nothing is, or something
/// that `may_replace` accepts.
std::string unused_path(const std::string& path,
                        const std::function<bool(const std::string&)>& may_replace = {});

/// Whether two paths lead to one file, existing or not.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace laptime
