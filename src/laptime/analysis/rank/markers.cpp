#include "laptime/analysis/rank/markers.h"

#include <set>

#include "laptime/analysis/rank/period.h"
#include "laptime/analysis/serving/passes.h"
#include "laptime/analysis/serving/server_markers.h"
#include "laptime/analysis/steps/selection.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/extent.h"

namespace laptime {
namespace {

/// Makes markers of the outermost spans that `matches` accepts, on the lane that has most of them.
template <typename SpanType>
std::optional<Markers> from_spans(const PagedTable<SpanType>& spans, auto&& matches) {
  const std::vector<Span> found = outermost_spans(spans, matches);
  if (found.empty()) return std::nullopt;
  Markers markers{.lane = found[0].lane};
  Int128 covered = 0;
  for (const Span& marker : found) {
    markers.times.push_back(marker.start);
    covered += marker.length().count();
  }
  markers.times.push_back(found.back().end);
  // Markers that wrap the whole loop leave only slivers between them.
  constexpr int kMinCoveredTenths = 9;
  const Int128 whole = (markers.times.back() - markers.times.front()).count();
  markers.sparse = covered < whole / 10 * kMinCoveredTenths;
  return markers;
}

/// Reads each step's number from the end of its marker's name, and notes where the numbers jump.
void read_numbers(const Trace& trace, auto&& is_step, Markers& markers) {
  auto& numbers = markers.numbers;
  numbers.resize(markers.times.size());
  for (const Annotation& span : trace.annotations) {
    if (!is_step(span) || span.lane != markers.lane) continue;
    const auto found = std::ranges::lower_bound(markers.times, span.start);
    const std::string_view name = trace.text(span.name);
    if (found == markers.times.end() || *found != span.start) continue;
    numbers[static_cast<std::size_t>(found - markers.times.begin())] =
        parse_number<std::uint32_t>(name.substr(strip_digits(name).size()));
  }
  for (std::size_t step = 0; step + 2 < numbers.size(); ++step) {
    const std::optional<std::uint32_t> number = numbers[step];
    if (number && numbers[step + 1] > *number + 1) markers.before_gaps.push_back(step);
  }
}

/// Returns "step" for "step#3" or "step 3".
std::string_view without_counter(std::string_view name) {
  name = strip_digits(name);
  return name.substr(0, name.find_last_not_of("#_ -:=") + 1);
}

/// Returns the kind of marker, such as `train` or `eval`, that covers the most time.
std::string_view main_family(const Trace& trace) {
  std::map<std::string_view, Int128> covered;
  for (const Annotation& span : trace.annotations) {
    if (span.role != AnnotationRole::kStep) continue;
    covered[without_counter(trace.text(span.name))] += span.length().count();
  }
  const auto largest =
      std::ranges::max_element(covered, {}, [](auto& entry) { return entry.second; });
  if (largest == covered.end()) return "";
  return largest->first;
}

Markers named_markers(const Trace& trace, const std::string& name) {
  const auto matches = [&](const Span& span) { return is_named(trace.text(span.name), name); };
  if (auto markers = from_spans(trace.annotations, matches)) return *markers;
  if (auto markers = from_spans(trace.operators, matches)) return *markers;
  std::set<std::string> names;
  for (const Annotation& annotation : trace.annotations) {
    std::string_view text = trace.text(annotation.name);
    if (annotation.role == AnnotationRole::kStep) text = without_counter(text);
    names.emplace(text);
  }
  std::string choices = "it has no annotations";
  if (!names.empty()) choices = "its annotations are " + list_of_choices(names);
  throw Error("has no annotation or operator '" + name + "' to mark steps; " + choices);
}

std::optional<Markers> profiler_markers(const Trace& trace) {
  const std::string_view family = main_family(trace);
  const auto is_step = [&](const Annotation& span) {
    return span.role == AnnotationRole::kStep && without_counter(trace.text(span.name)) == family;
  };
  std::optional<Markers> markers = from_spans(trace.annotations, is_step);
  if (markers) {
    read_numbers(trace, is_step, *markers);
    markers->name = family;
  }
  return markers;
}

/// A program that marks each of its requests as a step has chosen its own unit of work.
bool wraps_server_steps(const Markers& own, const Markers& of_server) {
  const std::size_t steps = own.times.size() - 1;
  return steps > 1 && of_server.stated.size() >= 2 * steps;
}

/// Leaves out the Python threads that never call the device, since one that polls outlasts the
/// work.
Interval working_extent(const Trace& trace) {
  if (trace.frames.empty() || trace.work.empty() || trace.calls.empty()) return extent(trace);
  std::vector<bool> calls_device(trace.symbols->lanes.size());
  for (const Call& call : trace.calls) calls_device[index_of(call.lane)] = true;
  return extent_of(trace, [&]<typename SpanType>(const SpanType& span) {
    const bool is_frame = std::is_same_v<SpanType, Span>;
    return !is_frame || calls_device[index_of(span.lane)];
  });
}

}  // namespace

Markers find_markers(const Trace& trace, const Links& links, const PagedTable<Category>& categories,
                     const std::optional<std::string>& name) {
  if (name) {
    Markers markers = named_markers(trace, *name);
    markers.name = *name;
    return markers;
  }
  const std::optional<Markers> own = profiler_markers(trace);
  const std::optional<Markers> stated = stated_server_markers(trace, links);
  if (own && (!stated || wraps_server_steps(*own, *stated))) return *own;
  if (stated) return *stated;
  std::vector<Nanos> repeats = find_period(trace, links);
  if (auto markers = find_passes(trace, links, categories, repeats)) return *markers;
  const Interval capture = working_extent(trace);
  if (repeats.empty()) return {StepSource::kWholeCapture, {capture.start, capture.end}};
  repeats.back() = std::min(repeats.back(), capture.end);
  return {StepSource::kPeriod, repeats};
}

}  // namespace laptime
