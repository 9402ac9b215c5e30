// Reads files of prompts.
#pragma once

#include "laptime/base/value.h"

namespace laptime {

struct Prompt {
  std::string text;
  Value messages;  ///< For chat, in place of the text.
  int output_tokens = 0;
  Value token_ids;  ///< For completions, in place of the text.
  std::optional<std::string>
      reply;               ///< A conversation's own reply, which gives the length to ask for.
  Object fields;           ///< Fields of this request alone, such as `tools`.
  bool has_media = false;  ///< An image or a video goes with it.
  bool is_repeat = false;  ///< This round has sent it already.
};

/// Reads a prompt from each line; or JSON lines with `prompt`, `messages` or `conversations`, and
/// perhaps `output_tokens`. With `as_requests`, a line's other fields are kept for its request.
/// Throws, naming the file and the line.
std::vector<Prompt> read_prompt_lines(const std::string& path, bool as_requests = false);

/// Reads the first exchange of each conversation that has one.
std::vector<Prompt> read_sharegpt(const std::string& path);

}  // namespace laptime
