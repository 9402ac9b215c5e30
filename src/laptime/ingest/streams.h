// Opens an input, and tells what each stream in it is.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/ingest/inputs.h"

namespace laptime {

enum class Content : std::uint8_t {
  kTrace,  ///< Or any other JSON, or any database.
  kSavedProfile,
  kExport,  ///< A trace that laptime merged from others.
  kArchive,
  kForeign,
};

Content content_of(std::string_view head);

/// Throws, saying what the stream is, where that helps more than saying what it is not.
void refuse_foreign(const PeekedSource& source, std::string_view name);

/// The name is the input's, then the member's: "runs.tar.gz/u4/rank0.json".
using StreamVisitor =
    std::function<void(const std::string& name, const std::function<PeekedSource&()>& open)>;

/// Visits the input and its companions, uncompressed; or, if it is an archive and `unpack` is set,
/// each of its members. A stream is opened only on demand. Returns the damage to an archive as a
/// whole.
Warnings for_each_stream(const Input& input, bool unpack, const Progress& progress,
                         const StreamVisitor& visit);

}  // namespace laptime
