#include "laptime/report/render.h"

#include <nlohmann/json.hpp>

#include "support/checks.h"

namespace laptime::test {
namespace {

Report report_of(const std::string& name) {
  const Object row{
      {"name", name}, {"shapes", Shapes{{8, 16}, {16}}}, {"ns", -1500ns}, {"calls", {}}};
  return {.data = {{"rows", List{row}}},
          .main_table = "rows",
          .blocks = {Paragraph{{"Headline"}, Tone::kBad},
                     Table{"Rows", {{"change", Unit::kChange}, {"name"}}, {{-1500ns, name}}}}};
}

TEST(Render, EachFormatShowsTheSameReport) {
  const Report report = report_of("mm");
  EXPECT_EQ(render_text(report, false), "Headline\n\nRows\n    change  name\n  -1.50 µs  mm\n");
  EXPECT_EQ(render_markdown(report),
            "**Headline**\n\n### Rows\n\n| change | name |\n|--:|---|\n| -1.50 µs | mm |\n");
  EXPECT_EQ(render_csv(report, ""), "name,shapes,ns,calls\nmm,8x16 16,-1500,\n");
  const auto json = nlohmann::json::parse(render_json(report));
  EXPECT_EQ(json["schema"], 1);
  EXPECT_EQ(json["warnings"].dump(), "[]");
  EXPECT_EQ(json["rows"].dump(),
            R"([{"calls":null,"name":"mm","ns":-1500,"shapes":[[8,16],[16]]}])");
}

TEST(Render, OnlyAPageShowsChartsAndTheRowsThatWereCut) {
  Report report = report_of("mm");
  const std::string text = render_text(report, false);
  const std::string markdown = render_markdown(report);
  std::get<Table>(report.blocks[1]).rest = {{7ns, "cut row"}};
  report.show(Table{.columns = {{"name"}}, .rows = {{"extra row"}}, .page_only = true});
  report.show(Chart{"A chart", Bars{}});
  EXPECT_EQ(render_text(report, false), text);
  EXPECT_EQ(render_markdown(report), markdown);
  for (const char* part : {"<h1 class=bad>Headline</h1>", "cut row", "extra row", "A chart"}) {
    EXPECT_TRUE(has(render_html(report), part));
  }
}

TEST(Render, NoTextCanOpenOrCloseAnElementOfAPage) {
  const std::string name = "<!--<x \"'&></script>";
  Report report = report_of(name);
  report.blocks[0] = Paragraph{{name, name}};
  report.warnings.push_back({name, name});
  report.show(Table{name, {{name}, {name, Unit::kProse}}, {{name, name}}});
  report.show(Chart{name, Bars{{{name}}, {{name, {name}, {{name}}}}}, name});
  const std::string page = render_html(report);
  EXPECT_FALSE(contains_any(page, {"<!--", "<x", "&></script>"}));
  EXPECT_TRUE(has(page, "&#60;!--&#60;x &#34;'&#38;&#62;&#60;/script&#62;"));
}

TEST(Render, NarrowingKeepsRowsApart) {
  const std::string pad(30, 'x');
  const Table table{
      "", {{"run"}, {"note"}}, {{pad + "1" + pad, pad + pad + pad}, {pad + "2" + pad, ""}}};
  const std::string text = render_text({.blocks = {table}}, false);
  EXPECT_TRUE(has(text, "x1"));
  EXPECT_TRUE(has(text, "x2"));
}

TEST(Render, NamesWithNoRoomToDifferGetALineEach) {
  const std::string pad(30, 'x');
  const std::string heading(70, 'h');
  const Table table{
      "", {{"run"}, {heading, Unit::kNumber}}, {{pad + "1" + pad, 7}, {pad + "2" + pad, 8}}};
  const std::string text = render_text({.blocks = {table}}, false);
  EXPECT_TRUE(has(text, pad + "1" + pad + "\n" + std::string(99, ' ') + "7\n"));
  EXPECT_TRUE(has(text, pad + "2" + pad + "\n" + std::string(99, ' ') + "8\n"));
}

TEST(Render, ColourIsOnlyEverOurOwn) {
  const Report report = report_of("\x1b]0;title\a");
  EXPECT_TRUE(has(render_text(report, true), "\x1b[1;31mHeadline\x1b[0m"));
  for (const std::string& text : {render_text(report, false), render_markdown(report),
                                  render_json(report), render_csv(report, "")}) {
    EXPECT_EQ(text.find_first_of("\x1b\a"), std::string::npos) << text;
  }
}

TEST(Render, TextFitsAHundredColumns) {
  Report report = report_of(std::string(500, 'x'));
  report.blocks.emplace_back(Paragraph{{join(Strings(90, "word"), " "), std::string(300, 'y')}});
  const std::string text = render_text(report, false);
  for (const std::string_view line : split(text, '\n')) EXPECT_LE(display_width(line), 100);
}

TEST(Render, MarkdownCellsStayWhole) {
  EXPECT_TRUE(has(render_markdown(report_of("a|b\n<img> *c* `d` [e](http://f) _g_h \\")),
                  R"(| a\|b\\x0a&#60;img&#62; \*c\* \`d\` \[e\](http&#58;//f) \_g_h \\ |)"));
}

TEST(Render, CsvHoldsNoFormulas) {
  for (const std::string name : {"=1+1", "+1", "-1", "@SUM(A1)", " =1"}) {
    EXPECT_TRUE(has(render_csv(report_of(name), ""), "\n'" + name + ","));
  }
  EXPECT_TRUE(has(render_csv(report_of("a,\"b\"\r\n=c"), ""), R"("a,""b""\x0d\x0a=c",)"));
}

TEST(Render, JsonKeepsTextWhole) {
  const std::string name = "a\"\\\n\x1bµ" + std::string(2000, 'x');
  EXPECT_EQ(nlohmann::json::parse(render_json(report_of(name)))["rows"][0]["name"], name);
}

}  // namespace
}  // namespace laptime::test
