#include "laptime/analysis/kinds/step_work.h"

#include <set>

#include "laptime/analysis/rank/work_signature.h"
#include "laptime/base/hash.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A model's first layer has fewer matrix operators than this.
constexpr std::size_t kMaxFirstProducts = 32;

std::string without_digits(std::string_view name) {
  std::string rest(name);
  std::erase_if(rest, is_digit);
  return rest;
}

/// Returns a hash for each step of all that it runs, in any order. Scalars are left out, since many
/// count the steps.
std::vector<std::uint64_t> work_hashes(const TracedRank& rank) {
  const Trace& trace = rank.trace;
  std::vector<std::uint64_t> hashes(rank.steps.size());
  const auto add = [&](Nanos time, std::uint64_t hash) {
    if (const auto step = rank.steps.at(time)) hashes[*step] += hash;
  };
  for (Row row = 0; row < trace.work.size(); ++row) {
    const Work& work = trace.work[row];
    if (rank.is_background[row]) continue;
    add(rank.links.launched[row], hash_pair(index_of(work.name), index_of(work.grid)));
  }

  for (const Operator& op : trace.operators) {
    add(op.start,
        hash_pair(index_of(op.name), trace.symbols->arguments.hash_of_dims(op.arguments)));
  }
  for (const Annotation& annotation : rank.host.scopes().annotations()) {
    add(annotation.start, hash_text(without_digits(trace.text(annotation.name))));
  }
  return hashes;
}

/// Describes each StepWork by the last of its steps, which is the least likely to be warm-up.
class StepDescriber {
 public:
  StepDescriber(const TracedRank& rank, std::vector<StepWork>& all)
      : rank_(rank),
        trace_(rank.trace),
        describer_(rank.trace, rank.collectives),
        examples_(rank.steps.size()),
        counted_(trace_.pager(), trace_.operators.size()) {
    for (StepWork& work : all) {
      examples_[work.steps.back()] = &work;
      std::vector<Nanos> lengths;
      for (const std::size_t step : work.steps) lengths.push_back(rank.steps.window(step).length());
      work.length = spread(std::move(lengths)).value().middle;
    }
  }

  void describe() && {
    for (Row row = 0; row < trace_.work.size(); ++row) {
      if (rank_.is_background[row]) continue;
      if (StepWork* step = example_at(rank_.links.launched[row])) add_work(row, *step);
    }
    for (Row row = 0; trace_.work.empty() && row < trace_.operators.size(); ++row) {
      if (StepWork* step = example_at(trace_.operators[row].start)) add_operator(row, *step);
    }
    for (const Annotation& span : rank_.host.scopes().annotations()) {
      if (StepWork* step = example_at(span.start)) {
        const StepActivity activity{.source = StepActivity::Source::kAnnotation,
                                    .name = without_digits(trace_.text(span.name))};
        step->activities[activity] += {span.length(), {}, 1};
      }
    }
  }

 private:
  [[nodiscard]] StepWork* example_at(Nanos time) const {
    const auto step = rank_.steps.at(time);
    return step ? examples_[*step] : nullptr;
  }

  const Operation& operation(const WorkKey& key) {
    if (operations_.size() > kMaxCachedKeys) operations_.clear();
    const auto [found, is_new] = operations_.try_emplace(key);
    if (is_new) found->second = describer_.describe(key);
    return found->second;
  }

  static void add_product(const Operation& operation, Phase phase, StepWork& step) {
    if (!is_matrix(operation.category)) return;
    ++step.products;
    if (phase == Phase::kForward) ++step.forward_products;
    step.flops += operation.cost.flops.value_or(0);
    if (step.first_products.size() < kMaxFirstProducts) step.first_products.push_back(operation);
  }

  void add_work(Row row, StepWork& step) {
    using Source = StepActivity::Source;
    const Work& work = trace_.work[row];
    const Category category = rank_.categories[row];
    const Context context = rank_.context_of(row);
    const Operation& done =
        operation(describer_.key_of(row, category, rank_.launch_of(row), context));
    StepActivity activity{Source::kKernels, category, context.phase};
    bool is_call = !work.continues;
    if (rank_.is_replayed(row) || work.instruction != InstructionId{}) {
      activity = {Source::kFixedKernel, category, context.phase,
                  std::string(trace_.text(work.name)), work.grid};
    } else if (tier_of(category) != Tier::kCompute) {
      activity.name = done.operation;
    } else if (context.owner != kNoRow) {
      // Which kernels an operator runs, and how many, depends on its shapes.
      const StringId owner = trace_.operators[context.owner].name;
      activity = {Source::kOperator, Category::kOther, context.phase,
                  neutral_name(trace_.text(owner))};
      is_call = !counted_[context.owner];
      counted_.edit(context.owner) = true;
    }
    step.activities[activity] += {work.length(), {}, is_call ? 1.0 : 0.0};
    step.busy += work.length();
    if (rank_.is_replayed(row)) step.replayed += work.length();
    if (is_call) add_product(done, context.phase, step);
  }

  void add_operator(Row row, StepWork& step) {
    const Operator& op = trace_.operators[row];
    const Context context = rank_.host.of_operator(row);
    if (context.owner == row) {
      add_product(operation({.owner = op.name, .arguments = op.arguments}), context.phase, step);
    }
    const std::string_view name = trace_.text(op.name);
    if (!name.starts_with("aten::") || rank_.host.outermost(row) != row) return;
    step.activities[{.phase = context.phase, .name = neutral_name(name)}] += {op.length(), {}, 1};
    step.busy += op.length();
  }

  const TracedRank& rank_;
  const Trace& trace_;
  WorkDescriber describer_;
  std::vector<StepWork*> examples_;  // by step; null unless it is one
  PagedTable<bool> counted_;         // by operator
  std::map<WorkKey, Operation> operations_;
};

}  // namespace

bool StepWork::has(Phase phase) const {
  return std::ranges::any_of(activities, [&](auto& entry) { return entry.first.phase == phase; });
}

std::vector<StepWork> distinct_work(const TracedRank& rank) {
  const std::vector<std::uint64_t> hashes = work_hashes(rank);
  std::vector<StepWork> all;
  std::map<std::uint64_t, std::size_t> known;
  for (std::size_t step = 0; step < hashes.size(); ++step) {
    const auto [found, is_new] = known.try_emplace(hashes[step], all.size());
    if (is_new) all.emplace_back();
    all[found->second].steps.push_back(step);
  }
  if (all.size() > 1) StepDescriber(rank, all).describe();
  return all;
}

std::vector<std::uint64_t> graph_hashes(const TracedRank& rank) {
  std::vector<std::uint64_t> hashes(rank.steps.size());
  for (Row row = 0; row < rank.trace.work.size(); ++row) {
    const Work& work = rank.trace.work[row];
    if (work.grid == GridSize::kUnknown || !rank.is_replayed(row)) continue;
    if (const auto step = rank.steps.at(rank.links.launched[row])) {
      hashes[*step] += hash_pair(index_of(work.name), index_of(work.grid));
    }
  }
  return hashes;
}

void add_fingerprints(const TracedRank& rank, Steps& steps) {
  std::map<std::size_t, std::set<std::pair<StringId, GridSize>>> kernels;  // of one step of a kind
  std::map<std::uint32_t, std::size_t> example;
  for (const std::size_t step : steps.steady_positions()) {
    if (steps.kinds[steps.kind_of[step]].family == kDecode) example[steps.kind_of[step]] = step;
  }
  if (example.empty()) return;
  for (const auto& [kind, step] : example) kernels[step];
  for (Row row = 0; row < rank.trace.work.size(); ++row) {
    const auto found = kernels.find(steps.at(rank.links.launched[row]).value_or(steps.size()));
    const Work& work = rank.trace.work[row];
    if (found != kernels.end()) found->second.emplace(work.name, work.grid);
  }
  for (const auto& [kind, step] : example) {
    std::set<std::uint32_t> hashes;
    for (const auto& [name, grid] : kernels[step]) {
      hashes.insert(
          static_cast<std::uint32_t>(hash_pair(hash_text(rank.trace.text(name)), index_of(grid))));
    }
    steps.kinds[kind].fingerprint.assign(hashes.begin(), hashes.end());
  }
}

}  // namespace laptime
