#include "laptime/base/io/decompress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <limits>

#include "laptime/base/error.h"
#include "laptime/base/io/zstd_frames.h"

namespace laptime {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
/// People compress a file twice by accident, but a crafted one can unpack into itself for ever.
constexpr int kMaxLayers = 4;
constexpr std::size_t kCompressedBufferSize = std::size_t{128} << 10U;

bool is_zstd(std::string_view head) {
  const bool skippable_frame = head.size() >= 4 &&
                               (static_cast<unsigned char>(head[0]) >> 4U) == 5 &&
                               head.substr(1, 3) == "\x2a\x4d\x18";
  return skippable_frame || head.starts_with("\x28\xb5\x2f\xfd");
}

/// Feeds a codec the members of a compressed stream, one after another, and records any damage that
/// ends it.
class Decompressor : public Source {
 public:
  Decompressor(std::unique_ptr<Source> source, std::string format)
      : source_(std::move(source)), format_(std::move(format)) {}

  std::size_t read(std::span<char> output) final {
    const std::size_t wanted = output.size();
    while (!output.empty() && !ended_) {
      if (input_.empty()) {
        buffer_.resize(buffer_size_);
        input_ = std::span(buffer_).first(source_->read(buffer_));
      }
      const bool exhausted = input_.empty();
      if (between_members_) {
        // Tape and block devices pad a file with zeros.
        while (!input_.empty() && input_[0] == 0) input_ = input_.subspan(1);
        ended_ = exhausted;
        if (input_.empty()) continue;
      }
      const std::size_t room = output.size();
      between_members_ = decode(input_, output);
      if (exhausted && !ended_ && !between_members_ && output.size() == room) {
        stop({"truncated", "the " + format_ + " data ends early; what came before was read"});
      }
    }
    return wanted - output.size();
  }

  [[nodiscard]] Warnings warnings() const final {
    Warnings all = source_->warnings();
    if (damage_) all.push_back(*damage_);
    return all;
  }

 protected:
  /// Decodes what it can, and advances both spans past what it used. Returns whether a member
  /// ended.
  virtual bool decode(std::span<char>& input, std::span<char>& output) = 0;

  /// Sets how much input is read at once from now on.
  void read_ahead(std::size_t bytes) { buffer_size_ = bytes; }

  void corrupt(const std::string& reason) {
    stop({"corrupt-data", "the " + format_ + " data is corrupt (" + reason +
                              "); what came before was read, and may be wrong"});
  }

 private:
  void stop(Warning damage) {
    damage_ = std::move(damage);
    ended_ = true;
  }

  std::unique_ptr<Source> source_;
  std::string format_;
  std::string buffer_;
  std::size_t buffer_size_ = kCompressedBufferSize;
  std::span<char> input_;
  std::optional<Warning> damage_;
  bool between_members_ = false;
  bool ended_ = false;
};

class Gzip final : public Decompressor {
 public:
  explicit Gzip(std::unique_ptr<Source> source) : Decompressor(std::move(source), "gzip") {
    isal_inflate_init(&state_);
    begin_member();
  }

 private:
  void begin_member() {
    isal_inflate_reset(&state_);
    isal_gzip_header_init(&header_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in_header_ = true;
  }

  bool decode(std::span<char>& input, std::span<char>& output) override {
    const auto room = static_cast<std::uint32_t>(
        std::min<std::size_t>(output.size(), std::numeric_limits<std::int32_t>::max()));
    state_.next_in = reinterpret_cast<std::uint8_t*>(input.data());
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    state_.avail_out = room;
    // isal_inflate can read headers too, but forgets one that is split between two inputs.
    int status = ISAL_DECOMP_OK;
    if (in_header_ && !input.empty()) {
      status = isal_read_gzip_header(&state_, &header_);
      in_header_ = status != ISAL_DECOMP_OK;
    }
    if (!in_header_) status = isal_inflate(&state_);
    input = input.last(state_.avail_in);
    output = output.subspan(room - std::min(room, state_.avail_out));
    if (status < 0) {
      corrupt(status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid block");
    } else if (state_.block_state == ISAL_BLOCK_FINISH) {
      begin_member();
      return true;
    }
    return false;
  }

  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
};

class Zstd final : public Decompressor {
 public:
  explicit Zstd(std::unique_ptr<Source> source) : Decompressor(std::move(source), "zstd") {
    if (!context_) throw std::bad_alloc();
  }

 private:
  bool decode(std::span<char>& input, std::span<char>& output) override {
    if (frames_.empty() && after_frame_) {
      read_ahead(ZstdFrames::kInputBytes);
      frames_.decode(input);
    }
    if (!frames_.empty()) {
      output = output.subspan(frames_.read(output));
      return frames_.empty();
    }
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    input = input.subspan(in.pos);
    output = output.subspan(out.pos);
    if (ZSTD_isError(status) != 0) corrupt(ZSTD_getErrorName(status));
    after_frame_ = status == 0;
    return after_frame_;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZstdFrames frames_;
  bool after_frame_ = false;
};

}  // namespace

std::unique_ptr<PeekedSource> decompressed(std::unique_ptr<Source> source) {
  for (int layers = 0; layers <= kMaxLayers; ++layers) {
    auto peeked = std::make_unique<PeekedSource>(std::move(source));
    if (peeked->head().starts_with(kGzipMagic)) {
      source = std::make_unique<Gzip>(std::move(peeked));
    } else if (is_zstd(peeked->head())) {
      source = std::make_unique<Zstd>(std::move(peeked));
    } else {
      peeked->skip("\xEF\xBB\xBF");
      return peeked;
    }
  }
  throw Error("is compressed more than " + std::to_string(kMaxLayers) + " times over");
}

}  // namespace laptime
