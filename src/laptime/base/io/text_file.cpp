#include "laptime/base/io/text_file.h"

#include <iconv.h>

#include "laptime/base/io/decompress.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// These files are held in memory whole, so one that is named by mistake must not exhaust it.
constexpr std::size_t kMaxTypedTextSize = std::size_t{256} << 20U;
constexpr std::size_t kMaxFileSize = std::size_t{4000} << 20U;

}  // namespace

bool is_utf16(std::string_view head) {
  return head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
}

std::string from_utf16(std::string bytes) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(::iconv_open("UTF-8", "UTF-16"),
                                                          ::iconv_close);
  std::string text(bytes.size() * 2, '\0');  // two bytes become at most three
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  ::iconv(converter.get(), &in, &in_left, &out, &out_left);
  // A character has up to four bytes, and the last one may have been cut.
  if (in_left >= 4) throw Error("begins as UTF-16 does, but is not text");
  text.resize(text.size() - out_left);
  return text;
}

std::string read_text_file(Source& source) {
  std::string raw = read_all(source, kMaxTypedTextSize);
  if (is_utf16(raw)) raw = from_utf16(std::move(raw));
  if (contains(raw, std::string_view("\0", 1))) throw Error("is not text");
  if (const Warnings damage = source.warnings(); !damage.empty()) throw Error(damage[0].message);
  std::string text;
  text.reserve(raw.size());
  for (std::string_view rest = raw; !rest.empty();) {
    if (consume(rest, "\r\n") || consume(rest, "\r")) {
      text += '\n';
    } else if (consume(rest, "\xC2\xA0") || consume(rest, "\xE2\x80\xAF")) {
      text += ' ';
    } else {
      text += rest[0];
      rest.remove_prefix(1);
    }
  }
  return text;
}

std::string read_text_file(const std::string& path) {
  return read_text_file(*decompressed(open_file(path)));
}

std::string read_dataset_file(const std::string& path) {
  const std::unique_ptr<Source> source = decompressed(open_file(path));
  std::string text = read_all(*source, kMaxFileSize);
  if (const Warnings damage = source->warnings(); !damage.empty()) throw Error(damage[0].message);
  if (is_utf16(text)) text = from_utf16(std::move(text));
  if (contains(text, std::string_view("\0", 1))) throw Error("is not text in UTF-8");
  return text;
}

std::string read_whole_file(const std::string& path) {
  return read_all(*open_file(path), kMaxFileSize);
}

std::string read_file_or_empty(const std::string& path) {
  try {
    return read_all(*open_file(path), kMaxTypedTextSize);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace laptime
