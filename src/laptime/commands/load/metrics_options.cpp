// Parses the options that look into the server: its metrics, and its profiler.
#include "laptime/commands/load/options.h"
#include "laptime/commands/load/values.h"
#include "laptime/measure/load/fields.h"

namespace laptime::cli {

void declare_metrics_options(LoadArguments& given, std::vector<Option>& options) {
  Object& fields = given.plan.profile_fields;
  const auto add_to_list = [&fields](const char* key) {
    return [&fields, key](const std::string& word) {
      List words;
      if (const Value* earlier = find(fields, key)) words = items_of(*earlier);
      words.emplace_back(word);
      set_member(fields, key, std::move(words));
    };
  };
  options.insert(
      options.end(),
      {{"--metrics-url", "URL", "Its Prometheus metrics, if not at /metrics; on the same host",
        [&given](auto& url) { given.metrics_url = url; }},
       {"--no-server-metrics", "", "Do not read them",
        [&given](auto&) { given.reads_metrics = false; }},
       {"--profile", "", "Turn the server's profiler on for the measured requests",
        [&given](auto&) { given.plan.profile = true; }},
       {"--profile-dir,--profile-output-dir", "DIR",
        "Where it writes its traces, so that the record gets them",
        [&given](auto& path) { given.plan.profile_folder = absolute_path(path); }},
       // These are SGLang's.
       {"--profile-activities", "NAME", "", add_to_list("activities"), true},
       {"--profile-stages", "NAME", "", add_to_list("profile_stages"), true},
       {"--profile-steps,--profile-num-steps", "N", "",
        [&fields](auto& n) { set_member(fields, "num_steps", parse_count(n, 1)); }},
       {"--profile-start-step", "N", "",
        [&fields](auto& n) { set_member(fields, "start_step", parse_count(n, 0)); }},
       {"--profile-by-stage", "", "",
        [&fields](auto&) {
          constexpr int kStepsOfEachStage = 5;  // as in SGLang's benchmark
          set_member(fields, "profile_by_stage", true);
          set_if_absent(fields, "num_steps", kStepsOfEachStage);
        }},
       {"--profile-prefix", "TEXT", "",
        [&fields](auto& text) { set_member(fields, "profile_prefix", text); }}});
}

}  // namespace laptime::cli
