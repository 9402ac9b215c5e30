#include "laptime/readers/kineto/batch.h"

#include <utility>

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/roles.h"
#include "laptime/readers/json/microseconds.h"

namespace laptime::kineto {
namespace {

// Rounding to whole microseconds can make a short event's duration negative by this much.
constexpr Nanos kRoundingError = 2us;
constexpr std::size_t kMostUnknownCategories = 16;

std::optional<Interval> times_of(const Event& event) {
  const auto start = json::parse_microseconds(event.start);
  const auto duration = json::parse_microseconds(event.duration);
  if (!start || !duration || *duration < -kRoundingError || *start + *duration >= kLatestTime) {
    return std::nullopt;
  }
  return Interval{*start, *start + std::max(*duration, 0ns)};
}

/// A trace that has been through a data frame has its whole numbers as 7.0.
std::string_view whole(std::string_view number) {
  return number.ends_with(".0") ? number.substr(0, number.size() - 2) : number;
}

std::int64_t count_or_unknown(std::string_view text) {
  if (text.empty()) return -1;
  return std::max<std::int64_t>(parse_number<std::int64_t>(whole(text)).value_or(-1), -1);
}

std::int32_t small_or_unknown(std::string_view text) {
  const std::int64_t number = count_or_unknown(text);
  return std::in_range<std::int32_t>(number) ? static_cast<std::int32_t>(number) : -1;
}

/// "[0, 1, 2]". A long list has "..." before its last.
std::vector<std::int64_t> listed_ranks(std::string_view text) {
  std::vector<std::int64_t> ranks;
  if (!consume(text, "[") || !text.ends_with(']')) return ranks;
  for (const std::string_view item : split(text.substr(0, text.size() - 1), ',')) {
    if (const std::int32_t rank = small_or_unknown(trim(item)); rank >= 0) ranks.push_back(rank);
  }
  return ranks;
}

std::int32_t peer_of(const Event& event, std::span<const std::int64_t> ranks, std::int64_t size) {
  if (event.collective != "send" && event.collective != "recv") return -1;
  if (!event.peer.empty()) return small_or_unknown(event.peer);
  // Before the peer had an argument of its own, it took that of the rank's place in the group.
  const std::int32_t place = small_or_unknown(event.place_in_group);
  const std::int64_t listed = std::ssize(ranks) - (std::ssize(ranks) < size ? 1 : 0);
  return place >= 0 && place < listed ? static_cast<std::int32_t>(ranks[index_of(place)]) : -1;
}

/// Ids are too short to be worth a call to memcmp.
bool is_same_id(std::string_view a, std::string_view b) {
  bool same = a.size() == b.size();
  for (std::size_t i = 0; same && i < a.size(); ++i) same = a[i] == b[i];
  return same;
}

/// An export states the role, since its names may be those of another profiler.
AnnotationRole role_of(const Event& event) {
  return from_name<AnnotationRole>(event.role).value_or(annotation_role(event.name));
}

Correlation correlation_of(const Event& event) {
  return static_cast<Correlation>(count_or_unknown(event.correlation));
}

}  // namespace

void Losses::add_unknown(std::string_view category, std::size_t count) {
  unknown[std::string(category.substr(0, 64))] += count;
  if (unknown.size() <= kMostUnknownCategories) return;
  // The first names in the alphabet are kept, whatever order they came in.
  const std::size_t dropped = unknown.extract(std::prev(unknown.end())).mapped();
  std::prev(unknown.end())->second += dropped;
}

void Losses::add_unknown_process(std::string_view pid) {
  unknown_processes.emplace(pid.substr(0, 64));
  if (unknown_processes.size() > kMostUnknownCategories) {
    unknown_processes.erase(std::prev(unknown_processes.end()));
  }
}

void Batch::clear() {
  for_each_table([&](auto table) { (rows.*table).clear(); });
  rows.symbols->strings.clear();
  rows.symbols->dims.clear();
  rows.symbols->collectives.clear();
  lane_keys.clear();
  argument_texts.clear();
  edges.clear();
  losses = {};
  last_lane_ = {};
  call_kinds_.clear();
}

void Batch::add(const Event& event) {
  if (event.phase == "X") return add_span(event);
  if (event.phase == "i" && event.name == "[memory]") return add_allocation(event);
  if (event.phase.size() == 1 && contains("BEbe", event.phase)) add_edge(event);
}

/// A begin becomes a row of no length, which gets its end once all events are known.
void Batch::add_edge(const Event& event) {
  const bool is_async = event.phase == "b" || event.phase == "e";
  // Asynchronous spans need not nest. Among them, only annotations are more than arrows.
  if (is_async && event_kind(event.category) != EventKind::kAnnotation) return;
  const std::optional<Nanos> time = json::parse_microseconds(event.start);
  if (!time) {
    ++losses.without_times;
    return;
  }
  SpanEdge edge{
      std::string(whole(event.pid)) + '\0' + std::string(is_async ? event.name : whole(event.tid)),
      *time, event.phase == "B" || event.phase == "b"};
  if (edge.is_begin) {
    const std::vector<std::size_t> before = table_sizes(rows);
    Event opening = event;
    opening.duration = "0";
    add_span(opening);
    const std::vector<std::size_t> after = table_sizes(rows);
    for (std::size_t table = 0; table < after.size(); ++table) {
      if (after[table] > before[table]) edge.place = RowPlace{table, before[table]};
    }
  }
  edges.push_back(std::move(edge));
}

void Batch::add_span(const Event& event) {
  EventKind kind = event_kind(event.category);
  if (kind == EventKind::kKernel) kind = kind_of_kernel(event.name);
  if (kind == EventKind::kUnknown) {
    losses.from_ascend = losses.from_ascend || is_from_ascend(event.name);
    losses.add_unknown_process(whole(event.pid));
    return losses.add_unknown(event.category, 1);
  }
  if (kind == EventKind::kNotWork) return;
  if (kind == EventKind::kOverhead && !is_compilation(event.name)) return;
  if (kind == EventKind::kMtiaCommand && event.name.starts_with("event_")) return;
  const std::optional<Interval> times = times_of(event);
  if (!times) {
    ++losses.without_times;
    return;
  }
  const Span span{*times, intern(event.name)};
  switch (kind) {
    case EventKind::kKernel: return add_work(WorkKind::kKernel, span, event);
    case EventKind::kCopy: return add_work(WorkKind::kCopy, span, event);
    case EventKind::kMemset: return add_work(WorkKind::kMemset, span, event);
    case EventKind::kMtiaCommand:
      return add_work(event.name == "dma_request" ? WorkKind::kCopy : WorkKind::kKernel, span,
                      event);
    default: return add_host_span(kind, span, event);
  }
}

void Batch::add_host_span(EventKind kind, Span span, const Event& event) {
  span.lane = lane({event.pid, event.tid, "", event.rank});
  if (kind == EventKind::kFrame) return rows.frames.push_back(span);
  if (kind == EventKind::kCall) return add_call(span, event);
  if (kind == EventKind::kOverhead || event.name.ends_with("(dynamo_timed)")) {
    return rows.calls.push_back({span, Correlation::kNone, CallKind::kCompile});
  }
  const auto order = static_cast<std::uint32_t>(count_or_unknown(event.external_id));
  if (kind == EventKind::kAnnotation || is_annotation(kind, event.name)) {
    span.name = intern(stable_name(event.name));
    rows.annotations.push_back({span, arguments(event), order, role_of(event)});
  } else {
    const std::int64_t sequence = count_or_unknown(event.sequence);
    rows.operators.push_back({span, arguments(event), collective(event), order,
                              static_cast<std::int32_t>(sequence % (1LL << 31)),
                              operator_role(event.name)});
  }
}

void Batch::add_allocation(const Event& event) {
  if (whole(event.device_type) == "0") return;  // the host's memory
  const auto time = json::parse_microseconds(event.start);
  const auto bytes = parse_number<std::int64_t>(whole(event.bytes));
  const auto device = parse_number<int>(whole(event.device));
  const std::int64_t allocated = count_or_unknown(event.allocated);
  const std::int64_t reserved = count_or_unknown(event.reserved);
  // The totals are missing from traces of 2021, and nothing can be said without them.
  if (!time || !bytes || device < 0 || allocated < 0 || reserved < 0) return;
  // Addresses are written as signed numbers.
  const auto address = parse_number<std::int64_t>(whole(event.address)).value_or(0);
  rows.allocations.push_back({{{*time, *time}, {}, lane({event.pid, event.tid, "", event.rank})},
                              *bytes,
                              static_cast<std::uint64_t>(address),
                              allocated,
                              reserved,
                              *device,
                              static_cast<std::uint32_t>(count_or_unknown(event.index))});
}

void Batch::add_call(Span span, const Event& event) {
  call_kinds_.resize(rows.symbols->strings.size());
  std::optional<CallKind>& kind = call_kinds_[index_of(span.name)];
  if (!kind) kind = call_kind(event.name);
  rows.calls.push_back(
      {span, correlation_of(event),
       event.role.empty() ? *kind : from_name<CallKind>(event.role).value_or(*kind)});
}

void Batch::add_work(WorkKind kind, Span span, const Event& event) {
  span.lane = lane({event.pid, event.stream.empty() ? event.tid : event.stream,
                    event.device.empty() ? event.pid : event.device, event.rank});
  Work work{span, correlation_of(event)};
  work.kind = kind;
  work.collective = collective(event);
  work.sequence = small_or_unknown(event.collective_sequence);
  if (kind != WorkKind::kKernel) work.bytes = count_or_unknown(event.bytes);
  if (kind == WorkKind::kCopy) {
    work.direction = copy_direction(event.direction.empty() ? event.name : event.direction);
    work.pageable = contains(event.name, "Pageable");
  }
  rows.work.push_back(work);
}

LaneId Batch::lane(const LaneFields& fields) {
  // Events come in long runs on one lane.
  if (last_lane_ != LaneId{} && std::ranges::equal(fields, last_fields_, is_same_id)) {
    return last_lane_;
  }
  scratch_.clear();
  for (const std::string_view field : fields) scratch_.append(whole(field)).push_back('\0');
  last_lane_ = lane_keys.intern(scratch_);
  for (std::size_t i = 0; i < fields.size(); ++i) last_fields_.at(i) = fields.at(i);
  return last_lane_;
}

ArgumentsId Batch::arguments(const Event& event) {
  if (!event.input_dims.starts_with('[')) return {};
  scratch_ = "[";
  for (const auto part :
       {event.input_dims, event.input_types, event.input_strides, event.input_values}) {
    scratch_.append(part.starts_with('[') ? part : "[]").push_back(',');
  }
  scratch_.back() = ']';
  return argument_texts.intern(scratch_);
}

CollectiveId Batch::collective(const Event& event) {
  if (event.collective.empty()) return {};
  const std::vector<std::int64_t> ranks = listed_ranks(event.group_ranks);
  const std::int64_t size = std::max(small_or_unknown(event.group_size), 0);
  const Collective collective{intern(event.collective),
                              intern(canonical_dtype(event.collective_dtype)),
                              count_or_unknown(event.elements_in),
                              count_or_unknown(event.elements_out),
                              size,
                              intern(event.group),
                              intern(event.group_description),
                              rows.symbols->dims.intern(ranks),
                              peer_of(event, ranks, size)};
  return rows.symbols->collectives.intern({&collective, 1});
}

}  // namespace laptime::kineto
