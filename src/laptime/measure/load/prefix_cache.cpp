#include "laptime/measure/load/prefix_cache.h"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "laptime/base/error.h"
#include "laptime/base/hash.h"
#include "laptime/base/json.h"
#include "laptime/measure/load/protocol.h"
#include "laptime/measure/load/queries.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

// Blocks of text grow with their place in it. A shared prefix is then found to within a few tokens
// or 2%, and a long prompt has only a few hundred blocks.
constexpr std::size_t kMinBlockBytes = 16;
constexpr std::size_t kBytesBeforePerBlockByte = 50;

/// Returns the prompt's text in the order in which a chat template puts it.
std::string text_as_sent(const Prompt& prompt) {
  if (!prompt.token_ids.is_null()) return text_of(prompt.token_ids);
  std::string text;
  if (const Value* tools = find(prompt.fields, "tools")) text = text_of(*tools);
  if (prompt.messages.is_null()) return text + prompt.text;
  for (const Value& message : items_of(prompt.messages)) text += text_of(at(message, "content"));
  return text;
}

/// Adds the prompt's prefixes to `seen`, and returns the share of it that was there.
double share_seen_before(const std::vector<PromptBlock>& blocks,
                         std::unordered_set<std::uint64_t>& seen) {
  std::uint64_t prefix = 0;
  std::size_t known = 0;
  std::size_t all = 0;
  for (const PromptBlock& block : blocks) {
    prefix = hash_pair(prefix, hash_pair(block.id, block.size));
    all += block.size;
    if (!seen.insert(prefix).second) known = all;
  }
  return all == 0 ? 0 : static_cast<double>(known) / static_cast<double>(all);
}

}  // namespace

std::vector<PromptBlock> blocks_of(const Prompt& prompt) {
  const std::string text = text_as_sent(prompt);
  std::vector<PromptBlock> blocks;
  for (std::size_t start = 0; start < text.size(); start += blocks.back().size) {
    const std::string_view part = std::string_view(text).substr(
        start, std::max(kMinBlockBytes, start / kBytesBeforePerBlockByte));
    blocks.push_back({hash_text(part), part.size()});
  }
  return blocks;
}

void count_reusable_tokens(std::deque<Measurement>& requests) {
  std::unordered_set<std::uint64_t> seen;
  std::unordered_map<std::size_t, double> history_tokens;  // by conversation
  for (Measurement& request : requests) {
    if (!request.succeeded() || !request.input_tokens) continue;
    const double input = *request.input_tokens;
    double& history = history_tokens[request.conversation];
    request.reusable_tokens = std::min(history, input);
    if (request.turn == 0) {
      request.reusable_tokens = std::round(share_seen_before(request.blocks, seen) * input);
    }
    history = input + request.output_tokens.value_or(0);
  }
}

void flush_prefix_cache(HttpLoop& loop, const LoadPlan& plan) {
  const bool of_vllm = plan.engine == Engine::kVllm ||
                       (plan.engine == Engine::kOther && plan.backend.starts_with("vllm"));
  // SGLang waits for up to `timeout` seconds to become idle.
  std::string path = fmt::format("/flush_cache?timeout={:g}", to_double(plan.flush_timeout) / 1e9);
  if (of_vllm) path = "/reset_prefix_cache";
  const HttpReply reply = ask_server(loop, {.method = "POST", .path = path}, plan.timeout);
  std::string failure = failure_reason(reply, plan);
  if (failure.empty() && text_of(at(json_or_null(reply.body), "success")) == "false") {
    failure = "the cache is still in use";
  }
  if (failure.empty() || is_interrupted()) return;
  if (of_vllm) failure += "; vLLM has that path only with VLLM_SERVER_DEV_MODE=1";
  throw Error("--flush-cache: " + plan.server.url + path + ": " + failure);
}

}  // namespace laptime
