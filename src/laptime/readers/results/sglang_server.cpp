// Reads the settings of an SGLang server, which its benchmark saves with a result.
#include <re2/re2.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

/// Adds the settings that most affect speed, whatever their role.
void add_main_server_settings(const Value& arguments, Run& result) {
  for (const char* key :
       {"model_path", "dtype", "quantization", "kv_cache_dtype", "tp_size", "pp_size", "dp_size",
        "ep_size", "speculative_algorithm", "attention_backend", "disable_radix_cache",
        "disable_cuda_graph", "chunked_prefill_size", "max_running_requests", "mem_fraction_static",
        "enable_torch_compile", "enable_dp_attention", "page_size", "schedule_policy"}) {
    const std::string value = text_of(at(arguments, key));
    if (value != "auto") set_fact(result.facts, key, value);
  }
}

/// Adds the other plain settings, except those that differ between any two servers.
void add_other_server_settings(const Value& arguments, Run& result) {
  static const RE2 no_fact(
      ".*(host|port|path|dir|url|addr|seed|key|file|folder|name|template|version|status|device|_id|"
      "ids|rank|log|metrics|stats|command).*|last_.*|max_total_num_tokens|max_req_input_len|"
      "context_length");
  for (const auto& [key, value] : members_of(arguments)) {
    if (!is_json_scalar(value) || RE2::FullMatch(key, no_fact)) continue;
    const std::string text = text_of(value);
    const FactName fact = fact_name(key);
    if (text.empty() || text == "auto" || result.facts.contains(fact.name)) continue;
    if (fact.role == FactRole::kSetting || fact.role == FactRole::kPrecision) {
      set_fact(result.facts, key, redact(key, text));
    }
  }
}

}  // namespace

void add_server_info(const Value& info, Run& result) {
  const Value& arguments = first_present({at(info, "server_args"), info});
  if (at(arguments, "model_path").is_null()) return;
  result.knows_settings = true;
  set_fact(result.facts, "engine", "sglang " + text_of(at(info, "version")));
  add_main_server_settings(arguments, result);
  add_other_server_settings(arguments, result);
  // With data-parallel attention, dp divides tp's ranks and adds none.
  if (result.text("enable_dp_attention") == "true") result.facts.erase("dp");
}

}  // namespace laptime
