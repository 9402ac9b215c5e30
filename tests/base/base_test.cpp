#include "laptime/base/pool.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

TEST(Pool, EqualTextSharesAnIdAndViewsSurviveGrowth) {
  StringPool pool;
  const StringId first = pool.intern("first");
  const std::string_view view = pool[first];
  for (int i = 0; i < 20000; ++i) pool.intern(std::to_string(i));
  EXPECT_EQ(pool.intern("first"), first);
  EXPECT_EQ(pool[first].data(), view.data());
  EXPECT_EQ(pool[pool.intern("19999")], "19999");
  EXPECT_EQ(pool.intern(""), StringId{});
  EXPECT_EQ(pool.size(), 20002);
}

TEST(Statistics, NoDataGivesNothingRatherThanZero) {
  const std::vector<double> one{1};
  EXPECT_FALSE(median({}));
  EXPECT_FALSE(mean({}));
  EXPECT_FALSE(standard_deviation(one));
  EXPECT_FALSE(welch_margin(one, one));
}

TEST(Statistics, MedianOfAnEvenCountIsBetweenTheMiddleTwo) {
  EXPECT_EQ(median({9, 1, 4, 2}), 3);
  EXPECT_EQ(median({9, 1, 4}), 4);
}

TEST(Statistics, WelchMarginMatchesTheTable) {
  // Variances of 2.5 give a standard error of 1 and 8 degrees of freedom, for which t is 2.306.
  const std::vector<double> a{1, 2, 3, 4, 5};
  const std::vector<double> b{11, 12, 13, 14, 15};
  EXPECT_NEAR(*welch_margin(a, b), 2.306, 0.001);
}

TEST(Statistics, AParetoFrontHasThePointsThatNoOtherBeats) {
  const std::vector<std::array<double, 2>> points{{1, 9}, {5, 5}, {5, 4}, {9, 1}, {4.99, 5}};
  EXPECT_EQ(on_pareto_front(points, 0), (std::vector{true, true, false, true, false}));
  EXPECT_EQ(on_pareto_front(points, 0.01), (std::vector{true, true, false, true, true}));
}

TEST(Statistics, ApportionRoundsUpTheLargestRemainders) {
  const std::vector<Int128> weights{14, 18, 18, 30};
  EXPECT_EQ(apportion(weights, 10, 8ns), (std::vector{1ns, 2ns, 2ns, 3ns}));
  EXPECT_EQ(apportion(weights, 10, 7ns), (std::vector{1ns, 2ns, 1ns, 3ns}));
}

TEST(Units, TimesHaveThreeDigits) {
  EXPECT_EQ(format_time(999ns), "999 ns");
  EXPECT_EQ(format_time(81147ns), "81.1 µs");
  EXPECT_EQ(format_time(999'600ns), "1.00 ms");
  EXPECT_EQ(format_time(1234s), "1234 s");
  EXPECT_EQ(format_change(-418780ns), "-419 µs");
  EXPECT_EQ(format_change(32'900us), "+32.9 ms");
  EXPECT_EQ(format_bytes(64 << 20), "64 MiB");
}

TEST(Units, PercentagesAreReadAsTyped) {
  EXPECT_DOUBLE_EQ(parse_percent("5%"), 0.05);
  EXPECT_DOUBLE_EQ(parse_percent(" 0.5 % "), 0.005);
  EXPECT_DOUBLE_EQ(parse_percent("5"), 0.05);
  EXPECT_TRUE(has(error_of([] { parse_percent("0.05"); }), "could mean 0.05% or 5%"));
  for (const char* bad : {"", "%", "-1%", "nan", "inf%", "5,5%", "5ms"}) {
    EXPECT_TRUE(has(error_of([&] { parse_percent(bad); }), "is not a percentage"));
  }
}

TEST(Units, DurationsAreReadAsTyped) {
  EXPECT_EQ(parse_duration("90"), 90s);
  EXPECT_EQ(parse_duration(" 1H 30 min"), 90min);
  EXPECT_EQ(parse_duration("0.5ms"), 500us);
  EXPECT_EQ(parse_duration("1:30:00"), 90min);
  for (const char* bad : {"", "0", "s", "1h30", "1:30", "1:x:00", "1..2s", "5 weeks"}) {
    EXPECT_TRUE(has(error_of([&] { parse_duration(bad); }), "is not a time")) << bad;
  }
}

TEST(Text, PrintableSpellsOutWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\x9b");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
  EXPECT_EQ(printable("µ\xff"), "µ�");
  EXPECT_EQ(printable("\xc0\x80\xed\xa0\x80"), "�����");
}

TEST(Text, ShortenCountsColumnsAndKeepsCharactersWhole) {
  EXPECT_EQ(shorten("abcdefghij", 10), "abcdefghij");
  EXPECT_EQ(shorten("abcdefghijklmnop", 10), "abcd...op");
  EXPECT_EQ(display_width("µ解码"), 5);
  EXPECT_EQ(shorten("解码解码解码解码", 10), "解码...码");
}

TEST(Text, AnAccentTakesNoColumnAndAnEmojiTwo) {
  EXPECT_EQ(display_width("e\u0301"), 1);
  EXPECT_EQ(display_width("\u2705\U0001F680"), 4);
}

TEST(Text, OnlyWholeValidCharactersAreDecoded) {
  EXPECT_EQ(first_character("\U0010FFFF").value().size, 4);
  EXPECT_EQ(first_character(std::string_view("\0", 1)).value().code, 0);
  for (const char* bad : {"", "\x80", "\xe8\xa7", "\xe0\x80\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_FALSE(first_character(bad));
  }
}

TEST(Text, NumbersAreListedAsRanges) {
  EXPECT_EQ(ranges_text({0, 1, 2, 3, 8, 9}), "0-3, 8 and 9");
  EXPECT_EQ(ranges_text({0, 2, 4, 6, 7, 8}, 2), "0, 2 and 4 more");
  EXPECT_TRUE(parse_number_set(" 0, 2-3,9-").has(1000));
  EXPECT_FALSE(parse_number_set("0,2-3").has(1));
  for (const char* bad : {"", "a", "-1", "3-2", "1-2-3", "1,,2"}) {
    EXPECT_TRUE(has(error_of([&] { parse_number_set(bad); }), "is not a list"));
  }
}

}  // namespace
}  // namespace laptime::test
