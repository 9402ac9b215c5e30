#include "laptime/readers/xla/program.h"

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/readers/hlo/path.h"

namespace laptime::xla {
namespace {

constexpr int kDeepestCall = 64;

CollectiveId add_collective(const hlo::Description& description, Symbols& symbols) {
  const auto [computation, op] = description.main;
  const std::string& name = description.operation.operation;
  Collective collective{symbols.strings.intern(name)};
  collective.group_size = op->groups.size;
  // Groups list devices, which are not ranks, so only a group of them all is known for sure.
  if (op->groups.count == 1) collective.group = symbols.strings.intern("all devices");
  const hlo::Array* first = computation->input(*op, 0);
  std::optional<double> bytes = 0;
  for (std::size_t i = 0; bytes && i < op->operands.size(); ++i) {
    const hlo::Array* input = computation->input(*op, i);
    bytes =
        input != nullptr && input->bytes() ? std::optional(*bytes + *input->bytes()) : std::nullopt;
  }
  const auto size = static_cast<double>(op->groups.size);
  const bool sized = !op->opcode.starts_with("ragged") && !op->opcode.ends_with("-done");
  if (first != nullptr && bytes && sized && *bytes * std::max(size, 1.0) < 0x1p53) {
    const double in = *bytes / *dtype_size(first->dtype);
    double out = in;
    if (name == "all_gather") out = size > 0 ? in * size : -1;
    if (name == "reduce_scatter") out = size > 0 ? in / size : -1;
    collective.dtype = symbols.strings.intern(first->dtype);
    collective.elements_in = static_cast<std::int64_t>(in);
    collective.elements_out = static_cast<std::int64_t>(out);
  }
  return symbols.collectives.intern({&collective, 1});
}

/// The start of a copy gives its destination, then its source; and its end takes both.
Direction direction_of(hlo::Located copy) {
  const hlo::Op* start = copy.op;
  if (start->opcode == "copy-done" && !start->operands.empty()) {
    start = &copy.computation->ops[start->operands[0]];
  }
  if (start->results.size() < 2) return Direction::kUnknown;
  if (start->results[0].on_host) return Direction::kToHost;
  return start->results[1].on_host ? Direction::kToDevice : Direction::kOnDevice;
}

bool launches_nothing(const hlo::Op& op) {
  return op.is_any({"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all",
                    "add-dependency", "opt-barrier", "async-update", "partition-id",
                    "replica-id"}) ||
         op.opcode.ends_with("-done") || op.target == "AllocateBuffer" ||
         op.target == "NopReturnToken";
}

std::string kernel_name(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == '.' || c == '-'; }, '_');
  return name;
}

}  // namespace

Meaning add_op(const hlo::Description& description, const hlo::Op& op, Phase outside_gradients,
               Symbols& symbols) {
  // A fusion's own path is its root's, which may be a cast after the product that it is about.
  const hlo::Op& main = *description.main.op;
  const bool main_tells = is_matrix(description.operation.category) || !contains(op.path, "/");
  const hlo::Op& telling = main_tells && contains(main.path, "/") ? main : op;
  hlo::Path path = hlo::read_path(telling.path);
  Meaning meaning{static_cast<InstructionId>(symbols.instructions.size())};
  symbols.instructions.push_back({description.operation,
                                  path.phase == Phase::kUnknown ? outside_gradients : path.phase,
                                  std::move(path.scope), telling.source});
  meaning.control_flow = op.is_control_flow();
  meaning.is_copy = description.operation.category == Category::kCopy;
  if (meaning.is_copy) meaning.direction = direction_of(description.main);
  if (description.operation.category == Category::kComm) {
    meaning.collective = add_collective(description, symbols);
  }
  return meaning;
}

Program::Program(hlo::Module module, Symbols& symbols)
    : module_(std::move(module)), symbols_(symbols) {
  const bool trains = std::ranges::any_of(module_.computations, [](const hlo::Computation& one) {
    return std::ranges::any_of(one.ops, [](auto& op) { return contains(op.path, "transpose("); });
  });
  for (const hlo::Computation& computation : module_.computations) index(computation, trains);
}

/// In a program that trains, what is outside the gradients but uses them is the optimiser.
void Program::index(const hlo::Computation& computation, bool trains) {
  std::vector<bool> uses_gradients;
  for (const hlo::Op& op : computation.ops) {
    uses_gradients.push_back(
        contains(op.path, "transpose(") ||
        std::ranges::any_of(op.operands, [&](auto i) { return uses_gradients[i]; }));
    const bool updates =
        uses_gradients.back() && contains(op.path, "/") && hlo::collective_of(op.opcode).empty();
    Phase phase = trains ? Phase::kUnknown : Phase::kForward;
    if (updates) phase = Phase::kOptimiser;
    ops_[op.name] = {{&computation, &op}, phase};
    for (const std::size_t operand : op.operands) {
      const hlo::Op* source = &computation.ops[operand];
      if (source->is_any({"bitcast", "get-tuple-element"}) && !source->operands.empty()) {
        source = &computation.ops[source->operands[0]];
      }
      std::optional<hlo::Located>& user = ops_[source->name].user;
      if (!user && !launches_nothing(op)) user = {&computation, &op};
    }
  }
}

std::optional<Meaning> Program::meaning(std::string_view name) {
  const auto found = ops_.find(name);
  if (found == ops_.end()) return std::nullopt;
  Entry& entry = found->second;
  if (!entry.meaning) {
    hlo::Description description = hlo::describe(module_, entry.at);
    if (entry.user) hlo::undo_split(module_, *entry.user, description);
    entry.meaning = add_op(description, *entry.at.op, entry.outside_gradients, symbols_);
  }
  return entry.meaning;
}

void Program::add_slot(hlo::Located at) {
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
    if (!at.op->twin.empty() && at.op->twin != at.op->name) {
      by_kernel_[kernel_name(at.op->twin)].push_back(position);
    }
  }
  schedule_.push_back(std::move(slot));
}

void Program::flatten_control_flow(const hlo::Op& op, int depth) {
  const auto here = [&] { return static_cast<std::uint32_t>(schedule_.size()); };
  // Where each computation begins, and then where they all end. A loop's test runs first.
  std::vector<std::size_t> called = op.called;
  if (op.opcode == "while") std::ranges::reverse(called);
  std::vector<std::uint32_t> starts{here()};
  for (const std::size_t computation : called) {
    flatten(computation, depth + 1);
    starts.push_back(here());
  }
  // From the end of any of them, or from before the first, it can go to any other or past them.
  for (const std::uint32_t start : starts) {
    if (start == 0 || called.size() < 2 || called.size() > kDeepestCall) continue;
    std::vector<std::uint32_t>& jumps = schedule_[start - 1].jumps;
    jumps.insert(jumps.end(), starts.begin(), starts.end());
  }
}

void Program::flatten(std::size_t computation, int depth) {
  if (flattened_[computation] || depth > kDeepestCall) return;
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
  return found == by_kernel_.end() ? std::span<const std::uint32_t>() : found->second;
}

}  // namespace laptime::xla
