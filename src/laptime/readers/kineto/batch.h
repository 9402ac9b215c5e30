// Turns the events of one block into rows of a Trace. Each batch has ids of its own, so that blocks
// can be read in parallel. They last from block to block, so few are new to the Assembler.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "laptime/model/trace/trace.h"
#include "laptime/readers/kineto/event.h"
#include "laptime/readers/kineto/pairs.h"
#include "laptime/readers/kineto/vocabulary.h"

namespace laptime::kineto {

/// Counts the events that could not be used.
struct SkippedEvents {
  std::size_t without_times = 0;
  std::map<std::string, std::size_t, std::less<>> unknown;  ///< Counts, by category.
  std::set<std::string> unknown_processes;                  ///< Some of the pids of those events.
  bool from_ascend = false;

  void add_unknown(std::string_view category, std::size_t count);
  void add_unknown_process(std::string_view pid);
};

/// A lane's key holds these fields, each ended by a NUL.
enum LaneField : std::size_t { kPid, kTid, kDevice, kRank };
using LaneFields = std::array<std::string_view, kRank + 1>;

/// For each id of a batch that the Assembler has seen, the id that it has in the whole file.
struct Translation {
  std::vector<StringId> strings;
  std::vector<LaneId> lanes;
  std::vector<ArgumentsId> arguments;
  std::vector<CollectiveId> collectives;
};

class Batch {
 public:
  /// Also fills `event.resolved`, which stays valid until `clear`.
  void add(Event& event);
  /// Removes the events, but keeps the ids.
  void clear_rows();
  void clear();
  /// Returns about how much memory the ids take.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// The LaneIds and ArgumentsIds in these rows refer to the two pools below.
  Trace rows;
  Pool<LaneId, char, std::string_view> lane_keys;
  /// Each entry is a JSON array of an operator's dims, types, strides and values.
  Pool<ArgumentsId, char, std::string_view> argument_texts;
  std::vector<SpanEdge> edges;
  SkippedEvents skipped;
  Translation translation;

 private:
  void add_edge(const Event& event);
  void add_span(Event& event);
  void add_host_span(EventKind kind, Span span, Event& event);
  void add_allocation(Event& event);
  void add_call(Span span, Event& event);
  void add_work(WorkKind kind, Span span, Event& event);
  static GridSize grid(Event& event);
  LaneId host_lane(Event& event);
  LaneId device_lane(Event& event);
  LaneId lane(const LaneFields& fields);
  ArgumentsId arguments(Event& event);
  CollectiveId collective(const Event& event);
  StringId intern(std::string_view text);
  template <typename Id, typename Element, typename View>
  Id intern(Pool<Id, Element, View>& pool, std::type_identity_t<View> value);

  std::size_t bytes_ = 0;
  std::string scratch_;
  std::vector<std::optional<CallKind>> call_kinds_;  // by name
};

}  // namespace laptime::kineto
