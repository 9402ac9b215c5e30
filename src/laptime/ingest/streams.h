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
  kForeign,  ///< Anything else, such as a log.
};

/// Classifies a stream by its first bytes.
Content content_of(std::string_view head);

/// Throws for a stream that is empty, or is of a kind that laptime recognises and does not read. To
/// say what the stream is helps more than a reader's complaint that it is no trace.
void refuse_foreign(const PeekedSource& source, std::string_view name);

/// Opens an input, uncompressed. A pipe that was opened before is taken out of the Input, since its
/// first bytes cannot be read again.
std::unique_ptr<PeekedSource> open_input(const Input& input, const Progress& progress = {});

using StreamOpener = std::function<PeekedSource&()>;

/// In an archive, `name` is the input's name and then the member's: "runs.tar.gz/u4/rank0.json".
using StreamVisitor = std::function<void(const std::string& name, const StreamOpener& open)>;

struct VisitOptions {
  /// If this is given, the rest of an archive is skipped once it returns true.
  std::function<bool()> is_done;
  /// If this accepts the name of an archive's member, the member may be visited on another thread,
  /// while later ones are. Members of one name are still visited in order.
  std::function<bool(const std::string& name)> is_independent;
  int threads = 1;
};

/// Visits the input and its companions, uncompressed; or, if it is an archive and `unpack` is set,
/// each of its members. A stream is opened only on demand. Returns the damage to an archive as a
/// whole.
Warnings for_each_stream(const Input& input, bool unpack, const Progress& progress,
                         const StreamVisitor& visit, const VisitOptions& options = {});

}  // namespace laptime
