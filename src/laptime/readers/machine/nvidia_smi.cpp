// Reads the CSV of `nvidia-smi --query-gpu`, with any of its fields, as it was printed or as a
// spreadsheet saved it again.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

constexpr double kMebibyte = 1 << 20;

/// A row's cells, by the names of their columns.
using SmiRow = std::map<std::string, std::string>;

/// A reason for lowering the clocks. A query gives them as one mask, or as a column for each.
struct ThrottleReason {
  std::uint64_t bit;
  const char* column_ending;
  const char* name;
};

// An idle GPU, and clocks that were set on purpose, are not throttling.
constexpr auto kThrottleReasons = std::to_array<ThrottleReason>({
    {0x04, ".sw_power_cap", "power cap"},
    {0x08, ".hw_slowdown", "hardware slowdown"},
    {0x20, ".sw_thermal_slowdown", "heat"},
    {0x40, ".hw_thermal_slowdown", "heat"},
    {0x80, ".hw_power_brake_slowdown", "power brake"},
});

std::optional<std::uint64_t> parse_mask(std::string_view text) {
  if (!consume(text, "0x")) return std::nullopt;
  std::uint64_t mask = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), mask, 16);
  if (parsed.ec != std::errc{}) return std::nullopt;
  return mask;
}

/// Builds the mask from the columns that each say "Active" or "Not Active", if there are any.
std::optional<std::uint64_t> mask_of_columns(const SmiRow& cells) {
  bool has_column = false;
  std::uint64_t mask = 0;
  for (const auto& [column, cell] : cells) {
    for (const ThrottleReason& reason : kThrottleReasons) {
      if (!column.ends_with(reason.column_ending) || !cell.ends_with("Active")) continue;
      has_column = true;
      if (cell == "Active") mask |= reason.bit;
    }
  }
  if (!has_column) return std::nullopt;
  return mask;
}

/// nvidia-smi writes whole numbers, or two decimals. A spreadsheet may have saved them again with
/// a decimal comma, or with their thousands set apart.
std::optional<double> number_in_cell(std::string cell) {
  static const RE2 thousands(R"(^(\d{1,3})(?:[,.' ]|\x{A0}|\x{202F})(\d{3})(\D|$))");
  RE2::Replace(&cell, thousands, R"(\1\2\3)");
  std::ranges::replace(cell, ',', '.');
  return leading_number(cell);
}

/// A value that cannot be read is in brackets, as in "[N/A]" and "[Insufficient Permissions]".
bool is_reading(std::string_view cell) {
  return !cell.empty() && cell[0] != '[' && cell != "N/A" && cell != "Not Supported";
}

/// Returns the first of these columns that has a value. Fields have been renamed between drivers.
std::string first_reading(const SmiRow& cells, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto cell = cells.find(name);
    if (cell != cells.end() && is_reading(cell->second)) return cell->second;
  }
  return "";
}

std::string architecture_in(const SmiRow& cells) {
  const std::optional<double> capability = number_in_cell(first_reading(cells, {"compute_cap"}));
  if (!capability) return "";
  return fmt::format("compute capability {:.1f}", *capability);
}

/// Returns nothing if the row does not say whether the GPU was throttled.
std::optional<std::vector<std::string>> throttling_in(const SmiRow& cells) {
  const std::string stated =
      first_reading(cells, {"clocks_event_reasons.active", "clocks_throttle_reasons.active"});
  std::optional<std::uint64_t> mask = parse_mask(stated);
  if (stated.empty()) mask = mask_of_columns(cells);
  if (!mask) return std::nullopt;
  std::vector<std::string> names;
  for (const ThrottleReason& reason : kThrottleReasons) {
    if ((*mask & reason.bit) != 0 && std::ranges::count(names, reason.name) == 0) {
      names.emplace_back(reason.name);
    }
  }
  return names;
}

/// `position` is the GPU's index if the row has none.
Gpu nvidia_gpu(const SmiRow& cells, int position) {
  const auto text = [&](std::initializer_list<const char*> names) {
    return first_reading(cells, names);
  };
  const auto number = [&](std::initializer_list<const char*> names, double scale = 1) {
    std::optional<double> value = number_in_cell(text(names));
    if (value) *value *= scale;
    return value;
  };
  const std::string index = text({"index"});
  return {.index = parse_number<int>(index.substr(0, index.find('.'))).value_or(position),
          .vendor = "nvidia",
          .name = text({"name", "gpu_name"}),
          .uuid = text({"uuid", "gpu_uuid"}),
          .driver = text({"driver_version", "kmd_version"}),
          .architecture = architecture_in(cells),
          .ecc = lower_case(text({"ecc.mode.current"})),
          .partition = lower_case(text({"mig.mode.current"})) == "enabled" ? "MIG" : "",
          .memory_bytes = number({"memory.total"}, kMebibyte),
          .used_bytes = number({"memory.used"}, kMebibyte),
          .clock_mhz = number({"clocks.current.sm", "clocks.sm"}),
          .max_clock_mhz = number({"clocks.max.sm"}),
          .memory_clock_mhz = number({"clocks.current.memory", "clocks.mem"}),
          .power_w = number({"power.draw", "power.draw.average", "power.draw.instant",
                             "gpu.power.draw.average", "gpu.power.draw.instant"}),
          .power_limit_w = number({"power.limit", "gpu.power.requested_limit",
                                   "enforced.power.limit", "gpu.power.current_limit"}),
          .temperature_c = number({"temperature.gpu"}),
          .utilization = number({"utilization.gpu"}, 0.01),
          .throttling = throttling_in(cells)};
}

/// Tells whether a column has a name that only nvidia-smi gives it.
bool is_nvidia_only_field(const std::string& column) {
  static const RE2 dotted(
      R"((memory\.(total|used|free|reserved)|(gpu\.|enforced\.)?power\.\w*(draw|limit)|)"
      R"((utilization|temperature)\.(gpu|memory)|clocks(_event_reasons|_throttle_reasons)?\.\w+|)"
      R"((ecc|mig)\.mode|pci\.\w+|pcie\.link|fan\.speed)(\.\w+)*)");
  return RE2::FullMatch(column, dotted);
}

/// Tells whether a column is one of nvidia-smi's that another table could have too.
bool is_generic_field(const std::string& column) {
  static const RE2 plain(
      "index|timestamp|count|hostname|pstate|(gpu_)?(name|uuid|serial|bus_id)|compute_(cap|mode)|"
      "(driver|kmd|vbios)_version|persistence_mode|display_(mode|active|attached)");
  return RE2::FullMatch(column, plain);
}

char commonest_delimiter(std::string_view line) {
  return std::max({',', ';', '\t'}, [&](char a, char b) {
    return std::ranges::count(line, a) < std::ranges::count(line, b);
  });
}

/// Returns the names of the columns as fields, without units: "Driver Version" is driver_version.
std::vector<std::string> columns_in(std::span<const std::string_view> row) {
  std::vector<std::string> columns;
  for (std::string_view cell : row) {
    cell = trim(cell.substr(0, cell.find('[')));
    // A pasted line may have quotes after the space that follows a comma.
    if (consume(cell, "\"")) cell = trim(cell.substr(0, cell.find('"')));
    std::string column = lower_case(cell);
    std::ranges::replace(column, ' ', '_');
    columns.push_back(std::move(column));
  }
  return columns;
}

struct NvidiaHeader {
  std::string_view text;  ///< From the header on.
  char delimiter = ',';
  bool is_unmistakable = false;  ///< It has a column that no other table would have.
};

/// A title, or the command itself, may stand above the header.
std::optional<NvidiaHeader> find_nvidia_header(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (contains_any(line, {"nvidia-smi", "--query", "--format"})) continue;
    const char delimiter = commonest_delimiter(line);
    std::vector<std::string> columns = columns_in(split(line, delimiter));
    std::erase(columns, "");
    if (std::ranges::count(columns, "pid") > 0) return std::nullopt;  // its rows are processes
    const bool has_own_field = std::ranges::any_of(columns, is_nvidia_only_field);
    if (has_own_field || (!columns.empty() && std::ranges::all_of(columns, is_generic_field))) {
      const bool has_capability = std::ranges::count(columns, "compute_cap") > 0;
      return NvidiaHeader{text.substr(static_cast<std::size_t>(line.data() - text.data())),
                          delimiter, has_own_field || has_capability};
    }
  }
  return std::nullopt;
}

/// Judges a row of a table whose columns could be anyone's.
bool looks_like_nvidias(const Gpu& gpu) {
  static const RE2 name(
      R"(^(NVIDIA|Tesla|Quadro|GeForce|GRID|TITAN|RTX|(G?[ABH]|[LPTV])\d{1,4}[A-Z]?)\b)");
  static const RE2 driver(R"(\d{3}\.\d+(\.\d+)?)");
  if (!gpu.name.empty()) return RE2::PartialMatch(gpu.name, name);
  return gpu.uuid.starts_with("GPU-") || RE2::FullMatch(gpu.driver, driver);
}

void add_earlier_throttling(const Gpu& earlier, Gpu& gpu) {
  if (!earlier.throttling || !gpu.throttling) return;
  for (const std::string& reason : *earlier.throttling) {
    if (std::ranges::count(*gpu.throttling, reason) == 0) gpu.throttling->push_back(reason);
  }
}

/// Tells whether a row is a remark, a prompt, or a spreadsheet's empty row.
bool is_other_text(std::span<const std::string_view> row, std::size_t columns) {
  const auto filled = std::ranges::count_if(row, [](auto cell) { return !cell.empty(); });
  return filled == 0 || (row.size() == 1 && columns > 1);
}

}  // namespace

bool is_nvidia_smi(std::string_view text) {
  const std::optional<NvidiaHeader> header = find_nvidia_header(text);
  if (!header) return false;
  return header->is_unmistakable || std::ranges::all_of(read_nvidia_smi(text), looks_like_nvidias);
}

std::vector<Gpu> read_nvidia_smi(std::string_view text) {
  const std::optional<NvidiaHeader> header = find_nvidia_header(text);
  if (!header) return {};
  const auto lines_above = static_cast<std::size_t>(
      std::ranges::count(text.substr(0, text.size() - header->text.size()), '\n'));
  const std::unique_ptr<Source> source = open_memory(header->text);
  CsvReader reader(*source, header->delimiter);
  const std::vector<std::string> columns = columns_in(reader.next());
  std::map<int, Gpu> gpus;
  std::vector<std::string> ids;  // in order of appearance, to number rows that have no index
  for (auto row = reader.next(); !row.empty(); row = reader.next()) {
    if (is_other_text(row, columns.size()) || columns_in(row) == columns) continue;
    // `nvidia-smi -l` may have been stopped in the middle of its last row.
    if (row.size() < columns.size() && reader.unterminated() && !gpus.empty()) break;
    if (row.size() != columns.size()) {
      throw Error(
          fmt::format("line {}: has other columns than the header", lines_above + reader.line()));
    }
    SmiRow cells;
    for (std::size_t i = 0; i < row.size(); ++i) cells.emplace(columns[i], trim(row[i]));
    std::string id = first_reading(cells, {"uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id"});
    if (id.empty()) id = std::to_string(reader.line());
    const auto position = std::ranges::find(ids, id) - ids.begin();
    if (std::cmp_equal(position, ids.size())) ids.push_back(id);
    Gpu gpu = nvidia_gpu(cells, static_cast<int>(position));
    add_earlier_throttling(gpus[gpu.index], gpu);
    gpus[gpu.index] = gpu;
  }
  std::vector<Gpu> all;
  all.reserve(gpus.size());
  for (const auto& entry : gpus) all.push_back(entry.second);
  return all;
}

}  // namespace laptime
