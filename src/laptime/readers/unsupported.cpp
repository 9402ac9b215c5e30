#include "laptime/readers/unsupported.h"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <array>

#include "laptime/base/text.h"
#include "laptime/readers/common/protobuf.h"
#include "laptime/readers/xplane/reader.h"

namespace laptime {
namespace {

// A format's signature lies within this many bytes of the start of a file.
constexpr std::size_t kSignatureBytes = 64;

constexpr const char* kRecordWithRocprof =
    "record with `rocprofv3 --runtime-trace --output-format rocpd json -- COMMAND`";
constexpr const char* kRecordWithNsight =
    "record with `nsys profile --trace=cuda,nvtx --export=sqlite COMMAND`";
constexpr const char* kRecordWithTorch = "record with torch.profiler and its export_chrome_trace";

std::string refusal(std::string_view what, std::string_view advice) {
  return fmt::format("is {}, which laptime does not read; {}", what, advice);
}

std::string unsupported_message(Unsupported format) {
  switch (format) {
    case Unsupported::kPerfetto:
      return refusal("a trace in Perfetto's protobuf format",
                     "give the profiler's own file: rocprofv3's with `--output-format rocpd` or "
                     "`json`, JAX's .xplane.pb, or PyTorch's JSON");
    case Unsupported::kRocprofV1: return refusal("from rocprof v1", kRecordWithRocprof);
    case Unsupported::kRocprofTotals:
      return refusal("rocprof's table of totals or counters, with no timeline", kRecordWithRocprof);
    case Unsupported::kRocprofCompute: return refusal("from rocprof-compute", kRecordWithRocprof);
    case Unsupported::kRpd: return refusal("from the older RPD tracer", kRecordWithRocprof);
    case Unsupported::kProton: return refusal("a profile from Triton's Proton", kRecordWithTorch);
    case Unsupported::kAscend:
      return refusal("an Ascend NPU profile",
                     "`laptime steps` and `laptime diff` take that run's log or StepProfiler's");
    case Unsupported::kNvprof: return refusal("from nvprof", kRecordWithNsight);
    case Unsupported::kNsightCompute: return refusal("an Nsight Compute report", kRecordWithNsight);
    case Unsupported::kNsightStream:
      return refusal("a raw Nsight Systems stream", "QdstrmImporter makes a report of it");
    case Unsupported::kNsightTable:
      return refusal("a table from `nsys stats`",
                     "give the .sqlite or .nsys-rep that it came from");
    case Unsupported::kRiegeli: return refusal("from continuous profiling", "record an .xplane.pb");
    case Unsupported::kExecutionTrace:
      return refusal("a PyTorch execution trace, with no times", kRecordWithTorch);
    case Unsupported::kMemorySnapshot:
      return refusal("a PyTorch memory snapshot", kRecordWithTorch);
  }
  return {};
}

bool has_all(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::all_of(parts, [&](std::string_view part) { return contains(text, part); });
}

/// A Perfetto trace is a series of packets in field 1. Each packet has a sequence's id, a clock, a
/// configuration or the like. The key of field 1 is a line feed, so text can begin with it too.
bool is_perfetto(std::string_view head, std::string_view name) {
  constexpr std::uint32_t kPacketTag = 1;
  constexpr auto kPacketFields = std::to_array<std::uint32_t>({6, 10, 33, 36, 45, 50, 60, 69, 89});
  const bool is_binary = std::ranges::any_of(head, [](char c) { return c >= 0 && c < '\t'; });
  if (!head.starts_with('\n') || !is_binary || is_xplane(head)) return false;
  if (contains_any(name, {".pftrace", ".perfetto"})) return true;
  bool is_packet = false;
  try {
    protozero::pbf_reader trace(head.data(), head.size());
    trace.next();
    const protozero::data_view packet = trace.get_view();
    for_each_field({packet.data(), packet.size()}, [&](const ProtoField& field) {
      if (std::ranges::count(kPacketFields, field.tag) > 0) is_packet = true;
    });
    return is_packet && (!trace.next() || trace.tag() == kPacketTag);
  } catch (const protozero::exception&) {
    return false;  // protozero has no other way to say that bytes are not protobuf
  }
}

std::optional<Unsupported> unsupported_json(std::string_view head) {
  if (contains(head, "\"traceEvents\"")) {
    if (contains_any(head, {"\"CPU HIP API\"", "\"CPU HSA API\"", "\"BeginNs\""})) {
      return Unsupported::kRocprofV1;
    }
    if (has_all(head, {"\"call_stack\"", "\"ROOT\""})) return Unsupported::kProton;
    return std::nullopt;
  }
  if (head.starts_with('[') && has_all(head, {"\"children\"", "\"frame\""})) {
    return Unsupported::kProton;
  }
  if (has_all(head, {"\"schema\"", "\"nodes\"", "\"start_ts\""})) {
    return Unsupported::kExecutionTrace;
  }
  return std::nullopt;
}

std::optional<Unsupported> unsupported_table(std::string_view header) {
  if (has_all(header, {"KernelName", "gpu-id"})) return Unsupported::kRocprofV1;
  if (has_all(header, {"Calls", "TotalDurationNs"})) return Unsupported::kRocprofTotals;
  if (has_all(header, {"Start Time(us)", "Duration(us)", "Wait Time(us)"}) ||
      has_all(header, {"OP Type", "Core Type", "Total Time(us)"}) ||
      has_all(header, {"Computing", "Communication(Not Overlapped)"})) {
    return Unsupported::kAscend;
  }
  if (has_all(header, {"Time (%)", "Total Time (", "StdDev ("}) ||
      has_all(header, {"Start (", "Duration (", "CorrId"})) {
    return Unsupported::kNsightTable;
  }
  return std::nullopt;
}

}  // namespace

UnsupportedFormat::UnsupportedFormat(Unsupported format) : Error(unsupported_message(format)) {}

UnsupportedFormat::UnsupportedFormat(const std::string& spans)
    : Error(
          refusal(fmt::format("a Chrome trace whose work is {}", spans),
                  "record with torch.profiler on CUDA, ROCm or XPU, or with JAX's profiler, Nsight "
                  "Systems or rocprofv3")) {}

std::optional<Unsupported> unsupported_format(std::string_view head, std::string_view name) {
  using namespace std::string_view_literals;
  if (is_perfetto(head, name)) return Unsupported::kPerfetto;
  if (head.starts_with("NVR\0"sv)) return Unsupported::kNsightCompute;
  const std::string_view signature = head.substr(0, kSignatureBytes);
  if (contains(signature, "NVIDIA Nsight Systems Stream")) return Unsupported::kNsightStream;
  // A snapshot is a Python pickle, which begins with this byte.
  if (head.starts_with('\x80') && contains(signature, "segments")) {
    return Unsupported::kMemorySnapshot;
  }
  if (name.ends_with(".xplane.riegeli")) return Unsupported::kRiegeli;
  if (name.ends_with(".hatchet") || name.ends_with(".hatchet_msgpack")) return Unsupported::kProton;
  const std::string_view text = trim_front(head);
  if (text.starts_with('{') || text.starts_with('[')) return unsupported_json(text);
  return unsupported_table(text.substr(0, text.find('\n')));
}

std::optional<Unsupported> unsupported_format(const DatabaseReader& database) {
  if (database.has("rocpd_op") && database.has("rocpd_api")) return Unsupported::kRpd;
  if (database.has("StringTable") && !database.has("StringIds")) return Unsupported::kNvprof;
  if (database.has("compute_workload")) return Unsupported::kRocprofCompute;
  if (database.has("STRING_IDS")) return Unsupported::kAscend;
  if (database.has("KERN") || database.has("HSA") || (database.has("HIP") && database.has("OPS"))) {
    return Unsupported::kRocprofV1;
  }
  return std::nullopt;
}

}  // namespace laptime
