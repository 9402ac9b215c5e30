// What one request for text asks, and the turns that follow it in its conversation.
#pragma once

#include "laptime/base/value.h"

namespace laptime {

/// A part of a prompt. Prompts that begin with blocks of the same ids begin with the same text.
struct PromptBlock {
  std::uint64_t id = 0;
  std::size_t size = 0;  ///< In any one unit for the whole prompt.
};

struct Prompt {
  std::string text;
  Value messages;  ///< For chat, in place of the text.
  int output_tokens = 0;
  Value token_ids;  ///< For completions, in place of the text.
  /// A conversation's own reply, which gives the length to ask for.
  std::optional<std::string> reply;
  Object fields;           ///< Fields of this request alone, such as `tools`.
  bool has_media = false;  ///< An image or a video goes with it.
  bool is_repeat = false;  ///< This round has sent it already.

  bool is_conversation = false;     ///< It was read as a whole one, however few turns it has.
  std::vector<Prompt> later_turns;  ///< Each holds only what its user adds.
  Nanos think_time{};               ///< Before a later turn, if its file says.

  std::vector<PromptBlock> blocks;
  std::string routing_key;  ///< Asks SGLang's router for the worker that has its prefix.
};

}  // namespace laptime
