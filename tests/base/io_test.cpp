#include "laptime/base/io/decompress.h"
#include "laptime/base/io/output.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

struct Inflated {
  std::string text;
  Strings warnings;
};

Inflated inflate(const std::string& bytes) {
  const auto source = decompressed(open_memory(bytes));
  std::string text = read_all(*source, std::string::npos);
  return {std::move(text), codes(source->warnings())};
}

/// Text that compresses to several of the decompressor's input buffers.
std::string long_text() {
  std::string text;
  for (unsigned i = 0; i < 100000; ++i) text += std::to_string(i * 2654435761U) + " ";
  return text;
}

class Codec : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Codec, ::testing::Values("gzip", "zstd"),
                         [](const auto& codec) { return codec.param; });

TEST_P(Codec, ReadsEveryMemberAndIgnoresPadding) {
  const std::string text = long_text();
  const Inflated result = inflate(filtered(text, GetParam()) + filtered("", GetParam()) +
                                  filtered("end", GetParam()) + std::string(700, '\0'));
  EXPECT_TRUE(result.text == text + "end");
  EXPECT_EQ(result.warnings, Strings{});
}

TEST_P(Codec, KeepsWhatCameBeforeACut) {
  const std::string text = long_text();
  const std::string bytes = filtered(text, GetParam());
  for (const std::size_t lost : {std::size_t{1}, bytes.size() / 2}) {
    const Inflated result = inflate(bytes.substr(0, bytes.size() - lost));
    EXPECT_GT(result.text.size(), text.size() / 3);
    EXPECT_TRUE(text.starts_with(result.text));
    EXPECT_EQ(result.warnings, Strings{"truncated"});
  }
}

TEST_P(Codec, SaysWhenTheDataIsCorrupt) {
  std::string bytes = filtered(long_text(), GetParam());
  bytes[bytes.size() / 2] ^= 0x10;
  EXPECT_EQ(inflate(bytes).warnings, Strings{"corrupt-data"});
}

TEST(Zstd, ManyFramesAreReadInOrderUpToAnyDamage) {
  const std::string skippable("\x50\x2a\x4d\x18\x04\0\0\0size", 12);  // as pzstd writes
  const std::vector<std::string> texts{long_text(), "short", "", std::string(9 << 20, 'x')};
  std::vector<std::string> frames;
  for (const std::string& text : texts) frames.push_back(skippable + filtered(text, "zstd"));
  std::string text;
  std::string bytes;
  for (const int i : {1, 0, 1, 1, 2, 0, 0, 1, 0, 1, 1}) {
    text += texts[index_of(i)];
    bytes += frames[index_of(i)];
  }

  const Inflated whole = inflate(bytes + frames[3] + bytes);
  EXPECT_TRUE(whole.text == text + texts[3] + text);
  EXPECT_EQ(whole.warnings, Strings{});

  const Inflated cut = inflate(bytes + frames[0].substr(0, 100));
  EXPECT_TRUE(cut.text == text);
  EXPECT_EQ(cut.warnings, Strings{"truncated"});

  frames[0][frames[0].size() / 2] ^= 0x10;
  const Inflated damaged = inflate(bytes + frames[0] + bytes);
  EXPECT_TRUE(damaged.text.starts_with(text));
  EXPECT_EQ(damaged.warnings, Strings{"corrupt-data"});
}

TEST(Gzip, AMemberMayBeginAnywhereInABuffer) {
  const Scratch scratch;
  scratch.write("a-name-in-the-header", "member ");
  const std::string member = scratch.run("gzip -c a-name-in-the-header").out;
  for (std::size_t offset = 0; offset <= member.size(); ++offset) {
    const std::string padding((1U << 17U) - member.size() - offset, '\0');
    const Inflated result = inflate(std::string(member).append(padding).append(member));
    EXPECT_EQ(result.text, "member member ") << offset;
    EXPECT_EQ(result.warnings, Strings{}) << offset;
  }
}

TEST(Decompress, RemovesLayersAndAByteOrderMark) {
  EXPECT_EQ(inflate(filtered(filtered("\xEF\xBB\xBF{}", "gzip"), "zstd")).text, "{}");
}

TEST(Output, ReplacesAFileThroughALinkAndLeavesNothingElse) {
  const Scratch scratch;
  ASSERT_EQ(scratch.run("echo old > file && chmod 600 file && ln -s file link").status, 0);
  write_file(scratch.path("link"), "new");
  EXPECT_EQ(scratch.run("ls; cat file; stat -c ' %a' file; readlink link").out,
            "file\nlink\nnew 600\nfile\n");
}

TEST(Output, AFailureNamesTheFileAndLeavesNothing) {
  const Scratch scratch;
  ASSERT_EQ(scratch.run("mkdir folder").status, 0);
  EXPECT_TRUE(has(error_of([&] { write_file(scratch.path("folder"), "text"); }),
                  "folder: cannot be written: Is a directory"));
  EXPECT_EQ(scratch.run("ls").out, "folder\n");
}

}  // namespace
}  // namespace laptime::test
