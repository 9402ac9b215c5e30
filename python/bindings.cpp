// The module `laptime._core`. It runs the command line's own commands, so that nothing is written
// twice.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "laptime/base/error.h"
#include "laptime/base/io/temporary.h"
#include "laptime/base/text.h"
#include "laptime/base/version.h"
#include "laptime/commands/command.h"
#include "laptime/commands/export/event_file.h"
#include "laptime/commands/save/reports.h"
#include "laptime/ingest/tasks.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/report/render.h"
#include "python/interop.h"

namespace laptime {
namespace {

using Strings = std::vector<std::string>;

nb::bytes to_bytes(const std::string& text) {
  return nb::bytes(text.data(), text.size());
}

Strings map_tasks(const nb::callable& mapper, const Strings& tasks) {
  const nb::gil_scoped_acquire held;
  nb::list sent;
  for (const std::string& task : tasks) sent.append(to_bytes(task));
  Strings answers;
  for (const nb::handle answer : mapper(sent)) {
    answers.push_back(from_bytes(nb::cast<nb::bytes>(answer)));
  }
  return answers;
}

void set_option(const cli::Command& command, const std::string& name, const std::string& value) {
  const cli::Option* option = command.option(name);
  if (option == nullptr) throw Error(command.name + " has no option " + name);
  try {
    option->set(value);
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

Report run_command(const std::string& name, const std::vector<nb::bytes>& paths,
                   const OptionValues& options, const std::optional<nb::callable>& mapper) {
  cli::Host host;
  if (mapper) host.map_tasks = [&](const Strings& tasks) { return map_tasks(*mapper, tasks); };
  const std::vector<cli::Command> commands = cli::all_commands(host);
  const auto command = std::ranges::find(commands, name, &cli::Command::name);
  if (command == commands.end() || !command->report) throw Error(name + " gives no report");
  set_options(*command, options);
  Strings inputs;
  std::ranges::transform(paths, std::back_inserter(inputs), from_bytes);
  const nb::gil_scoped_release released;
  return command->report(inputs);
}

nb::bytes read_task(const nb::bytes& task) {
  std::string text = from_bytes(task);
  {
    const nb::gil_scoped_release released;
    text = run_task(text);
  }
  return to_bytes(text);
}

std::vector<std::pair<std::string, std::string>> coded_messages(const Warnings& warnings) {
  std::vector<std::pair<std::string, std::string>> all;
  all.reserve(warnings.size());
  for (const Warning& warning : warnings) {
    all.emplace_back(warning.code, printable(warning.message));
  }
  return all;
}

auto warnings_of(const Report& report) {
  return coded_messages(report.warnings);
}

auto save(const Report& report, const nb::bytes& path, const std::string& format) {
  return coded_messages(save_report(from_bytes(path), report, from_name<Format>(format).value()));
}

/// Raises Python's exception for one of ours. The message is made printable, since a path that is
/// not UTF-8 would otherwise turn its error into another.
void translate(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Error& error) {
    PyErr_SetString(static_cast<PyObject*>(type), printable(error.what()).c_str());
  } catch (const TemporaryFileError& error) {
    PyErr_SetString(static_cast<PyObject*>(type), printable(error.what()).c_str());
  }
}

void define(nb::module_& module) {
  const nb::object error = nb::module_::import_("laptime._errors").attr("Error");
  nb::register_exception_translator(translate, error.inc_ref().ptr());
  module.attr("__version__") = std::string(version());
  const auto released = nb::call_guard<nb::gil_scoped_release>();
  nb::class_<Report>(module, "Report")
      .def(
          "text", [](const Report& report) { return render_text(report, false); }, released)
      .def(
          "markdown", [](const Report& report) { return render_markdown(report); }, released)
      .def("save", &save)
      .def("html", &render_html, released)
      .def("json", &render_json, released)
      .def("warnings", &warnings_of)
      .def("csv", &render_csv, released);
  module.def("run_command", &run_command, nb::arg("name"), nb::arg("paths"), nb::arg("options"),
             nb::arg("mapper").none());
  bench::define_operators(module);
  define_signals(module);
  module.def("read_task", &read_task);
  module.def("event_file_header",
             [](double wall_time) { return to_bytes(event_file_header(wall_time)); });
  module.def("scalars_event",
             [](double wall_time, std::int64_t step, const std::map<std::string, double>& scalars) {
               return to_bytes(scalars_event(wall_time, step, scalars));
             });
}

}  // namespace

void set_options(const cli::Command& command, const OptionValues& options) {
  set_option(command, "--format", "html");
  for (const auto& [option, value] : options) set_option(command, option, from_bytes(value));
}

}  // namespace laptime

NB_MODULE(_core, module) {  // NOLINT: the macro's own names and casts
  laptime::define(module);
}
