#include "laptime/readers/rocprof/csv.h"

#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/rocprof/domains.h"
#include "laptime/readers/rocprof/timestamps.h"

namespace laptime {
namespace {

// Every process copies and calls during its kernels, or shortly before.
constexpr Nanos kFarthestApart = 1h;

enum class Field : std::uint8_t {
  kStart,
  kEnd,
  kCorrelation,
  kGuid,
  kThread,
  kStream,
  kQueue,
  kAgent,
  kKernel,
  kDomain,
  kFunction,
  kDirection,
  kSource,
  kDestination,
  kBytes,
  kCounter,
  kNode,
  kLogicalNode,
  kAgentType,
  kProduct,
  kComputeUnits,
  kKind,
};

}  // namespace

template <>
inline constexpr std::array kNames<Field>{"start_timestamp", "end_timestamp",
                                          "correlation_id",  "guid",
                                          "thread_id",       "stream_id",
                                          "queue_id",        "agent_id",
                                          "kernel_name",     "domain",
                                          "function",        "direction",
                                          "source_agent_id", "destination_agent_id",
                                          "bytes",           "counter_name",
                                          "node_id",         "logical_node_id",
                                          "agent_type",      "product_name",
                                          "cu_count",        "kind"};

namespace {

/// Where each field is in a row.
class Columns {
 public:
  explicit Columns(std::span<const std::string_view> header) {
    positions_.fill(kAbsent);
    for (std::size_t i = 0; i < header.size(); ++i) {
      std::string name = lower_case(header[i]);
      std::ranges::replace(name, ' ', '_');
      if (const auto field = from_name<Field>(name)) positions_.at(index_of(*field)) = i;
      if (!name.empty()) width_ = i + 1;
    }
  }

  [[nodiscard]] bool has(Field field) const { return (*this)[field] != kAbsent; }
  std::size_t operator[](Field field) const { return positions_[index_of(field)]; }
  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] bool lists_agents() const { return has(Field::kNode) && has(Field::kAgentType); }
  [[nodiscard]] bool is_known() const {
    const bool events = has(Field::kKernel) || has(Field::kFunction) || has(Field::kDirection);
    return lists_agents() || (events && (has(Field::kStart) || has(Field::kCorrelation)));
  }

 private:
  static constexpr std::size_t kAbsent = std::numeric_limits<std::size_t>::max();
  std::array<std::size_t, kNames<Field>.size()> positions_{};
  std::size_t width_ = 0;
};

/// The one by which a line near the top is a known header. Titles may come before that.
std::optional<char> find_delimiter(std::string_view head) {
  if (!contains_any(lower_case(head), {"_id", "_timestamp", " id", " timestamp"})) {
    return std::nullopt;
  }
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const std::unique_ptr<Source> source = open_memory(head);
    CsvReader reader(*source, delimiter);
    for (auto row = reader.next(); !row.empty(); row = reader.next()) {
      if (Columns(row).is_known()) return delimiter;
    }
  }
  return std::nullopt;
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

  /// Gives the file's warnings.
  Warnings read(const std::string& name) {
    if (columns_.has(Field::kCounter)) return {};
    for (const Field field : {Field::kStart, Field::kEnd}) {
      if (columns_.lists_agents() || columns_.has(field)) continue;
      throw Error(field == Field::kStart ? "has no column Start_Timestamp"
                                         : "has no column End_Timestamp");
    }
    Warnings warnings;
    std::size_t misshapen = 0;
    while (!(row_ = reader_.next()).empty()) {
      if (reader_.unterminated() && is_cut()) {
        warnings.push_back(
            {"truncated", "the file is cut short; the rows before the cut were read"});
        recording_.cut_short = true;
      } else if (columns_.lists_agents()) {
        add_agent();
      } else if (!is_record()) {
        ++misshapen;
      } else {
        add_event();
      }
    }
    if (misshapen > 0) {
      warnings.push_back({"damaged-events", "passed over " + count_of(misshapen, "row") +
                                                " of the wrong width, or of no kind of record"});
    }
    if (const auto rounded = timestamps_.judge()) warnings.push_back(*rounded);
    if (const auto times = timestamps_.starts()) {
      set_.parts_.push_back({name, *times, columns_.has(Field::kKernel)});
    }
    return warnings;
  }

 private:
  [[nodiscard]] std::string_view text(Field field) const {
    return columns_[field] < row_.size() ? row_[columns_[field]] : "";
  }

  [[nodiscard]] std::optional<std::int64_t> number(Field field) const {
    const auto written = text(field).empty() ? std::nullopt : parse_written_integer(text(field));
    return written ? std::optional(written->value) : std::nullopt;
  }

  /// "4", "Agent 4" or "GPU 2". Agents are counted among all, or among those of their type.
  [[nodiscard]] std::int64_t agent(Field field) const {
    const std::string_view name = text(field);
    const std::string_view kind = strip_digits(name);
    const auto count = kind.starts_with("Agent") || kind.starts_with("GPU")
                           ? parse_number<std::int64_t>(name.substr(kind.size()))
                           : number(field);
    return kind.starts_with("GPU") ? -1 - count.value_or(0) : count.value_or(0);
  }

  [[nodiscard]] bool is_cut() const {
    return row_.size() < columns_.width() || number(Field::kEnd) < number(Field::kStart);
  }

  /// A spreadsheet's row of totals has no kind, such as KERNEL_DISPATCH, and no name.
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
    set_.agents_[number(id).value_or(0)] = set_.agents_[-1 - gpus++] = device;
  }

  void add_event() {
    const auto times = timestamps_.read(text(Field::kStart), text(Field::kEnd), reader_.line());
    // Kernels name no process, but a file holds only one unless its rows have a Guid.
    const auto process = static_cast<std::int64_t>(set_.runs_.intern(text(Field::kGuid)));
    const std::optional<std::int64_t> correlation = number(Field::kCorrelation);
    const std::int64_t lane = rocprof::lane_number(number(Field::kStream), number(Field::kQueue));
    if (columns_.has(Field::kKernel)) {
      recording_.add_kernel({process, agent(Field::kAgent), lane}, times,
                            recording_.intern(text(Field::kKernel)), correlation);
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
  std::map<std::string, int> gpus_;  // how many each run has listed
};

bool is_rocprof_csv(std::string_view head) {
  return find_delimiter(head).has_value();
}

RocprofCsvSet::RocprofCsvSet() : recording_(rocprof::kProfiler) {}

void RocprofCsvSet::add(PeekedSource& source, const std::string& name) {
  const std::optional<char> delimiter = find_delimiter(source.head());
  if (!delimiter) return;
  Warnings warnings = FileReader(*this, source, *delimiter).read(name);
  add_new(warnings, source.warnings());
  const std::string prefix = name.empty() ? "" : "with " + name + ": ";
  for (const auto& [code, message] : warnings) {
    recording_.warnings.push_back({code, prefix + message});
  }
}

void RocprofCsvSet::drop_strangers() {
  const auto kernels = std::ranges::find_if(parts_, &Part::kernels);
  for (const Part& part : parts_) {
    if (kernels == parts_.end() ||
        std::max(part.times.start - kernels->times.end, kernels->times.start - part.times.end) <
            kFarthestApart) {
      continue;
    }
    recording_.forget(part.times);
    recording_.warnings.push_back(
        {"unrelated-file",
         part.name + " is from another time than the kernels, and was passed over"});
  }
}

std::vector<Trace> RocprofCsvSet::finish() && {
  drop_strangers();
  if (!parts_.empty() && std::ranges::none_of(parts_, &Part::kernels)) {
    recording_.warnings.push_back(
        {"incomplete-set",
         "has no kernels beside it; files are one trace only if they share a prefix and keep "
         "rocprofv3's endings, as 7_kernel_trace.csv and 7_hip_api_trace.csv do"});
  }
  return std::move(recording_).finish([&](std::int64_t /*process*/, std::int64_t agent) {
    const auto known = agents_.find(agent);
    if (known != agents_.end()) return known->second;
    return Device{static_cast<int>((agent < 0 ? -1 - agent : agent) % (1 << 20)), ""};
  });
}

}  // namespace laptime
