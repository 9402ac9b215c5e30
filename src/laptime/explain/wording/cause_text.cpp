#include "laptime/explain/wording/cause_text.h"

#include <fmt/format.h>

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/wording/collective_changes.h"
#include "laptime/explain/wording/conditions_text.h"
#include "laptime/explain/wording/evidence.h"
#include "laptime/explain/wording/patterns.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/explain/wording/stall_text.h"
#include "laptime/explain/wording/straggler_text.h"
#include "laptime/explain/wording/work_text.h"

namespace laptime {
namespace {

/// Merges the copies that go in the same direction as the longest of `lines`, under its key.
Line main_copy(Lines lines) {
  const LineKey key = (*std::ranges::max_element(lines, {}, &Line::time))->key;
  std::erase_if(lines, [&](const Line* line) { return line->key.operation != key.operation; });
  Line main = merged(lines);
  main.key = key;
  return main;
}

const char* noun_for(Category category) {
  switch (category) {
    case Category::kGemm: return "GEMM";
    case Category::kConvolution: return "convolution";
    case Category::kAttention: return "attention call";
    default: return "operator";
  }
}

class CauseWriter {
 public:
  CauseWriter(const Award& award, const DiffFeatures& diff, const SideNames& names)
      : award_(award),
        hypothesis_(*award.hypothesis),
        seen_(hypothesis_.seen),
        diff_(diff),
        names_(names),
        wording_(wording_of(hypothesis_.pattern)),
        groups_(diff.where([&](const Group& group) { return holds(group); })),
        compute_(diff.combine(groups_)),
        in_b_(seen_.in_b.value_or(award.worth > 0ns)),
        job_(diff.slower_job(award.worth)),
        tip_(wording_.tip) {}

  Cause write() && {
    cause_.kind = wording_.kind;
    cause_.time = award_.worth;
    cause_.claims = award_.claims;
    cause_.evidence = evidence_of(line_groups(groups_));
    cause_.where = where_of_change(compute_.faster(), compute_.slower());
    add_common_words();
    add_particulars();
    add_following_idle();
    cause_.insert_after_first_evidence(
        conditions_evidence(cause_.kind, diff_.conditions, award_.worth, diff_.thresholds));
    cause_.summary = fill_in(wording_.in_diff, words_);
    if (cause_.advice.empty()) cause_.advice = fill_in(advice(tip_, job_), words_);
    return std::move(cause_);
  }

 private:
  [[nodiscard]] bool holds(const LineGroup& group) const {
    return std::ranges::any_of(group.members,
                               [&](auto line) { return award_.claims.contains(line); });
  }

  /// Returns those of the group's lines that the award holds.
  [[nodiscard]] LineGroup held_part(const LineGroup& group) const {
    std::vector<std::size_t> members = group.members;
    std::erase_if(members, [&](std::size_t line) { return !award_.claims.contains(line); });
    return make_line_group(diff_.lines, std::move(members), diff_.thresholds);
  }

  void add_common_words() {
    const Sides<std::string> names{names_.a, names_.b};
    const Nanos time = award_.worth;
    words_ = {{"a", names.a},
              {"b", names.b},
              {"slower", names.slower(time)},
              {"faster", names.faster(time)},
              {"with", names.of(in_b_)},
              {"without", names.of(!in_b_)},
              {"subject", seen_.subject},
              {"count", count_change_text(seen_.count.a, seen_.count.b)},
              {"n", format_number(seen_.count.of(in_b_))},
              {"n_without", format_number(seen_.count.of(!in_b_))},
              {"times", count_of(seen_.count.of(in_b_), "time")},
              {"each", format_time(seen_.each)},
              {"from", seen_.value.a},
              {"to", seen_.value.b},
              {"launches", count_change_text(diff_.launches.a, diff_.launches.b)},
              {"kernels", count_change_text(kernel_calls(compute_.a), kernel_calls(compute_.b))},
              {"operations", grown_operations_text(compute_, in_b_)},
              {"own_a", grown_operations_text(compute_, false)},
              {"own_b", grown_operations_text(compute_, true)},
              {"switch", blocking_switch(job_)}};
  }

  void add_particulars() {
    switch (cause_.kind) {
      case CauseKind::kKernel:
      case CauseKind::kDeviceSpeed: add_speed(); break;
      case CauseKind::kPrecision: add_type(); break;
      case CauseKind::kShape: add_size(); break;
      case CauseKind::kLayout: add_layout(); break;
      case CauseKind::kAlgorithm: add_algorithm(); break;
      case CauseKind::kWorkload: add_work(); break;
      case CauseKind::kCopy: add_copies(); break;
      case CauseKind::kCommunication: add_collectives(); break;
      case CauseKind::kStraggler: add_stragglers(); break;
      case CauseKind::kHostStall: add_stalls(); break;
      case CauseKind::kHostSync: add_calls(diff_.syncs); break;
      case CauseKind::kAllocator: add_calls(diff_.allocating); break;
      case CauseKind::kCompile:
        words_["steps"] = compiling_steps_text(job_);
        add_calls(diff_.compiling);
        break;
      case CauseKind::kContention: add_contention(); break;
      case CauseKind::kLaunchBound:
        words_["host_factor"] = format_number(factor_between(diff_.host_factor.value_or(1), 1));
        if (hypothesis_.pattern == Pattern::kLostGraph) cause_.evidence.clear();
        cause_.where = where_of_change(diff_.gaps.faster(), diff_.gaps.slower());
        break;
      default: break;
    }
  }

  void add_speed() {
    const Group& worst = *groups_.front();
    words_["work"] = work_name(worst);
    if (groups_.size() > 1) words_["work"] += fmt::format(" and {} more", groups_.size() - 1);
    words_["slowdown"] = format_number(std::round(10 * worst.slowdown()) / 10) + "x";
    words_["slower_or_faster"] = worst.delta() > 0ns ? "slower" : "faster";
    words_["percent"] = format_percent(seen_.factor - 1);
    if (cause_.kind != CauseKind::kKernel) return;
    cause_.insert_after_first_evidence(kernels_evidence(worst, names_));
    if (tip_ != Tip::kTuneOther) return;
    tip_ = kernel_tip(worst.slower());
    // XLA gives its Triton GEMMs the same name however it tuned them.
    if (worst.same_kernels && diff_.same_devices && tip_ != Tip::kLeaveTritonGemm) {
      tip_ = worst.same_shapes() ? Tip::kCheckValues : Tip::kRecordShapes;
      if (is_shared(worst.slower().key)) tip_ = Tip::kNone;  // its shapes were recorded
    }
  }

  void add_type() {
    // The summary counts one category's calls. It hints at others if that has less of the change.
    constexpr double kMinLeadingShare = 0.9;
    const auto main = std::ranges::find_if(groups_, &Group::has_other_type);
    const Group& leader =
        main == groups_.end() ? *diff_.where(&Group::has_other_type).front() : **main;
    const TypeChange type = leader.type.value_or(TypeChange{});
    double calls = 0;
    Nanos leading{};
    for (const Group* group : groups_) {
      if (!group->type || group->category() != leader.category() || group->type->to != type.to) {
        continue;
      }
      calls += group->type->calls;
      leading += group->delta();
    }
    words_["text"] = count_of(calls, noun_for(leader.category())) + " per step";
    if (abs(leading) < fraction_of(abs(compute_.delta()), kMinLeadingShare)) {
      words_["text"] += ", among others,";
    }
    const Sides<std::string> types{type.from, type.to};
    words_["from"] = types.a;
    words_["to"] = types.b;
    words_["faster_type"] = types.faster(award_.worth);
    if (types.slower(award_.worth) == "fp32" && is_matrix(leader.category()) &&
        !runs_in_tf32(leader.slower())) {
      tip_ = Tip::kKeepTypeOrAllowTf32;
    }
  }

  void add_size() {
    constexpr std::int64_t kTileSize = 128;  // a GEMM kernel's usual tile, along one dimension
    cause_.insert_after_first_evidence(kernels_evidence(*groups_.front(), names_));
    if (!seen_.dimension) return;
    const std::int64_t size = in_b_ ? seen_.dimension->b : seen_.dimension->a;
    words_["from"] = std::to_string(seen_.dimension->a);
    words_["to"] = std::to_string(seen_.dimension->b);
    words_.merge(size_words(size, seen_.dimension->alignment));
    if (tip_ == Tip::kFillTiles && size % kTileSize == 0) tip_ = Tip::kTuneForSize;
  }

  void add_layout() {
    if (hypothesis_.pattern != Pattern::kOtherStrides) return;
    Groups restrided = groups_;
    std::erase_if(restrided, [](const Group* group) { return !group->layouts_differ; });
    words_["operations"] = operations_text(diff_.combine(restrided).b_lines);
    if (same_sign(change_of(groups_) - change_of(restrided), award_.worth)) {
      tip_ = Tip::kAvoidTransposes;  // those copies made the slower layout
    } else if (seen_.value.faster(award_.worth) == "channels-last") {
      tip_ = Tip::kUseChannelsLast;
    }
  }

  void add_algorithm() {
    const bool is_eager_faster = in_b_ != (award_.worth > 0ns);
    if (hypothesis_.pattern == Pattern::kEager && is_eager_faster) tip_ = Tip::kTuneCompiled;
    if (seen_.subject == "foreach") words_["subject"] = "batched, as with foreach";
  }

  void add_work() {
    if (groups_.empty()) return;
    if (hypothesis_.pattern == Pattern::kUnrecordedSizes) {
      words_["text"] = operations_text(compute_.b_lines);
      return;
    }
    const WorkChange work = measure_work_change(diff_, groups_);
    cause_.work = work;

    if (hypothesis_.pattern != Pattern::kMoreWork) return;
    words_["text"] = workload_summary(diff_, groups_, work, names_);
    cause_.evidence.insert(cause_.evidence.begin(), workload_evidence(groups_, work));
    if (!groups_.front()->has_shapes && groups_.front()->same_calls) {
      tip_ = Tip::kCheckSizesWithShapes;
    }
  }

  void add_copies() {
    const LineGroup copies = hypothesis_.pattern == Pattern::kSmallCopies
                                 ? held_part(diff_.select(is_copy_line))
                                 : diff_.bulk_copies;
    const Line main =
        main_copy(copies.slower_lines().empty() ? copies.faster_lines() : copies.slower_lines());
    words_["amount"] = main.cost.bytes ? format_bytes(*main.cost.bytes * main.calls) : "data";
    words_["direction"] = direction_text(main.key.operation);
    words_["calls"] = count_change_text(copies.a.calls, copies.b.calls);
    words_["how"] = main.key.variant == "pageable" ? " through pageable memory" : "";
    if (const std::string rate = rate_text(main); !rate.empty()) words_["how"] += ", at " + rate;
    cause_.evidence = evidence_of({&copies});
    cause_.where = where_of_change(copies.faster(), copies.slower());
    if (tip_ == Tip::kAvoidUploads) tip_ = copy_tip(main.key.operation);
  }

  void add_collectives() {
    const LineGroup held = held_part(diff_.collectives);
    const Nanos time = award_.worth - award_.in_gaps;
    const Explanation described = describe_collective_changes(diff_, held, time, names_);
    words_["text"] = described.summary;
    words_["factor"] = format_number(factor_between(seen_.count.a, seen_.count.b));
    cause_.evidence = described.evidence;
    cause_.where = where_of_change(held.faster(), held.slower());
    if (tip_ == Tip::kNone) cause_.advice = described.advice;
  }

  void add_stragglers() {
    const Explanation described = describe_stragglers(in_b_ ? diff_.b : diff_.a);
    // "Waiting for rank 2 ..." follows "In B, ".
    words_["text"] = "w" + described.summary.substr(1);
    cause_.evidence = described.evidence;
    cause_.where = described.where;
    cause_.advice = described.advice;
  }

  void add_stalls() {
    const LineGroup held = held_part(diff_.stalls);
    // Lines that are mostly another cause's would give its place.
    const bool has_lines = is_most_of(award_.worth - award_.in_gaps, held.delta());
    const StallPlace place = has_lines ? stall_place(held.faster(), held.slower()) : StallPlace{};
    cause_.where = place.where;
    cause_.evidence = place.evidence();
    words_["place"] = place.phrase();
    words_["stall"] = format_time(abs(award_.worth - award_.in_gaps));
    words_["stalls"] = diff_.a.host_only() ? "is outside operators" : "stalls";
    if (tip_ == Tip::kRecordStacks) tip_ = stall_tip(place, job_);
  }

  void add_calls(const LineGroup& idle) {
    if (groups_.empty()) cause_.where = where_of_change(idle.faster(), idle.slower());
    const std::vector<CallChange> changes = call_changes(idle, diff_.thresholds);
    // The summary has a sync's only call.
    if (changes.size() == 1 && hypothesis_.pattern == Pattern::kHostSync) return;
    for (const CallChange& change : changes) {
      cause_.evidence.push_back(
          {change.name, count_change_text(change.a, change.b) + " calls per step"});
    }
  }

  void add_contention() {
    cause_.where = {};  // slices fall anywhere
    if (hypothesis_.pattern != Pattern::kSharedDevice) return;
    cause_.evidence = {{"waiting in the device's queue",
                        time_change_text(diff_.queue.a.time, diff_.queue.b.time)}};
    if (seen_.count.of(in_b_) == 0) return;
    cause_.evidence.insert(cause_.evidence.begin(),
                           {"kernels that lose a time slice", words_["count"] + " per step"});
  }

  /// Says how much of a change on the device is idle time, if much is.
  void add_following_idle() {
    constexpr double kMinShownShare = 0.2;
    if (groups_.empty() || abs(award_.in_gaps) < fraction_of(abs(award_.worth), kMinShownShare)) {
      return;
    }
    std::string subject = "idle time that follows";
    if (same_sign(award_.in_gaps, -award_.worth)) subject = "gaps that the longer work fills";
    if (same_sign(award_.in_gaps, to_nanos(award_.more_kernels))) {
      subject = fmt::format("gaps from {} {} kernels",
                            format_number(std::round(std::abs(award_.more_kernels))),
                            award_.more_kernels > 0 ? "more" : "fewer");
    }
    const Evidence row{subject, format_change(award_.in_gaps)};
    if (is_most_of(award_.in_gaps, award_.worth) && same_sign(award_.in_gaps, award_.worth)) {
      cause_.evidence.insert(cause_.evidence.begin(), row);
    } else {
      cause_.evidence.push_back(row);
    }
  }

  const Award& award_;
  const Hypothesis& hypothesis_;
  const Observation& seen_;
  const DiffFeatures& diff_;
  const SideNames& names_;
  const Wording& wording_;
  Groups groups_;  // of compute, on which it has time
  LineGroup compute_;
  bool in_b_;
  const Job& job_;  // the one that it makes the slower
  Tip tip_;
  Words words_;
  Cause cause_;
};

}  // namespace

Cause describe_cause(const Award& award, const DiffFeatures& diff, const SideNames& names) {
  return CauseWriter(award, diff, names).write();
}

}  // namespace laptime
