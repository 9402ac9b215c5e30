#include "laptime/ingest/csv_sets.h"

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/ingest/siblings.h"
#include "laptime/ingest/streams.h"
#include "laptime/readers/rocprof/csv.h"
#include "laptime/readers/unsupported.h"

namespace laptime {

bool CsvSets::take(const std::string& name, const std::function<PeekedSource&()>& open) {
  const std::optional<std::string> key = csv_set_of(name);
  if (!key) return false;
  Set& set = sets_[*key];
  const std::string kind = name.substr(key->size());
  const bool is_kernel_trace = contains(kind, "kernel_trace");
  if (set.name.empty() || is_kernel_trace) set.name = name;
  if (!set.reader) set.reader = std::make_shared<RocprofCsvSet>();
  // Messages begin with the kernel trace's name, so only another file needs to be named in them.
  std::string file_name;
  if (!is_kernel_trace) file_name = name.substr(name.rfind('/') + 1);
  // Totals and counters hold no timeline.
  set.has_timeline = set.has_timeline || (contains(kind, "_trace") && !contains(kind, "counter"));
  if (!set.failure.empty() || !contains_any(kind, {"_trace", "_info"})) return true;
  try {
    PeekedSource& source = open();
    if (is_kernel_trace || !source.head().empty()) refuse_foreign(source, name);
    if (is_kernel_trace && !is_rocprof_csv(source.head())) {
      throw Error("has no header with the columns Kernel_Name, Start_Timestamp and End_Timestamp");
    }
    set.reader->add(source, file_name);
  } catch (const Error& error) {
    set.failure = error.what();
    if (!is_kernel_trace) set.failure.insert(0, "with " + file_name + ": ");
  }
  return true;
}

void CsvSets::finish(const Visitor& visit) && {
  for (auto& entry : sets_) {
    Set& set = entry.second;
    visit(set.name, [&] {
      if (!set.has_timeline) throw UnsupportedFormat(Unsupported::kRocprofTotals);
      if (!set.failure.empty()) throw Error(set.failure);
      return std::move(*set.reader).finish();
    });
  }
}

}  // namespace laptime
