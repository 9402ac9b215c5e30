#include "laptime/ingest/graph_captures.h"

#include <filesystem>
#include <map>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/ingest/streams.h"
#include "laptime/readers/formats.h"

namespace laptime {
namespace {

// The folders in which SGLang and TraceLens leave captures.
constexpr std::array kCaptureFolders{"graph_capture_profile", "capture_traces"};
constexpr std::string_view kCaptureEnding = ".capture.json";

bool lacks_operators(const ReadFile& file) {
  return std::ranges::any_of(file.profile.ranks, [](const RankProfile& rank) {
    return rank.graphs.described < rank.graphs.replayed;
  });
}

/// Returns the folder of the traces that a capture is for.
std::string folder_served_by(const std::string& capture) {
  std::string folder = folder_of(capture);
  for (const std::string name : kCaptureFolders) {
    if (("/" + folder).ends_with("/" + name + "/")) {
      return folder.substr(0, folder.size() - name.size() - 1);
    }
  }
  return folder;
}

/// A capture may try its graph out, and then only its name tells it from a run.
bool is_capture(const ReadFile& file) {
  const bool is_called_so = contains(file.name.substr(folder_of(file.name).size()), "capture") ||
                            folder_served_by(file.name) != folder_of(file.name);
  return file.usable() && std::ranges::all_of(file.profile.ranks, [&](const RankProfile& rank) {
           return rank.graphs.captured > 0 && !rank.serves &&
                  (rank.graphs.replayed == 0ns || is_called_so);
         });
}

/// Returns "run" for "run.json.gz".
std::string stem_of_trace(const std::string& path) {
  return path.substr(0, path.rfind(".json"));
}

bool is_run_with_graphs(const ReadFile& file) {
  return !is_capture(file) && std::ranges::any_of(file.profile.ranks, [](const RankProfile& rank) {
    return rank.serves || rank.graphs.replayed > 0ns;
  });
}

class CaptureFinder {
 public:
  CaptureFinder(const std::vector<Input>& inputs, const TraceOptions& options,
                const std::vector<ReadFile>& files)
      : inputs_(inputs), options_(options) {
    for (const ReadFile& file : files) {
      if (!is_capture(file) || inputs[file.input].is_stream()) continue;
      sources_[file.name] = {inputs[file.input], file.named};
    }
  }

  /// "run.capture.json" is for "run.json" alone. Any other is for all traces in its folder, and one
  /// that was named is for all.
  std::vector<std::string> captures_for(const ReadFile& file) {
    const std::string own = stem_of_trace(file.name) + std::string(kCaptureEnding);
    if (inputs_[file.input].named && file.name == inputs_[file.input].path) {
      look_beside(file.name, own);
    }
    std::vector<std::string> names;
    for (const auto& [name, source] : sources_) {
      const bool is_for_folder =
          !contains(name, kCaptureEnding) && folder_served_by(name) == folder_of(file.name);
      if (source.named || name.starts_with(own) || is_for_folder) names.push_back(name);
    }
    return names;
  }

  std::vector<CapturedGraph> graphs_in(const std::vector<std::string>& names, Warnings& warnings) {
    std::vector<CapturedGraph> graphs;
    for (const std::string& name : names) {
      CaptureSource& source = sources_.at(name);
      if (!source.graphs) read(name, source);
      std::ranges::copy(source.graphs.value(), std::back_inserter(graphs));
      add_new_warnings(warnings, source.warnings);
    }
    return graphs;
  }

 private:
  struct CaptureSource {
    Input input;
    bool named = false;
    std::optional<std::vector<CapturedGraph>> graphs;
    Warnings warnings;
  };

  void look_beside(const std::string& path, const std::string& own) {
    std::error_code error;
    for (const std::string ending : {"", ".gz", ".zst"}) {
      if (std::filesystem::is_regular_file(own + ending, error)) {
        sources_.try_emplace(own + ending, CaptureSource{{own + ending}});
      }
    }
    for (const char* name : kCaptureFolders) {
      const std::string folder = folder_of(path) + name;
      if (!std::filesystem::is_directory(folder, error)) continue;
      for (const Input& input : list_inputs(folder).files) {
        if (!input.path.ends_with("execution_details.json")) {
          sources_.try_emplace(input.path, CaptureSource{input});
        }
      }
    }
  }

  /// A capture that cannot be read costs only the operators.
  void read(const std::string& name, CaptureSource& source) const {
    std::vector<CapturedGraph>& graphs = source.graphs.emplace();
    try {
      for_each_stream(
          source.input, true, {}, [&](const std::string& stream, const StreamOpener& open) {
            if (stream != name) return;
            PeekedSource& bytes = open();
            if (content_of(bytes.head()) != Content::kTrace) return;
            for (const Trace& trace : read_traces(bytes, stream, options_.read)) {
              const Links links = link(trace);
              std::ranges::move(GraphMaker(trace, links).captured(), std::back_inserter(graphs));
            }
          });
    } catch (const Error& error) {
      source.warnings.push_back(
          {"unpaired-graphs", "its graphs' capture " + name + " " + error.what()});
    }
  }

  const std::vector<Input>& inputs_;
  const TraceOptions& options_;
  std::map<std::string, CaptureSource> sources_;  // by name
};

}  // namespace

void apply_graph_captures(const std::vector<Input>& inputs, const TraceOptions& options,
                          bool with_derived, std::vector<ReadFile>& files) {
  // Without a replay, a capture is a trace like any other, unless it lies beside a server's.
  if (std::ranges::none_of(files, is_run_with_graphs)) return;
  CaptureFinder finder(inputs, options, files);
  std::map<std::size_t, std::map<std::vector<std::string>, std::vector<ReadFile*>>> by_input;
  for (ReadFile& file : files) {
    if (!lacks_operators(file) || is_capture(file) || inputs[file.input].is_stream()) continue;
    std::vector<std::string> names = finder.captures_for(file);
    if (!names.empty()) by_input[file.input][std::move(names)].push_back(&file);
  }
  for (const auto& [input, by_captures] : by_input) {
    for (const auto& [names, readers] : by_captures) {
      Warnings unread;
      const std::vector<CapturedGraph> graphs = finder.graphs_in(names, unread);
      TraceOptions with_graphs{options.read, options.steps, options.kernels, graphs};
      std::vector<ReadFile> again =
          read_input(inputs[input], with_graphs, options.read, with_derived, {});
      for (ReadFile* file : readers) {
        const auto same = std::ranges::find_if(again, [&](const ReadFile& other) {
          return other.name == file->name && other.usable() &&
                 other.profile.ranks[0].capture == file->profile.ranks[0].capture;
        });
        if (same == again.end()) continue;
        file->profile = same->profile;
        file->warnings = same->warnings;
        add_new_warnings(file->warnings, unread);
      }
    }
  }
  std::erase_if(files, is_capture);
}

}  // namespace laptime
