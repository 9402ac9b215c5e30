#include "laptime/commands/save/own_reports.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <string>

#include "laptime/base/text.h"
#include "laptime/commands/env/report.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

// A longer paragraph is a log that merely quotes a report.
constexpr std::size_t kMaxHeadlineBytes = 2000;

// The first paragraph of each command's report. A new headline needs a line here, and a case in
// tests/commands/own_reports_test.cpp.
constexpr auto kHeadlines = std::to_array<const char*>({
    // analyze, steps
    R"(\S+ \S+ (per (step|run|request|logged point|1,000 tokens on each device)|)"
    R"(over the whole capture)( in .*)?(: [^:]*)?)",
    // diff
    R"((B is the same as A, within [^:]+|B is .*(slower|faster) than A|Unsure whether B .* A): .*)",
    // compare, sweep
    R"(.* (is fastest|has the highest throughput|alone has a result|not the same work): .*)",
    R"(No run has a result|No (overall )?ratio: \d+ workloads, .*|Unsure which run is .*)",
    R"(No ratio: .* may not have done all the work)",
    R"(\d+ points? x \d+ repeats? = \d+ runs?.*)",
    // bisect
    R"(.* (is|are|are together) to blame.*|No value that was tried is faster)",
    R"((Good and bad do not differ|Bad is (faster than good|slower, but)|Unsure whether bad).*)",
    R"(Unsure which commit is to blame: .*)",
    // predict
    R"(Predicted: \S+ \S+ per (step|capture) \(.*)",
    // history
    R"((No lasting change|\d+ lasting changes?) in \d+ runs?.*|Too few runs to show a change: .*)",
    // load
    R"((At best |Within the SLO: )?\S+ (output tokens|requests)/s, (median TTFT|mean latency) .*)",
    R"(No request succeeded \(.*|No load that was tried meets the SLO)",
    // bench, and its dashboard
    R"(.*: (\d+ (pass|fail|oom|timeout|blocked)(, )?)+)",
    R"(.* (have no timed row in common|the time of .* \(geometric mean of ).*)",
});

/// A headline with which a user's own log or notes may begin too. The rest of the file must then be
/// laid out as the report is.
struct AmbiguousHeadline {
  const char* headline;
  const char* rest;
};

constexpr auto kAmbiguousHeadlines = std::to_array<AmbiguousHeadline>({
    // compare, of one result
    {R"(.*: [\d.]+ (\S+ per \w+|[\w ]*\w/s(/device)?|\S+ (\w+ )?(TTFT|TPOT|ITL|P9\d|median|goodput)))"
     R"(( on \d+ devices?)?)",
     R"((?s).*\n\n(Comparability\n  |  run  ).*)"},
    // run
    {R"(pass|(fail|oom|timeout|blocked)( \(.*\))?)",
     R"(\n\n  record  [^\n]*(\n  [^\n]*)+\n(\n(No steps were found|Steps are|laptime ended))"
     R"(([^\n]+\n)*[^\n]*(others|profiler|asks)\.\n)?)"},

});

constexpr const char* kEnvHeadline = R"(No GPU is known|\d+ GPUs?|\d+ x .*|.*, of unknown number)";

// The first columns of each table that CSV can give.
constexpr auto kFirstColumns = std::to_array<const char*>({
    "id,(match,)?category,operation,shapes",
    "category,(a_ns,b_ns|operation,shapes|reason,calls|reason,now_ns)",
    "layout,predicted,step_ns",
    "cause,(delta_ns|ns),summary",
    "name,(a_ns,b_ns|calls,ns|steps,step_ns|a_steps,b_steps|folder,devices|settings,ns|gpu_name,"
    "gpu_architecture|ns\n)",
    "name,(path,baseline|path,format,group|ratio,workload|layout,tokens)",
    "rank,(host,offset_ns|index,name|ns,passed_on_ns|source,numbered_by|step,duration_ns,covers)",
    "ranks,step_ns,compute_ns",
    "(run,)?operation,group,description",
    "(run,)?field,severity,message",
    "run,name,ns\n",
    "workload,baseline,runs\n",
    "step,duration_ns,excess_ns\n",
    "tag,points,last\n",
    "path,status,reason,exit_status",
    "point,repeat,finished\n",
    "setting,ns,verdict\n",
    "index,(vendor,name,uuid|shape,completed)",
    "variable,flag,value\n",
    "kind,reason,count\n",
    "code,message\n",
    "layout,tokens,hidden_dim,intermediate_dim",
    "row,cold_ns\n",
    "run,commit,ratio,kind",
    "name,(commit,step_ns,started|metric,runs,noise)",
    "commit,subject,kind,before_ns",
});

/// Returns the first paragraph on one line, and without Markdown's bold.
std::string first_paragraph(std::string_view text) {
  std::string paragraph(trim(text.substr(0, text.find("\n\n"))));
  std::ranges::replace(paragraph, '\n', ' ');
  if (paragraph.starts_with("**")) std::erase(paragraph, '*');
  return paragraph;
}

/// Returns whether the text is laid out as a text report is: no line has a tab or is a comment, and
/// the headline breaks only where its next word would not fit.
bool has_text_layout(std::string_view text) {
  const std::vector<std::string_view> headline = split(text.substr(0, text.find("\n\n")), '\n');
  for (std::size_t i = 1; i < headline.size() && !headline[i].empty(); ++i) {
    const std::string_view word = headline[i].substr(0, headline[i].find(' '));
    if (display_width(headline[i - 1]) + 1 + display_width(word) <= kTextWidth) return false;
  }
  return std::ranges::none_of(split(text, '\n'), [](std::string_view line) {
    return line.starts_with("# ") || contains(line, "\t");
  });
}

/// The headline of `laptime env` names GPUs, which may be called anything. So that report is told
/// by `rest`, which follows the headline: it is nothing but sections, and ends with that on
/// settings.
bool is_env_report(std::string_view rest, bool is_markdown) {
  const std::string sentences =
      RE2::QuoteMeta(kEnvNoSettings) + "|" + RE2::QuoteMeta(kEnvUnknownSettings);
  const std::string title = RE2::QuoteMeta(kEnvSettingsTitle);
  std::string pattern;
  if (is_markdown) {
    pattern = fmt::format(R"((?s).*\n\n(### {}|{})\n.*)", title, sentences);
  } else {
    const char* row = R"((\n  [^\n]*))";
    pattern = fmt::format(R"((\n\n[^\n]+{0}*)*\n\n({1}{0}+|{2})\n)", row, title, sentences);
  }
  return RE2::FullMatch(rest, RE2(pattern, RE2::Latin1));
}

bool is_own_json(std::string_view text) {
  static const RE2 opening(R"(^\{\s*"schema": \d+,\s*"laptime_version": )", RE2::Latin1);
  return RE2::PartialMatch(text, opening);
}

bool is_json_of(std::string_view text, const std::string& command) {
  return is_own_json(text) && contains(text, "\n  \"command\": \"" + command + "\"");
}

}  // namespace

bool is_own_document(std::string_view text) {
  static const RE2 figure(
      R"(^<svg xmlns="[^"]*" width="\d+" height="[\d.]+" viewBox="[^"]*" role="img" )"
      R"(font-family="sans-serif" font-size="12" fill="#222222">\n<title>)",
      RE2::Latin1);
  const bool is_page =
      text.starts_with("<!doctype html>") && contains(text, "<body>\n<header>laptime ");
  return is_page || is_own_json(text) || RE2::PartialMatch(text, figure);
}

bool is_own_text(std::string_view text) {
  const std::string headline = first_paragraph(text);
  const auto is_headline = [&](const char* pattern) {
    return headline.size() <= kMaxHeadlineBytes &&
           RE2::FullMatch(headline, RE2(pattern, RE2::Latin1));
  };
  const auto is_header = [&](const char* pattern) {
    return RE2::PartialMatch(text, RE2(std::string("^") + pattern, RE2::Latin1));
  };
  if (std::ranges::any_of(kFirstColumns, is_header)) return true;
  const bool is_markdown = text.starts_with("**");
  if (!is_markdown && !has_text_layout(text)) return false;
  const std::string_view rest = text.substr(std::min(text.find("\n\n"), text.size()));
  const auto is_ambiguous_report = [&](const AmbiguousHeadline& ambiguous) {
    if (!is_headline(ambiguous.headline)) return false;
    if (is_markdown) return contains_any(rest, {"\n### ", "\n|---"});
    return RE2::FullMatch(rest, RE2(ambiguous.rest, RE2::Latin1));
  };
  if (is_headline(kEnvHeadline) && is_env_report(rest, is_markdown)) return true;
  return std::ranges::any_of(kHeadlines, is_headline) ||
         std::ranges::any_of(kAmbiguousHeadlines, is_ambiguous_report);
}

bool is_own_bench_result(std::string_view text) {
  return is_json_of(text, "bench") || text.starts_with("workload,path,backend,status,notes,");
}

bool is_own_load_result(std::string_view text) {
  return is_json_of(text, "load") || text.starts_with("{\"laptime_load\":") ||
         text.starts_with("laptime_load,date,") || text.starts_with("status,kind,reason,due_ns,");
}

}  // namespace laptime
