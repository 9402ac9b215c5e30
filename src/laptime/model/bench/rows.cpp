#include "laptime/model/bench/rows.h"

#include "laptime/base/json.h"
#include "laptime/base/text.h"

namespace laptime::bench {
namespace {

constexpr double kDenseFlopsPerByte = 100;

void lift(std::optional<double>& ceiling, std::optional<double> rate) {
  ceiling = std::max(ceiling, rate);
}

void lift(std::map<std::string, double>& ceilings, const std::string& key,
          std::optional<double> rate) {
  if (rate) ceilings[key] = std::max(ceilings[key], *rate);
}

}  // namespace

int ranks_of(const Point& point) {
  return find(point.values, "world_size") != nullptr ? static_cast<int>(point.size("world_size"))
                                                     : 1;
}

int BenchRow::ranks() const {
  return ranks_of(point);
}

std::optional<double> BenchRow::latency() const {
  return times ? std::optional(times->median) : std::nullopt;
}

std::optional<double> BenchRow::rate(std::optional<double> amount) const {
  return amount && latency() > 0 ? std::optional(*amount / *latency()) : std::nullopt;
}

std::optional<double> BenchRow::tokens_per_second() const {
  return rate(work.tokens ? std::optional(*work.tokens * 1e9) : std::nullopt);
}

std::optional<double> BenchRow::tflops() const {
  return rate(work.flops ? std::optional(*work.flops / 1e3) : std::nullopt);
}

void BenchRow::note(const std::string& more) {
  notes += (notes.empty() ? "" : "; ") + more;
}

void Ceilings::raise_by(const BenchRow& row) {
  if (!row.times || row.shares_device || row.workload != row.operation) return;
  // Much of a smaller copy ends in the cache.
  if (row.operation == "copy" && row.work.bytes >= 0x1p29) {
    lift(memory_gbps, row.rate(row.work.bytes));
  }
  if (row.operation == "gemm") lift(tflops, row.point.word("dtype"), row.tflops());
  if (row.operation == "dispatch") {
    const double each = row.times->dispatch.value_or(row.times->hot.value_or(row.times->median));
    dispatch_ns = std::min(dispatch_ns.value_or(each), each);
  }
  lift(busbw_gbps, row.operation, row.rate(row.work.bus_bytes));
}

std::optional<double> Ceilings::share_of(const BenchRow& row) const {
  if (row.shares_device) return std::nullopt;
  std::optional<double> nearest;
  const auto against = [&](std::optional<double> rate, double ceiling) {
    if (rate && ceiling > 0) lift(nearest, *rate / ceiling);
  };
  const std::string dtype = text_of(at(row.point.values, "dtype"));
  // Against memory alone, work that arithmetic limits would look far worse than it is.
  const bool is_dense = row.work.bytes && row.work.flops > kDenseFlopsPerByte * *row.work.bytes;
  if (is_dense && !tflops.contains(dtype)) return std::nullopt;
  if (memory_gbps) against(row.rate(row.work.bytes), *memory_gbps * row.ranks());
  if (tflops.contains(dtype)) against(row.tflops(), tflops.at(dtype) * row.ranks());
  if (busbw_gbps.contains(row.operation)) {
    against(row.rate(row.work.bus_bytes), busbw_gbps.at(row.operation));
  }
  return nearest;
}

}  // namespace laptime::bench
