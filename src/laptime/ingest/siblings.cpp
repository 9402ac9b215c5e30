#include "laptime/ingest/siblings.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "laptime/base/text.h"

namespace laptime {
namespace {

// The endings of rocprofv3's CSV files. The kernel trace comes first, since a set is named after
// its first file. A name must come before any shorter one that it ends with.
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

std::string_view without_compression_ending(std::string_view path) {
  if (!drop_ending(path, ".gz")) drop_ending(path, ".zst");
  return path;
}

/// Returns the prefix of a CSV file's set, and the file's index in kCsvKinds.
std::optional<std::pair<std::string, std::size_t>> csv_member(std::string_view path) {
  path = without_compression_ending(path);
  if (!drop_ending(path, ".csv")) return std::nullopt;
  for (std::size_t kind = 0; kind < kCsvKinds.size(); ++kind) {
    if (drop_ending(path, kCsvKinds.at(kind))) return std::pair(std::string(path), kind);
  }
  return std::nullopt;
}

std::vector<Input> find_set_on_disk(const std::string& set) {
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

/// How detailed a format is. Of the files of one recording, the one that comes first here is read.
enum class Detail : std::uint8_t { kFull, kReduced, kBasic, kCopy };

/// A file as one of the formats in which a recording was written.
struct RecordingFile {
  std::string recording;  // the path without the format's ending
  Detail detail = Detail::kFull;
};

std::optional<RecordingFile> as_recording_file(std::string_view path) {
  if (const auto set = csv_set_of(path)) return RecordingFile{*set, Detail::kBasic};
  using Ending = std::pair<std::string_view, Detail>;
  constexpr auto kEndings = std::to_array<Ending>({{".xplane.pb", Detail::kFull},
                                                   {".trace.json", Detail::kReduced},
                                                   {".sqlite", Detail::kFull},
                                                   {".nsys-rep", Detail::kReduced},
                                                   {"results.db", Detail::kFull},
                                                   {"results.json", Detail::kReduced}});
  path = without_compression_ending(path);
  // JAX's Perfetto file is a copy of its JSON trace. It is not named after its host, so its folder
  // stands for the recording.
  if (path.ends_with("perfetto_trace.json")) {
    return RecordingFile{folder_of(path), Detail::kCopy};
  }
  for (const auto& [ending, detail] : kEndings) {
    if (drop_ending(path, ending)) return RecordingFile{std::string(path), detail};
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> csv_set_of(std::string_view path) {
  const auto member = csv_member(path);
  if (!member) return std::nullopt;
  return member->first;
}

void gather_csv_sets(std::vector<Input>& inputs) {
  // Each set keeps one file of each kind, since a plain file may lie beside its own .gz.
  std::map<std::string, std::map<std::size_t, Input>> sets;
  for (const Input& input : inputs) {
    const auto member = csv_member(input.path);
    if (!member || !input.inside.empty()) continue;
    auto& files = sets[member->first];
    files.try_emplace(member->second, input);
    if (!input.named) continue;
    for (const Input& other : find_set_on_disk(member->first)) {
      files.try_emplace(csv_member(other.path).value().second, other);
    }
  }
  std::vector<Input> gathered;
  for (Input& input : inputs) {
    const auto set = csv_set_of(input.path);
    if (!set || !input.inside.empty()) {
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
  std::map<std::string, Detail> best;
  const auto offer = [&](const std::string& recording, Detail detail) {
    Detail& known = best.try_emplace(recording, detail).first->second;
    known = std::min(known, detail);
  };
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto file = as_recording_file(paths[i]);
    if (!usable[i] || !file) continue;
    offer(file->recording, file->detail);
    // An XPlane file also supersedes the Perfetto copy in its folder.
    if (contains(paths[i], ".xplane.pb")) offer(folder_of(paths[i]), Detail::kBasic);
  }
  std::vector<bool> superseded(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto file = as_recording_file(paths[i]);
    if (!file) continue;
    const auto found = best.find(file->recording);
    superseded[i] = found != best.end() && found->second < file->detail;
  }
  return superseded;
}

}  // namespace laptime
