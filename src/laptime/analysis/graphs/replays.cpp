#include "laptime/analysis/graphs/replays.h"

#include <deque>
#include <functional>

#include "laptime/analysis/graphs/pairing.h"
#include "laptime/base/hash.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// This many eager runs of a graph's kernels are enough to tell whether they all have one size.
constexpr std::size_t kMaxEagerRuns = 8;
// Servers capture sizes up to this, and no more than double a larger batch.
constexpr std::int64_t kSmallestUsualGraph = 8;

using KernelSequence = std::vector<std::uint64_t>;

std::uint64_t kernel_hash(const Work& work) {
  if (work.kind != WorkKind::kKernel) return index_of(work.kind);
  return hash_pair(index_of(work.name), index_of(work.grid));
}

struct LaunchedWork {
  Nanos launched;
  Row launch;
  Row row;
};

std::vector<Row> rows_in(const PagedTable<LaunchedWork>& work, std::size_t first, std::size_t end) {
  std::vector<Row> rows;
  for (std::size_t i = first; i < end; ++i) rows.push_back(work[i].row);
  return rows;
}

/// A graph that a replay may be of.
struct GraphCandidate {
  const CapturedGraph* graph;
  std::size_t position;  ///< Among the captures, from 1; 0 for an eager run.
  std::vector<std::size_t> pairs;
  /// For each kernel, its instruction and whether it continues a call. It is made on first use.
  std::vector<std::pair<InstructionId, bool>> described;
};

bool has_same_inputs(const GraphCandidate& a, const GraphCandidate& b) {
  const auto shapes = [](const GraphCandidate& candidate, std::size_t kernel) {
    Shapes all;
    const GraphLaunch& launch = candidate.graph->launches[candidate.pairs[kernel]];
    for (const Tensor& tensor : launch.inputs.tensors()) {
      all.push_back(tensor.dims);
    }
    return all;
  };
  for (std::size_t kernel = 0; kernel < a.pairs.size(); ++kernel) {
    if (shapes(a, kernel) != shapes(b, kernel)) return false;
  }
  return true;
}

class ReplayDescriber {
 public:
  ReplayDescriber(const PagedTable<Category>& categories, const Links& links,
                  std::span<const CapturedGraph> captures, Trace& trace)
      : categories_(categories), links_(links), trace_(trace) {
    if (count_captures(trace) > 0) own_captures_ = maker().captured();
    for (const CapturedGraph& graph : own_captures_) captures_.push_back(&graph);
    for (const CapturedGraph& graph : captures) captures_.push_back(&graph);
    if (trace.operators.empty()) return;
    for (Row row = 0; row < trace.work.size(); ++row) {
      const Row launch = links.launch[row];
      if (launch != kNoRow && trace.calls[launch].kind != CallKind::kGraphLaunch) {
        eager_.push_back({links.launched[row], launch, row});
      }
    }
    stable_sort_by(eager_, &LaunchedWork::launched);
    for (const LaunchedWork& one : eager_) {
      eager_kernels_.push_back(kernel_hash(trace.work[one.row]));
    }
  }

  /// Replays must come in order. `batch` is null unless the step states it.
  void describe(const std::vector<Row>& rows, std::size_t step, ServedBatch* batch) {
    if (step != step_) last_position_ = 0;
    step_ = step;
    GraphCandidate* chosen = choose(candidates_for(rows), batch == nullptr ? 0 : batch->tokens());
    if (chosen == nullptr) {
      if (!captures_.empty()) ++unpaired_;
      apply_labels(rows);
      return;
    }
    last_position_ = chosen->position;
    if (batch != nullptr && batch->padded_tokens == 0) batch->padded_tokens = chosen->graph->tokens;
    if (chosen->described.empty()) make_instructions(rows, *chosen);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Work& work = trace_.work.edit(rows[i]);
      std::tie(work.instruction, work.continues) = chosen->described[i];
    }
  }

  [[nodiscard]] std::size_t unpaired() const { return unpaired_; }

 private:
  /// The graphs that fit one sequence of kernels.
  struct Candidates {
    std::vector<GraphCandidate> all;
    std::map<std::int64_t, bool> agree;  // whether those for a size, or all for 0, have one shape
  };

  const GraphMaker& maker() {
    if (!maker_) maker_.emplace(trace_, links_);
    return *maker_;
  }

  Candidates& candidates_for(const std::vector<Row>& rows) {
    KernelSequence kernels;
    for (const Row row : rows) kernels.push_back(kernel_hash(trace_.work[row]));
    const auto [found, is_new] = candidates_.try_emplace(kernels);
    if (!is_new) return found->second;
    std::vector<GraphCandidate>& all = found->second.all;
    const auto try_graph = [&](const CapturedGraph& graph, std::size_t position) {
      if (auto pairs = pair_kernels({trace_, categories_, rows}, graph)) {
        all.push_back({&graph, position, std::move(*pairs)});
      }
    };
    for (std::size_t i = 0; i < captures_.size(); ++i) try_graph(*captures_[i], i + 1);
    if (!all.empty()) return found->second;
    const std::boyer_moore_horspool_searcher searcher(kernels.begin(), kernels.end());
    for (auto from = eager_kernels_.begin(); all.size() < kMaxEagerRuns;
         from += std::ssize(kernels)) {
      from = std::search(from, eager_kernels_.end(), searcher);
      if (from == eager_kernels_.end()) break;
      const std::vector<Row> run = rows_in(eager_, from.row(), from.row() + rows.size());
      try_graph(eager_graphs_.emplace_back(maker().of_work(run)), 0);
    }
    return found->second;
  }

  /// A step takes the smallest graph that holds its `tokens`. Those left must agree in their
  /// shapes. The pieces of one model then differ only in their layer, and come in order.
  GraphCandidate* choose(Candidates& candidates, std::int64_t tokens) const {
    const std::int64_t limit = std::max(kSmallestUsualGraph, 2 * tokens);
    std::int64_t size = tokens > 0 ? limit + 1 : 0;
    for (const GraphCandidate& candidate : candidates.all) {
      const std::int64_t own = candidate.graph->tokens;
      if (own == 0 || own >= tokens) size = std::min(size, own);
    }
    if (size > limit) return nullptr;
    std::vector<GraphCandidate*> fitting;
    for (GraphCandidate& candidate : candidates.all) {
      if (size == 0 || candidate.graph->tokens == size) fitting.push_back(&candidate);
    }
    if (fitting.empty()) return nullptr;
    const auto [agree, is_new] = candidates.agree.try_emplace(size);
    if (is_new) {
      agree->second = std::ranges::all_of(
          fitting, [&](auto* one) { return has_same_inputs(*one, *fitting[0]); });
    }
    if (!agree->second) return nullptr;
    const auto next = std::ranges::find_if(fitting, [&](const GraphCandidate* candidate) {
      return candidate->position > last_position_;
    });
    return next == fitting.end() ? fitting[0] : *next;
  }

  InstructionId add(Instruction instruction) {
    std::vector<Instruction>& all = trace_.symbols->instructions;
    all.push_back(std::move(instruction));
    return static_cast<InstructionId>(all.size() - 1);
  }

  [[nodiscard]] Operation operation_of(Row row, WorkKey key, std::string_view owner,
                                       const Inputs& inputs) const {
    key.category = categories_[row];
    key.kind = trace_.work[row].kind;
    return describe_kernel(key, trace_.text(trace_.work[row].name), owner, inputs);
  }

  void make_instructions(const std::vector<Row>& rows, GraphCandidate& candidate) {
    // One kernel stands for each call: the first that has its cost, which a memset lacks.
    std::map<std::pair<Row, Signature>, std::pair<std::size_t, bool>> calls;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const GraphLaunch& launch = candidate.graph->launches[candidate.pairs[i]];
      if (launch.instance == kNoRow) {
        candidate.described.emplace_back(add(launch.place), false);
        continue;
      }
      Instruction instruction = launch.place;
      instruction.operation = operation_of(rows[i], launch.key, launch.owner, launch.inputs);
      const bool has_cost = instruction.operation.cost != Cost{};
      auto& call =
          calls.try_emplace({launch.instance, instruction.operation}, i, has_cost).first->second;
      if (has_cost && !call.second) call = {i, true};
      candidate.described.emplace_back(add(std::move(instruction)), true);
    }
    for (const auto& [key, call] : calls) candidate.described[call.first].second = false;
  }

  /// A label is an operator's name, with its inputs, or else names a region of the model.
  void apply_labels(const std::vector<Row>& rows) {
    if (trace_.labels.empty()) return;
    const auto place = [](const Span& span) { return std::pair(span.lane, span.start); };
    for (const Row row : rows) {
      Work& work = trace_.work.edit(row);
      next_label_ = lower_bound_near(trace_.labels, next_label_, place(work), place);
      if (next_label_ == trace_.labels.size()) continue;
      const KernelLabel label = trace_.labels[next_label_];
      if (place(label) != place(work)) continue;
      const std::string name(trace_.text(label.name));
      const auto [known, is_new] = labelled_.try_emplace({label.name, label.arguments, work.name});
      if (is_new && contains(name, "::")) {
        const Inputs inputs(*trace_.symbols, label.arguments);
        known->second =
            add({.operation = operation_of(row, {}, name, inputs), .inner_operator = name});
      } else if (is_new) {
        known->second = add({.scope = {name}, .module = name});
      }
      work.instruction = known->second;
    }
  }

  const PagedTable<Category>& categories_;
  const Links& links_;
  Trace& trace_;
  std::optional<GraphMaker> maker_;
  std::vector<CapturedGraph> own_captures_;
  std::vector<const CapturedGraph*> captures_;
  PagedTable<LaunchedWork> eager_{trace_.pager()};  // the work outside graphs, in order of launch
  PagedTable<std::uint64_t> eager_kernels_{trace_.pager()};
  std::deque<CapturedGraph> eager_graphs_;
  std::map<KernelSequence, Candidates> candidates_;
  std::map<std::tuple<StringId, ArgumentsId, StringId>, InstructionId> labelled_;
  std::size_t step_ = 0;
  std::size_t last_position_ = 0;  // of the last graph in that step
  std::size_t next_label_ = 0;     // a search hint
  std::size_t unpaired_ = 0;
};

}  // namespace

GraphUse describe_replays(const PagedTable<Category>& categories, const Links& links,
                          std::span<const CapturedGraph> captures, Trace& trace, Markers& markers,
                          Warnings& warnings) {
  GraphUse use{.captured = count_captures(trace)};
  PagedTable<LaunchedWork> replayed(trace.pager());
  for (Row row = 0; row < trace.work.size(); ++row) {
    const Row launch = links.launch[row];
    // A compiler's own graphs have their instructions already.
    if (launch == kNoRow || trace.calls[launch].kind != CallKind::kGraphLaunch ||
        trace.work[row].instruction != InstructionId{}) {
      continue;
    }
    replayed.push_back({links.launched[row], launch, row});
  }
  if (replayed.empty()) return use;
  stable_sort_by(replayed,
                 [](const LaunchedWork& one) { return std::pair(one.launched, one.launch); });
  ReplayDescriber describer(categories, links, captures, trace);
  std::size_t replays = 0;
  for_each_group(replayed, &LaunchedWork::launch, [&](std::size_t first, std::size_t end) {
    ++replays;
    const std::vector<Row> rows = rows_in(replayed, first, end);
    const auto after = index_of(std::ranges::upper_bound(markers.times, replayed[first].launched) -
                                markers.times.begin());
    ServedBatch* batch = nullptr;
    if (after > 0 && after <= markers.stated.size() && !markers.stated[after - 1].has_drafts) {
      batch = &markers.stated[after - 1].batch;
    }
    describer.describe(rows, after, batch);
    for (const Row row : rows) {
      const Work& work = trace.work[row];
      use.replayed += work.length();
      if (!trace.instruction(work.instruction).inner_operator.empty()) {
        use.described += work.length();
      }
    }
  });
  if (describer.unpaired() > 0) {
    warnings.push_back({"unpaired-graphs", std::to_string(describer.unpaired()) + " of " +
                                               count_of(replays, "graph replay") +
                                               " cannot be shown to be of any one captured graph, "
                                               "so their kernels have no operator"});
  }
  return use;
}

}  // namespace laptime
