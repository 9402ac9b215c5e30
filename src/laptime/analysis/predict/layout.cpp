#include "laptime/analysis/predict/layout.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <utility>

#include "laptime/analysis/job/topology.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

std::optional<ParallelAxis> axis_named(const std::string& name) {
  if (name == "data" || name == "ddp" || name == "fsdp") return ParallelAxis::kData;
  if (name == "tensor") return ParallelAxis::kTensor;
  if (name == "u") return ParallelAxis::kUlysses;
  if (name == "r") return ParallelAxis::kRing;
  return from_name<ParallelAxis>(name);
}

std::optional<ParallelAxis> axis_of(Parallelism scheme) {
  switch (scheme) {
    case Parallelism::kTensor: return ParallelAxis::kTensor;
    case Parallelism::kAllToAll: return ParallelAxis::kUlysses;
    case Parallelism::kRing: return ParallelAxis::kRing;
    case Parallelism::kSharded:
    case Parallelism::kData: return ParallelAxis::kData;
    default: return std::nullopt;
  }
}

/// Ulysses has two all-to-alls for each attention, or four; experts have theirs elsewhere.
bool has_ulysses(const Job& job, int ring) {
  constexpr double kTolerance = 0.1;
  double attention = 0;
  double exchanges = 0;
  for (const Line& line : job.ledger.lines) {
    if (contains_any(lower_case(line.key.operation), {"moe", "grouped", "dispatch", "expert"})) {
      return false;
    }
    if (line.key.category == Category::kAttention) attention += line.calls / ring;
    if (line.key.operation == "all_to_all") exchanges += line.calls;
  }
  return attention > 0 && exchanges >= attention * (1 - kTolerance);
}

void add_layouts(Layout layout, std::size_t axis, int devices, std::vector<Layout>& all) {
  if (axis + 1 == kParallelAxes.size()) {
    layout.degrees.at(axis) = devices;
    all.push_back(layout);
    return;
  }
  for (int degree = 1; degree <= devices; ++degree) {
    if (devices % degree != 0) continue;
    layout.degrees.at(axis) = degree;
    add_layouts(layout, axis + 1, devices / degree, all);
  }
}

}  // namespace

std::string Layout::text() const {
  std::vector<std::string> parts;
  for (const ParallelAxis axis : kParallelAxes) {
    if ((*this)[axis] > 1) parts.push_back(fmt::format("{}={}", name_of(axis), (*this)[axis]));
  }
  return parts.empty() ? "dp=1" : join(parts, ",");
}

Layout parse_layout(std::string_view text) {
  static const RE2 degree_pattern(R"([\s,;_x*]*([a-z]+)\s*[=:]?\s*(\d{1,9})[\s,;]*)");
  const std::string lower = lower_case(text);
  re2::StringPiece rest(lower);
  Layout layout;
  std::array<bool, kParallelAxes.size()> given{};
  std::string name;
  for (int degree = 0; RE2::Consume(&rest, degree_pattern, &name, &degree);) {
    const std::optional<ParallelAxis> axis = axis_named(name);
    if (!axis) {
      throw Error(fmt::format("'{}' cannot be predicted; use dp, tp, ulysses and ring", name));
    }
    if (std::exchange(given.at(index_of(*axis)), true)) throw Error(name + " is given twice");
    if (degree < 1 || degree > kMaxLayoutDevices / layout.devices()) {
      throw Error(fmt::format("a layout has from 1 to {} GPUs", kMaxLayoutDevices));
    }
    layout[*axis] = degree;
  }
  if (!rest.empty() || name.empty()) {
    throw Error(
        fmt::format("'{}' is neither degrees, such as dp=4,tp=2, nor a number of GPUs", text));
  }
  return layout;
}

std::vector<Layout> layouts_of(int devices) {
  std::vector<Layout> all;
  add_layouts({}, 0, devices, all);
  return all;
}

TracedLayout traced_layout(const Job& job) {
  const auto devices = static_cast<std::int64_t>(device_count(job));
  if (devices == 1) return {};
  const auto refuse = [&](const std::string& why) {
    return TracedLayout{.why_unknown =
                            why +
                            "; for --layout, trace it on one GPU, or with only data, tensor, "
                            "Ulysses and ring parallelism and with record_shapes=True"};
  };
  Layout layout;
  for (const ParallelDimension& dimension : job.cross_rank.topology) {
    const std::optional<ParallelAxis> axis = axis_of(dimension.scheme);

    if (!axis || dimension.size <= 0) {
      return refuse("it has " + topology_text({dimension}) + ", which cannot be laid out anew");
    }
    if (*axis == ParallelAxis::kData) continue;  // its groups may span the sequence's too
    if (layout[*axis] > 1) return refuse("it has " + topology_text(job.cross_rank.topology));
    if (dimension.size > kMaxLayoutDevices / layout.devices()) {
      return refuse("its groups are too large");
    }
    layout[*axis] = dimension.size;
  }
  if (devices % layout.devices() != 0 || devices > kMaxLayoutDevices) {
    return refuse(fmt::format("its groups do not divide its {} devices", devices));
  }
  if (layout[ParallelAxis::kUlysses] > 1 && !has_ulysses(job, layout[ParallelAxis::kRing])) {
    return refuse("its all-to-alls are not those of Ulysses attention");
  }
  layout[ParallelAxis::kData] = static_cast<int>(devices / layout.devices());
  return {layout};
}

ParallelAxis axis_of(const CollectiveKind& kind, const Job& job) {
  if (kind.line.operation == "all_to_all") return ParallelAxis::kUlysses;
  if (kind.has_peers() || kind.line.operation == "send_recv") return ParallelAxis::kRing;
  for (const ParallelDimension& dimension : job.cross_rank.topology) {
    if (dimension.scheme != Parallelism::kTensor) continue;
    const bool is_listed = std::ranges::count(dimension.groups, kind.group.ranks) > 0;
    const bool may_be = kind.group.size == 0 || kind.group.size == dimension.size;
    if (is_listed || (kind.group.ranks.empty() && may_be)) return ParallelAxis::kTensor;
  }
  return ParallelAxis::kData;
}

}  // namespace laptime
