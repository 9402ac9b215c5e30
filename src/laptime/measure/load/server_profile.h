// Turns the server's profiler on and off, and collects the traces that it writes.
#pragma once

#include <filesystem>

#include "laptime/base/warning.h"
#include "laptime/measure/load/plan.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

/// The loop and the plan must outlive this object.
class ServerProfile {
 public:
  /// Starts the profiler. Throws if the server does not.
  ServerProfile(HttpLoop& loop, const LoadPlan& plan);

  /// Stops it. Returns the files that it wrote into the plan's folder, once they are whole.
  std::vector<std::string> stop(Warnings& warnings);

 private:
  /// The size and the time of change of each file.
  using FolderState =
      std::map<std::string, std::pair<std::uintmax_t, std::filesystem::file_time_type>>;

  /// Returns why the server did not do it, or an empty text.
  std::string post(const std::string& path, const Object& fields);
  [[nodiscard]] FolderState new_files() const;
  [[nodiscard]] FolderState await_new_files() const;

  HttpLoop& loop_;
  const LoadPlan& plan_;
  FolderState earlier_files_;
};

/// Copies `traces`, which lie in `from`, into the folder `to`.
void keep_traces(const std::vector<std::string>& traces, const std::string& from,
                 const std::string& to);

}  // namespace laptime
