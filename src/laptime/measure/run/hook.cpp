#include "laptime/measure/run/hook.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "laptime/base/data.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/ingest/record_contents.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// This keeps a warning to a few lines.
constexpr std::size_t kMaxLoopsListed = 3;

/// What one process has reported. See outbox.py.
struct HookedProcess {
  fs::path profile;
  std::optional<int> rank;  ///< Set if it found steps.
  double priority = 0;
  std::string steps_name;
  bool is_done = false;
  std::uintmax_t log_bytes = 0;
  Warnings warnings;

  /// A script may run several programs. Training outranks the rest, and then the longest loop.
  [[nodiscard]] auto standing() const { return std::tuple(priority, is_done, log_bytes); }
};

HookedProcess read_hooked_process(const fs::path& folder) {
  const Value status = parse_json(read_text_file(folder / "status.json"));
  const Value& steps = at(status, "steps");
  HookedProcess process{.profile = folder / "profile",
                        .rank = parse_number<int>(text_of(at(steps, "rank"))),
                        .priority = at(steps, "priority").number().value_or(0),
                        .steps_name = text_of(at(steps, "name")),
                        .is_done = text_of(at(steps, "done")) == "true"};
  for (const auto& [code, message] : members_of(at(status, "warnings"))) {
    process.warnings.push_back({code, text_of(message)});
  }
  if (process.rank) {
    std::error_code error;
    const std::uintmax_t size =
        fs::file_size(process.profile / fmt::format("steps_rank{}.jsonl", *process.rank), error);
    if (!error) process.log_bytes = size;
  }
  return process;
}

std::vector<HookedProcess> read_hooked_processes(const std::string& hook_folder) {
  std::error_code none_yet;
  const std::set<fs::path> folders(fs::directory_iterator(hook_folder + "/processes", none_yet),
                                   {});
  std::vector<HookedProcess> processes;
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / "status.json")) processes.push_back(read_hooked_process(folder));
  }
  return processes;
}

/// Returns the process that stands for each rank.
std::map<int, const HookedProcess*> choose_by_rank(const std::vector<HookedProcess>& processes) {
  std::map<int, const HookedProcess*> chosen;
  double top_priority = 0;
  for (const HookedProcess& process : processes) {
    if (!process.rank) continue;
    top_priority = std::max(top_priority, process.priority);
    const HookedProcess*& best = chosen[*process.rank];
    if (best == nullptr || process.standing() > best->standing()) best = &process;
  }
  // A rank that only serves the others, as with a reward model, has other steps than they do.
  std::erase_if(chosen, [&](const auto& entry) { return entry.second->priority < top_priority; });
  return chosen;
}

}  // namespace

Hook::Hook(const std::string& record_folder, const HookOptions& options)
    : folder_(record_folder + "/.hook"), path_entry_(folder_) {
  const std::string package = folder_ + "/_laptime_capture";
  make_folder(package);
  for (const auto& [name, text] : data::hook()) {
    write_file(fmt::format("{}/{}", name == "sitecustomize.py" ? folder_ : package, name), text);
  }
  write_file(folder_ + "/settings.json",
             json_text(Object{{"trace", options.trace}, {"steps", options.steps}}));
  // PYTHONPATH has no way to quote its separator.
  if (contains(folder_, ":")) {
    path_entry_ = for_link_.emplace().path("hook");
    fs::create_directory_symlink(folder_, path_entry_);
  }
}

Hook::~Hook() {
  std::error_code error;
  fs::remove_all(folder_, error);
}

Variables Hook::added_to(Variables variables) const {
  std::string& path = variables["PYTHONPATH"];
  // An empty entry would stand for the current directory.
  path = path.empty() ? path_entry_ : path_entry_ + ":" + path;
  return variables;
}

bool Hook::is_done() const {
  const std::vector<HookedProcess> processes = read_hooked_processes(folder_);
  const std::map<int, const HookedProcess*> chosen = choose_by_rank(processes);
  return !chosen.empty() &&
         std::ranges::all_of(chosen, [](const auto& entry) { return entry.second->is_done; });
}

void Hook::collect(RunRecord& record, const Secrets& secrets) const {
  const fs::path profile = record.folder + kProfileFolder;
  if ((fs::exists(profile) && !fs::is_empty(profile)) || has_traces(record)) return;
  const std::vector<HookedProcess> processes = read_hooked_processes(folder_);
  const std::map<int, const HookedProcess*> chosen = choose_by_rank(processes);
  std::set<std::string> left_out;
  for (const HookedProcess& process : processes) {
    if (process.rank && (!chosen.contains(*process.rank) || chosen.at(*process.rank) != &process)) {
      left_out.insert(process.steps_name);
      continue;
    }
    for (const auto& [code, message] : process.warnings) {
      add_new_warnings(record.warnings, {{code, secrets.remove_from(message)}});
    }
    if (!process.rank) continue;
    std::error_code dropped;
    const std::set<fs::path> files(fs::recursive_directory_iterator(process.profile, dropped), {});
    for (const fs::path& file : files) {
      if (!fs::is_regular_file(file)) continue;
      const fs::path target = profile / file.lexically_relative(process.profile);
      make_folder(target.parent_path());
      fs::rename(file, target);
    }
  }
  if (left_out.empty()) return;
  record.warnings.push_back(
      {"several-loops",
       fmt::format("several processes had steps; the record keeps the {}, and not another's {}",
                   chosen.begin()->second->steps_name,
                   list_in_words({left_out.begin(), left_out.end()}, kMaxLoopsListed))});
}

}  // namespace laptime
