#include "laptime/ingest/siblings.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "laptime/base/text.h"

namespace laptime {
namespace {

// Kernels come first, and longer names before their endings.
constexpr std::array kCsvKinds{"kernel_trace",
                               "hip_api_trace",
                               "hip_trace",
                               "regions_trace",
                               "marker_api_trace",
                               "memory_copy_trace",
                               "rccl_api_trace",
                               "rccl_trace",
                               "agent_info",
                               "hsa_api_trace",
                               "memory_allocation_trace",
                               "scratch_memory_trace",
                               "counter_collection",
                               "counter_collection_trace",
                               "kernel_stats",
                               "hip_api_stats",
                               "hip_stats",
                               "marker_api_stats",
                               "memory_copy_stats",
                               "rccl_api_stats",
                               "hsa_api_stats",
                               "memory_allocation_stats",
                               "scratch_memory_stats",
                               "domain_stats"};

bool drop_ending(std::string_view& path, std::string_view ending) {
  if (!path.ends_with(ending)) return false;
  path.remove_suffix(ending.size());
  return true;
}

std::string_view unpacked(std::string_view path) {
  if (!drop_ending(path, ".gz")) drop_ending(path, ".zst");
  return path;
}

/// The set, and the file's place among the kinds.
std::optional<std::pair<std::string, std::size_t>> csv_member(std::string_view path) {
  path = unpacked(path);
  if (!drop_ending(path, ".csv")) return std::nullopt;
  for (std::size_t kind = 0; kind < kCsvKinds.size(); ++kind) {
    if (drop_ending(path, kCsvKinds.at(kind))) return std::pair(std::string(path), kind);
  }
  return std::nullopt;
}

std::vector<Input> set_in_folder(const std::string& set) {
  std::vector<Input> found;
  for (const char* kind : kCsvKinds) {
    for (const char* ending : {".csv", ".csv.gz", ".csv.zst"}) {
      const std::string path = set + kind + ending;
      std::error_code error;
      const std::uintmax_t size = std::filesystem::file_size(path, error);
      if (!error) found.push_back({path, "", false, size});
    }
  }
  return found;
}

struct Edition {
  std::string recording;
  int preference = 0;  // the lowest says most
};

std::optional<Edition> edition_of(std::string_view path) {
  if (const auto set = csv_set_of(path)) return Edition{*set, 2};
  using Ending = std::pair<std::string_view, int>;
  constexpr auto kEndings = std::to_array<Ending>({{".xplane.pb", 0},
                                                   {".trace.json", 1},
                                                   {".sqlite", 0},
                                                   {".nsys-rep", 1},
                                                   {"results.db", 0},
                                                   {"results.json", 1}});
  path = unpacked(path);
  // This one is a copy of the JSON, and is not named after its host.
  if (path.ends_with("perfetto_trace.json")) {
    return Edition{std::string(path.substr(0, path.rfind('/') + 1)), 3};
  }
  for (const auto& [ending, preference] : kEndings) {
    if (drop_ending(path, ending)) return Edition{std::string(path), preference};
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> csv_set_of(std::string_view path) {
  const auto member = csv_member(path);
  return member ? std::optional(member->first) : std::nullopt;
}

void gather_csv_sets(std::vector<Input>& inputs) {
  // One file of each kind, since a plain one may lie beside its own .gz.
  std::map<std::string, std::map<std::size_t, Input>> sets;
  for (const Input& input : inputs) {
    const auto member = input.inside.empty() ? csv_member(input.path) : std::nullopt;
    if (!member) continue;
    auto& files = sets[member->first];
    files.try_emplace(member->second, input);
    for (const Input& other : input.named ? set_in_folder(member->first) : std::vector<Input>()) {
      files.try_emplace(csv_member(other.path)->second, other);
    }
  }
  std::vector<Input> gathered;
  for (Input& input : inputs) {
    const auto set = input.inside.empty() ? csv_set_of(input.path) : std::nullopt;
    if (!set) {
      gathered.push_back(std::move(input));
    } else if (auto files = sets.extract(*set)) {
      Input& whole =
          gathered.emplace_back(Input{files.mapped().begin()->second.path, "", input.named});
      for (const auto& [kind, file] : files.mapped()) {
        whole.size += file.size;
        if (file.path != whole.path) whole.companions.push_back(file.path);
      }
    }
  }
  inputs = std::move(gathered);
}

std::vector<bool> find_superseded(const std::vector<std::string>& paths,
                                  const std::vector<bool>& usable) {
  std::map<std::string, int> best;
  const auto offer = [&](const std::string& recording, int preference) {
    int& known = best.try_emplace(recording, preference).first->second;
    known = std::min(known, preference);
  };
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto edition = usable[i] ? edition_of(paths[i]) : std::nullopt;
    if (!edition) continue;
    offer(edition->recording, edition->preference);
    if (contains(paths[i], ".xplane.pb")) offer(paths[i].substr(0, paths[i].rfind('/') + 1), 2);
  }
  std::vector<bool> superseded;
  for (const std::string& path : paths) {
    const auto edition = edition_of(path);
    const auto found = edition ? best.find(edition->recording) : best.end();
    superseded.push_back(found != best.end() && found->second < edition->preference);
  }
  return superseded;
}

}  // namespace laptime
