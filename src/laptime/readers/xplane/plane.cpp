// The numbers of fields are those of xplane.proto.
#include "laptime/readers/xplane/plane.h"

#include <bit>

#include "laptime/base/error.h"
#include "laptime/readers/common/finish.h"
#include "laptime/readers/common/protobuf.h"

namespace laptime::xplane {
namespace {

enum PlaneField : std::uint32_t {
  kPlaneName = 2,
  kLine = 3,
  kEventMetadata = 4,
  kStatMetadata = 5,
  kPlaneStat = 6
};
enum EventField : std::uint32_t {
  kMetadataId = 1,
  kOffset = 2,
  kDuration = 3,
  kEventStat = 4,
  kOccurrences = 5
};
enum StatField : std::uint32_t {
  kNameId = 1,
  kDouble = 2,
  kUnsigned = 3,
  kSigned = 4,
  kText = 5,
  kBlob = 6,
  kReference = 7
};

enum MapEntryField : std::uint32_t { kEntryKey = 1, kEntryValue = 2 };
enum MetadataField : std::uint32_t { kMetadataName = 2, kDisplayName = 4, kMetadataStat = 5 };

// A stat that is a double is used only below this, where it surely fits in an integer.
constexpr double kMaxStatValue = 0x1p62;

/// Rounds to the nearest nanosecond. Starts and ends are rounded alike, so events that touch still
/// do.
std::int64_t nanoseconds(std::int64_t picoseconds) {
  const std::int64_t whole = picoseconds / 1000;
  return picoseconds % 1000 >= 500 ? whole + 1 : whole;
}

}  // namespace

Plane::Plane(Seekable& file, Extent bytes) : file_(file) {
  try {
    for (FieldReader fields(file, bytes); const auto field = fields.next();) {
      if (field->tag == kPlaneName) name = read_extent(file, field->bytes);
      if (field->tag == kLine) lines.push_back(field->bytes);
      if (field->tag == kEventMetadata) metadata_entries_.push_back(field->bytes);
      if (field->tag == kStatMetadata) name_entries_.push_back(field->bytes);
      if (field->tag == kPlaneStat) stat_entries_.push_back(field->bytes);
    }
    read_extent(file, {bytes.end, bytes.end});  // throws if the file ends inside the last field
    whole_ = true;
  } catch (const DamagedInput& found) {
    note_damage(found);
  }
}

void Plane::note_damage(const DamagedInput& found) {
  if (!damage) damage = found.warning();
}

inline const Plane::StatName& Plane::stat_name(std::int64_t id) const {
  static const StatName none;
  const StatName* found = names_.find(id);
  return found != nullptr ? *found : none;
}

std::pair<const Plane::StatName&, xla::StatValue> Plane::read_stat(std::string_view message) const {
  std::int64_t id = 0;
  xla::StatValue value;
  for_each_field(message, [&](const ProtoField& field) {
    if (field.tag == kNameId) {
      id = field.number;
    } else if (field.tag == kUnsigned || field.tag == kSigned) {
      value = {{}, field.number, true};
    } else if (field.tag == kText || field.tag == kBlob) {
      value = {field.bytes};
    } else if (field.tag == kReference) {
      value = {stat_name(field.number).text};
    } else if (field.tag == kDouble) {
      const auto real = std::bit_cast<double>(field.number);
      if (std::abs(real) < kMaxStatValue) value = {{}, static_cast<std::int64_t>(real), true};
    }
  });
  return {stat_name(id), value};
}

void Plane::add_stat(std::string_view message, xla::Event& event) const {
  if (const auto [known, value] = read_stat(message); known.stat) event.set(*known.stat, value);
}

/// Stats are most of a plane's bytes. This reads those that are as writers make them, an id and
/// then one value, and returns false for any other, which is left to `add_stat`.
[[gnu::always_inline]] inline bool Plane::add_usual_stat(std::string_view message,
                                                         xla::Event& event) const {
  using Wire = ProtoCursor::Wire;
  ProtoCursor cursor(message);
  if (!cursor.accept(kNameId, Wire::varint)) return false;
  const StatName* known = names_.find(cursor.number());
  if (known == nullptr) return false;
  const std::optional<xla::Stat> stat = known->stat;
  if (cursor.accept(kSigned, Wire::varint) || cursor.accept(kUnsigned, Wire::varint)) {
    const std::int64_t number = cursor.number();
    if (!cursor.done()) return false;
    if (stat) event.set(*stat, {{}, number, true});
    return true;
  }
  if (cursor.accept(kReference, Wire::varint)) {
    const std::int64_t reference = cursor.number();
    if (!cursor.done()) return false;
    if (stat) event.set(*stat, {stat_name(reference).text});
    return true;
  }
  return !stat && !cursor.done() && cursor.field().tag != kNameId && cursor.done();
}

void Plane::read_stat_name(Extent entry) {
  const std::string_view whole = read_extent(file_, entry);
  const std::int64_t id = field_of(whole, kEntryKey).number;
  const std::string_view text =
      keep(field_of(field_of(whole, kEntryValue).bytes, kMetadataName).bytes);
  names_[id] = {text, xla::stat_named(text)};
}

void Plane::read_event_metadata(Extent entry) {
  const std::string_view whole = read_extent(file_, entry);
  const std::string_view message = field_of(whole, kEntryValue).bytes;
  EventMetadata& metadata = event_metadata_[field_of(whole, kEntryKey).number];
  metadata = {keep(field_of(message, kMetadataName).bytes),
              keep(field_of(message, kDisplayName).bytes)};
  for (const std::string_view stat : messages_of(message, kMetadataStat)) {
    auto [known, value] = read_stat(stat);
    if (known.text == "Hlo Proto" && !value.text.empty() && field_of(stat, kReference).tag == 0) {
      const std::uint64_t start =
          entry.start + static_cast<std::uint64_t>(value.text.data() - whole.data());
      modules.push_back({std::string(metadata.name), {start, start + value.text.size()}});
    }
    if (const std::optional<xla::Stat> used = known.stat) {
      value.text = keep(value.text);
      metadata.stats.emplace_back(*used, value);
    }
  }
}

void Plane::read_plane_stat(Extent entry) {
  auto [known, value] = read_stat(read_extent(file_, entry));
  value.text = keep(value.text);
  stats.emplace_back(known.text, value);
}

void Plane::read_tables() {
  // A damaged entry loses only itself.
  const auto read_each = [&](const std::vector<Extent>& entries, auto&& read) {
    for (const Extent entry : entries) {
      try {
        read(entry);
      } catch (const DamagedInput& found) {
        note_damage(found);
      } catch (const protozero::exception&) {
        note_damage(corrupt_protobuf(entry.start));
      }
    }
  };
  read_each(name_entries_, [&](Extent entry) { read_stat_name(entry); });
  read_each(metadata_entries_, [&](Extent entry) { read_event_metadata(entry); });
  read_each(stat_entries_, [&](Extent entry) { read_plane_stat(entry); });
}

bool Plane::read_event(std::string_view message, std::int64_t origin, xla::Event& event) const {
  std::int64_t id = 0;
  std::int64_t offset = 0;
  std::int64_t duration = 0;
  bool timed = true;
  event.clear_stats();
  using Wire = ProtoCursor::Wire;
  ProtoCursor cursor(message);
  // Writers put these first, and in this order.
  if (cursor.accept(kMetadataId, Wire::varint)) id = cursor.number();
  if (cursor.accept(kOffset, Wire::varint)) offset = cursor.number();
  if (cursor.accept(kDuration, Wire::varint)) duration = cursor.number();
  while (!cursor.done()) {
    if (cursor.accept(kEventStat, Wire::length_delimited)) {
      const std::string_view stat = cursor.bytes();
      if (!add_usual_stat(stat, event)) add_stat(stat, event);
      continue;
    }
    const ProtoField field = cursor.field();
    if (field.tag == kMetadataId) id = field.number;
    if (field.tag == kOffset) offset = field.number;
    if (field.tag == kDuration) duration = field.number;
    if (field.tag == kOccurrences) timed = false;
    if (field.tag == kEventStat) add_stat(field.bytes, event);
  }
  const EventMetadata* metadata = event_metadata_.find(id);
  std::int64_t end = 0;
  if (metadata == nullptr || !timed || !checked_times(origin, origin) ||
      __builtin_add_overflow(offset, duration, &end)) {
    return false;
  }
  const auto times = checked_times(origin + nanoseconds(offset), origin + nanoseconds(end));
  if (!times) return false;
  event.times = *times;
  event.name = metadata->name;
  event.name_ids = &metadata->name_ids;
  event.short_name = metadata->short_name;
  for (const auto& [stat, value] : metadata->stats) {
    if (!event.has(stat)) event.set(stat, value);
  }
  return true;
}

}  // namespace laptime::xplane
