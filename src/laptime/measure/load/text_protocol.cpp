// Requests streamed completions and chat.
#include <fmt/format.h>

#include <utility>

#include "laptime/base/json.h"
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
  TextProtocol(HttpLoop& loop, const LoadPlan& plan, PromptSource& prompts)
      : loop_(loop), plan_(plan), prompts_(prompts) {}

  void prepare(RequestId id) override {
    if (next_) return;
    Prompt prompt = prompts_.next(id);
    const int tokens = asked_tokens(plan_, prompt, id);
    next_ = Prepared{tokens, text_of(text_body(plan_, std::move(prompt), id))};
  }

  void start(RequestId id, Measurement& into, std::function<void()> done) override {
    prepare(id);
    Prepared prepared = std::exchange(next_, std::nullopt).value();
    into.asked_tokens = prepared.asked_tokens;
    const auto stream = std::make_shared<TextStream>(into, plan_);
    const bool is_native = plan_.api == Api::kGenerate;
    HttpRequest request{
        .method = "POST",
        .path = plan_.endpoint + plan_.query,
        .json = std::move(prepared.json),
        .stall = plan_.stall,
        .max_bytes = plan_.max_bytes.value_or(is_native ? kMaxNativeStreamBytes : kMaxStreamBytes),
        .has_small_pieces = !is_native,
        .sink = [stream](std::string_view piece, Nanos now) { return stream->add(piece, now); }};
    if (plan_.request_id_prefix && id.round > 0) {
      request.headers.push_back(
          fmt::format("x-request-id: {}{}", *plan_.request_id_prefix, measured_++));
    }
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

  HttpLoop& loop_;
  const LoadPlan& plan_;
  PromptSource& prompts_;
  std::optional<Prepared> next_;
  std::size_t measured_ = 0;
};

}  // namespace

std::unique_ptr<Protocol> text_protocol(HttpLoop& loop, const LoadPlan& plan,
                                        PromptSource& prompts) {
  return std::make_unique<TextProtocol>(loop, plan, prompts);
}

}  // namespace laptime
