#include "laptime/model/bench/rows.h"

#include "laptime/base/json.h"
#include "laptime/base/text.h"

namespace laptime::bench {
namespace {

/// Work with more FLOPs for each byte than this may be limited by arithmetic, and not by memory.
constexpr double kDenseFlopsPerByte = 100;
/// Much of a smaller copy ends in the cache, so it would overstate the bandwidth of memory.
constexpr double kMinCeilingCopyBytes = 0x1p29;

void raise_ceiling(std::optional<double>& ceiling, std::optional<double> rate) {
  ceiling = std::max(ceiling, rate);
}

void raise_ceiling(std::map<std::string, double>& ceilings, const std::string& key,
                   std::optional<double> rate) {
  if (rate) ceilings[key] = std::max(ceilings[key], *rate);
}

}  // namespace

int ranks_of(const Point& point) {
  if (find(point.values, "world_size") == nullptr) return 1;
  return static_cast<int>(point.size("world_size"));
}

int BenchRow::ranks() const {
  return ranks_of(point);
}

std::optional<double> BenchRow::latency() const {
  if (!times) return std::nullopt;
  return times->median;
}

std::optional<double> BenchRow::rate(std::optional<double> amount) const {
  if (amount && times && times->median > 0) return *amount / times->median;
  return std::nullopt;
}

std::optional<double> BenchRow::tokens_per_second() const {
  if (!work.tokens) return std::nullopt;
  return rate(*work.tokens * 1e9);
}

std::optional<double> BenchRow::tflops() const {
  if (!work.flops) return std::nullopt;
  return rate(*work.flops / 1e3);
}

void BenchRow::note(const std::string& more) {
  if (!notes.empty()) notes += "; ";
  notes += more;
}

void Ceilings::update_from(const BenchRow& row) {
  if (!row.times || row.shares_device || row.workload != row.operation) return;
  if (row.operation == "copy" && row.work.bytes >= kMinCeilingCopyBytes) {
    raise_ceiling(memory_gbps, row.rate(row.work.bytes));
  }
  if (row.operation == "gemm") raise_ceiling(tflops, row.point.word("dtype"), row.tflops());
  if (row.operation == "dispatch") {
    const double each = row.times->dispatch.value_or(row.times->hot.value_or(row.times->median));
    dispatch_ns = std::min(dispatch_ns.value_or(each), each);
  }
  raise_ceiling(busbw_gbps, row.operation, row.rate(row.work.bus_bytes));
}

std::optional<double> Ceilings::share_of(const BenchRow& row) const {
  if (row.shares_device) return std::nullopt;
  std::optional<double> nearest;
  const auto compare_with = [&](std::optional<double> rate, double ceiling) {
    if (rate && ceiling > 0) raise_ceiling(nearest, *rate / ceiling);
  };
  const std::string dtype = text_of(at(row.point.values, "dtype"));
  // Against memory alone, work that arithmetic limits would look far worse than it is.
  const bool is_dense = row.work.bytes && row.work.flops > kDenseFlopsPerByte * *row.work.bytes;
  if (is_dense && !tflops.contains(dtype)) return std::nullopt;
  if (memory_gbps) compare_with(row.rate(row.work.bytes), *memory_gbps * row.ranks());
  if (tflops.contains(dtype)) compare_with(row.tflops(), tflops.at(dtype) * row.ranks());
  if (busbw_gbps.contains(row.operation)) {
    compare_with(row.rate(row.work.bus_bytes), busbw_gbps.at(row.operation));
  }
  return nearest;
}

}  // namespace laptime::bench
