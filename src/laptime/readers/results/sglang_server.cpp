// The settings of an SGLang server, which its benchmark saves with a result.
#include <re2/re2.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/readers/results/serving.h"

namespace laptime {

void add_server_info(const Value& info, Run& result) {
  const Value& arguments = at(info, "server_args").is_null() ? info : at(info, "server_args");
  if (at(arguments, "model_path").is_null()) return;
  result.knows_settings = true;
  set_fact(result.facts, "engine", "sglang " + text_of(at(info, "version")));
  for (const char* key :
       {"model_path", "dtype", "quantization", "kv_cache_dtype", "tp_size", "pp_size", "dp_size",
        "ep_size", "speculative_algorithm", "attention_backend", "disable_radix_cache",
        "disable_cuda_graph", "chunked_prefill_size", "max_running_requests", "mem_fraction_static",
        "enable_torch_compile", "enable_dp_attention", "page_size", "schedule_policy"}) {
    const std::string value = text_of(at(arguments, key));
    if (value != "auto") set_fact(result.facts, key, value);
  }
  static const RE2 incidental(
      ".*(host|port|path|dir|url|addr|seed|key|file|folder|name|template|version|status|device|_id|"
      "ids|rank|log|metrics|stats|command).*|last_.*|max_total_num_tokens|max_req_input_len|"
      "context_"
      "length");
  for (const auto& [key, value] : members_of(arguments)) {
    const bool is_plain = !value.is_null() && value.as<Object>() == nullptr &&
                          value.as<List>() == nullptr && !text_of(value).empty();
    const FactName field = fact_name(key);
    if (!is_plain || RE2::FullMatch(key, incidental) || result.facts.contains(field.name) ||
        text_of(value) == "auto") {
      continue;
    }
    if (field.role == FactRole::kSetting || field.role == FactRole::kPrecision) {
      set_fact(result.facts, key, redact(key, text_of(value)));
    }
  }
  if (result.text("enable_dp_attention") == "true") {
    result.facts.erase("dp");  // it divides tp's ranks
  }
}

}  // namespace laptime
