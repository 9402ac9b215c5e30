#include "backends/cpu/memory.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <optional>
#include <string>

namespace laptime::bench {
namespace {

// If Linux does not list the caches, they are taken to be as large as a server's.
constexpr std::size_t kDefaultCacheBytes = std::size_t{64} << 20;

/// Returns the number after `label`, or at the start of the file if the label is empty.
std::optional<std::size_t> number_in(const std::filesystem::path& path,
                                     const std::string& label = "") {
  std::ifstream file(path);
  std::string word;
  while (word != label && file >> word) {
  }
  std::size_t number = 0;
  if (!(file >> number)) return std::nullopt;
  return number;
}

std::filesystem::path own_control_group() {
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("0::/")) return line.substr(3);
  }
  return "/";
}

}  // namespace

std::size_t free_memory_bytes() {
  const std::optional<std::size_t> kib = number_in("/proc/meminfo", "MemAvailable:");
  std::size_t room = std::numeric_limits<std::size_t>::max();
  if (kib) room = *kib << 10;
  const auto limit_by = [&](const std::string& folder, const char* limit_file,
                            const char* anonymous) {
    if (const auto limit = number_in(folder + limit_file)) {
      room = std::min(
          room,
          *limit - std::min(*limit, number_in(folder + "/memory.stat", anonymous).value_or(0)));
    }
  };
  limit_by("/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "total_rss");
  for (std::filesystem::path group = own_control_group();; group = group.parent_path()) {
    limit_by("/sys/fs/cgroup" + group.string(), "/memory.max", "anon");
    if (!group.has_relative_path()) return room;
  }
}

std::size_t cache_bytes() {
  std::map<std::string, std::size_t> caches;  // by level, and the processors that share it
  std::error_code ignored;
  for (const auto& processor :
       std::filesystem::directory_iterator("/sys/devices/system/cpu", ignored)) {
    for (const std::string level : {"cache/index2", "cache/index3"}) {
      std::string sharers;
      std::ifstream(processor.path() / level / "shared_cpu_list") >> sharers;
      caches[level + sharers] = number_in(processor.path() / level / "size").value_or(0) << 10;
    }
  }
  std::size_t total = 0;
  for (const auto& [name, bytes] : caches) total += bytes;
  return total > 0 ? total : kDefaultCacheBytes;
}

}  // namespace laptime::bench
