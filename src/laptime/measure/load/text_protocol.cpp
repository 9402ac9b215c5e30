// Requests streamed completions and chat, and carries each conversation's history.
#include <fmt/format.h>

#include <unordered_map>

#include "laptime/base/check.h"
#include "laptime/base/json.h"
#include "laptime/measure/load/conversation.h"
#include "laptime/measure/load/text_body.h"
#include "laptime/measure/load/text_stream.h"

namespace laptime {
namespace {

// The default of --max-reply-mb.
constexpr std::uint64_t kMaxStreamBytes = std::uint64_t{256} << 20U;
// Each event of SGLang's own API repeats the text so far, so a stream grows with its square.
constexpr std::uint64_t kMaxNativeStreamBytes = std::uint64_t{64} << 30U;

class TextProtocol : public Protocol {
 public:
  TextProtocol(HttpThreads& threads, const LoadPlan& plan, PromptSource& prompts)
      : threads_(threads), plan_(plan), prompts_(prompts) {}

  void prepare(RequestId id) override { prepare_turn(id, prompts_.next(id)); }

  void start(RequestId id, Measurement& into, std::function<void()> done) override {
    if (!next_turns_.contains(id.index)) prepare(id);
    PreparedTurn turn = std::move(next_turns_.extract(id.index).mapped());
    into.asked_tokens = turn.asked_tokens;
    into.blocks = std::move(turn.prompt.blocks);
    const bool goes_on = !turn.prompt.later_turns.empty();
    if (goes_on) into.think_time = think_time_before(turn.prompt.later_turns.front(), id);
    const auto stream = std::make_shared<TextStream>(into, plan_, goes_on);
    HttpRequest request = request_for(id, turn);
    request.sink = [stream](std::string_view piece, Nanos now) { return stream->add(piece, now); };
    into.sent = HttpLoop::now();
    request.deadline = into.sent + plan_.timeout;
    threads_.send(std::move(request), [this, id, stream, &into, prompt = std::move(turn.prompt),
                                       done = std::move(done)](HttpReply& reply) mutable {
      into.sent = reply.sent;
      stream->finish(reply);
      if (into.think_time && into.succeeded()) {
        prepare_turn({id.round, id.index, id.turn + 1},
                     next_turn(std::move(prompt), stream->reply(), plan_.api == Api::kChat));
      }
      done();
    });
  }

  void abandon() override { next_turns_.clear(); }

 private:
  struct PreparedTurn {
    int asked_tokens;
    std::string json;
    Prompt prompt;
  };

  void prepare_turn(RequestId id, Prompt prompt) {
    PreparedTurn turn{asked_tokens(plan_, prompt, id), text_of(text_body(plan_, prompt, id))};
    if (prompt.later_turns.empty()) {  // so no later request needs the text
      prompt = {.blocks = std::move(prompt.blocks), .routing_key = std::move(prompt.routing_key)};
    }
    turn.prompt = std::move(prompt);
    const bool is_new = next_turns_.emplace(id.index, std::move(turn)).second;
    CHECK(is_new);
  }

  [[nodiscard]] Nanos think_time_before(const Prompt& turn, RequestId id) const {
    if (id.round == 0) return 0ns;
    return plan_.think_time.value_or(turn.think_time);
  }

  HttpRequest request_for(RequestId id, PreparedTurn& turn) {
    const bool is_native = plan_.api == Api::kGenerate;
    HttpRequest request{
        .method = "POST",
        .path = plan_.endpoint + plan_.query,
        .json = std::move(turn.json),
        .stall = plan_.stall,
        .max_bytes = plan_.max_bytes.value_or(is_native ? kMaxNativeStreamBytes : kMaxStreamBytes),
        .has_small_pieces = !is_native};
    if (plan_.request_id_prefix && id.round > 0) {
      request.headers.push_back(
          fmt::format("x-request-id: {}{}", *plan_.request_id_prefix, measured_++));
    }
    if (!turn.prompt.routing_key.empty()) {
      request.headers.push_back("X-SGL-Routing-Key: " + turn.prompt.routing_key);
    }
    return request;
  }

  HttpThreads& threads_;
  const LoadPlan& plan_;
  PromptSource& prompts_;
  std::unordered_map<std::size_t, PreparedTurn> next_turns_;  // by conversation
  std::size_t measured_ = 0;
};

}  // namespace

std::unique_ptr<Protocol> text_protocol(HttpThreads& threads, const LoadPlan& plan,
                                        PromptSource& prompts) {
  return std::make_unique<TextProtocol>(threads, plan, prompts);
}

}  // namespace laptime
