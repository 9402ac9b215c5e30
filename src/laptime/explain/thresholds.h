// The thresholds by which detectors and the arbiter decide, each with its reason. Those by which a
// trace gets its signs are applied as it is read, and stand in analysis/rank/.
//
// A "tolerance" is a share of the larger of two amounts, and a "factor" is the larger over the
// smaller. All members are doubles, so that a test can move each in turn.
#pragma once

#include "laptime/model/profile/signs.h"

namespace laptime {

struct Thresholds {
  // What is worth naming.

  /// Of the step, or of the change if that is larger. Two runs of one program differ by a percent
  /// or two, so a smaller change in time alone is not told from noise.
  double min_cause_share = 0.03;
  /// The same where the calls or the kernels changed too, which noise does not do.
  double min_sure_cause_share = 0.01;
  /// The same for a job that only one run does, and that is known by its operator.
  double min_known_job_share = 0.002;
  /// A cause of this share of a change that the verdict is sure of is named, however small.
  double min_share_of_sure_change = 0.5;
  /// Hosts vary more between processes than devices do, so weak evidence counts only from this
  /// share of the whole change.
  double min_unsure_share_of_change = 0.2;
  /// A finding that could win back no more of the step is not worth a user's time.
  double min_finding_share = 0.01;
  /// Under the verdict `same`, changes that cancel out are shown from this share of the step.
  double min_offset_share = 0.03;
  /// Times alone move by up to this share of the step between equal runs.
  double max_offset_by_chance = 0.1;
  /// A cause also takes a change that would follow from it, up to this share of its own. A larger
  /// one probably has a cause of its own.
  double max_side_effect_share = 0.25;
  /// A cause that keeps less of its own evidence was explained away, and has no side effects.
  double min_share_for_side_effects = 0.1;

  // Counts.

  /// Calls per step are means over steps and ranks, so the same program's may differ by this much.
  double same_calls_tolerance = 0.01;
  /// A count of kernels, launches or calls is evidence of a change only beyond this.
  double similar_count_tolerance = 0.1;
  /// A smaller shift in the shares of types or layouts is a few odd calls among many.
  double min_shift_in_calls = 0.05;

  // Work.

  /// Amounts of work are exact but for the rounding of means.
  double same_work_tolerance = 0.001;
  /// Grids are rounded up to whole blocks, so those of nearly the same work may differ by this.
  double same_grid_tolerance = 0.02;
  /// Two amounts of work within this cannot account for much change in time.
  double near_work_tolerance = 0.1;
  /// Work is the main cause of a line's change if it predicts this share of it.
  double min_share_for_work = 0.5;
  /// Layouts often change along with shapes, so they count only where work predicts less than this.
  double max_predicted_for_layout = 0.8;
  /// Calls must differ by this much for the same work to be in other pieces.
  double min_pieces_change = 0.3;
  /// A batch is cut into two pieces or more. This leaves room for the rounding of means.
  double min_split_factor = 1.9;
  /// Added calls that each take this many times as long as the old ones work on other tensors.
  double min_unlike_call_factor = 5;
  /// Blocks that grew by this factor more than the time are those of a library's helper kernels.
  double max_grid_ahead_of_time = 10;
  /// Grids speak for the kernels that have none if their own kernels moved by this share of those.
  double min_share_with_grids = 0.03;
  /// More work seldom runs less efficiently, so it explains no loss of this factor in speed.
  double max_loss_with_work = 1.5;
  /// Without a cache, each token repeats a prompt of at least this many times the work.
  double min_uncached_factor = 4;
  /// A cache is appended to twice in each attention call, but for those of the prompt.
  double min_appends_per_attention = 1.2;

  // Other operators.

  /// A fused operator can be some tens of times faster than what it replaces, but not more.
  double max_replacement_factor = 100;
  /// One job done in two ways has FLOPs within this, since causal attention skips half of them.
  double same_job_tolerance = 0.6;
  /// An inner operator or a kernel with less of a line's time is a helper.
  double min_main_share = 0.25;
  /// An optimizer that loops over its parameters launches at least this many times the kernels.
  double min_unfused_factor = 2;
  /// The time of recomputed operators that must match the forward pass. The rest restores state.
  double min_repeated_share = 0.75;
  /// Anomaly detection checks each gradient, so it makes at least this many checks in a step.
  double min_nan_checks = 8;
  /// A call is the rule, and not the exception, from this share of the kernels' time.
  double min_share_with_sign = 0.5;

  // The speed of kernels.

  /// One kernel's time wanders by a few percent with clocks and caches.
  double same_speed_tolerance = 0.05;
  /// The other kernels count as steady within this, which leaves room for that in each run.
  double steady_tolerance = 0.1;
  /// More work would move most kernels, so the steady must outnumber the moved by this factor.
  double min_steady_per_moved = 2;
  /// A shorter kernel is all start-up, and would take as long at any size and clock.
  double min_sized_kernel_ns = 5e3;
  /// No clock or nearby size changes a kernel's time by this factor.
  double much_slower_factor = 2.5;
  /// Steps of varying size are scaled to one, which is good to within this factor.
  double min_free_shape_factor = 1.25;
  /// Clocks move all kernels that do not wait for memory: this share of the time.
  double min_share_moved_together = 0.6;
  /// Kernels that wait for memory slow by at least this share of what those that compute do.
  double min_share_of_slowdown = 0.25;
  /// A kernel that moved with the others did so by at least this.
  double min_common_move = 0.025;
  /// With fewer operations, one slow kernel cannot be told from a slow device.
  double min_moved_together = 3;
  /// Recorded clocks differ from this on. Smaller steps of the boost clock come and go.
  double same_clock_tolerance = 0.04;
  /// A device that was throttled in fewer of its samples was so only in passing.
  double min_throttled_share = 0.25;
  /// Time slices fall on any kernel, so at least this many different ones must have lost one.
  double min_preempted_kernels = 3;

  // Copies and collectives.

  /// A smaller or shorter copy is mostly latency, as when the host reads a scalar.
  double min_bulk_bytes = 64 * 1024;
  double min_bulk_ns = 10e3;
  /// Every step has a few copies, so they are a finding only from this share of it.
  double min_exposed_copy_share = 0.1;
  /// Copies whose own durations are within this are the same ones, more or less well hidden.
  double same_copies_tolerance = 0.25;
  /// Offloading moves tensors one by one, so at least this many in a step.
  double min_offloaded_tensors = 4;
  /// A smaller growth in a collective's bytes or calls would not explain a change worth naming.
  double min_traffic_factor = 1.25;

  // The host.

  /// Less than one more sync in ten steps is no habit of the program's.
  double min_more_syncs = 0.1;
  /// A value that the host reads is computed by at most this many kernels of its own.
  double max_kernels_per_sync = 3;
  /// What a sync costs at the least, while the host launches the next kernel.
  double sync_cost_ns = 30e3;
  /// Stalls whose own durations are within this are the same host work, more or less well hidden.
  double same_stalls_tolerance = 0.25;
  /// A shorter stall may be an ordinary gap between launches that was just long enough to count.
  double min_long_stall_ns = to_double(kMinLongStall);
  /// A slow host makes many short stalls, so up to this many in a step are the program's own.
  double max_lone_stalls = 2;
  /// What a launch takes with the framework's work around it, from compiled code to profiled
  /// Python.
  double min_launch_cost_ns = 10e3;
  double max_launch_cost_ns = 150e3;
  /// One more launch may cost this many times the mean one.
  double launch_cost_slack = 3;
  /// Work that grew by this many times the gaps that shrank would have filled them whatever else
  /// changed.
  double min_hiding_factor = 2;
  /// Compiling drains the queue, and tracing surrounds it, for up to this share of its own time.
  double max_share_around_compiling = 0.5;
  /// A host that takes this many times as long for the same operators is a slower one.
  double min_host_factor = 1.15;

  // The roofline. The best GEMMs reach 50 to 85% of it, by vendor.

  double poor_utilisation = 0.25;
  double healthy_utilisation = 0.5;
  /// A shorter kernel is mostly start-up, and could not reach a peak.
  double min_judged_kernel_ns = 20e3;
  /// Padding a dimension of fewer aligned blocks, such as an image's 3 channels, multiplies the
  /// work.
  double min_aligned_blocks = 4;
};

}  // namespace laptime
