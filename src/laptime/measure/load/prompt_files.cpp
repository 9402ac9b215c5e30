#include "laptime/measure/load/prompt_files.h"

#include <simdjson.h>

#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/fields.h"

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

/// Parses one line. Returns nothing for a conversation without a reply.
std::optional<Prompt> prompt_in(std::string_view line, bool as_request) {
  if (!line.starts_with('{')) return Prompt{std::string(line)};
  const Value object = parse_json(line);
  for (const char* key : {"conversations", "conversation"}) {
    const List* turns = at(object, key).as<List>();
    if (turns == nullptr || !at(object, "prompt").is_null()) continue;
    if (turns->size() < 2) return std::nullopt;
    return Prompt{.text = text_of_turn((*turns)[0]), .reply = text_of_turn((*turns)[1])};
  }
  Prompt prompt{text_of(at(object, "prompt")), at(object, "messages")};
  if (at(object, "prompt").as<List>() != nullptr) prompt.token_ids = at(object, "prompt");
  if (prompt.text.empty()) prompt.text = text_of(at(object, "text"));
  if (prompt.text.empty() && items_of(prompt.messages).empty()) {
    throw Error("has no prompt, text, messages or conversations");
  }
  for (const char* key : {"output_tokens", "max_tokens", "output_length"}) {
    if (at(object, key).is_null()) continue;
    prompt.output_tokens = parse_number<int>(text_of(at(object, key))).value_or(0);
    if (prompt.output_tokens <= 0) throw Error(std::string(key) + " is not a whole number above 0");
  }
  if (as_request) prompt.fields = request_fields(object);
  return prompt;
}

/// Among JSON lines, a comment or the fence of a pasted block is no prompt.
bool is_comment(std::string_view line) {
  return line.starts_with("```") || line.starts_with("//") || line.starts_with('#');
}

/// Returns the texts of the first two turns, or none if either has no text.
std::vector<std::string_view> first_turns(simdjson::ondemand::array turns) {
  std::vector<std::string_view> texts;
  bool is_whole = true;
  for (auto turn : turns) {
    if (texts.size() < 2 && turn["value"].get(texts.emplace_back()) != simdjson::SUCCESS) {
      is_whole = false;
    }
  }
  if (!is_whole) texts.clear();
  return texts;
}

std::optional<Prompt> first_exchange(simdjson::ondemand::object conversation) {
  std::vector<std::string_view> texts;
  bool has_media = false;
  for (auto field : conversation) {
    const std::string_view key = field.unescaped_key();
    simdjson::ondemand::array turns;
    std::string_view path;
    if (key == "conversations" || key == "conversation") {
      if (field.value().get(turns) == simdjson::SUCCESS) texts = first_turns(turns);
    } else if ((key == "image" || key == "video") && field.value().get(path) == simdjson::SUCCESS) {
      has_media = has_media || !path.empty();
    }
  }
  if (texts.size() < 2) return std::nullopt;
  return Prompt{
      .text = std::string(texts[0]), .reply = std::string(texts[1]), .has_media = has_media};
}

}  // namespace

std::vector<Prompt> read_prompt_lines(const std::string& path, bool as_requests) {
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
        if (std::optional<Prompt> prompt = prompt_in(trim(line), as_requests)) {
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

std::vector<Prompt> read_sharegpt(const std::string& path) {
  return with_error_prefix(path, [&] {
    std::vector<Prompt> prompts;
    try {
      const simdjson::padded_string text(read_dataset_file(path));
      simdjson::ondemand::parser parser;
      simdjson::ondemand::document document = parser.iterate(text);
      for (auto conversation : document.get_array()) {
        if (std::optional<Prompt> prompt = first_exchange(conversation.get_object())) {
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

}  // namespace laptime
