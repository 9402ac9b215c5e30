#include "laptime/base/json.h"

#include "support/checks.h"

namespace laptime::test {
namespace {

TEST(JsonValues, MembersKeepTheirOrderAndTheLastOfOneKeyCounts) {
  EXPECT_EQ(text_of(parse_json(R"({"b":1, "a":[true,null,{}], "b":2.5})")),
            R"({"b": 2.5, "a": [true, null, {}]})");
}

TEST(JsonValues, IntegersAreExactToSixtyFourBits) {
  const std::string text = "[9223372036854775807,-9223372036854775808]\n";
  EXPECT_EQ(compact_json_text(parse_json(text)), text);
  EXPECT_EQ(parse_json("18446744073709551615").number(), 0x1p64);
}

TEST(JsonValues, EachStyleWritesTheSameTree) {
  const Value tree = Object{{"µ", List{Value(List{1, 2})}}, {"none", List{}}};
  EXPECT_EQ(json_text(tree), "{\n  \"\\u00b5\": [\n    [1, 2]\n  ],\n  \"none\": []\n}\n");
  EXPECT_EQ(compact_json_text(tree), "{\"µ\":[[1,2]],\"none\":[]}\n");
  EXPECT_EQ(json_string("a\"\x1b\xff"), R"("a\"\u001b\ufffd")");
}

TEST(JsonValues, PythonsNumbersAreNullAndLinesMayFollowOneAnother) {
  EXPECT_EQ(text_of(parse_json_values("{\"a\":NaN}\n[-Infinity, \"NaN\"]\n")),
            R"([{"a": null}, [null, "NaN"]])");
  EXPECT_EQ(try_parse_json("[NaN]").failure, JsonFailure::kSyntax);
}

TEST(JsonValues, EachFailureIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" ", "is empty"},
      {"{} {}", "holds several JSON values"},
      {"{}\n{\n\"a\": x}", "line 3: is not valid JSON"},
      {"[1,\n2", "line 2: the JSON is cut short"},
      {"[1e999]", "holds a number that is too large"},
      {std::string(100'000, '['), "is nested over 256 deep"}};
  for (const auto& test : cases) EXPECT_EQ(error_of([&] { parse_json(test.first); }), test.second);
  EXPECT_EQ(items_of(parse_json(std::string(256, '[') + std::string(256, ']'))).size(), 1);
}

}  // namespace
}  // namespace laptime::test
