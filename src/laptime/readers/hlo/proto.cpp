// Reads an HLO module from its protocol buffer. Field numbers are those of XLA's hlo.proto and
// xla_data.proto.
#include <array>
#include <bit>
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
enum OpMetadataField : std::uint32_t {
  kPath = 2,
  kSourceFile = 3,
  kSourceLine = 4,
  kDeduplicatedName = 12,
  kFrameId = 15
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

DotAxes dot_axes(std::string_view message) {
  return {{numbers_of(message, 1), numbers_of(message, 2)},
          {numbers_of(message, 3), numbers_of(message, 4)}};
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

/// Reads an op's replica groups from one of the four fields that can hold them.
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

/// The position of each op in its computation, by id. It is an open-addressing hash table, since a
/// node for each op would cost as much as parsing it.
class OpPositions {
 public:
  /// Makes room for `count` ops, and no more may be added.
  void clear(std::size_t count) { slots_.assign(std::bit_ceil(2 * count), {}); }

  void add(std::int64_t id, std::uint32_t position) {
    slots_[slot_of(id)] = {own_part(id), position};
  }
  [[nodiscard]] std::optional<std::uint32_t> find(std::int64_t id) const {
    return slots_[slot_of(id)].position;
  }

 private:
  struct Slot {
    std::uint32_t id = 0;
    std::optional<std::uint32_t> position;
  };

  /// An op's id may or may not have that of its computation in its upper half.
  static std::uint32_t own_part(std::int64_t id) { return static_cast<std::uint32_t>(id); }

  /// Returns the slot that has this id, or else the empty one where it belongs.
  [[nodiscard]] std::size_t slot_of(std::int64_t id) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = (own_part(id) * kGoldenRatio >> 32U) & mask;
    while (slots_[at].position && slots_[at].id != own_part(id)) at = (at + 1) & mask;
    return at;
  }

  std::vector<Slot> slots_;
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
      add_computation(message, result.computations);
    }
    const auto entry = computations_.find(field_of(module_, kEntryId).number);
    if (entry == computations_.end()) return std::nullopt;
    result.entry = entry->second;
    result.storage = std::move(storage_);
    return result;
  }

 private:
  void add_computation(std::string_view message, std::vector<Computation>& computations) {
    std::int64_t id = 0;
    std::int64_t root_id = 0;
    instructions_.clear();
    for_each_field(message, [&](const ProtoField& field) {
      if (field.tag == kInstructions) instructions_.push_back(field.bytes);
      if (field.tag == kComputationId) id = field.number;
      if (field.tag == kRootId) root_id = field.number;
    });
    if (instructions_.empty()) return;
    Computation& computation = computations.emplace_back();
    computation.ops.reserve(instructions_.size());
    ops_.clear(instructions_.size());
    for (const std::string_view instruction : instructions_) add_op(instruction, computation.ops);
    computation.root = ops_.find(root_id).value_or(computation.ops.size() - 1);
    if (const auto schedule = schedules_.find(id); schedule != schedules_.end()) {
      for (const std::int64_t op : numbers_of(schedule->second, 1)) {
        if (const auto position = ops_.find(op)) computation.schedule.push_back(*position);
      }
    }
    computations_[id] = static_cast<std::uint32_t>(computations.size() - 1);
  }

  void add_op(std::string_view message, std::vector<Op>& ops) {
    Op& op = ops.emplace_back();
    std::int64_t id = 0;
    Geometry* own_geometry = nullptr;
    const auto geometry = [&]() -> Geometry& {
      if (own_geometry == nullptr) own_geometry = &storage_->add_geometry();
      return *own_geometry;
    };
    operand_ids_.clear();
    called_ids_.clear();
    for_each_field(message, [&](const ProtoField& field) {
      switch (field.tag) {
        case kName: op.name = storage_->keep(field.bytes); break;
        case kOpcode: op.opcode = storage_->keep(field.bytes); break;
        case kShape: op.results = arrays_of(field.bytes); break;
        case kMetadata: read_metadata(field.bytes, op); break;
        case kWindow: geometry().window = window_of(field.bytes); break;
        case kConvolutionAxes: geometry().convolution = convolution_axes(field.bytes); break;
        case kTarget: op.target = storage_->keep(field.bytes); break;
        case kDotAxes: geometry().dot = dot_axes(field.bytes); break;
        case kId: id = field.number; break;
        case kOperandIds: field.append_to(operand_ids_); break;
        case kCalledIds: field.append_to(called_ids_); break;
        case kConfig: op.config = storage_->keep(json_only(field.bytes)); break;
        case kConfigPayload: op.config = storage_->keep(json_only(payload(field.bytes))); break;
        case kReplicaGroup:
        case kDeviceList:
        case kIotaGroups:
        case kMeshGroups: read_groups(field, op.groups); break;
        default: break;
      }
    });
    op.geometry = own_geometry;
    op.operands = known_operands();
    op.called = known_computations();
    ops_.add(id, static_cast<std::uint32_t>(ops.size() - 1));
  }

  std::span<const std::uint32_t> known_operands() {
    positions_.clear();
    for (const std::int64_t id : operand_ids_) {
      if (const auto position = ops_.find(id)) positions_.push_back(*position);
    }
    return storage_->keep(positions_);
  }

  std::span<const std::uint32_t> known_computations() {
    positions_.clear();
    for (const std::int64_t id : called_ids_) {
      const auto found = computations_.find(id);
      if (found != computations_.end()) positions_.push_back(found->second);
    }
    return storage_->keep(positions_);
  }

  /// A program has few distinct shapes, so each is parsed once.
  std::span<const Array> arrays_of(std::string_view shape) {
    const auto [found, is_new] = shapes_.try_emplace(shape);
    if (is_new) {
      std::vector<Array> arrays;
      add_arrays(shape, arrays);
      found->second = storage_->keep(std::move(arrays));
    }
    return found->second;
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
    std::string_view file;
    std::int64_t line = 0;
    std::int64_t frame = 0;
    for_each_field(metadata, [&](const ProtoField& field) {
      if (field.tag == kPath) op.path = storage_->keep(field.bytes);
      if (field.tag == kSourceFile) file = field.bytes;
      if (field.tag == kSourceLine) line = field.number;
      if (field.tag == kDeduplicatedName) op.deduplicated_name = storage_->keep(field.bytes);
      if (field.tag == kFrameId) frame = field.number;
    });
    const auto [source, is_new] = sources_.try_emplace(frame);
    if (is_new) source->second = storage_->keep(frames_.source(frame));
    op.source = source->second;
    if (op.source.empty() && !file.empty()) {
      op.source = storage_->keep(std::string(file) + ":" + std::to_string(line));
    }
  }

  std::string_view module_;
  Frames frames_;
  std::vector<std::string_view> payloads_;
  std::unique_ptr<Storage> storage_ = std::make_unique<Storage>();
  std::unordered_map<std::int64_t, std::string_view> schedules_;
  std::unordered_map<std::int64_t, std::string_view> sources_;
  std::unordered_map<std::string_view, std::span<const Array>> shapes_;
  std::unordered_map<std::int64_t, std::uint32_t> computations_;  // their positions, by id
  // These are of the current computation or op. They are members so that their memory is reused.
  OpPositions ops_;
  std::vector<std::string_view> instructions_;
  std::vector<std::int64_t> operand_ids_;
  std::vector<std::int64_t> called_ids_;
  std::vector<std::uint32_t> positions_;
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
