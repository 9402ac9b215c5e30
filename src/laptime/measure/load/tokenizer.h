// The model's tokenizer and chat template, through the server that has them.
//
// vLLM, SGLang and llama.cpp have the same paths but different keys. Each ignores the keys of the
// others, so one request serves all three.
#pragma once

#include "laptime/measure/load/plan.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

/// The text that a template puts around one user's message, up to where the reply begins.
struct ChatTemplate {
  std::string before;
  std::string after;
  bool trims = false;

  [[nodiscard]] std::string apply(std::string_view text) const;
};

/// Each call returns nothing if the server cannot do it. The loop and the plan must outlive this
/// object.
class ServerTokenizer {
 public:
  ServerTokenizer(HttpLoop& loop, const LoadPlan& plan) : loop_(loop), plan_(plan) {}

  /// `with_special` adds what the server adds to any prompt, such as BOS.
  std::optional<List> encode(std::string_view text, bool with_special);
  std::optional<std::string> decode(const List& tokens);
  /// `arguments` are the template's own, such as `enable_thinking`.
  std::optional<ChatTemplate> chat_template(const Object& arguments);
  /// Returns the text of the token that begins every prompt, or an empty text if there is none.
  std::string bos_text();

 private:
  Value post(const std::string& path, Object fields);
  std::optional<std::string> render(std::string_view message, const Object& arguments);

  HttpLoop& loop_;
  const LoadPlan& plan_;
  bool has_failed_ = false;  // so that a server without a tokenizer is not asked for each prompt
};

}  // namespace laptime
