#include "laptime/measure/load/server_profile.h"

#include <re2/re2.h>

#include "laptime/base/io/output.h"
#include "laptime/base/json.h"
#include "laptime/measure/load/queries.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// A server may write and compress its traces after it has answered. They are taken to be whole once
// they have not changed for this long...
constexpr Nanos kTraceSettleTime = 1s;
// ...and not to be coming if there are none after this long.
constexpr Nanos kMaxWaitForTraces = 5s;

}  // namespace

ServerProfile::ServerProfile(HttpLoop& loop, const LoadPlan& plan) : loop_(loop), plan_(plan) {
  earlier_files_ = new_files();
  Object fields = plan.profile_fields;
  if (plan.engine == Engine::kSglang && !plan.profile_folder.empty()) {
    fields.push_back({"output_dir", plan.profile_folder});
  }
  const std::string failure = post("/start_profile", fields);
  if (failure.empty() || is_interrupted()) return;
  throw Error(plan.server.url + "/start_profile: " + failure +
              "; the server needs --profiler-config");
}

std::string ServerProfile::post(const std::string& path, const Object& fields) {
  const HttpReply reply =
      ask_server(loop_, {.method = "POST", .path = path, .json = text_of(fields)}, plan_.timeout);
  return failure_reason(reply, plan_);
}

ServerProfile::FolderState ServerProfile::new_files() const {
  FolderState files;
  std::error_code gone;  // The folder may not exist yet, and a file may be renamed at any time.
  fs::recursive_directory_iterator entry(plan_.profile_folder,
                                         fs::directory_options::skip_permission_denied, gone);
  for (; entry != fs::recursive_directory_iterator(); entry.increment(gone)) {
    if (!entry->is_regular_file(gone)) continue;
    const std::pair state(entry->file_size(gone), entry->last_write_time(gone));
    const auto earlier = earlier_files_.find(entry->path());
    if (earlier == earlier_files_.end() || earlier->second != state) files[entry->path()] = state;
  }
  return files;
}

ServerProfile::FolderState ServerProfile::await_new_files() const {
  const Nanos start = HttpLoop::now();
  FolderState files = new_files();
  while (!is_interrupted() && HttpLoop::now() - start < plan_.timeout) {
    await_interrupt(kTraceSettleTime);
    const FolderState before = std::exchange(files, new_files());
    if (files == before && (!files.empty() || HttpLoop::now() - start > kMaxWaitForTraces)) break;
  }
  return files;
}

std::vector<std::string> ServerProfile::stop(Warnings& warnings) {
  const std::string failure = post("/stop_profile", {});
  // SGLang stops by itself after a number of steps, and then refuses to stop again.
  const bool may_have_stopped = find(plan_.profile_fields, "num_steps") != nullptr;
  std::string message = "the server's profiler was on, which slows it";
  if (!failure.empty() && !may_have_stopped) {
    message = "the server's profiler may still be on: " + failure;
  }
  warnings.push_back({"profiled", message});
  if (plan_.profile_folder.empty()) return {};
  std::vector<std::string> traces;
  for (const auto& [path, state] : await_new_files()) {
    if (RE2::PartialMatch(path, R"(\.(json|pb|db|sqlite|nsys-rep)(\.gz|\.zst)?$)")) {
      traces.push_back(path);
    }
  }
  if (traces.empty()) {
    warnings.push_back({"no-traces", plan_.profile_folder + ": the server wrote no trace here"});
  }
  return traces;
}

void keep_traces(const std::vector<std::string>& traces, const std::string& from,
                 const std::string& to) {
  for (const std::string& trace : traces) {
    const fs::path kept = to / fs::path(trace).lexically_relative(from);
    make_folder(kept.parent_path());
    std::error_code error;
    fs::copy_file(trace, kept, error);
    if (error) throw Error(kept.string() + ": cannot be written: " + error.message());
  }
}

}  // namespace laptime
