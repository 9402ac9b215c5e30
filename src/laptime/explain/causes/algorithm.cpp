// The cause `algorithm`: other operators do the same job. Two forms of attention are recognised as
// such. Beyond those, it looks for operators or kernels that only one run has, and that take the
// place of others.
#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/explain/causes/rules.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime::rules {
namespace {

using Lines = std::vector<const Line*>;

/// Returns whether work that takes time `x` could be replaced by work that takes `y`.
bool could_replace(Nanos x, Nanos y) {
  // A fused operator can be some tens of times faster than what it replaces, but not more.
  constexpr int kMaxSpeedup = 100;
  return std::min(x, y) > std::max(x, y) / kMaxSpeedup;
}

/// Returns the lines whose operation the `other` run never does. A cast or transpose only moves
/// data, so it cannot replace an operator, and is left out.
Lines absent_from(const Job& other, Lines lines) {
  std::set<std::pair<Category, std::string>> in_other;
  for (const Line& line : other.ledger.lines) {
    in_other.emplace(line.key.category, line.key.operation);
  }
  std::erase_if(lines, [&](const Line* line) {
    return in_other.contains({line->key.category, line->key.operation}) || is_cast(*line) ||
           is_transposition(*line);
  });
  return lines;
}

bool has_matrix_work(const Lines& lines) {
  return std::ranges::any_of(lines, [](const Line* line) { return is_matrix(line->key.category); });
}

bool has_attention(const Lines& lines) {
  return std::ranges::any_of(
      lines, [](const Line* line) { return line->key.category == Category::kAttention; });
}

bool has_compiled_kernels(const Lines& lines) {
  return std::ranges::any_of(
      lines, [](const Line* line) { return line->key.operation.starts_with("triton_"); });
}

/// Two unrelated programs differ in their operators too. One job that is done in two ways has
/// similar FLOPs, or at least a matrix operation of the same shape.
bool do_the_same_job(const Attribution& diff) {
  // It is wide because one algorithm may skip half of another's work, as causal attention does.
  constexpr double kSameJobFlopsTolerance = 0.6;
  if (is_near(matrix_flops(diff.a), matrix_flops(diff.b), kSameJobFlopsTolerance)) return true;
  const LineGroups shared = diff.operations([](const LineGroup& group) {
    return group.same_shapes() && is_matrix(group.a.key.category);
  });
  return !shared.empty();
}

std::string kernel_counts_text(const LineGroup& group) {
  return count_change_text(kernel_calls(group.a), kernel_calls(group.b)) + " kernels per step";
}

void fused_against_unfused_attention(Attribution& diff) {
  const LineGroups groups = diff.operations([](const LineGroup& group) {
    return group.two_sided() && !types_differ(group) &&
           is_unfused_attention(group.a) != is_unfused_attention(group.b);
  });
  if (groups.empty()) return;
  const LineGroup all = diff.combine(groups);
  const std::string summary = fmt::format(
      "{} runs attention unfused: {} kernels per call", diff.name(is_unfused_attention(all.b)),
      count_change_text(kernel_calls(all.a) / all.a.calls, kernel_calls(all.b) / all.b.calls));
  Cause& cause = diff.add_cause(CauseKind::kAlgorithm, summary, all);
  cause.evidence = evidence_of(groups);
  cause.advice = diff.advice(Tip::kFuseAttention);
  diff.claim(cause, all);
}

/// A mask that is given as a tensor does the job of is_causal, but no block of it can be skipped.
void masked_against_causal_attention(Attribution& diff) {
  const auto is_masked = [](const Line& line) { return contains(line.key.variant, "masked"); };
  const LineGroups groups = diff.operations([&](const LineGroup& group) {
    const Shapes& a = group.a.key.shapes;
    const Shapes& b = group.b.key.shapes;
    const bool same_queries = !a.empty() && !b.empty() && a[0] == b[0];
    return group.two_sided() && group.same_calls() && !types_differ(group) && same_queries &&
           is_masked(group.a) != is_masked(group.b);
  });
  if (groups.empty()) return;
  const LineGroup all = diff.combine(groups);
  const std::string summary =
      diff.name(is_masked(groups[0]->b)) + " gives attention its mask as a tensor";
  Cause& cause = diff.add_cause(CauseKind::kAlgorithm, summary, all);
  cause.evidence = evidence_of(groups);
  cause.advice = diff.advice(Tip::kUseCausalFlag);
  diff.claim(cause, all);
}

/// Names the operations that only one run has, or failing those, all of its operations.
std::string own_operations_text(const Lines& own, const Lines& all) {
  if (own.empty()) return operations_text(all);
  return operations_text(own);
}

/// Adds the cause for `groups`, in which the lines `only_b` take the place of `only_a`.
void add_replacement(Attribution& diff, const LineGroups& groups, const Lines& only_a,
                     const Lines& only_b) {
  const LineGroup all = diff.combine(groups);
  Cause& cause = diff.add_cause(CauseKind::kAlgorithm, "", all);
  cause.evidence = evidence_of(groups);
  diff.claim(cause, all);

  const bool b_compiled = has_compiled_kernels(only_b);
  if (has_compiled_kernels(only_a) != b_compiled) {
    cause.summary = fmt::format("{} runs eagerly what {} compiled: {}", diff.name(!b_compiled),
                                diff.name(b_compiled), kernel_counts_text(all));
    const bool b_faster = all.delta() < 0ns;
    if (b_compiled == b_faster) {
      cause.advice =
          "Use torch.compile; if it is on, TORCH_LOGS=graph_breaks shows what fell back.";
    } else {
      cause.advice =
          "The compiled kernels lose here: try mode='max-autotune', or leave this part eager.";
    }
    return;
  }
  cause.summary = fmt::format("{} runs {} where {} runs {}: {}", diff.names.b,
                              own_operations_text(only_b, all.b_lines), diff.names.a,
                              own_operations_text(only_a, all.a_lines), kernel_counts_text(all));
  const bool faster_has_attention =
      all.delta() > 0ns ? has_attention(only_a) : has_attention(only_b);
  cause.advice = diff.advice(faster_has_attention ? Tip::kFuseAttention : Tip::kUseFasterOperators);
}

/// Returns whether the runs make other calls here, and not just the same work in other pieces.
bool has_other_calls(const LineGroup& group) {
  return !is_split_differently(group) && (!group.same_calls() || !group.same_operation());
}

/// Returns whether each call of one operation became a call of another.
bool is_one_for_one(const LineGroup* group) {
  const std::string& a = group->a.key.operation;
  const std::string& b = group->b.key.operation;
  return group->two_sided() && group->same_calls() && !a.empty() && !b.empty() && a != b;
}

/// Returns whether the operators that only one run has could stand for what the other has more of:
/// its own operators, or more calls of one that both have.
bool times_suggest_replacement(const LineGroups& groups, const Lines& only_a, const Lines& only_b) {
  const Nanos own_a = merged(only_a).time;
  const Nanos own_b = merged(only_b).time;
  Nanos extra_a = own_a;
  Nanos extra_b = own_b;
  for (const LineGroup* group : groups) {
    if (only_moves_data(*group)) continue;
    if (group->a.calls > group->b.calls) extra_a = std::max(extra_a, -group->delta());
    if (group->b.calls > group->a.calls) extra_b = std::max(extra_b, group->delta());
  }
  return could_replace(own_a, extra_b) || could_replace(own_b, extra_a);
}

void replaced_operators(Attribution& diff) {
  const LineGroup changed = diff.combine(diff.operations(has_other_calls));
  const Lines only_a = absent_from(diff.b, changed.a_lines);
  const Lines only_b = absent_from(diff.a, changed.b_lines);
  // Matrix work is part of the replacement only where one kind of it stands in for another.
  const bool with_matrices = has_matrix_work(only_a) || has_matrix_work(only_b);
  const LineGroups groups = diff.operations([&](const LineGroup& group) {
    if (inner_operators_differ(group)) return true;
    return has_other_calls(group) && (with_matrices || !is_matrix(group.slower().key.category));
  });
  const bool is_replacement = std::ranges::any_of(groups, is_one_for_one) ||
                              times_suggest_replacement(groups, only_a, only_b);
  if (is_replacement && do_the_same_job(diff)) add_replacement(diff, groups, only_a, only_b);
}

/// A library's memsets come and go with its kernels, so they are not counted.
double kernel_calls_without_memsets(const Lines& lines) {
  double calls = 0;
  for (const Line* line : lines) {
    if (line->key.operation != "memset") calls += kernel_calls(*line);
  }
  return calls;
}

/// Returns the time of the line's kernels that `other` does not run.
Nanos time_in_own_kernels(const Line& line, const Line& other) {
  std::set<std::string> in_other;
  for (const Part& kernel : other.kernels) in_other.insert(short_kernel_name(kernel.name));
  Nanos time{};
  for (const Part& kernel : line.kernels) {
    if (!in_other.contains(short_kernel_name(kernel.name))) time += kernel.time;
  }
  return time;
}

/// Without operators, only the kernels' names and counts are left to go by.
void replaced_kernels(Attribution& diff) {
  const LineGroup& bare = diff.bare_kernels();
  if (!diff.same_devices()) return;
  if (is_near(kernel_calls_without_memsets(bare.a_lines),
              kernel_calls_without_memsets(bare.b_lines), kSimilarCountTolerance)) {
    return;
  }
  // Other kernels for as many products are left to the rule `kernel`.
  const std::vector<LineGroup> groups = diff.bare_kernel_groups();
  if (!groups.empty() && diff.is_kernel_swap(groups[0])) return;
  const Nanos own_a = time_in_own_kernels(bare.a, bare.b);
  const Nanos own_b = time_in_own_kernels(bare.b, bare.a);
  const bool explains_change =
      same_sign(own_b - own_a, bare.delta()) && is_most_of(own_b - own_a, bare.delta());
  if (!explains_change || !could_replace(own_a, own_b) || types_differ(bare)) return;
  add_replacement(diff, {&bare}, absent_from(diff.b, bare.a_lines),
                  absent_from(diff.a, bare.b_lines));
}

}  // namespace

void algorithm(Attribution& diff) {
  fused_against_unfused_attention(diff);
  masked_against_causal_attention(diff);
  replaced_operators(diff);
  replaced_kernels(diff);
}

}  // namespace laptime::rules
