#include "laptime/ingest/stage_files.h"

#include <re2/re2.h>

#include "laptime/model/profile/join.h"

namespace laptime {

void join_stage_files(std::vector<ReadFile>& files) {
  static const RE2 stage(
      R"((?i)-(?:EXTEND|PREFILL|DECODE|MIXED|(?:TARGET_)?VERIFY|DRAFT\w*)(\.trace\.json[^/]*)$)");
  std::map<std::string, std::vector<ReadFile*>> by_rank;
  for (ReadFile& file : files) {
    std::string name = file.name;
    if (file.profile.ranks.size() == 1 && file.profile.ranks[0].capture &&
        RE2::Replace(&name, stage, "")) {
      by_rank[name].push_back(&file);
    }
  }
  for (auto& [name, stages] : by_rank) {
    std::ranges::stable_sort(stages, {}, [](const ReadFile* file) {
      return file->profile.ranks[0].capture.value().start;
    });
    ReadFile& first = *stages[0];
    for (ReadFile* later : std::span(stages).subspan(1)) {
      if (!can_follow(later->profile.ranks[0], first.profile.ranks[0])) continue;
      append_capture(std::move(later->profile.ranks[0]), first.profile.ranks[0]);
      add_new_warnings(first.warnings, later->warnings);
      later->name.clear();
    }
  }
  std::erase_if(files, [](const ReadFile& file) { return file.name.empty(); });
}

}  // namespace laptime
