#include "laptime/measure/bench/plan.h"

#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime::bench {
namespace {

std::string plain_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::ranges::replace(plain, '_', '-');
  return plain;
}

bool is_named(const Operation& operation, const Workload& workload, const std::string& given) {
  const std::string name = plain_name(given);
  return name == "all" || name == plain_name(operation.name) || name == plain_name(workload.name) ||
         name == workload.name + "-" + workload.path;
}

std::vector<Point> points_of(const Operation& operation, const Choices& choices) {
  if (operation.points) return operation.points(operation, choices);
  return cross(operation.axes, choices);
}

std::vector<Workload> named_workloads(const Operation& operation,
                                      const std::vector<std::string>& names) {
  std::vector<Workload> found;
  for (const Workload& workload : operation.workloads) {
    const auto names_it = [&](const std::string& name) {
      return is_named(operation, workload, name);
    };
    if (std::ranges::any_of(names, names_it)) found.push_back(workload);
  }
  return found;
}

void refuse_unknown(const Registry& registry, const std::vector<std::string>& names,
                    const Choices& choices) {
  for (const std::string& name : names) {
    if (std::ranges::all_of(registry, [&](const Operation& operation) {
          return named_workloads(operation, {name}).empty();
        })) {
      throw Error("there is no workload '" + name + "'; there are " +
                  join(workload_names(registry), ", "));
    }
  }
  for (const auto& list : choices.lists) {
    if (std::ranges::none_of(registry, [&](const Operation& operation) {
          return std::ranges::count(operation.axes, list.first, &Axis::name) > 0;
        })) {
      throw Error("no operation has an axis '" + list.first + "'");
    }
  }
}

}  // namespace

std::vector<BenchRow> BenchCase::rows(RunStatus status, const std::string& notes) const {
  std::vector<BenchRow> all;
  all.reserve(workloads.size());
  for (const Workload& workload : workloads) {
    all.push_back(
        {operation->name, workload.name, workload.path, point, status, notes, "", utc_now()});
  }
  return all;
}

std::vector<std::string> workload_names(const Registry& registry) {
  std::vector<std::string> names;
  for (const Operation& operation : registry) {
    for (const Workload& workload : operation.workloads) {
      if (std::ranges::count(names, workload.name) == 0) names.push_back(workload.name);
    }
  }
  return names;
}

std::vector<BenchCase> plan_cases(const Registry& registry, const std::vector<std::string>& names,
                                  const Choices& choices) {
  refuse_unknown(registry, names, choices);
  std::vector<BenchCase> cases;
  for (const Operation& operation : registry) {
    const std::vector<Workload> workloads = named_workloads(operation, names);
    if (workloads.empty()) continue;
    for (Point& point : points_of(operation, choices)) {
      cases.push_back({&operation, std::move(point), workloads});
    }
  }
  return cases;
}

}  // namespace laptime::bench
