#include "laptime/readers/rocprof/csv.h"

#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/rocprof/csv_columns.h"
#include "laptime/readers/rocprof/domains.h"
#include "laptime/readers/rocprof/timestamps.h"

namespace laptime {
namespace {

using rocprof::Columns;
using rocprof::Field;

// A process makes its copies and calls while its kernels run, or shortly before. A file whose
// events are further than this from the kernels is from another run.
constexpr Nanos kMaxGapToKernels = 1h;

/// A file numbers agents either among all of them ("Agent 4") or among the GPUs ("GPU 2"). A number
/// of the second kind is stored as a negative key, so that one map holds both. This function
/// converts in either direction.
std::int64_t gpu_key(std::int64_t number) {
  return -1 - number;
}

}  // namespace

class RocprofCsvSet::FileReader {
 public:
  FileReader(RocprofCsvSet& set, Source& source, char delimiter)
      : set_(set), recording_(set.recording_), reader_(source, delimiter) {
    do {
      row_ = reader_.next();
      columns_ = Columns(row_);
    } while (!row_.empty() && !columns_.is_known());
  }

  /// Adds the file's rows to the set, and returns its warnings.
  Warnings read(const std::string& name) {
    if (columns_.has(Field::kCounter)) return {};
    if (!columns_.lists_agents()) {
      if (!columns_.has(Field::kStart)) throw Error("has no column Start_Timestamp");
      if (!columns_.has(Field::kEnd)) throw Error("has no column End_Timestamp");
    }
    Warnings warnings;
    std::size_t malformed = 0;
    for (row_ = reader_.next(); !row_.empty(); row_ = reader_.next()) {
      if (reader_.unterminated() && is_cut()) {
        warnings.push_back(
            {"truncated", "the file is cut short; the rows before the cut were read"});
        recording_.cut_short = true;
      } else if (columns_.lists_agents()) {
        add_agent();
      } else if (!is_record()) {
        ++malformed;
      } else {
        add_event();
      }
    }
    if (malformed > 0) {
      warnings.push_back({"damaged-events", "passed over " + count_of(malformed, "row") +
                                                " of the wrong width, or of no kind of record"});
    }
    if (const auto rounded = timestamps_.check_rounding()) warnings.push_back(*rounded);
    if (const auto times = timestamps_.starts()) {
      set_.files_.push_back({name, *times, columns_.has(Field::kKernel)});
    }
    return warnings;
  }

 private:
  [[nodiscard]] std::string_view text(Field field) const {
    if (columns_[field] >= row_.size()) return "";
    return row_[columns_[field]];
  }

  [[nodiscard]] std::optional<std::int64_t> number(Field field) const {
    if (text(field).empty()) return std::nullopt;
    const auto written = parse_written_integer(text(field));
    if (!written) return std::nullopt;
    return written->value;
  }

  /// Returns the key of an agent that is written as "4", "Agent 4" or "GPU 2".
  [[nodiscard]] std::int64_t agent(Field field) const {
    const std::string_view name = text(field);
    const std::string_view kind = strip_digits(name);
    const bool is_gpu = kind.starts_with("GPU");
    if (!is_gpu && !kind.starts_with("Agent")) return number(field).value_or(0);
    const std::int64_t index = parse_number<std::int64_t>(name.substr(kind.size())).value_or(0);
    return is_gpu ? gpu_key(index) : index;
  }

  [[nodiscard]] GridSize grid() const {
    const auto side = [&](Field field) { return number(field).value_or(0); };
    return rocprof::grid_in_blocks(
        {side(Field::kGridX), side(Field::kGridY), side(Field::kGridZ)},
        {side(Field::kWorkgroupX), side(Field::kWorkgroupY), side(Field::kWorkgroupZ)});
  }

  /// Returns whether the file's last row was truncated: it lacks fields, or digits of its end.
  [[nodiscard]] bool is_cut() const {
    return row_.size() < columns_.width() || number(Field::kEnd) < number(Field::kStart);
  }

  /// Returns whether the row is an event. A spreadsheet's row of totals is not: it has no name, and
  /// no kind such as KERNEL_DISPATCH.
  [[nodiscard]] bool is_record() const {
    const bool named = !text(Field::kKernel).empty() || !text(Field::kFunction).empty() ||
                       !text(Field::kDirection).empty();
    return row_.size() >= columns_.width() &&
           std::ranges::all_of(row_.subspan(columns_.width()), &std::string_view::empty) &&
           (named || contains(text(Field::kKind), "_") || contains(text(Field::kDomain), "_"));
  }

  void add_agent() {
    if (text(Field::kAgentType) != "GPU") return;
    int& gpus = gpus_[std::string(text(Field::kGuid))];
    const Device device{
        gpus, std::string(text(Field::kProduct)), {as_compute_units(number(Field::kComputeUnits))}};
    const Field id = columns_.has(Field::kLogicalNode) ? Field::kLogicalNode : Field::kNode;
    set_.agents_[number(id).value_or(0)] = device;
    set_.agents_[gpu_key(gpus)] = device;
    ++gpus;
  }

  void add_event() {
    const auto times = timestamps_.read(text(Field::kStart), text(Field::kEnd), reader_.line());
    // A kernel's row names no process. A file holds only one process, unless its rows have a Guid.
    const auto process = static_cast<std::int64_t>(set_.guids_.intern(text(Field::kGuid)));
    const std::optional<std::int64_t> correlation = number(Field::kCorrelation);
    const std::int64_t lane = rocprof::lane_number(number(Field::kStream), number(Field::kQueue));
    if (columns_.has(Field::kKernel)) {
      recording_.add_kernel({process, agent(Field::kAgent), lane}, times,
                            recording_.intern(text(Field::kKernel)), correlation, grid());
    } else if (columns_.has(Field::kDirection)) {
      const rocprof::Copy copy{copy_direction(text(Field::kDirection)), agent(Field::kSource),
                               agent(Field::kDestination), number(Field::kBytes).value_or(-1)};
      rocprof::add_copy(recording_, {process, 0, lane}, times, copy, correlation);
    } else {
      rocprof::add_host_record(recording_, rocprof::domain_of(text(Field::kDomain)),
                               {process, number(Field::kThread).value_or(0)}, times,
                               text(Field::kFunction), correlation);
    }
  }

  RocprofCsvSet& set_;
  Recording& recording_;
  CsvReader reader_;
  std::span<const std::string_view> row_;
  Columns columns_{{}};
  rocprof::Timestamps timestamps_;
  std::map<std::string, int> gpus_;  // how many have been listed so far, by Guid
};

bool is_rocprof_csv(std::string_view head) {
  return rocprof::find_delimiter(head).has_value();
}

RocprofCsvSet::RocprofCsvSet() : recording_(rocprof::kProfiler) {}

void RocprofCsvSet::add(PeekedSource& source, const std::string& name) {
  const std::optional<char> delimiter = rocprof::find_delimiter(source.head());
  if (!delimiter) return;
  Warnings warnings = FileReader(*this, source, *delimiter).read(name);
  add_new_warnings(warnings, source.warnings());
  std::string prefix;
  if (!name.empty()) prefix = "with " + name + ": ";
  for (const auto& [code, message] : warnings) {
    recording_.warnings.push_back({code, prefix + message});
  }
}

void RocprofCsvSet::drop_unrelated_files() {
  const auto kernels = std::ranges::find_if(files_, &File::has_kernels);
  if (kernels == files_.end()) return;
  for (const File& file : files_) {
    const Nanos gap =
        std::max(file.times.start - kernels->times.end, kernels->times.start - file.times.end);
    if (gap < kMaxGapToKernels) continue;
    recording_.remove_events(file.times);
    recording_.warnings.push_back(
        {"unrelated-file",
         file.name + " is from another time than the kernels, and was passed over"});
  }
}

std::vector<Trace> RocprofCsvSet::finish() && {
  drop_unrelated_files();
  if (!files_.empty() && std::ranges::none_of(files_, &File::has_kernels)) {
    recording_.warnings.push_back(
        {"incomplete-set",
         "has no kernels beside it; files are one trace only if they share a prefix and keep "
         "rocprofv3's endings, as 7_kernel_trace.csv and 7_hip_api_trace.csv do"});
  }
  return std::move(recording_).finish([&](std::int64_t /*process*/, std::int64_t agent) {
    const auto known = agents_.find(agent);
    if (known != agents_.end()) return known->second;
    constexpr std::int64_t kDeviceIndexRange = 1 << 20;  // makes any number in a file fit an int
    const std::int64_t index = agent < 0 ? gpu_key(agent) : agent;
    return Device{static_cast<int>(index % kDeviceIndexRange), ""};
  });
}

}  // namespace laptime
