#include "laptime/base/io/compress.h"

#include <isa-l/igzip_lib.h>

#include <array>
#include <limits>
#include <stdexcept>

#include "laptime/base/check.h"

namespace laptime {

struct GzipWriter::State {
  isal_zstream stream{};
  std::array<std::uint8_t, ISAL_DEF_LVL2_DEFAULT> tables{};
  std::array<char, 1U << 16U> output{};
};

GzipWriter::GzipWriter() : state_(std::make_unique<State>()) {
  isal_zstream& stream = state_->stream;
  isal_deflate_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.level = 2;
  stream.level_buf = state_->tables.data();
  stream.level_buf_size = static_cast<std::uint32_t>(state_->tables.size());
}

GzipWriter::~GzipWriter() = default;

std::string GzipWriter::compress(std::string_view text, bool last) {
  CHECK(text.size() <= std::numeric_limits<std::uint32_t>::max());
  isal_zstream& stream = state_->stream;
  stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  stream.avail_in = static_cast<std::uint32_t>(text.size());
  stream.end_of_stream = last ? 1 : 0;
  std::string compressed;
  do {
    stream.next_out = reinterpret_cast<std::uint8_t*>(state_->output.data());
    stream.avail_out = static_cast<std::uint32_t>(state_->output.size());
    if (isal_deflate(&stream) != COMP_OK) throw std::runtime_error("gzip compression failed");
    compressed.append(state_->output.data(), state_->output.size() - stream.avail_out);
  } while (stream.avail_in > 0 || (last && stream.internal_state.state != ZSTATE_END));
  return compressed;
}

}  // namespace laptime
