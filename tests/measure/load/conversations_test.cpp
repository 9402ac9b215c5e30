// Each turn of a conversation carries the history, with the server's own replies.
#include "laptime/measure/load/conversation.h"
#include "laptime/measure/load/text_stream.h"
#include "measure/load/loading.h"

namespace laptime::test {
namespace {

class Conversations : public Loading {
 protected:
  /// The last request that the server saw, as "user: a | assistant: b".
  [[nodiscard]] std::string last_history() const {
    const Value messages = parse_json(sent("messages").back());
    Strings parts;
    for (const Value& message : items_of(messages)) {
      parts.push_back(text_of(at(message, "role")) + ": " +
                      std::string(trim(text_of(at(message, "content")))));
    }
    return join(parts, " | ");
  }

  [[nodiscard]] std::string history_of(const std::string& file, const std::string& options) const {
    write("talk.jsonl", file);
    static_cast<void>(load(kEngine, "--dataset-path talk.jsonl --num-prompts 1 " + options));
    return last_history();
  }

  static constexpr const char* kEngine = "--engine vllm --slots 8";
};

TEST_F(Conversations, LaterTurnsHitTheCacheAndHaveFiguresOfTheirOwn) {
  const Value report =
      load(kEngine, "--turns 3 --num-prompts 4 --max-concurrency 2 --input-len 40 --output-len 8");
  EXPECT_EQ(text_of(at(report, "endpoint")), "/v1/chat/completions");
  EXPECT_EQ(number_at(report, "completed"), 12);
  EXPECT_EQ(number_at(report, "conversations"), 4);
  EXPECT_LE(number_at(report, "max_concurrent_requests"), 2);
  const Value& turns = at(report, "by_turn");
  // A turn adds the reply, the user's words, and the template's two marks.
  EXPECT_EQ(column(turns, "total_input_tokens"), (Strings{"168", "368", "568"}));
  EXPECT_EQ(column(turns, "total_reusable_tokens"), (Strings{"0", "200", "400"}));
  EXPECT_EQ(column(turns, "total_cached_tokens"), (Strings{"0", "192", "400"}));
  EXPECT_EQ(warnings_in(report), Strings{});
}

TEST_F(Conversations, ATurnWaitsForTheLastReplyAndTheThinkTime) {
  const Value report =
      load(kEngine, "--turns 2 --think-time 150ms --num-prompts 2 --max-concurrency 1" +
                        std::string(kShort));
  const List& requests = items_of(at(report, "requests"));
  // The user keeps the slot while thinking.
  ASSERT_EQ(column(at(report, "requests"), "conversation"), (Strings{"0", "0", "1", "1"}));
  EXPECT_EQ(column(at(report, "requests"), "turn"), (Strings{"1", "2", "1", "2"}));
  EXPECT_GE(number_at(requests[1], "due_ns") - number_at(requests[0], "ended_ns"), 150e6);
}

TEST_F(Conversations, AFailedTurnEndsItsConversationAndFreesTheSlot) {
  const Value report = load("--faults ok,error,ok,ok,ok",
                            "--turns 3 --num-prompts 2 --max-concurrency 1" + std::string(kShort));
  EXPECT_EQ(column(at(report, "requests"), "turn"), (Strings{"1", "2", "1", "2", "3"}));
  EXPECT_EQ(number_at(report, "failed"), 1);
}

TEST_F(Conversations, NoTurnIsSentAfterTheDuration) {
  const Value report = load(
      kEngine, "--turns 9 --think-time 1h --duration 50ms --request-rate 40" + std::string(kShort));
  EXPECT_EQ(column(at(report, "requests"), "turn"), (Strings{"1", "1"}));
}

TEST_F(Conversations, AUserWhoThinksPastTheDurationKeepsTheSlot) {
  const Value report = load(
      kEngine, "--turns 9 --think-time 1h --duration 1m --max-concurrency 2" + std::string(kShort));
  EXPECT_EQ(number_at(report, "completed"), 2);
}

TEST_F(Conversations, CompletionsCarryTheHistoryAsText) {
  static_cast<void>(
      load(kEngine, "--backend openai --turns 2 --num-prompts 1 --input-len 9 --output-len 2"));
  const Strings prompts = sent("prompt");
  EXPECT_TRUE(prompts.at(1).starts_with(prompts[0] + " reply1 reply1\n"));
}

TEST_F(Conversations, AShareGptFileIsUsedWholeAtItsRepliesLengths) {
  const std::string file = R"([{"conversations": [{"from": "gpt", "value": "cut off"},
      {"from": "system", "value": "Be brief"}, {"from": "human", "value": "a"}, {"from": "gpt", "value": "x"},
      {"from": "human", "value": "b"}, {"from": "chatgpt", "value": "x y z"}]}])";
  EXPECT_EQ(history_of(file, "--dataset-name sharegpt --turns all"),
            "system: Be brief | user: a | assistant: reply1 reply1 | user: b");
  EXPECT_EQ(sent("max_completion_tokens"), (Strings{"2", "4"}));
}

TEST_F(Conversations, EachFormOfJsonLinesGivesTheSameTurns) {
  const std::string whole = "user: a | assistant: reply1 | user: b";
  for (
      const auto& [line, options] : std::vector<std::pair<std::string, std::string>>{
          {R"({"turns": ["a", "b"]})", ""},
          {R"({"turns": ["a", "b", "c"]})", "--turns 2"},
          {R"({"session_id": 1, "turns": [{"text": "a"}, {"text": "b", "delay": 1}]})", ""},
          {R"({"conversations": [{"value": "a"}, {"value": "x"}, {"value": "b"}]})", ""},
          {R"({"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": null},)"
           R"({"role": "tool", "content": "b"}]})",
           "--think-time 0"},
          {R"({"conversations": [[{"messages": [{"role": "user", "content": "a"}]},)"
           R"({"messages": [{"role": "user", "content": "b"}]}]]})",
           "--dataset-name agentic-trace --like sglang --warmups 0"}}) {
    EXPECT_EQ(history_of(line, "--output-len 1 " + options), whole) << line;
  }
  EXPECT_EQ(
      history_of(R"({"turns": ["a", "b"]})", "--dataset-name spec_bench --backend openai-chat"),
      "user: a");
}

TEST_F(Conversations, WhatCannotBeOneIsRefused) {
  write("p.txt", "a single prompt\n");
  for (const auto& [options, reason] : std::vector<std::pair<std::string, std::string>>{
           {"--think-time 1s", "--think-time needs --turns"},
           {"--turns all", "is for a file's conversations"},
           {"--turns 2 --dataset-path p.txt", "has single prompts"},
           {"--turns 2 --task t2v", "are for text"}}) {
    EXPECT_TRUE(has(unwrapped(beside("", "laptime load --base-url $URL " + options).err), reason));
  }
}

TEST(ConversationReply, LeavesOutReasoningUnlessItIsAll) {
  const auto reply_to = [](const std::string& events) {
    Measurement request;
    const LoadPlan plan;
    TextStream stream(request, plan, true);
    stream.add(events, 1ms);
    return stream.reply();
  };
  const std::string thought = "data: {\"choices\": [{\"delta\": {\"reasoning\": \"hm\"}}]}\n\n";
  EXPECT_EQ(reply_to(thought + "data: {\"choices\": [{\"delta\": {\"content\": \"yes\"}}]}\n\n"),
            "yes");
  EXPECT_EQ(reply_to(thought), "hm");
}

}  // namespace
}  // namespace laptime::test
