#include "laptime/explain/features.h"

#include <fmt/format.h>

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {

bool is_idle(const LineKey& key, IdleReason reason) {
  return key.category == Category::kIdle && key.operation == name_of(reason);
}

bool is_cast(const Line& line) {
  return line.key.operation == "copy" && line.key.variant.starts_with("from ");
}

bool is_transposition(const Line& line) {
  if (contains(lower_case(line.key.operation), "transpose") && !is_matrix(line.key.category)) {
    return true;
  }
  const std::string layouts = heaviest(line.layouts);
  const std::vector<std::string_view> sides = split(layouts, ',');
  return line.key.operation == "copy" && !is_cast(line) &&
         trim(sides.front()) != trim(sides.back());
}

bool is_bulk_copy(const Line& line) {
  constexpr double kFewestBytes = 64 * 1024;
  constexpr Nanos kShortest = 10us;
  if (line.key.category != Category::kCopy) return false;
  return line.cost.bytes ? *line.cost.bytes >= kFewestBytes
                         : to_double(line.busy) >= to_double(kShortest) * line.calls;
}

bool is_unfused_attention(const Line& line) {
  const auto inside = [&](std::string_view word) {
    return std::ranges::any_of(line.operators,
                               [&](const Part& p) { return contains(p.name, word); });
  };
  return line.key.category == Category::kAttention && inside("softmax") && inside("mm");
}

std::int64_t alignment_of(const std::string& dtype) {
  return static_cast<std::int64_t>(16 / dtype_size(dtype).value_or(2));
}

Line total(const Job& job, const std::function<bool(const Line&)>& wanted) {
  std::vector<const Line*> lines = pointers(job.ledger.lines);
  std::erase_if(lines, [&](const Line* line) { return !wanted(*line); });
  return merged(lines);
}

double needed_flops(const Job& job) {
  double flops = 0;
  for (const Line& line : job.ledger.lines) {
    if (is_matrix(line.key.category) && line.key.phase != Phase::kRecompute) {
      flops += line.cost.flops.value_or(0) * line.calls;
    }
  }
  return flops;
}

double matrix_flops(const Job& job) {
  const Line all = total(job, [](const Line& line) { return is_matrix(line.key.category); });
  return all.cost.flops.value_or(0) * all.calls;
}

double kernel_calls(const Line& line) {
  double calls = 0;
  for (const Part& kernel : line.kernels) calls += kernel.calls;
  return calls;
}

std::string heaviest(const std::vector<Part>& parts) {
  return parts.empty() ? "" : parts.front().name;
}

Where where_of(const Line& line) {
  // A small part of the time says nothing of where the whole went, but what encloses it may.
  std::map<std::string, Nanos> within;
  for (const Part& place : line.places) {
    for (std::size_t end = 0; end != std::string::npos;) {
      end = place.name.find('/', end + 1);
      within[place.name.substr(0, end)] += place.time;
    }
  }
  Where where;
  for (std::string path = heaviest(line.places); !path.empty() && where.place.empty();) {
    if (within[path] >= line.time / 4) where.place = path;
    path.resize(contains(path, "/") ? path.rfind('/') : 0);
  }
  if (!line.sources.empty() && line.sources[0].time >= line.time / 8) {
    where.source = line.sources[0].name;
  }
  Nanos gradients{};
  for (const Part& part : line.forward) gradients += part.time;
  where.of_gradients = gradients > line.time - line.time / 4;
  return where;
}

std::string rate_text(const Line& line) {
  const bool matrix = is_matrix(line.key.category);
  const std::optional<double> rate = matrix ? achieved_tflops(line) : achieved_gbps(line);
  return rate ? format_number(*rate) + (matrix ? " TFLOP/s" : " GB/s") : "";
}

std::string direction_text(const std::string& copy_operation) {
  if (copy_operation == "memcpy_h2d") return "host to device";
  if (copy_operation == "memcpy_d2h") return "device to host";
  return copy_operation == "memcpy_p2p" ? "between devices" : "on the device";
}

std::string compiling_steps(const Job& job) {
  std::map<std::size_t, Nanos> steps;
  for (const RankProfile& rank : job.profile.ranks) {
    for (std::size_t i = 0; i < rank.steps.size(); ++i) {
      const Step& step = rank.steps[i];
      if (step.use == StepUse::kSteady && step.compiling > step.duration / 100) {
        steps[i] = std::max(steps[i], step.compiling);
      }
    }
  }
  std::vector<std::string> items;
  items.reserve(steps.size());
  for (const auto& [i, time] : steps) {
    items.push_back(fmt::format("step {} ({})", i, format_time(time)));
  }
  return items.empty() ? "steady steps" : list_in_words(items, 3);
}

std::string brief_location(const std::string& path) {
  constexpr std::size_t kLongest = 44;
  std::string_view end = path;
  while (end.size() > kLongest && contains(end, "/")) end.remove_prefix(end.find('/') + 1);
  return std::string(end);
}

}  // namespace laptime
