#include "laptime/ingest/streams.h"

#include "laptime/base/error.h"
#include "laptime/base/io/archive.h"
#include "laptime/base/io/decompress.h"
#include "laptime/base/io/parallel_streams.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/profile_file.h"
#include "laptime/readers/formats.h"
#include "laptime/readers/unsupported.h"

namespace laptime {

Content content_of(std::string_view head) {
  const std::string_view text = trim_front(head);
  if (is_stored_profile(head)) return Content::kSavedProfile;
  if (text.starts_with("{\"laptime_export\"")) return Content::kExport;
  if (is_archive(head)) return Content::kArchive;
  return may_be_trace(head) ? Content::kTrace : Content::kForeign;
}

void refuse_foreign(const PeekedSource& source, std::string_view name) {
  const std::string_view head = source.head();
  if (head.empty()) {
    const Warnings damage = source.warnings();
    if (!damage.empty()) throw Error("holds no readable data: " + damage[0].message);
    if (!contains(name, ".xplane.pb")) throw Error("is empty");
    throw Error(
        "is empty, most likely because the profile passed protobuf's 2 GB limit; record fewer "
        "steps, or lower python_tracer_level and host_tracer_level in jax.profiler.ProfileOptions");
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    throw Error("is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`");
  }
  if (const auto format = unsupported_format(head, name)) throw UnsupportedFormat(*format);
  if (!may_be_trace(head) && !is_archive(head) && contains(head, "Start_Timestamp")) {
    throw Error("is a rocprofv3 table with no column Kernel_Name, Function or Direction");
  }
  if (is_archive(head)) throw Error("is an archive, which cannot be read here; unpack it");
  if (head.starts_with("version https://git-lfs")) {
    throw Error("is a Git LFS pointer; `git lfs pull` fetches the trace");
  }
}

std::unique_ptr<PeekedSource> open_input(const Input& input, const Progress& progress) {
  if (input.opened && *input.opened) return std::move(*input.opened);
  return decompressed(open_file(input.path, progress));
}

Warnings for_each_stream(const Input& input, bool unpack, const Progress& progress,
                         const StreamVisitor& visit, const VisitOptions& options) {
  const std::string name = display_name(input.path);
  const std::unique_ptr<PeekedSource> file = open_input(input, progress);
  if (!unpack || content_of(file->head()) != Content::kArchive) {
    if (!input.inside.empty()) throw Error("is not a folder or an archive");
    visit(name, [&]() -> PeekedSource& { return *file; });
    for (const std::string& path : input.companions) {
      std::unique_ptr<PeekedSource> opened;
      visit(path, [&]() -> PeekedSource& {
        opened = decompressed(open_file(path));
        return *opened;
      });
    }
    return {};
  }
  ParallelStreams members(options.threads,
                          [&](const std::string& path, std::unique_ptr<Source> member) {
                            std::unique_ptr<PeekedSource> opened;
                            visit(path, [&]() -> PeekedSource& {
                              opened = decompressed(std::move(member));
                              return *opened;
                            });
                          });
  const auto visit_member = [&](const std::string& path, std::unique_ptr<Source> member) {
    const bool hidden = path.starts_with('.') || contains(path, "/.");
    if (!is_within(path, input.inside) || (hidden && path != input.inside)) return;
    const std::string stream = name + "/" + path;
    members.add(stream, std::move(member),
                options.is_independent && options.is_independent(stream));
  };
  Warnings damage = for_each_archive_member(*file, visit_member, options.is_done);
  members.wait();
  return damage;
}

}  // namespace laptime
