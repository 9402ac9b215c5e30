#include "laptime/readers/kineto/batch.h"

#include <utility>

#include "laptime/base/hash.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/roles.h"
#include "laptime/readers/json/microseconds.h"
#include "laptime/readers/json/syntax.h"

namespace laptime::kineto {
namespace {

// Rounding to whole microseconds can make a short event's duration negative by this much.
constexpr Nanos kRoundingError = 2us;
// These bound the memory that unknown events can take. A warning shows only a few names anyway.
constexpr std::size_t kMaxUnknownNames = 16;
constexpr std::size_t kMaxUnknownNameLength = 64;

using json::strip_point_zero;

std::optional<Interval> times_of(const Event& event) {
  const auto start = json::parse_microseconds(event.start);
  const auto duration = json::parse_microseconds(event.duration);
  if (!start || !duration || *duration < -kRoundingError || *start + *duration >= kLatestTime) {
    return std::nullopt;
  }
  return Interval{*start, *start + std::max(*duration, 0ns)};
}

std::optional<std::int64_t> any_integer(std::string_view text) {
  return parse_number<std::int64_t>(strip_point_zero(text));
}

std::optional<std::int64_t> signed_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const std::int64_t plain = json::parse_digits(text.substr(is_negative ? 1 : 0));
  if (plain < 0) return any_integer(text);
  return is_negative ? -plain : plain;
}

/// Parses an integer that is not negative. Returns -1 for anything else.
std::int64_t count_or_unknown(std::string_view text) {
  if (text.empty()) return -1;
  if (const std::int64_t plain = json::parse_digits(text); plain >= 0) return plain;
  return std::max<std::int64_t>(any_integer(text).value_or(-1), -1);
}

/// Does the same for an integer that must fit in 32 bits.
std::int32_t int32_or_unknown(std::string_view text) {
  const std::int64_t number = count_or_unknown(text);
  return std::in_range<std::int32_t>(number) ? static_cast<std::int32_t>(number) : -1;
}

/// Parses a list such as "[0, 1, 2]". A long list is abbreviated, with "..." before its last rank.
std::vector<std::int64_t> listed_ranks(std::string_view text) {
  std::vector<std::int64_t> ranks;
  if (!consume(text, "[") || !text.ends_with(']')) return ranks;
  for (const std::string_view item : split(text.substr(0, text.size() - 1), ',')) {
    if (const std::int32_t rank = int32_or_unknown(trim(item)); rank >= 0) ranks.push_back(rank);
  }
  return ranks;
}

std::int32_t peer_of(const Event& event, std::span<const std::int64_t> ranks, std::int64_t size) {
  if (event.collective != "send" && event.collective != "recv") return -1;
  if (!event.peer.empty()) return int32_or_unknown(event.peer);
  // Older versions have no argument for the peer, and write its index in the group as "Rank".
  const std::int32_t index = int32_or_unknown(event.index_in_group);
  // The last rank of an abbreviated list is not at its own index.
  std::int64_t usable = std::ssize(ranks);
  if (usable < size) --usable;
  if (index < 0 || index >= usable) return -1;
  return static_cast<std::int32_t>(ranks[index_of(index)]);
}

/// A trace from `laptime export` states the role, since its names may be another profiler's.
AnnotationRole role_of(const Event& event) {
  return from_name<AnnotationRole>(event.role).value_or(annotation_role(event.name));
}

std::uint32_t order_of(const Event& event) {
  return static_cast<std::uint32_t>(count_or_unknown(event.external_id));
}

Correlation correlation_of(const Event& event) {
  return static_cast<Correlation>(count_or_unknown(event.correlation));
}

/// Multiplies the numbers in a list such as "[128, 1, 1]", however they are spaced or written.
GridSize grid_of(const Event& event) {
  if (event.grid.empty()) return GridSize::kUnknown;
  double blocks = 1;
  double side = 0;
  bool in_fraction = false;
  for (const char c : event.grid) {
    in_fraction = c == '.' || (in_fraction && is_digit(c));
    if (is_digit(c) && !in_fraction) side = 10 * side + (c - '0');
    if (c == ',') blocks *= std::exchange(side, 0);
  }
  return grid_size(blocks * side);
}

}  // namespace

void SkippedEvents::add_unknown(std::string_view category, std::size_t count) {
  unknown[std::string(category.substr(0, kMaxUnknownNameLength))] += count;
  if (unknown.size() <= kMaxUnknownNames) return;
  // The first names in alphabetical order are kept, so the order of the events does not matter.
  const std::size_t dropped = unknown.extract(std::prev(unknown.end())).mapped();
  std::prev(unknown.end())->second += dropped;
}

void SkippedEvents::add_unknown_process(std::string_view pid) {
  unknown_processes.emplace(pid.substr(0, kMaxUnknownNameLength));
  if (unknown_processes.size() > kMaxUnknownNames) {
    unknown_processes.erase(std::prev(unknown_processes.end()));
  }
}

template <typename Id, typename Element, typename View>
Id Batch::intern(Pool<Id, Element, View>& pool, std::type_identity_t<View> value) {
  constexpr std::size_t kBytesPerEntry = 64;  // in the pool's tables, and in the translation
  const std::size_t known = pool.size();
  const Id id = pool.intern(value);
  if (index_of(id) == known) bytes_ += kBytesPerEntry + value.size() * sizeof(Element);
  return id;
}

StringId Batch::intern(std::string_view text) {
  return intern(rows.symbols->strings, text);
}

void Batch::clear_rows() {
  for_each_table([&](auto table) { (rows.*table).clear(); });
  edges.clear();
  skipped = {};
}

void Batch::clear() {
  clear_rows();
  rows.symbols->strings.clear();
  rows.symbols->ranks.clear();
  rows.symbols->collectives.clear();
  lane_keys.clear();
  argument_texts.clear();
  translation = {};
  bytes_ = 0;
  call_kinds_.clear();
}

void Batch::add(Event& event) {
  if (event.phase == "X") {
    add_span(event);
  } else if (event.phase == "i" && event.name == "[memory]") {
    add_allocation(event);
  } else if (event.phase.size() == 1 && contains("BEbe", event.phase)) {
    add_edge(event);
  }
}

/// Adds the begin or the end of a span that is written as two events. A begin becomes a row of no
/// length, and `join_edges` gives the row its end once all events are known.
void Batch::add_edge(const Event& event) {
  const bool is_async = event.phase == "b" || event.phase == "e";
  // Of the asynchronous spans, only annotations are of use. The others just draw arrows.
  if (is_async && event_kind(event.category) != EventKind::kAnnotation) return;
  const std::optional<Nanos> time = json::parse_microseconds(event.start);
  if (!time) {
    ++skipped.without_times;
    return;
  }
  // Asynchronous spans need not nest, so they are paired by name and not by thread.
  std::string_view track = strip_point_zero(event.tid);
  if (is_async) track = event.name;
  SpanEdge edge{.track = std::string(strip_point_zero(event.pid)) + '\0' + std::string(track),
                .time = *time,
                .is_begin = event.phase == "B" || event.phase == "b"};
  if (edge.is_begin) {
    // The span's row is the one that adding it appends, if there is any.
    const std::vector<std::size_t> before = table_sizes(rows);
    Event opening = event;
    opening.duration = "0";
    add_span(opening);
    const std::vector<std::size_t> after = table_sizes(rows);
    for (std::size_t table = 0; table < after.size(); ++table) {
      if (after[table] > before[table]) edge.location = RowLocation{table, before[table]};
    }
  }
  edges.push_back(std::move(edge));
}

void Batch::add_span(Event& event) {
  if (!event.resolved.kind) event.resolved.kind = event_kind(event.category);
  EventKind kind = *event.resolved.kind;
  if (kind == EventKind::kKernel) kind = kind_of_kernel(event.name);
  if (kind == EventKind::kUnknown) {
    if (is_from_ascend(event.name)) skipped.from_ascend = true;
    skipped.add_unknown_process(strip_point_zero(event.pid));
    skipped.add_unknown(event.category, 1);
    return;
  }
  if (kind == EventKind::kNotWork) return;
  if (kind == EventKind::kOverhead && !is_compilation(event.name)) return;
  if (kind == EventKind::kMtiaCommand) {
    if (event.name.starts_with("event_")) return;  // these only synchronise
    kind = event.name == "dma_request" ? EventKind::kCopy : EventKind::kKernel;
  }
  const std::optional<Interval> times = times_of(event);
  if (!times) {
    ++skipped.without_times;
    return;
  }
  const Span span{*times, intern(event.name)};
  switch (kind) {
    case EventKind::kKernel: add_work(WorkKind::kKernel, span, event); break;
    case EventKind::kCopy: add_work(WorkKind::kCopy, span, event); break;
    case EventKind::kMemset: add_work(WorkKind::kMemset, span, event); break;
    default: add_host_span(kind, span, event);
  }
}

void Batch::add_host_span(EventKind kind, Span span, Event& event) {
  span.lane = host_lane(event);
  if (kind == EventKind::kFrame) {
    rows.frames.push_back(span);
  } else if (kind == EventKind::kCall) {
    add_call(span, event);
  } else if (kind == EventKind::kOverhead || event.name.ends_with("(dynamo_timed)")) {
    rows.calls.push_back({span, Correlation::kNone, CallKind::kCompile});
  } else if (kind == EventKind::kAnnotation || is_annotation(kind, event.name)) {
    span.name = intern(stable_name(event.name));
    rows.annotations.push_back({span, arguments(event), order_of(event), role_of(event)});
  } else {
    // A row has room for 31 bits, which is enough to match a forward and a backward operator.
    const std::int64_t sequence = count_or_unknown(event.sequence) % (1LL << 31);
    rows.operators.push_back({span, arguments(event), collective(event), order_of(event),
                              static_cast<std::int32_t>(sequence), operator_role(event.name)});
  }
}

void Batch::add_allocation(Event& event) {
  if (strip_point_zero(event.device_type) == "0") return;  // the host's memory
  const auto time = json::parse_microseconds(event.start);
  const auto bytes = signed_number(event.bytes);
  const int device = parse_number<int>(strip_point_zero(event.device)).value_or(-1);
  const std::int64_t allocated = count_or_unknown(event.allocated);
  const std::int64_t reserved = count_or_unknown(event.reserved);
  // The totals are missing from traces of 2021, and nothing can be said without them.
  if (!time || !bytes || device < 0 || allocated < 0 || reserved < 0) return;
  // Addresses are written as signed numbers.
  const auto address = signed_number(event.address).value_or(0);
  rows.allocations.push_back({{{*time, *time}, {}, host_lane(event)},
                              *bytes,
                              static_cast<std::uint64_t>(address),
                              allocated,
                              reserved,
                              device,
                              static_cast<std::uint32_t>(count_or_unknown(event.index))});
}

void Batch::add_call(Span span, Event& event) {
  call_kinds_.resize(rows.symbols->strings.size());
  std::optional<CallKind>& by_name = call_kinds_[index_of(span.name)];
  if (!by_name) by_name = call_kind(event.name);
  CallKind kind = *by_name;
  if (!event.role.empty()) kind = from_name<CallKind>(event.role).value_or(kind);
  Call call{span, correlation_of(event), kind, grid(event)};
  if (!event.kernel.empty()) call.kernel = intern(event.kernel);
  rows.calls.push_back(call);
}

void Batch::add_work(WorkKind kind, Span span, Event& event) {
  span.lane = device_lane(event);
  Work work{span, correlation_of(event)};
  work.kind = kind;
  work.grid = grid(event);
  work.collective = collective(event);
  work.sequence = int32_or_unknown(event.collective_sequence);
  if (kind != WorkKind::kKernel) work.bytes = count_or_unknown(event.bytes);
  if (kind == WorkKind::kCopy) {
    work.direction = copy_direction(event.direction.empty() ? event.name : event.direction);
    work.pageable = contains(event.name, "Pageable");
  }
  rows.work.push_back(work);
  if (event.label.empty()) return;
  span.name = intern(event.label);
  rows.labels.push_back({span, arguments(event)});
}

GridSize Batch::grid(Event& event) {
  if (!event.resolved.grid) event.resolved.grid = grid_of(event);
  return *event.resolved.grid;
}

LaneId Batch::host_lane(Event& event) {
  if (!event.resolved.lane) event.resolved.lane = lane({event.pid, event.tid, "", event.rank});
  return *event.resolved.lane;
}

LaneId Batch::device_lane(Event& event) {
  if (event.resolved.lane) return *event.resolved.lane;
  std::string_view stream = event.stream.empty() ? event.tid : event.stream;
  // PyTorch can draw a graph's kernels on lanes of their own.
  if (!event.original_stream.empty()) stream = event.original_stream;
  const std::string_view device = event.device.empty() ? event.pid : event.device;
  return event.resolved.lane.emplace(lane({event.pid, stream, device, event.rank}));
}

LaneId Batch::lane(const LaneFields& fields) {
  scratch_.clear();
  for (const std::string_view field : fields) {
    scratch_.append(strip_point_zero(field)).push_back('\0');
  }
  return intern(lane_keys, scratch_);
}

ArgumentsId Batch::arguments(Event& event) {
  if (event.resolved.arguments) return *event.resolved.arguments;
  if (!event.input_dims.starts_with('[')) return {};
  scratch_ = "[";
  for (const auto part :
       {event.input_dims, event.input_types, event.input_strides, event.input_values}) {
    scratch_.append(part.starts_with('[') ? part : "[]").push_back(',');
  }
  scratch_.back() = ']';
  return event.resolved.arguments.emplace(intern(argument_texts, scratch_));
}

CollectiveId Batch::collective(const Event& event) {
  if (event.collective.empty()) return {};
  const std::vector<std::int64_t> ranks = listed_ranks(event.group_ranks);
  const std::int64_t size = std::max(int32_or_unknown(event.group_size), 0);
  const Collective collective{intern(event.collective),
                              intern(dtype_from_pytorch(event.collective_dtype)),
                              count_or_unknown(event.elements_in),
                              count_or_unknown(event.elements_out),
                              size,
                              intern(event.group),
                              intern(event.group_description),
                              intern(rows.symbols->ranks, ranks),
                              peer_of(event, ranks, size)};
  return intern(rows.symbols->collectives, {&collective, 1});
}

}  // namespace laptime::kineto
