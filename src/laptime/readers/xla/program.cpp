#include "laptime/readers/xla/program.h"

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/readers/hlo/path.h"

namespace laptime::xla {
namespace {

// Real programs stay far below both limits. The first protects the stack. The second bounds the
// jumps between branches, whose number is the square of theirs.
constexpr int kMaxCallDepth = 64;
constexpr std::size_t kMaxBranches = 64;

/// Returns the bytes of all of an op's operands, or nothing if one of their sizes is unknown.
std::optional<double> operand_bytes(hlo::LocatedOp at) {
  double total = 0;
  for (std::size_t i = 0; i < at.op->operands.size(); ++i) {
    const hlo::Array* input = at.computation->input(*at.op, i);
    if (input == nullptr) return std::nullopt;
    const std::optional<double> bytes = input->stored_bytes;
    if (!bytes) return std::nullopt;
    total += *bytes;
  }
  return total;
}

/// Sets a collective's type and its counts of elements, where they are known.
void set_collective_size(const hlo::Description& description, Collective& collective,
                         Symbols& symbols) {
  constexpr double kMaxExactBytes = 0x1p53;  // a double holds every integer below this
  const hlo::Op& op = *description.main.op;
  if (op.opcode.starts_with("ragged") || op.opcode.ends_with("-done")) return;
  const hlo::Array* first = description.main.computation->input(op, 0);
  const std::optional<double> bytes = operand_bytes(description.main);
  const auto group_size = static_cast<double>(op.groups.size);
  if (first == nullptr || !bytes || *bytes * std::max(group_size, 1.0) >= kMaxExactBytes) return;
  // The operand's bytes are known, and so is the size of its type.
  const double in = *bytes / dtype_size(first->dtype).value();
  collective.dtype = symbols.strings.intern(first->dtype);
  collective.elements_in = static_cast<std::int64_t>(in);
  const std::string& name = description.operation.operation;
  if (name != "all_gather" && name != "reduce_scatter") {
    collective.elements_out = collective.elements_in;
  } else if (group_size > 0) {
    const double out = name == "all_gather" ? in * group_size : in / group_size;
    collective.elements_out = static_cast<std::int64_t>(out);
  }
}

CollectiveId add_collective(const hlo::Description& description, Symbols& symbols) {
  const hlo::ReplicaGroups& groups = description.main.op->groups;
  Collective collective{symbols.strings.intern(description.operation.operation)};
  collective.group_size = groups.size;
  // Groups list devices, which are not ranks, so only a group of all the devices is certain.
  if (groups.count == 1) collective.group = symbols.strings.intern("all devices");
  set_collective_size(description, collective, symbols);
  return symbols.collectives.intern({&collective, 1});
}

/// The results of a copy-start are its destination and then its source. A copy-done takes both.
Direction direction_of(hlo::LocatedOp copy) {
  const hlo::Op* start = copy.op;
  if (start->opcode == "copy-done" && !start->operands.empty()) {
    start = &copy.computation->ops[start->operands[0]];
  }
  if (start->results.size() < 2) return Direction::kUnknown;
  if (start->results[0].on_host) return Direction::kToHost;
  if (start->results[1].on_host) return Direction::kToDevice;
  return Direction::kOnDevice;
}

bool launches_nothing(const hlo::Op& op) {
  return op.is_any({"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all",
                    "add-dependency", "opt-barrier", "async-update", "partition-id",
                    "replica-id"}) ||
         op.opcode.ends_with("-done") || op.target == "AllocateBuffer" ||
         op.target == "NopReturnToken";
}

/// Returns the op whose path and source describe the work best. A fusion's own path is its root's,
/// and the root may be just a cast after the product that matters.
const hlo::Op* op_with_best_path(const hlo::Description& description, const hlo::Op* op) {
  const hlo::Op* main = description.main.op;
  if (!contains(main->path, "/")) return op;
  if (is_matrix(description.operation.category) || !contains(op->path, "/")) return main;
  return op;
}

/// Returns the name that XLA gives to the kernel that it generates for an op.
std::string kernel_name(std::string_view op) {
  std::string name(op);
  std::ranges::replace_if(
      name, [](char c) { return c == '.' || c == '-'; }, '_');
  return name;
}

}  // namespace

OpMeaning add_op(const hlo::Description& description, const hlo::Op& op, Phase outside_gradients,
                 Symbols& symbols) {
  const hlo::Op& origin = *op_with_best_path(description, &op);
  hlo::Path path = hlo::read_path(origin.path);
  if (path.phase == Phase::kUnknown) path.phase = outside_gradients;
  OpMeaning meaning{static_cast<InstructionId>(symbols.instructions.size())};
  symbols.instructions.push_back(
      {description.operation, path.phase, std::move(path.scope), std::string(origin.source)});
  meaning.control_flow = op.is_control_flow();
  meaning.is_copy = description.operation.category == Category::kCopy;
  if (meaning.is_copy) meaning.direction = direction_of(description.main);
  if (description.operation.category == Category::kComm) {
    meaning.collective = add_collective(description, symbols);
  }
  return meaning;
}

Program::Program(hlo::Module module, Meanings& meanings, Symbols& symbols)
    : module_(std::move(module)),
      meanings_(meanings),
      symbols_(symbols),
      entries_(module_.computations.size()) {
  for (const hlo::Computation& computation : module_.computations) {
    op_count_ += computation.ops.size();
    for (const hlo::Op& op : computation.ops) {
      if (!trains_) trains_ = contains(op.path, "transpose(");
      const std::size_t id = index_of(names_.intern(op.name));
      if (id >= by_name_.size()) by_name_.emplace_back();
      by_name_[id] = {&computation, &op};
    }
  }
}

/// In a program that trains, an op that is outside the gradients but uses them belongs to the
/// optimiser.
std::vector<Program::Entry> Program::entries_of(const hlo::Computation& computation) const {
  std::vector<Entry> entries;
  entries.reserve(computation.ops.size());
  std::vector<bool> uses_gradients;
  for (const hlo::Op& op : computation.ops) {
    uses_gradients.push_back(
        std::ranges::any_of(op.operands, [&](auto i) { return uses_gradients[i]; }) ||
        contains(op.path, "transpose("));
    const bool updates =
        uses_gradients.back() && contains(op.path, "/") && hlo::collective_of(op.opcode).empty();
    Phase phase = trains_ ? Phase::kUnknown : Phase::kForward;
    if (updates) phase = Phase::kOptimiser;
    entries.push_back({phase});
    if (launches_nothing(op)) continue;
    for (std::size_t operand : op.operands) {
      const hlo::Op& source = computation.ops[operand];
      if (source.is_any({"bitcast", "get-tuple-element"}) && !source.operands.empty()) {
        operand = source.operands[0];
      }
      if (entries[operand].user == nullptr) entries[operand].user = &op;
    }
  }
  return entries;
}

std::optional<OpMeaning> Program::meaning(std::string_view name) {
  const std::size_t id = index_of(names_.intern(name));
  if (id >= by_name_.size() || by_name_[id].op == nullptr) return std::nullopt;
  if (const auto known = meanings_.find(id); known != meanings_.end()) return known->second;
  const hlo::LocatedOp at = by_name_[id];
  std::vector<Entry>& entries = entries_[index_of(at.computation - module_.computations.data())];
  if (entries.empty()) entries = entries_of(*at.computation);
  const Entry& entry = entries[index_of(at.op - at.computation->ops.data())];
  hlo::Description description = hlo::describe(module_, at);
  if (entry.user != nullptr) hlo::undo_split_k(module_, {at.computation, entry.user}, description);
  return meanings_[id] = add_op(description, *at.op, entry.outside_gradients, symbols_);
}

void Program::add_slot(hlo::LocatedOp at) {
  const hlo::Description description = hlo::describe(module_, at);
  Slot slot{at.op, Slot::Kind::kGenerated, description.operation.category, description.fingerprint,
            description.only_moves};
  if (description.main.op->opcode == "custom-call" || contains(at.op->config, "__cudnn$fusion") ||
      description.main.op->is_any({"fft", "cholesky", "triangular-solve"}) ||
      contains(at.op->config, "custom_fusion_config")) {
    slot.kind = Slot::Kind::kLibrary;
  }
  if (slot.category == Category::kComm) slot.kind = Slot::Kind::kCollective;
  const auto position = static_cast<std::uint32_t>(schedule_.size());
  if (slot.kind == Slot::Kind::kGenerated) {
    by_kernel_[kernel_name(at.op->name)].push_back(position);
    if (!at.op->deduplicated_name.empty() && at.op->deduplicated_name != at.op->name) {
      by_kernel_[kernel_name(at.op->deduplicated_name)].push_back(position);
    }
  }
  schedule_.push_back(std::move(slot));
}

void Program::flatten_control_flow(const hlo::Op& op, int depth) {
  const auto here = [&] { return static_cast<std::uint32_t>(schedule_.size()); };
  // A loop's condition runs before its body.
  std::vector<std::size_t> called(op.called.begin(), op.called.end());
  if (op.opcode == "while") std::ranges::reverse(called);
  // These are the slots at which each computation begins, and then the slot after them all.
  std::vector<std::uint32_t> starts{here()};
  for (const std::size_t computation : called) {
    flatten(computation, depth + 1);
    starts.push_back(here());
  }
  if (called.size() < 2 || called.size() > kMaxBranches) return;
  // From before the first computation, or from the end of any, control can go to any of those
  // slots.
  for (const std::uint32_t start : starts) {
    if (start == 0) continue;
    std::vector<std::uint32_t>& jumps = schedule_[start - 1].jumps;
    jumps.insert(jumps.end(), starts.begin(), starts.end());
  }
}

/// Appends a computation's ops to the schedule, with those of the computations that they call.
void Program::flatten(std::size_t computation, int depth) {
  if (flattened_[computation] || depth > kMaxCallDepth) return;
  flattened_[computation] = true;
  const hlo::Computation& own = module_.computations[computation];
  for (const std::size_t position : own.schedule) {
    const hlo::Op& op = own.ops[position];
    if (op.is_control_flow() || op.opcode == "async-start") {
      flatten_control_flow(op, depth);
    } else if (!launches_nothing(op)) {
      add_slot({&own, &op});
    }
  }
}

const std::vector<Slot>& Program::schedule() {
  if (flattened_.empty()) {
    flattened_.resize(module_.computations.size());
    flatten(module_.entry, 0);
  }
  return schedule_;
}

std::span<const std::uint32_t> Program::slots_named(std::string_view kernel) {
  schedule();
  const auto found = by_kernel_.find(kernel);
  if (found == by_kernel_.end()) return {};
  return found->second;
}

}  // namespace laptime::xla
