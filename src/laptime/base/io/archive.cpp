#include "laptime/base/io/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <exception>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// No job has so many files, and a crafted archive could list members without end.
constexpr std::size_t kMaxMembers = 100'000;
constexpr std::size_t kArchiveBufferSize = std::size_t{128} << 10U;

/// Puts this thread in a UTF-8 locale while it lives. libarchive converts members' names to the
/// locale's encoding, and drops those that do not fit.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { ::uselocale(previous_); }

 private:
  static locale_t utf8() {
    static const locale_t locale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;  // if null, uselocale changes nothing
  }

  locale_t previous_ = ::uselocale(utf8());
};

class ArchiveReader {
 public:
  explicit ArchiveReader(Source& source) : source_(source), buffer_(kArchiveBufferSize, '\0') {
    if (!handle_) throw std::bad_alloc();
    archive_read_support_filter_xz(get());
    archive_read_support_filter_bzip2(get());
    archive_read_support_format_tar(get());
    archive_read_support_format_zip_streamable(get());
    if (archive_read_open(get(), this, nullptr, refill, nullptr) != ARCHIVE_OK) {
      throw Error("is not a readable tar or zip archive: " + failure());
    }
  }

  [[nodiscard]] archive* get() const { return handle_.get(); }

  /// Returns why the last call failed. If the source threw, this throws the same exception.
  [[nodiscard]] std::string failure() const {
    if (thrown_) std::rethrow_exception(thrown_);
    const char* reason = archive_error_string(get());
    return std::string(trim(reason == nullptr ? "no reason is given" : reason));
  }

  /// Reads the rest of the source, since compressed data has its checksum at the very end.
  void drain() {
    while (source_.read(buffer_) > 0) {
    }
  }

 private:
  static la_ssize_t refill(archive* /*unused*/, void* self, const void** data) {
    auto& reader = *static_cast<ArchiveReader*>(self);
    try {
      *data = reader.buffer_.data();
      return static_cast<la_ssize_t>(reader.source_.read(reader.buffer_));
    } catch (...) {  // an exception must not pass through libarchive's C code
      reader.thrown_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  Source& source_;
  std::string buffer_;
  std::exception_ptr thrown_;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(),
                                                                 archive_read_free};
};

class MemberSource final : public Source {
 public:
  explicit MemberSource(ArchiveReader& reader) : reader_(reader) {}

  std::size_t read(std::span<char> buffer) override {
    std::size_t filled = 0;
    while (filled < buffer.size() && !ended_) {
      const la_ssize_t count =
          archive_read_data(reader_.get(), &buffer[filled], buffer.size() - filled);
      ended_ = count <= 0;
      if (count < 0) {
        damage_.push_back({"corrupt-data", "the archive gives no more of it (" + reader_.failure() +
                                               "); what came before was read, and may be wrong"});
      } else {
        filled += static_cast<std::size_t>(count);
      }
    }
    return filled;
  }

  [[nodiscard]] Warnings warnings() const override { return damage_; }

 private:
  ArchiveReader& reader_;
  Warnings damage_;
  bool ended_ = false;
};

/// Returns a member's path without a leading "/" or "./".
std::string member_path(archive_entry* entry, std::size_t number) {
  const char* whole = archive_entry_pathname(entry);
  if (whole == nullptr) return "member-" + std::to_string(number);
  std::string_view path = whole;
  while (consume(path, "/") || consume(path, "./")) {
  }
  return std::string(path);
}

}  // namespace

bool is_archive(std::string_view head) {
  const bool is_zip = head.starts_with("PK\3\4");
  const bool is_tar = head.size() > 262 && head.substr(257, 5) == "ustar";
  const bool is_xz = head.starts_with("\xFD\x37zXZ");
  const bool is_bzip2 = head.starts_with("BZh") && contains(head, "1AY&SY");
  return is_zip || is_tar || is_xz || is_bzip2;
}

Warnings for_each_archive_member(
    Source& archive, const std::function<void(const std::string&, std::unique_ptr<Source>)>& visit,
    const std::function<bool()>& is_done) {
  ArchiveReader reader(archive);
  for (std::size_t number = 0;; ++number) {
    archive_entry* entry = nullptr;
    const Utf8Locale locale;
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      if (number == 0) throw Error("is not a readable tar or zip archive: " + reader.failure());
      return {{"truncated", "the archive is cut short or damaged (" + reader.failure() +
                                "); the files before that were read"}};
    }
    if (number == kMaxMembers) throw Error("is over the limit of 100,000 members in an archive");
    if (archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr) {
      visit(member_path(entry, number), std::make_unique<MemberSource>(reader));
      if (is_done && is_done()) return {};
    }
  }
  reader.drain();
  return archive.warnings();
}

}  // namespace laptime
