#include "laptime/measure/load/prompt_files.h"

#include <simdjson.h>

#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/conversation.h"
#include "laptime/measure/load/fields.h"
#include "laptime/measure/load/plan.h"

namespace laptime {
namespace {

std::string text_of_turn(const Value& turn) {
  if (at(turn, "content").is_null()) return text_of(at(turn, "value"));
  return text_of(at(turn, "content"));
}

Object request_fields(const Value& line) {
  if (at(line, "n").number() > 1) {
    throw Error("has n above 1, so tokens of several replies would be timed as one");
  }
  Object fields = members_of(line);
  erase_members(fields, {"messages", "model", "max_tokens", "max_completion_tokens", "stream"});
  return fields;
}

std::optional<Prompt> conversation_in(const List& messages) {
  std::vector<TranscriptMessage> transcript;
  for (const Value& message : messages) {
    Value content = at(message, "content");
    if (content.is_null()) content = at(message, "value");
    transcript.push_back(
        {text_of(at(message, "role")) + text_of(at(message, "from")), std::move(content)});
  }
  return conversation_of(std::move(transcript));
}

/// Returns 0 if the line gives none.
int output_tokens_in(const Value& object) {
  int tokens = 0;
  for (const char* key :
       {"output_tokens", "max_tokens", "max_completion_tokens", "output_length"}) {
    if (at(object, key).is_null()) continue;
    tokens = parse_number<int>(text_of(at(object, key))).value_or(0);
    if (tokens <= 0) throw Error(std::string(key) + " is not a whole number above 0");
  }
  return tokens;
}

Prompt single_prompt_in(const Value& object) {
  if (const auto* text = object.as<std::string>()) return {*text};
  Prompt prompt{text_of(at(object, "prompt")), at(object, "messages"), output_tokens_in(object)};
  if (at(object, "prompt").as<List>() != nullptr) prompt.token_ids = at(object, "prompt");
  if (prompt.text.empty()) prompt.text = text_of(at(object, "text"));
  if (prompt.text.empty() && items_of(prompt.messages).empty()) {
    throw Error("has no prompt, text, messages, conversations or turns");
  }
  return prompt;
}

/// Reads what a user says in each turn: texts, as MT-Bench has them, or objects, as AIPerf has.
Prompt user_turns_in(const List& items) {
  std::vector<Prompt> turns;
  for (const Value& item : items) {
    Prompt& turn = turns.emplace_back(single_prompt_in(item));
    const double delay_ms = at(item, "delay").number().value_or(0);
    turn.think_time = std::clamp<Nanos>(to_nanos(delay_ms * 1e6), 0ns, 24h);
    if (!turn.token_ids.is_null()) throw Error("has a turn of token ids, and not of text");
  }
  return join_turns(std::move(turns));
}

bool is_list_of_texts(const Value& value) {
  return !items_of(value).empty() && items_of(value)[0].as<std::string>() != nullptr;
}

/// Returns nothing for a conversation that has nothing to send.
std::optional<Prompt> prompt_in(const Value& object, const PromptLineOptions& options) {
  if (is_list_of_texts(at(object, "prompt"))) return user_turns_in(items_of(at(object, "prompt")));
  if (!at(object, "prompt").is_null()) return single_prompt_in(object);
  for (const char* key : {"conversations", "conversation"}) {
    const List* turns = at(object, key).as<List>();
    if (turns == nullptr) continue;
    if (options.whole_conversations) return conversation_in(*turns);
    if (turns->size() < 2) return std::nullopt;
    return Prompt{.text = text_of_turn((*turns)[0]), .reply = text_of_turn((*turns)[1])};
  }
  if (const List& turns = items_of(at(object, "turns")); !turns.empty()) {
    return at(turns[0], "role").is_null() ? user_turns_in(turns) : conversation_in(turns);
  }
  if (const List& messages = items_of(at(object, "messages"));
      options.splits_messages && !messages.empty()) {
    return conversation_in(messages);
  }
  return single_prompt_in(object);
}

std::optional<Prompt> prompt_in_line(std::string_view line, const PromptLineOptions& options) {
  if (!line.starts_with('{')) return Prompt{std::string(line)};
  const Value object = parse_json(line);
  std::optional<Prompt> prompt = prompt_in(object, options);
  if (!prompt) return prompt;
  if (options.as_requests) prompt->fields = request_fields(object);
  // A conversation's length is that of each turn that has none of its own.
  if (const int tokens = output_tokens_in(object); tokens > 0 && prompt->is_conversation) {
    const auto set_length = [&](Prompt& turn) {
      if (turn.output_tokens == 0) turn.output_tokens = tokens;
      turn.reply.reset();
    };
    set_length(*prompt);
    std::ranges::for_each(prompt->later_turns, set_length);
  }
  return prompt;
}

/// Returns its first `max_messages`. One without a text has a null content.
std::vector<TranscriptMessage> transcript_in(simdjson::ondemand::array messages,
                                             std::size_t max_messages) {
  std::vector<TranscriptMessage> transcript;
  for (auto item : messages) {
    if (transcript.size() == max_messages) continue;
    TranscriptMessage& message = transcript.emplace_back();
    simdjson::ondemand::object fields;
    if (item.get(fields) != simdjson::SUCCESS) continue;
    for (auto field : fields) {
      const std::string_view key = field.unescaped_key();
      std::string_view text;
      if (field.value().get(text) != simdjson::SUCCESS) continue;
      if (key == "from" || key == "role") message.role = text;
      if (key == "value" || key == "content") message.content = text;
    }
  }
  return transcript;
}

std::optional<Prompt> first_exchange(const std::vector<TranscriptMessage>& transcript) {
  if (transcript.size() < 2 || transcript[0].content.is_null() || transcript[1].content.is_null()) {
    return std::nullopt;
  }
  return Prompt{.text = text_of(transcript[0].content), .reply = text_of(transcript[1].content)};
}

std::optional<Prompt> sharegpt_entry(simdjson::ondemand::object conversation, bool whole) {
  std::vector<TranscriptMessage> transcript;
  bool has_media = false;
  for (auto field : conversation) {
    const std::string_view key = field.unescaped_key();
    simdjson::ondemand::array messages;
    std::string_view path;
    if (key == "conversations" || key == "conversation" || key == "messages") {
      if (field.value().get(messages) != simdjson::SUCCESS) continue;
      transcript = transcript_in(messages, whole ? kUnboundedCount : 2);
    } else if ((key == "image" || key == "video") && field.value().get(path) == simdjson::SUCCESS) {
      has_media = has_media || !path.empty();
    }
  }
  std::optional<Prompt> prompt =
      whole ? conversation_of(std::move(transcript)) : first_exchange(transcript);
  if (prompt) prompt->has_media = has_media;
  return prompt;
}

}  // namespace

bool is_comment(std::string_view line) {
  return line.starts_with("```") || line.starts_with("//") || line.starts_with('#');
}

std::optional<std::string> json_without_comments(std::string_view text) {
  std::string json;
  for (const std::string_view line : split(text, '\n')) {
    if (!is_comment(trim(line))) json += line;
    json += '\n';
    if (trim_front(json).find_first_not_of("{[") == 0) return std::nullopt;
  }
  return json;
}

std::vector<Prompt> read_prompt_lines(const std::string& path, const PromptLineOptions& options) {
  return with_error_prefix(path, [&] {
    const std::string text = read_dataset_file(path);
    if (trim_front(text).starts_with('[') &&
        trim_front(trim_front(text).substr(1)).find_first_of("{\"") == 0) {
      throw Error("is a JSON array; give a prompt on each line, or --dataset-name sharegpt");
    }
    std::vector<Prompt> prompts;
    std::size_t number = 0;
    const std::vector<std::string_view> lines = split(text, '\n');
    const bool has_json = std::ranges::any_of(
        lines, [](std::string_view line) { return trim(line).starts_with('{'); });
    for (const std::string_view line : lines) {
      ++number;
      if (trim(line).empty() || (has_json && is_comment(trim(line)))) continue;
      try {
        if (std::optional<Prompt> prompt = prompt_in_line(trim(line), options)) {
          prompts.push_back(std::move(*prompt));
        }
      } catch (const Error& error) {
        std::string_view problem = error.what();
        // The JSON parser saw this line alone, so the number in its message is replaced.
        consume(problem, "line 1: ");
        throw Error("line " + std::to_string(number) + ": " + std::string(problem));
      }
    }
    if (prompts.empty()) throw Error("holds no prompt");
    return prompts;
  });
}

std::vector<Prompt> read_sharegpt(const std::string& path, bool whole) {
  return with_error_prefix(path, [&] {
    std::vector<Prompt> prompts;
    try {
      const simdjson::padded_string text(read_dataset_file(path));
      simdjson::ondemand::parser parser;
      simdjson::ondemand::document document = parser.iterate(text);
      for (auto conversation : document.get_array()) {
        if (std::optional<Prompt> prompt = sharegpt_entry(conversation.get_object(), whole)) {
          prompts.push_back(std::move(*prompt));
        }
      }
    } catch (const simdjson::simdjson_error& error) {
      throw Error(std::string("is not ShareGPT's JSON array of conversations: ") + error.what());
    }
    if (prompts.empty()) throw Error("holds no conversation of two turns");
    return prompts;
  });
}

std::vector<Prompt> read_agentic_trace(const std::string& path) {
  return with_error_prefix(path, [&] {
    const Value trace = parse_json(read_dataset_file(path));
    std::vector<Prompt> prompts;
    for (const Value& conversation : items_of(at(trace, "conversations"))) {
      List turns = items_of(conversation);
      std::erase_if(turns,
                    [](const Value& turn) { return items_of(at(turn, "messages")).empty(); });
      if (!turns.empty()) prompts.push_back(user_turns_in(turns));
    }
    if (prompts.empty()) {
      throw Error("holds no `conversations`, each a list of turns with `messages`");
    }
    return prompts;
  });
}

}  // namespace laptime
