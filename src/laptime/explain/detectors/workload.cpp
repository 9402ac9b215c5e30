// The work itself grew or shrank: it is done twice, or at other sizes, or only by one run.
#include <set>

#include "laptime/base/text.h"
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {
namespace {

/// Returns whether `lines`, which are forward operators inside the job's backward pass, repeat its
/// forward pass. Gradients of gradients record such operators too, but with other signatures.
bool repeats_forward_pass(const Job& job, const Lines& lines, const Thresholds& thresholds) {
  if (job.stage) return true;  // the forward pass may lie outside the stage
  std::set<Signature> forward;
  for (const Line& line : job.ledger.lines) {
    if (line.key.phase == Phase::kForward) forward.insert(line.key);
  }
  Nanos all{};
  Nanos repeated{};
  for (const Line* line : lines) {
    all += line->time;
    if (forward.contains(line->key)) repeated += line->time;
  }
  return repeated >= fraction_of(all, thresholds.min_repeated_share);
}

/// Returns how often per step each run calls an operator whose name has one of the `words`.
Sides<double> calls_named(const DiffFeatures& diff, std::initializer_list<std::string_view> words) {
  const auto count = [&](const Job& job) {
    double calls = 0;
    for (const Line& line : job.ledger.lines) {
      if (contains_any(line.key.operation, words)) calls += line.calls;
    }
    return calls;
  };
  return {count(diff.a), count(diff.b)};
}

bool trains(const Job& job) {
  return std::ranges::any_of(job.ledger.lines,
                             [](const Line& line) { return line.key.phase == Phase::kBackward; });
}

/// With a cache, a model appends to it in each layer, and works on one new token. Without one, the
/// same calls work on the whole sequence.
bool lost_its_cache(const DiffFeatures& diff, const Groups& grown) {
  const Thresholds& thresholds = diff.thresholds;
  const Nanos delta = change_of(grown);
  const auto product = std::ranges::find(grown, Category::kGemm, &Group::category);
  if (trains(diff.a) || trains(diff.b) || product == grown.end() ||
      factor_between((*product)->work.a, (*product)->work.b) < thresholds.min_uncached_factor) {
    return false;
  }
  Sides<double> attends = calls_named(diff, {"attention"});
  if (attends.a == 0) attends = calls_named(diff, {"softmax"});
  const Sides<double> appends = calls_named(diff, {"cat", "index_copy"});
  return attends.a > 0 && is_near(attends.a, attends.b, thresholds.similar_count_tolerance) &&
         appends.faster(delta) - appends.slower(delta) >=
             thresholds.min_appends_per_attention * attends.a;
}

/// Returns whether the group is calls that one run makes and the other does not.
bool is_added(const Group& group) {
  return !group.two_sided() || (!group.same_calls && !group.is_split);
}

/// Recognises a job that only one run does, by the operator that is its mark.
std::optional<Hypothesis> added_job(const DiffFeatures& diff, Pattern pattern, Sides<double> marks,
                                    const std::function<bool(const Group&)>& belongs) {
  if ((marks.a > 0) == (marks.b > 0)) return std::nullopt;
  return Hypothesis{
      .pattern = pattern, .claims = diff.claim(diff.where(belongs)), .seen = {.in_b = marks.b > 0}};
}

}  // namespace

Hypotheses recompute(const DiffFeatures& diff) {
  const LineGroup again =
      diff.select([](const Line& line) { return line.key.phase == Phase::kRecompute; });
  const bool in_b = again.b.calls > again.a.calls;
  if (again.same_calls ||
      !repeats_forward_pass(in_b ? diff.b : diff.a, in_b ? again.b_lines : again.a_lines,
                            diff.thresholds)) {
    return {};
  }
  // The host also runs the forward pass's Python again.
  const double launches =
      std::abs(again.b.calls - again.a.calls) * diff.thresholds.max_launch_cost_ns;
  return {{.pattern = Pattern::kRecompute,
           .claims = diff.claim(again),
           .gaps = {.limit = to_nanos(in_b ? launches : -launches)},
           .seen = {.in_b = in_b, .count = {again.a.calls, again.b.calls}}}};
}

Hypotheses more_work(const DiffFeatures& diff) {
  const Groups grown = diff.where([](const Group& group) {
    // Casts and transposes that come or go are side effects of a change in precision or layout.
    if (!group.same_calls && group.move != DataMove::kNone) return false;
    return group.share_of_work > 0 && (group.same_operation() || group.is_bare);
  });
  if (grown.empty()) return {};
  // Where operators were added, more calls of those that both runs have are a part of that.
  const Nanos in_new_calls =
      change_of(diff.where([](const Group& group) { return !group.two_sided(); }));
  const bool are_only_calls = std::ranges::none_of(grown, [&](const Group* group) {
    return group->same_calls &&
           diff.is_significant(group->delta(), diff.thresholds.min_sure_cause_share);
  });
  const LineGroup all = diff.combine(grown);
  const bool is_of_whole_model = is_most_of(all.faster().time, diff.compute.faster(all.delta()));
  const double most_new = is_of_whole_model ? 1 : diff.thresholds.max_side_effect_share;
  if (are_only_calls && (abs(in_new_calls) > fraction_of(abs(all.delta()), most_new) ||
                         !diff.is_significant(all.delta(), diff.thresholds.min_sure_cause_share))) {
    return {};
  }

  Hypothesis more{.pattern = Pattern::kMoreWork};
  for (const Group* group : grown) append(more.claims, diff.claim(*group, group->share_of_work));
  const Group& main = *grown.front();
  // More calls of a small operator may well be a part of another change.
  const bool is_certain =
      main.same_calls ? main.has_shapes : is_matrix(main.category()) && !main.is_bare;
  if (!is_certain) more.strength = Confidence::kMedium;
  more.side_effects = if_side_effect(diff, diff.where([](const Group& group) {
    return is_added(group) && (group.share_of_work == 0 || group.move != DataMove::kNone);
  }),
                                     change_of(grown));
  append(more.side_effects, diff.claim(diff.minor_copies));
  if (lost_its_cache(diff, grown)) {
    more.pattern = Pattern::kLostCache;
    more.strength = Confidence::kHigh;
    more.claims = diff.claim(diff.where([](const Group&) { return true; }));
  }
  return {more};
}

Hypotheses added_work(const DiffFeatures& diff) {
  const auto serves = [](Purpose purpose) {
    return [purpose](const Group& group) { return group.purpose == purpose; };
  };
  const auto is_small_addition = [](const Group& group) {
    return !is_matrix(group.category()) && (is_added(group) || !group.same_operation());
  };
  Sides<double> samples = calls_named(diff, {"exponential", "multinomial"});
  if (trains(diff.a) || trains(diff.b)) samples = {};
  Hypotheses found{{.pattern = Pattern::kAddedWork,
                    .strength = Confidence::kMedium,
                    .claims = diff.claim(diff.where([](const Group& group) {
                      return is_added(group) && (!group.is_bare || !group.two_sided() ||
                                                 group.same_kernels || group.has_unlike_calls);
                    }))}};
  const Claims added_copies =
      diff.minor_copies.same_calls ? Claims{} : diff.claim(diff.minor_copies);
  if (change_of(found.back().claims) != 0ns) append(found.back().claims, added_copies);
  for (const std::optional<Hypothesis>& job :
       {added_job(diff, Pattern::kClipping, calls_named(diff, {"foreach_norm"}),
                  serves(Purpose::kClipping)),
        added_job(diff, Pattern::kLossScaling, calls_named(diff, {"amp_foreach", "amp_update"}),
                  serves(Purpose::kLossScaling)),
        added_job(diff, Pattern::kSampling, samples, is_small_addition)}) {
    if (!job) continue;
    found.push_back(*job);
    if (job->pattern == Pattern::kSampling) found.back().side_effects = added_copies;
  }
  return found;
}

}  // namespace laptime::detectors
