// Streamed completions and chat.
#include <utility>
#include "laptime/base/text.h"
#include "laptime/load/shapes.h"
#include "laptime/load/text_stream.h"
#include "laptime/report/json_value.h"

namespace laptime {
namespace {

class TextProtocol : public Protocol {
 public:
  TextProtocol(HttpLoop& loop, const LoadPlan& plan, PromptSource& prompts)
      : loop_(loop), plan_(plan), prompts_(prompts) {}

  void prepare(RequestId id) override {
    if (next_) return;
    Prompt prompt = prompts_.next(id);
    for (const char* key : {"max_tokens", "max_completion_tokens"}) {
      if (const Value* given = find(plan_.extra_body, key)) {
        prompt.output_tokens = parse_number<int>(text_of(*given)).value_or(prompt.output_tokens);
      }
    }
    next_ = Prepared{prompt.output_tokens, text_of(body(std::move(prompt)))};
  }

  void start(RequestId id, Measurement& into, std::function<void()> done) override {
    prepare(id);
    Prepared prepared = *std::exchange(next_, std::nullopt);
    into.asked_tokens = prepared.asked_tokens;
    const auto stream = std::make_shared<TextStream>(into, plan_);
    HttpRequest request{
        .method = "POST",
        .path = plan_.endpoint + plan_.query,
        .json = std::move(prepared.json),
        .stall = plan_.stall,
        .most_bytes = plan_.most_bytes.value_or(std::uint64_t{256} << 20U),
        .has_small_pieces = true,
        .sink = [stream](std::string_view piece, Nanos now) { return stream->add(piece, now); }};
    into.sent = HttpLoop::now();
    request.deadline = into.sent + plan_.timeout;
    loop_.send(std::move(request), [stream, done = std::move(done)](HttpReply& reply) {
      stream->finish(reply);
      done();
    });
  }

 private:
  struct Prepared {
    int asked_tokens;
    std::string json;
  };

  [[nodiscard]] Object body(Prompt prompt) const {
    Object fields{{"model", plan_.served_model},
                  {"stream", true},
                  {"stream_options", Object{{"include_usage", true}}},
                  {"max_tokens", prompt.output_tokens}};
    if (plan_.api == Api::kChat) {
      if (prompt.messages.is_null()) {
        prompt.messages =
            List{Value(Object{{"role", "user"}, {"content", std::move(prompt.text)}})};
      }
      append(fields, {{"max_completion_tokens", prompt.output_tokens},
                      {"messages", std::move(prompt.messages)}});
    } else {
      fields.push_back({"prompt", prompt.token_ids.is_null() ? Value(std::move(prompt.text))
                                                             : prompt.token_ids});
    }
    if (plan_.prompts.ignore_eos) fields.push_back({"ignore_eos", true});
    for (const auto& [key, value] : plan_.extra_body) set_member(fields, key, value);
    std::erase_if(fields, [](const Member& member) { return member.value.is_null(); });
    return fields;
  }

  HttpLoop& loop_;
  const LoadPlan& plan_;
  PromptSource& prompts_;
  std::optional<Prepared> next_;
};

}  // namespace

std::unique_ptr<Protocol> text_protocol(HttpLoop& loop, const LoadPlan& plan,
                                        PromptSource& prompts) {
  return std::make_unique<TextProtocol>(loop, plan, prompts);
}

}  // namespace laptime
