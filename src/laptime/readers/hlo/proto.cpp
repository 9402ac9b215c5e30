// Reads an HLO module from its protocol buffer. Field numbers are those of XLA's hlo.proto and
// xla_data.proto.
#include <array>
#include <unordered_map>

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/readers/common/protobuf.h"
#include "laptime/readers/hlo/module.h"

namespace laptime::hlo {
namespace {

/// Tuples are read recursively, and real ones are only a few levels deep.
constexpr int kMaxTupleDepth = 32;
/// No job has nearly so many devices, so a larger count is damage.
constexpr std::int64_t kMaxDevices = 1 << 24;

enum ModuleField : std::uint32_t {
  kComputations = 3,
  kEntryId = 6,
  kSchedule = 7,
  kFrames = 17,
  kPayloads = 22
};
enum ComputationField : std::uint32_t { kInstructions = 2, kComputationId = 5, kRootId = 6 };
enum OpField : std::uint32_t {
  kName = 1,
  kOpcode = 2,
  kShape = 3,
  kMetadata = 7,
  kWindow = 15,
  kConvolutionAxes = 16,
  kTarget = 28,
  kDotAxes = 30,
  kId = 35,
  kOperandIds = 36,
  kCalledIds = 38,
  kConfig = 43,
  kReplicaGroup = 49,
  kDeviceList = 87,
  kIotaGroups = 92,
  kMeshGroups = 93,
  kConfigPayload = 99,
};

/// Returns XLA's name for a value of its PrimitiveType enum. `dtype_from_xla` reads such names.
std::string_view xla_type_name(std::int64_t type) {
  constexpr std::array kTypes{"",       "pred",   "s8",     "s16",    "s32",    "s64",    "u8",
                              "u16",    "u32",    "u64",    "f16",    "f32",    "f64",    "tuple",
                              "opaque", "c64",    "bf16",   "token",  "c128",   "f8e5m2", "f8e4m3",
                              "s4",     "u4",     "f8e4m3", "f8e5m2", "f8e4m3", "s2",     "u2",
                              "f8e4m3", "f8e3m4", "s1",     "u1",     "f4e2m1", "f8e8m0"};
  if (type < 0 || type >= std::ssize(kTypes)) return "";
  return kTypes.at(static_cast<std::size_t>(type));
}

/// Appends the arrays of a ShapeProto, with any tuples flattened.
void add_arrays(std::string_view shape, std::vector<Array>& arrays, int depth = 0) {
  const std::string_view type = xla_type_name(field_of(shape, 2).number);
  if (type == "token" || depth > kMaxTupleDepth) return;
  if (type == "tuple") {
    for (const std::string_view part : messages_of(shape, 4)) add_arrays(part, arrays, depth + 1);
    return;
  }
  const std::string_view layout = field_of(shape, 5).bytes;
  arrays.push_back(make_array(std::string(dtype_from_xla(type)), numbers_of(shape, 3),
                              numbers_of(layout, 1), field_of(layout, 8).number));
}

ConvolutionAxes convolution_axes(std::string_view message) {
  const auto axes = [&](std::uint32_t first, std::uint32_t second, std::uint32_t spatial) {
    Shape all = numbers_of(message, spatial);
    all.insert(all.begin(), {field_of(message, first).number, field_of(message, second).number});
    return all;
  };
  return {axes(7, 8, 11), axes(4, 3, 6), axes(9, 10, 12)};
}

Window window_of(std::string_view message) {
  Window window;
  for (const std::string_view axis : messages_of(message, 1)) {
    window.stride.push_back(field_of(axis, 2).number);
    window.padding.push_back(field_of(axis, 3).number);
    window.dilation.push_back(field_of(axis, 5).number);
    window.input_dilation.push_back(field_of(axis, 6).number);
  }
  return window;
}

ReplicaGroups iota_groups(std::string_view message) {
  return {field_of(message, 1).number, field_of(message, 2).number};
}

/// Reads groups that lie along some axes of a mesh of devices, or along parts of those axes.
ReplicaGroups mesh_groups(std::string_view message) {
  Shape mesh;
  for (const auto axis : messages_of(field_of(message, 1).bytes, 1)) {
    mesh.push_back(field_of(axis, 2).number);
  }
  Shape along;
  for (const std::string_view axis : messages_of(message, 2)) {
    const auto index = static_cast<std::size_t>(field_of(axis, 1).number);
    const std::int64_t part = field_of(field_of(axis, 2).bytes, 2).number;
    if (index >= mesh.size()) return {};
    along.push_back(part > 0 ? part : mesh[index]);
  }
  const double size = product(along);
  const double all = product(mesh);
  if (!(size >= 1 && all >= size && all <= kMaxDevices)) return {};
  return {static_cast<std::int64_t>(all / size), static_cast<std::int64_t>(size)};
}

void add_group(std::string_view group, ReplicaGroups& groups) {
  groups = {groups.count + 1, std::ssize(numbers_of(group, 1))};
}

/// Reads an op's replica groups from `field`, if it is one of the four fields that can hold them.
void read_groups(const ProtoField& field, ReplicaGroups& groups) {
  if (field.tag == kReplicaGroup) add_group(field.bytes, groups);
  if (field.tag == kIotaGroups) groups = iota_groups(field.bytes);
  if (field.tag == kMeshGroups) groups = mesh_groups(field.bytes);
  if (field.tag == kDeviceList) {
    groups = iota_groups(field_of(field.bytes, 2).bytes);
    if (groups.count == 0) {
      for (const std::string_view group : messages_of(field.bytes, 1)) add_group(group, groups);
    }
  }
  if (std::min(groups.count, groups.size) < 0 ||
      std::max(groups.count, groups.size) > kMaxDevices) {
    groups = {};
  }
}

/// The Python stacks that ops were traced from. Ids count from 1.
class Frames {
 public:
  explicit Frames(std::string_view index)
      : files_(messages_of(index, 1)),
        functions_(messages_of(index, 2)),
        locations_(messages_of(index, 3)),
        frames_(messages_of(index, 4)) {}

  /// Returns the innermost frame that is not in an installed library; failing that, the innermost.
  [[nodiscard]] std::string source(std::int64_t id) const {
    constexpr int kMaxFrames = 64;  // the links of a damaged stack may form a loop
    std::string innermost;
    for (int depth = 0; depth < kMaxFrames && !at(frames_, id).empty(); ++depth) {
      const std::string_view location = at(locations_, field_of(at(frames_, id), 1).number);
      const std::string_view file = at(files_, field_of(location, 1).number);
      const std::string_view function = at(functions_, field_of(location, 2).number);
      std::string text =
          std::string(file) + ":" + std::to_string(field_of(location, 3).number) + " ";
      text += function.substr(function.rfind('.') + 1);
      if (!contains(file, "-packages/")) return text;
      if (innermost.empty()) innermost = std::move(text);
      id = field_of(at(frames_, id), 2).number;
    }
    return innermost;
  }

 private:
  using Table = std::vector<std::string_view>;

  static std::string_view at(const Table& table, std::int64_t id) {
    if (id < 1 || id > std::ssize(table)) return "";
    return table[static_cast<std::size_t>(id - 1)];
  }

  Table files_;
  Table functions_;
  Table locations_;
  Table frames_;
};

class ModuleParser {
 public:
  explicit ModuleParser(std::string_view module)
      : module_(module),
        frames_(field_of(module, kFrames).bytes),
        payloads_(messages_of(module, kPayloads)) {
    for (const std::string_view entry : messages_of(field_of(module, kSchedule).bytes, 1)) {
      schedules_[field_of(entry, 1).number] = field_of(entry, 2).bytes;
    }
  }

  std::optional<Module> parse() && {
    Module result;
    for (const std::string_view message : messages_of(module_, kComputations)) {
      Computation computation = parse_computation(message);
      if (computation.ops.empty()) continue;
      computations_[field_of(message, kComputationId).number] = result.computations.size();
      result.computations.push_back(std::move(computation));
    }
    const auto entry = computations_.find(field_of(module_, kEntryId).number);
    if (entry == computations_.end()) return std::nullopt;
    result.entry = entry->second;
    return result;
  }

 private:
  using Positions = std::unordered_map<std::int64_t, std::size_t>;

  /// An op's id may or may not have that of its computation in its upper half.
  static constexpr std::int64_t kOpIdMask = 0xFFFF'FFFF;

  /// Returns the positions of those `ids` that are known, after applying `mask` to each.
  static std::vector<std::size_t> look_up(const Shape& ids, const Positions& known,
                                          std::int64_t mask) {
    std::vector<std::size_t> positions;
    for (const std::int64_t id : ids) {
      if (const auto found = known.find(id & mask); found != known.end()) {
        positions.push_back(found->second);
      }
    }
    return positions;
  }

  Computation parse_computation(std::string_view message) {
    Computation computation;
    Positions ops;
    for (const std::string_view instruction : messages_of(message, kInstructions)) {
      computation.ops.push_back(parse_op(instruction, ops));
      ops[field_of(instruction, kId).number & kOpIdMask] = computation.ops.size() - 1;
    }
    const auto root = look_up({field_of(message, kRootId).number}, ops, kOpIdMask);
    computation.root = computation.ops.size() - 1;
    if (!root.empty()) computation.root = root[0];
    const std::string_view schedule = schedules_[field_of(message, kComputationId).number];
    computation.schedule = look_up(numbers_of(schedule, 1), ops, kOpIdMask);
    return computation;
  }

  Op parse_op(std::string_view message, const Positions& earlier) {
    Op op;
    Shape operands;
    Shape called;
    for_each_field(message, [&](const ProtoField& field) {
      switch (field.tag) {
        case kName: op.name = field.bytes; break;
        case kOpcode: op.opcode = field.bytes; break;
        case kShape: add_arrays(field.bytes, op.results); break;
        case kMetadata: read_metadata(field.bytes, op); break;
        case kWindow: op.window = window_of(field.bytes); break;
        case kConvolutionAxes: op.convolution = convolution_axes(field.bytes); break;
        case kTarget: op.target = field.bytes; break;
        case kDotAxes:
          op.dot = {{numbers_of(field.bytes, 1), numbers_of(field.bytes, 2)},
                    {numbers_of(field.bytes, 3), numbers_of(field.bytes, 4)}};
          break;
        case kOperandIds: field.append_to(operands); break;
        case kCalledIds: field.append_to(called); break;
        case kConfig: op.config = json_only(field.bytes); break;
        case kConfigPayload: op.config = json_only(payload(field.bytes)); break;
        default: read_groups(field, op.groups);
      }
    });
    op.operands = look_up(operands, earlier, kOpIdMask);
    op.called = look_up(called, computations_, -1);
    return op;
  }

  /// Returns the start of an op's configuration, if that is JSON. A custom call's configuration may
  /// be a whole kernel, which is not worth keeping.
  static std::string_view json_only(std::string_view config) {
    constexpr std::size_t kMaxConfigSize = 8192;
    if (!config.starts_with('{')) return "";
    return config.substr(0, kMaxConfigSize);
  }

  /// Returns a payload's bytes, which are in the module's shared list or in the message itself.
  [[nodiscard]] std::string_view payload(std::string_view message) const {
    const ProtoField shared = field_of(message, 2);
    const auto index = static_cast<std::size_t>(shared.number);
    if (shared.tag != 0 && index < payloads_.size()) return payloads_[index];
    return field_of(message, 1).bytes;
  }

  void read_metadata(std::string_view metadata, Op& op) {
    op.path = field_of(metadata, 2).bytes;
    op.deduplicated_name = field_of(metadata, 12).bytes;
    const auto [source, is_new] = sources_.try_emplace(field_of(metadata, 15).number);
    if (is_new) source->second = frames_.source(source->first);
    op.source = source->second;
    if (const std::string_view file = field_of(metadata, 3).bytes;
        op.source.empty() && !file.empty()) {
      op.source = std::string(file) + ":" + std::to_string(field_of(metadata, 4).number);
    }
  }

  std::string_view module_;
  Frames frames_;
  std::vector<std::string_view> payloads_;
  std::unordered_map<std::int64_t, std::string_view> schedules_;
  std::unordered_map<std::int64_t, std::string> sources_;
  Positions computations_;
};

}  // namespace

std::optional<Module> parse_module(std::string_view bytes) {
  try {
    return ModuleParser(field_of(bytes, 1).bytes).parse();
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

}  // namespace laptime::hlo
