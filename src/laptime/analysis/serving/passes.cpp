#include "laptime/analysis/serving/passes.h"

#include <utility>

#include "laptime/analysis/serving/server_markers.h"
#include "laptime/base/sorted.h"
#include "laptime/base/statistics.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// Fewer passes may be the parts of one.
constexpr std::size_t kMinPasses = 3;
// A pass before the repeats of a period is a prompt's if it has this many times their work.
constexpr double kMinFirstPassWork = 1.5;
// The launches just before the first product, such as an embedding's, come closer than this.
constexpr Nanos kMaxLeadInPause = 5ms;

/// A call, with what its work holds.
struct PassCall {
  Nanos start{};
  Row row = kNoRow;
  double work = 0;
  bool multiplies = false;  ///< It has matrix work, or replays a graph.
  bool samples = false;     ///< Its last matrix work, if it has any, is followed by a sampler's.
};

bool chooses_tokens(std::string_view kernel) {
  const std::string name = lower_case(kernel);
  return contains_any(name,
                      {"argmax", "multinomial", "samplingfrom", "sampling_", "sample_kernel"}) &&
         !contains_any(name, {"upsampl", "downsampl", "grid_sampl"});
}

/// Returns the calls that launch work or wait for it, in order.
PagedTable<PassCall> pass_calls(const Trace& trace, const Links& links,
                                const PagedTable<Category>& categories) {
  std::vector<std::optional<bool>> is_sampler(trace.symbols->strings.size());
  PagedTable<PassCall> calls(trace.pager());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Call call = trace.calls[row];
    const bool counts = links.has_work[row] || call.kind == CallKind::kSync;
    calls.push_back({.start = call.start,
                     .row = counts ? row : kNoRow,
                     .multiplies = call.kind == CallKind::kGraphLaunch});
  }
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (links.launch[row] == kNoRow) continue;
    const Work& work = trace.work[row];
    std::optional<bool>& samples = is_sampler[index_of(work.name)];
    if (!samples) samples = chooses_tokens(trace.text(work.name));
    PassCall& call = calls.edit(links.launch[row]);
    call.work += to_double(work.length());
    call.multiplies = call.multiplies || is_matrix(categories[row]);
    call.samples = *samples || (call.samples && !is_matrix(categories[row]));
  }
  calls.erase_if([](const PassCall& call) { return call.row == kNoRow; });
  stable_sort_by(calls, &PassCall::start);
  return calls;
}

struct FoundPass : Span {
  double work = 0;
  bool replays = false;
};

/// Each pass runs from its first matrix work to the call that samples. If no kernel is known to
/// sample, it runs to the next wait for the device.
std::vector<FoundPass> cut_passes(const Trace& trace, const PagedTable<PassCall>& calls,
                                  bool by_sampler) {
  std::vector<FoundPass> passes;
  std::optional<FoundPass> open;
  Interval lead_in{kEarliestTime, kEarliestTime};
  for (const PassCall& one : calls) {
    const Call& call = trace.calls[one.row];
    if (call.start - lead_in.end > kMaxLeadInPause) lead_in.start = call.start;
    lead_in.end = call.end;
    if (!open && one.multiplies) {
      open = FoundPass{{{passes.empty() ? lead_in.start : call.start, call.end}, {}, call.lane}};
    }
    if (!open) continue;
    open->work += one.work;
    if (call.kind == CallKind::kGraphLaunch) open->replays = true;
    if (call.kind != CallKind::kSync) open->end = call.end;
    if (by_sampler ? one.samples : call.kind == CallKind::kSync) {
      passes.push_back(*open);
      open.reset();
    }
  }
  return passes;
}

/// A period leaves out what precedes its repeats, and one repeat may hold several passes.
bool say_more_than_period(const std::vector<FoundPass>& passes, std::size_t repeats) {
  if (passes.size() > repeats + 1) return true;
  return passes.size() > repeats && passes[0].work >= kMinFirstPassWork * passes.back().work;
}

std::vector<Span> sampled_passes(const Trace& trace, const Links& links,
                                 const PagedTable<Category>& categories,
                                 std::span<const Nanos> repeats) {
  const PagedTable<PassCall> calls = pass_calls(trace, links, categories);
  const bool by_sampler = std::ranges::any_of(calls, &PassCall::samples);
  const std::vector<FoundPass> passes = cut_passes(trace, calls, by_sampler);
  if (passes.size() < kMinPasses) return {};
  if (!repeats.empty() && !say_more_than_period(passes, repeats.size() - 1)) return {};
  if (!by_sampler) {
    // Any program waits for its device. One that mostly replays a graph and then waits is a server,
    // unless its graphs come in a fixed order.
    const auto replays = std::ranges::count(passes, true, &FoundPass::replays);
    const bool is_cycle = !repeats.empty() && replays == std::ssize(passes);
    if (2 * replays <= std::ssize(passes) || is_cycle) return {};
  }
  return {passes.begin(), passes.end()};
}

}  // namespace

std::optional<Markers> find_passes(const Trace& trace, const Links& links,
                                   const PagedTable<Category>& categories,
                                   std::span<const Nanos> repeats) {
  const bool trains =
      std::ranges::count(trace.operators, OperatorRole::kBackwardNode, &Operator::role) > 0;
  // A compiled program is one launch, whatever it does.
  const bool is_compiled = trace.symbols->instructions.size() > 1;
  if (trains || is_compiled || trace.work.empty()) return std::nullopt;
  Markers markers;
  std::vector<Span> passes = outermost_spans(trace.frames, [&](const Span& frame) {
    const std::string_view name = trace.text(frame.name);
    return name.ends_with("): execute_model") ||
           (name.ends_with("): run_batch") && contains(name, "scheduler.py"));
  });
  // A server that has no request may still call its model, with nothing to do.
  std::erase_if(passes, [&](const Span& pass) { return !launches_work(trace, links, pass); });
  if (passes.empty()) {
    markers.source = StepSource::kPasses;
    passes = sampled_passes(trace, links, categories, repeats);
  }
  if (passes.empty()) return std::nullopt;
  mark_passes(trace, links, passes, markers);
  return markers;
}

}  // namespace laptime
