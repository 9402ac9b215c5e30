#include "laptime/measure/load/tokenizer.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/protocol.h"
#include "laptime/measure/load/queries.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

// The server renders its template around this message, which shows what comes before and after.
constexpr std::string_view kMessageMarker = "laptimemessage";

std::optional<std::string> text_in_reply(const Value& reply) {
  for (const char* key : {"prompt", "text", "content"}) {
    if (const auto* text = at(reply, key).as<std::string>()) return *text;
  }
  return std::nullopt;
}

}  // namespace

std::string ChatTemplate::apply(std::string_view text) const {
  if (trims) text = trim(text);
  return fmt::format("{}{}{}", before, text, after);
}

Value ServerTokenizer::post(const std::string& path, Object fields) {
  if (is_interrupted()) return {};
  fields.push_back({"model", plan_.served_model});
  const HttpReply reply =
      ask_server(loop_, {.method = "POST", .path = path, .json = text_of(fields)}, kProbeTimeout);
  if (!reply.is_success()) return {};
  return json_or_null(reply.body);
}

std::optional<List> ServerTokenizer::encode(std::string_view text, bool with_special) {
  if (has_failed_) return std::nullopt;
  const Value reply = post("/tokenize", {{"prompt", text},
                                         {"add_special_tokens", with_special},
                                         {"content", text},
                                         {"add_special", with_special}});
  const List* tokens = at(reply, "tokens").as<List>();
  has_failed_ = tokens == nullptr;
  if (tokens == nullptr) return std::nullopt;
  return *tokens;
}

std::optional<std::string> ServerTokenizer::decode(const List& tokens) {
  return text_in_reply(post("/detokenize", {{"tokens", tokens}, {"skip_special_tokens", false}}));
}

std::optional<std::string> ServerTokenizer::render(std::string_view message,
                                                   const Object& arguments) {
  Object fields{{"messages", List{Value(Object{{"role", "user"}, {"content", message}})}}};
  if (!arguments.empty()) fields.push_back({"chat_template_kwargs", arguments});
  const Value reply = post("/tokenize", fields);
  if (const List& tokens = items_of(at(reply, "tokens")); !tokens.empty()) return decode(tokens);
  return text_in_reply(post("/apply-template", std::move(fields)));  // llama.cpp
}

std::optional<ChatTemplate> ServerTokenizer::chat_template(const Object& arguments) {
  const std::optional<std::string> text = render(kMessageMarker, arguments);
  if (!text || !contains(*text, kMessageMarker)) return std::nullopt;
  const std::size_t place = text->rfind(kMessageMarker);
  return ChatTemplate{.before = text->substr(0, place),
                      .after = text->substr(place + kMessageMarker.size()),
                      .trims = render(fmt::format(" {} ", kMessageMarker), arguments) == text};
}

std::string ServerTokenizer::bos_text() {
  const List with = encode(kMessageMarker, true).value_or(List{});
  const List without = encode(kMessageMarker, false).value_or(List{});
  if (with.empty() || without.empty() || with[0].number() == without[0].number()) return "";
  return decode({with[0]}).value_or("");
}

}  // namespace laptime
