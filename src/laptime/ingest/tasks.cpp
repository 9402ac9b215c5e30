// Tasks and results are protobuf messages, since a path need not be valid text. They are not
// stored, and so are only for workers of this very version.
#include "laptime/ingest/tasks.h"

#include <fmt/format.h>
#include <protozero/pbf_writer.hpp>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/version.h"
#include "laptime/model/profile/profile_file.h"
#include "laptime/readers/common/protobuf.h"

namespace laptime {
namespace {

struct TaskField {
  enum : std::uint32_t {
    kVersion = 1,
    kFolder,
    kPath,
    kInside,
    kNamed,
    kCompanion,
    kDerived,
    kMarker,
    kSkip,
    kKernels,
    kThreads
  };
};

struct ResultField {
  enum : std::uint32_t {
    kName = 1,
    kNamed,
    kFailure,
    kDamaged,
    kUnsupported,
    kWarning,
    kProfile,
    kRank,
    kSource
  };
};

// A task's answer repeats this field, with a message of ResultFields for each file.
constexpr std::uint32_t kAnswerFileField = 1;

std::string text_of(std::string_view message, std::uint32_t tag) {
  return std::string(field_of(message, tag).bytes);
}

std::string encode_task(const Input& input, const TraceOptions& options, bool with_derived) {
  std::string bytes;
  protozero::pbf_writer task(bytes);
  task.add_string(TaskField::kVersion, std::string(version()));
  // A worker has its own working folder.
  if (!input.path.starts_with('/')) {
    task.add_string(TaskField::kFolder, (std::filesystem::current_path() / "").string());
  }
  task.add_string(TaskField::kPath, input.path);
  task.add_string(TaskField::kInside, input.inside);
  task.add_bool(TaskField::kNamed, input.named);
  for (const std::string& path : input.companions) task.add_string(TaskField::kCompanion, path);
  task.add_bool(TaskField::kDerived, with_derived);
  if (options.steps.marker) task.add_string(TaskField::kMarker, *options.steps.marker);
  if (options.steps.skip) task.add_uint64(TaskField::kSkip, *options.steps.skip);
  task.add_string(TaskField::kKernels, options.kernels.extra());
  task.add_int64(TaskField::kThreads, options.read.threads);
  return bytes;
}

/// Encodes a file for the answer. A stored Profile needs numbered ranks and sources in UTF-8, so
/// the true numbers and sources are sent beside it.
std::string encode_file(ReadFile file, const std::string& folder) {
  const auto without_folder = [&](const std::string& path) {
    if (!path.starts_with(folder)) return path;
    return path.substr(folder.size());
  };
  std::string bytes;
  protozero::pbf_writer result(bytes);
  result.add_string(ResultField::kName, without_folder(file.name));
  result.add_bool(ResultField::kNamed, file.named);
  result.add_string(ResultField::kFailure, file.failure);
  result.add_bool(ResultField::kDamaged, file.damaged);
  result.add_bool(ResultField::kUnsupported, file.unsupported);
  for (const Warning& warning : file.warnings) {
    result.add_string(ResultField::kWarning, warning.code);
    result.add_string(ResultField::kWarning, warning.message);
  }
  int next = 0;
  for (RankProfile& rank : file.profile.ranks) {
    result.add_int64(ResultField::kRank, std::exchange(rank.rank, next++));
    std::string source = rank.source;
    if (source == file.name) source = without_folder(source);
    result.add_string(ResultField::kSource, source);
  }
  if (file.usable()) result.add_string(ResultField::kProfile, serialise(file.profile));
  return bytes;
}

ReadFile decode_file(std::string_view result) {
  ReadFile file{.name = text_of(result, ResultField::kName),
                .named = field_of(result, ResultField::kNamed).number != 0,
                .failure = text_of(result, ResultField::kFailure),
                .damaged = field_of(result, ResultField::kDamaged).number != 0,
                .unsupported = field_of(result, ResultField::kUnsupported).number != 0};
  const std::vector<std::string_view> warnings = messages_of(result, ResultField::kWarning);
  for (std::size_t i = 0; i + 1 < warnings.size(); i += 2) {
    file.warnings.push_back({std::string(warnings[i]), std::string(warnings[i + 1])});
  }
  const std::vector<std::int64_t> ranks = numbers_of(result, ResultField::kRank);
  const std::vector<std::string_view> sources = messages_of(result, ResultField::kSource);
  if (!ranks.empty()) file.profile = deserialise(field_of(result, ResultField::kProfile).bytes);
  for (std::size_t i = 0; i < file.profile.ranks.size(); ++i) {
    file.profile.ranks[i].rank = static_cast<int>(ranks.at(i));
    file.profile.ranks[i].source = sources.at(i);
  }
  return file;
}

std::string own_host() {
  std::array<char, 256> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0) return "unknown";
  return name.data();
}

}  // namespace

std::vector<std::size_t> read_on_workers(const std::vector<Input>& inputs,
                                         const std::vector<std::size_t>& wanted,
                                         const TraceOptions& options, bool with_derived,
                                         std::vector<std::vector<ReadFile>>& results) {
  std::vector<std::size_t> local;
  std::vector<std::size_t> sent;
  std::vector<std::string> tasks;
  for (const std::size_t i : wanted) {
    if (inputs[i].is_stream()) {
      local.push_back(i);
    } else {
      sent.push_back(i);
      tasks.push_back(encode_task(inputs[i], options, with_derived));
    }
  }
  if (tasks.empty()) return local;
  const std::vector<std::string> answers = options.map_tasks(tasks);
  for (std::size_t i = 0; i < sent.size(); ++i) {
    for (const std::string_view file : messages_of(answers.at(i), kAnswerFileField)) {
      results[sent[i]].push_back(decode_file(file));
    }
  }
  return local;
}

std::string run_task(std::string_view task) {
  if (const std::string asked = text_of(task, TaskField::kVersion); asked != version()) {
    throw Error(
        fmt::format("the worker on {} has laptime {}, and not {}", own_host(), version(), asked));
  }
  const std::string folder = text_of(task, TaskField::kFolder);
  Input input{folder + text_of(task, TaskField::kPath), text_of(task, TaskField::kInside),
              field_of(task, TaskField::kNamed).number != 0};
  for (const std::string_view path : messages_of(task, TaskField::kCompanion)) {
    input.companions.push_back(folder + std::string(path));
  }
  if (std::error_code error;
      !std::filesystem::exists(std::filesystem::symlink_status(input.path, error))) {
    throw Error(fmt::format(
        "{}: is not there for the worker on {}; workers need the files at the same paths",
        input.path, own_host()));
  }
  TraceOptions options{.kernels = KernelTable(field_of(task, TaskField::kKernels).bytes)};
  options.read.threads = static_cast<int>(field_of(task, TaskField::kThreads).number);
  if (field_of(task, TaskField::kMarker).tag != 0) {
    options.steps.marker = text_of(task, TaskField::kMarker);
  }
  if (const ProtoField skip = field_of(task, TaskField::kSkip); skip.tag != 0) {
    options.steps.skip = skip.number;
  }
  std::string bytes;
  for (ReadFile& file : read_input(input, options, options.read,
                                   field_of(task, TaskField::kDerived).number != 0, {})) {
    protozero::pbf_writer(bytes).add_message(kAnswerFileField,
                                             encode_file(std::move(file), folder));
  }
  return bytes;
}

}  // namespace laptime
