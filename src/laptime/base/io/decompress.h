// Decompresses gzip and zstd streams, which it recognises by their content.
#pragma once

#include <memory>

#include "laptime/base/io/source.h"

namespace laptime {

/// Returns the bytes of `source` with every layer of compression, and a UTF-8 byte order mark,
/// removed. Compressed data that is cut short or corrupt ends the stream there, with a warning.
std::unique_ptr<PeekedSource> decompressed(std::unique_ptr<Source> source);

}  // namespace laptime
