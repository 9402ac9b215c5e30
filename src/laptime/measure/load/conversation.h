// Conversations: dividing a transcript into turns, and carrying the history from turn to turn.
#pragma once

#include "laptime/measure/load/prompt.h"

namespace laptime {

struct TranscriptMessage {
  std::string role;  ///< As the file spells it. Where it is empty, user and assistant alternate.
  Value content;
};

/// Returns the first turn, which holds the later ones; or nothing if the user says nothing. A turn
/// is all that comes between two replies. The transcript's replies are not sent.
std::optional<Prompt> conversation_of(std::vector<TranscriptMessage> transcript);

/// Makes one conversation of `turns`, of which there must be one.
Prompt join_turns(std::vector<Prompt> turns);

/// Returns the turn after `previous`, with all that was said and with the server's `reply`.
Prompt next_turn(Prompt previous, const std::string& reply, bool is_chat);

/// Returns the prompt's messages, or else its text as a user's message.
List messages_of(const Prompt& prompt);

}  // namespace laptime
