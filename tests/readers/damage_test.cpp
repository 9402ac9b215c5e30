// The reader survives damage, counts it and reports it, wherever in a file it falls.
#include <nlohmann/json.hpp>

#include "laptime/readers/kineto/reader.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

constexpr int kKernels = 9;

std::string fault(const std::string& name) {
  return read_bytes(source_path("tests/data/faults/" + name));
}

Nanos compute(const Profile& profile) {
  return profile.ranks.at(0).devices.at(0).timeline.compute;
}

/// Kernels of 10 µs; the one at `position` has this name and these arguments.
TraceBuilder kernels_with(int position, const std::string& name, const std::string& args = "") {
  TraceBuilder builder;
  for (int i = 0; i < kKernels; ++i) {
    if (i == position) {
      builder.kernel(name, i * 20us, 10us, args);
    } else {
      builder.kernel("k", i * 20us, 10us);
    }
  }
  return builder;
}

/// Reads `text` with blocks of many sizes, expecting one result.
Trace read_every_way(const std::string& text) {
  const Profile whole = profile_from_text(text);
  for (std::size_t size = 1; size < 700; size += 1 + size / 6) {
    EXPECT_TRUE(profile_from_text(text, {.threads = 1, .block_size = size}) == whole)
        << size << text;
  }
  return std::move(read_kineto(*open_memory(text))[0]);
}

TEST(Faults, GiveTheirComputeTimeAndWarning) {
  const auto expected = nlohmann::json::parse(fault("expected.json"));
  ASSERT_EQ(expected.size(), 12);
  for (const auto& [name, wanted] : expected.items()) {
    for (const std::size_t block_size : {7U, 100U, 333U, 1000U, 1U << 20U}) {
      const Profile profile = profile_from_text(fault(name), {.block_size = block_size});
      EXPECT_EQ(compute(profile).count(), wanted["compute_ns"]) << name;
      const Strings found = codes(profile.warnings);
      if (wanted["warning"].is_null()) {
        EXPECT_EQ(found, Strings{}) << name;
      } else {
        EXPECT_EQ(std::ranges::count(found, wanted["warning"].get<std::string>()), 1) << name;
      }
    }
  }
}

TEST(DamagedInput, BadTextInANameIsKeptAsText) {
  const Strings names{
      R"(say "hi")",
      R"(one " quote)",
      R"(")",
      R"(f("a", "b"), {"k": "v", "j": 1} (1))",
      R"(rows = [{"a": "b"}, {"c": "d"}])",
      R"([{"name": "x"}, {"name": "y"}])",
      R"(x", "name": "y" z)",
      R"(C:\users\new\train.py)",
      R"(C:\ends\with\)",
      R"(\ud800 alone)",
      "line\nbreak\tand \x01",
  };
  for (const std::string& name : names) {
    for (const int position : {0, 4, kKernels - 1}) {
      const Trace trace = read_every_way(kernels_with(position, name).json());
      ASSERT_EQ(trace.work.size(), kKernels) << name;
      EXPECT_EQ(trace.text(trace.work[static_cast<std::size_t>(position)].name), name);
      EXPECT_EQ(codes(trace.warnings), Strings{"repaired-text"}) << name;
    }
  }
}

TEST(DamagedInput, BadBytesBecomeReplacementCharacters) {
  const Trace trace = read_every_way(kernels_with(4, "a\xfe\xc3").json());
  EXPECT_EQ(trace.text(trace.work[4].name), "a��");
}

TEST(DamagedInput, BadArgumentsLoseNoEvent) {
  for (const char* args : {R"j("Call stack": "f("x")")j", R"("Concrete Inputs": ["", "a"b", ""])",
                           R"("Process Group Description": , "x": 1)", R"("x": 1,)",
                           R"("x": 1,, "y": [2,])", R"("kernel_file": "C:\dir\")"}) {
    const Trace trace = read_every_way(kernels_with(4, "k", args).json());
    EXPECT_EQ(trace.work.size(), kKernels) << args;
    EXPECT_EQ(codes(trace.warnings), Strings{"repaired-text"}) << args;
  }
}

TEST(DamagedInput, BareWordsAndListsOfObjectsNeedNoRepair) {
  const auto* args = R"("bandwidth": inf, "x": -nan, "list": [{"ph": "X"}, {"ph": "X"}, {"a": 1}])";
  const Trace trace = read_every_way(kernels_with(4, "k", args).json());
  EXPECT_EQ(trace.work.size(), kKernels);
  EXPECT_EQ(codes(trace.warnings), Strings{});
}

TEST(DamagedInput, AnEventBeyondRepairLosesOnlyItself) {
  for (const int position : {0, 4, kKernels - 1}) {
    TraceBuilder builder = kernels_with(-1, "");
    std::string& event = builder.events().at(static_cast<std::size_t>(position));
    event.replace(event.find("\"pid\""), 5, "\x01 ] ");
    const Trace trace = read_every_way(builder.json());
    EXPECT_EQ(trace.work.size(), kKernels - 1);
    EXPECT_EQ(codes(trace.warnings), Strings{"damaged-events"});
  }
}

TEST(DamagedInput, BadTextInTheHeaderIsRepairedToo) {
  for (const char* member : {R"("traceName": "C:\users\t.json")", R"("note": "a "b", c")"}) {
    const Trace trace = read_every_way(
        kernels_with(-1, "").header(member).header(R"("distributedInfo": {"rank": 2})").json());
    EXPECT_EQ(trace.rank, 2);
    EXPECT_EQ(codes(trace.warnings), Strings{"repaired-text"});
  }
  const Trace trace = read_every_way(kernels_with(-1, "").header(R"("note": {'a' 1})").json());
  EXPECT_EQ(trace.work.size(), kKernels);
  EXPECT_EQ(codes(trace.warnings), Strings{"damaged-events"});
}

TEST(DamagedInput, ACutAnywhereKeepsEveryWholeEvent) {
  const std::string text = kernels_with(-1, "").json();
  for (std::size_t size = text.find("}}") + 2; size < text.size(); ++size) {
    const std::string kept = text.substr(0, size);
    const std::size_t whole = (static_cast<std::size_t>(std::ranges::count(kept, '}'))) / 2;
    const Trace trace = std::move(read_kineto(*open_memory(kept), {1, 400})[0]);
    EXPECT_EQ(trace.work.size(), whole) << size;
    EXPECT_EQ(codes(trace.warnings), Strings{"truncated"}) << size;
  }
}

TEST(DamagedInput, ImpossibleTimesAreCounted) {
  TraceBuilder builder = kernels_with(-1, "");
  for (const std::string times : {R"("ts": 5)", R"("ts": null, "dur": 1)", R"("ts": 5, "dur": -40)",
                                  R"("ts": 5, "dur": 18446744073709551)"}) {
    builder.raw(R"({"ph": "X", "cat": "kernel", "name": "k", "pid": 0, )" + times + "}");
  }
  const Trace trace = builder.build();
  EXPECT_EQ(trace.work.size(), kKernels);
  ASSERT_EQ(codes(trace.warnings), Strings{"missing-times"});
  EXPECT_TRUE(has(trace.warnings[0].message, "4 events"));
}

TEST(DamagedInput, ASecondDocumentGetsAWarning) {
  const std::string text = kernels_with(-1, "").json();
  EXPECT_EQ(codes(read_every_way(text + text).warnings), Strings{"trailing-data"});
}

TEST(Refusal, NamesTheCause) {
  const std::string deep = std::string(300, '[') + std::string(300, ']');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "trace: is empty"},
      {" \n ", "only white space"},
      {"step,time\n1,2\n", "is not a saved profile, or a trace from"},
      {R"({"a": [1, 2]})", "no \"traceEvents\""},
      {R"({"schemaVersion": 1, "devi)", "cut short"},
      {R"({"traceEvents": []})", "no usable PyTorch profiler events"},
      {R"([{"ph": "X", "name": "jit_f", "ts": 1, "dur": 2}])", "unknown kind (no category)"},
      {R"({"schema": 1, "laptime_version": "1"})", "is a laptime report"},
      {"\xFF\xFE{", "UTF-16"},
      {"\x1f\x8b\x08", "gzip data ends early"},
      {kernels_with(4, "k", "\"x\": " + deep).json(), "deeper than the limit of 256"},
  };
  for (const auto& test : cases) {
    EXPECT_TRUE(
        has(error_of([&] { profile_from_text(test.first, {.block_size = 900}); }), test.second));
  }
}

TEST(Refusal, AnEndlessStringStopsAtTheLimit) {
  std::string bytes = filtered(R"({"traceEvents": [{"name": ")", "gzip");
  const std::string member = filtered(std::string(std::size_t{1} << 20U, 'a'), "gzip");
  for (int i = 0; i < 10240; ++i) bytes += member;
  EXPECT_TRUE(has(error_of([&] { profile_from_text(bytes); }), "larger than the limit of 64 MiB"));
}

}  // namespace
}  // namespace laptime::test
