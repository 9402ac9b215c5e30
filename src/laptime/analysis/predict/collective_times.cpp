#include "laptime/analysis/predict/collective_times.h"

#include <fmt/format.h>

#include "laptime/base/units.h"

namespace laptime {
namespace {

// The errors of a collective's time, as shares of it.
constexpr double kMeasuredLinkError = 0.25;
constexpr double kLinkError = 0.5;
constexpr double kUnlikeLinkError = 0.8;
// Real jobs are seldom quicker than this model, and often much slower: a network is shared, and
// ranks wait for the slowest. These shares of a collective between nodes, and of all compute, were
// set from the runs in Hugging Face's Ultra-Scale Playbook.
constexpr double kNetworkOverrun = 3;
constexpr double kLockstepOverrun = 0.25;
// A collective that runs beside compute takes cores and bandwidth from it, for this share of its
// time.
constexpr double kOverlapCost = 0.15;
// What the host spends on a collective.
constexpr double kHostNsPerCollective = 30e3;
// Collectives that take this many times the model's time are held up by something that it lacks.
constexpr double kMaxSlowdown = 3;

/// Returns the size of a collective's call as nccl-tests counts it, or 0 if that is unknown.
double bytes_of(const CollectiveKind& kind) {
  return std::max(kind.nominal_bytes(kind.group.size), 0.0);
}

class CollectiveChanger {
 public:
  CollectiveChanger(Draft& draft, const Layout& traced, const Layout& layout,
                    const Changes& changes)
      : draft_(draft),
        traced_(traced),
        layout_(layout),
        before_(draft.traced_rates, changes.cluster),
        after_(draft.rates, changes.cluster),
        error_(after_.is_measured() ? kMeasuredLinkError : kLinkError) {
    for (const RankProfile& rank : draft.job.profile.ranks) {
      for (const CollectiveKind& kind : rank.collectives.kinds) {
        kinds_.try_emplace(kind.line, &kind);
      }
    }
  }

  void apply() {
    measure_slowdown();
    for (DraftLine& line : draft_.lines) {
      if (const CollectiveKind* kind = kind_of(line)) rescale(line, *kind);
    }
    for (DraftLine& line : draft_.lines) {
      if (const auto sizes = attention_sizes(line.traced->key)) add_around_attention(line, *sizes);
    }
    if (draft_.sizes.trains && is_new(ParallelAxis::kData)) add_gradient_sum();
    add_host_time();
    for (DraftLine& line : draft_.lines) {
      if (line.call && layout_.devices() > traced_.devices()) {
        line.scale.overrun += kLockstepOverrun * line.scale.factor;
      }
    }
    if (layout_.devices() == 1) {
      draft_.scenario.waiting = Waiting::kForNothing;
    } else {
      add_assumptions();
    }
  }

 private:
  [[nodiscard]] bool is_unlike_model() const { return slowdown_ > kMaxSlowdown; }

  /// Returns how much further above a collective's time its interval must reach, as a share of it.
  [[nodiscard]] double overrun(ParallelAxis axis) const {
    const bool leaves_node = after_.spans_nodes(group_of(layout_, axis)) &&
                             !before_.spans_nodes(group_of(traced_, axis));
    return leaves_node || is_unlike_model() ? kNetworkOverrun : 0;
  }

  [[nodiscard]] bool is_new(ParallelAxis axis) const { return is_new_axis(traced_, layout_, axis); }

  [[nodiscard]] const CollectiveKind* kind_of(const DraftLine& line) const {
    if (is_waiting(line.traced->key)) return nullptr;
    const auto found = kinds_.find(graph_key(line.traced->key));
    return found == kinds_.end() ? nullptr : found->second;
  }

  [[nodiscard]] double modelled_now(const CollectiveKind& kind) const {
    return before_.transfer_ns(kind.line.operation, bytes_of(kind),
                               group_of(traced_, axis_of(kind, draft_.job)));
  }

  /// What the traced collectives took once all ranks had come shows how fast these links really
  /// are.
  void measure_slowdown() {
    double real = 0;
    double modelled = 0;
    for (const CollectiveNode& node : draft_.job.cross_rank.steps.value().collective_nodes) {
      if (!node.is_departure || node.collectives.empty()) continue;
      const CollectiveTable& table = draft_.job.profile.ranks[node.ref.rank].collectives;
      const CollectiveKind& kind = table.kind_of(table.calls[node.call]);
      if (bytes_of(kind) < kMinBulkBytes) continue;
      real += to_double(node.after_all);
      modelled += modelled_now(kind);
    }
    if (real > 0 && modelled > 0) slowdown_ = real / modelled;
    if (is_unlike_model()) error_ = kUnlikeLinkError;
  }

  void rescale(DraftLine& line, const CollectiveKind& kind) {
    const ParallelAxis axis = axis_of(kind, draft_.job);
    const double now = modelled_now(kind);
    if (now == 0) return;
    double bytes = bytes_of(kind);
    double calls = draft_.factors.micro_batches;
    if (axis == ParallelAxis::kData && draft_.sizes.trains) {
      calls = 1;
      if (bytes >= kMinBulkBytes) bytes *= draft_.factors.weights * draft_.factors.element;
    } else if (bytes >= kMinBulkBytes) {
      bytes *= draft_.factors.activations();
      // These have the tokens of the whole group.
      if (axis == ParallelAxis::kTensor || axis == ParallelAxis::kData) {
        bytes *= degree_ratio(group_of(layout_, axis).size, group_of(traced_, axis).size);
      }
    }
    if (axis == ParallelAxis::kRing) calls *= degree_ratio(layout_[axis] - 1, traced_[axis] - 1);
    const double then = after_.transfer_ns(kind.line.operation, bytes, group_of(layout_, axis));
    double factor = calls * then / now;
    if (factor == 1) return;
    double error = error_ * (is_unlike_model() ? factor : std::min(std::abs(factor - 1), factor));
    const double each = to_double(line.traced->busy) / std::max(line.traced->calls, 1.0);
    if (line.traced->key.variant != kTransfer && each > now && then > 0) {
      // Without the other ranks, the rest of a call may be waiting, which stays, or a slow link.
      const double as_waiting = calls * (each - now + then) / each;
      error = std::abs(factor - as_waiting) + error_ * calls * then / each;
      factor = as_waiting;
      has_unmatched_ = true;
    }
    line.multiply(factor, error);
    line.scale.overrun += overrun(axis) * line.scale.factor;
  }

  [[nodiscard]] double transfer_ns(const std::string& operation, double bytes,
                                   ParallelAxis axis) const {
    const double slowdown = after_.is_measured() ? 1 : slowdown_.value_or(1);
    return slowdown * after_.transfer_ns(operation, bytes, group_of(layout_, axis));
  }

  /// Books `calls` collectives of `each` nanoseconds per step, of which `exposed` hold up `anchor`.
  void add(DraftLine& anchor, const std::string& operation, ParallelAxis axis, double calls,
           double each, double exposed) {
    const double busy = to_double(anchor.traced->busy);
    if (busy == 0) return;
    anchor.scale.added += exposed / busy;
    anchor.scale.error = std::hypot(anchor.scale.error, error_ * exposed / busy);
    anchor.scale.overrun += overrun(axis) * calls * each / busy;
    const LineKey key{{Category::kComm, operation, {}, "", std::string(name_of(axis))}};
    auto line = std::ranges::find(draft_.added, key, &Line::key);
    if (line == draft_.added.end()) line = draft_.added.insert(line, Line{{}, key});
    *line += {to_nanos(exposed), to_nanos(calls * each), calls};
  }

  void add_around_attention(DraftLine& line, const AttentionSizes& sizes) {
    // A ring calls attention once for each of its ranks.
    const double layers =
        line.traced->calls * draft_.factors.micro_batches / traced_[ParallelAxis::kRing];
    const double queries = sizes.query_bytes * draft_.factors.activations();
    const double keys = sizes.key_bytes * draft_.factors.activations();
    if (is_new(ParallelAxis::kTensor)) {
      // One follows attention and one the MLP, in each pass.
      const double each = transfer_ns("all_reduce", queries * layout_[ParallelAxis::kTensor],
                                      ParallelAxis::kTensor);
      add(line, "all_reduce", ParallelAxis::kTensor, 2 * layers, each, 2 * layers * each);
    }
    if (is_new(ParallelAxis::kUlysses)) {
      // Queries, keys and values go there, and the result comes back.
      const double each = (transfer_ns("all_to_all", queries, ParallelAxis::kUlysses) +
                           transfer_ns("all_to_all", keys, ParallelAxis::kUlysses)) /
                          2;
      add(line, "all_to_all", ParallelAxis::kUlysses, 4 * layers, each, 4 * layers * each);
    }
    if (is_new(ParallelAxis::kRing) && layers > 0) {
      // Keys and values pass on while a block is computed; in backward, their gradients too.
      const double tensors = line.traced->key.phase == Phase::kBackward ? 4 : 2;
      const double each = transfer_ns("send_recv", tensors * keys, ParallelAxis::kRing);
      const double block = line.busy() / layers / layout_[ParallelAxis::kRing];
      const double calls = layers * (layout_[ParallelAxis::kRing] - 1);
      add(line, "send_recv", ParallelAxis::kRing, calls, each, calls * exposed_part(each, block));
    }
  }

  static double exposed_part(double transfer, double beside) {
    const double hidden = std::min(transfer, beside);
    return transfer - hidden + kOverlapCost * hidden;
  }

  /// Gradients are summed beside the last backward pass, except for the last of them.
  void add_gradient_sum() {
    const ModelSizes& sizes = draft_.sizes;
    const double factor = draft_.factors.weights * sizeof(float);
    // As in PyTorch's DDP, they go in buckets of whole tensors.
    constexpr double kBucketBytes = 25 << 20;
    const double bytes = sizes.parameters * factor;
    const double buckets = std::max(std::ceil(std::min(bytes / kBucketBytes, sizes.tensors)), 1.0);
    const double each = transfer_ns("all_reduce", bytes / buckets, ParallelAxis::kData);
    const double last =
        transfer_ns("all_reduce", sizes.largest_parameter * factor, ParallelAxis::kData);
    double backward = 0;
    DraftLine* anchor = nullptr;
    for (DraftLine& line : draft_.lines) {
      const Phase phase = line.traced->key.phase;
      if (phase == Phase::kBackward || phase == Phase::kRecompute) backward += line.busy();
      const bool suits = phase == Phase::kOptimiser || phase == Phase::kBackward;
      const bool is_better =
          anchor == nullptr || (phase == Phase::kOptimiser && anchor->traced->key.phase != phase);
      if (line.call && suits && is_better) anchor = &line;
    }
    if (anchor == nullptr) return;
    backward /= sizes.micro_batches * draft_.factors.micro_batches;
    add(*anchor, "all_reduce", ParallelAxis::kData, buckets, each,
        last + exposed_part(std::max(buckets * each - last, 0.0), backward));
  }

  /// A graph or a compiled program launches its collectives with all its other kernels.
  void add_host_time() {
    const RankProfile& rank = draft_.job.profile.ranks.front();
    const double eager_share = std::min(rank.launches / std::max(kernels_per_step(rank), 1.0), 1.0);
    for (const Line& line : draft_.added) {
      draft_.scenario.more_host_ns += line.calls * kHostNsPerCollective * eager_share;
    }
  }

  void add_assumptions() {
    std::vector<std::string>& all = draft_.assumptions;
    if (slowdown_) {
      all.push_back(
          fmt::format("The traced collectives took {} times as long as the device's links should, "
                      "and stay so{}.",
                      format_number(*slowdown_),
                      is_unlike_model() ? "; find out why before trusting this" : ""));
    }
    if (has_unmatched_) {
      all.emplace_back(
          "What a traced collective took beyond its transfer stays, as waiting; the other ranks' "
          "traces would tell.");
    }
    if (!slowdown_ || (after_.is_measured() && !draft_.added.empty())) {
      all.push_back(after_.text(layout_));
    } else if (!draft_.added.empty()) {
      all.emplace_back("New collectives are slower than the links by as much.");
    }
  }

  Draft& draft_;
  const Layout& traced_;
  const Layout& layout_;
  LinkModel before_;
  LinkModel after_;
  double error_;
  std::optional<double> slowdown_;  // of the traced transfers, against the model
  bool has_unmatched_ = false;
  std::map<LineKey, const CollectiveKind*> kinds_;
};

}  // namespace

void keep_collectives(Draft& draft) {
  for (DraftLine& line : draft.lines) {
    if (line.traced->key.category == Category::kComm) line.multiply(1, 1);
  }
  draft.assumptions.emplace_back("Collectives take as long as they did.");
}

void change_collectives(Draft& draft, const Layout& traced, const Layout& layout,
                        const Changes& changes) {
  CollectiveChanger(draft, traced, layout, changes).apply();
}

}  // namespace laptime
