#include "laptime/measure/load/conversation.h"

#include <algorithm>
#include <array>
#include <utility>

#include "laptime/base/check.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// ShareGPT names a reply after the service that gave it.
constexpr std::array kAssistantRoles{"assistant", "gpt", "chatgpt", "bing",
                                     "bard",      "bot", "model",   "function_call"};

Value chat_message(const char* role, Value content) {
  return Object{{"role", role}, {"content", std::move(content)}};
}

/// A tool's result becomes a user's message, since the server's own reply made no such call.
const char* chat_role(const TranscriptMessage& message, std::size_t position) {
  const std::string role = lower_case(message.role);
  if (role.empty()) return position % 2 == 0 ? "user" : "assistant";
  if (role == "system" || role == "developer") return "system";
  return std::ranges::count(kAssistantRoles, role) > 0 ? "assistant" : "user";
}

/// One plain message is kept as text, which any API takes.
Prompt turn_of(List messages) {
  const auto* text = at(messages.front(), "content").as<std::string>();
  if (messages.size() == 1 && text != nullptr) return {.text = *text};
  return {.messages = std::move(messages)};
}

}  // namespace

std::optional<Prompt> conversation_of(std::vector<TranscriptMessage> transcript) {
  std::vector<Prompt> turns;
  List unanswered;
  bool has_user_spoken = false;
  for (std::size_t i = 0; i < transcript.size(); ++i) {
    const std::string_view role = chat_role(transcript[i], i);
    Value& content = transcript[i].content;
    if (role != "assistant") {
      if (trim(text_of(content)).empty()) continue;
      has_user_spoken = has_user_spoken || role == "user";
      unanswered.push_back(chat_message(chat_role(transcript[i], i), std::move(content)));
    } else if (std::exchange(has_user_spoken, false)) {
      Prompt& turn = turns.emplace_back(turn_of(std::exchange(unanswered, {})));
      if (!text_of(content).empty()) turn.reply = text_of(content);
    }
  }
  if (has_user_spoken) turns.push_back(turn_of(std::move(unanswered)));
  if (turns.empty()) return std::nullopt;
  return join_turns(std::move(turns));
}

Prompt join_turns(std::vector<Prompt> turns) {
  CHECK(!turns.empty());
  Prompt first = std::move(turns.front());
  turns.erase(turns.begin());
  first.later_turns = std::move(turns);
  first.is_conversation = true;
  return first;
}

List messages_of(const Prompt& prompt) {
  if (prompt.messages.is_null()) return {chat_message("user", prompt.text)};
  return items_of(prompt.messages);
}

Prompt next_turn(Prompt previous, const std::string& reply, bool is_chat) {
  CHECK(!previous.later_turns.empty());
  const Prompt added = std::move(previous.later_turns.front());
  previous.later_turns.erase(previous.later_turns.begin());
  previous.output_tokens = added.output_tokens;
  if (!is_chat) {
    previous.text += reply + "\n" + added.text;
    return previous;
  }
  List history = messages_of(previous);
  history.push_back(chat_message("assistant", reply));
  std::ranges::move(messages_of(added), std::back_inserter(history));
  previous.messages = std::move(history);
  previous.text.clear();
  return previous;
}

}  // namespace laptime
