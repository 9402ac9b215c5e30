#include "laptime/measure/load/text_stream.h"

#include <simdjson.h>

#include "laptime/base/text.h"

namespace laptime {
namespace {

using Element = simdjson::dom::element;

// A server that never ends an event must not fill the client's memory.
constexpr std::size_t kMaxEventBytes = std::size_t{16} << 20U;
// No request has so many tokens. A larger count is garbage, and is ignored.
constexpr double kMaxTokenCount = 1e12;

/// What one event says. Its texts are valid until the next event is parsed.
struct Chunk {
  std::string_view text;
  bool is_reasoning = false;
  bool has_output = false;
  bool is_blank = false;  ///< A token that has no text, or else a sign of life.
  std::string_view finish;
  std::string_view refusal;
  bool is_error = false;
  bool is_cumulative = false;  ///< The text may be all that came so far.
};

std::string_view string_in(Element value) {
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS) return "";
  return text;
}

void for_each_field(Element value, auto&& visit) {
  simdjson::dom::object object;
  if (value.get(object) != simdjson::SUCCESS) return;
  for (const auto& [key, member] : object) {
    if (!member.is_null()) visit(key, member);
  }
}

void read_count(Element value, std::optional<double>& into) {
  double count = 0;
  if (value.get(count) == simdjson::SUCCESS && count >= 0 && count < kMaxTokenCount) into = count;
}

/// Reads one of `choices`. An event that only names the role, or only finishes, is no token.
void read_choice(Element choice, Chunk& chunk) {
  bool has_text = false;
  bool has_role = false;
  const auto take = [&](std::string_view key, Element value) {
    if (equals_literal(key, "text") || equals_literal(key, "content") ||
        equals_literal(key, "reasoning_content") || equals_literal(key, "reasoning")) {
      has_text = true;
      if (chunk.text.empty()) {
        chunk.text = string_in(value);
        chunk.is_reasoning = key.starts_with("reasoning");
      }
    }
    if (equals_literal(key, "tool_calls")) {
      chunk.has_output = value.at(0).error() == simdjson::SUCCESS;
    }
    if (equals_literal(key, "function_call")) chunk.has_output = true;
    if (equals_literal(key, "role")) has_role = true;
    if (equals_literal(key, "refusal")) chunk.refusal = string_in(value);
    if (equals_literal(key, "finish_reason")) chunk.finish = string_in(value);
  };
  for_each_field(choice, [&](std::string_view key, Element value) {
    if (equals_literal(key, "delta")) {
      for_each_field(value, take);
    } else {
      take(key, value);
    }
  });
  chunk.has_output = chunk.has_output || !chunk.text.empty();
  chunk.is_blank = !chunk.has_output && has_text && !has_role && chunk.finish.empty();
}

void read_usage(Element usage, Measurement& request) {
  for_each_field(usage, [&](std::string_view key, Element value) {
    if (key == "prompt_tokens") read_count(value, request.input_tokens);
    if (key == "completion_tokens") read_count(value, request.output_tokens);
    if (key == "cached_tokens") read_count(value, request.cached_tokens);
    if (key == "prompt_tokens_details") read_usage(value, request);
  });
}

/// Reads SGLang's reply to `return_cached_tokens_details`, which counts tokens by where they were
/// kept.
void read_cache_tiers(Element extension, Measurement& request) {
  Element tiers;
  if (extension["cached_tokens_details"].get(tiers) != simdjson::SUCCESS || tiers.is_null()) return;
  double total = 0;
  for_each_field(tiers, [&](std::string_view key, Element value) {
    std::optional<double> count;
    if (key == "device" || key == "host" || key == "storage") read_count(value, count);
    total += count.value_or(0);
  });
  request.cached_tokens = total;
}

/// Reads an event of SGLang's own API. It has output if its running count of tokens grew.
void read_native_event(Element event, Element info, Chunk& chunk, Measurement& request) {
  const double before = request.output_tokens.value_or(0);
  read_usage(info, request);
  Element inner;
  if (event["text"].get(inner) == simdjson::SUCCESS) chunk.text = string_in(inner);
  if (info["finish_reason"]["type"].get(inner) == simdjson::SUCCESS) {
    chunk.finish = string_in(inner);
  }
  const bool has_token = request.output_tokens > before;
  chunk.has_output = has_token && !chunk.text.empty();
  chunk.is_blank = has_token && chunk.text.empty();
  chunk.is_cumulative = true;
}

Chunk read_chunk(Element event, Measurement& request) {
  Chunk chunk;
  for_each_field(event, [&](std::string_view key, Element value) {
    Element inner;
    if (equals_literal(key, "choices") && value.at(0).get(inner) == simdjson::SUCCESS) {
      read_choice(inner, chunk);
    }
    if (equals_literal(key, "usage")) read_usage(value, request);
    if (equals_literal(key, "sglext")) read_cache_tiers(value, request);
    if (equals_literal(key, "meta_info") && event["choices"].error() != simdjson::SUCCESS) {
      read_native_event(event, value, chunk, request);
    }
    if (equals_literal(key, "timings") && !request.cached_tokens &&
        value["cache_n"].get(inner) == simdjson::SUCCESS) {
      read_count(inner, request.cached_tokens);
    }
    if (equals_literal(key, "error") ||
        (equals_literal(key, "object") && string_in(value) == "error")) {
      chunk.is_error = true;
    }
  });
  return chunk;
}

/// The result is valid until the next call. Bytes that are not UTF-8 become '?', since a server may
/// cut a character between two tokens and write the bytes raw.
std::optional<Element> parse_event(std::string_view data) {
  thread_local simdjson::dom::parser parser;
  Element event;
  simdjson::error_code error = parser.parse(data.data(), data.size()).get(event);
  if (error == simdjson::UTF8_ERROR) {
    std::string plain(data);
    std::ranges::replace_if(
        plain, [](char c) { return static_cast<unsigned char>(c) > 127; }, '?');
    error = parser.parse(plain).get(event);
  }
  if (error != simdjson::SUCCESS) return std::nullopt;
  return event;
}

void append_text(const Chunk& chunk, std::string& text) {
  if (chunk.is_cumulative && chunk.text.starts_with(text)) text.clear();
  text += chunk.text;
}

void fail_by_finish(Measurement& request, const Chunk& chunk, const LoadPlan& plan) {
  if (chunk.finish == "abort" || chunk.finish == "error") {
    fail(request, Fault::kError, "it finished with " + std::string(chunk.finish), plan);
  }
  if (!chunk.refusal.empty()) {
    fail(request, Fault::kRefused, std::string(chunk.refusal), plan);
  } else if (chunk.finish == "content_filter") {
    fail(request, Fault::kRefused, "content_filter", plan);
  }
}

}  // namespace

Flow TextStream::add(std::string_view piece, Nanos now) {
  splitter_.add(piece, [this, &now](const ServerEvent& event) { take(event, now); });
  if (splitter_.pending() > kMaxEventBytes) {
    fail(request_, Fault::kOversized, "one event is over 16 MiB", plan_);
  }
  if (request_.fault != Fault::kNone) return Flow::kStop;
  if (done_) return Flow::kComplete;
  return progressed_ == now ? Flow::kProgress : Flow::kNothingNew;
}

void TextStream::take(const ServerEvent& event, Nanos now) {
  if (done_ || request_.fault != Fault::kNone) return;
  any_event_ = true;
  if (event.is_error) {
    fail(request_, Fault::kError, error_message(event.data), plan_);
    return;
  }
  done_ = event.data == "[DONE]";
  if (done_) return;
  const std::optional<Element> json = parse_event(event.data);
  if (!json) {
    fail(request_, Fault::kBadReply, "an event is not JSON: " + std::string(event.data), plan_);
    return;
  }
  const Chunk chunk = read_chunk(*json, request_);
  if (chunk.is_error) {
    fail(request_, Fault::kError, error_message(event.data), plan_);
    return;
  }
  if (chunk.is_blank && request_.outputs.empty()) {
    blanks_.push_back(now);
  } else if (chunk.has_output || chunk.is_blank) {
    request_.outputs.push_back(now);
  }
  if (chunk.has_output || !chunk.finish.empty()) progressed_ = now;
  if (plan_.keeps_text) append_text(chunk, request_.text);
  if (keeps_reply_) append_text(chunk, chunk.is_reasoning ? reasoning_ : answer_);
  if (!chunk.finish.empty() || (finished_ && chunk.has_output)) finished_ = now;
  fail_by_finish(request_, chunk, plan_);
}

void TextStream::finish(const HttpReply& reply) {
  if (reply.end == HttpEnd::kWhole) {
    splitter_.finish([&](const ServerEvent& event) { take(event, reply.ended); });
  }
  fail_by_reply(request_, reply, plan_);
  if (!any_event_) {
    fail(request_, Fault::kBadReply,
         "the reply is no event stream: " + error_message(splitter_.stray()), plan_);
  }
  if (!finished_) fail(request_, Fault::kCutShort, "the stream ended with no finish_reason", plan_);
  if (request_.outputs.empty() && !(request_.output_tokens > 0)) {
    fail(request_, Fault::kBadReply, "the reply has no output", plan_);
  }
  request_.ended = request_.fault == Fault::kNone ? finished_ : reply.ended;
  if (request_.succeeded() && request_.outputs.empty()) {
    request_.outputs = blanks_;
    if (blanks_.empty()) request_.outputs.push_back(finished_.value());
  }
  // The reply had output, so a count of 0 is no count.
  if (request_.output_tokens == 0) request_.output_tokens.reset();
  request_.bytes = reply.bytes;
  if (!request_.text.empty()) request_.text = plan_.secrets.remove_from(request_.text);
}

}  // namespace laptime
