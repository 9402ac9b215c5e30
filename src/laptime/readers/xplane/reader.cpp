// The planes are located first, and then read in the order in which they need each other. A
// program's HLO is parsed only when an event refers to it.
#include "laptime/readers/xplane/reader.h"

#include <list>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/common/finish.h"
#include "laptime/readers/common/protobuf.h"
#include "laptime/readers/xla/builder.h"
#include "laptime/readers/xplane/event_decoder.h"
#include "laptime/readers/xplane/plane.h"

namespace laptime::xplane {
namespace {

enum SpaceField : std::uint32_t { kPlane = 1, kError = 2, kWarning = 3, kHostName = 4 };

class SpaceReader {
 public:
  SpaceReader(Source& source, const ReadOptions& options)
      : file_(source), warnings_(source.warnings()), decoder_(usable_threads(options)) {}

  std::vector<Trace> read() && {
    find_planes();
    planes_.sort([](const Plane& a, const Plane& b) { return turn_of(a) < turn_of(b); });
    while (!planes_.empty()) {
      read_plane(planes_.front());
      planes_.pop_front();  // frees its tables
    }
    const DroppedEvents dropped = decoder_.dropped();
    warn_of_missing_times(dropped.without_times, warnings_);
    if (dropped.mangled > 0) {
      warnings_.push_back(
          {"damaged-events", "passed over " + count_of(dropped.mangled, "mangled event")});
    }
    return std::move(builder_).finish(std::move(warnings_), lost_events_);
  }

 private:
  /// Programs are read before the devices that ran them, and devices before the host.
  enum class Turn : std::uint8_t { kPrograms, kDevice, kHost };

  static Turn turn_of(const Plane& plane) {
    if (plane.lines.empty()) return Turn::kPrograms;
    if (contains(plane.name, "/device:")) return Turn::kDevice;
    return Turn::kHost;
  }

  void note(Warning damage, const std::string& outcome) {
    damage.message += outcome;
    // One truncation is met both by the plane that it cuts and by the search for planes, so only
    // the first warning of each kind is kept.
    if (std::ranges::count(warnings_, damage.code, &Warning::code) == 0) {
      warnings_.push_back(damage);
    }
  }

  void find_planes() {
    constexpr std::uint64_t kBeyondAnyFile = std::uint64_t{1} << 48U;
    FieldReader fields(file_, {0, kBeyondAnyFile});
    try {
      for (std::uint64_t at = 0; at < file_.size();) {
        const FileField field = fields.next().value();  // the walk ends beyond the file
        at = field.bytes.end;
        if (field.tag == kPlane) planes_.emplace_back(file_, field.bytes);
        if (field.tag == kHostName) builder_.set_host_name(read_extent(file_, field.bytes));
        if ((field.tag == kError || field.tag == kWarning) &&
            contains_any(lower_case(read_extent(file_, field.bytes)),
                         {"dropped", "too many events"})) {
          add_new_warnings(warnings_,
                           {{"dropped-events", "the profiler says that it dropped events"}});
        }
      }
    } catch (const DamagedInput& damage) {
      lost_events_ = true;
      note(damage.warning(), "; the planes before it were read");
    }
  }

  void read_plane(Plane& plane) {
    plane.read_tables();
    if (plane.damage) {
      lost_events_ = true;
      std::string outcome = ", in the plane '" + plane.name + "'";
      if (!plane.is_readable()) outcome += ", which has lost its names and was passed over";
      note(*plane.damage, outcome);
    }
    if (!plane.is_readable()) return;
    for (Plane::Module& module : plane.modules) add_module(module);
    for (const auto& [name, value] : plane.stats) builder_.add_plane_stat(plane.name, name, value);
    for (const Extent line : plane.lines) {
      try {
        read_line(plane, line);
      } catch (const DamagedInput& damage) {
        lost_events_ = true;
        note(damage.warning(), "; the rest of a line of the plane '" + plane.name + "' is lost");
      }
    }
  }

  /// Writers put fields in the order of their numbers, so a line's id, name and origin are known
  /// before its first event.
  void read_line(const Plane& plane, Extent line) {
    std::int64_t id = 0;
    std::int64_t origin = 0;
    std::string name;
    std::optional<xla::Track> track;
    for (FieldReader fields(file_, line); const auto field = fields.next();) {
      if (field->tag == kLineId) id = field->number;
      if (field->tag == kLineName) name = read_extent(file_, field->bytes);
      if (field->tag == kOrigin) origin = field->number;
      if (field->tag != kEvent) continue;
      if (!track) track = builder_.track(plane.name, name, id);
      if (track->kind == xla::Track::Kind::kUnused) return;
      decoder_.decode(plane, origin, read_extent(file_, field->bytes), fields,
                      [&](const xla::Event& event) { builder_.add(*track, event); });
    }
  }

  /// Indexes a program by both parts of its name, such as "jit_step(7)".
  void add_module(const Plane::Module& module) {
    const std::size_t open = module.name.rfind('(');
    std::string_view id = std::string_view(module.name).substr(open + 1);
    id = id.substr(0, id.find(')'));
    if (const auto number = xla::StatValue{id}.integer()) by_id_[*number] = module.proto;
    by_name_.emplace(module.name.substr(0, open), module.proto);
  }

  std::optional<hlo::Module> read_module(std::optional<std::int64_t> id, std::string_view name) {
    std::optional<Extent> proto;
    if (id && by_id_.contains(*id)) proto = by_id_[*id];
    if (!id && by_name_.count(name) == 1) proto = by_name_.find(name)->second;
    if (!proto) return std::nullopt;
    std::optional<hlo::Module> module =
        hlo::parse_module(file_.copy(proto->start, proto->end - proto->start));
    if (!module) {
      note({"corrupt-data", "a program's HLO is mangled"}, ", so its kernels have no shapes");
    }
    return module;
  }

  Seekable file_;
  Warnings warnings_;
  std::list<Plane> planes_;
  std::map<std::int64_t, Extent> by_id_;
  std::multimap<std::string, Extent, std::less<>> by_name_;
  xla::Builder builder_{[this](auto id, auto name) { return read_module(id, name); }};
  EventDecoder decoder_;
  bool lost_events_ = false;
};

}  // namespace
}  // namespace laptime::xplane

namespace laptime {

/// An XSpace begins with a plane (field 1). That begins with its name (field 2), or with its id
/// (field 1) and then its name.
bool is_xplane(std::string_view head) {
  const auto skip_varint = [&] {
    while (!head.empty() && (static_cast<unsigned char>(head[0]) & 0x80U) != 0) {
      head.remove_prefix(1);
    }
    head.remove_prefix(std::min<std::size_t>(head.size(), 1));
  };
  if (!consume(head, "\x0a")) return false;
  skip_varint();
  if (consume(head, "\x08")) skip_varint();
  if (!consume(head, "\x12")) return false;
  skip_varint();
  return head.starts_with('/') || head.starts_with('#') || head.starts_with("Task Environment") ||
         head.starts_with("Host ");
}

std::vector<Trace> read_xplane(Source& source, const ReadOptions& options) {
  return xplane::SpaceReader(source, options).read();
}

}  // namespace laptime
