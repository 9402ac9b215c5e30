// One plane of an XSpace: where its lines are in the file, and the tables of metadata that their
// events refer to by id.
#pragma once

#include "laptime/readers/xla/event.h"
#include "laptime/readers/xplane/fields.h"
#include "laptime/readers/xplane/id_table.h"

namespace laptime::xplane {

enum LineField : std::uint32_t { kLineId = 1, kLineName = 2, kOrigin = 3, kEvent = 4 };

class Plane {
 public:
  /// A program that the plane holds, under a name such as "jit_step(7)".
  struct Module {
    std::string name;
    Extent proto;
  };

  /// Locates the plane's parts, up to any damage. The tables follow the lines in the file, so they
  /// are the first to be lost.
  Plane(Seekable& file, Extent bytes);

  /// Reads the metadata, and fills `modules` and `stats`.
  void read_tables();
  /// Returns whether enough of the tables is left for the events to mean something.
  [[nodiscard]] bool is_readable() const { return whole_ || !stat_entries_.empty(); }

  /// Fills `event` from an XEvent of a line whose times count from `origin`. Returns false if the
  /// event has no valid times or no name. Throws protozero::exception if it is damaged.
  bool read_event(std::string_view message, std::int64_t origin, xla::Event& event) const;

  std::string name;
  std::vector<Extent> lines;
  std::vector<Module> modules;
  std::vector<std::pair<std::string_view, xla::StatValue>> stats;
  std::optional<Warning> damage;

 private:
  struct StatName {
    std::string_view text;
    std::optional<xla::Stat> stat;
  };
  /// What all the events with one metadata id share.
  struct EventMetadata {
    std::string_view name;
    std::string_view short_name;
    std::vector<std::pair<xla::Stat, xla::StatValue>> stats;
    mutable xla::NameIds name_ids;
  };

  [[nodiscard]] const StatName& stat_name(std::int64_t id) const;
  [[nodiscard]] std::pair<const StatName&, xla::StatValue> read_stat(
      std::string_view message) const;
  void add_stat(std::string_view message, xla::Event& event) const;
  bool add_usual_stat(std::string_view message, xla::Event& event) const;
  void read_stat_name(Extent entry);
  void read_event_metadata(Extent entry);
  void read_plane_stat(Extent entry);
  void note_damage(const DamagedInput& found);
  /// Returns a copy of `text` that lives as long as the plane.
  std::string_view keep(std::string_view text) { return texts_[texts_.intern(text)]; }

  Seekable& file_;
  bool whole_ = false;  // every field was found
  std::vector<Extent> metadata_entries_;
  std::vector<Extent> name_entries_;
  std::vector<Extent> stat_entries_;
  StringPool texts_;
  IdTable<StatName> names_;
  IdTable<EventMetadata> event_metadata_;
};

}  // namespace laptime::xplane
