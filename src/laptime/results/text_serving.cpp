// The results of `vllm bench serve`, of its forerunner, and of SGLang's bench_serving.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/report/json_value.h"
#include "laptime/results/formats.h"
#include "laptime/secrets/redact.h"

namespace laptime {
namespace {

struct ServingKey {
  const char* key;
  Metric metric;
};

constexpr auto kServingKeys = std::to_array<ServingKey>({
    {"mean_e2el_ms", Metric::kTime},
    {"mean_e2e_latency_ms", Metric::kTime},
    {"median_e2el_ms", Metric::kMedianTime},
    {"median_e2e_latency_ms", Metric::kMedianTime},
    {"p95_e2el_ms", Metric::kP95Time},
    {"p99_e2el_ms", Metric::kP99Time},
    {"p99_e2e_latency_ms", Metric::kP99Time},
    {"mean_ttft_ms", Metric::kTtft},
    {"median_ttft_ms", Metric::kMedianTtft},
    {"p99_ttft_ms", Metric::kP99Ttft},
    {"mean_tpot_ms", Metric::kTpot},
    {"median_tpot_ms", Metric::kMedianTpot},
    {"p99_tpot_ms", Metric::kP99Tpot},
    {"mean_itl_ms", Metric::kItl},
    {"output_throughput", Metric::kTokens},
    {"total_token_throughput", Metric::kTotalTokens},
    {"total_throughput", Metric::kTotalTokens},
    {"request_throughput", Metric::kItems},
});

/// `--metadata` lies among the results, as text.
void add_metadata(const Value& document, Result& result) {
  static const RE2 own(
      "date|backend|endpoint_type|label|tag|tokenizer_id|concurrency|(random|sharegpt)_.*|"
      "(mean|median|std|total|p[\\d.]+)_.*|request_goodput:?");
  for (const auto& [key, value] : members_of(document)) {
    const bool is_text = value.as<std::string>() != nullptr;
    if (RE2::FullMatch(key, own) ||
        (!is_text && (!value.number() || field_name(key).role == FieldRole::kSetting))) {
      continue;
    }
    set_field(result.fields, key, redact(key, text_of(value)));
  }
}

void add_server_info(const Value& info, Result& result) {
  const Value& arguments = at(info, "server_args").is_null() ? info : at(info, "server_args");
  if (at(arguments, "model_path").is_null()) return;
  result.knows_settings = true;
  set_field(result.fields, "engine", "sglang " + text_of(at(info, "version")));
  for (const char* key :
       {"model_path", "dtype", "quantization", "kv_cache_dtype", "tp_size", "pp_size", "dp_size",
        "ep_size", "speculative_algorithm", "attention_backend", "disable_radix_cache",
        "disable_cuda_graph", "chunked_prefill_size", "max_running_requests", "mem_fraction_static",
        "enable_torch_compile", "enable_dp_attention", "page_size", "schedule_policy"}) {
    const std::string value = text_of(at(arguments, key));
    if (value != "auto") set_field(result.fields, key, value);
  }
  static const RE2 incidental(
      ".*(host|port|path|dir|url|addr|seed|key|file|folder|name|template|version|status|device|_id|"
      "ids|rank|log|metrics|stats).*|last_.*|max_total_num_tokens|max_req_input_len|context_"
      "length");
  for (const auto& [key, value] : members_of(arguments)) {
    const bool is_plain = !value.is_null() && value.as<Object>() == nullptr &&
                          value.as<List>() == nullptr && !text_of(value).empty();
    const FieldName field = field_name(key);
    if (!is_plain || RE2::FullMatch(key, incidental) || result.fields.contains(field.name) ||
        text_of(value) == "auto") {
      continue;
    }
    if (field.role == FieldRole::kSetting || field.role == FieldRole::kPrecision) {
      set_field(result.fields, key, redact(key, text_of(value)));
    }
  }
  if (result.text("enable_dp_attention") == "true") {
    result.fields.erase("dp");  // it divides tp's ranks
  }
}

void add_request_counts(const Value& document, Result& result) {
  result.completed = at(document, "completed").number();
  result.duration = at(document, "duration").number();
  result.failed = at(document, "failed").number();
  const std::optional<double> asked = at(document, "num_prompts").number();
  const List& errors = items_of(at(document, "errors"));
  if (!result.failed && asked >= result.completed) result.failed = *asked - *result.completed;
  if (!result.failed && !errors.empty()) {
    result.failed = static_cast<double>(
        std::ranges::count_if(errors, [](const Value& error) { return !text_of(error).empty(); }));
  }
  for (const std::string side : {"input", "output"}) {
    const std::optional<double> total = at(document, "total_" + side + "_tokens").number();
    if (!(total > 0 && result.completed > 0)) continue;
    const double each = *total / *result.completed;
    set_field(result.fields, side + "_tokens", fmt::format("{:.0f}", each), {.amount = each});
  }
  const std::optional<double> made = at(document, "total_output_tokens").number();
  const std::optional<double> stated = result.value(Metric::kTokens);
  if (made > 0 && stated && result.duration > 0 &&
      std::abs(*made / *result.duration / *stated - 1) > 0.02) {
    result.doubts.push_back(
        {"contradiction", Severity::kWarning,
         fmt::format("states {} tokens/s, but its tokens over its duration are {}",
                     format_number(*stated), format_number(*made / *result.duration))});
  }
}

}  // namespace

std::optional<Result> read_text_serving(const Value& document) {
  if (!at(document, "completed").number() || !at(document, "request_throughput").number()) {
    return std::nullopt;
  }
  const bool by_sglang =
      at(document, "model_id").is_null() && !at(document, "input_throughput").is_null();
  Result result{.name = text_of(at(document, by_sglang ? "tag" : "label")),
                .format = by_sglang ? "sglang" : "vllm",
                .item = "request",
                .serves = true};
  for (const auto& [key, metric] : kServingKeys) {
    result.set(metric, at(document, key).number(), is_time(metric) ? 1e-3 : 1);
  }
  for (const auto& [key, metric] :
       {std::pair("std_ttft_ms", Metric::kTtft), {"std_tpot_ms", Metric::kTpot}}) {
    if (const auto deviation = at(document, key).number()) {
      result.deviations[metric] = *deviation / 1e3;
    }
  }
  result.headline = result.value(Metric::kTokens) ? Metric::kTokens : Metric::kItems;
  add_server_info(at(document, "server_info"), result);
  add_metadata(document, result);
  if (!result.fields.contains("request_rate") &&
      find(members_of(document), "request_rate") != nullptr) {
    set_field(result.fields, "request_rate", "inf");  // which Python writes as Infinity
  }
  const bool speculates = at(document, "accept_length").number() > 1 ||
                          at(document, "spec_decode_num_drafts").number() > 0 ||
                          at(document, "spec_decode_acceptance_rate").number() > 0 ||
                          at(document, "spec_decode_acceptance_length").number() > 1;
  if (speculates && !result.fields.contains("speculation")) {
    set_field(result.fields, "speculation", "on");
  }
  add_request_counts(document, result);
  if (const auto warmups = at(document, "num_warmups").number()) result.warmed_up = *warmups > 0;
  return result;
}

}  // namespace laptime
