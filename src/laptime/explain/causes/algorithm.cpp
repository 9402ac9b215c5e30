// `algorithm`: other operators do the same job.
#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime::rules {
namespace {

using Lines = std::vector<const Line*>;

// A fused operator can be some tens of times faster than what it replaces, but not more.
constexpr int kLargestGain = 100;

/// Those of `lines` whose operation the other run never does. Casts and transposes do no job.
Lines absent_from(const Job& other, Lines lines) {
  std::set<std::pair<Category, std::string>> done;
  for (const Line& line : other.ledger.lines) done.emplace(line.key.category, line.key.operation);
  std::erase_if(lines, [&](const Line* line) {
    return done.contains({line->key.category, line->key.operation}) || is_cast(*line) ||
           is_transposition(*line);
  });
  return lines;
}

bool any(const Lines& lines, bool (*holds)(const LineKey&)) {
  return std::ranges::any_of(lines, [&](const Line* line) { return holds(line->key); });
}

bool is_matrix_line(const LineKey& key) {
  return is_matrix(key.category);
}

bool is_attention(const LineKey& key) {
  return key.category == Category::kAttention;
}

bool is_compiled(const LineKey& key) {
  return key.operation.starts_with("triton_");
}

/// Two unrelated programs differ in their operators too, but not as one job done two ways.
bool do_the_same_job(const Case& c) {
  const auto shared_product = [](const Group& g) {
    return g.same_shapes() && is_matrix(g.a.key.category);
  };
  return is_near(matrix_flops(c.a), matrix_flops(c.b), 0.6) ||
         !c.operations(shared_product).empty();
}

void fused_against_unfused_attention(Case& c) {
  const Groups groups = c.operations([](const Group& g) {
    return g.two_sided() && !types_differ(g) &&
           is_unfused_attention(g.a) != is_unfused_attention(g.b);
  });
  if (groups.empty()) return;
  const Group all = c.combine(groups);
  Cause& cause = c.add(CauseKind::kAlgorithm,
                       fmt::format("{} runs attention unfused: {} -> {} kernels per call",
                                   is_unfused_attention(all.b) ? c.names.b : c.names.a,
                                   format_number(kernel_calls(all.a) / all.a.calls),
                                   format_number(kernel_calls(all.b) / all.b.calls)),
                       all);
  cause.evidence = evidence_of(groups);
  cause.advice = c.advice(Tip::kFuseAttention);
  c.claim(cause, all);
}

/// A mask that is given as a tensor does the job of is_causal, but no block of it can be skipped.
void masked_against_causal_attention(Case& c) {
  const auto is_masked = [](const Line& line) { return contains(line.key.variant, "masked"); };
  const Groups groups = c.operations([&](const Group& g) {
    return g.two_sided() && g.same_calls() && !types_differ(g) &&
           is_masked(g.a) != is_masked(g.b) && !g.a.key.shapes.empty() && !g.b.key.shapes.empty() &&
           g.a.key.shapes[0] == g.b.key.shapes[0];
  });
  if (groups.empty()) return;
  const Group all = c.combine(groups);
  Cause& cause = c.add(CauseKind::kAlgorithm,
                       fmt::format("{} gives attention its mask as a tensor",
                                   is_masked(groups[0]->b) ? c.names.b : c.names.a),
                       all);
  cause.evidence = evidence_of(groups);
  cause.advice = c.advice(Tip::kUseCausalFlag);
  c.claim(cause, all);
}

void describe_replacement(Cause& cause, const Case& c, const Group& all, const Lines& only_a,
                          const Lines& only_b) {
  const std::string kernels =
      fmt::format("{} -> {} kernels per step", format_number(kernel_calls(all.a)),
                  format_number(kernel_calls(all.b)));
  if (any(only_a, is_compiled) != any(only_b, is_compiled)) {
    const bool b_compiled = any(only_b, is_compiled);
    cause.summary =
        fmt::format("{} runs eagerly what {} compiled: {}", b_compiled ? c.names.a : c.names.b,
                    b_compiled ? c.names.b : c.names.a, kernels);
    cause.advice =
        b_compiled == (all.delta() < 0ns)
            ? "Use torch.compile; if it is on, TORCH_LOGS=graph_breaks shows what fell back."
            : "The compiled kernels lose here: try mode='max-autotune', or leave this part eager.";
    return;
  }
  cause.summary = fmt::format("{} runs {} where {} runs {}: {}", c.names.b,
                              operations_text(only_b.empty() ? all.b_lines : only_b), c.names.a,
                              operations_text(only_a.empty() ? all.a_lines : only_a), kernels);
  cause.advice =
      c.advice(any(all.delta() > 0ns ? only_a : only_b, is_attention) ? Tip::kFuseAttention
                                                                      : Tip::kUseFasterOperators);
}

void replaced_operators(Case& c) {
  const auto recounted = [](const Group& g) {
    return !is_split(g) &&
           (!g.same_calls() || g.a.key.operation != g.b.key.operation || g.a.key.operation.empty());
  };
  const Group changed = c.combine(c.operations(recounted));
  const Lines only_a = absent_from(c.b, changed.a_lines);
  const Lines only_b = absent_from(c.a, changed.b_lines);
  // Matrix work is part of it only where one kind stands in for another.
  const bool with_matrices = any(only_a, is_matrix_line) || any(only_b, is_matrix_line);
  const Groups groups = c.operations([&](const Group& g) {
    return helpers_differ(g) ||
           (recounted(g) && (with_matrices || !is_matrix(g.slower().key.category)));
  });
  Nanos grown_a = merged(only_a).time;
  Nanos grown_b = merged(only_b).time;
  const Nanos gone_a = grown_a;
  const Nanos gone_b = grown_b;
  for (const Group* g : groups) {
    if (g->all(is_cast) || g->all(is_transposition)) continue;
    if (g->a.calls > g->b.calls) grown_a = std::max(grown_a, -g->delta());
    if (g->b.calls > g->a.calls) grown_b = std::max(grown_b, g->delta());
  }
  const auto replaces = [](Nanos gone, Nanos grown) {
    return std::min(gone, grown) > std::max(gone, grown) / kLargestGain;
  };
  const bool one_for_one = std::ranges::any_of(groups, [](const Group* g) {
    return g->two_sided() && g->same_calls() && !g->a.key.operation.empty() &&
           !g->b.key.operation.empty() && g->a.key.operation != g->b.key.operation;
  });
  if (!(one_for_one || replaces(gone_a, grown_b) || replaces(gone_b, grown_a)) ||
      !do_the_same_job(c)) {
    return;
  }
  const Group all = c.combine(groups);
  Cause& cause = c.add(CauseKind::kAlgorithm, "", all);
  describe_replacement(cause, c, all, only_a, only_b);
  cause.evidence = evidence_of(groups);
  c.claim(cause, all);
}

/// Without operators, only kernels' names and counts are left to go by.
void replaced_kernels(Case& c) {
  const Group& all = c.unnamed();
  // A library's memsets come and go with its kernels.
  const auto kernels_in = [](const Lines& lines) {
    double calls = 0;
    for (const Line* line : lines) {
      calls += line->key.operation == "memset" ? 0 : kernel_calls(*line);
    }
    return calls;
  };
  if (!c.same_devices() || is_near(kernels_in(all.a_lines), kernels_in(all.b_lines), 0.1)) return;
  // Other kernels for as many products are a matter of kernels.
  const std::vector<Group> parts = c.unnamed_kernels();
  if (!parts.empty() && c.stands_out(parts[0])) return;
  const auto own_time = [](const Line& side, const Line& other) {
    std::set<std::string> names;
    for (const Part& kernel : other.kernels) names.insert(short_kernel_name(kernel.name));
    Nanos time{};
    for (const Part& kernel : side.kernels) {
      if (!names.contains(short_kernel_name(kernel.name))) time += kernel.time;
    }
    return time;
  };
  const Nanos own_a = own_time(all.a, all.b);
  const Nanos own_b = own_time(all.b, all.a);
  const bool explains =
      same_sign(own_b - own_a, all.delta()) && abs(own_b - own_a) > abs(all.delta()) / 2;
  if (std::min(own_a, own_b) <= std::max(own_a, own_b) / kLargestGain || !explains ||
      types_differ(all)) {
    return;
  }
  Cause& cause = c.add(CauseKind::kAlgorithm, "", all);
  describe_replacement(cause, c, all, absent_from(c.b, all.a_lines), absent_from(c.a, all.b_lines));
  cause.evidence = evidence_of({&all});
  c.claim(cause, all);
}

}  // namespace

void algorithm(Case& c) {
  fused_against_unfused_attention(c);
  masked_against_causal_attention(c);
  replaced_operators(c);
  replaced_kernels(c);
}

}  // namespace laptime::rules
