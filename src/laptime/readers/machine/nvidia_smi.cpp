// The CSV of nvidia-smi.
#include <fmt/format.h>
#include <re2/re2.h>

#include <charconv>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/readers/machine/gpu_tools.h"

namespace laptime {
namespace {

constexpr double kMebibyte = 1 << 20;

/// An idle GPU, and clocks that were set on purpose, are not throttling.
std::optional<std::vector<std::string>> reasons_in(std::string_view mask) {
  constexpr auto kBits = std::to_array<std::pair<unsigned, const char*>>(
      {{0x04, "power cap"}, {0x08, "hardware slowdown"}, {0x60, "heat"}, {0x80, "power brake"}});
  std::uint64_t bits = 0;
  if (!consume(mask, "0x") ||
      std::from_chars(mask.data(), mask.data() + mask.size(), bits, 16).ec != std::errc{}) {
    return std::nullopt;
  }
  std::vector<std::string> reasons;
  for (const auto& [bit, reason] : kBits) {
    if ((bits & bit) != 0) reasons.emplace_back(reason);
  }
  return reasons;
}

/// From the columns that each hold one reason; empty if there are none.
std::string mask_of_columns(const Variables& cells) {
  constexpr auto kColumns =
      std::to_array<std::pair<const char*, unsigned>>({{".sw_power_cap", 0x04},
                                                       {".hw_slowdown", 0x08},
                                                       {".sw_thermal_slowdown", 0x20},
                                                       {".hw_thermal_slowdown", 0x40},
                                                       {".hw_power_brake_slowdown", 0x80}});
  std::optional<unsigned> bits;
  for (const auto& [name, cell] : cells) {
    for (const auto& [ending, bit] : kColumns) {
      if (name.ends_with(ending) && cell.ends_with("Active")) {
        bits = bits.value_or(0) | (cell == "Active" ? bit : 0);
      }
    }
  }
  return bits ? fmt::format("{:#x}", *bits) : "";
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

/// The first of these columns that has a value.
std::string cell_of(const Variables& cells, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string cell = value_in(cells, name).value_or("");
    if (is_reading(cell)) return cell;
  }
  return "";
}

std::string architecture_in(const Variables& cells) {
  const std::optional<double> capability = number_in_cell(cell_of(cells, {"compute_cap"}));
  return capability ? fmt::format("compute capability {:.1f}", *capability) : "";
}

Gpu nvidia_gpu(const Variables& cells, int position) {
  const auto text = [&](std::initializer_list<const char*> names) { return cell_of(cells, names); };
  const auto number = [&](std::initializer_list<const char*> names, double scale = 1) {
    const std::optional<double> value = number_in_cell(text(names));
    return value ? std::optional(*value * scale) : std::nullopt;
  };
  const std::string mask = text({"clocks_event_reasons.active", "clocks_throttle_reasons.active"});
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
          .throttling = reasons_in(mask.empty() ? mask_of_columns(cells) : mask)};
}

/// Fields that only nvidia-smi names so.
bool is_dotted_field(const std::string& column) {
  static const RE2 dotted(
      R"((memory\.(total|used|free|reserved)|(gpu\.|enforced\.)?power\.\w*(draw|limit)|)"
      R"((utilization|temperature)\.(gpu|memory)|clocks(_event_reasons|_throttle_reasons)?\.\w+|)"
      R"((ecc|mig)\.mode|pci\.\w+|pcie\.link|fan\.speed)(\.\w+)*)");
  return RE2::FullMatch(column, dotted);
}

/// Fields that another table could have too.
bool is_plain_field(const std::string& column) {
  static const RE2 plain(
      "index|timestamp|count|hostname|pstate|(gpu_)?(name|uuid|serial|bus_id)|compute_(cap|mode)|"
      "(driver|kmd|vbios)_version|persistence_mode|display_(mode|active|attached)");
  return RE2::FullMatch(column, plain);
}

char delimiter_of(std::string_view line) {
  return std::max({',', ';', '\t'}, [&](char a, char b) {
    return std::ranges::count(line, a) < std::ranges::count(line, b);
  });
}

/// In lower case and without their units. "Driver Version" is driver_version.
std::vector<std::string> columns_in(std::span<const std::string_view> row) {
  std::vector<std::string> columns;
  for (std::string_view cell : row) {
    cell = trim(cell.substr(0, cell.find('[')));
    // A pasted line may have quotes after the space that follows a comma.
    if (consume(cell, "\"")) cell = trim(cell.substr(0, cell.find('"')));
    std::ranges::replace(columns.emplace_back(lower_case(cell)), ' ', '_');
  }
  return columns;
}

struct NvidiaHeader {
  std::string_view text;  ///< From the header on.
  char delimiter = ',';
  bool is_unmistakable = false;
};

/// A title, or the command itself, may stand above it.
std::optional<NvidiaHeader> find_nvidia_header(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (contains_any(line, {"nvidia-smi", "--query", "--format"})) continue;
    const char delimiter = delimiter_of(line);
    std::vector<std::string> columns = columns_in(split(line, delimiter));
    std::erase(columns, "");
    if (std::ranges::count(columns, "pid") > 0) return std::nullopt;  // its rows are processes
    const bool is_dotted = std::ranges::any_of(columns, is_dotted_field);
    if (is_dotted || (!columns.empty() && std::ranges::all_of(columns, is_plain_field))) {
      const bool has_capability = std::ranges::count(columns, "compute_cap") > 0;
      return NvidiaHeader{text.substr(static_cast<std::size_t>(line.data() - text.data())),
                          delimiter, is_dotted || has_capability};
    }
  }
  return std::nullopt;
}

/// For a table whose columns could be anyone's.
bool looks_like_nvidias(const Gpu& gpu) {
  static const RE2 name(
      R"(^(NVIDIA|Tesla|Quadro|GeForce|GRID|TITAN|RTX|(G?[ABH]|[LPTV])\d{1,4}[A-Z]?)\b)");
  static const RE2 driver(R"(\d{3}\.\d+(\.\d+)?)");
  if (!gpu.name.empty()) return RE2::PartialMatch(gpu.name, name);
  return gpu.uuid.starts_with("GPU-") || RE2::FullMatch(gpu.driver, driver);
}

void keep_throttling(const Gpu& earlier, Gpu& gpu) {
  if (!earlier.throttling || !gpu.throttling) return;
  for (const std::string& reason : *earlier.throttling) {
    if (std::ranges::count(*gpu.throttling, reason) == 0) gpu.throttling->push_back(reason);
  }
}

/// A remark or a prompt among the rows, or a spreadsheet's empty row.
bool is_remark(std::span<const std::string_view> row, std::size_t columns) {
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
  std::vector<std::string> seen;  // where rows have no index
  for (auto row = reader.next(); !row.empty(); row = reader.next()) {
    if (is_remark(row, columns.size()) || columns_in(row) == columns) continue;
    // A log that `nvidia-smi -l` was writing when it was stopped.
    if (row.size() < columns.size() && reader.unterminated() && !gpus.empty()) break;
    if (row.size() != columns.size()) {
      throw Error(
          fmt::format("line {}: has other columns than the header", lines_above + reader.line()));
    }
    Variables cells;
    for (std::size_t i = 0; i < row.size(); ++i) cells.emplace(columns[i], trim(row[i]));
    std::string id = cell_of(cells, {"uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id"});
    if (id.empty()) id = std::to_string(reader.line());
    const auto position = std::ranges::find(seen, id) - seen.begin();
    if (std::cmp_equal(position, seen.size())) seen.push_back(id);
    Gpu gpu = nvidia_gpu(cells, static_cast<int>(position));
    keep_throttling(gpus[gpu.index], gpu);
    gpus[gpu.index] = gpu;
  }
  std::vector<Gpu> all;
  all.reserve(gpus.size());
  for (const auto& entry : gpus) all.push_back(entry.second);
  return all;
}

}  // namespace laptime
