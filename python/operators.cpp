// `laptime bench` with operations and operators that are written in Python.
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <bit>
#include <numeric>

#include "laptime/base/check.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/commands/bench/command.h"
#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/ranks.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/model/bench/stored.h"
#include "python/interop.h"

namespace laptime::bench {
namespace {

using Doubles = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;

/// A Python object that may be copied and dropped without the GIL.
using Held = std::shared_ptr<nb::object>;

Held hold(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* dropped) {
            const nb::gil_scoped_acquire held;
            delete dropped;
          }};
}

/// Runs `action` with the GIL, and turns a Python exception into the one that gives a row its
/// status.
auto in_python(auto&& action) {
  const nb::gil_scoped_acquire held;
  try {
    return action();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted();
    const auto [status, reason] = nb::cast<std::pair<std::string, std::string>>(
        nb::module_::import_("laptime.operators._runners").attr("status_of")(error.value()));
    if (status == "blocked") throw Blocked(reason);
    if (status == "oom") throw OutOfMemory(reason);
    throw Error(reason);
  }
}

/// A tensor as Python sees it. Its device lives only during the benchmark, and its memory for as
/// long as Python keeps it.
struct Array {
  Device* device;
  Tensor tensor;

  template <typename Framework>
  [[nodiscard]] nb::ndarray<Framework> shared() const {
    using Code = nb::dlpack::dtype_code;
    constexpr std::array kCodes{Code::Float, Code::Bfloat, Code::Float,
                                Code::Float, Code::Int,    Code::UInt};
    const nb::dlpack::dtype dtype{
        static_cast<std::uint8_t>(kCodes.at(static_cast<std::size_t>(tensor.dtype))),
        static_cast<std::uint8_t>(8 * size_of(tensor.dtype)), 1};
    const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
    const nb::capsule owner(new Tensor(tensor),
                            [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
    int device_type = nb::device::cuda::value;
    if (device->info.backend == "hip") device_type = nb::device::rocm::value;
    if (device->info.is_cpu()) device_type = nb::device::cpu::value;
    return {tensor.memory.get(), shape.size(),      shape.data(), owner, nullptr, dtype,
            device_type,         device->info.index};
  }

  [[nodiscard]] nb::ndarray<nb::numpy, double> in_fp64() const {
    auto* values = new Numbers(download(*device, tensor));
    const nb::capsule owner(values,
                            [](void* kept) noexcept { delete static_cast<Numbers*>(kept); });
    const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
    return {values->data(), shape.size(), shape.data(), owner};
  }
};

Array array_from(const Setting& setting, const Doubles& values, const std::string& dtype) {
  const Extents shape(values.shape_ptr(), values.shape_ptr() + values.ndim());
  return {&setting.device, upload(setting.device, from_name<DType>(dtype).value(), shape,
                                  {values.data(), values.size()})};
}

/// Returns the bytes at each address, once the device is idle. It keeps the GIL, so that no thread
/// of Python can go on meanwhile.
nb::list read_windows(const Setting& setting,
                      const std::vector<std::pair<std::uintptr_t, std::size_t>>& windows) {
  setting.device.synchronise();
  nb::list contents;
  for (const auto& [address, size] : windows) {
    std::string bytes(size, '\0');
    setting.device.copy(bytes.data(), std::bit_cast<void*>(address), size);
    contents.append(nb::bytes(bytes.data(), size));
  }
  return contents;
}

void write_windows(const Setting& setting,
                   const std::vector<std::pair<std::uintptr_t, nb::bytes>>& windows) {
  for (const auto& [address, bytes] : windows) {
    setting.device.copy(std::bit_cast<void*>(address), bytes.c_str(), bytes.size());
  }
  setting.device.synchronise();
}

std::vector<Array> arrays_of(Device& device, const std::vector<Tensor>& tensors) {
  std::vector<Array> arrays(tensors.size());
  std::ranges::transform(tensors, arrays.begin(), [&](const Tensor& tensor) {
    return Array{&device, tensor};
  });
  return arrays;
}

double root_mean_square(const Numbers& values) {
  double squares = 0;
  for (const double value : values) {
    if (std::isfinite(value)) squares += value * value;
  }
  return std::sqrt(squares / static_cast<double>(std::max<std::size_t>(values.size(), 1)));
}

Problem problem_from(const Setting& setting, const nb::object& posed) {
  Device& device = setting.device;
  const auto amount = [&](const char* name) {
    return nb::cast<std::optional<double>>(posed.attr(name));
  };
  Problem problem{.work = {amount("tokens"), amount("flops"), amount("bytes")}};
  for (const nb::handle input : posed.attr("inputs")) {
    problem.operands.inputs.push_back(nb::cast<Array>(input).tensor);
  }
  std::vector<Numbers> expected;
  for (const nb::handle output : posed.attr("expected")) {
    const auto values = nb::cast<Doubles>(output);
    expected.emplace_back(values.data(), values.data() + values.size());
    problem.operands.outputs.push_back(
        device.tensor(DType::kFp64, {values.shape_ptr(), values.shape_ptr() + values.ndim()}));
  }
  problem.check = [&device, outputs = problem.operands.outputs, expected = std::move(expected),
                   exact = nb::cast<std::vector<bool>>(posed.attr("exact")),
                   limit = amount("tolerance").value()](const Call& call) {
    call();
    double worst = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Numbers made = download(device, outputs[i]);
      if (exact[i] && made != expected[i]) {
        return exactly(std::inner_product(made.begin(), made.end(), expected[i].begin(), 0.0,
                                          std::plus(), std::not_equal_to()));
      }
      worst = std::max(worst, worst_error(made, expected[i], root_mean_square(expected[i])));
    }
    return within(worst, limit);
  };
  return problem;
}

Candidate candidate_from(const Held& runner, const Checker& check,
                         std::optional<double> tolerance) {
  const auto calling = [&](const char* name) {
    return [method = hold(runner->attr(name))] { in_python([&] { (*method)(); }); };
  };
  return {
      .kernel = {calling("launch"), nb::cast<std::string>(runner->attr("method"))},
      .check =
          [=](const Call& call) {
            const Check made = check(call);
            if (tolerance && made.error) return within(*made.error, *tolerance);
            return made;
          },
      .collect = calling("collect"),
      .own_bytes =
          [runner] {
            return in_python(
                [&] { return nb::cast<std::optional<double>>(runner->attr("own_bytes")()); });
          },
      .check_finished =
          [runner](bool is_right) { in_python([&] { runner->attr("check_finished")(is_right); }); },
      .may_escape_events =
          [runner] {
            return in_python([&] { return nb::cast<bool>(runner->attr("may_escape_events")()); });
          },
      .by_host = nb::cast<bool>(runner->attr("by_host"))};
}

/// Makes a user's axis. One that has the name of a built-in axis parses its values in the same way.
Axis axis_from(const Registry& registry, const std::string& name, const std::string& defaults) {
  for (const Operation& operation : registry) {
    const auto known = std::ranges::find(operation.axes, name, &Axis::name);
    if (known != operation.axes.end()) return known->with({defaults});
  }
  if (find(row_data({}, {}), name) != nullptr) {
    throw Error("an axis cannot be called '" + name + "', which is a column of every row");
  }
  return {name, "", "", parse_axis_value, {defaults}};
}

void add_operation(Registry& registry, const nb::handle given) {
  Operation operation{nb::cast<std::string>(given.attr("name"))};
  for (const auto& [name, defaults] :
       nb::cast<std::vector<std::pair<std::string, std::string>>>(given.attr("_lists")())) {
    operation.axes.push_back(axis_from(registry, name, defaults));
  }
  operation.pose = [pose = hold(given.attr("_pose"))](const Setting& setting) {
    return in_python([&] {
      return problem_from(setting, (*pose)(nb::cast(&setting, nb::rv_policy::reference)));
    });
  };
  registry.push_back(std::move(operation));
}

void add_operator(Registry& registry, const nb::handle given) {
  const auto name = nb::cast<std::string>(given.attr("operation_name"));
  const auto bind = [make = hold(given.attr("bind")),
                     tolerance = nb::cast<std::optional<double>>(given.attr("tolerance"))](
                        const Setting& setting, const Problem& problem) {
    return in_python([&] {
      const Operands& operands = problem.operands;
      const Held runner = hold((*make)(
          nb::cast(&setting, nb::rv_policy::reference), arrays_of(setting.device, operands.inputs),
          arrays_of(setting.device, operands.outputs), operands.numbers));
      return candidate_from(runner, problem.check, tolerance);
    });
  };
  const auto operation = std::ranges::find(registry, name, &Operation::name);
  CHECK(operation != registry.end());  // Python checks the name when an operator is registered.
  operation->workloads.push_back({nb::cast<std::string>(given.attr("name")), "", bind});
}

Report run_bench(const OptionValues& options, const nb::list& operations, const nb::list& operators,
                 const std::vector<std::string>& workloads, const std::string& python) {
  cli::BenchHost host{
      built_in_operations(),
      workloads,
      {python, "-c", "import sys, laptime._core as c; c.serve_as_rank(sys.argv[1])"},
      python,
      [] {
        const nb::gil_scoped_acquire held;
        if (PyErr_CheckSignals() == 0) return;
        PyErr_Clear();
        throw Interrupted();
      }};
  for (const nb::handle operation : operations) add_operation(host.registry, operation);
  for (const nb::handle given : operators) add_operator(host.registry, given);
  std::vector<std::string> words{"laptime", "bench"};
  for (const auto& [name, value] : options) {
    words.push_back(name);
    if (value.size() > 0) words.back() += "=" + from_bytes(value);
  }
  const cli::Command command = cli::bench_command({.words = words}, std::move(host));
  set_options(command, options);
  const nb::gil_scoped_release released;
  return command.report({});
}

/// Returns each built-in operation with the names of its workloads.
std::map<std::string, std::vector<std::string>> built_in_names() {
  std::map<std::string, std::vector<std::string>> names;
  for (const Operation& operation : built_in_operations()) {
    names[operation.name] = workload_names({operation});
  }
  return names;
}

std::vector<std::string> bench_flags() {
  return cli::bench_command({}).flags();
}

}  // namespace

void define_operators(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_prop_ro("shape", [](const Array& array) { return array.tensor.shape; })
      .def_prop_ro("dtype",
                   [](const Array& array) { return std::string(name_of(array.tensor.dtype)); })
      .def("torch", &Array::shared<nb::pytorch>)
      .def("jax", &Array::shared<nb::jax>)
      .def("numpy", &Array::shared<nb::numpy>)
      .def("in_fp64", &Array::in_fp64)
      .def("assign", [](const Array& array, const Doubles& values) {
        assign(*array.device, array.tensor, {values.data(), values.size()});
      });
  nb::class_<Setting>(module, "Setting")
      .def_prop_ro("point", [](const Setting& setting) { return text_of(setting.point.values); })
      .def_prop_ro("on_cpu", [](const Setting& setting) { return setting.device.info.is_cpu(); })
      .def_prop_ro("threads", [](const Setting& setting) { return setting.device.info.threads; })
      .def_ro("seed", &Setting::seed)
      .def("upload", &array_from)
      .def("read", &read_windows)
      .def("write", &write_windows);
  module.def("run_bench", &run_bench);
  module.def("built_in_names", &built_in_names);
  module.def("bench_flags", &bench_flags);
  module.def("serve_as_rank", &serve_as_rank);
}

}  // namespace laptime::bench
