#include "laptime/model/record/sweep_file.h"

#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/model/record/record.h"

namespace laptime {
namespace {

constexpr const char* kSweepKey = "laptime_sweep";
constexpr int kSweepVersion = 1;

Value sweep_code_data(const std::optional<SweepCode>& known) {
  if (!known) return {};
  Object sources;
  Object others;
  for (const auto& [path, file] : known->code.files) {
    if (file.is_source) {
      sources.push_back({path, file.hash});
    } else {
      others.push_back({path, file.hash});
    }
  }
  return Object{{"fingerprint", known->fingerprint}, {"sources", sources}, {"others", others}};
}

std::optional<SweepCode> sweep_code_from(const Value& data) {
  if (data.is_null()) return std::nullopt;
  SweepCode known{text_of(at(data, "fingerprint"))};
  for (const auto& [path, hash] : members_of(at(data, "sources"))) {
    known.code.files[path] = {.hash = text_of(hash), .is_source = true};
  }
  for (const auto& [path, hash] : members_of(at(data, "others"))) {
    known.code.files[path] = {.hash = text_of(hash)};
  }
  return known;
}

}  // namespace

void write_sweep_file(const std::string& folder, const SweepFile& file) {
  write_file(folder + kSweepFile,
             json_text(Object{{kSweepKey, kSweepVersion},
                              {"runs", file.runs},
                              {"allow", file.allow},
                              {"prices", file.prices},
                              {"baseline", file.baseline},
                              {"metric", file.metric},
                              {"fingerprints", variables_data(file.fingerprints)},
                              {"code", sweep_code_data(file.code)}}));
}

std::optional<SweepFile> read_sweep_file(const std::string& folder) {
  if (!contains(read_file_or_empty(folder + kSweepFile), kSweepKey)) return std::nullopt;
  const Value data = read_versioned(folder + kSweepFile, kSweepKey, kSweepVersion);
  SweepFile file{variables_from(at(data, "fingerprints")),
                 parse_number<std::size_t>(text_of(at(data, "runs"))).value_or(0),
                 texts_of(at(data, "allow")), texts_of(at(data, "prices"))};
  if (!at(data, "baseline").is_null()) file.baseline = text_of(at(data, "baseline"));
  if (!at(data, "metric").is_null()) file.metric = text_of(at(data, "metric"));
  file.code = sweep_code_from(at(data, "code"));
  return file;
}

}  // namespace laptime
