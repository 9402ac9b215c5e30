// Streams of bytes: files, standard input and memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "laptime/base/warning.h"

namespace laptime {

/// Bytes of an open file, which any thread can read for as long as their source lives.
struct FileRange {
  int descriptor = -1;
  std::uint64_t offset = 0;

  /// Fills `buffer`. Throws if the file has lost those bytes.
  void read(std::span<char> buffer) const;
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Fills `buffer` and returns the count of bytes, which is smaller only at the end of the stream.
  virtual std::size_t read(std::span<char> buffer) = 0;
  /// Passes over the next `size` bytes and returns where they lie, so that several threads can read
  /// a file at once. If they do not all lie in a regular file, does nothing, and they must be
  /// `read`.
  virtual std::optional<FileRange> claim(std::size_t /*size*/) { return std::nullopt; }
  /// Returns the damage met so far.
  [[nodiscard]] virtual Warnings warnings() const { return {}; }
  /// Returns the path of a regular file that holds exactly these bytes; empty if none does.
  [[nodiscard]] virtual std::string file() const { return {}; }
};

/// A callback that is told how many bytes were read from a file, and its size if that is known.
using Progress = std::function<void(std::uint64_t done, std::optional<std::uint64_t> total)>;

/// Opens `path` read-only; "-" is standard input.
std::unique_ptr<Source> open_file(const std::string& path, Progress progress = {});
/// Reads from `bytes`, which must outlive the source.
std::unique_ptr<Source> open_memory(std::string_view bytes);

/// Lets a stream's first bytes be looked at before they are read.
class PeekedSource final : public Source {
 public:
  explicit PeekedSource(std::unique_ptr<Source> source);

  /// Returns the first few kilobytes of the stream.
  [[nodiscard]] std::string_view head() const { return head_; }
  /// Passes over `prefix` if the stream begins with it.
  void skip(std::string_view prefix);
  std::size_t read(std::span<char> buffer) override;
  std::optional<FileRange> claim(std::size_t size) override;
  [[nodiscard]] Warnings warnings() const override { return source_->warnings(); }
  [[nodiscard]] std::string file() const override { return skipped_ ? "" : source_->file(); }

 private:
  std::unique_ptr<Source> source_;
  std::string head_;
  std::size_t position_ = 0;
  bool skipped_ = false;
};

/// Returns the next `limit` bytes of the stream, or fewer at its end.
std::string read_up_to(Source& source, std::size_t limit);
/// Returns the rest of the stream. Throws if that is over `limit` bytes.
std::string read_all(Source& source, std::size_t limit);

}  // namespace laptime
