// Reads files of prompts and of conversations. Each function throws, naming the file and the place.
#pragma once

#include "laptime/measure/load/prompt.h"

namespace laptime {

struct PromptLineOptions {
  bool as_requests = false;          ///< A line's other fields are kept for its request.
  bool whole_conversations = false;  ///< Else `conversations` gives its first exchange.
  bool splits_messages = false;      ///< `messages` are a conversation, and not one request.
};

/// Reads a prompt from each line; or JSON lines with `prompt`, `messages`, `conversations` or
/// `turns`, and perhaps `output_tokens`.
std::vector<Prompt> read_prompt_lines(const std::string& path,
                                      const PromptLineOptions& options = {});

/// Whether a line among data is a comment, or the fence of a pasted block.
bool is_comment(std::string_view line);
/// Returns nothing unless `text` is JSON. Else returns it with each such line made empty.
std::optional<std::string> json_without_comments(std::string_view text);

/// Reads each conversation `whole`, or else its first exchange.
std::vector<Prompt> read_sharegpt(const std::string& path, bool whole = false);

/// Reads SGLang's `agentic-trace`: conversations whose turns each list the messages that they add.
std::vector<Prompt> read_agentic_trace(const std::string& path);

}  // namespace laptime
