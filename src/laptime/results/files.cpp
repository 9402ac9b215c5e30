#include "laptime/results/files.h"

#include <filesystem>

#include "laptime/base/text.h"
#include "laptime/ingest/streams.h"
#include "laptime/io/text_file.h"

namespace laptime {
namespace {

using Takes = std::function<bool(std::string_view head, const std::string& name, bool named)>;
using Reads = std::function<std::vector<Result>(const std::string& text, Warnings& warnings)>;

/// One that was merely found, and cannot be read, costs the others nothing.
void read_results(PeekedSource& source, const std::string& name, bool named, const Reads& read,
                  std::vector<Result>& results, Warnings& warnings) {
  Warnings own;
  try {
    for (Result& result : read(read_typed_text(source), own)) {
      result.source = name;
      results.push_back(std::move(result));
    }
  } catch (const Error& error) {
    if (named) throw Error(name + ": " + error.what());
    own = {{"file-skipped", error.what()}};
  }
  for (const auto& [code, message] : own) {
    warnings.push_back({code, std::string(name).append(": ").append(message)});
  }
}

std::vector<Result> load_results(const Listing& inputs, const Takes& takes, const Reads& read,
                                 Warnings& warnings) {
  std::vector<Result> results;
  for (const Input& input : inputs.files) {
    const std::string own_name = display_name(input.path);
    if (input.opened && (!*input.opened || !takes((*input.opened)->head(), own_name, true))) {
      continue;
    }
    bool is_ours = false;
    try {
      const Warnings damage =
          for_each_stream(input, input.named, {}, [&](const std::string& name, const auto& open) {
            const bool named = input.named && name == own_name;
            PeekedSource& source = open();
            if (name != own_name && name.ends_with(kRecordFile) &&
                contains(source.head(), "laptime_run_record")) {
              is_ours = true;
              throw Error(own_name +
                          ": holds run records, which are read only from folders; unpack it");
            }
            if (!takes(source.head(), name, named)) return;
            is_ours = true;
            read_results(source, name, named, read, results, warnings);
          });
      if (is_ours) add_new(warnings, damage);
    } catch (const Error&) {
      if (is_ours) throw;  // otherwise the reader of traces or of logs says what is wrong
    }
  }
  return results;
}

}  // namespace

std::vector<Result> load_result_files(const Listing& inputs, Warnings& warnings,
                                      const TableOptions& options) {
  return load_results(
      inputs, [](std::string_view head, auto&, bool) { return is_result_file(head); },
      [&](const std::string& text, Warnings& own) { return read_result_file(text, own, options); },
      warnings);
}

std::vector<Result> load_tables(const Listing& inputs, const TableOptions& options,
                                Warnings& warnings) {
  const Takes takes = [](std::string_view head, const std::string& name, bool named) {
    const bool by_ending =
        contains_any(lower_case(std::filesystem::path(name).filename().string()), {".csv", ".tsv"});
    return !is_result_file(head) &&
           (named ? by_ending || is_table(head) : by_ending && is_table(head));
  };
  return load_results(
      inputs, takes,
      [&](const std::string& text, Warnings& own) { return read_table(text, options, own); },
      warnings);
}

}  // namespace laptime
