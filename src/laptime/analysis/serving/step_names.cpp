#include "laptime/analysis/serving/step_names.h"

#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/model/steps/kinds.h"

namespace laptime {
namespace {

/// With q new tokens and k tokens in all for each request, the sums of k, q * q and q * k.
struct AttentionSums {
  std::int64_t keys = 0;
  std::int64_t squares = 0;
  std::int64_t products = 0;
};

/// A prompt's token attends to none after it.
PhaseRequests prefill_requests(std::int64_t count, std::int64_t tokens, const AttentionSums& sums) {
  return {count, tokens, sums.keys, std::max<std::int64_t>(sums.products - sums.squares / 2, 0)};
}

PhaseRequests decode_requests(std::int64_t count, std::int64_t tokens, const AttentionSums& sums) {
  return {count, std::max(tokens, count), sums.keys, sums.products};
}

ServerStep step_of(const ServedBatch& batch) {
  if (batch.prefill.count > 0) return {batch.decode.count > 0 ? kMixed : kPrefill, batch};
  return {batch.decode.count > 0 ? kDecode : kEmptyStep, batch};
}

/// Returns the number after `label` in `text`, or 0.
std::int64_t number_after(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) return 0;
  text.remove_prefix(found + label.size());
  return parse_number<std::int64_t>(text.substr(0, text.find_first_not_of("0123456789")))
      .value_or(0);
}

/// Reads "execute_context_1(2048)_generation_8(8)", or the form with sums in the brackets.
std::optional<ServerStep> vllm_step(const std::string& name) {
  static const RE2 whole(R"(execute_(?:\d+_)?context_(\d+)\((.*?)\)_generation_(\d+)\((.*?)\).*)");
  static const RE2 detailed(R"(sq(\d+)sk(\d+)sqsq(\d+)sqsk(\d+))");
  std::int64_t prefills = 0;
  std::int64_t decodes = 0;
  std::string of_prefill;
  std::string of_decode;
  if (!RE2::FullMatch(name, whole, &prefills, &of_prefill, &decodes, &of_decode)) {
    return std::nullopt;
  }
  const auto read = [](std::int64_t count, const std::string& text, auto&& make_requests) {
    std::int64_t tokens = number_after(text, "");
    AttentionSums sums;
    RE2::FullMatch(text, detailed, &tokens, &sums.keys, &sums.squares, &sums.products);
    return make_requests(count, tokens, sums);
  };
  return step_of(
      {read(prefills, of_prefill, prefill_requests), read(decodes, of_decode, decode_requests)});
}

/// Reads fields such as " c_sk=8 c_sqsq=25 c_sqsk=40", where `prefix` is " c_".
AttentionSums sums_in_fields(std::string_view name, const std::string& prefix) {
  return {number_after(name, prefix + "sk="), number_after(name, prefix + "sqsq="),
          number_after(name, prefix + "sqsk=")};
}

/// Reads "step[DECODE bs=64]" or "step[EXTEND bs=2 toks=900]".
std::optional<ServerStep> sglang_step(const std::string& name) {
  static const RE2 whole(R"(step\[([A-Z][A-Z0-9_]{0,31}) (?:.* )?bs=(\d+).*\].*)");
  std::string mode;
  std::int64_t requests = 0;
  if (!RE2::FullMatch(name, whole, &mode, &requests)) return std::nullopt;
  const std::int64_t tokens = number_after(name, " toks=");
  const std::int64_t decoded = number_after(name, " g_sq=");
  const std::int64_t prefilled = std::max(tokens - decoded, number_after(name, " c_sq="));
  const AttentionSums of_prefill = sums_in_fields(name, " c_");
  const AttentionSums of_decode = sums_in_fields(name, " g_");
  if (mode == "EXTEND") return step_of({prefill_requests(requests, prefilled, of_prefill)});
  if (mode == "MIXED") {
    const std::int64_t decodes = std::min(number_after(name, " g="), requests);
    return ServerStep{kMixed,
                      {prefill_requests(requests - decodes, prefilled, of_prefill),
                       decode_requests(decodes, decoded, of_decode)}};
  }
  return ServerStep{lower_case(mode),
                    {.decode = decode_requests(requests, std::max(tokens, decoded), of_decode)}};
}

/// Reads "prefill[bs=2 tok=900]" or "decode[bs=117/128 tok=117]", where 128 is the padded batch.
std::optional<ServerStep> atom_step(const std::string& name) {
  const std::int64_t requests = number_after(name, "[bs=");
  if (requests == 0) return std::nullopt;
  const std::int64_t tokens = number_after(name, " tok=");
  const AttentionSums sums = sums_in_fields(name, " ");
  if (name.starts_with("prefill")) return step_of({prefill_requests(requests, tokens, sums)});
  if (const std::int64_t prefills = std::min(number_after(name, " p="), requests); prefills > 0) {
    // Its sums are over both phases, so they say nothing of either.
    const std::int64_t decodes = requests - prefills;
    return step_of({{prefills, std::max<std::int64_t>(tokens - decodes, 0)}, {decodes, decodes}});
  }
  ServedBatch batch{.decode = decode_requests(requests, tokens, sums)};
  const std::int64_t padded = number_after(name, "[bs=" + std::to_string(requests) + "/");
  if (std::max(padded, tokens) <= kMaxBatchTokens) {
    batch.padded_tokens = padded * (batch.decode.tokens / requests);
  }
  return step_of(batch);
}

}  // namespace

std::optional<ServerStep> parse_server_step(std::string_view name) {
  std::optional<ServerStep> step;
  if (name.starts_with("execute_")) {
    step = vllm_step(std::string(name));
  } else if (name.starts_with("step[")) {
    step = sglang_step(std::string(name));
  } else if (name.starts_with("prefill[") || name.starts_with("decode[")) {
    step = atom_step(std::string(name));
  }
  if (!step) return std::nullopt;
  const ServedBatch& batch = step->batch;
  if (std::max({batch.prefill.count, batch.prefill.tokens, batch.decode.count, batch.decode.tokens,
                batch.padded_tokens}) > kMaxBatchTokens) {
    return std::nullopt;
  }
  return step;
}

}  // namespace laptime
