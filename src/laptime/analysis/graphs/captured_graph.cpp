#include "laptime/analysis/graphs/captured_graph.h"

#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"
#include "laptime/model/steps/batch.h"

namespace laptime {
namespace {

/// Returns what a call adds to a graph that is being captured, if anything.
std::optional<WorkKind> node_kind(const Trace& trace, const Call& call) {
  if (call.kind == CallKind::kLaunch) return WorkKind::kKernel;
  if (call.kind == CallKind::kCopy) return WorkKind::kCopy;
  if (call.kind == CallKind::kOther && contains(trace.text(call.name), "Memset")) {
    return WorkKind::kMemset;
  }
  return std::nullopt;
}

/// Servers put an annotation such as "capture_32_FULL" around a capture.
std::int64_t stated_tokens(const Scope& scope) {
  for (std::string_view name : scope) {
    if (!consume(name, "capture_")) continue;
    const auto tokens = parse_number<std::uint32_t>(name.substr(0, name.find('_')));
    if (tokens) return std::min<std::int64_t>(*tokens, kMaxBatchTokens);
  }
  return 0;
}

/// The rows of a model's first product are its tokens.
void infer_tokens(CapturedGraph& graph) {
  for (const GraphLaunch& launch : graph.launches) {
    const Operation operation = describe_operator(launch.owner, launch.inputs, {});
    if (operation.category != Category::kGemm || operation.shapes.empty()) continue;
    const Shape& dims = operation.shapes[0];
    if (dims.size() == 4 && dims[0] == 1) graph.tokens = std::min(dims[1], kMaxBatchTokens);
    return;
  }
}

}  // namespace

GraphMaker::GraphMaker(const Trace& trace, const Links& links)
    : trace_(trace),
      links_(links),
      host_(trace, links, Sites(trace), OperatorTree(trace), std::nullopt, std::nullopt) {}

GraphLaunch GraphMaker::launch_of(const Call& call, const Scope& outer) const {
  const Context context = host_.of_call(call);
  GraphLaunch launch{.key = {.phase = context.phase},
                     .kernel = std::string(trace_.text(call.kernel)),
                     .grid = call.grid,
                     .instance = context.owner};
  Span origin = call;
  if (context.forward != kNoRow) origin = trace_.operators[context.forward];
  const Scope scope = host_.scopes().path(context.scope);
  launch.place = {.phase = context.phase,
                  .scope = {std::ranges::mismatch(scope, outer).in1, scope.end()},
                  .source = host_.sites().source_text(host_.sites().at(origin).source),
                  .module = host_.sites().module_path(host_.sites().instance_at(origin))};
  if (context.owner == kNoRow) return launch;
  launch.owner = trace_.text(trace_.operators[context.owner].name);
  launch.inputs = {*trace_.symbols, trace_.operators[context.owner].arguments};
  launch.key.owner_is_forward = context.owner_is_forward;
  launch.place.inner_operator = trace_.text(trace_.operators[context.inner].name);
  return launch;
}

std::vector<CapturedGraph> GraphMaker::captured() const {
  PagedTable<Call> calls(trace_.pager());
  for (Row row = 0; row < trace_.calls.size(); ++row) {
    const Call& call = trace_.calls[row];
    const bool brackets =
        call.kind == CallKind::kBeginCapture || call.kind == CallKind::kEndCapture;
    if (brackets || (node_kind(trace_, call) && !links_.has_work[row])) calls.push_back(call);
  }
  stable_sort_by(calls, &Call::start);
  std::vector<CapturedGraph> graphs;
  std::optional<Scope> outer;  // while a capture goes on
  std::optional<Call> last;
  for (const Call& call : calls) {
    // A call of the runtime may make the same call of the driver.
    if (last && call.lane == last->lane && call.start < last->end) continue;
    last = call;
    if (call.kind == CallKind::kBeginCapture) {
      outer = host_.scopes().path(host_.scopes().at(call.lane, call.start));
      graphs.push_back({{}, stated_tokens(*outer)});
    } else if (call.kind == CallKind::kEndCapture) {
      outer.reset();
    } else if (outer) {
      graphs.back().launches.push_back(launch_of(call, *outer));
      graphs.back().launches.back().key.kind = node_kind(trace_, call).value();
    }
  }
  for (CapturedGraph& graph : graphs) {
    if (graph.tokens == 0) infer_tokens(graph);
  }
  return graphs;
}

CapturedGraph GraphMaker::of_work(std::span<const Row> rows) const {
  const auto scope_of = [&](Row row) {
    return host_.scopes().path(host_.scope_of_work(row, links_.launch[row]));
  };
  // The annotations around all of it are the eager run's own.
  Scope outer = scope_of(rows.front());
  const Scope at_end = scope_of(rows.back());
  outer.erase(std::ranges::mismatch(outer, at_end).in1, outer.end());
  CapturedGraph graph;
  for (const Row row : rows) {
    const Work& work = trace_.work[row];
    GraphLaunch& launch =
        graph.launches.emplace_back(launch_of(trace_.calls[links_.launch[row]], outer));
    launch.kernel = trace_.text(work.name);
    launch.key.kind = work.kind;
    launch.grid = work.grid;
  }
  infer_tokens(graph);
  return graph;
}

std::int64_t count_captures(const Trace& trace) {
  return std::ranges::count(trace.calls, CallKind::kBeginCapture, &Call::kind);
}

}  // namespace laptime
