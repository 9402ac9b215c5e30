#include "laptime/explain/wording/conditions_text.h"

#include <re2/re2.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/wording/phrases.h"

namespace laptime {
namespace {

/// Matches the names of the settings, options and versions that bear on a kind of cause.
const char* bearing_on(CauseKind kind) {
  switch (kind) {
    case CauseKind::kKernel:
      return "blas|cudnn|miopen|tf32|tunableop|triton|inductor|xla|attn|attention|aiter|matmul|"
             "^(torch|jax|jaxlib|cuda|rocm|hip|runtime|driver)$";
    case CauseKind::kPrecision: return "precision|dtype|tf32|bf16|fp16|fp8|amp$|autocast|quant";
    case CauseKind::kShape: return "vocab|hidden|pad|dim|heads|chunk|micro|accum|batch";
    case CauseKind::kLayout: return "channels|nhwc|layout|memory.?format|contiguous";
    case CauseKind::kAlgorithm:
      return "compile|dynamo|inductor|attn|attention|flash|sdpa|fused|foreach|optim|determin|"
             "cublas_workspace|xla|eager|^(torch|jax|jaxlib|transformers|diffusers|vllm|sglang)$";
    case CauseKind::kWorkload:
      return "batch|length|seq|tokens|frames|resolution|height|width|layers|depth|hidden|accum|"
             "cache|lora|clip|^model$";
    case CauseKind::kRecompute: return "checkpointing|recompute|remat";
    case CauseKind::kCopy: return "offload|pin.?mem|device.?map|non.?blocking|prefetch";
    case CauseKind::kDeviceSpeed: return "^(device|power_cap|partition|driver)$";
    case CauseKind::kCommunication:
    case CauseKind::kStraggler:
      return "nccl|rccl|gloo|ucx|^fi_|bucket|no.?sync|shard|accum|max_connections|^(tp|dp|pp|"
             "layout)$";
    case CauseKind::kHostSync:
      return "launch_blocking|serialize_kernel|anomaly|log.?(every|steps|interval)";
    case CauseKind::kHostStall:
      return "workers|prefetch|num_threads|log.?(every|steps|interval)|save|^cpu$";
    case CauseKind::kLaunchBound:
      return "graph|eager|command_buffer|num_threads|^(cpu|python|torch)$";
    case CauseKind::kAllocator: return "alloc|caching|empty.?cache";
    case CauseKind::kCompile:
      return "compile|dynamo|inductor|benchmark|module_loading|cache_dir|miopen_find";
    case CauseKind::kContention: return "num_threads|workers|visible_devices|mps|^cpu$";
    default: return nullptr;
  }
}

std::vector<Evidence> settings_evidence(CauseKind kind, const Sides<Conditions>& runs) {
  constexpr std::size_t kMaxSettings = 3;
  if (!runs.a.knows_settings || !runs.b.knows_settings) return {};
  // What nothing explains may come from any of them.
  std::vector<std::string> patterns;
  for (std::size_t i = 0; i < kNames<CauseKind>.size(); ++i) {
    const auto one = static_cast<CauseKind>(i);
    if (bearing_on(one) != nullptr && (kind == one || kind == CauseKind::kOther)) {
      patterns.emplace_back(bearing_on(one));
    }
  }
  if (patterns.empty()) return {};
  const RE2 bears("(?i)" + join(patterns, "|"), RE2::Latin1);
  std::set<std::string> names;
  for (const Conditions* run : {&runs.a, &runs.b}) {
    for (const auto& [name, fact] : run->facts) {
      if (RE2::PartialMatch(name, bears)) names.insert(name);
    }
  }
  const auto value_in = [](const Conditions& run, const std::string& name) {
    const auto found = run.facts.find(name);
    return found == run.facts.end() ? Fact{.value = "unset"} : found->second;
  };
  std::vector<Evidence> rows;
  for (const std::string& name : names) {
    const Fact a = value_in(runs.a, name);
    const Fact b = value_in(runs.b, name);
    if (is_same(a, b) || rows.size() == kMaxSettings) continue;
    rows.push_back({"  the runs differ in " + name, change_text(a.value, b.value)});
  }
  return rows;
}

}  // namespace

std::vector<Evidence> conditions_evidence(CauseKind kind, const Sides<Conditions>& runs, Nanos time,
                                          const Thresholds& thresholds) {
  constexpr std::size_t kMaxListed = 2;
  std::vector<Evidence> rows;
  const GpuUsage& slower = runs.slower(time).gpu;
  if (kind == CauseKind::kContention && has_new_tenant(runs, time)) {
    rows.push_back({"  " + list_in_words(slower.tenants, kMaxListed)});
  }
  if (kind == CauseKind::kDeviceSpeed && clock_factor(runs, time, thresholds)) {
    rows.push_back({"  clock", count_change_text(runs.a.gpu.busy_clock_mhz.value_or(0),
                                                 runs.b.gpu.busy_clock_mhz.value_or(0)) +
                                   " MHz"});
  }
  if (kind == CauseKind::kDeviceSpeed && slower.throttled > 0) {
    rows.push_back({"  throttled by " + list_in_words(slower.throttling, kMaxListed),
                    "in " + format_percent(slower.throttled.value_or(0)) + " of the samples"});
  }
  std::ranges::move(settings_evidence(kind, runs), std::back_inserter(rows));
  return rows;
}

}  // namespace laptime
