#include "laptime/analysis/rank/collective_table.h"

#include "laptime/analysis/rank/exposure.h"
#include "laptime/analysis/rank/work_signature.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Reads the algorithm from a kernel's name: "ring LL" for "ncclDevKernel_AllGather_RING_LL(...)".
std::string algorithm_in(std::string_view kernel) {
  using Word = std::pair<std::string_view, const char*>;
  constexpr auto kWords = std::to_array<Word>({{"RING", "ring"},
                                               {"TREE", "tree"},
                                               {"NVLS", "NVLS"},
                                               {"COLLNET", "CollNet"},
                                               {"PAT", "PAT"},
                                               {"LL", "LL"},
                                               {"LL128", "LL128"},
                                               {"SIMPLE", "simple"},
                                               {"1stage", "one-stage"},
                                               {"2stage", "two-stage"}});
  std::vector<std::string> found;
  for (const std::string_view word : split(kernel.substr(0, kernel.find_first_of("(<")), '_')) {
    const auto* known = std::ranges::find(kWords, word, &Word::first);
    if (known != kWords.end()) found.emplace_back(known->second);
  }
  return join(found, " ");
}

ProcessGroup group_of(const Trace& trace, const Collective& collective) {
  ProcessGroup group{std::string(trace.text(collective.group)),
                     std::string(trace.text(collective.group_description)),
                     {},
                     static_cast<int>(collective.group_size)};
  for (const auto rank : trace.symbols->ranks[collective.group_ranks]) {
    group.ranks.push_back(static_cast<int>(rank));
  }
  return group;
}

/// Rows of device work with their launch times, sorted. In a trace with no device work, they are
/// rows of operators with their starts.
class Starts {
 public:
  struct Start {
    Nanos time;
    Row row;
  };

  explicit Starts(const Trace& trace) : rows(trace.pager()) {}

  [[nodiscard]] std::size_t first_after(Nanos time) const {
    hint_ = upper_bound_near(rows, hint_, time, &Start::time);
    return hint_;
  }

  PagedTable<Start> rows;

 private:
  mutable std::size_t hint_ = 0;
};

class TableBuilder {
 public:
  explicit TableBuilder(const TracedRank& rank)
      : rank_(rank),
        trace_(rank.trace),
        describer_(rank.trace, rank.collectives),
        compute_(std::max<std::size_t>(trace_.devices.size(), 1), IntervalSet(trace_.pager())),
        times_(compute_.size()),
        matrix_work_(trace_) {}

  void add_device_calls(const std::vector<Row>& rows) {
    for (Row row = 0; row < trace_.work.size(); ++row) {
      const Category category = rank_.categories[row];
      if (tier_of(category) != Tier::kCompute) continue;
      compute_[index_of(trace_.work[row].device)].add(trace_.work[row]);
      if (is_matrix(category)) matrix_work_.rows.push_back({rank_.links.launched[row], row});
    }
    stable_sort_by(matrix_work_.rows, &Starts::Start::time);
    find_backward_ends();
    for (const Row row : rows) {
      const Work& work = trace_.work[row];
      const Context context = rank_.context_of(row);
      const Nanos launched = rank_.links.launched[row];
      const bool feeds_forward = context.phase == Phase::kForward && forward_follows(launched);
      add({describer_.key_of(row, Category::kComm, rank_.launch_of(row), context), context.scope,
           index_of(work.device), feeds_forward},
          work, launched);
      if (work.sequence >= 0) table_.calls.back().sequence = work.sequence;
    }
  }

  void add_host_calls() {
    std::vector<Annotation> spans;
    for (const Annotation& span : trace_.annotations) {
      if (span.role == AnnotationRole::kCollective) spans.push_back(span);
    }
    if (spans.empty()) return;
    PagedTable<Interval> operators(trace_.pager());
    operators.append(trace_.operators);
    stable_sort_by(operators, &Interval::start);
    for (const Interval& op : operators) compute_[0].add(op);
    std::ranges::stable_sort(spans, {}, &Interval::start);
    matrix_work_ = operators_named(
        [&](StringId name) { return is_matrix(describer_.describe({.owner = name}).category); });
    find_backward_ends();
    // The collective itself runs on another thread, which is in no phase.
    const Starts callers =
        operators_named([&](StringId name) { return trace_.text(name).starts_with("c10d::"); });
    for (const Annotation& span : spans) {
      const std::size_t after = callers.first_after(span.start);
      bool feeds_forward = false;
      if (after > 0) {
        const auto [called, caller] = callers.rows[after - 1];
        feeds_forward = phase_of(caller) == Phase::kForward && forward_follows(called);
      }
      const ScopeId scope = rank_.host.scopes().at(span.lane, span.start);
      add({host_collective_key(span), scope, 0, feeds_forward}, span, span.start);
    }
  }

  CollectiveTable finish() && {
    if (table_.calls.empty()) return {};
    const IntervalSet steady = rank_.steps.steady_windows();
    for (std::size_t ledger = 0; ledger < times_.size(); ++ledger) {
      table_.exposures.push_back(exposure_curve(times_[ledger], compute_[ledger], steady));
      for (Exposure& point : table_.exposures.back()) point.time -= rank_.capture.start;
    }
    return std::move(table_);
  }

 private:
  /// What tells kinds of collective apart: the work, its scope, its ledger, and whether it feeds
  /// the forward pass.
  using KindKey = std::tuple<WorkKey, ScopeId, std::size_t, bool>;

  [[nodiscard]] Starts operators_named(const std::function<bool(StringId)>& wanted) const {
    std::map<StringId, bool> answers;
    Starts found(trace_);
    for (Row row = 0; row < trace_.operators.size(); ++row) {
      const Operator& op = trace_.operators[row];
      const auto [answer, is_new] = answers.try_emplace(op.name);
      if (is_new) answer->second = wanted(op.name);
      if (answer->second) found.rows.push_back({op.start, row});
    }
    stable_sort_by(found.rows, &Starts::Start::time);
    return found;
  }

  [[nodiscard]] Phase phase_of(Row row) const {
    if (trace_.work.empty()) return rank_.host.of_operator(row).phase;
    return rank_.context_of(row).phase;
  }

  /// Finds the last backward matrix work of each step. Inferred steps may begin anywhere in the
  /// loop, so only marked steps have such an end.
  void find_backward_ends() {
    if (rank_.steps.markers.source != StepSource::kMarkers) return;
    for (const auto& [time, row] : matrix_work_.rows) {
      const auto step = rank_.steps.at(time);
      if (step && phase_of(row) == Phase::kBackward) backward_ends_[*step] = time;
    }
  }

  /// Returns whether the next matrix work in the step is part of the forward pass. An optimiser
  /// that is not annotated, such as Muon, has matrix work that looks like a forward pass. But it
  /// comes after the backward pass, and so do the reductions of gradients.
  [[nodiscard]] bool forward_follows(Nanos launched) const {
    const std::size_t next = matrix_work_.first_after(launched);
    const PagedTable<Starts::Start>& rows = matrix_work_.rows;
    const auto step = rank_.steps.at(launched);
    if (next == rows.size() || rank_.steps.at(rows[next].time) != step) return false;
    if (next > 0) {
      const auto [time, previous] = rows[next - 1];
      if (rank_.steps.at(time) == step && phase_of(previous) == Phase::kBackward) return false;
    }
    if (step && backward_ends_.contains(*step) && launched >= backward_ends_.at(*step)) {
      return false;
    }
    return phase_of(rows[next].row) == Phase::kForward;
  }

  [[nodiscard]] CollectiveKind describe(const KindKey& key) const {
    const auto& [work_key, scope, ledger, feeds_forward] = key;
    const std::span<const Collective> batch = rank_.collectives[work_key.collective];
    BatchTotals totals = batch_totals(trace_, batch);
    const LineKey line{describer_.describe(work_key), work_key.phase,
                       rank_.host.scopes().path(scope)};
    if (!totals.bytes_in && !line.shapes.empty()) {
      totals.bytes_in = buffer_bytes(line.shapes[0][0], line.dtype);
    }
    ProcessGroup group;
    if (!batch.empty()) group = group_of(trace_, batch[0]);
    return {ledger,           line,
            std::move(group), totals.bytes_in,
            totals.bytes_out, algorithm_in(trace_.text(work_key.name)),
            totals.sends_to,  totals.receives_from,
            feeds_forward};
  }

  void add(const KindKey& key, Interval time, Nanos launched) {
    const auto [kind, is_new] =
        kinds_.try_emplace(key, static_cast<std::uint32_t>(table_.kinds.size()));
    if (is_new) table_.kinds.push_back(describe(key));
    const std::size_t ledger = table_.kinds[kind->second].ledger;
    const Nanos origin = rank_.capture.start;
    CollectiveCall call{{time.start - origin, time.end - origin}, kind->second};
    if (const auto step = rank_.steps.at(launched)) call.step = static_cast<std::uint32_t>(*step);
    call.under_compute = compute_[ledger].overlap(time);
    table_.calls.push_back(call);
    times_[ledger].push_back(time);
  }

  const TracedRank& rank_;
  const Trace& trace_;
  WorkDescriber describer_;
  std::vector<IntervalSet> compute_;          // by ledger
  std::vector<std::vector<Interval>> times_;  // of the calls, by ledger
  Starts matrix_work_;
  std::map<std::size_t, Nanos> backward_ends_;  // by step: its last backward matrix work
  std::map<KindKey, std::uint32_t> kinds_;
  CollectiveTable table_;
};

/// Returns the rows of the work that is communication, in the order of the table's calls.
std::vector<Row> collective_rows(const TracedRank& rank) {
  std::vector<Row> rows;
  for (Row row = 0; row < rank.trace.work.size(); ++row) {
    if (rank.categories[row] == Category::kComm) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, {}, [&](Row row) { return rank.links.launched[row]; });
  return rows;
}

}  // namespace

std::map<Row, std::uint32_t> collective_numbers(const TracedRank& rank) {
  std::map<Row, std::uint32_t> numbers;
  for (const Row row : collective_rows(rank)) {
    numbers.emplace(row, static_cast<std::uint32_t>(numbers.size()));
  }
  return numbers;
}

CollectiveTable collective_table(const TracedRank& rank) {
  const std::vector<Row> rows = collective_rows(rank);
  if (rows.empty() && !rank.trace.work.empty()) return {};
  TableBuilder builder(rank);
  if (rows.empty()) {
    builder.add_host_calls();
  } else {
    builder.add_device_calls(rows);
  }
  return std::move(builder).finish();
}

}  // namespace laptime
