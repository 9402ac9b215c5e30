// Reports as JSON, with each row of a table on a line of its own.

#include "laptime/base/json.h"

#include "laptime/base/version.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

constexpr int kSchema = 1;

}  // namespace

std::string render_json(const Report& report) {
  List warnings;
  for (const Warning& warning : report.warnings) {
    warnings.emplace_back(Object{{"code", warning.code}, {"message", warning.message}});
  }
  const Object head{{"schema", kSchema}, {"laptime_version", version()}, {"warnings", warnings}};
  return json_text(head, report.data);
}

}  // namespace laptime
